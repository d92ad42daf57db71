package io.github.verbs4j.testing;

import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AtomicScope;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.DeviceCapability;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.LinkLayer;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairField;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.Transport;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Predicate;
import org.junit.jupiter.api.Assumptions;

/**
 * A feature that a test can require of the test backend. Each is detected once, by querying the device or attempting
 * the operation, or else from the transport or link layer.
 *
 * <p>A probe runs through the binding, so a bug there could cause tests to be skipped. {@code CapabilityTest} prevents
 * that: it compares each test backend in CI with its column in {@code capabilities.txt}. A new constant needs a row
 * there.
 */
public enum Capability {
    /** librdmacm works, and the device has an IPv4 address. */
    CONNECTION_MANAGER(_ -> TestFabric.findAddress(Inet4Address.class).isPresent()),
    /** The connection manager uses InfiniBand's handshake, as it does on RoCE, with its third message and its ECE. */
    INFINIBAND_HANDSHAKE(context -> hasInfinibandTransport(context) && CONNECTION_MANAGER.isPresent()),
    /** The connection manager can use an IPv6 address that is not link-local. */
    IPV6(_ -> TestFabric.findAddress(Inet6Address.class).isPresent()),
    /** Queue pairs can be connected with {@code ibv_modify_qp} alone. */
    MANUAL_CONNECTION(Capability::hasInfinibandTransport),
    /** A send that finds no receive is retried, and does not terminate the connection. */
    RNR_RETRY(Capability::hasInfinibandTransport),
    IMMEDIATE_DATA(Capability::hasInfinibandTransport),
    /** A read can fill several buffers. */
    SCATTERED_READ(context -> context.attributes().maxReadSges() > 1),
    /** A send posted in the ERROR state is flushed. EFA rejects it, and siw (vendor id 0x626d74) ignores it. */
    SEND_FLUSH_IN_ERROR(context -> context.device().transport() != Transport.UNSPECIFIED
            && context.attributes().vendorId() != 0x626d74),
    /** The transport is iWARP. */
    IWARP(context -> context.device().transport() == Transport.IWARP),
    /** The port that the tests use is RoCE. */
    ROCE(context ->
            hasInfinibandTransport(context) && TestFabric.getPort(context).linkLayer() == LinkLayer.ETHERNET),
    /** Some active port is InfiniBand. */
    INFINIBAND(context ->
            TestFabric.getPorts(context).stream().anyMatch(port -> port.linkLayer() == LinkLayer.INFINIBAND)),
    /** The device has two active ports. */
    SECOND_PORT(context -> TestFabric.getPorts(context).size() > 1),
    IPV4_GID(context -> TestFabric.findGid(context, Inet4Address.class).isPresent()),
    IPV6_GID(context -> TestFabric.findGid(context, Inet6Address.class).isPresent()),
    RC(context -> canCreate(context, QueuePairSpec.reliable())),
    UC(context -> canCreate(context, QueuePairSpec.unreliable())),
    UD(context -> canCreate(context, QueuePairSpec.datagram())),
    /** EFA's reliable datagrams. */
    SRD(context -> hasDeviceCapability(context, DeviceCapability.SRD)),
    SRD_READ(context -> hasDeviceCapability(context, DeviceCapability.SRD_READ)),
    SRD_WRITE(context -> hasDeviceCapability(context, DeviceCapability.SRD_WRITE)),
    /** Queue pairs for raw Ethernet frames. */
    RAW_PACKET(context -> hasDeviceCapability(context, DeviceCapability.RAW_PACKET)),
    XRC(context -> hasDeviceCapability(context, DeviceCapability.XRC)),
    MULTICAST(context -> context.attributes().maxMulticastGroups() > 0),
    ATOMICS(context -> context.attributes().atomicScope() != AtomicScope.NONE),
    /** Memory windows of both types. */
    MEMORY_WINDOWS(context -> hasDeviceCapability(context, DeviceCapability.MEMORY_WINDOWS)
            && (hasDeviceCapability(context, DeviceCapability.MEMORY_WINDOWS_TYPE_2A)
                    || hasDeviceCapability(context, DeviceCapability.MEMORY_WINDOWS_TYPE_2B))),
    SRQ(context -> context.attributes().maxSharedReceiveQueues() > 0),
    SRQ_QUERY(context -> SRQ.isPresent()
            && isSupported(() -> context.allocatePd().createSrq(4).limit())),
    SRQ_RESIZE(context -> hasDeviceCapability(context, DeviceCapability.RESIZE_SRQ)),
    CQ_RESIZE(context -> isSupported(() -> context.createCq(4).resize(64))),
    /** {@code ibv_create_cq_ex}. */
    EXTENDED_CQ(context -> canCreate(context, CompletionQueueSpec.builder(4).extended(true))),
    /** A queue pair that posts with {@code ibv_wr_*}. */
    EXTENDED_QP(context -> canCreate(context, QueuePairSpec.reliable().extended(Operation.SEND))),
    TIMESTAMPS(context -> context.attributes().timestampMask() != 0),
    WALL_CLOCK(context -> canCreate(context, CompletionQueueSpec.builder(4).wallClock(true))),
    CQ_MODERATION(context -> context.attributes().maxModerationCount() != 0),
    REREGISTRATION(
            context -> isSupported(() -> context.allocatePd().allocate(64).changeAccess(Access.LOCAL_WRITE))),
    /** A region can have a caller-specified I/O virtual address. */
    IOVA(context -> isSupported(() -> context.allocatePd().allocateAt(0, 64))),
    NULL_REGION(context -> isSupported(() -> context.allocatePd().allocateNullRegion())),
    ON_DEMAND_PAGING(context -> context.attributes().hasOnDemandPaging()),
    /** One region can cover the whole address space. */
    IMPLICIT_ON_DEMAND(context -> hasDeviceCapability(context, DeviceCapability.IMPLICIT_ON_DEMAND)),
    DEVICE_MEMORY(context -> hasDeviceCapability(context, DeviceCapability.DEVICE_MEMORY)),
    /** The RDMA flush request. */
    RDMA_FLUSH(context -> hasDeviceCapability(context, DeviceCapability.FLUSH_GLOBAL)
            && canCreate(context, QueuePairSpec.reliable().extended(Operation.FLUSH))),
    /** {@code ibv_query_qp}, which MANA lacks. */
    QUEUE_PAIR_QUERY(context -> isSupported(
            () -> createQueuePair(context, RC.isPresent() ? QueuePairSpec.reliable() : QueuePairSpec.datagram())
                    .attributes())),
    /** {@code ibv_query_qp} returns the peer's address, which it does not on irdma. */
    QUERIED_ADDRESS(
            context -> MANUAL_CONNECTION.isPresent() && QUEUE_PAIR_QUERY.isPresent() && canQueryAddress(context)),
    /** A queue pair can enter the state SEND_QUEUE_DRAINED. */
    SEND_QUEUE_DRAIN(context -> MANUAL_CONNECTION.isPresent() && canDrainSendQueue(context)),
    /** A kernel driver is behind the device, so netlink lists it and stock tools can use it. */
    KERNEL_DRIVER(_ -> TestFabric.isSystem() && !TestFabric.isModel()),
    /** The provider is the real libmlx5, and the device is the model of {@code bin/with-mlx5-model}. */
    MLX5_MODEL(_ -> TestFabric.isModel() && "mlx5".equals(System.getenv("VERBS4J_MODEL"))),
    /** The provider is the real libefa, and the device is the model of {@code bin/with-efa-model}. */
    EFA_MODEL(_ -> TestFabric.isModel() && "efa".equals(System.getenv("VERBS4J_MODEL"))),
    /**
     * No packet can leave the machine, so a test may multicast, listen on a wildcard or resolve an unreachable host.
     */
    ISOLATED_NETWORK(_ -> TestFabric.isVm() || !KERNEL_DRIVER.isPresent()),
    /** The machine is a VM that a test may reconfigure. */
    DISPOSABLE_VM(_ -> TestFabric.isVm());

    private static final Map<Capability, Boolean> PROBE_RESULTS = new EnumMap<>(Capability.class);

    @SuppressWarnings("ImmutableEnumChecker") // The probes hold no state.
    private final Predicate<Context> probe;

    Capability(Predicate<Context> probe) {
        this.probe = probe;
    }

    /** Returns whether the test backend has this capability. The first call runs the probe on a separate fabric. */
    public boolean isPresent() {
        synchronized (PROBE_RESULTS) {
            Boolean present = PROBE_RESULTS.get(this);
            if (present == null) {
                try (Fabric fabric = TestFabric.open()) {
                    present = probe.test(fabric.open());
                }
                PROBE_RESULTS.put(this, present);
            }
            return present;
        }
    }

    /** Skips the rest of the test unless the test backend has this capability. */
    public void assume() {
        if (!isPresent()) {
            Assumptions.abort("needs " + this);
        }
    }

    private static boolean hasInfinibandTransport(Context context) {
        return context.device().transport() == Transport.INFINIBAND;
    }

    private static boolean hasDeviceCapability(Context context, DeviceCapability capability) {
        return context.attributes().capabilities().contains(capability);
    }

    private static boolean canCreate(Context context, QueuePairSpec.Builder spec) {
        return isSupported(() -> createQueuePair(context, spec));
    }

    private static boolean canCreate(Context context, CompletionQueueSpec.Builder spec) {
        return isSupported(() -> context.createCq(spec.build()));
    }

    private static boolean canQueryAddress(Context context) {
        QueuePair qp = createQueuePair(context, QueuePairSpec.reliable());
        qp.connect(qp.endpoint());
        return qp.attributes().has(QueuePairField.ADDRESS);
    }

    private static QueuePair createQueuePair(Context context, QueuePairSpec.Builder spec) {
        return context.allocatePd()
                .createQueuePair(spec.completionQueue(context.createCq(512)).build());
    }

    private static boolean canDrainSendQueue(Context context) {
        QueuePair qp = createQueuePair(context, QueuePairSpec.reliable());
        qp.connect(qp.endpoint());
        return isSupported(() -> qp.modify(QueuePairAttributes.builder()
                .state(QueuePairState.SEND_QUEUE_DRAINED)
                .notifyWhenDrained(true)
                .build()));
    }

    /**
     * Only {@link UnsupportedVerbException} means that a feature is missing. Any other exception fails the calling
     * test.
     */
    private static boolean isSupported(Runnable operation) {
        try {
            operation.run();
            return true;
        } catch (UnsupportedVerbException missing) {
            return false;
        }
    }
}
