/* The three classic post functions. Like a real provider, they read only the fields that an opcode defines. */
#include "provider.h"

static const char *describe_operands(const struct ibv_send_wr *wr)
{
    const char *remote = text("remote=%#lx rkey=%#x", wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
    const char *immediate = text("immediate=%#x", ntohl(wr->imm_data));
    const char *atomic = text("remote=%#lx rkey=%#x operand=%#lx", wr->wr.atomic.remote_addr, wr->wr.atomic.rkey,
                              wr->wr.atomic.compare_add);
    switch (wr->opcode) {
    case IBV_WR_SEND_WITH_IMM:
        return immediate;
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_READ:
        return remote;
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        return text("%s %s", remote, immediate);
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        return atomic;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        return text("%s swap=%#lx", atomic, wr->wr.atomic.swap);
    case IBV_WR_SEND_WITH_INV:
    case IBV_WR_LOCAL_INV:
        return text("invalidate=%#x", wr->invalidate_rkey);
    case IBV_WR_BIND_MW:
        return text("%s rkey=%#x %s", name(wr->bind_mw.mw), wr->bind_mw.rkey, describe_bind(&wr->bind_mw.bind_info));
    default:
        return "-";
    }
}

static const char *describe_destination(const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
    if (qp->qp_type == IBV_QPT_UD)
        return text("%s qp=%#x qkey=%#x", name(wr->wr.ud.ah), wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
    return qp->qp_type == IBV_QPT_XRC_SEND ? text("srq=%#x", wr->qp_type.xrc.remote_srqn) : "-";
}

static const char *describe_payload(const struct ibv_send_wr *wr)
{
    if (!(wr->send_flags & IBV_SEND_INLINE))
        return describe_sges(wr->sg_list, wr->num_sge);
    const char *bytes = "inline=";
    for (int i = 0; i < wr->num_sge; i++)
        bytes = text("%s%s", bytes, hex((void *) (uintptr_t) wr->sg_list[i].addr, wr->sg_list[i].length));
    return bytes;
}

/* The settings post_result and post_refuses, an index into the list, are independent, as they are in siw. */
static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
    for (int i = 0; wr; wr = wr->next, i++) {
        if (i == setting("post_refuses", -1)) {
            *refused = wr;
            break;
        }
        record("post_send %s [%d] id=%#lx opcode=%d flags=%#x %s %s %s", name(qp), i, wr->wr_id, wr->opcode,
               wr->send_flags, describe_operands(wr), describe_destination(qp, wr), describe_payload(wr));
    }
    return setting("post_result", 0);
}

static int post_receives(const char *slot, const void *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused)
{
    for (int i = 0; wr; wr = wr->next, i++) {
        if (i == setting("post_refuses", -1)) {
            *refused = wr;
            break;
        }
        record("%s %s [%d] id=%#lx %s", slot, name(queue), i, wr->wr_id, describe_sges(wr->sg_list, wr->num_sge));
    }
    return setting("post_result", 0);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused)
{
    return post_receives(__func__, qp, wr, refused);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused)
{
    return post_receives(__func__, srq, wr, refused);
}

void fill_post_slots(struct verbs_context *table)
{
    table->context.ops.post_send = post_send;
    table->context.ops.post_recv = post_recv;
    table->context.ops.post_srq_recv = post_srq_recv;
}
