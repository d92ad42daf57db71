/*
 * A libibverbs whose one device turns every lifetime mistake into the death of the process. Each
 * object has a page of its own, which faults once the object is destroyed, and each call follows the
 * pointers that a real provider follows. A signalled send completes at once, and no byte moves.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#undef ibv_query_port
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
    SLOT_BYTES = 1 << 16, /* a whole number of pages on every processor */
    SLOTS = 1 << 16,      /* an address returns only after this many objects */
    GROUP = 64,           /* slots that one system call opens */
    WARM_CALLS = 80,      /* no close comes before these */
    CQ_ENTRIES = 256,
    INLINE_BYTE = 0x5a,
    TRAPPED = 70,
};

struct queue {
    atomic_bool occupied;
    bool lingers;
    unsigned calls;
};

struct trap_context {
    struct ibv_context context;
    atomic_int objects;
};

struct trap_cq {
    struct ibv_cq cq;
    struct queue polls;
    pthread_mutex_t ring;
    unsigned produced, consumed;
    uint64_t ids[CQ_ENTRIES];
};

struct trap_qp {
    struct ibv_qp qp;
    struct queue sends, receives;
};

struct trap_srq {
    struct ibv_srq srq;
    struct queue receives;
};

/* Read by the test, to count the closes that begin in the middle of a call. */
atomic_int trap_calls_inside;

static _Noreturn void trap(const char *mistake)
{
    fprintf(stderr, "trap0: %s\n", mistake);
    _exit(TRAPPED);
}

static inline void follow(const void *object)
{
    (void)*(const volatile char *)object;
}

/* Objects */

static pthread_mutex_t slot_lock = PTHREAD_MUTEX_INITIALIZER;
static char *slots;
static bool taken[SLOTS], skipped[GROUP];
static unsigned next_slot;

/* Discards what was there. */
static void *map_inaccessible(void *address, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    void *mapped = mmap(address, bytes, PROT_NONE, flags, -1, 0);
    if (mapped == MAP_FAILED)
        trap("mmap failed");
    return mapped;
}

static size_t take_slot(void)
{
    for (unsigned tried = 0; tried < SLOTS; tried++) {
        size_t slot = next_slot++ % SLOTS;
        if (slot % GROUP == 0) {
            if (mprotect(slots + slot * SLOT_BYTES, GROUP * SLOT_BYTES, PROT_READ | PROT_WRITE))
                trap("mprotect failed");
            /* A slot that is in use now is skipped until the next pass, even if it is freed before then. */
            memcpy(skipped, taken + slot, GROUP);
        }
        if (!skipped[slot % GROUP]) {
            taken[slot] = true;
            return slot;
        }
    }
    trap("objects are made and never destroyed");
}

static void *make(struct ibv_context *context)
{
    if (context)
        ((struct trap_context *)context)->objects++;
    pthread_mutex_lock(&slot_lock);
    if (!slots)
        slots = map_inaccessible(NULL, (size_t)SLOTS * SLOT_BYTES);
    void *object = slots + take_slot() * SLOT_BYTES;
    pthread_mutex_unlock(&slot_lock);
    return object;
}

static int destroy(struct ibv_context *context, void *object)
{
    if (context)
        ((struct trap_context *)context)->objects--;
    map_inaccessible(object, SLOT_BYTES);
    pthread_mutex_lock(&slot_lock);
    taken[((char *)object - slots) / SLOT_BYTES] = false;
    pthread_mutex_unlock(&slot_lock);
    return 0;
}

/* The data path */

static unsigned draw(unsigned bound)
{
    static _Thread_local uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % bound;
}

/* Half of the queues sleep in some calls, so that closes meet calls even on one processor. */
static void enter(struct queue *queue)
{
    if (atomic_exchange(&queue->occupied, true))
        trap("two threads are inside one queue");
    trap_calls_inside++;
    if (queue->lingers && ++queue->calls > WARM_CALLS && draw(128) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

static int leave(struct queue *queue, int result)
{
    trap_calls_inside--;
    atomic_store_explicit(&queue->occupied, false, memory_order_release);
    return result;
}

static void check_inline(const struct ibv_send_wr *wr)
{
    for (int i = 0; i < wr->num_sge; i++)
        for (uint32_t at = 0; at < wr->sg_list[i].length; at++)
            if (((const char *)wr->sg_list[i].addr)[at] != INLINE_BYTE)
                trap("inline bytes were read after they were freed");
}

static bool complete(struct trap_cq *cq, uint64_t id)
{
    pthread_mutex_lock(&cq->ring);
    bool room = cq->produced - cq->consumed < CQ_ENTRIES;
    if (room)
        cq->ids[cq->produced++ % CQ_ENTRIES] = id;
    pthread_mutex_unlock(&cq->ring);
    return room;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
    struct queue *queue = &((struct trap_qp *)qp)->sends;
    enter(queue);
    follow(qp->pd);
    for (; wr; wr = wr->next) {
        if (qp->qp_type == IBV_QPT_UD)
            follow(wr->wr.ud.ah);
        if (wr->send_flags & IBV_SEND_INLINE)
            check_inline(wr);
        if ((wr->send_flags & IBV_SEND_SIGNALED) && !complete((struct trap_cq *)qp->send_cq, wr->wr_id)) {
            *bad = wr;
            return leave(queue, ENOMEM);
        }
    }
    return leave(queue, 0);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    struct queue *queue = &((struct trap_qp *)qp)->receives;
    enter(queue);
    follow(qp->recv_cq);
    follow(wr->sg_list);
    return leave(queue, 0);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
    struct queue *queue = &((struct trap_srq *)srq)->receives;
    enter(queue);
    follow(srq->pd);
    follow(wr->sg_list);
    return leave(queue, 0);
}

static int poll_cq(struct ibv_cq *polled, int limit, struct ibv_wc *wc)
{
    struct trap_cq *cq = (struct trap_cq *)polled;
    int count = 0;
    enter(&cq->polls);
    pthread_mutex_lock(&cq->ring);
    while (count < limit && cq->consumed != cq->produced)
        wc[count++] = (struct ibv_wc){.wr_id = cq->ids[cq->consumed++ % CQ_ENTRIES], .opcode = IBV_WC_RDMA_WRITE};
    pthread_mutex_unlock(&cq->ring);
    return leave(&cq->polls, count);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    struct queue *queue = &((struct trap_cq *)cq)->polls;
    enter(queue);
    follow(cq->channel);
    return leave(queue, 0);
}

/* The device */

static struct ibv_device device = {.node_type = IBV_NODE_CA, .transport_type = IBV_TRANSPORT_IB, .name = "trap0"};
static struct ibv_device *devices[] = {&device, NULL};

struct ibv_device **ibv_get_device_list(int *count)
{
    if (count)
        *count = 1;
    return devices;
}

void ibv_free_device_list(struct ibv_device **list) {}
const char *ibv_get_device_name(struct ibv_device *named) { return named->name; }
__be64 ibv_get_device_guid(struct ibv_device *named) { return 1; }

struct ibv_context *ibv_open_device(struct ibv_device *opened)
{
    struct ibv_context *context = make(NULL);
    context->device = opened;
    context->async_fd = eventfd(0, EFD_CLOEXEC);
    context->num_comp_vectors = 1;
    context->ops = (struct ibv_context_ops){.post_send = post_send, .post_recv = post_recv, .poll_cq = poll_cq,
                                            .post_srq_recv = post_srq_recv, .req_notify_cq = req_notify_cq};
    return context;
}

int ibv_close_device(struct ibv_context *context)
{
    if (((struct trap_context *)context)->objects != 0)
        trap("a context was closed before its objects");
    close(context->async_fd);
    return destroy(NULL, context);
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
    follow(context);
    *attr = (struct ibv_device_attr){.max_mr_size = UINT64_MAX, .max_qp_wr = CQ_ENTRIES, .max_sge = 4,
                                     .max_cqe = CQ_ENTRIES, .max_qp_rd_atom = 1, .max_qp_init_rd_atom = 1,
                                     .max_srq = SLOTS, .max_srq_wr = CQ_ENTRIES, .max_srq_sge = 1,
                                     .phys_port_cnt = 1};
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *compat)
{
    struct ibv_port_attr *attr = (struct ibv_port_attr *)compat;
    follow(context);
    attr->state = IBV_PORT_ACTIVE;
    attr->active_mtu = attr->max_mtu = IBV_MTU_4096;
    attr->max_msg_sz = 1 << 30;
    attr->gid_tbl_len = 1;
    attr->lid = 1;
    attr->link_layer = IBV_LINK_LAYER_INFINIBAND;
    return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
    follow(context);
    *gid = (union ibv_gid){.raw = {0xfe, 0x80, [15] = 1}};
    return 0;
}

static int no_event(const void *source)
{
    follow(source);
    errno = EAGAIN;
    return -1;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event) { return no_event(context); }
int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **user) { return no_event(channel); }

/* Resources. Each destructor follows the object's parents, so a wrong order faults too. */

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct ibv_pd *pd = make(context);
    pd->context = context;
    return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd) { return destroy(pd->context, pd); }

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access)
{
    struct ibv_mr *mr = make(pd->context);
    *mr = (struct ibv_mr){.context = pd->context, .pd = pd, .addr = address, .length = length, .lkey = 1, .rkey = 1};
    return mr;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    follow(mr->addr);
    return destroy(mr->pd->context, mr);
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    struct ibv_ah *ah = make(pd->context);
    *ah = (struct ibv_ah){.context = pd->context, .pd = pd};
    return ah;
}

int ibv_destroy_ah(struct ibv_ah *ah) { return destroy(ah->pd->context, ah); }

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    struct ibv_comp_channel *channel = make(context);
    *channel = (struct ibv_comp_channel){.context = context, .fd = eventfd(0, EFD_CLOEXEC)};
    return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    close(channel->fd);
    return destroy(channel->context, channel);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *user, struct ibv_comp_channel *channel,
                             int vector)
{
    struct trap_cq *cq = make(context);
    cq->cq = (struct ibv_cq){.context = context, .channel = channel, .cqe = CQ_ENTRIES};
    cq->polls.lingers = draw(2);
    pthread_mutex_init(&cq->ring, NULL);
    return &cq->cq;
}

int ibv_destroy_cq(struct ibv_cq *cq) { return destroy(cq->channel->context, cq); }

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
    struct trap_srq *srq = make(pd->context);
    srq->srq = (struct ibv_srq){.context = pd->context, .pd = pd};
    srq->receives.lingers = draw(2);
    return &srq->srq;
}

int ibv_destroy_srq(struct ibv_srq *srq) { return destroy(srq->pd->context, srq); }

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
    static atomic_uint numbers;
    struct trap_qp *qp = make(pd->context);
    qp->qp = (struct ibv_qp){.context = pd->context, .pd = pd, .send_cq = attr->send_cq, .recv_cq = attr->recv_cq,
                             .srq = attr->srq, .qp_type = attr->qp_type, .qp_num = 2 + numbers++ % 0xfffff0};
    qp->sends.lingers = qp->receives.lingers = draw(2);
    return &qp->qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
    follow(qp);
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    follow(qp->send_cq);
    follow(qp->recv_cq);
    if (qp->srq)
        follow(qp->srq);
    return destroy(qp->pd->context, qp);
}
