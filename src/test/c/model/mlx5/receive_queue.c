/* Takes receives, from a queue pair's own ring or from a shared queue, and completes them. They need no doorbell. */
#include "mlx5.h"

/* A receive that has been taken from its queue. */
struct posted_receive {
    uint16_t counter;
    const struct object *pd;
    const struct mlx5_wqe_data_seg *segments;
    const void *end;
};

static uint16_t shared_receives(const struct srq *srq)
{
    return read_record(srq->driver->record) - srq->driver->taken;
}

bool has_receive(const struct qp *qp)
{
    const struct driver_qp *own = qp->driver;
    if (qp->srq)
        return shared_receives(qp->srq) > 0;
    return own->receive_entries && own->progress.receives_taken != (uint16_t)read_record(own->record + MLX5_RCV_DBR);
}

/* A shared queue's receives complete in any order, so it is a linked list, and its counter is the entry's index. */
static struct posted_receive take_shared(struct srq *srq)
{
    struct driver_srq *own = srq->driver;
    uint16_t index = own->next_index;
    const uint8_t *entry = own->entries + index * own->entry_bytes;
    const struct mlx5_wqe_srq_next_seg *link = (const void *)entry;
    own->next_index = be16toh(link->next_wqe_index) & srq->capacity;
    own->taken++;
    if (shared_receives(srq) < srq->limit) {
        srq->limit = 0;
        raise_async_event(&srq->object, IBV_EVENT_SRQ_LIMIT_REACHED);
    }
    return (struct posted_receive){index, srq->object.pd, (const void *)(link + 1), entry + own->entry_bytes};
}

static struct posted_receive take_own(struct qp *qp)
{
    struct driver_qp *own = qp->driver;
    uint16_t counter = own->progress.receives_taken++;
    const uint8_t *entry = own->receive_ring + counter % own->receive_entries * own->receive_entry_bytes;
    return (struct posted_receive){counter, qp->object.pd, (const void *)entry, entry + own->receive_entry_bytes};
}

static uint8_t kind_of(uint8_t opcode)
{
    switch (opcode) {
    case MLX5_OPCODE_RDMA_WRITE_IMM:
        return MLX5_CQE_RESP_WR_IMM;
    case MLX5_OPCODE_SEND_IMM:
        return MLX5_CQE_RESP_SEND_IMM;
    case MLX5_OPCODE_SEND_INVAL:
        return MLX5_CQE_RESP_SEND_INV;
    default:
        return MLX5_CQE_RESP_SEND;
    }
}

static struct completion describe(const struct request *request, uint64_t length, bool has_header)
{
    const struct qp *sender = request->qp;
    uint32_t level = is_ethernet() ? 0 : request->address ? request->address->stat_rate_sl : sender->attributes.dest.sl;
    struct completion completion = {0};
    completion.entry.op_own = kind_of(request->opcode) << 4;
    completion.entry.byte_cnt = htobe32(length);
    completion.entry.slid = htobe16(driver_device()->port.lid);
    completion.entry.flags_rqpn = htobe32(has_header << 28 | (level & 0xf) << 24 | sender->object.handle);
    if (request->opcode != MLX5_OPCODE_SEND)
        completion.entry.imm_inval_pkey = request->control->imm;
    return completion;
}

/* Stores the message after `offset` bytes, and the header, if any, before it. Returns the outcome. */
static int fill(struct qp *qp, struct posted_receive posted, struct completion *completion,
                const struct buffers *message, uint64_t offset, const struct ibv_grh *header)
{
    uint64_t length = offset + message->length;
    struct buffers target;
    clear_buffers(&target);
    if (!qp->driver->scatters_receives || !scatter_to_completion(qp->recv_cq, completion, &target, length)) {
        if (!add_segments(&target, posted.pd, qp, posted.segments, posted.end, IBV_ACCESS_LOCAL_WRITE, length))
            return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
        if (target.length < length)
            return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
    }
    if (header) {
        struct buffers source;
        set_buffer(&source, (void *)header, GRH_BYTES);
        copy_buffers(&target, 0, &source);
    }
    copy_buffers(&target, offset, message);
    return SUCCESS;
}

/* Spends a receive, which there must be, on the request. Returns the receive's own outcome. */
int receive(struct qp *qp, const struct request *request, const struct ibv_grh *header)
{
    struct posted_receive posted = qp->srq ? take_shared(qp->srq) : take_own(qp);
    uint64_t offset = qp->type == IBV_QPT_UD ? GRH_BYTES : 0;
    struct completion completion = describe(request, offset + request->local.length, header != NULL);

    int outcome = SUCCESS;
    if (request->opcode == MLX5_OPCODE_SEND_INVAL && !invalidate_window(qp, be32toh(request->control->imm)))
        outcome = MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR;
    else if (request->opcode != MLX5_OPCODE_RDMA_WRITE_IMM)
        outcome = fill(qp, posted, &completion, &request->local, offset, header);
    if (outcome != SUCCESS) {
        set_error(&completion, MLX5_CQE_RESP_ERR, outcome);
        fail_qp(qp);
    }
    complete(qp, qp->recv_cq, &completion, 0, posted.counter, request->control->fm_ce_se & MLX5_WQE_CTRL_SOLICITED);
    return outcome;
}

/* Spends a receive, which there must be, on a frame that `completion` describes. */
void receive_frame(struct qp *qp, struct completion *completion, const struct buffers *frame)
{
    struct posted_receive posted = take_own(qp);
    int outcome = fill(qp, posted, completion, frame, 0, NULL);
    if (outcome != SUCCESS) {
        set_error(completion, MLX5_CQE_RESP_ERR, outcome);
        fail_qp(qp);
    }
    complete(qp, qp->recv_cq, completion, 0, posted.counter, false);
}

/* A shared queue keeps its receives for the other queue pairs. */
bool flush_receives(struct qp *qp)
{
    bool worked = false;
    while (qp->state == IBV_QPS_ERR && !qp->srq && has_receive(qp)) {
        struct completion completion = {0};
        set_error(&completion, MLX5_CQE_RESP_ERR, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
        complete(qp, qp->recv_cq, &completion, 0, take_own(qp).counter, false);
        worked = true;
    }
    return worked;
}
