package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.util.Deadline;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.concurrent.locks.LockSupport;

/**
 * The indexes of a pool's free buffers. A release passes its index to the oldest waiter. With a fair semaphore, a waiter
 * that overflowed its stack would block all those behind it; here it costs one buffer. Thread-safe.
 */
final class BufferFreeList {
    static final int NONE = -1;

    /** Bounds the delay if a releasing thread overflows its stack before it unparks the waiter. */
    private static final long MAX_PARK_NANOS = 1_000_000_000;

    private static final class Waiter {
        final Thread thread = Thread.currentThread();
        volatile int index = NONE;
    }

    /** A stack, so that the buffer taken next is likely to be in the cache. */
    final int[] indexes;

    /** An ArrayDeque would lose its elements if an Error interrupted its growth. */
    private final SequencedSet<Waiter> waiters = new LinkedHashSet<>();

    volatile int size;
    private volatile boolean closed;

    BufferFreeList(int count) {
        indexes = new int[count];
        Arrays.setAll(indexes, position -> count - 1 - position);
        size = count;
    }

    /** Returns an index, or {@link #NONE} once the deadline has expired or the list is closed. */
    int take(Deadline deadline) throws InterruptedException {
        Signal.checkInterrupt();
        Waiter waiter;
        synchronized (this) {
            if (size > 0) {
                return indexes[--size];
            }
            waiter = new Waiter();
            waiters.add(waiter);
        }
        while (waiter.index == NONE
                && size == 0
                && !closed
                && !waiter.thread.isInterrupted()
                && !deadline.hasExpired()) {
            LockSupport.parkNanos(this, Math.min(deadline.remainingNanos(), MAX_PARK_NANOS));
        }
        synchronized (this) {
            if (waiter.index == NONE) {
                waiters.remove(waiter);
                Signal.checkInterrupt();
                return size > 0 ? indexes[--size] : NONE;
            }
            return waiter.index;
        }
    }

    synchronized void release(int index) {
        if (waiters.isEmpty()) {
            indexes[size++] = index;
        } else {
            Waiter oldest = waiters.removeFirst();
            oldest.index = index;
            LockSupport.unpark(oldest.thread);
        }
    }

    synchronized void close() {
        closed = true;
        waiters.forEach(waiter -> LockSupport.unpark(waiter.thread));
    }
}
