package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_GID_TYPE_IB;
import static io.github.verbs4j.internal.abi.Abi.IBV_GID_TYPE_ROCE_V2;
import static io.github.verbs4j.internal.abi.Abi.IBV_LINK_LAYER_ETHERNET;
import static io.github.verbs4j.internal.abi.Abi.IBV_LINK_LAYER_INFINIBAND;
import static io.github.verbs4j.internal.abi.Abi.IBV_MTU_2048;
import static io.github.verbs4j.internal.abi.Abi.IBV_MTU_4096;
import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_ACTIVE;
import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_DOWN;

import io.github.verbs4j.internal.abi.ibv_gid_entry;
import io.github.verbs4j.internal.abi.ibv_port_attr;
import io.github.verbs4j.internal.os.Errno;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The device's two ports, which are on separate networks. */
public enum Port {
    ETHERNET(1, IBV_MTU_4096(), PortAddress.randomEthernet()),
    INFINIBAND(2, IBV_MTU_2048(), PortAddress.randomInfiniband());

    /** The index of the Ethernet port's GID that holds its {@link PortAddress}. */
    static final int ADDRESS_GID_INDEX = 1;

    static final int GID_TABLE_LENGTH = 8;
    public static final int GID_BYTES = 16;
    public static final short DEFAULT_PKEY = (short) 0xFFFF;
    public static final int LID_MASK = 1;
    private static final int SUBNET_MANAGER_LID = 1;
    private static final int LINK_POLLING = 2;
    private static final int LINK_UP = 5;

    public final int number;
    final int lid;
    public final int mtu;
    public final int address;

    @SuppressWarnings("ImmutableEnumChecker") // Never written after construction.
    private final List<byte[]> gids = new ArrayList<>();

    Port(int number, int mtu, int address) {
        this.number = number;
        this.mtu = mtu;
        this.address = address;
        lid = PortAddress.lidOf(address);
        gids.add(PortAddress.linkLocalGid(address));
        if (PortAddress.isEthernet(address)) {
            gids.add(PortAddress.ipv4Gid(address));
            // ::1 and 127.0.0.1. Every process has these, so they never lead to another.
            gids.add(ByteBuffer.allocate(GID_BYTES).putLong(0).putLong(1).array());
            gids.add(PortAddress.ipv4Gid(PortAddress.LOCALHOST));
        }
    }

    public static byte[] mapIpv4(byte[] source, int offset) {
        return ByteBuffer.allocate(GID_BYTES)
                .putLong(0)
                .putInt(0xFFFF)
                .put(source, offset, 4)
                .array();
    }

    public static Port numbered(int number) {
        ErrnoException.unlessValid(number == ETHERNET.number || number == INFINIBAND.number);
        return number == ETHERNET.number ? ETHERNET : INFINIBAND;
    }

    public int mtuBytes() {
        return 128 << mtu;
    }

    int gidCount() {
        return gids.size();
    }

    byte[] gid(int index) {
        ErrnoException.unlessValid(index >= 0 && index < GID_TABLE_LENGTH);
        ErrnoException.unless(index < gids.size(), Errno.ENODATA);
        return gids.get(index);
    }

    int indexOf(byte[] gid) {
        for (int index = 0; index < gids.size(); index++) {
            if (Arrays.equals(gids.get(index), gid)) {
                return index;
            }
        }
        return -1;
    }

    void describe(MemorySegment attributes, boolean active, long maxMessageBytes) {
        attributes.asSlice(0, ibv_port_attr.sizeof()).fill((byte) 0);
        ibv_port_attr.state(attributes, active ? IBV_PORT_ACTIVE() : IBV_PORT_DOWN());
        ibv_port_attr.max_mtu(attributes, IBV_MTU_4096());
        ibv_port_attr.active_mtu(attributes, mtu);
        ibv_port_attr.gid_tbl_len(attributes, GID_TABLE_LENGTH);
        ibv_port_attr.max_msg_sz(attributes, (int) maxMessageBytes);
        ibv_port_attr.pkey_tbl_len(attributes, (short) 1);
        ibv_port_attr.active_width(attributes, (byte) 1);
        ibv_port_attr.active_speed(attributes, (byte) 1);
        ibv_port_attr.phys_state(attributes, (byte) (active ? LINK_UP : LINK_POLLING));
        ibv_port_attr.link_layer(
                attributes, (byte) (this == ETHERNET ? IBV_LINK_LAYER_ETHERNET() : IBV_LINK_LAYER_INFINIBAND()));
        if (this == INFINIBAND) {
            ibv_port_attr.lid(attributes, (short) lid);
            ibv_port_attr.lmc(attributes, (byte) Integer.bitCount(LID_MASK));
            ibv_port_attr.sm_lid(attributes, (short) SUBNET_MANAGER_LID);
        }
    }

    void describeGid(int index, MemorySegment entry) {
        ibv_gid_entry.gid(entry).copyFrom(MemorySegment.ofArray(gid(index)));
        ibv_gid_entry.gid_index(entry, index);
        ibv_gid_entry.port_num(entry, number);
        ibv_gid_entry.gid_type(entry, this == ETHERNET ? IBV_GID_TYPE_ROCE_V2() : IBV_GID_TYPE_IB());
        ibv_gid_entry.ndev_ifindex(entry, 0);
    }
}
