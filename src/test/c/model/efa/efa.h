/*
 * The part of the model that is EFA: the kernel driver and the card. The card's formats are little-endian, and no
 * installed header has them.
 *
 * Each queue has a doorbell register of its own, which holds a running count. So a later store covers an earlier one.
 */
#pragma once
#include "../kernel/driver.h"
#include <rdma/efa-abi.h>

enum {
    MAX_QPS = 256,
    MAX_SENDS = 4096,
    MAX_RECEIVES = 32768,
    MAX_SEND_SEGMENTS = 2,
    MAX_RECEIVE_SEGMENTS = 3,
    MAX_INLINE_BYTES = 32,
    MAX_RDMA_BYTES = 1 << 30,
    UNKNOWN_AH = 0xffff,
    RETRY_FOR_EVER = 7,
};

enum operation { SEND, RDMA_READ, RDMA_WRITE };
enum queue { SEND_QUEUE = 1, RECEIVE_QUEUE };

/* What a completion reports. libefa also gives it as the vendor's error. */
enum status {
    SUCCESS,
    FLUSHED,
    UNSUPPORTED_OPERATION = 3,
    BAD_AH,
    BAD_LOCAL_KEY,
    BAD_LOCAL_LENGTH,
    BAD_REMOTE_KEY,
    REMOTE_ABORT,
    BAD_DESTINATION,
    NO_RECEIVE,
    BAD_REMOTE_LENGTH,
    UNKNOWN_PEER = 14,
    UNREACHABLE,
};

struct segment {
    uint32_t length;
    uint32_t key;
    uint64_t address;
};

/* An entry of a send ring. Unless libefa asks for long ones, it ends after 32 bytes of the union. */
struct send_entry {
    uint16_t id;
    uint8_t operation : 4, has_immediate : 1, is_inline : 1, : 2;
    uint8_t framing;
    uint16_t destination;
    uint16_t count; /* Of segments, or of inline bytes. */
    uint32_t immediate;
    uint16_t ah;
    uint16_t hints;
    uint32_t qkey;
    uint8_t unused[12];
    union {
        struct segment segments[6]; /* A read or a write has the remote one first. */
        uint8_t bytes[96];
    };
};

/* A receive is a run of these. */
struct receive_entry {
    uint64_t address;
    uint16_t id;
    uint16_t length;
    uint32_t key : 24, : 6, is_first : 1, is_last : 1;
};

struct completion {
    uint16_t id;
    uint8_t status;
    uint8_t phase : 1, queue : 2, has_immediate : 1, operation : 3, : 1;
    uint16_t qp;
    uint16_t length;
    uint16_t source_ah;
    uint16_t source_qp;
    uint32_t immediate;
    union {
        uint16_t length_high;   /* Of a write. */
        uint8_t source_gid[16]; /* Of a send from a peer that has no address handle here. */
    };
};

_Static_assert(sizeof(struct send_entry) == 128 && sizeof(struct receive_entry) == 16 &&
               sizeof(struct completion) == 32 && BYTE_ORDER == LITTLE_ENDIAN);

/* Pages of the device file, which libefa maps at `offset` and the model at `start`. */
struct pages {
    uint8_t *start;
    uint64_t offset;
    uint64_t length;
};

struct driver_context {
    uint64_t file_bytes;
};

struct driver_cq {
    struct pages pages; /* The doorbell's page, and then the ring. */
    uint32_t entry_bytes;
    bool reports_gids;
    uint32_t produced;
    bool armed;
    int arming_number;
    int fired_number;
};

/* A request that the card has taken from the ring, and not yet completed. */
struct request {
    struct send_entry entry;
    uint64_t first_refused; /* When it first found no receive, or 0. */
    TAILQ_ENTRY(request) link;
};

struct driver_qp {
    struct pages pages; /* The doorbells' page, the send ring and the receive ring. */
    uint32_t send_entry_bytes;
    const struct receive_entry *receive_ring;
    uint32_t receive_entries;
    uint16_t sends_taken;
    uint16_t receives_announced; /* Like the next, it counts entries. */
    uint16_t receives_taken;
    TAILQ_HEAD(, request) requests;
};

/* The words of a queue pair's first page. */
enum { SEND_DOORBELL, RECEIVE_DOORBELL };

static inline uint32_t read_doorbell(const struct pages *pages, unsigned word)
{
    return __atomic_load_n((const uint32_t *)pages->start + word, __ATOMIC_ACQUIRE);
}

/* context.c */
int allocate_pages(struct context *context, struct pages *pages, uint64_t length);

/* addresses.c */
const struct ah *ah_numbered(const struct object *pd, uint32_t number);
const struct ah *ah_to(const struct object *pd, const uint8_t gid[16]);

/* cq.c */
void complete(const struct qp *qp, enum queue queue, struct completion completion);

/* qp.c */
struct qp *qp_numbered(uint32_t number);
void release_driver_qp(struct qp *qp);

/* send_queue.c */
void take_sends(struct qp *qp);
bool run_sends(struct qp *qp);
void drop_sends(struct qp *qp);

/* responder.c */
enum status respond(const struct qp *sender, const struct send_entry *request, const struct buffers *local);
bool flush_receives(struct qp *qp);
