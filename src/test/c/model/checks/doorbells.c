/* Checks that the card does nothing without a doorbell, and misses none. Some checks write the rings directly. */
#include "fixture.h"

enum { QUEUES = 100, ROUNDS = 20 };

/* A queue pair and its completion queue, which are only ever posted to and polled here. */
struct direct {
    struct ibv_qp *qp;
    struct mlx5dv_qp rings;
    struct mlx5dv_cq completions;
};

static struct direct create_direct(struct ibv_pd *pd)
{
    struct ibv_cq *cq = ibv_create_cq(pd->context, 1, NULL, NULL, 0);
    CHECK(cq);
    struct direct direct = {.qp = create_loop(pd, cq, 0)};
    struct mlx5dv_obj objects = {.qp = {direct.qp, &direct.rings}, .cq = {cq, &direct.completions}};
    CHECK(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ) == 0);
    return direct;
}

/* Writes the ring's first request, which does nothing but complete, and counts it in the record. */
static void post_without_ringing(struct direct *direct)
{
    uint32_t number = direct->qp->qp_num;
    mlx5dv_set_ctrl_seg(direct->rings.sq.buf, 0, MLX5_OPCODE_NOP, 0, number, MLX5_WQE_CTRL_CQ_UPDATE, 1, 0, 0);
    __atomic_store_n(&direct->rings.dbrec[MLX5_SND_DBR], htobe32(1), __ATOMIC_RELEASE);
}

static void ring(const struct direct *direct, void *doorbell_register)
{
    uint64_t doorbell;
    memcpy(&doorbell, direct->rings.sq.buf, sizeof doorbell);
    __atomic_store_n((uint64_t *)doorbell_register, doorbell, __ATOMIC_SEQ_CST);
}

static bool has_completed(const struct direct *direct)
{
    settle(direct->qp->context);
    return mlx5dv_get_cqe_opcode(direct->completions.buf) == MLX5_CQE_REQ;
}

static void a_request_waits_for_its_doorbell(void)
{
    struct direct direct = create_direct(open_fixture().pd);
    post_without_ringing(&direct);
    CHECK(!has_completed(&direct));
    ring(&direct, direct.rings.bf.reg);
    CHECK(has_completed(&direct));
}

static void a_lone_doorbell_does_not_cover_for_a_neighbour(void)
{
    struct fixture fixture = open_fixture();
    struct ibv_pd *pd = in_thread_domain(fixture.pd);
    struct direct silent = create_direct(pd), neighbour = create_direct(pd);
    CHECK(silent.rings.bf.reg == neighbour.rings.bf.reg);
    post_without_ringing(&silent);
    post_without_ringing(&neighbour);
    ring(&neighbour, neighbour.rings.bf.reg);
    CHECK(has_completed(&neighbour));
    CHECK(!has_completed(&silent));
    ring(&silent, (char *)silent.rings.bf.reg + silent.rings.bf.size);
    CHECK(has_completed(&silent));
}

static void a_doorbell_on_another_page_is_ignored(void)
{
    struct fixture fixture = open_fixture();
    struct direct direct = create_direct(fixture.pd), other = create_direct(in_thread_domain(fixture.pd));
    post_without_ringing(&direct);
    ring(&direct, other.rings.bf.reg);
    CHECK(!has_completed(&direct));
}

/* libmlx5 has 16 registers for them all, so each round overwrites most of its doorbells before the card looks. */
static void overwritten_doorbells_are_not_lost(void)
{
    struct fixture fixture = open_fixture();
    struct ibv_qp *qps[QUEUES];
    for (int i = 0; i < QUEUES; i++)
        qps[i] = create_loop(fixture.pd, fixture.cq, 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < QUEUES; i++)
            post_write(qps[i], fixture.region, fixture.region, 8);
        for (int i = 0; i < QUEUES; i++)
            CHECK(next_status(fixture.cq) == IBV_WC_SUCCESS);
    }
}

static void an_arming_waits_for_its_doorbell(void)
{
    struct fixture fixture = open_fixture();
    struct mlx5dv_cq cq = {0};
    CHECK(mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {fixture.cq, &cq}}, MLX5DV_OBJ_CQ) == 0);
    __atomic_store_n(&cq.dbrec[1], htobe32(MLX5_CQ_DB_REQ_NOT), __ATOMIC_RELEASE);
    post_write(create_loop(fixture.pd, fixture.cq, 0), fixture.region, fixture.region, 8);
    CHECK(count_events(&fixture) == 0);
    __atomic_store_n((uint64_t *)((char *)cq.cq_uar + MLX5_CQ_DOORBELL), htobe64(cq.cqn), __ATOMIC_SEQ_CST);
    CHECK(count_events(&fixture) == 1);
}

/* A context has one register for all its armings. The queues left unarmed must not be taken for armed. */
static void overwritten_armings_are_not_lost(void)
{
    struct fixture fixture = open_fixture();
    struct ibv_qp *qps[QUEUES];
    for (int i = 0; i < QUEUES; i++)
        qps[i] = create_loop(fixture.pd, ibv_create_cq(fixture.context, 1, NULL, fixture.channel, 0), 0);
    for (int i = 0; i < QUEUES; i += 2)
        CHECK(ibv_req_notify_cq(qps[i]->send_cq, 0) == 0);
    CHECK(count_events(&fixture) == 0);
    for (int i = 0; i < QUEUES; i++)
        post_write(qps[i], fixture.region, fixture.region, 8);
    CHECK(count_events(&fixture) == QUEUES / 2);
}

int main(void)
{
    a_request_waits_for_its_doorbell();
    overwritten_doorbells_are_not_lost();
    an_arming_waits_for_its_doorbell();
    overwritten_armings_are_not_lost();
    if (!getenv("MLX5_SHUT_UP_BF")) { /* With it, a context has one uncached register for everything. */
        a_lone_doorbell_does_not_cover_for_a_neighbour();
        a_doorbell_on_another_page_is_ignored();
    }
    puts("passed");
    return 0;
}
