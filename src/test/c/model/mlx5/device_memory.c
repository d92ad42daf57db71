/* Device memory. The contexts share its pages, and each maps those that it has from its own device file. */
#include "mlx5.h"
#include <rdma/mlx5_user_ioctl_cmds.h>

enum { MAX_LOG_ALIGNMENT = 12, LEFT_OVER = 0xa5 };

static uint64_t pages_in_use;

static uint64_t bits_for(const struct dm *dm, unsigned first_page)
{
    return ((1ull << howmany(dm->length, PAGE_BYTES)) - 1) << first_page;
}

int driver_allocate_dm(struct dm *dm, uint32_t log_alignment, struct ib_uverbs_ioctl_hdr *request)
{
    if (dm->length == 0 || dm->length > DEVICE_MEMORY_PAGES * PAGE_BYTES || log_alignment > MAX_LOG_ALIGNMENT)
        return EINVAL;
    for (uint16_t page = 0; page + howmany(dm->length, PAGE_BYTES) <= DEVICE_MEMORY_PAGES; page++) {
        if (pages_in_use & bits_for(dm, page))
            continue;
        pages_in_use |= bits_for(dm, page);
        dm->start = page_for(dm->object.context->driver, MLX5_IB_MMAP_DEVICE_MEM) + page * PAGE_BYTES;
        memset(dm->start, LEFT_OVER, dm->length); /* The driver does not clear it. */
        put_attribute(request, MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX, &page, sizeof page);
        put_attribute(request, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, &(uint64_t){0}, sizeof(uint64_t));
        return 0;
    }
    return ENOMEM;
}

void release_dm(struct dm *dm)
{
    size_t offset = dm->start - page_for(dm->object.context->driver, MLX5_IB_MMAP_DEVICE_MEM);
    pages_in_use &= ~bits_for(dm, offset / PAGE_BYTES);
}
