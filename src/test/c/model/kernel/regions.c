/* The commands for regions, device memory and windows. */
#include "uverbs.h"
#include <rdma/ib_user_ioctl_cmds.h>

enum {
    REMOTE_CHANGES = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
    DEVICE_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | REMOTE_CHANGES | IBV_ACCESS_ZERO_BASED,
    KNOWN_ACCESS = (IBV_ACCESS_HUGETLB * 2 - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE,
};

/* The low byte differs from one key to the next, so that a stale key fails even after its handle is reused. */
static uint32_t new_key(const struct key *key)
{
    static uint8_t tag;
    if (++tag == (uint8_t)key->value)
        tag++;
    return key->object.handle << 8 | tag;
}

static bool is_valid_access(uint32_t access, uint32_t known)
{
    return !(access & ~known) && (!(access & REMOTE_CHANGES) || access & IBV_ACCESS_LOCAL_WRITE);
}

static int check_region(uint64_t start, uint64_t length, uint64_t iova, uint32_t access)
{
    if (!is_valid_access(access, KNOWN_ACCESS))
        return EINVAL;
    if (access & ~(driver_device()->region_access | IB_UVERBS_ACCESS_OPTIONAL_RANGE))
        return EOPNOTSUPP;
    if (length == 0 || start + length < start || iova % PAGE_BYTES != start % PAGE_BYTES)
        return EINVAL;
    if (access & IBV_ACCESS_ON_DEMAND) /* An implicit region is the whole address space, as it is. */
        return length == UINT64_MAX && iova != 0 ? EINVAL : 0;
    return pin(start, length, access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
}

static struct key *create_region(struct object *pd, uint64_t start, uint64_t length, uint64_t iova, uint32_t access)
{
    struct key *region = create_object(pd->context, MR, sizeof *region, pd);
    if (region) {
        region->value = new_key(region);
        region->valid = true;
        region->access = access;
        region->start = start;
        region->iova = iova;
        region->length = length;
    }
    return region;
}

int reg_mr(struct command *command)
{
    const struct ib_uverbs_reg_mr *in = (void *)command->in;
    struct ib_uverbs_reg_mr_resp *out = (void *)command->out;
    struct object *pd = find_own_object(command, PD, in->pd_handle);
    int error = pd ? check_region(in->start, in->length, in->hca_va, in->access_flags) : EINVAL;
    if (error)
        return error;
    struct key *region = create_region(pd, in->start, in->length, in->hca_va, in->access_flags);
    if (!region)
        return ENOMEM;
    out->mr_handle = region->object.handle;
    out->lkey = out->rkey = region->value;
    return 0;
}

int rereg_mr(struct command *command)
{
    const struct ib_uverbs_rereg_mr *in = (void *)command->in;
    struct ib_uverbs_rereg_mr_resp *out = (void *)command->out;
    struct key *region = find_own_object(command, MR, in->mr_handle);
    if (!region || region->on_device || !in->flags)
        return EINVAL;
    if (in->flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
        return EOPNOTSUPP;

    struct key changed = *region;
    if (in->flags & IBV_REREG_MR_CHANGE_PD)
        changed.object.pd = find_own_object(command, PD, in->pd_handle);
    if (in->flags & IBV_REREG_MR_CHANGE_ACCESS)
        changed.access = in->access_flags;
    if (in->flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
        changed.start = in->start;
        changed.iova = in->hca_va;
        changed.length = in->length;
        /* A driver may keep the key or replace it. Replacing it shows a caller that relies on the other. */
        changed.value = new_key(region);
    }
    int error = changed.object.pd ? check_region(changed.start, changed.length, changed.iova, changed.access) : EINVAL;
    if (error)
        return error;
    region->object.pd->dependents--;
    *region = changed;
    region->object.pd->dependents++;
    out->lkey = out->rkey = region->value;
    return 0;
}

/* The card binds windows without the kernel, so one that is bound does not keep its region. */
int dereg_mr(struct command *command)
{
    const struct ib_uverbs_dereg_mr *in = (void *)command->in;
    return destroy_object(find_own_object(command, MR, in->mr_handle));
}

int alloc_dm(struct command *command)
{
    struct dm *dm = create_object(command->context, DM, sizeof *dm, NULL);
    if (!dm)
        return ENOMEM;
    dm->length = input(command, UVERBS_ATTR_ALLOC_DM_LENGTH);
    put_handle(command, UVERBS_ATTR_ALLOC_DM_HANDLE, &dm->object);
    int error = driver_allocate_dm(dm, input(command, UVERBS_ATTR_ALLOC_DM_ALIGNMENT), command->ioctl);
    if (error)
        drop_object(&dm->object);
    return error;
}

int free_dm(struct command *command)
{
    return destroy_object(find_own_object(command, DM, input(command, UVERBS_ATTR_FREE_DM_HANDLE)));
}

int reg_dm_mr(struct command *command)
{
    struct object *pd = find_own_object(command, PD, input(command, UVERBS_ATTR_REG_DM_MR_PD_HANDLE));
    struct dm *dm = find_own_object(command, DM, input(command, UVERBS_ATTR_REG_DM_MR_DM_HANDLE));
    uint64_t offset = input(command, UVERBS_ATTR_REG_DM_MR_OFFSET);
    uint64_t length = input(command, UVERBS_ATTR_REG_DM_MR_LENGTH);
    uint32_t access = input(command, UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS);
    if (!pd || !dm || !is_valid_access(access, DEVICE_ACCESS) || !(access & IBV_ACCESS_ZERO_BASED) ||
        offset > dm->length || length > dm->length - offset)
        return EINVAL;
    struct key *region = create_region(pd, (uintptr_t)dm->start + offset, length, 0, access);
    if (!region)
        return ENOMEM;
    region->on_device = true;
    hold(&region->object, dm);
    put_handle(command, UVERBS_ATTR_REG_DM_MR_HANDLE, &region->object);
    put_attribute(command->ioctl, UVERBS_ATTR_REG_DM_MR_RESP_LKEY, &region->value, sizeof region->value);
    put_attribute(command->ioctl, UVERBS_ATTR_REG_DM_MR_RESP_RKEY, &region->value, sizeof region->value);
    return 0;
}

static int prefetch(const struct object *pd, const struct ibv_sge *range, uint64_t advice)
{
    const struct key *region = find_key(range->lkey);
    bool writes = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
    if (!region || !(region->access & IBV_ACCESS_ON_DEMAND))
        return ENOENT;
    if (region->object.pd != pd || (writes && !(region->access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND))))
        return EPERM;
    uint64_t offset = range->addr - region->iova;
    if (range->addr < region->iova || offset >= region->length || range->length > region->length - offset)
        return EFAULT;
    bool faults = advice != IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT;
    return faults && !fault_in(region->start + offset, range->length, writes) ? EFAULT : 0;
}

/* Without the flush flag, the kernel checks only the keys before it returns. */
int advise_mr(struct command *command)
{
    struct object *pd = find_own_object(command, PD, input(command, UVERBS_ATTR_ADVISE_MR_PD_HANDLE));
    const struct ib_uverbs_attr *list = find_attribute(command->ioctl, UVERBS_ATTR_ADVISE_MR_SGE_LIST);
    uint64_t advice = input(command, UVERBS_ATTR_ADVISE_MR_ADVICE), flags = input(command, UVERBS_ATTR_ADVISE_MR_FLAGS);
    if (!driver_device()->attributes.odp_caps.general_caps || advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
        return EOPNOTSUPP;
    if (!pd || !list || list->len < sizeof(struct ibv_sge) || flags & ~IBV_ADVISE_MR_FLAG_FLUSH)
        return EINVAL;
    for (size_t index = 0; index < list->len / sizeof(struct ibv_sge); index++) {
        int error = prefetch(pd, (const struct ibv_sge *)POINTER(list->data) + index, advice);
        if (error && (flags || error != EFAULT))
            return error;
    }
    return 0;
}

int alloc_mw(struct command *command)
{
    const struct ib_uverbs_alloc_mw *in = (void *)command->in;
    struct ib_uverbs_alloc_mw_resp *out = (void *)command->out;
    struct object *pd = find_own_object(command, PD, in->pd_handle);
    if (!driver_device()->attributes.base.max_mw)
        return EOPNOTSUPP;
    if (!pd || (in->mw_type != IBV_MW_TYPE_1 && in->mw_type != IBV_MW_TYPE_2))
        return EINVAL;
    struct key *window = create_object(command->context, MW, sizeof *window, pd);
    if (!window)
        return ENOMEM;
    window->value = new_key(window);
    window->window_type = in->mw_type;
    out->mw_handle = window->object.handle;
    out->rkey = window->value;
    return 0;
}

int dealloc_mw(struct command *command)
{
    const struct ib_uverbs_dealloc_mw *in = (void *)command->in;
    return destroy_object(find_own_object(command, MW, in->mw_handle));
}
