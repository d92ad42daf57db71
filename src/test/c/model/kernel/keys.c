/* From a key and an address to memory. Nothing is cached, so a region is out of reach once it is deregistered. */
#include "kernel.h"

struct key *find_key(uint32_t value)
{
    struct key *key = find_object(MR, value >> 8) ?: find_object(MW, value >> 8);
    return key && key->valid && key->value == value ? key : NULL;
}

static bool covers(const struct key *key, uint64_t address, uint64_t length)
{
    return address >= key->iova && length <= key->length && address - key->iova <= key->length - length;
}

uint8_t *translate(const struct object *pd, const struct qp *qp, uint32_t value, uint64_t address, uint64_t length,
                   uint32_t access)
{
    const struct key *key = find_key(value);
    if (!key || key->object.pd != pd || (key->access & access) != access || !covers(key, address, length))
        return NULL;
    uint64_t target = key->start + (address - key->iova);
    bool writes = access & ~IBV_ACCESS_REMOTE_READ;
    if (key->object.kind == MR)
        return key->access & IBV_ACCESS_ON_DEMAND && !fault_in(target, length, writes) ? NULL : POINTER(target);

    if (key->window_type == IBV_MW_TYPE_2 && key->bound_qp != qp->object.handle)
        return NULL;
    /* The window grants the remote rights. Its region need only be writable. */
    if (!find_object(MR, key->region_key >> 8))
        return NULL;
    return translate(pd, qp, key->region_key, target, length, writes ? IBV_ACCESS_LOCAL_WRITE : 0);
}
