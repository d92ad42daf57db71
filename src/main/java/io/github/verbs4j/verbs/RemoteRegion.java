package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * A peer's memory, as RDMA reads, writes and atomics name it. Whoever has this value and a connection into the
 * peer's protection domain has the access that the peer registered.
 *
 * @param address the first byte, in the peer's address space
 * @param length the size in bytes
 * @param key the remote key, or R_Key
 */
public record RemoteRegion(long address, long length, int key) {
    /** The length of {@link #toBytes()}. */
    public static final int BYTES = 22;

    private static final WireFormat FORMAT = new WireFormat("a remote region", 'R', BYTES);

    /** Checks that the range fits a 64-bit address space. */
    public RemoteRegion {
        Require.range("length", length, 0, Long.MAX_VALUE);
        if (length > 0 && Long.compareUnsigned(address + length - 1, address) < 0) {
            throw new IllegalArgumentException(
                    length + " bytes at 0x" + Long.toHexString(address) + " pass the end of the address space");
        }
    }

    /** Returns a part of this region. The key is the same, so the device still allows the whole. */
    public RemoteRegion slice(long offset, long length) {
        Require.within(offset, length, this.length, this);
        return new RemoteRegion(address + offset, length, key);
    }

    /** Returns {@value #BYTES} bytes that this and every later version of verbs4j can read. */
    public byte[] toBytes() {
        return FORMAT.start().putLong(address).putLong(length).putInt(key).array();
    }

    /** Reads what {@link #toBytes()} wrote, and ignores anything after it. */
    public static RemoteRegion fromBytes(byte[] bytes) {
        return fromBytes(bytes, 0);
    }

    /**
     * Reads what {@link #toBytes()} wrote, from an offset.
     *
     * @throws IllegalArgumentException if the bytes are too few or are not a remote region
     */
    public static RemoteRegion fromBytes(byte[] bytes, int offset) {
        return readFrom(MemorySegment.ofArray(bytes), offset);
    }

    /**
     * Reads the bytes of {@link #toBytes()} at an offset of any alignment. They are copied before they are checked, so
     * a peer that is writing there cannot make the result malformed, though it can make it wrong.
     *
     * @throws IllegalArgumentException if the bytes are too few or are not a remote region
     */
    public static RemoteRegion readFrom(MemorySegment source, long offset) {
        ByteBuffer fields = FORMAT.open(source, offset);
        return new RemoteRegion(fields.getLong(), fields.getLong(), fields.getInt());
    }

    /**
     * As {@link #readFrom(MemorySegment, long)}, at a buffer's position, which advances by {@value #BYTES} on success
     * only. The buffer's byte order does not matter.
     */
    public static RemoteRegion readFrom(ByteBuffer source) {
        RemoteRegion value = readFrom(MemorySegment.ofBuffer(source), 0);
        source.position(source.position() + BYTES);
        return value;
    }

    /**
     * Writes the bytes of {@link #toBytes()} at an offset of any alignment.
     *
     * @throws IllegalArgumentException if the target is read-only or has too little room; nothing is written then
     */
    public void writeTo(MemorySegment target, long offset) {
        FORMAT.write(toBytes(), target, offset);
    }

    /**
     * As {@link #writeTo(MemorySegment, long)}, at a buffer's position, which advances by {@value #BYTES} on success
     * only. The buffer's byte order does not matter.
     */
    public void writeTo(ByteBuffer target) {
        writeTo(MemorySegment.ofBuffer(target), 0);
        target.position(target.position() + BYTES);
    }

    @Override
    public String toString() {
        return "RemoteRegion[" + length + " bytes at 0x" + Long.toHexString(address) + ", key 0x"
                + Integer.toHexString(key) + "]";
    }
}
