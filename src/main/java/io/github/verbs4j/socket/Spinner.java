package io.github.verbs4j.socket;

/**
 * Decides how long one direction of a socket polls before it sleeps. Being woken takes an interrupt and three threads, so
 * polling is much quicker when the peer answers soon, and a waste when it does not. As in Linux's halt polling, the time
 * grows after a sleep that polling would have avoided, and shrinks after a long one.
 *
 * <p>For one thread at a time.
 */
final class Spinner {
    /** More than a wake-up takes. Otherwise two sockets that had both slept once would never catch each other again. */
    private static final long LONGEST_NANOS = 200_000;

    private static final long FIRST_NANOS = 10_000;

    private static final boolean ONE_PROCESSOR = Runtime.getRuntime().availableProcessors() == 1;

    private long limit = FIRST_NANOS;

    /** Pauses briefly and returns true, unless it is time to sleep. */
    @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on the yield.
    boolean spin(long waitedNanos) {
        if (waitedNanos >= limit || ONE_PROCESSOR) {
            return false;
        }
        // The peer may need this very processor or carrier thread in order to answer.
        Thread.yield();
        return true;
    }

    /** A wait has ended. On a busy machine one yield can outlast the limit, and that counts as a sleep. */
    void ended(long waitedNanos) {
        if (waitedNanos < limit) {
            return;
        }
        limit = waitedNanos > 2 * LONGEST_NANOS ? limit / 2 : Math.clamp(2 * limit, FIRST_NANOS, LONGEST_NANOS);
    }
}
