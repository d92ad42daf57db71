package io.github.verbs4j.soak;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/**
 * Test data computed from a serial number and each byte's position, so that stale, shifted and missing bytes are
 * noticed.
 */
final class Payload {
    private Payload() {}

    static void fill(MemorySegment bytes, long serial) {
        for (long at = 0; at < bytes.byteSize(); at++) {
            bytes.set(JAVA_BYTE, at, expected(serial, at));
        }
    }

    static void check(MemorySegment bytes, long serial, String what) {
        for (long at = 0; at < bytes.byteSize(); at++) {
            byte found = bytes.get(JAVA_BYTE, at);
            if (found != expected(serial, at)) {
                throw new AssertionError("wrong byte at %d of %s %d: 0x%02x, not 0x%02x"
                        .formatted(at, what, serial, found, expected(serial, at)));
            }
        }
    }

    static void checkValue(long found, long expected, String what) {
        if (found != expected) {
            throw new AssertionError("wrong " + what + ": " + found + ", not " + expected);
        }
    }

    private static byte expected(long serial, long at) {
        long mixed = (serial * 0x10001 + at) * 0x9E3779B97F4A7C15L;
        return (byte) (((mixed ^ (mixed >>> 29)) * 0x9E3779B97F4A7C15L) >>> 56);
    }
}
