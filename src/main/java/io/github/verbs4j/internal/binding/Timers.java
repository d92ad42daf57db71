package io.github.verbs4j.internal.binding;

/** The five-bit codes of a queue pair's two timers. */
public final class Timers {
    public static final int MAX_CODE = 31;

    /** 0.64 ms, the RNR wait that verbs4j sets unless told otherwise. */
    public static final int DEFAULT_RNR_CODE = 12;

    private Timers() {}

    /** 4.096 µs times two to the power of the code. Code 0 means no timeout, and callers treat it apart. */
    public static long ackTimeoutNanos(int code) {
        return 4096L << code;
    }

    /** From 10 µs for code 1, with two codes for each doubling; code 0 continues the series after 31. */
    public static long rnrNanos(int code) {
        int step = code == 0 ? MAX_CODE + 1 : code;
        return step == 1 ? 10_000 : (step % 2 == 0 ? 10_000L : 15_000L) << (step / 2);
    }
}
