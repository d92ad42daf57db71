package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_TRANSPORT_IWARP;

import io.github.verbs4j.cm.CmId.State;
import io.github.verbs4j.internal.abi.ibv_context;
import io.github.verbs4j.internal.abi.ibv_device;
import io.github.verbs4j.internal.abi.rdma_addr;
import io.github.verbs4j.internal.abi.rdma_cm_id;
import io.github.verbs4j.internal.abi.rdma_route;
import io.github.verbs4j.internal.events.EventPump;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ResourceKind;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.internal.ResourceNode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_cm_id} and its state. Each call checks the state, because librdmacm crashes on some wrong ones. */
final class CmIdNode extends ResourceNode {
    private static final AtomicLong SERIAL = new AtomicLong();

    /** What the id is tied to, copied so that it can be read without the lock and after closing. */
    record Binding(
            long context,
            int port,
            @Nullable InetSocketAddress local,
            @Nullable InetSocketAddress peer) {}

    /** Held across every call on the id. A thread that also needs its channel's {@code fetching} lock takes that first. */
    final Object lock = new Object();

    final Signal signal = new Signal();
    final Ending ending = new Ending();
    final QueuePairType type;

    final Groups groups;
    final IdQueuePair queuePair;
    final Backlog backlog = new Backlog();
    private final IdRegistry registry;

    // Written under the lock.
    volatile @Nullable ConnParam peerParam;
    private volatile EventChannelNode channel;
    private volatile State state;
    private volatile @Nullable RawEvent established;
    private volatile @Nullable RawEvent failure;
    private volatile Binding binding;

    /** A failure of the queue pair that came before the handshake had ended. */
    private @Nullable ConnectionEnd earlyFailure;

    // What has been done with the latest event, since the pump delivers one again after an Error.
    private boolean offered;
    private @Nullable RawEvent applied;
    private @Nullable RawEvent queued;
    private boolean endedByIt;

    /** What the user calls the id once a listener or a connection has taken it over. */
    volatile @Nullable String role;

    /** A request that could not be closed. It stays with the channel, and need not hold its listener back. */
    private @Nullable VerbsException unclosedRequest;

    /** The channel must be in use. */
    CmIdNode(
            EventChannelNode channel,
            MemorySegment struct,
            QueuePairType type,
            State state,
            @Nullable InetSocketAddress listening) {
        super(channel.fabric, ResourceKind.CM_ID, struct, type + " id " + SERIAL.incrementAndGet());
        this.channel = channel;
        this.type = type;
        this.state = state;
        registry = channel.registry;
        groups = new Groups(fabric, struct);
        queuePair = new IdQueuePair(this);
        binding = readBinding(struct, listening);
        registry.ids.put(address(), this);
        dependOn(channel);
    }

    /** {@code known} is a local address from which a link-local one may take its scope. */
    private static Binding readBinding(MemorySegment id, @Nullable InetSocketAddress known) {
        MemorySegment route = rdma_route.addr(rdma_cm_id.route(id));
        InetSocketAddress local = SocketAddresses.read(rdma_addr.src_storage(route));
        InetSocketAddress peer = SocketAddresses.read(rdma_addr.dst_storage(route));
        int scope = Addresses.scopeOf(local, peer, known);
        return new Binding(
                rdma_cm_id.verbs(id).address(),
                Byte.toUnsignedInt(rdma_cm_id.port_num(id)),
                Addresses.withScope(local, scope),
                Addresses.withScope(peer, scope));
    }

    State state() {
        return state;
    }

    Binding binding() {
        return binding;
    }

    boolean hasUsersChannel() {
        return channel.isUsersOwn();
    }

    EventPump pump() {
        return channel.pump;
    }

    @Nullable
    RawEvent established() {
        return established;
    }

    @Nullable
    RawEvent failure() {
        return failure;
    }

    /** The id must be in use. */
    boolean isOnIwarp() {
        return context() != 0
                && ibv_device.transport_type(ibv_context.device(rdma_cm_id.verbs(struct()))) == IBV_TRANSPORT_IWARP();
    }

    /** Runs native calls if the id is in one of some states. The id must be in use. */
    <T> T call(String action, Set<State> allowed, Function<Arena, T> calls) {
        synchronized (lock) {
            if (!allowed.contains(state)) {
                throw new IllegalStateException("cannot " + action + ": " + this + " is in the state " + state
                        + ", and must be in one of " + allowed);
            }
            try (Arena arena = Arena.ofConfined()) {
                return calls.apply(arena);
            }
        }
    }

    /** As {@link #call}, with no result. */
    void run(String action, Set<State> allowed, Consumer<Arena> calls) {
        call(action, allowed, arena -> {
            calls.accept(arena);
            return this;
        });
    }

    /** As {@link #call}, and leaves the id in a new state. */
    void step(String action, Set<State> allowed, State next, Consumer<Arena> calls) {
        run(action, allowed, arena -> {
            calls.accept(arena);
            state = next;
            failure = null;
            binding = readBinding(struct(), binding.local);
        });
        signal.raise();
    }

    /**
     * Runs calls that must not overlap a fetch, in which librdmacm moves the queue pair and attaches it to groups. A
     * fetch can take a second, so only closing, leaving and migrating wait for one.
     */
    void excludingFetches(Runnable calls) {
        excludingFetches(null, calls);
    }

    private void excludingFetches(@Nullable EventChannelNode also, Runnable calls) {
        while (true) {
            EventChannelNode own = channel;
            EventChannelNode other = also != null ? also : own;
            own.pump.acknowledgeFetched();
            // In one order, as two ids may be moving opposite ways.
            Object first = (own.address() < other.address() ? own : other).pump.fetching;
            Object second = (own.address() < other.address() ? other : own).pump.fetching;
            synchronized (first) {
                synchronized (second) {
                    synchronized (lock) {
                        if (own.equals(channel)) {
                            calls.run();
                            return;
                        }
                    }
                }
            }
        }
    }

    /** The id and the target must be in use. A listener takes its waiting requests along. */
    void migrate(EventChannelNode target) {
        if (!target.registry.equals(registry)) {
            throw new IllegalArgumentException(target + " belongs to another fabric than " + this);
        }
        // The kernel moves the events before librdmacm knows, and a fetch on the target would then use the wrong file.
        excludingFetches(target, () -> move(target));
    }

    private void move(EventChannelNode target) {
        EventChannelNode source;
        synchronized (lock) {
            source = channel;
            if (source.equals(target)) {
                return;
            }
            dependOn(target);
            try {
                fabric.cm.migrateId(struct(), target.struct());
            } catch (VerbsException e) {
                stopDependingOn(target);
                throw e;
            }
            channel = target;
            source.withdraw(this).stream()
                    .filter(delivery -> delivery.listener() == null)
                    .forEach(target::add);
            for (EventChannelNode.Delivery request : backlog.snapshot()) {
                request.id().use().tryRun(() -> request.id().move(target));
                target.add(request);
            }
            target.signal.raise();
        }
        stopDependingOn(source);
    }

    /** The id must be in use. */
    void disconnect() {
        call(
                "disconnect",
                EnumSet.of(State.CONNECTED, State.DISCONNECTED),
                _ -> endConnection(ConnectionEnd.DISCONNECTED_HERE));
        announceEnd();
    }

    /** Ends the connection because this side can no longer carry it. Nothing else would tell the peer. */
    void fail(ConnectionEnd cause) {
        use().tryRun(() -> {
            synchronized (lock) {
                if (earlyFailure == null) {
                    earlyFailure = cause;
                }
                if (!endConnection(cause)) {
                    return;
                }
            }
            announceEnd();
        });
    }

    /** Flushes the queue pair, and sends a disconnect or answers the peer's. Returns whether there was a connection. */
    boolean endConnection(ConnectionEnd cause) {
        if (state == State.CONNECTED) {
            // Recorded first, so that whoever sees the state finds the cause.
            ending.record(cause);
            try {
                fabric.cm.disconnect(struct());
            } catch (VerbsException e) {
                // It had ended already.
            }
            state = State.DISCONNECTED;
            IdFlightEvents.disconnect(this, cause);
        }
        ending.announce();
        return state == State.DISCONNECTED;
    }

    private void announceEnd() {
        queuePair.disconnected();
        signal.raise();
    }

    boolean offer(EventChannelNode.Delivery request) {
        synchronized (lock) {
            if (!Boolean.TRUE.equals(request.id().use().tryCall(() -> enqueue(request)))) {
                return false;
            }
        }
        signal.raise();
        return true;
    }

    private boolean enqueue(EventChannelNode.Delivery request) {
        // This listener may have moved since the request was fetched.
        if (!channel.use().tryRun(() -> request.id().move(channel))
                || (!request.id().offered && !backlog.offer(request))) {
            return false;
        }
        request.id().offered = true;
        channel.add(request);
        channel.signal.raise();
        return true;
    }

    void onEvent(RawEvent event) {
        use().tryRun(() -> {
            if (apply(event)) {
                announceEnd();
            } else {
                signal.raise();
            }
        });
    }

    /** The driver has ended a request that could not be accepted, and sends no event. */
    void lost(Errno errno) {
        run(
                "fail",
                EnumSet.allOf(State.class),
                _ -> fail(RawEvent.of(RawEvent.Type.REJECTED, -errno.code()), State.FAILED));
        announceEnd();
    }

    /** Returns whether the event ended the id's life as a connection. */
    @SuppressWarnings("ReferenceEquality") // Two events may be equal.
    private boolean apply(RawEvent received) {
        synchronized (lock) {
            binding = readBinding(struct(), binding.local);
            ConnParam requested = peerParam;
            // The accepting side's event is empty, as the request carried everything.
            RawEvent event = received.type() == RawEvent.Type.ESTABLISHED && requested != null
                    ? received.withParam(requested)
                    : received;
            if (received != applied) {
                if (event.type() == RawEvent.Type.MULTICAST_JOIN || event.type() == RawEvent.Type.MULTICAST_ERROR) {
                    if (!groups.record(event)) {
                        return false;
                    }
                }
                endedByIt = advance(event);
                applied = received;
            }
            if (received != queued) {
                channel.add(new EventChannelNode.Delivery(this, null, event));
                queued = received;
            }
            channel.signal.raise();
            return endedByIt;
        }
    }

    private boolean advance(RawEvent event) {
        switch (event.type()) {
            case ADDR_RESOLVED -> state = State.ADDRESS_RESOLVED;
            case ROUTE_RESOLVED -> state = State.ROUTE_RESOLVED;
            case ADDR_ERROR -> fail(event, State.BOUND);
            case ROUTE_ERROR -> fail(event, State.ADDRESS_RESOLVED);
            case CONNECT_RESPONSE -> state = State.RESPONDED;
            case ESTABLISHED -> {
                if (established == null) {
                    state = type == QueuePairType.UD ? State.ANSWERED : State.CONNECTED;
                    established = event;
                    IdFlightEvents.connect(this, null);
                }
                return earlyFailure != null && endConnection(earlyFailure);
            }
            case CONNECT_ERROR, UNREACHABLE, REJECTED, DISCONNECTED, DEVICE_REMOVAL -> {
                if (!endConnection(causeOf(event))) {
                    fail(event, State.FAILED);
                }
                return true;
            }
            case MULTICAST_JOIN,
                    MULTICAST_ERROR,
                    CONNECT_REQUEST,
                    ADDR_CHANGE,
                    TIMEWAIT_EXIT,
                    ADDRINFO_RESOLVED,
                    ADDRINFO_ERROR,
                    USER,
                    UNKNOWN -> {}
        }
        return false;
    }

    /** When a request fails, both queue pairs do, and the peer's disconnect can overtake this side's own news of that. */
    private ConnectionEnd causeOf(RawEvent event) {
        return event.type() == RawEvent.Type.DISCONNECTED
                        && state == State.CONNECTED
                        && !isOnIwarp()
                        && queuePair.hasFailed()
                ? new ConnectionEnd(
                        ConnectionEnd.Reason.QUEUE_PAIR_FAILED,
                        "the queue pair was in the error state when the peer disconnected")
                : ConnectionEnd.of(event);
    }

    private void fail(RawEvent event, State next) {
        if (state == State.CONNECTING || state == State.RESPONDED || event.type() != RawEvent.Type.DEVICE_REMOVAL) {
            IdFlightEvents.connect(this, event.type() + ", status " + event.status());
        }
        state = next;
        failure = event;
    }

    long context() {
        return binding.context;
    }

    int port() {
        return binding.port;
    }

    /** The kernel holds on to an iWARP id and its queue pair until a connect is answered, so the lock must be free. */
    boolean destroyingWaitsForPeer() {
        return state == State.CONNECTING && peerParam == null && isOnIwarp();
    }

    @Override
    protected String nameForUser() {
        String known = role;
        return known != null ? known : toString();
    }

    @Override
    protected void beginClosing() {
        signal.raise();
        try {
            backlog.close();
        } catch (VerbsException e) {
            unclosedRequest = e;
        }
    }

    /** librdmacm rejects a request that is destroyed unanswered. */
    @Override
    protected void destroy() {
        if (rdma_cm_id.qp(struct()).address() != 0) {
            // A full heap came between its creation and its node.
            queuePair.destroyQueuePair();
        }
        if (groups.any()) {
            excludingFetches(groups::leaveAll);
        }
        synchronized (lock) {
            if (state == State.CONNECTING) {
                IdFlightEvents.connect(this, "closed before the handshake had ended");
            }
            if (state == State.CONNECTED) {
                // Destroying the id tells the peer, and spares an XRC target that other processes share.
                ending.record(ConnectionEnd.CLOSED_HERE);
                state = State.DISCONNECTED;
                IdFlightEvents.disconnect(this, ConnectionEnd.CLOSED_HERE);
            }
            ending.announce();
            channel.withdraw(this);
        }
        // With no lock, because it waits for the acknowledgement of a fetch in progress, and on iWARP for the peer.
        channel.pump.acknowledgeFetched();
        fabric.cm.destroyId(struct());
    }

    @Override
    protected void afterDestroy() {
        // A new id may have the address by now.
        registry.ids.remove(address(), this);
        if (unclosedRequest != null) {
            throw unclosedRequest;
        }
    }
}
