package io.github.verbs4j.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;

/** Unchecked access to native memory by address. The caller keeps the memory alive. */
public final class Memory {
    /** A constant with global scope, so that the compiler drops its liveness checks. */
    public static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    /** No user address has these two top bits, and without them the compiler can see that every bounds check passes. */
    public static final long IN_BOUNDS = Long.MAX_VALUE >> 1;

    private static final VarHandle INT = JAVA_INT_UNALIGNED.varHandle();
    private static final VarHandle LONG = JAVA_LONG_UNALIGNED.varHandle();

    private Memory() {}

    /** A struct at an address, for the generated accessors. */
    public static MemorySegment at(long address) {
        return ALL.asSlice(address);
    }

    public static MemorySegment at(long address, long bytes) {
        return ALL.asSlice(address, bytes);
    }

    public static int getInt(long address) {
        return (int) INT.get(ALL, address & IN_BOUNDS);
    }

    public static long getLong(long address) {
        return (long) LONG.get(ALL, address & IN_BOUNDS);
    }

    public static void putInt(long address, int value) {
        putInt(address, 0, value);
    }

    public static void putLong(long address, long value) {
        putLong(address, 0, value);
    }

    // With a constant offset, accesses to one struct share their masking and compile to plain moves.

    public static int getInt(long struct, long offset) {
        return (int) INT.get(ALL, (struct & IN_BOUNDS) + offset);
    }

    public static long getLong(long struct, long offset) {
        return (long) LONG.get(ALL, (struct & IN_BOUNDS) + offset);
    }

    public static void putInt(long struct, long offset, int value) {
        INT.set(ALL, (struct & IN_BOUNDS) + offset, value);
    }

    public static void putLong(long struct, long offset, long value) {
        LONG.set(ALL, (struct & IN_BOUNDS) + offset, value);
    }

    /** Stores two adjacent fields at once. Both supported platforms are little-endian. */
    public static void putInts(long struct, long offset, int first, int second) {
        LONG.set(ALL, (struct & IN_BOUNDS) + offset, ((long) second << 32) | Integer.toUnsignedLong(first));
    }

    public static void copy(long from, long to, long bytes) {
        MemorySegment.copy(ALL, from, ALL, to, bytes);
    }

    /** Copies from any segment, with its checks. */
    public static void copyIn(MemorySegment source, long offset, long to, long bytes) {
        // This form always takes the JVM's copy routine, which is quicker than the other's loop for less than 64 bytes.
        MemorySegment.copy(source, JAVA_BYTE, offset, ALL, JAVA_BYTE, to & IN_BOUNDS, bytes);
    }

    /** A zeroed struct on the Java heap, which needs no lifetime. */
    public static MemorySegment onHeap(long bytes) {
        return MemorySegment.ofArray(new long[(int) Math.ceilDiv(bytes, Long.BYTES)])
                .asSlice(0, bytes);
    }

    public static MemorySegment copyToHeap(MemorySegment struct) {
        return onHeap(struct.byteSize()).copyFrom(struct);
    }

    /** Reads the entries of a NULL-terminated array of pointers. */
    public static List<MemorySegment> pointers(MemorySegment array) {
        List<MemorySegment> entries = new ArrayList<>();
        for (long entry = array.address(); getLong(entry) != 0; entry += Long.BYTES) {
            entries.add(at(getLong(entry)));
        }
        return entries;
    }
}
