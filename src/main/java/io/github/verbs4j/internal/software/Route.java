package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_GRH;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.internal.abi.ibv_ah_attr;
import io.github.verbs4j.internal.abi.ibv_global_route;
import io.github.verbs4j.internal.abi.ibv_wc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** A checked copy of an {@code ibv_ah_attr}. */
public final class Route {
    public static final int HEADER_BYTES = 40;
    private static final int IPV4_HEADER = 20;
    private static final int UDP = 17;

    public final Port port;
    public final int lid;
    public final int serviceLevel;
    public final int sourceLid;
    /** Whether the destination is this process's device. */
    final boolean isLocal;

    /** The {@link PortAddress} of the destination, if that is in another process. */
    public final int peerAddress;
    /** The first 40 bytes of a receive, if packets have a route header. */
    public final @Nullable MemorySegment header;
    /** The multicast group, as hexadecimal digits; otherwise null. */
    final @Nullable String group;

    /** The route of a datagram that came from another process. */
    public Route(Port port, int pathBits, int serviceLevel, int sourceLid, @Nullable MemorySegment header) {
        this.port = port;
        this.serviceLevel = serviceLevel;
        this.sourceLid = sourceLid;
        this.header = header;
        lid = port.lid | (pathBits & Port.LID_MASK);
        isLocal = true;
        peerAddress = PortAddress.NONE;
        group = null;
    }

    public Route(MemorySegment address) {
        port = Port.numbered(ibv_ah_attr.port_num(address));
        lid = Short.toUnsignedInt(ibv_ah_attr.dlid(address));
        serviceLevel = ibv_ah_attr.sl(address);
        sourceLid = port == Port.ETHERNET ? 0 : port.lid | (ibv_ah_attr.src_path_bits(address) & Port.LID_MASK);
        boolean lidIsLocal = port == Port.ETHERNET || (lid & ~Port.LID_MASK) == port.lid;
        if (ibv_ah_attr.is_global(address) == 0) {
            ErrnoException.unlessValid(port == Port.INFINIBAND && lid != 0);
            peerAddress = unlessLocal(PortAddress.ofLid(lid));
            isLocal = lidIsLocal;
            header = null;
            group = null;
            return;
        }
        MemorySegment route = ibv_ah_attr.grh(address);
        byte[] source = port.gid(Byte.toUnsignedInt(ibv_global_route.sgid_index(route)));
        byte[] destination = ibv_global_route.dgid(route).toArray(JAVA_BYTE);
        boolean ipv4 = port == Port.ETHERNET && isIpv4(destination);
        ErrnoException.unlessValid(port == Port.INFINIBAND || ipv4 == isIpv4(source));
        boolean multicast = destination[0] == (byte) 0xFF || (ipv4 && (destination[12] & 0xF0) == 0xE0);
        group = multicast && (port == Port.ETHERNET || lid >= PortAddress.FIRST_MULTICAST_LID)
                ? HexFormat.of().formatHex(destination)
                : null;
        isLocal = lidIsLocal && port.indexOf(destination) >= 0;
        peerAddress =
                unlessLocal(port == Port.ETHERNET ? PortAddress.ofEthernetGid(destination) : PortAddress.ofLid(lid));
        byte[] bytes = ipv4 ? ipv4Header(route, source, destination) : globalHeader(route, source, destination);
        header = Arena.ofAuto().allocateFrom(JAVA_BYTE, bytes);
    }

    private int unlessLocal(int named) {
        return named == port.address && !PortAddress.ALWAYS_DIAL ? PortAddress.NONE : named;
    }

    private static boolean isIpv4(byte[] gid) {
        return ByteBuffer.wrap(gid).getInt(8) == 0xFFFF && (ByteBuffer.wrap(gid).getLong(0) << 16) == 0;
    }

    private static byte[] globalHeader(MemorySegment route, byte[] source, byte[] destination) {
        return ByteBuffer.allocate(HEADER_BYTES)
                .putInt((6 << 28)
                        | (Byte.toUnsignedInt(ibv_global_route.traffic_class(route)) << 20)
                        | ibv_global_route.flow_label(route))
                .putShort((short) 0)
                .put((byte) UDP)
                .put(ibv_global_route.hop_limit(route))
                .put(source)
                .put(destination)
                .array();
    }

    private static byte[] ipv4Header(MemorySegment route, byte[] source, byte[] destination) {
        return ByteBuffer.allocate(HEADER_BYTES)
                .position(IPV4_HEADER)
                .put((byte) 0x45)
                .put(ibv_global_route.traffic_class(route))
                .position(IPV4_HEADER + 8)
                .put(ibv_global_route.hop_limit(route))
                .put((byte) UDP)
                .putShort((short) 0)
                .put(source, 12, 4)
                .put(destination, 12, 4)
                .array();
    }

    /** Fills an {@code ibv_ah_attr} as the connection manager does: from the Ethernet port, by IPv4. */
    public static void toIpv4(MemorySegment address, int destination) {
        MemorySegment route = ibv_ah_attr.grh(address);
        ibv_ah_attr.port_num(address, (byte) Port.ETHERNET.number);
        ibv_ah_attr.is_global(address, (byte) 1);
        ibv_global_route.sgid_index(route, (byte) Port.ADDRESS_GID_INDEX);
        ibv_global_route.hop_limit(route, (byte) 64);
        ibv_global_route.dgid(route).copyFrom(MemorySegment.ofArray(PortAddress.ipv4Gid(destination)));
    }

    /** Does the work of {@code ibv_init_ah_from_wc}. */
    static void reverse(Port port, MemorySegment completion, MemorySegment header, MemorySegment address) {
        address.asSlice(0, ibv_ah_attr.sizeof()).fill((byte) 0);
        ibv_ah_attr.port_num(address, (byte) port.number);
        ibv_ah_attr.dlid(address, ibv_wc.slid(completion));
        ibv_ah_attr.sl(address, ibv_wc.sl(completion));
        ibv_ah_attr.src_path_bits(address, ibv_wc.dlid_path_bits(completion));
        if ((ibv_wc.wc_flags(completion) & IBV_WC_GRH()) == 0) {
            return;
        }
        byte[] bytes = header.asSlice(0, HEADER_BYTES).toArray(JAVA_BYTE);
        int first = ByteBuffer.wrap(bytes).getInt();
        boolean ipv4 = first >>> 28 != 6;
        int index = port.indexOf(ipv4 ? Port.mapIpv4(bytes, IPV4_HEADER + 16) : Arrays.copyOfRange(bytes, 24, 40));
        ErrnoException.unlessValid(index >= 0);
        MemorySegment route = ibv_ah_attr.grh(address);
        ibv_ah_attr.is_global(address, (byte) 1);
        byte[] sender = ipv4 ? Port.mapIpv4(bytes, IPV4_HEADER + 12) : Arrays.copyOfRange(bytes, 8, 24);
        ibv_global_route.dgid(route).copyFrom(MemorySegment.ofArray(sender));
        ibv_global_route.sgid_index(route, (byte) index);
        ibv_global_route.hop_limit(route, bytes[ipv4 ? IPV4_HEADER + 8 : 7]);
        ibv_global_route.traffic_class(route, ipv4 ? bytes[IPV4_HEADER + 1] : (byte) (first >>> 20));
        ibv_global_route.flow_label(route, ipv4 ? 0 : first & 0xFFFFF);
    }
}
