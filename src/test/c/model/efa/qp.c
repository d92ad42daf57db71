/* The driver's side of a queue pair. */
#include "efa.h"

enum {
    SHARED_ATTRIBUTES = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_SQ_PSN | IBV_QP_RNR_RETRY,
    MODIFIABLE = SHARED_ATTRIBUTES | IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY,
    QUERYABLE = SHARED_ATTRIBUTES | IBV_QP_CAP,
};

static struct qp *qps[MAX_QPS];

struct qp *qp_numbered(uint32_t number)
{
    return number < MAX_QPS ? qps[number] : NULL;
}

static bool is_within_limits(const struct ibv_qp_cap *asked)
{
    return asked->max_send_wr && asked->max_send_wr <= MAX_SENDS && asked->max_recv_wr <= MAX_RECEIVES &&
           asked->max_send_sge <= MAX_SEND_SEGMENTS && asked->max_recv_sge <= MAX_RECEIVE_SEGMENTS &&
           asked->max_inline_data <= MAX_INLINE_BYTES;
}

int driver_create_qp(struct qp *qp, struct driver_data *data)
{
    const struct efa_ibv_create_qp *in = (void *)data->in;
    if (!is_within_limits(&qp->capacities) || in->comp_mask)
        return EINVAL;
    if (qp->type != IBV_QPT_UD && (qp->type != IBV_QPT_DRIVER || in->driver_qp_type != EFA_QP_DRIVER_TYPE_SRD))
        return EOPNOTSUPP;
    uint32_t send_entry_bytes = in->sq_ring_size / qp->capacities.max_send_wr;
    if ((send_entry_bytes != 64 && send_entry_bytes != 128) || !powerof2(in->sq_ring_size) ||
        !powerof2(in->rq_ring_size) || in->rq_ring_size > MAX_RECEIVES * sizeof(struct receive_entry))
        return EINVAL;

    uint64_t receive_offset = PAGE_BYTES + roundup(in->sq_ring_size, PAGE_BYTES);
    struct pages pages;
    int error = allocate_pages(qp->object.context, &pages, receive_offset + in->rq_ring_size);
    if (error)
        return error;
    qp->driver = allocate(sizeof *qp->driver);
    *qp->driver = (struct driver_qp){
        .pages = pages,
        .send_entry_bytes = send_entry_bytes,
        .receive_ring = (void *)(pages.start + receive_offset),
        .receive_entries = in->rq_ring_size / sizeof(struct receive_entry),
    };
    TAILQ_INIT(&qp->driver->requests);
    /* Numbers start at 0 and are reused at once. The kernel part has seen to it that one is free. */
    for (qp->number = 0; qps[qp->number];)
        qp->number++;
    qps[qp->number] = qp;

    *(struct efa_ibv_create_qp_resp *)data->out = (struct efa_ibv_create_qp_resp){
        .sq_db_mmap_key = pages.offset,
        .sq_db_offset = SEND_DOORBELL * sizeof(uint32_t),
        .rq_db_mmap_key = pages.offset,
        .rq_db_offset = RECEIVE_DOORBELL * sizeof(uint32_t),
        .llq_desc_mmap_key = pages.offset + PAGE_BYTES,
        .rq_mmap_key = pages.offset + receive_offset,
        .rq_mmap_size = pages.length - receive_offset,
    };
    return 0;
}

void release_driver_qp(struct qp *qp)
{
    drop_sends(qp);
    qps[qp->number] = NULL;
    free(qp->driver);
}

int driver_check_attributes(const struct ib_uverbs_modify_qp *change)
{
    bool other_pkey = change->attr_mask & IBV_QP_PKEY_INDEX && change->pkey_index != 0;
    return change->attr_mask & ~MODIFIABLE || other_pkey ? EOPNOTSUPP : 0;
}

int driver_modify_qp(struct qp *qp, enum ibv_qp_state next, const struct ib_uverbs_modify_qp *)
{
    struct driver_qp *own = qp->driver;
    if (next == IBV_QPS_RESET) {
        drop_sends(qp);
        own->sends_taken = own->receives_announced = own->receives_taken = 0;
        memset(own->pages.start, 0, PAGE_BYTES);
    }
    if (qp->type == IBV_QPT_DRIVER && qp->state == IBV_QPS_RTR && next == IBV_QPS_RTS)
        qp->attributes.rnr_retry = RETRY_FOR_EVER; /* Unless this change has a count. */
    return 0;
}

int driver_query_qp(const struct qp *qp, uint32_t mask, struct ib_uverbs_query_qp_resp *answer)
{
    answer->cur_qp_state = 0;
    answer->sq_sig_all = true; /* The driver leaves it at 0, which in the kernel means that all are signalled. */
    answer->port_num = PORT;
    answer->max_send_wr = qp->capacities.max_send_wr;
    answer->max_recv_wr = qp->capacities.max_recv_wr;
    answer->max_send_sge = qp->capacities.max_send_sge;
    answer->max_recv_sge = qp->capacities.max_recv_sge;
    answer->max_inline_data = qp->capacities.max_inline_data;
    return mask & ~QUERYABLE ? EOPNOTSUPP : 0;
}
