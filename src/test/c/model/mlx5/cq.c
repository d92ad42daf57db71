/* Completion rings, and their arming. */
#include "mlx5.h"

/* The words of a completion queue's record. */
enum { CONSUMED, ARMING };

/* The first arming is 0, so the model marks a record that it has taken. libmlx5 never reads the word back. */
#define ARMING_TAKEN UINT32_MAX

enum { SHORT_DATA_BYTES = 32, VENDOR_FLUSHED = 0xf5, VENDOR_OTHER = 0x80 };

int driver_create_cq(struct cq *cq, struct driver_data *data)
{
    const struct mlx5_ib_create_cq *in = (void *)data->in;
    struct mlx5_ib_create_cq_resp *out = (void *)data->out;
    if (in->cqe_comp_en || in->flags != MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX)
        return EOPNOTSUPP;
    if ((in->cqe_size != 64 && in->cqe_size != 128) || !powerof2(cq->capacity + 1) ||
        !has_uar(cq->object.context, in->uar_page_index))
        return EINVAL;
    cq->driver = allocate(sizeof *cq->driver);
    *cq->driver = (struct driver_cq){
        .ring = POINTER(in->buf_addr),
        .entry_bytes = in->cqe_size,
        .record = POINTER(in->db_addr),
        .uar = in->uar_page_index,
        .fired_number = -1,
    };
    cq->driver->record[ARMING] = ARMING_TAKEN;
    out->cqn = cq->object.handle;
    return 0;
}

/* The ring has one entry more than the capacity, for the entry that marks a resize. */
static uint32_t ring_entries(const struct cq *cq)
{
    return cq->capacity + 1;
}

static uint32_t unpolled(const struct cq *cq)
{
    return (cq->driver->produced - read_record(cq->driver->record + CONSUMED)) & NUMBER_MASK;
}

static void fire(struct cq *cq)
{
    cq->driver->arming = UNARMED;
    cq->driver->fired_number = cq->driver->arming_number;
    raise_completion_event(cq);
}

/* An arming holds a 2-bit count of the events read, its kind, and how far software had polled. */
void take_arming(struct cq *cq)
{
    struct driver_cq *own = cq->driver;
    uint32_t word = be32toh(__atomic_exchange_n(own->record + ARMING, ARMING_TAKEN, __ATOMIC_ACQ_REL));
    int number = word >> 28;
    /* With the number of the last event, it was made before software read that event, which answers it too. */
    if (word == ARMING_TAKEN || number == own->fired_number)
        return;
    own->arming_number = number;
    own->arming = MAX(own->arming, word & MLX5_CQ_DB_REQ_NOT_SOL ? ARMED_FOR_SOLICITED : ARMED);

    uint32_t since_polled = (own->produced - word) & NUMBER_MASK;
    uint32_t since_solicited = own->produced - own->after_last_solicited;
    if (own->arming == ARMED ? since_polled > 0 : since_solicited < since_polled)
        fire(cq);
}

/* The last byte hands the entry to software, by a bit that flips at each turn of the ring. So it is stored last. */
static void write_entry(struct cq *cq, const struct completion *completion)
{
    struct driver_cq *own = cq->driver;
    uint8_t *entry = own->ring + (size_t)(own->produced % ring_entries(cq)) * own->entry_bytes;
    uint8_t owner = own->produced / ring_entries(cq) % 2;
    memcpy(entry, (const uint8_t *)(&completion->entry + 1) - own->entry_bytes, own->entry_bytes - 1);
    __atomic_store_n(entry + own->entry_bytes - 1, completion->entry.op_own | owner, __ATOMIC_RELEASE);
    own->produced++;
}

/* libmlx5 moves the entries before the mark to the new ring, each one place on. */
int driver_resize_cq(struct cq *cq, uint32_t capacity, struct driver_data *data)
{
    const struct mlx5_ib_resize_cq *in = (void *)data->in;
    if (in->cqe_size != cq->driver->entry_bytes || !powerof2(capacity + 1) || cq->driver->overrun ||
        unpolled(cq) > MIN(capacity, cq->capacity))
        return EINVAL;
    write_entry(cq, &(struct completion){.entry.op_own = MLX5_CQE_RESIZE_CQ << 4});
    cq->driver->ring = POINTER(in->buf_addr);
    cq->capacity = capacity;
    return 0;
}

/* Points `target` into the completion, if so many bytes fit. libmlx5's poll then copies them, and checks no key. */
bool scatter_to_completion(const struct cq *cq, struct completion *completion, struct buffers *target, uint64_t length)
{
    if (length == 0 || length > cq->driver->entry_bytes / 2)
        return false;
    bool is_short = length <= SHORT_DATA_BYTES;
    completion->entry.op_own |= is_short ? MLX5_INLINE_SCATTER_32 : MLX5_INLINE_SCATTER_64;
    set_buffer(target, is_short ? (void *)&completion->entry : completion->long_data, length);
    return true;
}

void set_error(struct completion *completion, uint8_t kind, int syndrome)
{
    /* A card's vendor codes are undocumented. What matters to software is that they are not 0, even for a flush. */
    struct mlx5_err_cqe error = {
        .syndrome = syndrome,
        .vendor_err_synd = syndrome == MLX5_CQE_SYNDROME_WR_FLUSH_ERR ? VENDOR_FLUSHED : VENDOR_OTHER | syndrome,
        .op_own = kind << 4,
    };
    memcpy(&completion->entry, &error, sizeof error);
}

static bool has_room(struct cq *cq)
{
    bool ignores_overrun = cq->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
    if (!cq->driver->overrun && !ignores_overrun && unpolled(cq) >= ring_entries(cq)) {
        cq->driver->overrun = true;
        raise_async_event(&cq->object, IBV_EVENT_CQ_ERR);
    }
    return !cq->driver->overrun;
}

void complete(struct qp *qp, struct cq *cq, struct completion *completion, uint8_t opcode, uint16_t counter,
              bool solicited)
{
    if (!has_room(cq)) {
        if (qp->state != IBV_QPS_ERR)
            raise_async_event(&qp->object, qp->object.kind == WQ ? IBV_EVENT_WQ_FATAL : IBV_EVENT_QP_FATAL);
        fail_qp(qp);
        return;
    }
    struct mlx5_cqe64 *entry = &completion->entry;
    bool failed = mlx5dv_get_cqe_opcode(entry) == MLX5_CQE_REQ_ERR || mlx5dv_get_cqe_opcode(entry) == MLX5_CQE_RESP_ERR;
    entry->srqn_uidx = htobe32(qp->driver->user_index);
    if (failed || !completion->has_flow_tag)
        entry->sop_drop_qpn = htobe32((uint32_t)opcode << 24 | qp->object.handle);
    entry->wqe_counter = htobe16(counter);
    if (!failed) /* An error's syndrome lies where the stamp would. */
        entry->timestamp = htobe64(read_clock());
    write_entry(cq, completion);

    struct driver_cq *own = cq->driver;
    if (solicited || failed)
        own->after_last_solicited = own->produced;
    if (own->arming == ARMED || (own->arming == ARMED_FOR_SOLICITED && (solicited || failed)))
        fire(cq);
}
