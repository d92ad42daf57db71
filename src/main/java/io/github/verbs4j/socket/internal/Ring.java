package io.github.verbs4j.socket.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * A ring's memory, and copies between it and a caller's buffer. That buffer is a {@code byte[]}, a {@code ByteBuffer} or a
 * {@code MemorySegment}, passed as an {@code Object} because wrapping one kind as another would allocate.
 */
final class Ring {
    final int size;

    private final MemorySegment segment;
    private final ByteBuffer view;

    Ring(MemorySegment segment) {
        this.segment = segment;
        view = segment.asByteBuffer();
        size = view.capacity();
    }

    /** Where a position in the stream lies in the ring. */
    int offsetOf(long position) {
        return (int) (position % size);
    }

    void put(int offset, Object source, long from, int length) {
        switch (source) {
            case byte[] array -> MemorySegment.copy(array, (int) from, segment, JAVA_BYTE, offset, length);
            case ByteBuffer buffer -> view.put(offset, buffer, (int) from, length);
            default -> MemorySegment.copy((MemorySegment) source, from, segment, offset, length);
        }
    }

    void get(int offset, Object target, long to, int length) {
        switch (target) {
            case byte[] array -> MemorySegment.copy(segment, JAVA_BYTE, offset, array, (int) to, length);
            case ByteBuffer buffer -> buffer.put((int) to, view, offset, length);
            default -> MemorySegment.copy(segment, offset, (MemorySegment) target, to, length);
        }
    }
}
