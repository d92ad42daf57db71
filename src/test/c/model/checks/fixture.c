#include "fixture.h"
#include <fcntl.h>

enum { REMOTE_ACCESS = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ };

struct fixture open_fixture(void)
{
    CHECK(getenv("VERBS4J_MODEL"));
    struct ibv_device **devices = ibv_get_device_list(NULL);
    CHECK(devices && devices[0]);
    struct fixture fixture;
    CHECK(fixture.context = ibv_open_device(devices[0]));
    ibv_free_device_list(devices);
    CHECK(fixture.pd = ibv_alloc_pd(fixture.context));
    CHECK(fixture.channel = ibv_create_comp_channel(fixture.context));
    CHECK(fcntl(fixture.channel->fd, F_SETFL, O_NONBLOCK) == 0);
    CHECK(fixture.cq = ibv_create_cq(fixture.context, 255, NULL, fixture.channel, 0));
    CHECK(fixture.memory = calloc(1, MEMORY_BYTES));
    fixture.region = ibv_reg_mr(fixture.pd, fixture.memory, MEMORY_BYTES, IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
    CHECK(fixture.region);
    return fixture;
}

struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, uint32_t flags)
{
    struct ibv_qp_init_attr_ex common = {
        .qp_type = IBV_QPT_RC,
        .send_cq = cq,
        .recv_cq = cq,
        .cap = {.max_send_wr = 8, .max_recv_wr = 8, .max_send_sge = 1, .max_recv_sge = 1},
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = pd,
    };
    struct mlx5dv_qp_init_attr own = {.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS, .create_flags = flags};
    struct ibv_qp *qp = mlx5dv_create_qp(pd->context, &common, &own);
    CHECK(qp);
    return qp;
}

struct ibv_qp_attr path_to(struct ibv_qp *peer)
{
    struct ibv_port_attr port;
    CHECK(ibv_query_port(peer->context, 1, &port) == 0);
    struct ibv_qp_attr attributes = {
        .port_num = 1,
        .qp_access_flags = REMOTE_ACCESS,
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = peer->qp_num,
        .ah_attr = {.port_num = 1, .dlid = port.lid, .is_global = 1},
        .max_rd_atomic = 1,
        .max_dest_rd_atomic = 1,
        .min_rnr_timer = 1,
        .rnr_retry = 7,
        .timeout = 1,
    };
    CHECK(ibv_query_gid(peer->context, 1, 0, &attributes.ah_attr.grh.dgid) == 0);
    return attributes;
}

static void move(struct ibv_qp *qp, struct ibv_qp_attr attributes, enum ibv_qp_state state, int mask)
{
    attributes.qp_state = state;
    CHECK(ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask) == 0);
}

void bring_up(struct ibv_qp *qp, struct ibv_qp_attr attributes)
{
    move(qp, attributes, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    move(qp, attributes, IBV_QPS_RTR,
         IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
             IBV_QP_MIN_RNR_TIMER);
    move(qp, attributes, IBV_QPS_RTS,
         IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

struct ibv_qp *create_loop(struct ibv_pd *pd, struct ibv_cq *cq, uint32_t flags)
{
    struct ibv_qp *qp = create_qp(pd, cq, flags);
    bring_up(qp, path_to(qp));
    return qp;
}

static void post(struct ibv_qp *qp, struct ibv_send_wr request, struct ibv_mr *local, uint32_t length)
{
    struct ibv_sge buffer = {(uintptr_t)local->addr, length, local->lkey};
    struct ibv_send_wr *refused;
    request.sg_list = &buffer;
    request.num_sge = 1;
    request.send_flags = IBV_SEND_SIGNALED;
    CHECK(ibv_post_send(qp, &request, &refused) == 0);
}

void post_send(struct ibv_qp *qp, struct ibv_mr *local, uint32_t length)
{
    post(qp, (struct ibv_send_wr){.opcode = IBV_WR_SEND}, local, length);
}

void post_write(struct ibv_qp *qp, struct ibv_mr *local, struct ibv_mr *remote, uint32_t length)
{
    struct ibv_send_wr request = {.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {(uintptr_t)remote->addr, remote->rkey}};
    post(qp, request, local, length);
}

void post_read(struct ibv_qp *qp, struct ibv_mr *local, struct ibv_mr *remote, uint32_t length)
{
    struct ibv_send_wr request = {.opcode = IBV_WR_RDMA_READ, .wr.rdma = {(uintptr_t)remote->addr, remote->rkey}};
    post(qp, request, local, length);
}

void post_receive(struct ibv_qp *qp, struct ibv_mr *local, uint32_t length)
{
    struct ibv_sge buffer = {(uintptr_t)local->addr, length, local->lkey};
    struct ibv_recv_wr request = {.sg_list = &buffer, .num_sge = 1}, *refused;
    CHECK(ibv_post_recv(qp, &request, &refused) == 0);
}

/* The card steps before each command. The second step flushes what the first failed, and finds the registers quiet. */
void settle(struct ibv_context *context)
{
    struct ibv_port_attr port;
    for (int step = 0; step < 2; step++)
        CHECK(ibv_query_port(context, 1, &port) == 0);
}

int next_status(struct ibv_cq *cq)
{
    settle(cq->context);
    struct ibv_wc completion;
    int count = ibv_poll_cq(cq, 1, &completion);
    CHECK(count >= 0);
    return count ? (int)completion.status : NO_COMPLETION;
}

struct ibv_pd *in_thread_domain(struct ibv_pd *pd)
{
    struct ibv_td *domain = ibv_alloc_td(pd->context, &(struct ibv_td_init_attr){0});
    CHECK(domain);
    struct ibv_parent_domain_init_attr attributes = {.pd = pd, .td = domain};
    struct ibv_pd *parent = ibv_alloc_parent_domain(pd->context, &attributes);
    CHECK(parent);
    return parent;
}

int count_events(const struct fixture *fixture)
{
    settle(fixture->context);
    struct ibv_cq *cq;
    void *unused;
    int count = 0;
    for (; ibv_get_cq_event(fixture->channel, &cq, &unused) == 0; count++)
        ibv_ack_cq_events(cq, 1);
    return count;
}
