package io.github.verbs4j.internal.mlx5;

import io.github.verbs4j.internal.os.Memory;

/** The 16-byte segments of which requests are made. */
final class Segments {
    static final int BYTES = 16;

    /** Ends a receive's list that is shorter than its entry. */
    private static final int END_KEY = 0x100;

    private Segments() {}

    /** Two fields of 4 bytes in the card's order, for one store. */
    static long pair(int first, int second) {
        return Long.reverseBytes(((long) first << Integer.SIZE) | Integer.toUnsignedLong(second));
    }

    /** Writes a {@code mlx5_wqe_data_seg}. */
    static void putData(long segment, long address, int length, int key) {
        Memory.putLong(segment, 0, pair(length, key));
        Memory.putLong(segment, Long.BYTES, Long.reverseBytes(address));
    }

    static void putEnd(long segment) {
        putData(segment, 0, 0, END_KEY);
    }
}
