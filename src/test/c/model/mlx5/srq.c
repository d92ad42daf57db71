/* The driver's side of a shared receive queue. */
#include "mlx5.h"

int driver_create_srq(struct srq *srq, struct driver_data *data)
{
    const struct mlx5_ib_create_srq *in = (void *)data->in;
    struct mlx5_ib_create_srq_resp *out = (void *)data->out;
    if (in->flags)
        return EOPNOTSUPP;
    if (!powerof2(srq->capacity + 1))
        return EINVAL;

    /* libmlx5 does not pass an entry's size. Both sides work it out. */
    uint32_t needed = sizeof(struct mlx5_wqe_srq_next_seg) + srq->max_sge * sizeof(struct mlx5_wqe_data_seg);
    uint32_t entry_bytes = 32;
    while (entry_bytes < needed)
        entry_bytes *= 2;
    srq->driver = allocate(sizeof *srq->driver);
    *srq->driver = (struct driver_srq){
        .entries = POINTER(in->buf_addr),
        .entry_bytes = entry_bytes,
        .record = POINTER(in->db_addr),
    };
    out->srqn = srq->object.handle;
    return 0;
}

int driver_modify_srq(struct srq *srq, const struct ib_uverbs_modify_srq *change)
{
    /* Linux's driver cannot resize one, and gives this errno. */
    if (change->attr_mask & IBV_SRQ_MAX_WR)
        return EINVAL;
    if (change->attr_mask & IBV_SRQ_LIMIT) {
        if (change->srq_limit > srq->capacity)
            return EINVAL;
        srq->limit = change->srq_limit;
    }
    return 0;
}
