/* The requester: takes requests from a send ring, and completes each when it can. None waits for an earlier one. */
#include "efa.h"

enum { RETRY_NANOSECONDS = 100000, KEY_MASK = 0xffffff };

void take_sends(struct qp *qp)
{
    struct driver_qp *own = qp->driver;
    uint16_t announced = read_doorbell(&own->pages, SEND_DOORBELL);
    if (announced == own->sends_taken)
        return;
    bool reverses = qp->type == IBV_QPT_DRIVER && setting("VERBS4J_MODEL_REORDER", 0);
    for (; own->sends_taken != announced; own->sends_taken++) {
        struct request *request = allocate(sizeof *request);
        size_t offset = own->sends_taken % qp->capacities.max_send_wr * own->send_entry_bytes;
        memcpy(&request->entry, own->pages.start + PAGE_BYTES + offset, own->send_entry_bytes);
        if (reverses)
            TAILQ_INSERT_HEAD(&own->requests, request, link);
        else
            TAILQ_INSERT_TAIL(&own->requests, request, link);
    }
}

static void drop(struct qp *qp, struct request *request)
{
    TAILQ_REMOVE(&qp->driver->requests, request, link);
    free(request);
}

void drop_sends(struct qp *qp)
{
    while (!TAILQ_EMPTY(&qp->driver->requests))
        drop(qp, TAILQ_FIRST(&qp->driver->requests));
}

static enum status find_local(const struct qp *qp, struct send_entry *entry, struct buffers *local)
{
    bool is_send = entry->operation == SEND;
    struct segment *segments = entry->segments + !is_send;
    clear_buffers(local);
    if (entry->is_inline) {
        size_t room = (uint8_t *)entry + qp->driver->send_entry_bytes - (uint8_t *)segments;
        if (entry->operation == RDMA_READ || entry->count > room)
            return UNSUPPORTED_OPERATION;
        add_buffer(local, segments, entry->count);
        return SUCCESS;
    }
    if (entry->count > (is_send ? MAX_SEND_SEGMENTS : 1))
        return UNSUPPORTED_OPERATION;
    uint32_t access = entry->operation == RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
    for (const struct segment *segment = segments; segment < segments + entry->count; segment++) {
        uint32_t key = segment->key & KEY_MASK;
        uint8_t *start = translate(qp->object.pd, qp, key, segment->address, segment->length, access);
        if (!start && segment->length)
            return BAD_LOCAL_KEY;
        add_buffer(local, start, segment->length);
    }
    return local->length > (is_send ? driver_device()->port.max_msg_sz : MAX_RDMA_BYTES) ? BAD_LOCAL_LENGTH : SUCCESS;
}

static enum status execute(struct qp *qp, struct send_entry *entry)
{
    struct buffers local;
    const struct ah *ah = ah_numbered(qp->object.pd, entry->ah);
    bool has_operation = entry->operation <= (qp->type == IBV_QPT_UD ? SEND : RDMA_WRITE);
    enum status status = !has_operation ? UNSUPPORTED_OPERATION : !ah ? BAD_AH : find_local(qp, entry, &local);
    if (status != SUCCESS) {
        qp->state = IBV_QPS_SQE; /* Only a local fault stops the queue. */
        return status;
    }
    bool arrives = memcmp(ah->gid, driver_device()->gids[0].gid.raw, sizeof ah->gid) == 0;
    status = arrives ? respond(qp, entry, &local) : UNREACHABLE;
    return qp->type == IBV_QPT_UD ? SUCCESS : status;
}

/* The model tries again at every step, until the time of all the retries has passed. */
static bool has_retries_left(const struct qp *qp, struct request *request)
{
    uint64_t now = monotonic_nanoseconds(), retries = qp->attributes.rnr_retry;
    request->first_refused = request->first_refused ?: now;
    return retries >= RETRY_FOR_EVER || now - request->first_refused < retries * RETRY_NANOSECONDS;
}

bool run_sends(struct qp *qp)
{
    bool worked = false;
    for (struct request *request = TAILQ_FIRST(&qp->driver->requests), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        struct send_entry *entry = &request->entry;
        enum status status = qp->state == IBV_QPS_RTS ? execute(qp, entry) : FLUSHED;
        if (status == NO_RECEIVE && has_retries_left(qp, request))
            continue;
        complete(qp, SEND_QUEUE, (struct completion){.id = entry->id, .status = status, .operation = entry->operation});
        drop(qp, request);
        worked = true;
    }
    return worked;
}
