/* The CPU affinity of the calling thread, for which Java has no API. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "bench.h"
#include <sched.h>

static cpu_set_t saved_affinity;

void pin_to_current_cpu(void)
{
    int cpu = sched_getcpu();
    REQUIRE(cpu >= 0);
    REQUIRE(!sched_getaffinity(0, sizeof saved_affinity, &saved_affinity));
    cpu_set_t affinity;
    CPU_ZERO(&affinity);
    CPU_SET(cpu, &affinity);
    REQUIRE(!sched_setaffinity(0, sizeof affinity, &affinity));
}

/* Undoes the last pin_to_current_cpu. */
void restore_cpu_affinity(void)
{
    REQUIRE(!sched_setaffinity(0, sizeof saved_affinity, &saved_affinity));
}
