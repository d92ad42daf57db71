package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_VALUES_MASK_RAW_CLOCK;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_ah_attr;
import io.github.verbs4j.internal.abi.ibv_grh;
import io.github.verbs4j.internal.abi.ibv_values_ex;
import io.github.verbs4j.internal.abi.ibv_wc;
import io.github.verbs4j.internal.abi.timespec;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An open device ({@code struct ibv_context}), from which protection domains and completion queues are made.
 *
 * <p>Thread-safe. A context from {@link Fabric#open} is the caller's to close. One that the connection manager hands
 * out is shared by all of the fabric's connections on that device, and closes only with the fabric.
 */
public final class Context implements RdmaResource {
    final ContextNode node;
    private final Fabric fabric;

    Context(Fabric fabric, ContextNode node) {
        this.fabric = fabric;
        this.node = node;
        node.collectAfter(this);
    }

    /** Returns the fabric that this context belongs to. */
    public Fabric fabric() {
        return fabric;
    }

    /** Returns the device's name and identity. */
    public Device device() {
        return node.device;
    }

    /** Returns the device's limits and features ({@code ibv_query_device_ex}). */
    public DeviceAttributes attributes() {
        return node.useForQuery(this, "Context.attributes").call(() -> node.queries.device());
    }

    /** Returns the state of a port; they count from 1 ({@code ibv_query_port}). */
    public PortAttributes port(int port) {
        return node.useForQuery(this, "Context.port").call(() -> node.queries.port(Addressing.requirePort(node, port)));
    }

    /**
     * Returns the bandwidth that a port can really use ({@code ibv_query_port_speed}). Bonding or a limit on a virtual
     * function makes it differ from {@link PortAttributes#bitsPerSecond()}. Ask again after
     * {@link AsyncEventType#SPEED_CHANGE}.
     */
    public long effectiveBitsPerSecond(int port) {
        return node.useForQuery(this, "Context.effectiveBitsPerSecond")
                .call(() -> node.queries.effectiveBitsPerSecond(Addressing.requirePort(node, port)));
    }

    /** Returns the state of every port. */
    public List<PortAttributes> ports() {
        return IntStream.rangeClosed(1, node.limits.portCount())
                .mapToObj(this::port)
                .toList();
    }

    /**
     * Reads a port's traffic and error counters. On the system fabric they come from sysfs and count the traffic of every
     * process; there are none if the driver keeps none or sysfs is hidden. On a card each can cost a firmware command,
     * so keep this call off the data path. A software fabric counts its own traffic.
     */
    public PortCounters counters(int port) {
        return node.useForQuery(this, "Context.counters")
                .call(() -> node.queries.counters(Addressing.requirePort(node, port)));
    }

    /** Returns the used entries of a port's GID table ({@code ibv_query_gid_table}). */
    public List<GidEntry> gids(int port) {
        return node.useForQuery(this, "Context.gids")
                .call(() -> node.queries.gids(Addressing.requirePort(node, port), node.limits.portCount()));
    }

    /** Returns one entry of a port's GID table, or nothing if that slot is unused ({@code ibv_query_gid_ex}). */
    public Optional<GidEntry> gid(int port, int index) {
        return node.useForQuery(this, "Context.gid").call(() -> {
            PortAttributes attributes = port(port);
            return node.queries.gid(
                    attributes, Require.range("the GID index", index, 0, attributes.gidTableLength() - 1));
        });
    }

    /** Returns one entry of a port's P_Key table ({@code ibv_query_pkey}). */
    public int pkey(int port, int index) {
        return node.useForQuery(this, "Context.pkey")
                .call(() -> node.queries.pkey(
                        port,
                        Require.range("the P_Key index", index, 0, port(port).pkeyTableLength() - 1)));
    }

    /** Finds a P_Key in a port's table ({@code ibv_get_pkey_index}). */
    public OptionalInt pkeyIndex(int port, int pkey) {
        short bigEndian = Short.reverseBytes((short) Require.range("pkey", pkey, 0, 0xFFFF));
        return node.useForQuery(this, "Context.pkeyIndex").call(() -> {
            int index =
                    node.fabric.verbs.getPkeyIndex(node.struct(), (byte) Addressing.requirePort(node, port), bigEndian);
            return index < 0 ? OptionalInt.empty() : OptionalInt.of(index);
        });
    }

    /** Returns how many interrupt vectors completion queues can be spread over. */
    public int completionVectors() {
        node.requireOpen();
        return node.completionVectors;
    }

    /** Reads the clock that stamps completions, in its own ticks ({@code ibv_query_rt_values_ex}). */
    public long readClock() {
        return node.useForQuery(this, "Context.readClock").callWithArena(arena -> {
            MemorySegment values = ibv_values_ex.allocate(arena);
            ibv_values_ex.comp_mask(values, IBV_VALUES_MASK_RAW_CLOCK());
            node.fabric.verbs.queryRtValuesEx(node.struct(), values);
            MemorySegment clock = ibv_values_ex.raw_clock(values);
            return timespec.tv_sec(clock) * 1_000_000_000L + timespec.tv_nsec(clock);
        });
    }

    /** Returns the Ethernet address that packets to a RoCE peer are sent to ({@code ibv_resolve_eth_l2_from_gid}). */
    public byte[] resolveMac(AddressVector peer) {
        return node.useForQuery(this, "Context.resolveMac").callWithArena(arena -> {
            MemorySegment address = ibv_ah_attr.allocate(arena);
            Addressing.write(node, peer, address);
            MemorySegment mac = arena.allocate(6);
            node.fabric.verbs.resolveEthL2FromGid(node.struct(), address, mac, MemorySegment.NULL);
            return mac.toArray(JAVA_BYTE);
        });
    }

    /** Returns the address of the sender of a datagram that arrived on a port ({@code ibv_init_ah_from_wc}). */
    public AddressVector replyAddress(Datagram datagram, int port) {
        return node.useForQuery(this, "Context.replyAddress").callWithArena(arena -> {
            if (node.provider == Provider.EFA) {
                throw VerbsErrors.unsupported(
                        Call.IBV_INIT_AH_FROM_WC,
                        "EFA does not report a datagram's sender; have it send its endpoint(), and use addressOf");
            }
            MemorySegment completion =
                    ibv_wc.allocate(arena).copyFrom(datagram.completion().struct());
            MemorySegment header = ibv_grh.allocate(arena);
            datagram.header().ifPresent(header::copyFrom);
            MemorySegment address = ibv_ah_attr.allocate(arena);
            if (!datagram.completion().hasSource() && port(port).linkLayer() == LinkLayer.INFINIBAND) {
                datagram.completion().requireSource();
            }
            byte number = (byte) Addressing.requirePort(node, port);
            try {
                node.fabric.verbs.initAhFromWc(node.struct(), number, completion, header, address);
            } catch (VerbsException e) {
                throw datagram.header().isEmpty() ? e : explainNoReplyAddress(e, header, port);
            }
            return AddressVector.read(address);
        });
    }

    /** libibverbs does not always set errno here, so the cause is taken from the header, if it shows one. */
    private VerbsException explainNoReplyAddress(VerbsException failure, MemorySegment header, int port) {
        if (failure instanceof UnsupportedVerbException || failure.errno() == Errno.EIO.code()) {
            return failure;
        }
        RouteHeader route = new RouteHeader(header);
        Gid destination = route.destination().orElse(null);
        if (destination == null) {
            return VerbsErrors.because(
                    failure,
                    "the datagram's buffer does not start with a route header; pass the whole receive buffer, before it is reused");
        }
        if (route.isMulticast()) {
            return VerbsErrors.because(
                    failure, "a multicast datagram has no reply address, and this one went to " + destination);
        }
        return gids(port).stream().anyMatch(entry -> entry.gid().equals(destination))
                ? failure
                : VerbsErrors.because(
                        failure,
                        "the datagram was addressed to " + destination + ", which is not a GID of port " + port
                                + "; give the port that it arrived on");
    }

    /** Makes a protection domain ({@code ibv_alloc_pd}). */
    public ProtectionDomain allocatePd() {
        return node.useForChange(this)
                .call(() -> Creation.of(
                        List.of(node),
                        () -> node.fabric.verbs.allocPd(node.struct()),
                        node.fabric.verbs::deallocPd,
                        struct -> new ProtectionDomain(this, new ProtectionDomainNode(node, struct))));
    }

    /** Makes a completion queue with room for at least this many entries ({@code ibv_create_cq}). */
    public CompletionQueue createCq(int capacity) {
        return createCq(CompletionQueueSpec.builder(capacity).build());
    }

    /** Makes a completion queue ({@code ibv_create_cq}, or {@code ibv_create_cq_ex} if it is extended). */
    public CompletionQueue createCq(CompletionQueueSpec spec) {
        return node.useForChange(this).call(() -> {
            node.requireAtMost("capacity", spec.capacity(), node.limits.maxCqCapacity());
            node.requireAtMost("vector", spec.vector(), completionVectors() - 1);
            CompletionChannelNode channel =
                    spec.channel().map(chosen -> chosen.node).orElseGet(node::defaultChannel);
            channel.requireContext(node);
            return channel.use().call(() -> new CompletionQueue(this, spec, CompletionQueueNode.create(channel, spec)));
        });
    }

    /** Makes a channel on which to wait for several completion queues ({@code ibv_create_comp_channel}). */
    public CompletionChannel createCompletionChannel() {
        return node.useForChange(this)
                .call(() -> new CompletionChannel(this, CompletionChannelNode.create(node, true)));
    }

    /**
     * Allocates memory on the device, in a multiple of 4 bytes ({@code ibv_alloc_dm}). It need not start as zeros, and all
     * processes share the device's {@linkplain DeviceAttributes#maxDeviceMemoryBytes() small supply}.
     */
    public DeviceMemory allocateDeviceMemory(long bytes) {
        return DeviceMemory.allocate(this, bytes);
    }

    /** Makes counters of frames and bytes, for {@link FlowRule.Builder#count} ({@code ibv_create_counters}). */
    public FlowCounters createFlowCounters() {
        return FlowCounters.create(this);
    }

    /** Opens an XRC domain of this process alone ({@code ibv_open_xrcd}). */
    public XrcDomain openXrcDomain() {
        return XrcDomain.open(this, null);
    }

    /** Opens the XRC domain that all who name this file share, and creates the file if needed ({@code ibv_open_xrcd}). */
    public XrcDomain openXrcDomain(Path file) {
        return XrcDomain.open(this, requireNonNull(file));
    }

    /**
     * Waits for the device's next asynchronous event ({@code ibv_get_async_event}).
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public AsyncEvent takeEvent() throws InterruptedException {
        return requireNonNull(awaitEvent(Deadline.NEVER));
    }

    /**
     * Waits up to a timeout, which may be zero, for the device's next asynchronous event.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<AsyncEvent> pollEvent(Duration timeout) throws InterruptedException {
        return Optional.ofNullable(awaitEvent(Deadline.after(timeout)));
    }

    /** Returns the device's next asynchronous event, without waiting for one. */
    public Optional<AsyncEvent> pollEvent() {
        try {
            return Optional.ofNullable(node.events.poll());
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    private @Nullable AsyncEvent awaitEvent(Deadline deadline) throws InterruptedException {
        return node.events
                .pump()
                .await(node.events.signal, deadline, () -> pollEvent().orElse(null));
    }

    /**
     * Returns a descriptor that is readable while there are asynchronous events, for an event loop of your own. Then
     * call {@link #pollEvent()} until that is empty. Do not read or close it.
     */
    public int eventFileDescriptor() {
        return node.events.fileDescriptor();
    }

    /**
     * Returns the {@code struct ibv_context *} for a vendor library. Nothing checks its use, and closing frees it. Once
     * the context has a completion queue, verbs4j reads all its asynchronous events.
     */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /**
     * Closes everything made from this context, and then the device ({@code ibv_close_device}). Does nothing to a
     * context from the connection manager.
     */
    @Override
    public void close() {
        if (!node.isBorrowed()) {
            node.close();
        }
    }

    @Override
    public String toString() {
        return "Context[" + node.device.name() + " on " + node.fabric + (isOpen() ? "]" : ", closed]");
    }
}
