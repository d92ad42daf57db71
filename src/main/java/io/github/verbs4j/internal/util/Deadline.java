package io.github.verbs4j.internal.util;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** When a wait must end. */
public final class Deadline {
    public static final Deadline NEVER = new Deadline(0, Long.MAX_VALUE);

    private final long start;
    private final long nanos;

    private Deadline(long start, long nanos) {
        this.start = start;
        this.nanos = nanos;
    }

    public static Deadline after(Duration timeout) {
        if (timeout.isNegative()) {
            throw new IllegalArgumentException("timeout is " + timeout + ", but must not be negative");
        }
        return new Deadline(System.nanoTime(), TimeUnit.NANOSECONDS.convert(timeout));
    }

    public long remainingNanos() {
        return nanos == Long.MAX_VALUE ? nanos : nanos - (System.nanoTime() - start);
    }

    public boolean hasExpired() {
        return remainingNanos() <= 0;
    }

    @Override
    public String toString() {
        return TimeUnit.NANOSECONDS.toMillis(nanos) + " ms";
    }
}
