/* The card's clock, which stamps completions. libmlx5 reads it, and its offset from the wall clock, in two pages. */
#include "mlx5.h"
#include <time.h>

void describe_clock(struct driver_context *context)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    struct mlx5_ib_clock_info *description = (void *)page_for(context, MLX5_IB_MMAP_CLOCK_INFO);
    *description = (struct mlx5_ib_clock_info){
        .nsec = wall.tv_sec * 1000000000ull + wall.tv_nsec,
        .cycles = read_clock(),
        .mult = 1,
        .mask = driver_device()->attributes.timestamp_mask,
        .overflow_period = INT64_MAX,
    };
}

/* The pages advance only here. That keeps them from falling behind any stamp that software has seen. */
uint64_t read_clock(void)
{
    uint64_t now = monotonic_nanoseconds();
    FOR_EACH(struct context, context, CONTEXT)
        if (context->driver)
            __atomic_store_n((__be64 *)page_for(context->driver, MLX5_IB_MMAP_CORE_CLOCK), htobe64(now),
                             __ATOMIC_RELEASE);
    return now;
}
