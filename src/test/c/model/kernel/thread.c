/* The lock, and the thread that steps the card. */
#include "uverbs.h"
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

/* A store to memory wakes nobody, so the card has to look. It looks less often the longer it has been idle. */
enum { SHORTEST_PAUSE_NANOSECONDS = 10000, LONGEST_PAUSE_NANOSECONDS = 1000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t context_opened = PTHREAD_COND_INITIALIZER;
static bool manual;

void lock_model(void)
{
    pthread_mutex_lock(&lock);
}

void unlock_model(void)
{
    pthread_mutex_unlock(&lock);
}

uint64_t monotonic_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

bool is_manual(void)
{
    return manual;
}

/* Runs the card once, on the caller's thread. Returns 1 if it did any work, and otherwise 0. */
EXPORT int verbs4j_model_step(void)
{
    lock_model();
    bool worked = driver_step();
    unlock_model();
    return worked;
}

static void *run_card(void *)
{
    long pause = SHORTEST_PAUSE_NANOSECONDS;
    for (;;) {
        lock_model();
        while (!first_object(CONTEXT))
            pthread_cond_wait(&context_opened, &lock);
        bool worked = driver_step();
        unlock_model();
        /* It pauses after work too, or commands would starve for the lock. */
        pause = worked ? SHORTEST_PAUSE_NANOSECONDS : MIN(pause + pause / 4, LONGEST_PAUSE_NANOSECONDS);
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
    return NULL;
}

void start_card(void)
{
    static bool started;
    pthread_cond_signal(&context_opened);
    if (started)
        return;
    started = true;
    manual = setting("VERBS4J_MODEL_MANUAL", 0);
    if (manual)
        return;

    /* The thread inherits this mask, and so never takes a signal that was meant for the program. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_card, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) {
        fprintf(stderr, "device model: no thread for the card: %s\n", strerror(error));
        abort();
    }
    pthread_setname_np(thread, "model-card");
}
