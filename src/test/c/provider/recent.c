/* The functions that rdma-core added after release 28. An old library is this provider without this file. */
#include "cm.h"
#include <sys/mman.h>

int ibv_get_device_index(struct ibv_device *device)
{
    record("ibv_get_device_index %s", device->name);
    return 5;
}

static int entry_at(unsigned port, unsigned index, struct ibv_gid_entry *entry)
{
    *entry = (struct ibv_gid_entry){
        .gid_index = index, .port_num = port, .gid_type = IBV_GID_TYPE_ROCE_V2, .ndev_ifindex = 40 + port};
    return gid_at(port, index, &entry->gid);
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index, struct ibv_gid_entry *entry,
                      uint32_t flags, size_t bytes)
{
    record("_ibv_query_gid_ex %s port=%u index=%u flags=%#x bytes=%zu", name(context), port, index, flags, bytes);
    return entry_at(port, index, entry) ? 0 : ENODATA;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t room, uint32_t flags,
                             size_t bytes)
{
    record("_ibv_query_gid_table %s flags=%#x bytes=%zu", name(context), flags, bytes);
    if (room < PORTS * GIDS_PER_PORT)
        return -EINVAL;
    ssize_t count = 0;
    for (unsigned port = 1; port <= PORTS; port++)
        for (unsigned index = 0; index < GIDS_PER_PORT; index++)
            count += entry_at(port, index, &entries[count]);
    return count;
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access)
{
    record("ibv_reg_dmabuf_mr %s offset=%#lx length=%#zx iova=%#lx fd=%d access=%#x", name(pd), offset, length, iova,
           fd, access);
    return create_region(pd);
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    record("ibv_is_fork_initialized");
    return setting("fork_status", IBV_FORK_DISABLED);
}

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags)
{
    record("ibv_query_qp_data_in_order %s opcode=%d flags=%#x", name(qp), opcode, flags);
    /* As libibverbs, with a device whose sends are in order by blocks, on a processor that may reorder. */
    if (flags & ~setting("order_flags", IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS | IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY))
        return 0;
    if (setting("processor_reorders", 0) && !(flags & IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY))
        return 0;
    int whole = opcode == IBV_WR_RDMA_WRITE ? IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG : 0;
    int blocks = whole || opcode == IBV_WR_SEND ? IBV_QUERY_QP_DATA_IN_ORDER_ALIGNED_128_BYTES : 0;
    return flags & IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS ? whole | blocks : whole != 0;
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    record("ibv_query_ece %s mask=%#x", name(qp), ece->comp_mask);
    *ece = (struct ibv_ece){.vendor_id = 0x15B3, .options = 0x3F};
    return 0;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    record("ibv_set_ece %s vendor=%#x options=%#x mask=%#x", name(qp), ece->vendor_id, ece->options, ece->comp_mask);
    ece->options &= 0x3F;
    return 0;
}

int ibv_query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *speed)
{
    record("ibv_query_port_speed %s port=%u", name(context), port);
    *speed = 4000 * port;
    return 0;
}

int ibv_dm_export_dmabuf_fd(struct ibv_dm *dm)
{
    record("ibv_dm_export_dmabuf_fd %s", name(dm));
    return memfd_create("recorder-dma-buf", MFD_CLOEXEC);
}

int rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status, uint64_t argument)
{
    record("rdma_write_cm_event %s type=%d status=%d argument=%#lx", name(id), type, status, argument);
    if ((errno = setting("write_event_errno", 0)))
        return -1;
    recorder_set("event_argument", argument);
    recorder_raise_cm(id, type, status);
    return 0;
}
