/* The driver's side of a context, and the card's main loop. */
#include "efa.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CAPS_RDMA_WRITE = 1 << 5 /* Linux 6.1's header lacks it. */ };

int driver_create_context(struct context *context, struct driver_data *data)
{
    if (sysconf(_SC_PAGESIZE) != PAGE_BYTES)
        return EOPNOTSUPP;
    context->driver = allocate(sizeof *context->driver);
    *(struct efa_ibv_alloc_ucontext_resp *)data->out = (struct efa_ibv_alloc_ucontext_resp){
        .cmds_supp_udata_mask = EFA_USER_CMDS_SUPP_UDATA_QUERY_DEVICE | EFA_USER_CMDS_SUPP_UDATA_CREATE_AH,
        .sub_cqs_per_cq = 1,
        .inline_buf_size = MAX_INLINE_BYTES,
        .max_llq_size = MAX_SENDS * 64,
        .max_tx_batch = 16,
        .min_sq_wr = 32,
    };
    return 0;
}

void driver_query_device(struct driver_data *data)
{
    *(struct efa_ibv_ex_query_device_resp *)data->out = (struct efa_ibv_ex_query_device_resp){
        .max_sq_wr = MAX_SENDS,
        .max_rq_wr = MAX_RECEIVES,
        .max_sq_sge = MAX_SEND_SEGMENTS,
        .max_rq_sge = MAX_RECEIVE_SEGMENTS,
        .max_rdma_size = MAX_RDMA_BYTES,
        .device_caps = EFA_QUERY_DEVICE_CAPS_RDMA_READ | CAPS_RDMA_WRITE | EFA_QUERY_DEVICE_CAPS_RNR_RETRY |
                       EFA_QUERY_DEVICE_CAPS_CQ_NOTIFICATIONS | EFA_QUERY_DEVICE_CAPS_CQ_WITH_SGID,
    };
}

void driver_create_pd(struct object *pd, struct driver_data *data)
{
    ((struct efa_ibv_alloc_pd_resp *)data->out)->pdn = pd->handle;
}

/* An offset is never used twice. The file is sparse, so that costs nothing. */
int allocate_pages(struct context *context, struct pages *pages, uint64_t length)
{
    *pages = (struct pages){.offset = context->driver->file_bytes, .length = roundup(length, PAGE_BYTES)};
    if (ftruncate(context->fd, pages->offset + pages->length) != 0)
        return ENOMEM;
    pages->start = mmap(NULL, pages->length, PROT_READ | PROT_WRITE, MAP_SHARED, context->fd, pages->offset);
    if (pages->start == MAP_FAILED)
        return ENOMEM;
    context->driver->file_bytes += pages->length;
    return 0;
}

static void free_pages(const struct context *context, const struct pages *pages)
{
    munmap(pages->start, pages->length);
    fallocate(context->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, pages->offset, pages->length);
}

void driver_destroy(struct object *object)
{
    if (object->kind == CONTEXT) {
        free(object->context->driver);
    } else if (object->kind == CQ) {
        free_pages(object->context, &((struct cq *)object)->driver->pages);
        free(((struct cq *)object)->driver);
    } else if (object->kind == QP) {
        free_pages(object->context, &((struct qp *)object)->driver->pages);
        release_driver_qp((struct qp *)object);
    }
}

/* Receives are counted after sends, so that one posted before a send is always there for it. */
bool driver_step(void)
{
    FOR_EACH(struct qp, qp, QP)
        take_sends(qp);
    FOR_EACH(struct qp, qp, QP)
        qp->driver->receives_announced = read_doorbell(&qp->driver->pages, RECEIVE_DOORBELL);
    bool worked = false;
    FOR_EACH(struct qp, qp, QP) {
        worked |= run_sends(qp);
        worked |= flush_receives(qp);
    }
    return worked;
}
