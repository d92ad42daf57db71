/* Checks the settings for tests: a card with no thread, a limit on doorbell pages, and ignored doorbells. */
#include "fixture.h"
#include <dlfcn.h>

enum { QUEUES = 1000, POSTS = 5 };

static int (*step)(void);

static int count_successes(struct ibv_cq *cq)
{
    int count = 0;
    for (struct ibv_wc completion; ibv_poll_cq(cq, 1, &completion) == 1; count++)
        CHECK(completion.status == IBV_WC_SUCCESS);
    return count;
}

static void pages_run_out_and_come_back(void)
{
    setenv("VERBS4J_MODEL_DOORBELL_PAGES", "3", true);
    for (int round = 0; round < 2; round++) {
        struct ibv_context *context = open_fixture().context;
        int domains = 0;
        while (domains < 100 && ibv_alloc_td(context, &(struct ibv_td_init_attr){0}))
            domains++;
        CHECK(errno == ENOMEM);
        CHECK(domains == 4); /* The context took a page to arm its completion queues, and a page has two registers. */
        CHECK(ibv_close_device(context) == 0);
    }
    unsetenv("VERBS4J_MODEL_DOORBELL_PAGES");
}

static void one_step_takes_every_doorbell(void)
{
    struct fixture fixture = open_fixture();
    struct ibv_cq *cq = ibv_create_cq(fixture.context, QUEUES * POSTS, NULL, NULL, 0);
    static struct ibv_qp *qps[QUEUES];
    for (int i = 0; i < QUEUES; i++)
        qps[i] = create_loop(i % 10 ? in_thread_domain(fixture.pd) : fixture.pd, cq, 0);
    for (int posts = 1; posts <= POSTS; posts++) {
        for (int i = 0; i < QUEUES * posts; i++)
            post_write(qps[i % QUEUES], fixture.region, fixture.region, 8);
        CHECK(count_successes(cq) == 0);
        CHECK(step() == 1);
        CHECK(count_successes(cq) == QUEUES * posts);
        CHECK(step() == 0);
    }
}

/* The two queue pairs share a page. */
static void only_thread_domains_are_ignored(void)
{
    setenv("VERBS4J_MODEL_IGNORE_THREAD_DOMAINS", "1", true);
    struct fixture fixture = open_fixture();
    post_write(create_loop(in_thread_domain(fixture.pd), fixture.cq, 0), fixture.region, fixture.region, 8);
    CHECK(next_status(fixture.cq) == NO_COMPLETION);
    post_write(create_loop(fixture.pd, fixture.cq, 0), fixture.region, fixture.region, 8);
    CHECK(next_status(fixture.cq) == IBV_WC_SUCCESS);
    CHECK(next_status(fixture.cq) == NO_COMPLETION);
}

int main(void)
{
    setenv("VERBS4J_MODEL_MANUAL", "1", true);
    CHECK(step = dlsym(RTLD_DEFAULT, "verbs4j_model_step"));
    pages_run_out_and_come_back();
    one_step_takes_every_doorbell();
    only_thread_domains_are_ignored();
    puts("passed");
    return 0;
}
