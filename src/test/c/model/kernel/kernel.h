/*
 * The part of the model that stands for Linux's uverbs layer, as a driver sees it. It knows no device.
 *
 * One lock covers every command and every step of the card. So once a command has destroyed an object, nothing touches
 * that object's memory again. The functions here expect the lock to be held, and return 0 or an errno.
 */
#pragma once
#include <endian.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#define EXPORT __attribute__((visibility("default")))
#define POINTER(address) ((void *)(uintptr_t)(address))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { PAGE_BYTES = 4096, PORT = 1, MAX_OBJECTS = 1 << 18, PSN_MASK = 0xffffff };

/* An object depends only on the kinds before its own. */
enum kind { CONTEXT, PD, CQ, SRQ, DM, COUNTERS, WQ, TABLE, MR, MW, AH, QP, FLOW, KINDS };

/* The first member of every object. */
struct object {
    enum kind kind;
    uint32_t handle; /* Also a queue's number, and the upper 24 bits of a key. */
    uint32_t dependents;
    uint32_t held_count;
    struct object **held; /* The objects, besides its domain, that cannot be destroyed before it. */
    struct context *context;
    struct object *pd;
    uint64_t user_handle; /* How events name the object to libibverbs. */
    uint32_t async_events_read;
    LIST_ENTRY(object) link;
};

struct context {
    struct object object;
    int fd; /* A file in memory, so that a provider's mmap of the device needs no interposing. */
    struct event_file *async_events;
    struct driver_context *driver;
};

/* A region or a window. */
struct key {
    struct object object;
    uint32_t value;
    bool valid;
    bool on_device; /* The region is in device memory. */
    uint32_t access;
    uint64_t iova;
    uint64_t length;
    uint64_t start; /* For a region, an address of the process. For a window, an address under `region_key`. */
    uint32_t region_key;
    enum ibv_mw_type window_type;
    uint32_t bound_qp; /* The only queue pair that may use a window of type 2. */
};

struct ah {
    struct object object;
    uint8_t gid[16]; /* Zeros unless the path is global. */
    uint32_t number; /* For a card that is told of address handles. */
};

struct cq {
    struct object object;
    uint32_t capacity;
    uint32_t flags; /* IB_UVERBS_CQ_FLAGS_*. */
    struct event_file *channel;
    uint32_t completion_events_read;
    struct driver_cq *driver;
};

struct srq {
    struct object object;
    uint32_t capacity;
    uint32_t max_sge;
    uint32_t limit;
    struct driver_srq *driver;
};

/* Device memory. */
struct dm {
    struct object object;
    uint64_t length;
    uint8_t *start;
};

/* A queue pair, or a work queue: the receiving half of a raw one, with RTR for its ready state. */
struct qp {
    struct object object;
    uint32_t number; /* The handle, unless the driver changes it. */
    enum ibv_qp_type type;
    struct ibv_qp_cap capacities;
    enum ibv_qp_state state;
    bool signals_all;
    bool strips_vlan;
    struct cq *send_cq;
    struct cq *recv_cq;
    struct srq *srq;
    struct object *table; /* An RSS queue pair's indirection table, whose entries are the work queues that it holds. */
    struct ib_uverbs_modify_qp attributes; /* The latest value of each. The card advances the two PSNs. */
    LIST_HEAD(, membership) groups;
    struct driver_qp *driver;
};

struct counters {
    struct object object;
    uint64_t values[2]; /* Packets and bytes. */
    struct driver_counters *driver;
};

struct flow {
    struct object object;
    struct qp *qp;
    struct driver_flow *driver;
};

/* objects.c */

struct object *first_object(enum kind kind);
void *find_object(enum kind kind, uint32_t handle);

/* Keeps `needed`, unless it is null, for as long as `object` lives. */
void hold(struct object *object, void *needed);

#define FOR_EACH(type, variable, kind)                                    \
    for (type *variable = (type *)first_object(kind); variable != NULL; \
         variable = (type *)LIST_NEXT((struct object *)variable, link))

/* Zeroed memory. Aborts if there is none, as a test could not go on. */
void *allocate(size_t size);

/* events.c */

void raise_async_event(struct object *source, enum ibv_event_type type);
void raise_completion_event(struct cq *cq);

/* keys.c */

/* The valid region or window with exactly this key, or null. */
struct key *find_key(uint32_t value);

/* Where the bytes lie, or null unless the key grants `access` to all of them, in `pd` and through `qp`. */
uint8_t *translate(const struct object *pd, const struct qp *qp, uint32_t key, uint64_t address, uint64_t length,
                   uint32_t access);

/* pinning.c */

/* Brings the pages in, or returns false if any is unmapped or lacks the right. */
bool fault_in(uint64_t start, uint64_t length, bool writable);

/* ioctls.c */

/* Writes one of a method's outputs, if the caller asked for it. */
void put_attribute(struct ib_uverbs_ioctl_hdr *request, uint16_t id, const void *value, size_t size);

/* buffers.c */

/* The scattered bytes of one message. A piece with a null start reads as zeros, and discards what is written. */
struct buffers {
    unsigned count;
    uint64_t length;
    struct piece {
        uint8_t *start;
        uint64_t length;
    } pieces[64];
};

void clear_buffers(struct buffers *buffers);
void add_buffer(struct buffers *buffers, void *start, uint64_t length);
void set_buffer(struct buffers *buffers, void *start, uint64_t length);

/* Copies all of `from` to `offset` in `to`, which must have room. */
void copy_buffers(const struct buffers *to, uint64_t offset, const struct buffers *from);

/* addresses.c */

bool is_ethernet(void);
bool is_ipv4(const uint8_t gid[16]);
bool is_multicast(const uint8_t gid[16]);

/* Whether a packet sent along the path arrives at the device's own port, which is the only one on its network. */
bool reaches_port(const struct ib_uverbs_qp_dest *path);

/* multicast.c */

bool is_attached(const struct qp *qp, const uint8_t gid[16]);

/* thread.c */

void lock_model(void);
void unlock_model(void);
uint64_t monotonic_nanoseconds(void);

/* Whether the card has no thread, and runs only before each command and when the program steps it. */
bool is_manual(void);

/* settings.c */

/* The number in an environment variable, or `fallback` if it is unset. Aborts if it holds anything else. */
unsigned long setting(const char *name, unsigned long fallback);
