package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPF_GRH_REQUIRED;

import io.github.verbs4j.internal.abi.ibv_port_attr;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.OptionalLong;

/** The state of a port at the time of a query ({@code ibv_query_port}). Immutable. */
public final class PortAttributes {
    static final int NDR = 128;
    static final int XDR = 256;

    private final int number;
    private final MemorySegment struct;
    private final OptionalLong rateInSysfs;

    PortAttributes(int number, MemorySegment struct, OptionalLong rateInSysfs) {
        this.rateInSysfs = rateInSysfs;
        this.number = number;
        this.struct = Memory.copyToHeap(struct);
    }

    /** Returns the port's number, from 1. */
    public int number() {
        return number;
    }

    /** Returns the logical state. */
    public PortState state() {
        return PortState.of(ibv_port_attr.state(struct));
    }

    /** Returns what the port is plugged into. */
    public LinkLayer linkLayer() {
        return LinkLayer.of(ibv_port_attr.link_layer(struct));
    }

    /** Returns the MTU in use. */
    public Mtu activeMtu() {
        return Mtu.of(ibv_port_attr.active_mtu(struct));
    }

    /** Returns the largest MTU that the port could use. */
    public Mtu maxMtu() {
        return Mtu.of(ibv_port_attr.max_mtu(struct));
    }

    /** Returns the size limit of one send, write or read. Where the driver reports none, it is the 2 GiB of verbs. */
    public long maxMessageBytes() {
        long reported = Integer.toUnsignedLong(ibv_port_attr.max_msg_sz(struct));
        return reported == 0 ? WorkRequest.MAX_SGE_BYTES : reported;
    }

    /** Returns the base LID, or zero on Ethernet. */
    public int lid() {
        return Short.toUnsignedInt(ibv_port_attr.lid(struct));
    }

    /** Returns the LMC: the port answers to two to this power of LIDs. */
    public int lidMaskBits() {
        return Byte.toUnsignedInt(ibv_port_attr.lmc(struct));
    }

    /** Returns the subnet manager's LID, or zero if there is none. */
    public int subnetManagerLid() {
        return Short.toUnsignedInt(ibv_port_attr.sm_lid(struct));
    }

    /** Returns the service level for reaching the subnet manager. */
    public int subnetManagerServiceLevel() {
        return Byte.toUnsignedInt(ibv_port_attr.sm_sl(struct));
    }

    /** Returns the number of slots in the GID table, used or not. */
    public int gidTableLength() {
        return ibv_port_attr.gid_tbl_len(struct);
    }

    /** Returns the number of slots in the P_Key table. */
    public int pkeyTableLength() {
        return Short.toUnsignedInt(ibv_port_attr.pkey_tbl_len(struct));
    }

    /** Returns the link width as InfiniBand encodes it: 1, 2, 4, 8 and 16 mean 1, 4, 8, 12 and 2 lanes. */
    public int widthCode() {
        return Byte.toUnsignedInt(ibv_port_attr.active_width(struct));
    }

    /**
     * Returns the lane speed as InfiniBand encodes it, from 1 (SDR) to 256 (XDR). An older rdma-core or kernel gives 128
     * (NDR) for anything faster.
     */
    public int speedCode() {
        int extended = ibv_port_attr.active_speed_ex(struct);
        return extended != 0 ? extended : Byte.toUnsignedInt(ibv_port_attr.active_speed(struct));
    }

    /**
     * Returns the link's nominal speed in one direction, as sysfs and {@code ibstat} give it: lanes times the rate of a
     * lane, before encoding and headers. It is empty if the port is down, or reports an unknown width or speed.
     * Soft-RoCE and Soft-iWARP round their interface's speed up to one of InfiniBand's.
     */
    public OptionalLong bitsPerSecond() {
        int lanes = switch (widthCode()) {
            case 1 -> 1;
            case 2 -> 4;
            case 4 -> 8;
            case 8 -> 12;
            case 16 -> 2;
            default -> 0;
        };
        long laneMegabits = switch (speedCode()) {
            case 1 -> 2_500;
            case 2 -> 5_000;
            case 4, 8 -> 10_000;
            case 16 -> 14_000;
            case 32 -> 25_000;
            case 64 -> 50_000;
            case NDR -> 100_000;
            case XDR -> 200_000;
            default -> 0;
        };
        long bits = rateInSysfs.orElse(lanes * laneMegabits * 1_000_000);
        return bits == 0 || state() == PortState.DOWN ? OptionalLong.empty() : OptionalLong.of(bits);
    }

    /** Returns the physical state as InfiniBand encodes it; 5 is link up. */
    public int physicalStateCode() {
        return Byte.toUnsignedInt(ibv_port_attr.phys_state(struct));
    }

    /** Returns the bits of {@code enum ibv_port_cap_flags}. */
    public int capabilityFlags() {
        return ibv_port_attr.port_cap_flags(struct);
    }

    /** Returns how many packets were dropped for their P_Key. */
    public long pkeyViolations() {
        return Integer.toUnsignedLong(ibv_port_attr.bad_pkey_cntr(struct));
    }

    /** Returns how many packets were dropped for their Q_Key. */
    public long qkeyViolations() {
        return Integer.toUnsignedLong(ibv_port_attr.qkey_viol_cntr(struct));
    }

    /** Returns whether every address on this port needs a GID, as on RoCE. */
    public boolean requiresGid() {
        return linkLayer() == LinkLayer.ETHERNET || (ibv_port_attr.flags(struct) & IBV_QPF_GRH_REQUIRED()) != 0;
    }

    /** Returns the address of the subnet manager, or nothing on a port that has none. */
    public Optional<AddressVector> subnetManager() {
        if (subnetManagerLid() == 0) {
            return Optional.empty();
        }
        return Optional.of(AddressVector.builder()
                .port(number)
                .lid(subnetManagerLid())
                .serviceLevel(subnetManagerServiceLevel())
                .build());
    }

    @Override
    public String toString() {
        return "port " + number + ": " + state() + ", " + linkLayer() + ", MTU "
                + activeMtu().bytes() + (lid() == 0 ? "" : ", LID " + lid());
    }
}
