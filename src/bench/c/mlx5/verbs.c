/* C through libibverbs: the classic functions, and the extended ones. */
#include "bench.h"

/* Fills in, once, all that is the same in every post. */
void link_requests(struct queues *queues)
{
    for (int i = 0; i < queues->length; i++) {
        bool last = i + 1 == queues->length;
        struct ibv_send_wr *send = &queues->sends[i];
        queues->send_sges[i].lkey = queues->receive_sges[i].lkey = queues->lkey;
        queues->receives[i] = (struct ibv_recv_wr){
            .next = last ? NULL : &queues->receives[i + 1], .sg_list = &queues->receive_sges[i], .num_sge = 1};
        *send = (struct ibv_send_wr){
            .next = last ? NULL : send + 1,
            .sg_list = &queues->send_sges[i],
            .num_sge = 1,
            .opcode = queues->work == SEND || queues->work == UD ? IBV_WR_SEND : IBV_WR_RDMA_WRITE,
            .send_flags = IBV_SEND_SIGNALED,
            .wr.rdma.rkey = queues->rkey,
        };
        if (queues->work == UD) {
            send->send_flags |= IBV_SEND_INLINE;
            send->wr.ud.ah = queues->ah;
            send->wr.ud.remote_qpn = queues->peer_number;
            send->wr.ud.remote_qkey = QKEY;
        }
    }
}

INLINE void classic_send(struct queues *queues, enum work work, int length)
{
    for (int i = 0; i < length; i++) {
        uint64_t id = queues->next_send++;
        queues->sends[i].wr_id = id;
        if (work == WRITE || work == MANY_QPS)
            queues->sends[i].wr.rdma.remote_addr = target_of(queues->memory, id);
        queues->send_sges[i].addr = source_of(queues->memory, id);
        queues->send_sges[i].length = queues->bytes;
    }
    struct ibv_send_wr *bad;
    REQUIRE(!ibv_post_send(queues->qps[next_qp(queues, work)], queues->sends, &bad));
}

INLINE void classic_receive(struct queues *queues, enum work work, int length)
{
    for (int i = 0; i < length; i++) {
        uint64_t id = queues->next_receive++;
        queues->receives[i].wr_id = id;
        queues->receive_sges[i].addr = target_of(queues->memory, id);
        queues->receive_sges[i].length = queues->bytes;
    }
    struct ibv_recv_wr *bad;
    if (work == SRQ)
        REQUIRE(!ibv_post_srq_recv(queues->srq, queues->receives, &bad));
    else
        REQUIRE(!ibv_post_recv(queues->qps[0], queues->receives, &bad));
}

INLINE int classic_poll(struct queues *queues, bool receives, int limit)
{
    struct ibv_wc completions[MAX_LIST];
    int count = ibv_poll_cq(queues->cqs[receives], limit, completions);
    for (int i = 0; i < count; i++) {
        REQUIRE(completions[i].status == IBV_WC_SUCCESS);
        queues->id_sum += completions[i].wr_id;
    }
    return count;
}

DEFINE_CALLS(classic)

INLINE void extended_send(struct queues *queues, enum work work, int length)
{
    struct ibv_qp_ex *qp = queues->extended_qps[next_qp(queues, work)];
    ibv_wr_start(qp);
    for (int i = 0; i < length; i++) {
        uint64_t id = queues->next_send++;
        qp->wr_id = id;
        qp->wr_flags = IBV_SEND_SIGNALED;
        if (work == WRITE || work == MANY_QPS)
            ibv_wr_rdma_write(qp, queues->rkey, target_of(queues->memory, id));
        else
            ibv_wr_send(qp);
        if (work == UD) {
            ibv_wr_set_ud_addr(qp, queues->ah, queues->peer_number, QKEY);
            ibv_wr_set_inline_data(qp, (void *)source_of(queues->memory, id), queues->bytes);
        } else {
            ibv_wr_set_sge(qp, queues->lkey, source_of(queues->memory, id), queues->bytes);
        }
    }
    REQUIRE(!ibv_wr_complete(qp));
}

/* libibverbs has only one way to post a receive. */
#define extended_receive classic_receive

INLINE int extended_poll(struct queues *queues, bool receives, int limit)
{
    struct ibv_cq_ex *cq = (struct ibv_cq_ex *)queues->cqs[receives];
    int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0});
    if (error)
        return error == ENOENT ? 0 : -1;
    int count = 0;
    do {
        REQUIRE(cq->status == IBV_WC_SUCCESS);
        queues->id_sum += cq->wr_id;
    } while (++count < limit && !ibv_next_poll(cq));
    ibv_end_poll(cq);
    return count;
}

DEFINE_CALLS(extended)
