/*
 * The part of the model that is mlx5: the kernel driver and the card. All that the card reads or writes is big-endian.
 *
 * A "record" is a word of ordinary memory in which software counts what it has posted or polled. A "doorbell" is a
 * store to one of the card's pages, which mlx5 calls UARs.
 */
#pragma once
#include "../kernel/driver.h"
#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>

enum {
    NULL_KEY = 0x700,
    MAX_SEND_BYTES = 1024, /* Of one request in the ring. */
    MAX_RECEIVE_BYTES = 512,
    MAX_RING_ENTRIES = 32768,
    REGISTER_BYTES = 512,
    MAX_UARS = MLX5_IB_MMAP_CORE_CLOCK << 8, /* They fill the device file up to the clock. */
    NUMBER_MASK = 0xffffff, /* Queue numbers and completion counters have 24 bits. */
    DEVICE_MEMORY_PAGES = 32,
    INLINE_HEADER_BYTES = 18, /* What a raw send must copy into its request, if the card needs any. */
    MAX_TSO_BYTES = 1 << 18,
    HASH_KEY_BYTES = 40,
    GRH_BYTES = sizeof(struct ibv_grh),
};

/* An outcome is one of these, or the MLX5_CQE_SYNDROME_* with which the request fails. */
enum { SUCCESS = 0, NO_ANSWER = -1, NO_RECEIVE = -2 };

struct driver_context {
    uint8_t *pages; /* The model's own mapping of the device file, which outlasts libmlx5's. */
    bool needs_inline_headers;
    struct uar *uars[MAX_UARS]; /* By page. */
    unsigned uar_end;           /* No page from here on has been allocated. */
};

struct driver_cq {
    uint8_t *ring;
    uint32_t entry_bytes;
    __be32 *record;
    uint32_t uar;
    uint32_t produced;
    uint32_t after_last_solicited;
    enum { UNARMED, ARMED_FOR_SOLICITED, ARMED } arming;
    int arming_number;
    int fired_number;
    bool overrun;
};

struct driver_srq {
    uint8_t *entries;
    uint32_t entry_bytes;
    __be32 *record;
    uint16_t taken;
    uint16_t next_index;
};

struct driver_qp {
    struct qp *qp;
    LIST_ENTRY(driver_qp) page_link;
    TAILQ_ENTRY(driver_qp) busy_link;
    bool busy;
    uint8_t *send_ring;
    uint32_t send_blocks;
    uint8_t *receive_ring;
    uint32_t receive_entries;
    uint32_t receive_entry_bytes;
    __be32 *record;
    uint32_t user_index; /* How a completion names the queue pair to libmlx5. */
    uint32_t uar;
    const struct doorbell_register *doorbell_register; /* Null until the card has seen it ring. */
    bool scatters_receives;
    bool scatters_responses;
    uint64_t hash_fields; /* MLX5_RX_HASH_*. An RSS queue pair has these two, and no rings. */
    uint8_t hash_key[HASH_KEY_BYTES];
    struct progress {
        uint16_t blocks_announced; /* What the record said at the last doorbell. */
        uint16_t blocks_done;
        uint16_t receives_taken;
        bool established;
        int waiting_for; /* NO_ANSWER or NO_RECEIVE, while the first request is being retried. */
        uint64_t waiting_since;
    } progress;
};

/* A send request, decoded. Its pointers lead into a copy of its blocks. */
struct request {
    struct qp *qp;
    uint8_t opcode;
    const struct mlx5_wqe_ctrl_seg *control;
    const struct mlx5_wqe_av *address;
    const struct mlx5_wqe_eth_seg *ethernet;
    const struct mlx5_wqe_raddr_seg *remote;
    const struct mlx5_wqe_atomic_seg *operands;
    struct buffers local;
};

/* A completion on its way to the ring. Entries of 128 bytes have both members, and entries of 64 only the second. */
struct completion {
    uint8_t long_data[64];
    struct mlx5_cqe64 entry;
    bool has_flow_tag; /* It is in the entry, in place of the queue pair's number. */
};

static inline uint32_t read_record(const __be32 *record)
{
    return be32toh(__atomic_load_n(record, __ATOMIC_ACQUIRE));
}

static inline uint32_t mtu_bytes(enum ibv_mtu mtu)
{
    return 128u << mtu;
}

static inline uint8_t *page_for(const struct driver_context *context, enum mlx5_ib_mmap_cmd command)
{
    return context->pages + (command << 8) * PAGE_BYTES;
}

/* clock.c */
void describe_clock(struct driver_context *context);
uint64_t read_clock(void);

/* doorbells.c */
bool has_uar(const struct context *context, uint32_t page);
void join_uar(struct qp *qp);
void free_uars(struct driver_context *context);
bool take_doorbells(struct context *context);

/* cq.c */
void take_arming(struct cq *cq);
bool scatter_to_completion(const struct cq *cq, struct completion *completion, struct buffers *target, uint64_t length);
void set_error(struct completion *completion, uint8_t kind, int syndrome);
void complete(struct qp *qp, struct cq *cq, struct completion *completion, uint8_t opcode, uint16_t counter,
              bool solicited);

/* card.c */
void mark_busy(struct qp *qp);
void mark_idle(struct qp *qp);

/* qp.c */
void release_driver_qp(struct qp *qp);
void fail_qp(struct qp *qp);
bool can_receive(const struct qp *qp);

/* segments.c */
bool add_segments(struct buffers *buffers, const struct object *pd, const struct qp *qp,
                  const struct mlx5_wqe_data_seg *segment, const void *end, uint32_t access, uint64_t enough);

/* send_queue.c */
void announce_sends(struct qp *qp);
bool run_send_queue(struct qp *qp);

/* receive_queue.c */
bool has_receive(const struct qp *qp);
int receive(struct qp *qp, const struct request *request, const struct ibv_grh *header);
void receive_frame(struct qp *qp, struct completion *completion, const struct buffers *frame);
bool flush_receives(struct qp *qp);

/* device_memory.c and flow_rules.c */
void release_dm(struct dm *dm);
void release_flow(struct flow *flow);

/* connected.c, datagrams.c, ethernet.c and windows.c. Each carries out a request, and returns its outcome. */
int send_connected(const struct request *request);
int send_datagram(const struct request *request);
int send_frames(const struct request *request);
int change_window(const struct request *request, size_t size);
bool invalidate_window(const struct qp *qp, uint32_t key);
