/* Completion channels and queues. Every queue starts out holding the same four completions. */
#include "provider.h"
#include <sys/eventfd.h>
#include <unistd.h>

#define COMPLETIONS 4

struct queue {
    struct ibv_cq_ex base;
    int taken;
    int stale_taken;
    struct ibv_wc current;
};

static struct ibv_wc completion(int index)
{
    const struct ibv_wc all[COMPLETIONS] = {
        {.wr_id = 0x8877665544332211, .status = setting("wc_status", IBV_WC_SUCCESS),
         .opcode = setting("wc_opcode", IBV_WC_RECV), .byte_len = 0x80000001, .imm_data = htonl(0x89ABCDEF),
         .qp_num = 0x123456, .src_qp = 0x654321, .wc_flags = IBV_WC_WITH_IMM | IBV_WC_GRH | IBV_WC_IP_CSUM_OK,
         .pkey_index = 0x7777, .slid = 0xC001, .sl = 13, .dlid_path_bits = 0x85},
        {.wr_id = 2, .opcode = IBV_WC_RECV, .byte_len = 20, .invalidated_rkey = 0xA1B2C3D4, .qp_num = 21,
         .wc_flags = IBV_WC_WITH_INV},
        {.wr_id = 3, .opcode = IBV_WC_RDMA_READ, .byte_len = 30, .qp_num = 31},
        {.wr_id = 4, .status = IBV_WC_REM_ACCESS_ERR, .vendor_err = 0x88, .qp_num = 41},
    };
    return all[index];
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    record("ibv_create_comp_channel %s", name(context));
    struct ibv_comp_channel *channel = create("channel", sizeof *channel);
    *channel = (struct ibv_comp_channel){.context = context, .fd = eventfd(0, EFD_CLOEXEC)};
    return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    record("ibv_destroy_comp_channel %s", name(channel));
    return close(channel->fd);
}

static struct ibv_cq_ex *create_queue(struct ibv_context *context, int capacity)
{
    struct ibv_cq_ex *cq = create("cq", sizeof(struct queue));
    cq->context = context;
    cq->cqe = capacity + 1;
    return cq;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int capacity, void *user, struct ibv_comp_channel *channel,
                             int vector)
{
    record("ibv_create_cq %s capacity=%d user=%s channel=%s vector=%d", name(context), capacity, name(user),
           name(channel), vector);
    return ibv_cq_ex_to_cq(create_queue(context, capacity));
}

int ibv_resize_cq(struct ibv_cq *cq, int capacity)
{
    record("ibv_resize_cq %s capacity=%d", name(cq), capacity);
    cq->cqe = capacity + 1;
    return 0;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    record("ibv_destroy_cq %s", name(cq));
    return 0;
}

static int modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *change)
{
    record("modify_cq %s mask=%#x count=%u period=%u", name(cq), change->attr_mask, change->moderate.cq_count,
           change->moderate.cq_period);
    return 0;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    record("req_notify_cq %s solicited_only=%d", name(cq), solicited_only);
    return setting("arm_result", 0);
}

static int advance(struct queue *queue)
{
    if (queue->taken == COMPLETIONS)
        return ENOENT;
    queue->current = completion(queue->taken++);
    queue->base.wr_id = queue->current.wr_id;
    queue->base.status = queue->current.status;
    return 0;
}

static int poll_cq(struct ibv_cq *cq, int limit, struct ibv_wc *completions)
{
    record("poll_cq %s limit=%d", name(cq), limit);
    struct queue *queue = (struct queue *) cq;
    /* efa drops the entry of a destroyed queue pair, and fails the poll that met it. */
    if (queue->stale_taken < setting("stale_entries", 0)) {
        queue->stale_taken++;
        return -EINVAL;
    }
    int count = 0;
    while (count < limit && advance(queue) == 0) {
        struct ibv_wc *wc = &completions[count++];
        if (setting("sparse_completions", 0) && queue->current.opcode == IBV_WC_RDMA_READ) {
            wc->wr_id = queue->current.wr_id;
            wc->status = queue->current.status;
            wc->opcode = queue->current.opcode;
        } else {
            *wc = queue->current;
        }
    }
    return count;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *options)
{
    record("start_poll %s mask=%#x", name(cq), options->comp_mask);
    return advance((struct queue *) cq);
}

static int next_poll(struct ibv_cq_ex *cq)
{
    record("next_poll %s", name(cq));
    return advance((struct queue *) cq);
}

static void end_poll(struct ibv_cq_ex *cq)
{
    record("end_poll %s", name(cq));
}

#define READER(type, slot, value)                            \
    static type slot(struct ibv_cq_ex *cq)                   \
    {                                                        \
        record(#slot " %s", name(cq));                       \
        struct ibv_wc *wc = &((struct queue *) cq)->current; \
        return value;                                        \
    }

READER(enum ibv_wc_opcode, read_opcode, wc->opcode)
READER(uint32_t, read_vendor_err, wc->vendor_err)
READER(uint32_t, read_byte_len, wc->byte_len)
READER(__be32, read_imm_data, wc->imm_data)
READER(uint32_t, read_qp_num, wc->qp_num)
READER(uint32_t, read_src_qp, wc->src_qp)
READER(unsigned, read_wc_flags, wc->wc_flags)
READER(uint32_t, read_slid, wc->slid)
READER(uint8_t, read_sl, wc->sl)
READER(uint8_t, read_dlid_path_bits, wc->dlid_path_bits)
READER(uint64_t, read_completion_ts, 0x10000000000 + wc->qp_num)
READER(uint64_t, read_completion_wallclock_ns, 0x1800000000000000 + wc->qp_num)

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *wanted)
{
    record("create_cq_ex %s capacity=%u user=%s channel=%s vector=%u fields=%#lx mask=%#x", name(context), wanted->cqe,
           name(wanted->cq_context), name(wanted->channel), wanted->comp_vector, wanted->wc_flags, wanted->comp_mask);
    /* mlx4 keeps a timestamp in the place of these two fields. */
    if (setting("timestamp_replaces_source", 0) && wanted->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP
        && wanted->wc_flags & (IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_SL)) {
        errno = ENOTSUP;
        return NULL;
    }
    struct ibv_cq_ex *cq = create_queue(context, wanted->cqe);
    cq->start_poll = start_poll;
    cq->next_poll = next_poll;
    cq->end_poll = end_poll;
    cq->read_opcode = read_opcode;
    cq->read_vendor_err = read_vendor_err;
    cq->read_byte_len = read_byte_len;
    cq->read_imm_data = read_imm_data;
    cq->read_qp_num = read_qp_num;
    cq->read_src_qp = read_src_qp;
    cq->read_wc_flags = read_wc_flags;
    cq->read_slid = wanted->wc_flags & IBV_WC_EX_WITH_SLID ? read_slid : NULL;
    cq->read_sl = wanted->wc_flags & IBV_WC_EX_WITH_SL ? read_sl : NULL;
    cq->read_dlid_path_bits = read_dlid_path_bits;
    cq->read_completion_ts = read_completion_ts;
    cq->read_completion_wallclock_ns = read_completion_wallclock_ns;
    return cq;
}

void fill_completion_slots(struct verbs_context *table)
{
    table->create_cq_ex = create_cq_ex;
    table->modify_cq = modify_cq;
    table->context.ops.poll_cq = poll_cq;
    table->context.ops.req_notify_cq = req_notify_cq;
}
