/* Processor time. Java gives a process's only to the nearest 10 ms. */
#include <stdint.h>
#include <time.h>

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int64_t own_thread_nanoseconds(void)
{
    return nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

int64_t other_threads_nanoseconds(void)
{
    return nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - own_thread_nanoseconds();
}
