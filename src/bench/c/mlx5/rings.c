/*
 * The limit: C that writes the card's rings itself. It takes no lock and checks no argument or room. It rings with
 * 8 bytes between the two fences that a write-combining page needs.
 */
#include "bench.h"
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { UNIT_BYTES = 16, INDEX_MASK = 0xffff, NUMBER_MASK = 0xffffff };

struct send_ring {
    uint8_t *blocks;
    __be32 *record;
    uint64_t *ids;
    uint32_t mask, posted, number;
};

/* A shared queue is a list, from `head` to `tail`. A queue pair's own is a plain ring. */
struct receive_ring {
    uint8_t *entries;
    __be32 *record;
    uint32_t stride, mask, posted, head, tail;
    uint64_t ids[INDEX_MASK + 1];
};

struct completion_ring {
    struct mlx5_cqe64 *entries;
    __be32 *record;
    uint32_t count, polled;
};

struct rings {
    uint8_t *doorbell;
    uint32_t half, half_bytes;
    struct mlx5_wqe_av destination;
    struct completion_ring completions[2];
    /* By user index, which libmlx5 counts from 0 in each context. */
    struct send_ring sends[MANY];
    struct receive_ring receives;
};

static void map_queue_pair(struct rings *rings, struct ibv_qp *qp, struct send_ring *sends)
{
    struct mlx5dv_qp map = {0};
    REQUIRE(!mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {qp, &map}}, MLX5DV_OBJ_QP));
    *sends = (struct send_ring){.blocks = map.sq.buf,
                                .record = &map.dbrec[MLX5_SND_DBR],
                                .ids = REQUIRE(calloc(map.sq.wqe_cnt, sizeof(uint64_t))),
                                .mask = map.sq.wqe_cnt - 1,
                                .number = qp->qp_num};
    if (sends != rings->sends)
        return;
    rings->doorbell = map.bf.reg;
    rings->half_bytes = map.bf.size;
    rings->receives.entries = map.rq.buf;
    rings->receives.record = &map.dbrec[MLX5_RCV_DBR];
    rings->receives.stride = map.rq.stride;
    rings->receives.mask = map.rq.wqe_cnt - 1;
}

void map_rings(struct queues *queues)
{
    struct rings *rings = queues->rings = REQUIRE(calloc(1, sizeof *rings));
    for (int i = 0; i < queues->qp_count; i++)
        map_queue_pair(rings, queues->qps[i], &rings->sends[i]);
    for (int i = 0; i < 2; i++) {
        struct mlx5dv_cq map = {0};
        REQUIRE(!mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {queues->cqs[i], &map}}, MLX5DV_OBJ_CQ));
        REQUIRE(map.cqe_size == sizeof(struct mlx5_cqe64));
        rings->completions[i] = (struct completion_ring){.entries = map.buf, .record = map.dbrec, .count = map.cqe_cnt};
    }
    if (queues->srq) {
        struct mlx5dv_srq map = {0};
        REQUIRE(!mlx5dv_init_obj(&(struct mlx5dv_obj){.srq = {queues->srq, &map}}, MLX5DV_OBJ_SRQ));
        rings->receives.entries = map.buf;
        rings->receives.record = map.dbrec;
        rings->receives.stride = map.stride;
        rings->receives.head = map.head;
        rings->receives.tail = map.tail;
    }
    if (queues->ah) {
        struct mlx5dv_ah map = {0};
        REQUIRE(!mlx5dv_init_obj(&(struct mlx5dv_obj){.ah = {queues->ah, &map}}, MLX5DV_OBJ_AH));
        rings->destination = *map.av;
        rings->destination.dqp_dct = htobe32(queues->peer_number | MLX5_EXTENDED_UD_AV);
        rings->destination.key.qkey.qkey = htobe32(QKEY);
    }
}

INLINE void flush_stores(void)
{
#ifdef __x86_64__
    __builtin_ia32_sfence();
#else
    __asm__ volatile("dsb st" ::: "memory");
#endif
}

/* The address fills the request's first block, so the bytes start in its second, and may wrap. Returns its units. */
INLINE unsigned write_datagram(const struct queues *queues, const struct send_ring *ring, void *segment, uint64_t id)
{
    memcpy(segment, &queues->rings->destination, sizeof(struct mlx5_wqe_av));
    uint32_t block = (ring->posted + 1) & ring->mask, bytes = queues->bytes;
    struct mlx5_wqe_inl_data_seg *header = (void *)(ring->blocks + block * MLX5_SEND_WQE_BB);
    header->byte_count = htobe32(bytes | MLX5_INLINE_SEG);
    const uint8_t *source = (const uint8_t *)source_of(queues->memory, id);
    size_t before_end = MIN(bytes, (ring->mask + 1 - block) * MLX5_SEND_WQE_BB - sizeof *header);
    memcpy(header + 1, source, before_end);
    if (before_end < bytes)
        memcpy(ring->blocks, source + before_end, bytes - before_end);
    return howmany(MLX5_SEND_WQE_BB + sizeof *header + bytes, UNIT_BYTES);
}

INLINE void rings_send(struct queues *queues, enum work work, int length)
{
    struct rings *rings = queues->rings;
    struct send_ring *ring = &rings->sends[next_qp(queues, work)];
    bool writes = work == WRITE || work == MANY_QPS;
    struct mlx5_wqe_ctrl_seg *control;
    int left = length;
    do {
        uint64_t id = queues->next_send++;
        uint32_t block = ring->posted & ring->mask;
        ring->ids[block] = id;
        control = (void *)(ring->blocks + block * MLX5_SEND_WQE_BB);
        void *segment = control + 1;
        unsigned units = writes ? 3 : 2;
        if (writes) {
            struct mlx5_wqe_raddr_seg *remote = segment;
            *remote = (struct mlx5_wqe_raddr_seg){htobe64(target_of(queues->memory, id)), htobe32(queues->rkey), 0};
            segment = remote + 1;
        }
        if (work == UD)
            units = write_datagram(queues, ring, segment, id);
        else
            mlx5dv_set_data_seg(segment, queues->bytes, queues->lkey, source_of(queues->memory, id));
        mlx5dv_set_ctrl_seg(control, ring->posted, writes ? MLX5_OPCODE_RDMA_WRITE : MLX5_OPCODE_SEND, 0, ring->number,
                            MLX5_WQE_CTRL_CQ_UPDATE, units, 0, 0);
        ring->posted += howmany(units * UNIT_BYTES, MLX5_SEND_WQE_BB);
    } while (--left);

    __atomic_store_n(ring->record, htobe32(ring->posted & INDEX_MASK), __ATOMIC_RELEASE);
    uint64_t first_bytes;
    memcpy(&first_bytes, control, sizeof first_bytes);
    flush_stores();
    *(volatile uint64_t *)(rings->doorbell + rings->half) = first_bytes;
    flush_stores();
    rings->half ^= rings->half_bytes;
}

INLINE struct mlx5_wqe_srq_next_seg *link_at(const struct receive_ring *ring, uint32_t index)
{
    return (void *)(ring->entries + index * ring->stride);
}

INLINE void rings_receive(struct queues *queues, enum work work, int length)
{
    struct receive_ring *ring = &queues->rings->receives;
    for (int i = 0; i < length; i++, ring->posted++) {
        uint64_t id = queues->next_receive++;
        uint32_t index = work == SRQ ? ring->head : ring->posted & ring->mask;
        void *segment = ring->entries + index * ring->stride;
        if (work == SRQ) {
            ring->head = be16toh(link_at(ring, index)->next_wqe_index);
            segment = link_at(ring, index) + 1;
        }
        ring->ids[index] = id;
        mlx5dv_set_data_seg(segment, queues->bytes, queues->lkey, target_of(queues->memory, id));
    }
    __atomic_store_n(ring->record, htobe32(ring->posted & INDEX_MASK), __ATOMIC_RELEASE);
}

INLINE uint64_t take_receive(const struct queues *queues, uint16_t counter)
{
    struct receive_ring *ring = &queues->rings->receives;
    if (!queues->srq)
        return ring->ids[counter & ring->mask];
    link_at(ring, ring->tail)->next_wqe_index = htobe16(counter);
    ring->tail = counter;
    return ring->ids[counter];
}

INLINE int rings_poll(struct queues *queues, bool receives, int limit)
{
    struct completion_ring *ring = &queues->rings->completions[receives];
    int count = 0;
    for (; count < limit; count++, ring->polled++) {
        const struct mlx5_cqe64 *entry = &ring->entries[ring->polled & (ring->count - 1)];
        uint8_t kind_and_owner = __atomic_load_n(&entry->op_own, __ATOMIC_ACQUIRE), kind = kind_and_owner >> 4;
        bool odd_lap = ring->polled & ring->count;
        if (kind == MLX5_CQE_INVALID || (kind_and_owner & MLX5_CQE_OWNER_MASK) != odd_lap)
            break;
        uint16_t counter = be16toh(entry->wqe_counter);
        if (kind == MLX5_CQE_REQ) {
            const struct send_ring *sends = &queues->rings->sends[be32toh(entry->srqn_uidx) & NUMBER_MASK];
            queues->id_sum += sends->ids[counter & sends->mask];
        } else {
            REQUIRE(kind == MLX5_CQE_RESP_SEND);
            queues->id_sum += take_receive(queues, counter);
        }
    }
    if (count)
        __atomic_store_n(ring->record, htobe32(ring->polled & NUMBER_MASK), __ATOMIC_RELEASE);
    return count;
}

DEFINE_CALLS(rings)
