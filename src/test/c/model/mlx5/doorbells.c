/*
 * The doorbell pages. A card sees every store to them. The model sees only what is there when it looks, and takes a
 * doorbell by swapping in zero. It must never lose one that a card would have seen, so whenever a doorbell may have
 * been overwritten, it acts as if all the queues that could have rung there had done so.
 *
 * A BlueFlame register has two halves, which software rings in turn and the model looks at in turn. To overwrite one
 * half, software must have rung the other in between, so the model then finds a doorbell at two looks running. A lone
 * doorbell has therefore overwritten nothing, and wakes only the queue pair that it names.
 *
 * An uncached register and the register that arms completion queues have no halves, and give no such proof. In manual
 * mode the model asks for none, so that software may ring a shared register's halves in any order.
 */
#include "mlx5.h"
#include <limits.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

enum {
    FIRST_REGISTER_OFFSET = 0x800,
    REGISTERS = 2,
    HALVES = 2,
};

struct doorbell_register {
    bool last_look_found;
    unsigned expected_half;
};

struct uar {
    uint32_t page;
    bool uncached;
    bool ignores_thread_domains;
    struct doorbell_register registers[REGISTERS];
    LIST_HEAD(, driver_qp) qps;
};

/* Of all contexts, as they share the card. */
static unsigned pages_in_use;

static struct uar *find_uar(const struct context *context, uint32_t page)
{
    return page < MAX_UARS ? context->driver->uars[page] : NULL;
}

bool has_uar(const struct context *context, uint32_t page)
{
    return find_uar(context, page) != NULL;
}

void join_uar(struct qp *qp)
{
    LIST_INSERT_HEAD(&find_uar(qp->object.context, qp->driver->uar)->qps, qp->driver, page_link);
}

static void free_uar(struct driver_context *context, uint32_t page)
{
    free(context->uars[page]);
    context->uars[page] = NULL;
    pages_in_use--;
}

void free_uars(struct driver_context *context)
{
    for (uint32_t page = 0; page < context->uar_end; page++)
        if (context->uars[page])
            free_uar(context, page);
}

static int allocate_uar(struct context *context, struct ib_uverbs_ioctl_hdr *request)
{
    uint32_t page = 0;
    while (has_uar(context, page))
        page++;
    /* The firmware answers "limits exceeded", which the driver turns into this errno. */
    if (page == MAX_UARS || pages_in_use >= setting("VERBS4J_MODEL_DOORBELL_PAGES", UINT_MAX))
        return ENOMEM;
    struct uar *uar = context->driver->uars[page] = allocate(sizeof *uar);
    uar->page = page;
    uar->ignores_thread_domains = setting("VERBS4J_MODEL_IGNORE_THREAD_DOMAINS", 0);
    context->driver->uar_end = MAX(context->driver->uar_end, page + 1);
    pages_in_use++;
    memset(context->driver->pages + page * PAGE_BYTES, 0, PAGE_BYTES);

    for (struct ib_uverbs_attr *attribute = request->attrs; attribute < request->attrs + request->num_attrs;
         attribute++) {
        switch (attribute->attr_id) {
        case MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE:
            uar->uncached = attribute->data == MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC;
            break;
        case MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE:
            attribute->data = page;
            break;
        case MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET:
            *(uint64_t *)POINTER(attribute->data) = page * PAGE_BYTES;
            break;
        case MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH:
            *(uint32_t *)POINTER(attribute->data) = PAGE_BYTES;
            break;
        case MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID:
            *(uint32_t *)POINTER(attribute->data) = page;
            break;
        }
    }
    return 0;
}

int driver_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *request)
{
    if (request->object_id != MLX5_IB_OBJECT_UAR)
        return EOPNOTSUPP;
    if (request->method_id == MLX5_IB_METHOD_UAR_OBJ_ALLOC)
        return allocate_uar(context, request);
    struct uar *uar = request->num_attrs == 1 ? find_uar(context, request->attrs[0].data) : NULL;
    if (request->method_id != MLX5_IB_METHOD_UAR_OBJ_DESTROY || !uar)
        return EINVAL;
    if (!LIST_EMPTY(&uar->qps)) /* A context is closing with queue pairs left. The page goes with them. */
        return EBUSY;
    free_uar(context->driver, uar->page);
    return 0;
}

/* Returns the doorbell, or 0. Each kind holds a queue's number, so none is 0. */
static uint64_t take(const struct context *context, const struct uar *uar, unsigned offset)
{
    __be64 *word = (__be64 *)(context->driver->pages + uar->page * PAGE_BYTES + offset);
    return __atomic_load_n(word, __ATOMIC_ACQUIRE) ? be64toh(__atomic_exchange_n(word, 0, __ATOMIC_ACQ_REL)) : 0;
}

static bool rings_on(const struct qp *qp, const struct context *context, const struct uar *uar)
{
    return qp->object.context == context && qp->driver->uar == uar->page;
}

/*
 * libmlx5 does not tell the kernel of thread domains, and may put their registers on any page. So this looks at the
 * ibv_qp, whose address names it in events, for a parent domain: one that points to the domain that it wraps.
 */
static bool is_in_parent_domain(const struct qp *qp)
{
    const struct {
        struct ibv_pd common;
        uint32_t number, references;
        const void *wrapped;
    } *domain = (const void *)((const struct ibv_qp *)POINTER(qp->object.user_handle))->pd;
    return domain && domain->wrapped;
}

static void wake(const struct uar *uar, struct qp *qp)
{
    if (!uar->ignores_thread_domains || !is_in_parent_domain(qp))
        announce_sends(qp);
}

/* The kernel is told only a queue pair's page. One that has not yet rung could use either register there. */
static void wake_all_that_share(const struct uar *uar, const struct doorbell_register *shared)
{
    struct driver_qp *own;
    LIST_FOREACH(own, &uar->qps, page_link)
        if (!own->doorbell_register || own->doorbell_register == shared)
            wake(uar, own->qp);
}

static bool take_send_doorbell(const struct context *context, struct uar *uar, unsigned index, unsigned half)
{
    struct doorbell_register *rung = &uar->registers[index];
    uint64_t doorbell = take(context, uar, FIRST_REGISTER_OFFSET + index * REGISTER_BYTES + half * REGISTER_BYTES / 2);
    bool may_have_overwritten = uar->uncached || rung->last_look_found || half != rung->expected_half;
    rung->last_look_found = doorbell != 0;
    if (!doorbell)
        return false;
    rung->expected_half = !half;

    /* A doorbell is the first 8 bytes of a request. The rest of a BlueFlame copy is in the ring too. */
    struct qp *qp = find_object(QP, doorbell >> 8 & NUMBER_MASK);
    if (qp && rings_on(qp, context, uar)) {
        qp->driver->doorbell_register = rung;
        wake(uar, qp);
    }
    if (may_have_overwritten || is_manual())
        wake_all_that_share(uar, rung);
    return true;
}

static bool take_arming_doorbell(const struct context *context, const struct uar *uar)
{
    if (!take(context, uar, MLX5_CQ_DOORBELL))
        return false;
    FOR_EACH(struct cq, cq, CQ)
        if (cq->object.context == context && cq->driver->uar == uar->page)
            take_arming(cq);
    return true;
}

bool take_doorbells(struct context *context)
{
    bool found = false;
    for (uint32_t page = 0; page < context->driver->uar_end; page++) {
        struct uar *uar = context->driver->uars[page];
        if (!uar)
            continue;
        found |= take_arming_doorbell(context, uar);
        for (unsigned index = 0; index < REGISTERS; index++)
            for (unsigned half = 0; half < HALVES; half++)
                found |= take_send_doorbell(context, uar, index, half);
    }
    return found;
}
