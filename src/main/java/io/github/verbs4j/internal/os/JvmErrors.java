package io.github.verbs4j.internal.os;

/** Stack overflows and heap exhaustion. docs/architecture.md says which calls probe the stack, and why no others do. */
public final class JvmErrors {
    /** 28 KiB in compiled code, which is enough to load classes and link a C function. */
    private static final int PROBE_FRAMES = 224;

    /** Read from an array, so that the compiler can neither fold them nor read them after the call. */
    private static final long[] VALUES = new long[16];

    private JvmErrors() {}

    /**
     * Throws {@link StackOverflowError} now if the stack is nearly full. An overflow inside a class's initializer would
     * make that class unusable for the life of the JVM. It takes over a microsecond, so keep it off the data path.
     */
    public static void probeStack() {
        var _ = recurse(PROBE_FRAMES, VALUES);
    }

    /** Each frame keeps sixteen values across its call, which takes at least 128 bytes. */
    private static long recurse(int frames, long[] v) {
        long a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
        long i = v[8], j = v[9], k = v[10], l = v[11], m = v[12], n = v[13], o = v[14], p = v[15];
        return frames == 0 ? 0 : recurse(frames - 1, v) ^ a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ j ^ k ^ l ^ m ^ n ^ o ^ p;
    }

    /**
     * Whether {@code failure} came from a {@code throw} or an allocation, where code can prepare for it. Any other error
     * can arise at any call. That includes HotSpot's failure to reallocate scalar-replaced objects, after which it pops
     * compiled frames without running their {@code finally} blocks.
     */
    public static boolean isSynchronous(Throwable failure) {
        if (failure instanceof OutOfMemoryError) {
            String message = failure.getMessage();
            return message == null || !message.contains("failed reallocation");
        }
        return !(failure instanceof Error);
    }
}
