package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_WQS_RDY;
import static io.github.verbs4j.internal.abi.Abi.IBV_WQT_RQ;
import static io.github.verbs4j.internal.abi.Abi.IBV_WQ_ATTR_STATE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WQ_FLAGS_CVLAN_STRIPPING;
import static io.github.verbs4j.internal.abi.Abi.IBV_WQ_INIT_ATTR_FLAGS;

import io.github.verbs4j.internal.abi.ibv_wq;
import io.github.verbs4j.internal.abi.ibv_wq_attr;
import io.github.verbs4j.internal.abi.ibv_wq_init_attr;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;

/** An {@code ibv_wq}. */
final class ReceiveWorkQueueNode extends DeviceNode {
    final int number;
    final ProtectionDomainNode domain;
    final ReceiveQueue receives;

    private final CompletionQueueNode completions;

    private ReceiveWorkQueueNode(
            ProtectionDomainNode domain, CompletionQueueNode completions, MemorySegment struct, MemorySegment granted) {
        super(domain.context, ResourceKind.WORK_QUEUE, struct, "WQ", ibv_wq.wq_num(struct));
        this.domain = domain;
        this.completions = completions;

        number = ibv_wq.wq_num(struct);
        receives = new ReceiveQueue(
                this,
                Call.IBV_POST_WQ_RECV,
                domain,
                ibv_wq_init_attr.max_wr(granted),
                ibv_wq_init_attr.max_sge(granted),
                !completions.poller.holdsLockInJava(),
                "is not ready");
        domain.addQueue(this);
        dependOn(completions);
        completions.format.receivers().add(QueuePairType.RAW_PACKET, number);
        completions.health.addWorkQueue(this);
        AsyncEvents.track(this);
        moveTo(IBV_WQS_RDY());
        receives.ready(true);
    }

    /** The domain and the completion queue must be in use. */
    static <T> T create(
            ProtectionDomainNode domain,
            CompletionQueueNode completions,
            int depth,
            int sges,
            boolean stripVlan,
            Function<ReceiveWorkQueueNode, T> wrap) {
        ContextNode context = domain.context;
        completions.requireContext(context);
        DirectPath.refuse(completions, Call.IBV_CREATE_WQ, "work queues");
        Require.range("depth", depth, 1, Integer.MAX_VALUE);
        Require.range("sges", sges, 1, Integer.MAX_VALUE);
        RawFrames.requireOffloads(context, stripVlan, 0, Call.IBV_CREATE_WQ);
        context.requireAtMost("depth", depth, context.limits.maxQueueDepth());
        context.requireAtMost("sges", sges, context.limits.maxSges());

        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_wq_init_attr.allocate(arena);
            ibv_wq_init_attr.wq_type(attributes, IBV_WQT_RQ());
            ibv_wq_init_attr.max_wr(attributes, depth);
            ibv_wq_init_attr.max_sge(attributes, sges);
            ibv_wq_init_attr.pd(attributes, domain.struct());
            ibv_wq_init_attr.cq(attributes, completions.struct());
            if (stripVlan) {
                ibv_wq_init_attr.comp_mask(attributes, IBV_WQ_INIT_ATTR_FLAGS());
                ibv_wq_init_attr.create_flags(attributes, IBV_WQ_FLAGS_CVLAN_STRIPPING());
            }
            return Creation.of(
                    List.of(domain, completions),
                    () -> createNative(context, attributes),
                    struct -> destroy(completions, struct),
                    struct -> wrap.apply(new ReceiveWorkQueueNode(domain, completions, struct, attributes)));
        }
    }

    private static MemorySegment createNative(ContextNode context, MemorySegment attributes) {
        try {
            // The header's wrapper then zeroes some fields, which every provider has zeroed already.
            return context.fabric.verbs.createWq(context.struct(), attributes);
        } catch (UnsupportedVerbException e) {
            boolean raw = context.limits.has(DeviceCapability.RAW_PACKET);
            throw VerbsErrors.because(
                    e,
                    context.device.name()
                            + (raw
                                    ? " has no work queues; steer frames to raw packet queue pairs instead"
                                    : " has no work queues, and no raw packets at all; they need an Ethernet card, such as a ConnectX"));
        }
    }

    /** mlx5 rewrites the completion queue when a work queue becomes ready, as it does when one is destroyed. */
    void moveTo(int state) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment changes = ibv_wq_attr.allocate(arena);
            ibv_wq_attr.attr_mask(changes, IBV_WQ_ATTR_STATE());
            ibv_wq_attr.wq_state(changes, state);
            withoutPolls(completions, () -> fabric.verbs.modifyWq(struct(), changes));
        }
    }

    private static void withoutPolls(CompletionQueueNode completions, Runnable call) {
        completions.poller.releaseProvidersLock();
        CompletionQueueNode.excludingPolls(List.of(completions), call).run();
    }

    private static void destroy(CompletionQueueNode completions, MemorySegment struct) {
        withoutPolls(completions, () -> completions.fabric.verbs.destroyWq(struct));
    }

    @Override
    void onEvent(AsyncEventType type) {
        if (type == AsyncEventType.WORK_QUEUE_FATAL) {
            completions.health.setFailed(this);
        }
    }

    @Override
    protected void beginClosing() {
        receives.close();
        completions.health.removeWorkQueue(this);
    }

    @Override
    protected void destroy() {
        AsyncEvents.forget(this);
        destroy(completions, struct());
    }
}
