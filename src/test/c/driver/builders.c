/* The scenarios of PostCallsTest that use the ibv_wr_* functions. */
#include "driver.h"

#define SENDS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)

static struct ibv_qp_ex *qp;

static void create(enum ibv_qp_type type, uint64_t operations)
{
    qp = (struct ibv_qp_ex *) ready_queue_pair(type, operations);
}

static void next(uint64_t id, unsigned flags)
{
    qp->wr_id = id;
    qp->wr_flags = flags;
}

static void set_word(void)
{
    ibv_wr_set_sge(qp, mr->lkey, (uintptr_t) memory + 8, 8);
}

void extendedOpcodes(void)
{
    create(IBV_QPT_RC, SENDS | IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_RDMA_WRITE
                           | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ
                           | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP);
    ibv_wr_start(qp);
    next(-1, IBV_SEND_SOLICITED);
    ibv_wr_send(qp);
    ibv_wr_set_sge_list(qp, 3, (struct ibv_sge[]){sge(100, 10), sge(200, 20), sge(300, 30)});
    next(2, IBV_SEND_SIGNALED);
    ibv_wr_send_imm(qp, htonl(IMMEDIATE));
    ibv_wr_set_sge_list(qp, 0, NULL);
    /* rxe learns from the flag, not from the setter, that the data is inline. */
    next(3, IBV_SEND_SIGNALED | IBV_SEND_INLINE);
    ibv_wr_send_inv(qp, REMOTE_KEY);
    ibv_wr_set_inline_data(qp, "hello", 5);
    next(4, IBV_SEND_SIGNALED | IBV_SEND_FENCE);
    ibv_wr_rdma_write(qp, REMOTE_KEY, REMOTE_ADDRESS + 1);
    set_word();
    next(5, IBV_SEND_SIGNALED);
    ibv_wr_rdma_write_imm(qp, REMOTE_KEY, REMOTE_ADDRESS + 2, htonl(IMMEDIATE));
    set_word();
    next(6, IBV_SEND_SIGNALED);
    ibv_wr_rdma_read(qp, REMOTE_KEY, REMOTE_ADDRESS + 3);
    set_word();
    next(7, IBV_SEND_SIGNALED);
    ibv_wr_atomic_fetch_add(qp, REMOTE_KEY, REMOTE_ADDRESS + 8, -5);
    set_word();
    next(8, IBV_SEND_SIGNALED);
    ibv_wr_atomic_cmp_swp(qp, REMOTE_KEY, REMOTE_ADDRESS + 16, 0x1122334455667788, 0x99AABBCCDDEEFF00);
    set_word();
    ibv_wr_complete(qp);
    ibv_destroy_qp(&qp->qp_base);
}

void extendedAtomicWrite(void)
{
    create(IBV_QPT_RC, IBV_QP_EX_WITH_ATOMIC_WRITE);
    ibv_wr_start(qp);
    next(1, IBV_SEND_SIGNALED);
    ibv_wr_atomic_write(qp, REMOTE_KEY, REMOTE_ADDRESS + 24, &(uint64_t){0x1122334455667788});
    ibv_wr_complete(qp);
    ibv_destroy_qp(&qp->qp_base);
}

void extendedWindow(void)
{
    create(IBV_QPT_RC, IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV);
    struct ibv_mw *mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
    uint32_t key = ibv_inc_rkey(mw->rkey);
    ibv_wr_start(qp);
    next(1, IBV_SEND_SIGNALED);
    ibv_wr_bind_mw(qp, mw, key, &(struct ibv_mw_bind_info){mr, (uintptr_t) memory + 64, 128, IBV_ACCESS_REMOTE_READ});
    ibv_wr_complete(qp);
    ibv_wr_start(qp);
    next(2, IBV_SEND_SIGNALED);
    ibv_wr_local_inv(qp, key);
    ibv_wr_complete(qp);
    ibv_dealloc_mw(mw);
    ibv_destroy_qp(&qp->qp_base);
}

void extendedDatagram(void)
{
    create(IBV_QPT_UD, SENDS);
    struct ibv_ah_attr path = global_path();
    struct ibv_ah *ah = ibv_create_ah(pd, &path);
    ibv_wr_start(qp);
    next(0, IBV_SEND_SIGNALED);
    ibv_wr_send_imm(qp, htonl(IMMEDIATE));
    ibv_wr_set_ud_addr(qp, ah, 0xFEDCBA, 0x81234567);
    set_word();
    ibv_wr_complete(qp);
    ibv_destroy_ah(ah);
    ibv_destroy_qp(&qp->qp_base);
}

void extendedXrc(void)
{
    create(IBV_QPT_XRC_SEND, SENDS | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP);
    ibv_wr_start(qp);
    next(0, IBV_SEND_SIGNALED);
    ibv_wr_send(qp);
    ibv_wr_set_xrc_srqn(qp, 0xABCDEF);
    set_word();
    ibv_wr_atomic_cmp_swp(qp, REMOTE_KEY, REMOTE_ADDRESS, 1, 2);
    ibv_wr_set_xrc_srqn(qp, 17);
    set_word();
    ibv_wr_complete(qp);
    ibv_destroy_qp(&qp->qp_base);
}

void failedBatchIsAborted(void)
{
    create(IBV_QPT_RC, SENDS);
    ibv_wr_start(qp);
    ibv_wr_abort(qp);
    ibv_wr_start(qp);
    next(0, IBV_SEND_SIGNALED);
    ibv_wr_send(qp);
    set_word();
    ibv_wr_complete(qp);
    ibv_destroy_qp(&qp->qp_base);
}
