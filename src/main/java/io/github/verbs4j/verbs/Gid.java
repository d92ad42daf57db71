package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.internal.abi.ibv_gid;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.StringJoiner;

/**
 * A 128-bit global identifier ({@code union ibv_gid}). On RoCE it is an IP address.
 *
 * @param subnetPrefix the first 8 bytes, read big-endian
 * @param interfaceId the last 8 bytes, read big-endian
 */
public record Gid(long subnetPrefix, long interfaceId) {
    static final Gid ZERO = new Gid(0, 0);
    private static final int BYTES = 16;
    private static final long IPV4_MARK = 0xFFFFL << 32;

    /** Returns the GID with these 16 bytes. */
    public static Gid fromBytes(byte[] bytes) {
        ByteBuffer buffer = ByteBuffer.wrap(bytes, 0, Require.range("the length of a GID", bytes.length, BYTES, BYTES));
        return new Gid(buffer.getLong(), buffer.getLong());
    }

    /** Returns the RoCE GID of an IP address. */
    public static Gid of(InetAddress address) {
        byte[] bytes = address.getAddress();
        return bytes.length == BYTES
                ? fromBytes(bytes)
                : new Gid(
                        0,
                        IPV4_MARK
                                | Integer.toUnsignedLong(ByteBuffer.wrap(bytes).getInt()));
    }

    /** Parses an IPv6 or IPv4 address literal. It never looks up a name. */
    public static Gid parse(String text) {
        return of(InetAddress.ofLiteral(text));
    }

    static Gid read(MemorySegment struct) {
        return fromBytes(struct.toArray(JAVA_BYTE));
    }

    MemorySegment toNative(Arena arena) {
        return write(ibv_gid.allocate(arena));
    }

    MemorySegment write(MemorySegment struct) {
        return struct.copyFrom(MemorySegment.ofArray(toBytes()));
    }

    /** Returns the 16 bytes in wire order. */
    public byte[] toBytes() {
        return ByteBuffer.allocate(BYTES)
                .putLong(subnetPrefix)
                .putLong(interfaceId)
                .array();
    }

    /** Returns whether this names a multicast group, in InfiniBand's form or as an IPv4 group. */
    public boolean isMulticast() {
        return subnetPrefix >>> 56 == 0xFF || (isIpv4() && (int) interfaceId >>> 28 == 0xE);
    }

    boolean isZero() {
        return equals(ZERO);
    }

    /** The connection manager writes IPv4 groups with the prefix ff0e. */
    boolean isIpv4() {
        return (subnetPrefix == 0 || subnetPrefix == 0xFF0EL << 48) && interfaceId >>> 32 == 0xFFFF;
    }

    boolean isLinkLocal() {
        return subnetPrefix >>> 48 == 0xFE80 || (isIpv4() && (int) interfaceId >>> 16 == 0xA9FE);
    }

    /** Returns the shortest IPv6 notation, which {@link #parse} reads. */
    @Override
    public String toString() {
        if (subnetPrefix == 0 && isIpv4()) {
            return "::ffff:" + ((interfaceId >> 24) & 0xFF) + "." + ((interfaceId >> 16) & 0xFF) + "."
                    + ((interfaceId >> 8) & 0xFF) + "." + (interfaceId & 0xFF);
        }
        StringJoiner groups = new StringJoiner(":", ":", ":");
        for (int i = 0; i < 8; i++) {
            groups.add(Long.toHexString(((i < 4 ? subnetPrefix : interfaceId) >>> (48 - 16 * (i % 4))) & 0xFFFF));
        }
        String text = groups.toString();
        for (int zeros = 8; zeros > 1; zeros--) {
            String run = ":" + "0:".repeat(zeros);
            int at = text.indexOf(run);
            if (at >= 0) {
                int end = at + run.length();
                return (at == 0 ? "" : text.substring(1, at)) + "::"
                        + (end == text.length() ? "" : text.substring(end, text.length() - 1));
            }
        }
        return text.substring(1, text.length() - 1);
    }
}
