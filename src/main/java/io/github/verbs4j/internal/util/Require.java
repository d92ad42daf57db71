package io.github.verbs4j.internal.util;

/** Argument checks whose messages name the value and the limit. */
public final class Require {
    /** Queue pair numbers, SRQ numbers and packet sequence numbers have 24 bits. */
    public static final int MAX_24_BITS = 0xFFFFFF;

    private Require() {}

    public static int range(String name, int value, long min, long max) {
        return (int) range(name, (long) value, min, max);
    }

    public static long range(String name, long value, long min, long max) {
        if (value < min || value > max) {
            boolean unbounded = value < min && max >= Integer.MAX_VALUE;
            throw new IllegalArgumentException(name + " is " + value + ", but must be "
                    + (unbounded ? "at least " + min : "from " + min + " to " + max));
        }
        return value;
    }

    public static void deviceLimit(String name, long value, long limit, Object device) {
        if (value > limit) {
            throw new IllegalArgumentException(name + " is " + value + ", but " + device + " allows at most " + limit);
        }
    }

    public static void within(long offset, long bytes, long total, Object what) {
        if ((offset | bytes) < 0 || bytes > total - offset) {
            throw outside(offset, bytes, total, what);
        }
    }

    private static IndexOutOfBoundsException outside(long offset, long length, long size, Object what) {
        return new IndexOutOfBoundsException(
                length + " bytes at offset " + offset + " lie outside the " + size + " bytes of " + what);
    }
}
