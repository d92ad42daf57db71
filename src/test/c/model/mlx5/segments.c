/* The lists of buffers in send and receive requests. */
#include "mlx5.h"

/* Adds segments until the list ends or `buffers` has `enough` bytes. Returns false if a key refuses any of those. */
bool add_segments(struct buffers *buffers, const struct object *pd, const struct qp *qp,
                  const struct mlx5_wqe_data_seg *segment, const void *end, uint32_t access, uint64_t enough)
{
    for (; (const void *)segment < end && buffers->length < enough; segment++) {
        uint32_t key = be32toh(segment->lkey);
        if (key == MLX5_INVALID_LKEY) /* It ends a receive that has fewer segments than its entry has room for. */
            break;
        uint64_t length = be32toh(segment->byte_count) ?: 1ull << 31;
        length = MIN(length, enough - buffers->length);
        uint8_t *start = translate(pd, qp, key, be64toh(segment->addr), length, access);
        if (!start && key != NULL_KEY)
            return false;
        add_buffer(buffers, start, length);
    }
    return true;
}
