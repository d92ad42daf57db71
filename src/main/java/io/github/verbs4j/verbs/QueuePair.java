package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Operation.READ;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;

import io.github.verbs4j.internal.abi.ibv_ece;
import io.github.verbs4j.internal.abi.ibv_qp_rate_limit_attr;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.events.EventPump;
import io.github.verbs4j.internal.lifetime.Use;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A send queue and a receive queue ({@code struct ibv_qp}). The connection manager makes and connects one, or
 * {@link ProtectionDomain#createQueuePair} makes one to {@link #connect} by hand.
 *
 * <p>Posting allocates nothing. Every request of a list is checked before any is posted, so one that is refused with
 * an {@link IllegalArgumentException} or {@link IllegalStateException} leaves the queue as it was.
 *
 * <p>Thread-safe, and cheapest when each of its two queues is posted to by one thread. It closes with its protection
 * domain, completion queues, shared receive queue and connection. Closing discards outstanding requests without
 * completions.
 */
public final class QueuePair implements RdmaResource {
    /** The queue pair number that addresses a datagram to a multicast group. */
    public static final int MULTICAST_NUMBER = 0xFFFFFF;

    final QueuePairNode node;
    private final SendQueue sends;
    private final ReceiveQueue receives;
    private final Context context;
    private final @Nullable ProtectionDomain domain;
    private final QueuePairSpec spec;

    @SuppressWarnings("UnusedVariable") // Keeps the connection or XRC domain reachable.
    private final Object parent;

    QueuePair(
            Context context, @Nullable ProtectionDomain domain, QueuePairSpec spec, QueuePairNode node, Object parent) {
        this.context = context;
        this.domain = domain;
        this.spec = spec;
        this.node = node;
        this.parent = parent;
        sends = node.sends;
        receives = node.receives;
        node.collectAfter(this);
    }

    /** Returns the number by which peers and completions name this queue pair. */
    public int number() {
        return node.number;
    }

    /** Returns the specification with the capacities that the device granted, which may be more than was asked for. */
    public QueuePairSpec spec() {
        return spec;
    }

    /** Returns the context that this queue pair lives in. */
    public Context context() {
        return context;
    }

    /**
     * Returns the domain that this queue pair was made in.
     *
     * @throws IllegalStateException for the receiving end of XRC, which has none
     */
    public ProtectionDomain protectionDomain() {
        if (domain == null) {
            throw new IllegalStateException(node + " belongs to an XRC domain, not to a protection domain");
        }
        return domain;
    }

    /**
     * Posts a request to the send queue ({@code ibv_post_send}).
     *
     * @throws QueueFullException if there is no room
     */
    public void post(SendRequest request) {
        sends.requireAccepted(tryPost(request) ? 1 : 0, 1);
    }

    /**
     * Posts a list to the send queue in one call.
     *
     * @throws QueueFullException if there is not room for all
     */
    public void post(SendRequest... requests) {
        sends.requireAccepted(tryPost(requests, 0, requests.length), requests.length);
    }

    /** Posts a request to the send queue, and returns false if there is no room. */
    public boolean tryPost(SendRequest request) {
        try {
            return sends.post(request) != 0;
        } catch (IllegalStateException refused) {
            awaitHandshake(refused);
            return sends.post(request) != 0;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Posts part of an array to the send queue in one call, and returns how many there was room for. */
    public int tryPost(SendRequest[] requests, int offset, int count) {
        try {
            return sends.post(requests, offset, count);
        } catch (IllegalStateException refused) {
            awaitHandshake(refused);
            return sends.post(requests, offset, count);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** A peer's first message can be polled, and answered, before the thread that connects has opened the send queue. */
    private void awaitHandshake(IllegalStateException refused) {
        if (!node.hasBecomeReady()) {
            throw refused;
        }
    }

    /**
     * Posts a receive ({@code ibv_post_recv}).
     *
     * @throws QueueFullException if there is no room
     */
    public void post(ReceiveRequest request) {
        receives.requireAccepted(tryPost(request) ? 1 : 0, 1);
    }

    /**
     * Posts a list of receives in one call.
     *
     * @throws QueueFullException if there is not room for all
     */
    public void post(ReceiveRequest... requests) {
        receives.requireAccepted(tryPost(requests, 0, requests.length), requests.length);
    }

    /** Posts a receive, and returns false if there is no room. */
    public boolean tryPost(ReceiveRequest request) {
        try {
            return receives.post(request) != 0;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Posts part of an array of receives in one call, and returns how many there was room for. */
    public int tryPost(ReceiveRequest[] requests, int offset, int count) {
        try {
            return receives.post(requests, offset, count);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Returns what a peer needs to connect to this queue pair by hand, or to send it datagrams. A reset makes it stale.
     * It says nothing of a connection that the connection manager has made.
     */
    public Endpoint endpoint() {
        return node.useForQuery(this, "QueuePair.endpoint").call(() -> new BringUp(node, spec).endpoint());
    }

    /** Returns the way from this queue pair's port to a peer, for {@link ProtectionDomain#createAh}. */
    public AddressVector addressOf(Endpoint peer) {
        return node.useForQuery(this, "QueuePair.addressOf").call(() -> new BringUp(node, spec).addressOf(peer));
    }

    /**
     * Takes this queue pair from reset or init to ready, pointed at a peer, which must do the same with this one's
     * {@link #endpoint()}. It applies the defaults of {@link QueuePairAttributes#toInit} and its two siblings. Not for
     * UD, SRD or raw packets, nor for iWARP, which connects only through the connection manager.
     */
    public void connect(Endpoint peer) {
        node.useForChange(this).run(() -> new BringUp(node, spec).connect(peer));
    }

    /** Takes a UD, SRD or raw packet queue pair from reset or init to ready. One for receive-side scaling is ready already. */
    public void activate() {
        node.useForChange(this).run(() -> {
            if (!isRss()) {
                new BringUp(node, spec).activate();
            }
        });
    }

    private boolean isRss() {
        return node.type == QueuePairType.RAW_PACKET
                && spec.sendCompletionQueue().isEmpty();
    }

    private void requireOwnQueues(String action) {
        if (isRss()) {
            node.requireOpen();
            throw new IllegalStateException(
                    node + " has no queues of its own to " + action + "; drain or close its work queues");
        }
    }

    <T> T bringUp(Function<BringUp, T> choice) {
        return node.useForChange(this).call(() -> choice.apply(new BringUp(node, spec)));
    }

    /**
     * Sets attributes, and with them usually the state ({@code ibv_modify_qp}).
     *
     * @throws VerbsException if the driver refuses; the message names the attributes that are missing or forbidden
     */
    public void modify(QueuePairAttributes attributes) {
        node.useForChange(this).run(() -> node.modify(attributes));
    }

    /** Returns the attributes that this type of queue pair has, less any address not yet set ({@code ibv_query_qp}). */
    public QueuePairAttributes attributes() {
        return node.useForQuery(this, "QueuePair.attributes").call(() -> node.query());
    }

    /** Asks the device for the current state. Where it does not tell, as on siw and MANA, this is the state last set. */
    public QueuePairState state() {
        return node.useForQuery(this, "QueuePair.state").call(() -> node.queryState());
    }

    /**
     * Returns to the reset state, discarding outstanding requests without completions, so as to connect anew. An SRD
     * queue pair, or any on EFA, refuses with {@link UnsupportedVerbException} once it has been active.
     */
    public void reset() {
        requireOwnQueues("reset");
        modify(QueuePairAttributes.builder().state(QueuePairState.RESET).build());
    }

    /**
     * Moves to the error state, in which every outstanding request completes as {@link CompletionStatus#FLUSHED}.
     *
     * <p>With a shared receive queue it also waits, up to the timeout, for the device to say that this queue pair will
     * take no more receives. Some devices never say so. Either way, poll the completion queue empty and then close.
     *
     * @return false if that wait timed out
     * @throws InterruptedException if the thread is interrupted
     */
    public boolean drain(Duration timeout) throws InterruptedException {
        Deadline deadline = Deadline.after(timeout);
        requireOwnQueues("drain");
        modify(QueuePairAttributes.builder().state(QueuePairState.ERROR).build());
        if (spec.sharedReceiveQueue().isEmpty()) {
            return true;
        }
        AsyncEvents events = node.context.events;
        EventPump pump = events.pump();
        return pump.await(events.signal, deadline, () -> {
                    node.requireOpen();
                    pump.drainNow();
                    if (node.lastRequestReached) {
                        return this;
                    }
                    events.check(Call.IBV_MODIFY_QP);
                    return null;
                })
                != null;
    }

    /** Has this UD queue pair receive what is sent to a group, until it is detached or closed ({@code ibv_attach_mcast}). */
    public void attachMulticast(Gid group, int lid) {
        if (node.type != QueuePairType.UD) {
            throw new IllegalStateException(node + " cannot join a multicast group; use "
                    + (node.type == QueuePairType.RAW_PACKET ? "createFlow()" : "a UD queue pair"));
        }
        if (!group.isMulticast()) {
            throw new IllegalArgumentException(group + " is not a multicast GID, which begins with ff");
        }
        node.useForChange(this).run(() -> node.groups.attach(group, Require.range("lid", lid, 0, 0xFFFF)));
    }

    /** Undoes {@link #attachMulticast} ({@code ibv_detach_mcast}). The GID alone identifies the group. */
    public void detachMulticast(Gid group, int lid) {
        node.useForChange(this).run(() -> node.groups.detach(group));
    }

    /**
     * Returns whether the bytes of an incoming send or write, or of a read's response, land in order, so that polling
     * the last byte is sound ({@code ibv_query_qp_data_in_order}).
     */
    public boolean isDataInOrder(Operation operation) {
        int opcode = opcodeOf(operation);
        return node.useForQuery(this, "QueuePair.isDataInOrder")
                .call(() -> node.fabric.verbs.queryQpDataInOrder(node.struct(), opcode, 0) != 0);
    }

    /** As {@link #isDataInOrder}, but also tells of order within blocks. */
    public DataOrder dataOrder(Operation operation) {
        return node.useForQuery(this, "QueuePair.dataOrder").call(() -> DataOrder.of(node, opcodeOf(operation), false));
    }

    /**
     * Returns the order that the device keeps, whatever the processor's: on AArch64 {@link #dataOrder} is always
     * {@code NONE}. It is for memory that a GPU polls.
     */
    public DataOrder deviceDataOrder(Operation operation) {
        return node.useForQuery(this, "QueuePair.deviceDataOrder")
                .call(() -> DataOrder.of(node, opcodeOf(operation), true));
    }

    private static int opcodeOf(Operation operation) {
        return switch (operation) {
            case SEND -> Opcodes.SEND;
            case WRITE -> Opcodes.RDMA_WRITE;
            case READ -> Opcodes.RDMA_READ;
            default ->
                throw new IllegalArgumentException("operation is " + operation + ", but must be SEND, WRITE or READ");
        };
    }

    /** Steers the frames that match a rule to this raw packet queue pair ({@code ibv_create_flow}). */
    public PacketFlow createFlow(FlowRule rule) {
        return PacketFlow.create(this, rule);
    }

    /** Paces sending; a zero means no limit, or the device's default ({@code ibv_modify_qp_rate_limit}). */
    public void limitRate(int kilobitsPerSecond, int burstBytes, int typicalPacketBytes) {
        node.useForQuery(this, "QueuePair.limitRate").runWithArena(arena -> {
            MemorySegment limit = ibv_qp_rate_limit_attr.allocate(arena);
            ibv_qp_rate_limit_attr.rate_limit(
                    limit, Require.range("kilobitsPerSecond", kilobitsPerSecond, 0, Integer.MAX_VALUE));
            ibv_qp_rate_limit_attr.max_burst_sz(limit, Require.range("burstBytes", burstBytes, 0, Integer.MAX_VALUE));
            ibv_qp_rate_limit_attr.typical_pkt_sz(
                    limit, (short) Require.range("typicalPacketBytes", typicalPacketBytes, 0, 0xFFFF));
            node.fabric.verbs.modifyQpRateLimit(node.struct(), limit);
        });
    }

    /** Returns the vendor's connection options ({@code ibv_query_ece}). */
    public Ece ece() {
        return exchangeEce(node.useForQuery(this, "QueuePair.ece"), new Ece(0, 0), node.fabric.verbs::queryEce);
    }

    /** Proposes the vendor's connection options, and returns those that the device accepted ({@code ibv_set_ece}). */
    public Ece proposeEce(Ece options) {
        return exchangeEce(node.useForChange(this), options, node.fabric.verbs::setEce);
    }

    private Ece exchangeEce(Use use, Ece given, BiConsumer<MemorySegment, MemorySegment> call) {
        return use.callWithArena(arena -> {
            MemorySegment ece = ibv_ece.allocate(arena);
            ibv_ece.vendor_id(ece, given.vendorId());
            ibv_ece.options(ece, given.options());
            call.accept(node.struct(), ece);
            return new Ece(ibv_ece.vendor_id(ece), ibv_ece.options(ece));
        });
    }

    /** Returns the {@code struct ibv_qp *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    /** Returns whether the queue pair is still open. */
    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Ends its connection, leaves its multicast groups, and destroys the queue pair ({@code ibv_destroy_qp}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "QueuePair[" + DeviceNode.describe(node) + (isOpen() ? ", last set to " + node.state : "") + "]";
    }
}
