package io.github.verbs4j.socket;

/** Test data in which each byte depends on its position and a seed, so that a lost, doubled or foreign byte shows. */
public final class TestBytes {
    private TestBytes() {}

    public static byte at(long seed, long position) {
        return (byte) (((position + (seed << 40)) * 0x9E3779B97F4A7C15L) >>> 56);
    }

    public static byte[] bytes(long seed, long start, int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = at(seed, start + i);
        }
        return bytes;
    }

    public static void check(long seed, long start, byte[] bytes, int length) {
        for (int i = 0; i < length; i++) {
            if (bytes[i] != at(seed, start + i)) {
                throw new AssertionError("byte " + (start + i) + " of stream " + seed + " is wrong");
            }
        }
    }
}
