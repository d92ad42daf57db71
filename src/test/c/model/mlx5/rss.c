/* RSS queue pairs, which have no rings, and pass each frame to one of their table's work queues. */
#include "ethernet.h"

int create_rss_qp(struct qp *qp, const struct mlx5_ib_create_qp_rss *in)
{
    uint64_t fields = in->rx_hash_fields_mask;
    if (in->comp_mask || in->flags || in->rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ || fields & ~HASH_FIELDS)
        return EOPNOTSUPP;
    if (in->rx_key_len != HASH_KEY_BYTES || (!fields && qp->table->held_count > 1) ||
        (fields & HASH_IPV4 && fields & HASH_IPV6) || (fields & HASH_TCP && fields & HASH_UDP))
        return EINVAL;
    qp->number = 0;
    qp->driver = allocate(sizeof *qp->driver);
    *qp->driver = (struct driver_qp){.qp = qp, .hash_fields = fields};
    memcpy(qp->driver->hash_key, in->rx_hash_key, HASH_KEY_BYTES);
    return 0;
}

static uint32_t toeplitz(const uint8_t key[HASH_KEY_BYTES], const uint8_t *input, size_t length)
{
    uint32_t hash = 0, window = (uint32_t)key[0] << 24 | key[1] << 16 | key[2] << 8 | key[3];
    for (size_t bit = 0; bit < length * 8; bit++) {
        unsigned shift = 7 - bit % 8;
        if (input[bit / 8] >> shift & 1)
            hash ^= window;
        window = window << 1 | (key[bit / 8 + 4] >> shift & 1);
    }
    return hash;
}

/* The hash leaves out the chosen fields that the frame lacks. */
struct qp *choose_work_queue(const struct qp *qp, const struct frame *frame)
{
    const struct fields *fields = &frame->fields;
    uint64_t present = fields->ip_version == 4 ? HASH_IPV4 : fields->ip_version == 6 ? HASH_IPV6 : 0;
    if (frame->transport)
        present |= fields->protocol == IPPROTO_TCP ? HASH_TCP : HASH_UDP;
    uint64_t used = present & qp->driver->hash_fields;
    size_t address_bytes = fields->ip_version == 4 ? 4 : 16;

    uint8_t input[HASH_KEY_BYTES - 4], *end = input;
    if (used & (MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_SRC_IPV6))
        end = mempcpy(end, fields->source_ip, address_bytes);
    if (used & (MLX5_RX_HASH_DST_IPV4 | MLX5_RX_HASH_DST_IPV6))
        end = mempcpy(end, fields->destination_ip, address_bytes);
    if (used & (MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_SRC_PORT_UDP))
        end = mempcpy(end, &fields->source_port, sizeof(__be16));
    if (used & (MLX5_RX_HASH_DST_PORT_TCP | MLX5_RX_HASH_DST_PORT_UDP))
        end = mempcpy(end, &fields->destination_port, sizeof(__be16));
    return (struct qp *)qp->table->held[toeplitz(qp->driver->hash_key, input, end - input) % qp->table->held_count];
}
