/* The driver's side of a queue pair or a work queue. */
#include "ethernet.h"

enum { KNOWN_FLAGS = MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_UAR_PAGE_INDEX };

static bool is_valid_ring(uint32_t entries)
{
    return powerof2(entries) && entries <= MAX_RING_ENTRIES;
}

static bool is_valid_receive_ring(uint32_t entries, uint32_t entry_shift)
{
    return is_valid_ring(entries) && entry_shift <= (unsigned)__builtin_ctz(MAX_RECEIVE_BYTES);
}

int driver_create_wq(struct qp *wq, struct driver_data *data)
{
    const struct mlx5_ib_create_wq *in = (void *)data->in;
    if (in->flags || in->comp_mask)
        return EOPNOTSUPP;
    if (!in->rq_wqe_count || !is_valid_receive_ring(in->rq_wqe_count, in->rq_wqe_shift))
        return EINVAL;
    wq->driver = allocate(sizeof *wq->driver);
    *wq->driver = (struct driver_qp){
        .qp = wq,
        .receive_ring = POINTER(in->buf_addr),
        .receive_entries = in->rq_wqe_count,
        .receive_entry_bytes = 1 << in->rq_wqe_shift,
        .record = POINTER(in->db_addr),
        .user_index = in->user_index,
    };
    return 0;
}

int driver_create_qp(struct qp *qp, struct driver_data *data)
{
    const struct mlx5_ib_create_qp *in = (void *)data->in;
    bool is_raw = qp->type == IBV_QPT_RAW_PACKET, is_connected = qp->type == IBV_QPT_RC || qp->type == IBV_QPT_UC;
    if (qp->table)
        return create_rss_qp(qp, (void *)data->in);
    if (is_raw ? !is_ethernet() || qp->srq : !is_connected && qp->type != IBV_QPT_UD)
        return EOPNOTSUPP;
    if (in->flags & ~KNOWN_FLAGS || !(in->flags & MLX5_QP_FLAG_UAR_PAGE_INDEX))
        return EOPNOTSUPP;
    if (!is_valid_ring(in->sq_wqe_count) || !is_valid_receive_ring(in->rq_wqe_count, in->rq_wqe_shift) ||
        !has_uar(qp->object.context, in->bfreg_index))
        return EINVAL;

    bool scatters = in->flags & MLX5_QP_FLAG_SCATTER_CQE;
    qp->driver = allocate(sizeof *qp->driver);
    *qp->driver = (struct driver_qp){
        .qp = qp,
        .receive_ring = POINTER(in->buf_addr),
        .receive_entries = in->rq_wqe_count,
        .receive_entry_bytes = 1 << in->rq_wqe_shift,
        .send_ring = POINTER(is_raw ? in->sq_buf_addr : in->buf_addr + (in->rq_wqe_count << in->rq_wqe_shift)),
        .send_blocks = in->sq_wqe_count,
        .record = POINTER(in->db_addr),
        .user_index = in->uidx,
        .uar = in->bfreg_index,
        .scatters_receives = scatters && is_connected,
        .scatters_responses = scatters && (qp->signals_all || in->flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE),
    };
    join_uar(qp);
    return 0;
}

void release_driver_qp(struct qp *qp)
{
    mark_idle(qp);
    if (qp->send_cq && !qp->table)
        LIST_REMOVE(qp->driver, page_link);
    free(qp->driver);
}

/* Linux's driver has no transition from RTS to SQD, and refuses it with the same EINVAL as the kernel part does. */
int driver_modify_qp(struct qp *qp, enum ibv_qp_state next, const struct ib_uverbs_modify_qp *)
{
    bool is_stopped = qp->state == IBV_QPS_ERR || qp->state == IBV_QPS_SQE;
    if (qp->type == IBV_QPT_RAW_PACKET && is_stopped && next != IBV_QPS_RESET && next != IBV_QPS_ERR)
        return EINVAL;
    if (qp->object.kind == WQ && qp->state == IBV_QPS_RESET && next == IBV_QPS_ERR)
        return EINVAL;
    if (next == IBV_QPS_RESET)
        qp->driver->progress = (struct progress){0};
    if (next == IBV_QPS_ERR)
        fail_qp(qp);
    return 0;
}

/* The card keeps a logarithm, so it reports the next power of two, and never 0. */
static uint8_t as_stored(uint8_t reads)
{
    uint8_t power = 1;
    while (power < reads)
        power *= 2;
    return power;
}

int driver_query_qp(const struct qp *qp, uint32_t, struct ib_uverbs_query_qp_resp *answer)
{
    answer->max_recv_wr = qp->driver->receive_entries;
    answer->max_recv_sge = qp->driver->receive_entry_bytes / sizeof(struct mlx5_wqe_data_seg);
    if (qp->type == IBV_QPT_RAW_PACKET) {
        answer->port_num = PORT;
        return 0;
    }
    answer->max_rd_atomic = as_stored(answer->max_rd_atomic);
    answer->max_dest_rd_atomic = as_stored(answer->max_dest_rd_atomic);
    return 0;
}

/* The card's next step flushes both queues. */
void fail_qp(struct qp *qp)
{
    if (qp->state == IBV_QPS_ERR)
        return;
    qp->state = IBV_QPS_ERR;
    announce_sends(qp);
    if (qp->srq)
        raise_async_event(&qp->object, IBV_EVENT_QP_LAST_WQE_REACHED);
}

bool can_receive(const struct qp *qp)
{
    return qp->state == IBV_QPS_RTR || qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_SQE;
}
