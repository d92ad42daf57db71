/* Checks the EFA model, through libibverbs and libefa. */
#include "fixture.h"
#include <infiniband/efadv.h>

enum { QKEY = 0x11, IMMEDIATE = 0x01020304, HALF = MEMORY_BYTES / 2, CAPS_RDMA_WRITE = 1 << 3, GRH = 40 };
enum { BAD_REMOTE_KEY = 7, UNKNOWN_PEER = 14, UNREACHABLE };

struct end {
    struct fixture own;
    struct ibv_qp *qp;
    struct ibv_ah *ah;
};

static bool has_writes(struct ibv_context *context)
{
    struct efadv_device_attr device;
    CHECK(efadv_query_device(context, &device, sizeof device) == 0);
    CHECK(device.device_caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ);
    return device.device_caps & CAPS_RDMA_WRITE;
}

static int move(struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
    struct ibv_qp_attr attributes = {.qp_state = state, .port_num = 1, .qkey = QKEY};
    return ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask);
}

/* With IBV_QP_RNR_RETRY in `last_mask`, there are no retries. */
static void activate(struct ibv_qp *qp, int last_mask)
{
    CHECK(move(qp, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY) == 0);
    CHECK(move(qp, IBV_QPS_RTR, 0) == 0);
    CHECK(move(qp, IBV_QPS_RTS, IBV_QP_SQ_PSN | last_mask) == 0);
}

static struct ibv_ah *create_ah(struct ibv_pd *pd, uint8_t distance)
{
    struct ibv_ah_attr path = {.port_num = 1, .is_global = 1};
    CHECK(ibv_query_gid(pd->context, 1, 0, &path.grh.dgid) == 0);
    path.grh.dgid.raw[15] += distance;
    struct ibv_ah *ah = ibv_create_ah(pd, &path);
    CHECK(ah);
    return ah;
}

static struct end open_end(enum ibv_qp_type type, int last_mask)
{
    struct end end = {.own = open_fixture()};
    struct ibv_qp_init_attr_ex common = {
        .qp_type = type,
        .send_cq = end.own.cq,
        .recv_cq = end.own.cq,
        .cap = {.max_send_wr = 8, .max_recv_wr = 8, .max_send_sge = 2, .max_recv_sge = 2, .max_inline_data = 32},
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = end.own.pd,
        .send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
    };
    if (type == IBV_QPT_UD) {
        end.qp = ibv_create_qp_ex(end.own.context, &common);
    } else {
        common.send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ;
        if (has_writes(end.own.context))
            common.send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
        struct efadv_qp_init_attr own = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};
        end.qp = efadv_create_qp_ex(end.own.context, &common, &own, sizeof own);
    }
    CHECK(end.qp);
    activate(end.qp, last_mask);
    end.ah = create_ah(end.own.pd, 0);
    return end;
}

/* A send has immediate data, and is inline if it is short. Each uses the start of both ends' memory. */
static void post(const struct end *from, const struct end *to, enum ibv_wr_opcode opcode, uint32_t length)
{
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(from->qp);
    ibv_wr_start(qp);
    qp->wr_id = length;
    qp->wr_flags = IBV_SEND_SIGNALED;
    if (opcode == IBV_WR_SEND)
        ibv_wr_send_imm(qp, IMMEDIATE);
    else if (opcode == IBV_WR_RDMA_READ)
        ibv_wr_rdma_read(qp, to->own.region->rkey, (uintptr_t)to->own.memory);
    else
        ibv_wr_rdma_write_imm(qp, to->own.region->rkey, (uintptr_t)to->own.memory, IMMEDIATE);
    if (opcode == IBV_WR_SEND && length <= 32)
        ibv_wr_set_inline_data(qp, from->own.memory, length);
    else
        ibv_wr_set_sge(qp, from->own.region->lkey, (uintptr_t)from->own.memory, length);
    ibv_wr_set_ud_addr(qp, from->ah, to->qp->qp_num, QKEY);
    CHECK(ibv_wr_complete(qp) == 0);
}

static struct ibv_wc next_success(const struct end *end)
{
    settle(end->own.context);
    struct ibv_wc completion;
    CHECK(ibv_poll_cq(end->own.cq, 1, &completion) == 1 && completion.status == IBV_WC_SUCCESS);
    return completion;
}

/* For the faults whose status depends on the release of libefa. */
static uint32_t next_vendor_error(const struct end *end)
{
    settle(end->own.context);
    struct ibv_wc completion;
    CHECK(ibv_poll_cq(end->own.cq, 1, &completion) == 1);
    return completion.vendor_err;
}

static void fill(const struct end *end)
{
    for (int i = 0; i < MEMORY_BYTES; i++)
        end->own.memory[i] = rand();
}

/* Enough to go round every ring, with receives of one entry and of two. */
static void messages_arrive_whole(enum ibv_qp_type type, uint32_t offset)
{
    struct end a = open_end(type, 0), b = open_end(type, 0);
    for (uint32_t length = 0; length < 600; length++) {
        fill(&a);
        struct ibv_sge pieces[] = {{(uintptr_t)b.own.memory, length % 2 ? 100 : HALF, b.own.region->lkey},
                                   {(uintptr_t)b.own.memory + 100, HALF, b.own.region->lkey}};
        struct ibv_recv_wr request = {.wr_id = length, .sg_list = pieces, .num_sge = 1 + length % 2}, *refused;
        CHECK(ibv_post_recv(b.qp, &request, &refused) == 0);
        post(&a, &b, IBV_WR_SEND, length);
        CHECK(next_success(&a).wr_id == length);
        struct ibv_wc got = next_success(&b);
        CHECK(got.wr_id == length && got.byte_len == offset + length && got.src_qp == a.qp->qp_num);
        CHECK(got.wc_flags == IBV_WC_WITH_IMM && got.imm_data == IMMEDIATE);
        CHECK(memcmp(a.own.memory, b.own.memory + offset, length) == 0);
    }
}

static void reads_and_writes_move_bytes(void)
{
    struct end a = open_end(IBV_QPT_DRIVER, 0), b = open_end(IBV_QPT_DRIVER, 0);
    fill(&b);
    post(&a, &b, IBV_WR_RDMA_READ, MEMORY_BYTES);
    next_success(&a);
    CHECK(memcmp(a.own.memory, b.own.memory, MEMORY_BYTES) == 0);
    if (has_writes(a.own.context)) {
        fill(&a);
        post_receive(b.qp, b.own.region, 1);
        post(&a, &b, IBV_WR_RDMA_WRITE, MEMORY_BYTES);
        CHECK(next_success(&a).opcode == IBV_WC_RDMA_WRITE);
        struct ibv_wc got = next_success(&b);
        CHECK(got.opcode == IBV_WC_RECV_RDMA_WITH_IMM && got.byte_len == MEMORY_BYTES && got.imm_data == IMMEDIATE);
        CHECK(memcmp(a.own.memory, b.own.memory, MEMORY_BYTES) == 0);
    }
}

static void remote_errors_leave_the_queue_pair_running(void)
{
    struct end a = open_end(IBV_QPT_DRIVER, IBV_QP_RNR_RETRY), b = open_end(IBV_QPT_DRIVER, 0), astray = a;
    post(&a, &b, IBV_WR_SEND, 8);
    CHECK(next_status(a.own.cq) == IBV_WC_RNR_RETRY_EXC_ERR);
    post_receive(b.qp, b.own.region, 7);
    post(&a, &b, IBV_WR_SEND, 8);
    CHECK(next_status(a.own.cq) == IBV_WC_REM_INV_REQ_ERR && next_status(b.own.cq) == IBV_WC_LOC_LEN_ERR);
    astray.ah = create_ah(a.own.pd, 1);
    post(&astray, &b, IBV_WR_SEND, 8);
    CHECK(next_vendor_error(&a) == UNREACHABLE);
    b.own.region->rkey++;
    post(&a, &b, IBV_WR_RDMA_READ, 8);
    CHECK(next_vendor_error(&a) == BAD_REMOTE_KEY);
    CHECK(ibv_destroy_ah(b.ah) == 0);
    post(&a, &b, IBV_WR_RDMA_READ, 8);
    CHECK(next_vendor_error(&a) == UNKNOWN_PEER);
    CHECK(move(b.qp, IBV_QPS_ERR, 0) == 0);
    post(&a, &b, IBV_WR_SEND, 8);
    CHECK(next_status(a.own.cq) == IBV_WC_REM_INV_RD_REQ_ERR);
}

static void a_request_overtakes_one_that_waits_and_errors_flush(void)
{
    struct end a = open_end(IBV_QPT_DRIVER, 0), b = open_end(IBV_QPT_DRIVER, 0);
    post(&a, &b, IBV_WR_SEND, 1);
    post(&a, &b, IBV_WR_RDMA_READ, 2);
    CHECK(next_success(&a).wr_id == 2 && next_status(a.own.cq) == NO_COMPLETION);
    post_receive(a.qp, a.own.region, 8);
    post(&a, &b, IBV_WR_RDMA_READ, MEMORY_BYTES + 1);
    CHECK(next_status(a.own.cq) == IBV_WC_LOC_PROT_ERR && next_status(a.own.cq) == IBV_WC_WR_FLUSH_ERR);
    CHECK(next_status(a.own.cq) == NO_COMPLETION && move(a.qp, IBV_QPS_ERR, 0) == 0);
    CHECK(next_status(a.own.cq) == IBV_WC_WR_FLUSH_ERR);

    CHECK(move(a.qp, IBV_QPS_RESET, 0) == 0);
    activate(a.qp, 0);
    post(&a, &b, IBV_WR_RDMA_READ, 3);
    CHECK(next_success(&a).wr_id == 3 && next_status(a.own.cq) == NO_COMPLETION);
}

static void waiting_requests_can_be_reordered(void)
{
    struct end a = open_end(IBV_QPT_DRIVER, 0), b = open_end(IBV_QPT_DRIVER, 0);
    post(&a, &b, IBV_WR_SEND, 1);
    post(&a, &b, IBV_WR_SEND, 2);
    settle(a.own.context);
    post_receive(b.qp, b.own.region, 8);
    CHECK(next_success(&b).byte_len == (getenv("VERBS4J_MODEL_REORDER") ? 2 : 1));
}

static void a_poll_does_not_erase_an_arming(void)
{
    struct end a = open_end(IBV_QPT_DRIVER, 0);
    for (int round = 0; round < 10; round++) {
        post(&a, &a, IBV_WR_RDMA_READ, 8);
        CHECK(count_events(&a.own) == 0 && ibv_req_notify_cq(a.own.cq, 0) == 0);
        CHECK(ibv_poll_cq(a.own.cq, 1, &(struct ibv_wc){0}) == 1);
        CHECK(count_events(&a.own) == 1 && ibv_req_notify_cq(a.own.cq, 0) == 0 && count_events(&a.own) == 0);
        post(&a, &a, IBV_WR_RDMA_READ, 8);
        next_success(&a);
        CHECK(count_events(&a.own) == 1);
    }
}

static void the_driver_refuses_what_efa_lacks(void)
{
    struct end a = open_end(IBV_QPT_UD, 0);
    CHECK(!ibv_reg_mr(a.own.pd, a.own.memory, 8, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC));
    CHECK(errno == EOPNOTSUPP);
    CHECK(!ibv_create_ah(a.own.pd, &(struct ibv_ah_attr){.port_num = 1}) && errno == EINVAL);
    CHECK(move(a.qp, IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS) == EOPNOTSUPP);
    struct ibv_qp_attr attributes;
    struct ibv_qp_init_attr initial;
    CHECK(ibv_query_qp(a.qp, &attributes, IBV_QP_PATH_MTU, &initial) == EOPNOTSUPP);
    CHECK(ibv_query_qp(a.qp, &attributes, IBV_QP_QKEY | IBV_QP_CAP, &initial) == 0 && attributes.qkey == QKEY);
    int count = 0;
    while (count < 256 && ibv_create_qp(a.own.pd, &initial))
        count++;
    CHECK(count > 0 && count < 256 && errno == ENOMEM);
}

int main(void)
{
    messages_arrive_whole(IBV_QPT_UD, GRH);
    messages_arrive_whole(IBV_QPT_DRIVER, 0);
    reads_and_writes_move_bytes();
    remote_errors_leave_the_queue_pair_running();
    a_request_overtakes_one_that_waits_and_errors_flush();
    waiting_requests_can_be_reordered();
    a_poll_does_not_erase_an_arming();
    the_driver_refuses_what_efa_lacks();
    puts("passed");
    return 0;
}
