/* Checks what the card does where verbs4j, and so its contract tests, never goes. */
#include "fixture.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static struct ibv_mr *register_new_page(struct ibv_pd *pd)
{
    void *page = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct ibv_mr *region = ibv_reg_mr(pd, page, MEMORY_BYTES, IBV_ACCESS_LOCAL_WRITE);
    CHECK(region);
    return region;
}

/* The send is under way, since it has found no receive. Touching its bytes afterwards would crash. */
static void a_retried_send_does_not_outlive_its_region(void)
{
    struct fixture fixture = open_fixture();
    struct ibv_qp *qp = create_loop(fixture.pd, fixture.cq, 0);
    struct ibv_mr *source = register_new_page(fixture.pd);
    void *page = source->addr;
    post_send(qp, source, 100);
    CHECK(next_status(fixture.cq) == NO_COMPLETION);
    CHECK(ibv_dereg_mr(source) == 0);
    CHECK(mprotect(page, MEMORY_BYTES, PROT_NONE) == 0);
    post_receive(qp, fixture.region, 100);
    CHECK(next_status(fixture.cq) == IBV_WC_LOC_PROT_ERR);
}

/* A message that the card has put in the completion reaches its buffer only when libmlx5 polls. */
static bool arrives_before_the_poll(uint32_t flags, uint32_t length)
{
    struct fixture fixture = open_fixture();
    struct ibv_qp *qp = create_loop(fixture.pd, fixture.cq, flags);
    struct ibv_mr *source = register_new_page(fixture.pd);
    memset(source->addr, 'x', length);
    post_receive(qp, fixture.region, length);
    post_send(qp, source, length);
    settle(fixture.context);
    bool arrived = fixture.memory[0] == 'x';
    CHECK(next_status(fixture.cq) == IBV_WC_SUCCESS);
    CHECK(memcmp(fixture.memory, source->addr, length) == 0);
    return arrived;
}

static void short_messages_travel_in_the_completion_unless_that_is_turned_off(void)
{
    CHECK(!arrives_before_the_poll(0, 32));
    CHECK(arrives_before_the_poll(0, 33));
    CHECK(arrives_before_the_poll(MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE, 32));
}

enum fault { NONE, WRONG_PSN, WRONG_MTU, WRONG_GID };

static int status_of_write(enum fault fault, uint32_t length)
{
    struct fixture fixture = open_fixture();
    struct ibv_qp *near = create_qp(fixture.pd, fixture.cq, 0), *far = create_qp(fixture.pd, fixture.cq, 0);
    struct ibv_qp_attr path = path_to(far);
    path.sq_psn += fault == WRONG_PSN;
    path.path_mtu -= fault == WRONG_MTU;
    path.ah_attr.grh.dgid.raw[15] += fault == WRONG_GID;
    bring_up(near, path);
    bring_up(far, path_to(near));
    post_write(near, fixture.region, fixture.region, length);
    int status = NO_COMPLETION;
    for (int tries = 0; status == NO_COMPLETION && tries < 10000; tries++, usleep(1000))
        status = next_status(fixture.cq);
    return status;
}

static void the_two_ends_must_agree(void)
{
    CHECK(status_of_write(NONE, 4000) == IBV_WC_SUCCESS);
    CHECK(status_of_write(WRONG_PSN, 8) == IBV_WC_RETRY_EXC_ERR);
    CHECK(status_of_write(WRONG_GID, 8) == IBV_WC_RETRY_EXC_ERR);
    CHECK(status_of_write(WRONG_MTU, 8) == IBV_WC_SUCCESS);
    CHECK(status_of_write(WRONG_MTU, 4000) == IBV_WC_REM_INV_REQ_ERR);
}

/* The card scatters a response only where every request is signalled, or the queue pair was made to allow it. */
static void a_short_read_travels_in_the_completion_when_allowed(void)
{
    struct fixture fixture = open_fixture();
    struct ibv_qp *qp = create_loop(fixture.pd, fixture.cq, MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE);
    struct ibv_mr *target = register_new_page(fixture.pd);
    strcpy(fixture.memory, "short");
    post_read(qp, target, fixture.region, sizeof "short");
    settle(fixture.context);
    CHECK(strcmp(target->addr, "") == 0);
    CHECK(next_status(fixture.cq) == IBV_WC_SUCCESS);
    CHECK(strcmp(target->addr, "short") == 0);
}

static void what_is_missing_is_unsupported(void)
{
    struct fixture fixture = open_fixture();
    struct ibv_context *context = fixture.context;
    struct ibv_qp *qp = create_loop(fixture.pd, fixture.cq, 0);
#define UNSUPPORTED(creation) (errno = 0, CHECK(!(creation) && errno == EOPNOTSUPP))
    struct ibv_qp_init_attr raw = {
        .qp_type = IBV_QPT_RAW_PACKET,
        .send_cq = fixture.cq,
        .recv_cq = fixture.cq,
        .cap = {.max_send_wr = 1, .max_send_sge = 1},
    };
    struct ibv_port_attr port;
    CHECK(ibv_query_port(context, 1, &port) == 0);
    if (port.link_layer != IBV_LINK_LAYER_ETHERNET)
        UNSUPPORTED(ibv_create_qp(fixture.pd, &raw));
    struct ibv_xrcd_init_attr xrc = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
    UNSUPPORTED(ibv_open_xrcd(context, &xrc));
    UNSUPPORTED(ibv_reg_dmabuf_mr(fixture.pd, 0, MEMORY_BYTES, 0, fixture.channel->fd, 0));
    CHECK(ibv_modify_cq(fixture.cq, &(struct ibv_modify_cq_attr){IBV_CQ_ATTR_MODERATE, {2, 2}}) == EOPNOTSUPP);
    CHECK(ibv_set_ece(qp, &(struct ibv_ece){0}) == EOPNOTSUPP);
}

int main(void)
{
    a_retried_send_does_not_outlive_its_region();
    short_messages_travel_in_the_completion_unless_that_is_turned_off();
    a_short_read_travels_in_the_completion_when_allowed();
    the_two_ends_must_agree();
    what_is_missing_is_unsupported();
    puts("passed");
    return 0;
}
