package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** The 40 bytes before a datagram's payload: an IPv6 header or GRH, or 20 undefined bytes and an IPv4 header. */
record RouteHeader(MemorySegment bytes) {
    private static final int IPV4_START = 20;
    private static final int IPV4_DESTINATION = IPV4_START + 16;
    private static final int IPV6_DESTINATION = 24;

    /** Empty if the bytes are neither kind of header. */
    Optional<Gid> destination() {
        if (isIpv6()) {
            return Optional.of(Gid.read(bytes.asSlice(IPV6_DESTINATION, 16)));
        }
        if (at(IPV4_START) >> 4 != 4) {
            return Optional.empty();
        }
        MemorySegment mapped = Memory.onHeap(16);
        mapped.asSlice(10, 2).fill((byte) 0xFF);
        MemorySegment.copy(bytes, IPV4_DESTINATION, mapped, 12, 4);
        return Optional.of(Gid.read(mapped));
    }

    boolean isMulticast() {
        return isIpv6() ? at(IPV6_DESTINATION) == 0xFF : at(IPV4_DESTINATION) >> 4 == 0xE;
    }

    private boolean isIpv6() {
        return at(0) >> 4 == 6;
    }

    private int at(int offset) {
        return Byte.toUnsignedInt(bytes.get(JAVA_BYTE, offset));
    }
}
