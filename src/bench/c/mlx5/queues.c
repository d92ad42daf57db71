/* Makes a C contender's queues, with the sizes that Queues has in Java, and runs its bursts. */
#include "bench.h"
#include <stdlib.h>

static struct ibv_cq *create_cq(struct ibv_context *context, int capacity, enum way way)
{
    if (way != EXTENDED)
        return REQUIRE(ibv_create_cq(context, capacity, NULL, NULL, 0));
    return ibv_cq_ex_to_cq(REQUIRE(ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){.cqe = capacity})));
}

/* Its queue pairs share one doorbell register, which libmlx5 gives to no other. */
static struct ibv_pd *with_thread_domain(struct ibv_pd *pd)
{
    struct ibv_td *thread = REQUIRE(ibv_alloc_td(pd->context, &(struct ibv_td_init_attr){0}));
    return REQUIRE(ibv_alloc_parent_domain(pd->context, &(struct ibv_parent_domain_init_attr){.pd = pd, .td = thread}));
}

static struct ibv_qp *create_qp(const struct queues *queues, struct ibv_pd *pd, enum way way)
{
    bool datagrams = queues->work == UD;
    uint32_t depth = queues->work == MANY_QPS ? SHALLOW : BURST;
    struct ibv_qp_init_attr_ex attributes = {
        .qp_type = datagrams ? IBV_QPT_UD : IBV_QPT_RC,
        .send_cq = queues->cqs[0],
        .recv_cq = queues->cqs[1],
        .srq = queues->srq,
        .cap = {.max_send_wr = depth,
                .max_recv_wr = depth,
                .max_send_sge = 1,
                .max_recv_sge = 1,
                .max_inline_data = datagrams ? BYTES : 0},
        .comp_mask = IBV_QP_INIT_ATTR_PD | (way == EXTENDED ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
        .pd = pd,
        .send_ops_flags = IBV_QP_EX_WITH_SEND | (datagrams ? 0 : IBV_QP_EX_WITH_RDMA_WRITE),
    };
    return REQUIRE(ibv_create_qp_ex(pd->context, &attributes));
}

/* They last as long as the process. */
struct queues *open_queues(enum way way, enum work work, int length, void *memory)
{
    struct queues *queues = REQUIRE(calloc(1, sizeof *queues));
    struct ibv_pd *pd = open_domain();
    struct ibv_mr *mr =
        REQUIRE(ibv_reg_mr(pd, memory, 2 * SOURCE_BYTES, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
    queues->work = work;
    queues->length = length;
    queues->bytes = BYTES;
    queues->memory = (uintptr_t)memory;
    queues->lkey = mr->lkey;
    queues->rkey = mr->rkey;
    for (int i = 0; i < 2; i++)
        queues->cqs[i] = create_cq(pd->context, work == MANY_QPS ? MANY : BURST, way);
    if (work == SRQ)
        queues->srq = REQUIRE(ibv_create_srq(pd, &(struct ibv_srq_init_attr){.attr = {.max_wr = BURST, .max_sge = 1}}));
    if (work == UD) {
        struct ibv_ah_attr address = own_address(pd->context);
        queues->ah = REQUIRE(ibv_create_ah(pd, &address));
    }
    if (way == RINGS)
        pd = with_thread_domain(pd);
    queues->qp_count = work == MANY_QPS ? MANY : 1;
    for (int i = 0; i < queues->qp_count; i++) {
        queues->qps[i] = create_qp(queues, pd, way);
        queues->extended_qps[i] = way == EXTENDED ? REQUIRE(ibv_qp_to_qp_ex(queues->qps[i])) : NULL;
    }
    return queues;
}

uint32_t first_qp_number(const struct queues *queues)
{
    return queues->qps[0]->qp_num;
}

/* With a peer's number of 0, each queue pair is connected to itself. */
void connect_queues(struct queues *queues, enum way way, uint32_t peer_number)
{
    queues->peer_number = peer_number;
    for (int i = 0; i < queues->qp_count; i++)
        bring_up(queues->qps[i], peer_number ? peer_number : queues->qps[i]->qp_num, 0);
    if (way == RINGS) {
        map_rings(queues);
        rings_choose_calls(queues);
    } else {
        link_requests(queues);
        (way == CLASSIC ? classic_choose_calls : extended_choose_calls)(queues);
    }
}

void post_burst(struct queues *queues, int calls)
{
    for (int i = 0; i < calls; i++) {
        queues->bytes ^= BYTES ^ (BYTES - 1);
        queues->post(queues);
    }
}

void poll_burst(struct queues *queues, int calls)
{
    int expected = queues->work == EMPTY ? 0 : queues->length;
    bool sends = queues->work != SRQ, receives = queues->work == SEND || queues->work == SRQ;
    for (int i = 0; i < calls; i++) {
        if (sends)
            REQUIRE(queues->poll(queues, false) == expected);
        if (receives)
            REQUIRE(queues->poll(queues, true) == expected);
    }
}

uint64_t id_sum(const struct queues *queues)
{
    return queues->id_sum;
}
