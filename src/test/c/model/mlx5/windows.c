/* Binds and invalidates windows. libmlx5 writes both as a UMR request, which rewrites a key's entry in the card. */
#include "mlx5.h"

static uint32_t decode_access(uint8_t flags)
{
    return (flags & MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_LOCAL_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0) |
           (flags & MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
           (flags & MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
           (flags & MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

/* The card keeps no bit for IBV_ACCESS_MW_BIND, so a region needs none. */
static bool bind_window(struct key *window, const struct qp *qp, const struct mlx5_wqe_mkey_context_seg *entry)
{
    const struct mlx5_wqe_umr_klm_seg *range = (const void *)(entry + 1);
    uint32_t region_key = be32toh(range->mkey);
    uint32_t access = decode_access(entry->access_flags);
    uint32_t needed = access & ~IBV_ACCESS_REMOTE_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
    if (!find_object(MR, region_key >> 8) ||
        !translate(qp->object.pd, qp, region_key, be64toh(range->address), be64toh(entry->len), needed))
        return false;
    window->access = access;
    window->iova = be64toh(entry->start_addr);
    window->length = be64toh(entry->len);
    window->region_key = region_key;
    window->start = be64toh(range->address);
    window->bound_qp = be32toh(entry->qpn_mkey) >> 8;
    return true;
}

static bool passes_checks(const struct key *window, const struct qp *qp, uint8_t flags)
{
    if (!window->valid)
        return true;
    if (flags & MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE)
        return false;
    return !(flags & MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN) || window->bound_qp == qp->object.handle;
}

int change_window(const struct request *request, size_t size)
{
    const struct qp *qp = request->qp;
    const struct mlx5_wqe_umr_ctrl_seg *umr = (const void *)(request->control + 1);
    const struct mlx5_wqe_mkey_context_seg *entry = (const void *)(umr + 1);
    size_t headers = sizeof *request->control + sizeof *umr + sizeof *entry;
    if (size < headers)
        return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
    bool binds = !(entry->free & MLX5_WQE_MKEY_CONTEXT_FREE);
    if (binds && size < headers + sizeof(struct mlx5_wqe_umr_klm_seg))
        return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;

    struct key *window = find_object(MW, be32toh(request->control->imm) >> 8);
    if (!window || window->object.pd != qp->object.pd || !passes_checks(window, qp, umr->flags) ||
        (binds && !bind_window(window, qp, entry)))
        return MLX5_CQE_SYNDROME_MW_BIND_ERR;
    window->valid = binds;
    window->value = window->object.handle << 8 | (be32toh(entry->qpn_mkey) & 0xff);
    return SUCCESS;
}

/* For a send with invalidation that arrives at `qp`. Returns false if the peer may not invalidate the key. */
bool invalidate_window(const struct qp *qp, uint32_t key)
{
    struct key *window = find_key(key);
    if (!window || window->window_type != IBV_MW_TYPE_2 || window->bound_qp != qp->object.handle)
        return false;
    window->valid = false;
    return true;
}
