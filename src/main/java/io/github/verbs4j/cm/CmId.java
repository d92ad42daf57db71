package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_INIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTS;
import static io.github.verbs4j.internal.abi.Abi.RDMA_OPTION_ID_ACK_TIMEOUT;
import static io.github.verbs4j.internal.abi.Abi.RDMA_OPTION_ID_AFONLY;
import static io.github.verbs4j.internal.abi.Abi.RDMA_OPTION_ID_REUSEADDR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_OPTION_ID_TOS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Use;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.XrcDomain;
import io.github.verbs4j.verbs.internal.CmDeviceList;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The connection manager's counterpart of a socket ({@code struct rdma_cm_id}). Its methods start a step and return,
 * and the outcome is a {@link CmEvent} on its {@link EventChannel}. To wait for outcomes instead, give it to
 * {@link Connector} or {@link Listener}. A call in the wrong {@link State} throws {@link IllegalStateException}.
 *
 * <p>Thread-safe. Closing it cancels what it was doing, rejects an unanswered request, disconnects, leaves its groups
 * and closes its queue pair. If it is dropped while connected, it stays up while its queue pair's domain is reachable.
 */
public final class CmId implements RdmaResource {
    /** How far an id has come. */
    public enum State {
        /** New. */
        IDLE,
        /** It has a local address. */
        BOUND,
        /** It takes requests. */
        LISTENING,
        /** It is looking for a device. */
        RESOLVING_ADDRESS,
        /** It has a device. */
        ADDRESS_RESOLVED,
        /** It is looking for a route. */
        RESOLVING_ROUTE,
        /** It can connect. */
        ROUTE_RESOLVED,
        /** It is a peer's request, which awaits an answer. */
        REQUESTED,
        /** It has connected or accepted, and awaits the peer. */
        CONNECTING,
        /** The server has accepted, and awaits {@link #establish()}. */
        RESPONDED,
        /** The connection is up. */
        CONNECTED,
        /** A datagram service's address has been given or received. */
        ANSWERED,
        /** The connection has ended. */
        DISCONNECTED,
        /** The handshake was rejected or broke, or the device was removed. */
        FAILED
    }

    final CmIdNode node;
    final Fabric fabric;
    private final IdCalls calls;
    private final Object moving = new Object();
    private volatile @Nullable EventChannel channel;
    private volatile @Nullable QueuePair queuePair;
    private volatile @Nullable Object attachment;

    CmId(Fabric fabric, @Nullable EventChannel channel, CmIdNode node) {
        this.fabric = fabric;
        this.channel = channel;
        this.node = node;
        calls = new IdCalls(node);
        node.collectAfter(this);
        if (channel != null) {
            channel.ids.add(this);
        }
    }

    /** Makes an id whose events go to a channel ({@code rdma_create_id}). */
    public static CmId create(EventChannel channel, PortSpace space) {
        return channel.node
                .useForChange(channel)
                .call(() -> new CmId(channel.fabric, channel, channel.node.createId(space)));
    }

    /** Makes an id with no channel, for the blocking style. */
    public static CmId create(Fabric fabric, PortSpace space) {
        return create(fabric, channel -> channel.createId(space));
    }

    /**
     * Makes an id for one end of an XRC connection, in the {@link PortSpace#IB} port space, bound to a local address
     * ({@code rdma_create_ep}). The receiving end listens, and the sending end connects. It has no channel until it is
     * migrated.
     */
    public static CmId createXrc(Fabric fabric, QueuePairType type, InetSocketAddress local) {
        if (type != QueuePairType.XRC_SEND && type != QueuePairType.XRC_RECEIVE) {
            throw new IllegalArgumentException("type is " + type + ", but must be XRC_SEND or XRC_RECEIVE");
        }
        return create(fabric, channel -> channel.createXrcId(type, Addresses.requireResolved(local)));
    }

    private static CmId create(Fabric fabric, Function<EventChannelNode, CmIdNode> factory) {
        FabricNode root = VerbsAccess.INSTANCE.node(fabric);
        return root.useForChange(fabric)
                .call(() ->
                        new CmId(fabric, null, factory.apply(IdRegistry.of(root).ownChannel())));
    }

    /**
     * Returns the context that ids use for each device, so that domains and queues can be made before any connection
     * ({@code rdma_get_devices}).
     */
    public static List<Context> contexts(Fabric fabric) {
        FabricNode root = VerbsAccess.INSTANCE.node(fabric);
        return root.useForQuery(fabric, "CmId.contexts").call(() -> {
            try (CmDeviceList list = new CmDeviceList(root)) {
                return list.contexts().stream()
                        .map(context -> VerbsAccess.INSTANCE.sharedContext(fabric, context.address(), null))
                        .toList();
            }
        });
    }

    /** The probe of {@code use} has come before {@code call} was linked. */
    private CmId run(Use use, Runnable call) {
        use.run(call);
        return this;
    }

    /** Returns how far the id has come. */
    public State state() {
        return node.state();
    }

    /** Returns the channel that its events go to, if it has one. */
    public Optional<EventChannel> channel() {
        return Optional.ofNullable(channel);
    }

    /**
     * Returns the id's device. Its queue pair's domain and completion queues must come from this context.
     *
     * @throws IllegalStateException until the id has been bound to a device's address, or has resolved a peer's
     */
    public Context context() {
        return node.useForQuery(this, "CmId.context").call(() -> {
            if (node.context() == 0) {
                throw new IllegalStateException(node + " has no device in the state " + state()
                        + "; bind it to an RDMA interface's address, or resolve a peer's");
            }
            return VerbsAccess.INSTANCE.sharedContext(
                    fabric,
                    node.context(),
                    localAddress().map(InetSocketAddress::getAddress).orElse(null));
        });
    }

    /** Returns the number of the device's port, or zero if the id has no device. */
    public int devicePort() {
        return node.port();
    }

    /** Returns the local address and port, once there are any ({@code rdma_get_local_addr}). */
    public Optional<InetSocketAddress> localAddress() {
        return Optional.ofNullable(node.binding().local());
    }

    /** Returns the peer's address and port, once there are any ({@code rdma_get_peer_addr}). */
    public Optional<InetSocketAddress> peerAddress() {
        return Optional.ofNullable(node.binding().peer());
    }

    /** Keeps an object of yours with the id, to be found again from its events. Requests do not inherit it. */
    public CmId attach(@Nullable Object attachment) {
        this.attachment = attachment;
        return this;
    }

    /** Returns what was attached, if it is of this class. */
    public <T> Optional<T> attachment(Class<T> type) {
        return Optional.ofNullable(attachment).filter(type::isInstance).map(type::cast);
    }

    /** Sets the type of service, 0 to 255, before the route is resolved or the id listens ({@code rdma_set_option}). */
    public CmId typeOfService(int value) {
        Require.range("typeOfService", value, 0, 255);
        return setOption(
                "the type of service",
                EnumSet.of(State.IDLE, State.BOUND, State.ADDRESS_RESOLVED),
                RDMA_OPTION_ID_TOS(),
                value,
                1);
    }

    /** Sets how long a packet of the connection waits for its acknowledgement, rounded up, before connecting or accepting. */
    public CmId ackTimeout(Duration timeout) {
        int code = QueuePairAttributes.builder().ackTimeout(timeout).build().ackTimeoutCode();
        return setOption(
                "the ACK timeout", EnumSet.range(State.IDLE, State.REQUESTED), RDMA_OPTION_ID_ACK_TIMEOUT(), code, 1);
    }

    /** Lets ids that all say so bind to one address and port, as long as none of them listens. Before binding. */
    public CmId reuseAddress(boolean reuse) {
        return setOption(
                "address reuse", EnumSet.of(State.IDLE), RDMA_OPTION_ID_REUSEADDR(), reuse ? 1 : 0, Integer.BYTES);
    }

    /** Keeps an id on the IPv6 wildcard from taking IPv4 requests too. Before binding. */
    public CmId ipv6Only(boolean only) {
        return setOption("IPv6 only", EnumSet.of(State.IDLE), RDMA_OPTION_ID_AFONLY(), only ? 1 : 0, Integer.BYTES);
    }

    private CmId setOption(String name, Set<State> allowed, int option, int value, int bytes) {
        return run(node.useForChange(this), () -> calls.option(name, allowed, option, value, bytes));
    }

    /** Takes a local address, or the wildcard, and a port; port 0 takes a free one ({@code rdma_bind_addr}). */
    public CmId bind(InetSocketAddress local) {
        return run(node.useForChange(this), () -> calls.bind(local));
    }

    /**
     * Takes requests, and rejects any that find {@code backlog} others waiting to be taken ({@code rdma_listen}). A
     * loopback address is refused unless a device has it, because the kernel would listen on every device instead.
     */
    public CmId listen(int backlog) {
        return run(node.useForChange(this), () -> calls.listen(backlog));
    }

    /** Starts to find the device that reaches a peer ({@code rdma_resolve_addr}). Bind first to choose the source. */
    public CmId resolveAddress(InetSocketAddress peer, Duration timeout) {
        return run(node.useForChange(this), () -> calls.resolveAddress(peer, timeout));
    }

    /** Starts to find the route to the resolved address ({@code rdma_resolve_route}). */
    public CmId resolveRoute(Duration timeout) {
        return run(node.useForChange(this), () -> calls.resolveRoute(timeout));
    }

    /**
     * Makes the id's queue pair, which the connection manager brings up ({@code rdma_create_qp}, or
     * {@code rdma_create_qp_ex} if it is extended). Receives can be posted at once, and for datagrams sends too.
     */
    public QueuePair createQueuePair(ProtectionDomain domain, QueuePairSpec spec) {
        return adopt(
                node.useForChange(this),
                () -> VerbsAccess.INSTANCE.createQueuePair(domain, spec, node.queuePair, this));
    }

    /** Makes the receiving end of an XRC connection, for a request to an XRC listener ({@code rdma_create_qp_ex}). */
    public QueuePair createQueuePair(XrcDomain domain) {
        return adopt(node.useForChange(this), () -> VerbsAccess.INSTANCE.createTarget(domain, node.queuePair, this));
    }

    private QueuePair adopt(Use use, Supplier<QueuePair> factory) {
        return use.call(() -> {
            context();
            try {
                QueuePair created = factory.get();
                queuePair = created;
                return created;
            } catch (VerbsException e) {
                throw calls.explainForRequest(Call.RDMA_CREATE_QP, e);
            }
        });
    }

    /** Returns the queue pair that {@code createQueuePair} made, if any. */
    public Optional<QueuePair> queuePair() {
        return Optional.ofNullable(queuePair);
    }

    /**
     * Returns the attributes that take a queue pair of your own to {@code INIT}, {@code READY_TO_RECEIVE} or
     * {@code READY_TO_SEND} for this connection ({@code rdma_init_qp_attr}). The last two need the peer's request or
     * response. Apply {@code INIT} once more at that point, as it brings the access rights.
     */
    public QueuePairAttributes queuePairAttributes(QueuePairState state) {
        int code = switch (state) {
            case INIT -> IBV_QPS_INIT();
            case READY_TO_RECEIVE -> IBV_QPS_RTR();
            case READY_TO_SEND -> IBV_QPS_RTS();
            default ->
                throw new IllegalArgumentException(
                        "state is " + state + ", but must be INIT, READY_TO_RECEIVE or READY_TO_SEND");
        };
        try {
            return node.useForQuery(this, "CmId.queuePairAttributes").call(() -> calls.attributes(code));
        } catch (VerbsException e) {
            throw e.errno() == Errno.EINVAL.code()
                    ? VerbsErrors.because(e, node + " has no attributes for " + state + " in the state " + state())
                    : e;
        }
    }

    /**
     * Asks the peer for a connection, or a datagram service for its address ({@code rdma_connect}). With a queue pair
     * of your own, give its {@code qpNum}, and expect {@link CmEvent.ConnectResponse}.
     */
    public CmId connect(ConnParam param) {
        return run(node.useForChange(this), () -> calls.connect(param, this::context));
    }

    /**
     * Accepts this request ({@code rdma_accept}). With a queue pair of your own, bring it up first and give its
     * {@code qpNum}. The id's own queue pair can send as soon as this returns, though on iWARP the peer must send first.
     * A datagram service gets no further event.
     *
     * @throws ConnectionException if the peer has given up
     */
    public CmId accept(ConnParam param) {
        return run(node.useForChange(this), () -> calls.accept(param, this::context));
    }

    /** Rejects this request, or a server's response ({@code rdma_reject}). The id must still be closed. */
    public CmId reject(byte[] privateData) {
        return run(node.useForChange(this), () -> calls.reject(false, privateData, this::context));
    }

    /** Rejects this request for its ECE options ({@code rdma_reject_ece}). */
    public CmId rejectEce(byte[] privateData) {
        return run(node.useForChange(this), () -> calls.reject(true, privateData, this::context));
    }

    /** Completes the handshake, once a queue pair of your own is ready ({@code rdma_establish}). No event follows here. */
    public CmId establish() {
        return run(node.useForChange(this), calls::establish);
    }

    /** Completes an accept on {@link AsyncEventType#COMMUNICATION_ESTABLISHED}, when data has overtaken the handshake ({@code rdma_notify}). */
    public CmId notifyEstablished() {
        return run(node.useForChange(this), calls::notifyEstablished);
    }

    /**
     * Queues a {@link CmEvent.User} behind this id's other events, which also wakes the reader of its channel
     * ({@code rdma_write_cm_event}).
     *
     * @throws IllegalStateException if the id has no channel of yours
     */
    public CmId postEvent(int status, long argument) {
        return run(node.useForQuery(this, "CmId.postEvent"), () -> calls.postEvent(status, argument));
    }

    /** Ends the connection and flushes the id's queue pair, though not one of your own ({@code rdma_disconnect}). Repeatable. */
    public CmId disconnect() {
        return run(node.useForChange(this), node::disconnect);
    }

    /** Offers the ECE options of a queue pair of your own, before connecting or accepting ({@code rdma_set_local_ece}). */
    public CmId offerEce(Ece options) {
        Require.range("vendorId", options.vendorId(), 1, Require.MAX_24_BITS);
        return run(node.useForChange(this), () -> calls.exchangeEce(options, node.fabric.cm::setLocalEce));
    }

    /** Returns the ECE options that the peer offered, or zeros ({@code rdma_get_remote_ece}). */
    public Ece peerEce() {
        return node.useForQuery(this, "CmId.peerEce")
                .call(() -> calls.exchangeEce(new Ece(0, 0), node.fabric.cm::getRemoteEce));
    }

    /**
     * Starts to join a multicast group ({@code rdma_join_multicast_ex}). To receive, make the id's queue pair first.
     * RoCE v2 has IPv4 groups only.
     */
    public CmId join(InetAddress group, Membership membership) {
        return run(node.useForChange(this), () -> calls.join(group, membership));
    }

    /**
     * Waits for the outcome of {@link #join}, for those who take no events.
     *
     * @throws ConnectionException if joining failed or timed out
     * @throws InterruptedException if the thread is interrupted
     */
    public Destination awaitJoin(InetAddress group, Duration timeout) throws InterruptedException {
        RawEvent outcome = Waits.await(
                this,
                Call.RDMA_JOIN_MULTICAST_EX,
                group.getHostAddress(),
                Deadline.after(timeout),
                () -> node.groups.outcome(group));
        if (outcome.type() == RawEvent.Type.MULTICAST_ERROR) {
            throw ConnectionException.of(Call.RDMA_JOIN_MULTICAST_EX, group.getHostAddress(), this, outcome);
        }
        return requireNonNull(outcome.destination());
    }

    /** Leaves a group, and detaches the id's queue pair from it ({@code rdma_leave_multicast}). */
    public CmId leave(InetAddress group) {
        return run(node.useForChange(this), () -> calls.leave(group));
    }

    /** Moves the id to a channel of the same fabric, with its unread events and waiting requests ({@code rdma_migrate_id}). */
    public CmId migrate(EventChannel target) {
        return run(node.useForChange(this), () -> {
            synchronized (moving) {
                target.node.use().run(() -> {
                    node.migrate(target.node);
                    leaveChannel();
                    target.ids.add(this);
                    channel = target;
                });
            }
        });
    }

    private void leaveChannel() {
        EventChannel current = channel;
        if (current != null) {
            current.ids.remove(this);
        }
    }

    /** Returns the {@code struct rdma_cm_id *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes the id's queue pair, and then the id ({@code rdma_destroy_id}). */
    @Override
    public void close() {
        try {
            node.close();
        } finally {
            leaveChannel();
        }
    }

    String describeState() {
        return isOpen() ? state().name() : "closed";
    }

    @Override
    public String toString() {
        CmIdNode.Binding binding = node.binding();
        return "CmId[" + node + ", " + describeState()
                + (binding.local() == null ? "" : ", on " + Addresses.format(binding.local()))
                + (binding.peer() == null ? "" : ", peer " + Addresses.format(binding.peer())) + "]";
    }
}
