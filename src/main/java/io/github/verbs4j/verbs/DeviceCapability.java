package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_AUTO_PATH_MIG;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_CHANGE_PHY_PORT;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_CURR_QP_STATE_MOD;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_MANAGED_FLOW_STEERING;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_MEM_MGT_EXTENSIONS;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_MEM_WINDOW;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_MEM_WINDOW_TYPE_2A;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_MEM_WINDOW_TYPE_2B;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_PORT_ACTIVE_EVENT;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_RC_RNR_NAK_GEN;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_RESIZE_MAX_WR;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_SRQ_RESIZE;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_XRC;

/** Optional features of a device ({@code ibv_query_device_ex} and {@code efadv_query_device}). */
public enum DeviceCapability {
    /** A queue pair's depths can be changed. */
    RESIZE_QUEUE_PAIR(IBV_DEVICE_RESIZE_MAX_WR()),
    /** Queue pairs can have an alternate path. */
    AUTOMATIC_PATH_MIGRATION(IBV_DEVICE_AUTO_PATH_MIG()),
    /** A drained queue pair can move to another port. */
    CHANGE_PORT(IBV_DEVICE_CHANGE_PHY_PORT()),
    /** A modify can state which state it starts from. */
    CURRENT_STATE_MODIFIER(IBV_DEVICE_CURR_QP_STATE_MOD()),
    /** The device reports ports that become active. */
    PORT_ACTIVE_EVENT(IBV_DEVICE_PORT_ACTIVE_EVENT()),
    /** The device tells a sender when no receive is posted. */
    RNR_NAK(IBV_DEVICE_RC_RNR_NAK_GEN()),
    /** A shared receive queue can be resized. */
    RESIZE_SRQ(IBV_DEVICE_SRQ_RESIZE()),
    /** Type 1 memory windows. */
    MEMORY_WINDOWS(IBV_DEVICE_MEM_WINDOW()),
    /** Type 2 windows, tied to a queue pair. */
    MEMORY_WINDOWS_TYPE_2A(IBV_DEVICE_MEM_WINDOW_TYPE_2A()),
    /** Type 2 windows, tied to a queue pair and a PD. */
    MEMORY_WINDOWS_TYPE_2B(IBV_DEVICE_MEM_WINDOW_TYPE_2B()),
    /** Local and remote invalidation. */
    INVALIDATION(IBV_DEVICE_MEM_MGT_EXTENSIONS()),
    /** Extended reliable connections. */
    XRC(IBV_DEVICE_XRC()),
    /** EFA's reliable datagrams. */
    SRD(0),
    /** RDMA reads over SRD. */
    SRD_READ(0),
    /** RDMA writes over SRD. */
    SRD_WRITE(0),
    /** Queue pairs that send and receive whole Ethernet frames. */
    RAW_PACKET(0),
    /** Rules that steer frames to queue pairs. */
    FLOW_STEERING(IBV_DEVICE_MANAGED_FLOW_STEERING()),
    /** The device computes and checks the IP, TCP and UDP checksums of raw frames. */
    CHECKSUM_OFFLOAD(0),
    /** The device can take the VLAN tag out of a raw frame that it receives. */
    VLAN_STRIPPING(0),
    /** The device cuts a raw send into TCP segments. */
    TSO(0),
    /** Receive-side scaling: the device spreads raw frames over work queues. */
    RSS(0),
    /** Memory on the device itself. */
    DEVICE_MEMORY(0),
    /** One on-demand region can cover the whole address space. */
    IMPLICIT_ON_DEMAND(0),
    // The kernel's ib_user_verbs.h names these two bits, and rdma-core passes them on without names.
    /** A flush can make earlier writes visible to every reader of the memory. */
    FLUSH_GLOBAL(1L << 38),
    /** A flush can make earlier writes persistent. */
    FLUSH_PERSISTENT(1L << 39);

    /** Its bit of {@code device_cap_flags_ex}, or zero if the device reports it elsewhere. */
    final long bit;

    DeviceCapability(long bit) {
        this.bit = bit;
    }
}
