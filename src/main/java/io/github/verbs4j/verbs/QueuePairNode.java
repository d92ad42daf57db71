package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_qp;
import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.abi.ibv_qp_init_attr;
import io.github.verbs4j.internal.binding.ExtendedPost;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.binding.Timers;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.QueuePairOwner;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_qp}. It remembers what was last set, so that posts can be checked without asking the device. */
final class QueuePairNode extends DeviceNode implements QueuePairOwner.Owned {
    /** Assumed of a peer that was not given as an endpoint. */
    static final int UNKNOWN_PEERS_READS = 1;

    final int number;
    final QueuePairType type;
    final SendQueue sends;
    final ReceiveQueue receives;
    final DirectQueuePair direct = new DirectQueuePair();
    private final @Nullable QueuePairOwner owner;
    private final Runnable destroyNative;
    private final List<CompletionQueueNode> completionQueues;
    final MulticastGroups groups = new MulticastGroups(this);

    /** As last set; the device may have moved to the error state since. */
    volatile QueuePairState state = QueuePairState.RESET;

    /** Zero until a port has been chosen. */
    volatile int port;

    volatile int psn = randomPsn();
    volatile int qkey = Endpoint.DEFAULT_QKEY;
    /** The peer's limit on reads in flight, from the endpoint that this was last pointed at. */
    volatile int peerReadLimit = UNKNOWN_PEERS_READS;

    /** The GID that peers have been told of, or that the connection uses. Null until then. */
    volatile @Nullable GidEntry sourceGid;

    /** Whether this is another creator's XRC queue pair, opened by number. */
    volatile boolean opened;

    volatile boolean lastRequestReached;
    private volatile int initiatorDepth;
    private final boolean sharesReceives;
    private final @Nullable Receivers receivers;
    private boolean destroyed;

    /** Whether a completion has shown the user that the queue pair has failed. */
    volatile boolean failureShown;

    QueuePairNode(
            ContextNode context,
            MemorySegment struct,
            @Nullable ProtectionDomainNode domain,
            QueuePairSpec granted,
            @Nullable ExtendedPost extended,
            @Nullable QueuePairOwner owner,
            Runnable destroyNative) {
        super(context, ResourceKind.QUEUE_PAIR, struct, granted.type() + " QP", ibv_qp.qp_num(struct));
        this.owner = owner;
        this.destroyNative = destroyNative;
        sharesReceives = granted.sharedReceiveQueue().isPresent();
        completionQueues = Stream.concat(
                        granted.sendCompletionQueue().stream(), granted.receiveCompletionQueue().stream())
                .map(queue -> queue.node)
                .distinct()
                .toList();
        receivers = granted.receiveCompletionQueue()
                .map(queue -> queue.node.format.receivers())
                .orElse(null);
        number = ibv_qp.qp_num(struct);
        type = granted.type();
        port = owner != null ? owner.port() : granted.port().orElse(0);
        sends = SendQueue.of(this, domain, granted, extended);
        receives = granted.hasReceiveQueue()
                ? new ReceiveQueue(
                        this,
                        Call.IBV_POST_RECV,
                        domain,
                        granted.receiveDepth(),
                        granted.receiveSges(),
                        granted.allowsCriticalPosts(),
                        "is in the RESET state" + (flushesLateReceives() ? "" : ", or has been drained")
                                + "; connect it, activate it or move it to INIT before posting receives"
                                + (flushesLateReceives() ? "" : ", or replace a drained one"))
                : new ReceiveQueue(
                        this,
                        Call.IBV_POST_RECV,
                        null,
                        0,
                        0,
                        false,
                        "has no receive queue of its own; post to "
                                + (type == QueuePairType.RAW_PACKET ? "its work queues" : "a shared receive queue"));
        if (owner != null) {
            state = QueuePairState.INIT;
            receives.ready(true);
        }
    }

    /** libefa answers a receive in the error state with a bare EINVAL. */
    private boolean flushesLateReceives() {
        return context.provider != Provider.EFA;
    }

    /** Enters the graph. The parents include its id, if it has one. */
    void join(List<Node> parents) {
        for (Node parent : parents) {
            if (parent instanceof ProtectionDomainNode domain) {
                domain.addQueue(this);
                if (type.isDatagram()) {
                    domain.addDatagramQueue(sends);
                }
            } else {
                dependOn(parent);
            }
        }
        if (type == QueuePairType.RAW_PACKET) {
            context.rawSendQueues.add(sends);
        }
        if (receivers != null) {
            receivers.add(type, number);
        }
        completionQueues.forEach(queue -> queue.health.add(this));
        AsyncEvents.track(this);
        if (owner != null) {
            owner.adopt(this);
        }
    }

    static Runnable destroyer(FabricNode fabric, MemorySegment struct, @Nullable QueuePairOwner owner) {
        return owner == null ? () -> fabric.verbs.destroyQp(struct) : owner::destroyQueuePair;
    }

    private static int randomPsn() {
        return ThreadLocalRandom.current().nextInt(Require.MAX_24_BITS + 1);
    }

    boolean isManaged() {
        return owner != null;
    }

    QueuePairAttributes query() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_qp_attr.allocate(arena);
            int mask = QueuePairField.queryable(type, context.limits);
            fabric.verbs.queryQp(struct(), attributes, mask, ibv_qp_init_attr.allocate(arena));
            if (context.provider.swapsQueriedDepths()) {
                byte responderResources = ibv_qp_attr.max_rd_atomic(attributes);
                ibv_qp_attr.max_rd_atomic(attributes, ibv_qp_attr.max_dest_rd_atomic(attributes));
                ibv_qp_attr.max_dest_rd_atomic(attributes, responderResources);
            }
            // Only verbs4j resets a queue pair or sets its depth. siw reports no state, and irdma and cxgb4 no depth.
            if (ibv_qp_attr.qp_state(attributes) == QueuePairState.RESET.code) {
                ibv_qp_attr.qp_state(attributes, state.code);
            }
            if (ibv_qp_attr.max_rd_atomic(attributes) == 0) {
                ibv_qp_attr.max_rd_atomic(attributes, (byte) initiatorDepth);
            }
            return QueuePairAttributes.read(attributes, mask);
        }
    }

    QueuePairState queryState() {
        try {
            return query().state();
        } catch (UnsupportedVerbException e) {
            // MANA has no query.
            return state;
        }
    }

    @Override
    public boolean hasFailed() {
        return state != QueuePairState.ERROR && isInError();
    }

    /** Asks the device, and takes a failure to answer for no. */
    boolean isInError() {
        try {
            return use().tryCall(this::queryState) == QueuePairState.ERROR;
        } catch (VerbsException unanswered) {
            return false;
        }
    }

    /** After a post was refused: whether a handshake, which another thread was in, has since made the queue pair ready. */
    boolean hasBecomeReady() {
        if (owner == null) {
            return false;
        }
        if (state == QueuePairState.INIT) {
            useForChange(this).tryRun(owner::awaitCalls);
        }
        return state == QueuePairState.READY_TO_SEND;
    }

    void modify(QueuePairAttributes given) {
        QueuePairAttributes attributes = given.followsPeer
                ? given.toBuilder().initiatorDepth(peerReadLimit).build()
                : given;
        boolean resets = attributes.has(QueuePairField.STATE) && attributes.state() == QueuePairState.RESET;
        if (opened && resets) {
            // mlx5 would clear a doorbell record that an opened queue pair does not have.
            throw new IllegalStateException(this + " was opened by number; only its creator can reset it");
        }
        completionQueues.forEach(queue -> queue.poller.releaseProvidersLock());
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment changes = attributes.toNative(arena, context);
            // Providers clear their rings on a reset without taking their own locks.
            excludingPosts(() -> {
                boolean sending =
                        attributes.has(QueuePairField.STATE) && attributes.state() == QueuePairState.READY_TO_SEND;
                long messageLimit = sending ? SendRules.messageLimit(context, type, port) : 0;
                GidEntry source = sourceOf(attributes);
                Runnable call = () -> fabric.verbs.modifyQp(struct(), changes, attributes.mask());
                if (resets) {
                    context.staleCompletions.requireResettable(this);
                    CompletionQueueNode.excludingPolls(completionQueues, call).run();
                    direct.reset();
                } else {
                    call.run();
                }
                sourceGid = source;
                remember(attributes);
                if (sending) {
                    sends.open(messageLimit, initiatorDepth > 0);
                }
            });
        } catch (VerbsException e) {
            throw e.errno() == Errno.EINVAL.code() ? QueuePairField.explainRefusal(this, e, attributes) : e;
        }
    }

    /** Keeps {@link QueuePair#endpoint} true of a queue pair that is connected before its peer is told of it. */
    private @Nullable GidEntry sourceOf(QueuePairAttributes attributes) {
        if (sourceGid != null
                || !attributes.has(QueuePairField.ADDRESS)
                || attributes.address().sourceGidIndex().isEmpty()) {
            return sourceGid;
        }
        PortAttributes from = context.queries.port(attributes.address().port());
        return from.linkLayer() == LinkLayer.ETHERNET
                ? context.queries
                        .gid(from, attributes.address().sourceGidIndex().getAsInt())
                        .orElse(null)
                : null;
    }

    private void remember(QueuePairAttributes applied) {
        if (applied.has(QueuePairField.PEER_QUEUE_PAIR_NUMBER)) {
            peerReadLimit = applied.peerReadLimit;
        }
        if (applied.has(QueuePairField.PORT)) {
            port = applied.port();
        }
        if (applied.has(QueuePairField.QKEY)) {
            qkey = applied.qkey();
        }
        if (applied.has(QueuePairField.SEND_PSN)) {
            psn = applied.sendPsn();
        }
        if (applied.has(QueuePairField.INITIATOR_DEPTH)) {
            initiatorDepth = applied.initiatorDepth();
        }
        if (applied.has(QueuePairField.STATE)) {
            state = applied.state();
            if (state != QueuePairState.ERROR) {
                failureShown = false;
                completionQueues.forEach(queue -> queue.health.setFailed(this, false));
            }
            receives.ready(state != QueuePairState.RESET && (state != QueuePairState.ERROR || flushesLateReceives()));
            if (state == QueuePairState.ERROR && !context.provider.flushesLateSends()) {
                sends.shut();
            }
            if (state == QueuePairState.RESET) {
                sends.shut();
                // A new sequence keeps stray packets of the old connection out of the next.
                psn = randomPsn();
                lastRequestReached = false;
                sourceGid = null;
                initiatorDepth = 0;
                peerReadLimit = UNKNOWN_PEERS_READS;
            }
        }
    }

    private void excludingPosts(Runnable action) {
        sends.runIfOpen(() -> receives.runIfOpen(action));
    }

    @Override
    public void connected(int negotiatedDepth) {
        whileOpen(() -> {
            if (context.device.transport() == Transport.INFINIBAND
                    && context.provider.allowsModifyWhileSending()
                    && (type == QueuePairType.RC || type == QueuePairType.XRC_RECEIVE)) {
                shortenRnrTimer();
            }
            int depth = type == QueuePairType.RC || type == QueuePairType.XRC_SEND
                    ? Math.min(negotiatedDepth, context.limits.maxInitiatorDepth())
                    : 0;
            long messageLimit = SendRules.messageLimit(context, type, port);
            excludingPosts(() -> {
                initiatorDepth = depth;
                state = QueuePairState.READY_TO_SEND;
                sends.open(messageLimit, depth > 0);
            });
        });
    }

    private void whileOpen(Runnable action) {
        try {
            use().tryRun(action);
        } catch (ClosedResourceException closedMeanwhile) {
            // Its owner hears of the close, and there is nothing left to prepare.
        }
    }

    /** The connection manager sets an RNR timer of 655 ms, so a receive posted a moment late would cost that long. */
    private void shortenRnrTimer() {
        QueuePairAttributes shorter = QueuePairAttributes.builder()
                .state(QueuePairState.READY_TO_SEND)
                .minRnrTimerCode(Timers.DEFAULT_RNR_CODE)
                .build();
        try (Arena arena = Arena.ofConfined()) {
            fabric.verbs.modifyQp(struct(), shorter.toNative(arena, context), shorter.mask());
        } catch (VerbsException e) {
            // The queue pair keeps its long RNR timer, or has failed meanwhile.
        }
    }

    @Override
    public void disconnected() {
        state = QueuePairState.ERROR;
        if (!context.provider.flushesLateSends()) {
            whileOpen(() -> excludingPosts(sends::shut));
        }
        collectIfUnneeded();
    }

    @Override
    void onEvent(AsyncEventType event) {
        switch (event) {
            case LAST_REQUEST_REACHED -> lastRequestReached = true;
            case QP_FATAL, SRQ_ERROR -> {
                tellOwner(false, "the device reported " + event);
                // While its shared receives last, a wait for them is not in vain: a new queue pair can take them.
                if (!sharesReceives || event == AsyncEventType.SRQ_ERROR) {
                    completionQueues.forEach(queue -> queue.health.setFailed(this, true));
                }
            }
            // A peer can cause the first two. They flush the queue pair, so nobody waits for a request in vain.
            case QP_ACCESS_ERROR, QP_REQUEST_ERROR, CQ_ERROR, DEVICE_FATAL ->
                tellOwner(event == AsyncEventType.DEVICE_FATAL, "the device reported " + event);
            default -> {}
        }
    }

    /** A request that fails has failed its queue pair, and no async event says so. A flush has some other cause. */
    void requestFailed(CompletionStatus status) {
        if (!failureShown) {
            failureShown = true;
            completionQueues.forEach(queue -> queue.health.setFailed(this, false));
        }
        if (status != CompletionStatus.FLUSHED) {
            tellOwner(false, "a request completed with " + status);
        }
    }

    private void tellOwner(boolean withDevice, String detail) {
        if (owner != null && isOpen()) {
            owner.failed(withDevice, detail);
        }
    }

    /** A queue pair that is up stays, because a peer may be sending, reading or writing through it. */
    @Override
    protected boolean isStillNeeded() {
        return (type == QueuePairType.XRC_RECEIVE && owner == null)
                || (state != QueuePairState.RESET && state != QueuePairState.INIT && state != QueuePairState.ERROR);
    }

    @Override
    protected void beginClosing() {
        sends.close();
        context.rawSendQueues.remove(sends);
        receives.close();
        context.events.signal.raise();
    }

    @Override
    protected void destroy() {
        if (!destroyed) {
            destroyInDevice();
            destroyed = true;
        }
        direct.detach();
    }

    private void destroyInDevice() {
        if (receivers != null && type == QueuePairType.SRD) {
            receivers.removeSrd(number);
        }
        AsyncEvents.forget(this);
        completionQueues.forEach(queue -> queue.poller.releaseProvidersLock());
        VerbsException notDetached = groups.detachAll();
        try {
            destroyNative.run();
        } catch (VerbsException e) {
            throw notDetached != null && e.errno() == Errno.EBUSY.code() ? notDetached : e;
        }
    }
}
