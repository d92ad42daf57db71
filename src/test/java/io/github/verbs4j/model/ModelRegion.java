package io.github.verbs4j.model;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.OptionalLong;

/** A memory region and the bytes that it should hold. */
final class ModelRegion extends ModelResource {
    /** More than Soft-RoCE's MTU, so that a message can have several packets. */
    static final int SLOT = 1200;

    static final int SLOTS = 3;
    static final int BYTES = SLOT * SLOTS;
    private static final short UNSPECIFIED = Short.MIN_VALUE;

    /** A writable region has every access right. Any other has only {@code REMOTE_READ}. */
    final boolean writable;

    private final short[] expected = new short[BYTES];
    /** The caller's own memory, which can be watched after the region has gone; or null if the region allocated it. */
    private final MemorySegment own;

    private boolean changed = true;

    /** A key that a peer holds, to the whole of a region. */
    record Grant(RemoteRegion key, ModelRegion region, boolean writes, ModelWindow window) {
        boolean admits(ModelQueuePair responder, boolean writing) {
            return region.open
                    && region.domain.equals(responder.domain)
                    && (writes || !writing)
                    && (window == null || window.admits(this, responder));
        }

        @Override
        public String toString() {
            return region + (window == null ? "" : " through " + window);
        }
    }

    ModelRegion(MemoryRegion created, ModelResource domain, boolean writable, MemorySegment own, byte[] content) {
        super(ResourceType.MR, created, domain);
        this.writable = writable;
        this.own = own;
        created.segment().copyFrom(MemorySegment.ofArray(content));
        for (int i = 0; i < BYTES; i++) {
            expected[i] = content[i];
        }
    }

    void copyFrom(int offset, ModelRegion source, int sourceOffset, int length) {
        System.arraycopy(source.expected, sourceOffset, expected, offset, length);
        changed = true;
    }

    /** Stops checking a range. A datagram's header needs this, because its content depends on the network. */
    void forget(int offset, int length) {
        Arrays.fill(expected, offset, offset + length, UNSPECIFIED);
    }

    OptionalLong longAt(int offset) {
        long value = 0;
        for (int i = Long.BYTES - 1; i >= 0; i--) {
            if (expected[offset + i] == UNSPECIFIED) {
                return OptionalLong.empty();
            }
            value = (value << Byte.SIZE) | (expected[offset + i] & 0xFF);
        }
        return OptionalLong.of(value);
    }

    void setLong(int offset, long value) {
        for (int i = 0; i < Long.BYTES; i++) {
            expected[offset + i] = (byte) (value >>> (Byte.SIZE * i));
        }
        changed = true;
    }

    /** Makes the next check compare the bytes even though no change is expected, to catch a stray write. */
    void recheck() {
        changed = true;
    }

    void checkBytes() {
        if (!changed || (own == null && !(open && reachable))) {
            return;
        }
        changed = false;
        byte[] actual = (own != null ? own : as(MemoryRegion.class).segment()).toArray(JAVA_BYTE);
        for (int i = 0; i < BYTES; i++) {
            if (expected[i] != UNSPECIFIED && expected[i] != actual[i]) {
                throw new AssertionError(
                        "byte " + i + " of " + this + " is " + actual[i] + ", but should be " + expected[i]);
            }
        }
    }
}
