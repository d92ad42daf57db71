/* Completion rings, and their arming. */
#include "efa.h"
#include <dlfcn.h>
#include <stddef.h>

enum { SHORT_ENTRY_BYTES = offsetof(struct completion, source_gid), HEAD_BYTES = offsetof(struct completion, qp) };

int driver_create_cq(struct cq *cq, struct driver_data *data)
{
    const struct efa_ibv_create_cq *in = (void *)data->in;
    bool reports_gids = in->flags & EFA_CREATE_CQ_WITH_SGID;
    if (cq->flags)
        return EOPNOTSUPP;
    if (in->comp_mask || in->num_sub_cqs != 1 || !powerof2(cq->capacity) ||
        (in->cq_entry_size != sizeof(struct completion) && (reports_gids || in->cq_entry_size != SHORT_ENTRY_BYTES)))
        return EINVAL;
    struct pages pages;
    int error = allocate_pages(cq->object.context, &pages, PAGE_BYTES + cq->capacity * in->cq_entry_size);
    if (error)
        return error;
    cq->driver = allocate(sizeof *cq->driver);
    *cq->driver = (struct driver_cq){
        .pages = pages,
        .entry_bytes = in->cq_entry_size,
        .reports_gids = reports_gids,
        .fired_number = -1,
    };
    *(struct efa_ibv_create_cq_resp *)data->out = (struct efa_ibv_create_cq_resp){
        .comp_mask = cq->channel ? EFA_CREATE_CQ_RESP_DB_OFF : 0,
        .db_mmap_key = pages.offset,
        .q_mmap_key = pages.offset + PAGE_BYTES,
        .q_mmap_size = pages.length - PAGE_BYTES,
        .cq_idx = cq->object.handle,
    };
    return 0;
}

static void fire(struct cq *cq)
{
    cq->driver->armed = false;
    cq->driver->fired_number = cq->driver->arming_number;
    raise_completion_event(cq);
}

/* The card does not look whether there is room. The first word hands the entry to software, so it is stored last. */
void complete(const struct qp *qp, enum queue queue, struct completion completion)
{
    struct cq *cq = queue == SEND_QUEUE ? qp->send_cq : qp->recv_cq;
    struct driver_cq *own = cq->driver;
    completion.qp = qp->number;
    completion.queue = queue;
    completion.phase = own->produced / cq->capacity % 2 == 0;
    uint8_t *entry = own->pages.start + PAGE_BYTES + own->produced++ % cq->capacity * own->entry_bytes;
    memcpy(entry + HEAD_BYTES, (uint8_t *)&completion + HEAD_BYTES, own->entry_bytes - HEAD_BYTES);
    __atomic_store_n((uint32_t *)entry, *(uint32_t *)&completion, __ATOMIC_RELEASE);
    if (own->armed)
        fire(cq);
}

/* The register holds a 2-bit count of the events read, and how far software has polled. */
static void take_arming(struct cq *cq)
{
    struct driver_cq *own = cq->driver;
    uint32_t word = read_doorbell(&own->pages, 0);
    int number = word >> 29 & 3;
    /* With the number of the last event, it was made before software read that event, which answers it too. */
    if (number == own->fired_number)
        return;
    own->arming_number = number;
    own->armed = true;
    if ((uint16_t)word != (uint16_t)own->produced)
        fire(cq);
}

static int (*_Atomic libefa_arm)(struct ibv_cq *cq, int solicited_only);

static int arm_and_look(struct ibv_cq *cq, int solicited_only)
{
    lock_model();
    driver_step();
    int error = libefa_arm(cq, solicited_only);
    if (!error)
        take_arming(find_object(CQ, cq->handle));
    unlock_model();
    return error;
}

/*
 * An arming and a poll store to the same register, so a poll could erase an arming before the model looked, and leave
 * no trace. The model therefore wraps libefa's arming, and looks at once. This is libefa's first call to libibverbs
 * after it has filled in a context's functions.
 */
EXPORT int ibv_cmd_query_device_any(struct ibv_context *context, const void *input, void *attributes,
                                    size_t attributes_size, void *response, size_t *response_size)
{
    Dl_info place;
    if (dladdr(context->ops.req_notify_cq, &place) && strstr(basename(place.dli_fname), "libefa")) {
        libefa_arm = context->ops.req_notify_cq;
        context->ops.req_notify_cq = arm_and_look;
    }
    void *libibverbs = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD); /* RTLD_NEXT misses what a JVM loads. */
    __typeof__(ibv_cmd_query_device_any) *real = dlsym(libibverbs, __func__);
    dlclose(libibverbs);
    return real(context, input, attributes, attributes_size, response, response_size);
}
