/* Protection domains, regions and windows. */
#include "provider.h"

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    record("ibv_alloc_pd %s", name(context));
    struct ibv_pd *pd = create("pd", sizeof *pd);
    pd->context = context;
    return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    record("ibv_dealloc_pd %s", name(pd));
    return 0;
}

struct ibv_mr *create_region(struct ibv_pd *pd)
{
    struct ibv_mr *mr = create("mr", sizeof *mr);
    *mr = (struct ibv_mr){.context = pd->context, .pd = pd, .lkey = 0x1100 + serial(mr), .rkey = 0x2200 + serial(mr)};
    return mr;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *start, size_t length, uint64_t iova, unsigned access)
{
    record("ibv_reg_mr_iova2 %s start=%s length=%zu iova=%s access=%#x", name(pd), address((uintptr_t) start), length,
           address(iova), access);
    return create_region(pd);
}

/* The header's macros choose these two for constant flags. As in libibverbs, they only forward. */
struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *start, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, start, length, (uintptr_t) start, access);
}

struct ibv_mr *(ibv_reg_mr_iova)(struct ibv_pd *pd, void *start, size_t length, uint64_t iova, int access)
{
    return ibv_reg_mr_iova2(pd, start, length, iova, access);
}

int ibv_rereg_mr(struct ibv_mr *mr, int changes, struct ibv_pd *pd, void *start, size_t length, int access)
{
    record("ibv_rereg_mr %s changes=%#x pd=%s start=%s length=%zu access=%#x", name(mr), changes, name(pd),
           address((uintptr_t) start), length, access);
    int result = setting("rereg_result", 0);
    if (result == 0 || result == IBV_REREG_MR_ERR_DO_FORK_OLD) {
        mr->lkey += 0x10;
        mr->rkey += 0x10;
    }
    errno = setting("rereg_errno", EINVAL);
    return result;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    record("ibv_dereg_mr %s", name(mr));
    return 0;
}

static struct ibv_mr *alloc_null_mr(struct ibv_pd *pd)
{
    record("alloc_null_mr %s", name(pd));
    return create_region(pd);
}

const char *describe_sges(const struct ibv_sge *sges, size_t count)
{
    const char *all = "";
    for (size_t i = 0; i < count; i++)
        all = text("%s(%s %u %#x)", all, address(sges[i].addr), sges[i].length, sges[i].lkey);
    return text("sges=[%s]", all);
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags, struct ibv_sge *sges,
                     uint32_t count)
{
    record("advise_mr %s advice=%d flags=%#x %s", name(pd), advice, flags, describe_sges(sges, count));
    return 0;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
    record("alloc_mw %s type=%d", name(pd), type);
    struct ibv_mw *mw = create("mw", sizeof *mw);
    /* The low byte is about to wrap, and must not carry. */
    *mw = (struct ibv_mw){.context = pd->context, .pd = pd, .rkey = 0x3300FF + (serial(mw) << 8), .type = type};
    return mw;
}

const char *describe_bind(const struct ibv_mw_bind_info *bind)
{
    return text("mr=%s start=%s length=%lu access=%#x", name(bind->mr), address(bind->addr), bind->length,
                bind->mw_access_flags);
}

static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
    record("bind_mw %s %s id=%#lx flags=%#x %s", name(qp), name(mw), bind->wr_id, bind->send_flags,
           describe_bind(&bind->bind_info));
    mw->rkey += 7;
    return 0;
}

static int dealloc_mw(struct ibv_mw *mw)
{
    record("dealloc_mw %s", name(mw));
    return 0;
}

static int copy_to_device(struct ibv_dm *dm, uint64_t offset, const void *from, size_t length)
{
    record("memcpy_to_dm %s offset=%lu bytes=%s", name(dm), offset, hex(from, length));
    return 0;
}

static int copy_from_device(void *to, struct ibv_dm *dm, uint64_t offset, size_t length)
{
    record("memcpy_from_dm %s offset=%lu length=%zu", name(dm), offset, length);
    for (size_t i = 0; i < length; i++)
        ((char *) to)[i] = offset + i;
    return 0;
}

static struct ibv_dm *alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *wanted)
{
    record("alloc_dm %s length=%zu alignment=%u mask=%#x", name(context), wanted->length, wanted->log_align_req,
           wanted->comp_mask);
    struct ibv_dm *dm = create("dm", sizeof *dm);
    *dm = (struct ibv_dm){.context = context, .memcpy_to_dm = copy_to_device, .memcpy_from_dm = copy_from_device};
    return dm;
}

static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset, size_t length, unsigned access)
{
    record("reg_dm_mr %s %s offset=%lu length=%zu access=%#x", name(pd), name(dm), offset, length, access);
    return create_region(pd);
}

static int free_dm(struct ibv_dm *dm)
{
    record("free_dm %s", name(dm));
    return 0;
}

void fill_memory_slots(struct verbs_context *table)
{
    table->alloc_dm = alloc_dm;
    table->reg_dm_mr = reg_dm_mr;
    table->free_dm = free_dm;
    table->alloc_null_mr = alloc_null_mr;
    table->advise_mr = advise_mr;
    table->context.ops.alloc_mw = alloc_mw;
    table->context.ops.bind_mw = bind_mw;
    table->context.ops.dealloc_mw = dealloc_mw;
}
