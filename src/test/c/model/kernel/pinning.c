/* What can be had of pinning in a process: its failures. The pages themselves stay movable. */
#include "uverbs.h"
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t pinned_bytes(uint64_t start, uint64_t length)
{
    return roundup(start % PAGE_BYTES + length, PAGE_BYTES);
}

static bool thread_is_exempt(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    return syscall(SYS_capget, &header, sets) == 0 && sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

/* A machine with no card seldom has a limit fit for RDMA. So the limit counts only once a test has lowered it. */
static uint64_t locked_memory_limit(void)
{
    const char *inherited_kib = getenv("VERBS4J_MODEL_MEMLOCK");
    bool was_limited = inherited_kib && strcmp(inherited_kib, "unlimited") != 0;
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
        (was_limited && limit.rlim_cur / 1024 >= strtoull(inherited_kib, NULL, 10)) || thread_is_exempt())
        return RLIM_INFINITY;
    return limit.rlim_cur;
}

static int check_limit(uint64_t more)
{
    uint64_t limit = locked_memory_limit();
    if (limit == RLIM_INFINITY)
        return 0;
    FOR_EACH(struct key, region, MR)
        if (!region->on_device && !(region->access & IBV_ACCESS_ON_DEMAND))
            more += pinned_bytes(region->start, region->length);
    return limit == 0 ? EPERM : more > limit ? ENOMEM : 0;
}

bool fault_in(uint64_t start, uint64_t length, bool writable)
{
    int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    return madvise(POINTER(start - start % PAGE_BYTES), pinned_bytes(start, length), advice) == 0;
}

/* Faulting the pages in fails for the same ranges as pinning them does. */
int pin(uint64_t start, uint64_t length, bool writable)
{
    return check_limit(pinned_bytes(start, length)) ?: fault_in(start, length, writable) ? 0 : EFAULT;
}
