package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_CQ_INIT_ATTR_MASK_FLAGS;
import static io.github.verbs4j.internal.abi.Abi.IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_SL;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_SLID;

import io.github.verbs4j.internal.abi.ibv_cq;
import io.github.verbs4j.internal.abi.ibv_cq_init_attr_ex;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.ContextOps;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.lifetime.Use;
import io.github.verbs4j.internal.mlx5.CompletionRing;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_cq}, and waiting on it. */
final class CompletionQueueNode extends DeviceNode {
    private static final Duration POLLING_INTERVAL = Duration.ofMillis(1);

    final Signal signal = new Signal();
    /** False on a device with no completion interrupts, where a wait polls at intervals. */
    private volatile boolean notifies;

    final CompletionChannelNode channel;
    final CompletionFormat format;
    final Poller poller;
    final QueueHealth health = new QueueHealth(this);
    private final long notifier;
    volatile int capacity;

    /** Whether its specification asks for the direct path. It then leaves out the same things on either path. */
    final boolean prefersDirect;

    /** Null on the classic path. Used under the poller's guard. */
    final @Nullable CompletionRing ring;

    /**
     * The register that a direct queue's queue pairs share once they get none of their own, since they cannot be
     * classic.
     */
    final @Nullable ThreadDomainNode spareRegister;

    final @Nullable String whyNotDirect;

    /** Whether the provider polls without its lock. */
    final boolean unlocked;

    /** A queue is direct if it is given a spare register, and otherwise is given the reason. */
    private record Path(
            @Nullable ThreadDomainNode spareRegister,
            @Nullable String whyNotDirect) {}

    private CompletionQueueNode(
            CompletionChannelNode channel,
            MemorySegment struct,
            CompletionQueueSpec spec,
            long fields,
            boolean notifies,
            Path path) {
        super(channel.context, ResourceKind.COMPLETION_QUEUE, struct, "CQ", ibv_cq.handle(struct));
        this.channel = channel;
        this.notifies = notifies;
        prefersDirect = spec.direct();
        spareRegister = path.spareRegister;
        whyNotDirect = path.whyNotDirect;
        ring = spareRegister == null ? null : context.direct.rings().completions(struct);
        unlocked = isUnlocked(context, spec);
        format = new CompletionFormat(fields, context.provider.invalidatedFlag(), context.provider.writesEveryLength());
        poller = new Poller(this, format);
        // Never critical: a thread that arms a queue is about to sleep.
        notifier = context.keyOf(Call.IBV_REQ_NOTIFY_CQ, false);
        capacity = ibv_cq.cqe(struct);
        channel.add(this);
        if (spareRegister != null) {
            dependOn(spareRegister);
        }
        AsyncEvents.track(this);
        health.review();
    }

    static CompletionQueueNode create(CompletionChannelNode channel, CompletionQueueSpec spec) {
        if (spec.direct() && spec.extended()) {
            throw DirectPath.leftOut(Call.IBV_CREATE_CQ_EX, "extended(true), timestamps and tags");
        }
        if ((spec.timestamps() || spec.wallClock()) && channel.context.limits.timestampMask() == 0) {
            throw channel.context.unsupported(
                    Call.IBV_CREATE_CQ_EX, "has no completion timestamps; read System.nanoTime() as you poll");
        }
        DirectPath direct = channel.context.direct;
        Optional<String> unsupportedReason = spec.direct()
                ? direct.findUnsupportedReason()
                : Optional.of("its CompletionQueueSpec does not ask for direct(true)");
        try {
            return unsupportedReason.isEmpty()
                    ? createDirect(channel, spec)
                    : create(channel, spec, new Path(null, unsupportedReason.get()));
        } catch (VerbsException e) {
            if (!DirectPath.lacksRegister(e)) {
                throw e;
            }
            return create(channel, spec, new Path(null, direct.noRegister(e)));
        }
    }

    /** Makes a direct queue without asking whether the path works. */
    static CompletionQueueNode createDirect(CompletionChannelNode channel, CompletionQueueSpec spec) {
        channel.context.events.watch();
        return create(channel, spec, true, new Path(ThreadDomainNode.create(channel.context, true), null));
    }

    private static CompletionQueueNode create(CompletionChannelNode channel, CompletionQueueSpec spec, Path path) {
        channel.context.events.watch();
        try {
            return create(channel, spec, true, path);
        } catch (UnsupportedVerbException e) {
            // Some EFA devices refuse any channel.
            if (channel.usersOwn) {
                throw e;
            }
            return create(channel, spec, false, path);
        }
    }

    /** Other providers' locks also guard what a poll shares with posts, which may run on another thread. */
    private static boolean isUnlocked(ContextNode context, CompletionQueueSpec spec) {
        return spec.singleThreaded() && spec.extended() && context.provider == Provider.MLX5;
    }

    private static CompletionQueueNode create(
            CompletionChannelNode channel, CompletionQueueSpec spec, boolean notifies, Path path) {
        ContextNode context = channel.context;
        MemorySegment channelStruct = notifies ? channel.struct() : MemorySegment.NULL;
        if (!spec.extended()) {
            return Creation.of(
                    path.spareRegister == null ? List.of(channel) : List.of(channel, path.spareRegister),
                    () -> context.fabric.verbs.createCq(
                            context.struct(), spec.capacity(), MemorySegment.NULL, channelStruct, spec.vector()),
                    context.fabric.verbs::destroyCq,
                    struct -> new CompletionQueueNode(channel, struct, spec, 0, notifies, path));
        }

        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_cq_init_attr_ex.allocate(arena);
            ibv_cq_init_attr_ex.cqe(attributes, spec.capacity());
            ibv_cq_init_attr_ex.channel(attributes, channelStruct);
            ibv_cq_init_attr_ex.comp_vector(attributes, spec.vector());
            ibv_cq_init_attr_ex.wc_flags(attributes, spec.fields());
            if (isUnlocked(context, spec)) {
                ibv_cq_init_attr_ex.comp_mask(attributes, IBV_CQ_INIT_ATTR_MASK_FLAGS());
                ibv_cq_init_attr_ex.flags(attributes, IBV_CREATE_CQ_ATTR_SINGLE_THREADED());
            }
            return Creation.of(
                    List.of(channel),
                    () -> createExtended(context, attributes, spec.timestamps()),
                    context.fabric.verbs::destroyCq,
                    struct -> new CompletionQueueNode(
                            channel, struct, spec, ibv_cq_init_attr_ex.wc_flags(attributes), notifies, path));
        }
    }

    /** Leaves the fields that it was given in the attributes. */
    private static MemorySegment createExtended(ContextNode context, MemorySegment attributes, boolean timestamps) {
        try {
            return context.fabric.verbs.createCqEx(context.struct(), attributes);
        } catch (UnsupportedVerbException e) {
            if (!timestamps) {
                throw e;
            }
            // mlx4 keeps a timestamp in the place of these two fields.
            ibv_cq_init_attr_ex.wc_flags(
                    attributes,
                    ibv_cq_init_attr_ex.wc_flags(attributes) & ~(IBV_WC_EX_WITH_SLID() | IBV_WC_EX_WITH_SL()));
            return context.fabric.verbs.createCqEx(context.struct(), attributes);
        }
    }

    /** Polls until something comes or the deadline passes, and sleeps in between. */
    int await(CompletionHandler handler, int limit, Deadline deadline) throws InterruptedException {
        while (true) {
            Signal.checkInterrupt();
            int count = poller.poll(handler, limit);
            if (count > 0 || deadline.hasExpired()) {
                return count;
            }
            long ticket = signal.ticket();
            if (!notifies) {
                signal.await(ticket, Deadline.after(POLLING_INTERVAL));
                continue;
            }
            if (!channel.usersOwn) {
                channel.pump.runPermanently();
            }
            try {
                arm(false);
            } catch (UnsupportedVerbException e) {
                // Before rdma-core 38, efa accepts a channel and cannot arm.
                notifies = false;
                continue;
            } catch (VerbsException e) {
                // A device that has failed refuses to arm, and the health says more.
                health.check(Call.IBV_REQ_NOTIFY_CQ);
                throw e;
            }
            // Arming covers only later completions, so look once more.
            count = poller.poll(handler, limit);
            if (count > 0) {
                return count;
            }
            sleep(ticket, deadline);
        }
    }

    private void sleep(long ticket, Deadline deadline) throws InterruptedException {
        channel.pump.check();
        channel.pump.retain();
        try {
            signal.await(ticket, deadline);
        } finally {
            channel.pump.release();
        }
    }

    void arm(boolean solicitedOnly) {
        if (!notifies) {
            // libefa would ring a doorbell that such a queue does not have.
            throw VerbsErrors.failure(Call.IBV_REQ_NOTIFY_CQ, Errno.EOPNOTSUPP.code());
        }
        int result = 0;
        synchronized (poller) {
            poller.admit();
            if (ring != null) {
                ring.arm(solicitedOnly);
            } else {
                result = ContextOps.reqNotifyCq(notifier, address(), solicitedOnly ? 1 : 0);
            }
        }
        if (result != 0) {
            throw VerbsErrors.failure(Call.IBV_REQ_NOTIFY_CQ, Math.abs(result));
        }
    }

    /**
     * Holds the guard, because the provider keeps its lock during the system call. A critical poll that spun on that
     * lock would stall the whole JVM.
     */
    void resize(int entries) {
        poller.releaseProvidersLock();
        poller.runIfOpen(() -> {
            fabric.verbs.resizeCq(struct(), entries);
            capacity = ibv_cq.cqe(struct());
        });
    }

    /**
     * Wraps a call in which the provider removes a queue's completions from these completion queues, so that it runs
     * while nobody polls those that need that. One is an unlocked queue. The other is one of two whose poll holds its
     * lock across Java code: mlx5 would wait for that lock while it held the other's, on which a critical call could
     * spin and stall the JVM.
     */
    static Runnable excludingPolls(List<CompletionQueueNode> queues, Runnable call) {
        List<CompletionQueueNode> ordered = queues.stream()
                .distinct()
                .sorted(Comparator.comparingLong(Node::address))
                .toList();
        Runnable wrapped = call;
        for (CompletionQueueNode queue : ordered) {
            if (queue.unlocked || (ordered.size() > 1 && queue.poller.holdsLockInJava())) {
                Runnable inner = wrapped;
                wrapped = () -> queue.poller.exclusively(inner);
            }
        }
        return wrapped;
    }

    void requestFailed(CompletionView completion) {
        QueuePairNode queuePair = health.find(completion.queuePairNumber());
        if (queuePair == null || (queuePair.failureShown && completion.status() == CompletionStatus.FLUSHED)) {
            return;
        }
        // An SRD queue pair survives its failed requests.
        Use use = queuePair.failureShown ? queuePair.useForQuery(this, "requestFailed") : queuePair.useForChange(this);
        use.tryRun(() -> {
            if (queuePair.failureShown || !health.mayBeStale(queuePair.number) || queuePair.isInError()) {
                queuePair.requestFailed(completion.status());
            }
        });
    }

    @Override
    void onEvent(AsyncEventType type) {
        if (type == AsyncEventType.CQ_ERROR) {
            health.overran();
            tellDependents(this, type);
        } else {
            health.review();
        }
    }

    @Override
    protected void dependentGone(Node dependent) {
        if (dependent instanceof QueuePairNode queuePair) {
            health.remove(queuePair);
        }
    }

    @Override
    protected void beginClosing() {
        poller.close();
        signal.raise();
    }

    @Override
    protected void destroy() {
        AsyncEvents.forget(this);
        channel.pump.acknowledgeFetched();
        poller.releaseProvidersLock();
        fabric.verbs.destroyCq(struct());
    }
}
