/* The responder: takes receives, and serves reads and writes. A message moves whole, in one step. */
#include "efa.h"

static bool has_receive(const struct qp *qp)
{
    return qp->driver->receives_taken != qp->driver->receives_announced;
}

/* Takes a receive, which there must be. Returns false if a key refuses any of its first `needed` bytes. */
static bool take_receive(struct qp *qp, uint64_t needed, struct buffers *target, uint16_t *id)
{
    struct driver_qp *own = qp->driver;
    struct receive_entry entry;
    bool allowed = true;
    clear_buffers(target);
    do {
        entry = own->receive_ring[own->receives_taken++ % own->receive_entries];
        if (entry.is_first)
            *id = entry.id;
        uint64_t length = MIN(entry.length, needed - target->length);
        uint8_t *start = translate(qp->object.pd, qp, entry.key, entry.address, length, IBV_ACCESS_LOCAL_WRITE);
        allowed &= start || length == 0;
        add_buffer(target, start, length);
    } while (!entry.is_last && has_receive(qp) && target->count < MAX_RECEIVE_SEGMENTS);
    return allowed;
}

static const uint8_t *own_gid(void)
{
    return driver_device()->gids[0].gid.raw;
}

static struct completion describe(const struct qp *qp, const struct qp *sender, const struct send_entry *request,
                                  uint32_t length)
{
    const struct ah *source = ah_to(qp->object.pd, own_gid());
    struct completion completion = {
        .operation = request->operation,
        .has_immediate = request->has_immediate,
        .immediate = request->immediate,
        .length = length,
        .length_high = length >> 16,
        .source_ah = source ? source->number : UNKNOWN_AH,
        .source_qp = sender->number,
    };
    if (!source && qp->recv_cq->driver->reports_gids)
        memcpy(completion.source_gid, own_gid(), sizeof completion.source_gid);
    return completion;
}

/* UD leaves room for a GRH, and writes none. A write spends a receive without touching its memory. */
static enum status receive(struct qp *qp, const struct qp *sender, const struct send_entry *request,
                           const struct buffers *message)
{
    uint64_t offset = qp->type == IBV_QPT_UD ? sizeof(struct ibv_grh) : 0;
    uint64_t needed = request->operation == SEND ? offset + message->length : 0;
    struct completion completion = describe(qp, sender, request, offset + message->length);
    struct buffers target;
    if (!take_receive(qp, needed, &target, &completion.id)) {
        completion.status = BAD_LOCAL_KEY;
        qp->state = IBV_QPS_ERR;
    } else if (target.length < needed) {
        completion.status = BAD_LOCAL_LENGTH;
    } else if (request->operation == SEND) {
        copy_buffers(&target, offset, message);
    }
    complete(qp, RECEIVE_QUEUE, completion);
    if (completion.status == SUCCESS)
        return SUCCESS;
    return completion.status == BAD_LOCAL_KEY ? REMOTE_ABORT : BAD_REMOTE_LENGTH;
}

static enum status access_memory(const struct qp *qp, const struct send_entry *request, const struct buffers *local)
{
    bool reads = request->operation == RDMA_READ;
    uint8_t *start = translate(qp->object.pd, qp, request->segments[0].key, request->segments[0].address, local->length,
                               reads ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE);
    if (!start && local->length)
        return BAD_REMOTE_KEY;
    struct buffers remote;
    set_buffer(&remote, start, local->length);
    copy_buffers(reads ? local : &remote, 0, reads ? &remote : local);
    return SUCCESS;
}

/* Returns the answer that an SRD sender gets. */
enum status respond(const struct qp *sender, const struct send_entry *request, const struct buffers *local)
{
    struct qp *qp = qp_numbered(request->destination);
    if (!qp || qp->type != sender->type || qp->attributes.qkey != request->qkey ||
        (qp->state != IBV_QPS_RTR && qp->state != IBV_QPS_RTS && qp->state != IBV_QPS_SQE))
        return BAD_DESTINATION;
    if (request->operation != SEND && !ah_to(qp->object.pd, own_gid()))
        return UNKNOWN_PEER;
    bool takes_receive = request->operation == SEND || request->has_immediate;
    if (takes_receive && !has_receive(qp))
        return NO_RECEIVE;
    enum status status = request->operation == SEND ? SUCCESS : access_memory(qp, request, local);
    return status == SUCCESS && takes_receive ? receive(qp, sender, request, local) : status;
}

bool flush_receives(struct qp *qp)
{
    bool worked = false;
    while (qp->state == IBV_QPS_ERR && has_receive(qp)) {
        struct completion completion = {.status = FLUSHED};
        struct buffers unused;
        take_receive(qp, 0, &unused, &completion.id);
        complete(qp, RECEIVE_QUEUE, completion);
        worked = true;
    }
    return worked;
}
