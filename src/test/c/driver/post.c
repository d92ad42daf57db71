/* The scenarios of PostCallsTest that use the classic post functions. */
#include "driver.h"

static void post(struct ibv_qp *qp, struct ibv_send_wr *list, size_t count)
{
    struct ibv_send_wr *refused;
    for (size_t i = 0; i + 1 < count; i++)
        list[i].next = &list[i + 1];
    ibv_post_send(qp, list, &refused);
}

void classicOpcodes(void)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_RC, 0);
    struct ibv_sge word = sge(8, 8), three[] = {sge(100, 10), sge(200, 20), sge(300, 30)};
    struct ibv_sge bytes = {(uintptr_t) "hello", 5, 0};
    const unsigned signaled = IBV_SEND_SIGNALED;
    struct ibv_send_wr list[] = {
        {.wr_id = -1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SOLICITED, .sg_list = three, .num_sge = 3},
        {.wr_id = 2, .opcode = IBV_WR_SEND_WITH_IMM, .send_flags = signaled, .imm_data = htonl(IMMEDIATE)},
        {.wr_id = 3, .opcode = IBV_WR_SEND_WITH_INV, .send_flags = signaled | IBV_SEND_INLINE, .sg_list = &bytes,
         .num_sge = 1, .invalidate_rkey = REMOTE_KEY},
        {.wr_id = 4, .opcode = IBV_WR_RDMA_WRITE, .send_flags = signaled | IBV_SEND_FENCE, .sg_list = &word,
         .num_sge = 1, .wr.rdma = {REMOTE_ADDRESS + 1, REMOTE_KEY}},
        {.wr_id = 5, .opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .send_flags = signaled, .sg_list = &word, .num_sge = 1,
         .imm_data = htonl(IMMEDIATE), .wr.rdma = {REMOTE_ADDRESS + 2, REMOTE_KEY}},
        {.wr_id = 6, .opcode = IBV_WR_RDMA_READ, .send_flags = signaled, .sg_list = &word, .num_sge = 1,
         .wr.rdma = {REMOTE_ADDRESS + 3, REMOTE_KEY}},
        {.wr_id = 7, .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .send_flags = signaled, .sg_list = &word, .num_sge = 1,
         .wr.atomic = {.remote_addr = REMOTE_ADDRESS + 8, .rkey = REMOTE_KEY, .compare_add = -5}},
        {.wr_id = 8, .opcode = IBV_WR_ATOMIC_CMP_AND_SWP, .send_flags = signaled, .sg_list = &word, .num_sge = 1,
         .wr.atomic = {.remote_addr = REMOTE_ADDRESS + 16, .rkey = REMOTE_KEY, .compare_add = 0x1122334455667788,
                       .swap = 0x99AABBCCDDEEFF00}},
    };
    size_t count = sizeof list / sizeof *list;
    for (size_t i = 0; i < count; i++)
        post(qp, &list[i], 1);
    post(qp, list, count);
    ibv_destroy_qp(qp);
}

void classicDatagram(void)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_UD, 0);
    struct ibv_ah_attr path = global_path();
    struct ibv_ah *ah = ibv_create_ah(pd, &path);
    struct ibv_sge word = sge(8, 8);
    post(qp, &(struct ibv_send_wr){
        .opcode = IBV_WR_SEND_WITH_IMM, .send_flags = IBV_SEND_SIGNALED, .sg_list = &word, .num_sge = 1,
        .imm_data = htonl(IMMEDIATE), .wr.ud = {ah, 0xFEDCBA, 0x81234567}}, 1);
    ibv_destroy_ah(ah);
    ibv_destroy_qp(qp);
}

void classicXrc(void)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_XRC_SEND, 0);
    struct ibv_sge word = sge(8, 8);
    struct ibv_send_wr list[] = {
        {.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED, .sg_list = &word, .num_sge = 1,
         .qp_type.xrc.remote_srqn = 0xABCDEF},
        {.opcode = IBV_WR_ATOMIC_CMP_AND_SWP, .send_flags = IBV_SEND_SIGNALED, .sg_list = &word, .num_sge = 1,
         .wr.atomic = {REMOTE_ADDRESS, 1, 2, REMOTE_KEY}, .qp_type.xrc.remote_srqn = 17},
    };
    post(qp, list, 2);
    ibv_destroy_qp(qp);
}

void receives(void)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_UC, 0);
    struct ibv_srq *srq = ibv_create_srq(pd, &(struct ibv_srq_init_attr){.attr = {.max_wr = 40, .max_sge = 2}});
    struct ibv_sge two[] = {sge(100, 10), sge(200, 20)};
    struct ibv_recv_wr *refused, empty = {.wr_id = 2}, first = {.wr_id = -1, .sg_list = two, .num_sge = 2};
    ibv_post_recv(qp, &first, &refused);
    ibv_post_srq_recv(srq, &first, &refused);
    first.next = &empty;
    ibv_post_recv(qp, &first, &refused);
    ibv_post_srq_recv(srq, &first, &refused);
    ibv_destroy_srq(srq);
    ibv_destroy_qp(qp);
}
