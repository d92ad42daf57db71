/* The scenarios of MemoryCallsTest. */
#include "driver.h"

void registrationFlags(void)
{
    ibv_dereg_mr(ibv_reg_mr(pd, memory + 8, 100, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING));
    ibv_dereg_mr(ibv_reg_mr(pd, memory + 8, 100, IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB));
    ibv_dereg_mr(ibv_reg_mr(pd, memory + 8, 100,
                            IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC));
}

static void receive_into(uint64_t start, const struct ibv_mr *region)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_RC, 0);
    struct ibv_recv_wr *refused, wr = {.sg_list = &(struct ibv_sge){start, 10, region->lkey}, .num_sge = 1};
    ibv_post_recv(qp, &wr, &refused);
    ibv_destroy_qp(qp);
}

void chosenIova(void)
{
    struct ibv_mr *region = ibv_reg_mr_iova(pd, memory + 8, 100, 0xFFFF000000000008, IBV_ACCESS_LOCAL_WRITE);
    receive_into(0xFFFF000000000008 + 5, region);
    ibv_dereg_mr(region);
}

void dmaBuf(void)
{
    struct ibv_mr *region = ibv_reg_dmabuf_mr(pd, 0x100000040, 0x200000000, 0x500000040, 77,
                                              IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
    saw("rkey", region->rkey);
    receive_into(0x500000040 + 5, region);
    ibv_dereg_mr(region);
}

void nullRegion(void)
{
    struct ibv_mr *region = ibv_alloc_null_mr(pd);
    receive_into(5, region);
    ibv_dereg_mr(region);
}

void prefetchAdvice(void)
{
    struct ibv_mr *region = ibv_reg_mr(pd, memory, 8192, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND);
    struct ibv_sge range = {(uintptr_t) memory + 4096, 1000, region->lkey};
    ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH, &range, 1);
    ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH, &range, 1);
    ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, IBV_ADVISE_MR_FLAG_FLUSH, &range, 1);
    ibv_dereg_mr(region);
}

void implicitRegion(void)
{
    struct ibv_mr *region = ibv_reg_mr(pd, NULL, SIZE_MAX, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND);
    struct ibv_sge range = {(uintptr_t) memory + 4096, 1000, region->lkey};
    ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, &range, 1);
    receive_into((uintptr_t) memory + 5, region);
    ibv_dereg_mr(region);
}

void flushRights(void)
{
    ibv_dereg_mr(ibv_reg_mr(pd, memory, 100, IBV_ACCESS_FLUSH_GLOBAL));
    struct ibv_mr *region = ibv_reg_mr(pd, memory, 100, IBV_ACCESS_FLUSH_PERSISTENT);
    saw("rkey", region->rkey);
    ibv_dereg_mr(region);
}

void deviceMemory(void)
{
    struct ibv_dm *dm = ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){.length = 256});
    ibv_memcpy_to_dm(dm, 12, "on board", 8);
    long word;
    ibv_memcpy_from_dm(&word, dm, 248, sizeof word);
    saw("word", word);
    struct ibv_mr *region = ibv_reg_dm_mr(pd, dm, 64, 128,
                                          IBV_ACCESS_ZERO_BASED | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
    saw("rkey", region->rkey);
    receive_into(5, region);
    ibv_dm_export_dmabuf_fd(dm);
    ibv_dereg_mr(region);
    ibv_free_dm(dm);
}

void reregistration(void)
{
    ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
    saw("rkey", mr->rkey);
    ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, memory + 8192, 300, 0);
    receive_into((uintptr_t) memory + 8192 + 5, mr);
    struct ibv_pd *other = ibv_alloc_pd(context);
    ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0);
    saw("lkey", mr->lkey);
    ibv_dereg_mr(mr);
    ibv_dealloc_pd(other);
}

void type1Window(void)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_RC, 0);
    struct ibv_mw *mw = ibv_alloc_mw(pd, IBV_MW_TYPE_1);
    ibv_bind_mw(qp, mw, &(struct ibv_mw_bind){
        .wr_id = 9, .send_flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE,
        .bind_info = {mr, (uintptr_t) memory + 64, 128, IBV_ACCESS_REMOTE_WRITE}});
    saw("rkey", mw->rkey);
    ibv_dealloc_mw(mw);
    ibv_destroy_qp(qp);
}

void type2Window(void)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_RC, 0);
    struct ibv_mw *mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
    struct ibv_send_wr *refused;
    uint32_t key = ibv_inc_rkey(mw->rkey);
    ibv_post_send(qp, &(struct ibv_send_wr){
        .wr_id = 1, .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED,
        .bind_mw = {mw, key, {mr, (uintptr_t) memory + 64, 128, IBV_ACCESS_REMOTE_READ}}}, &refused);
    saw("rkey", key);
    ibv_post_send(qp, &(struct ibv_send_wr){
        .wr_id = 2, .opcode = IBV_WR_LOCAL_INV, .send_flags = IBV_SEND_SIGNALED, .invalidate_rkey = key}, &refused);
    ibv_dealloc_mw(mw);
    ibv_destroy_qp(qp);
}
