/* The ibv_wr_* slots of an extended queue pair. */
#include "provider.h"

/* A builder takes its id and flags from the queue pair, at the moment of the call. */
#define BUILT(qp, ...) \
    record("%s %s id=%#lx flags=%#x %s", __func__, name(qp), qp->wr_id, qp->wr_flags, text(__VA_ARGS__))

static void wr_send(struct ibv_qp_ex *qp)
{
    BUILT(qp, "-");
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
    BUILT(qp, "immediate=%#x", ntohl(immediate));
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
    BUILT(qp, "invalidate=%#x", rkey);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
    BUILT(qp, "invalidate=%#x", rkey);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote)
{
    BUILT(qp, "rkey=%#x remote=%#lx", rkey, remote);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote, __be32 immediate)
{
    BUILT(qp, "rkey=%#x remote=%#lx immediate=%#x", rkey, remote, ntohl(immediate));
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote)
{
    BUILT(qp, "rkey=%#x remote=%#lx", rkey, remote);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote, uint64_t addend)
{
    BUILT(qp, "rkey=%#x remote=%#lx addend=%#lx", rkey, remote, addend);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote, uint64_t compare, uint64_t swap)
{
    BUILT(qp, "rkey=%#x remote=%#lx compare=%#lx swap=%#lx", rkey, remote, compare, swap);
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote, const void *value)
{
    BUILT(qp, "rkey=%#x remote=%#lx bytes=%s", rkey, remote, hex(value, sizeof(uint64_t)));
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *bind)
{
    BUILT(qp, "%s rkey=%#x %s", name(mw), rkey, describe_bind(bind));
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t number, uint32_t qkey)
{
    record("wr_set_ud_addr %s %s qp=%#x qkey=%#x", name(qp), name(ah), number, qkey);
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t number)
{
    record("wr_set_xrc_srqn %s srq=%#x", name(qp), number);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *bytes, size_t length)
{
    record("wr_set_inline_data %s bytes=%s", name(qp), hex(bytes, length));
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t start, uint32_t length)
{
    record("wr_set_sge %s lkey=%#x start=%s length=%u", name(qp), lkey, address(start), length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges)
{
    record("wr_set_sge_list %s %s", name(qp), describe_sges(sges, count));
}

static void wr_start(struct ibv_qp_ex *qp)
{
    record("wr_start %s", name(qp));
}

static void wr_abort(struct ibv_qp_ex *qp)
{
    record("wr_abort %s", name(qp));
}

static int wr_complete(struct ibv_qp_ex *qp)
{
    record("wr_complete %s", name(qp));
    return setting("post_result", 0);
}

void fill_builders(struct ibv_qp_ex *qp)
{
    qp->wr_send = wr_send;
    qp->wr_send_imm = wr_send_imm;
    qp->wr_send_inv = wr_send_inv;
    qp->wr_local_inv = wr_local_inv;
    qp->wr_rdma_write = wr_rdma_write;
    qp->wr_rdma_write_imm = wr_rdma_write_imm;
    qp->wr_rdma_read = wr_rdma_read;
    qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
    qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
    qp->wr_atomic_write = wr_atomic_write;
    qp->wr_bind_mw = wr_bind_mw;
    qp->wr_set_ud_addr = wr_set_ud_addr;
    qp->wr_set_xrc_srqn = wr_set_xrc_srqn;
    qp->wr_set_inline_data = wr_set_inline_data;
    qp->wr_set_sge = wr_set_sge;
    qp->wr_set_sge_list = wr_set_sge_list;
    qp->wr_start = wr_start;
    qp->wr_abort = wr_abort;
    qp->wr_complete = wr_complete;
}
