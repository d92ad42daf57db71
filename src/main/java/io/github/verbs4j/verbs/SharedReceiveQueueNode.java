package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_SRQT_XRC;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_INIT_ATTR_CQ;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_INIT_ATTR_PD;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_INIT_ATTR_TYPE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_INIT_ATTR_XRCD;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_MAX_WR;

import io.github.verbs4j.internal.abi.ibv_srq;
import io.github.verbs4j.internal.abi.ibv_srq_attr;
import io.github.verbs4j.internal.abi.ibv_srq_init_attr;
import io.github.verbs4j.internal.abi.ibv_srq_init_attr_ex;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.mlx5.ReceiveRing;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_srq}. */
final class SharedReceiveQueueNode extends DeviceNode {
    final ProtectionDomainNode domain;
    final ReceiveQueue receives;
    final boolean xrc;
    private final @Nullable CompletionQueueNode completions;

    // The path that the first queue pair settled. Guarded by the monitor.
    private boolean settled;
    private boolean prefersDirect;
    private @Nullable ReceiveRing ring;

    private SharedReceiveQueueNode(
            ProtectionDomainNode domain,
            MemorySegment struct,
            MemorySegment granted,
            @Nullable CompletionQueueNode completions) {
        super(domain.context, ResourceKind.SHARED_RECEIVE_QUEUE, struct, "SRQ", ibv_srq.handle(struct));
        this.domain = domain;
        this.completions = completions;
        xrc = completions != null;
        receives = new ReceiveQueue(
                this,
                Call.IBV_POST_SRQ_RECV,
                domain,
                grantedDepth(granted),
                ibv_srq_attr.max_sge(granted),
                true,
                "is not ready");
        receives.ready(true);
        domain.addQueue(this);
        AsyncEvents.track(this);
    }

    private int grantedDepth(MemorySegment granted) {
        try {
            return ibv_srq_attr.max_wr(context.provider.reportsDepthsOnlyToQueries() ? query() : granted);
        } catch (VerbsException e) {
            // siw has no such query, and rounds up to a power of two.
            int asked = ibv_srq_attr.max_wr(granted);
            return context.provider == Provider.SIW ? Integer.highestOneBit(2 * asked - 1) : asked;
        }
    }

    static SharedReceiveQueueNode create(ProtectionDomainNode domain, int depth, int sges) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_srq_init_attr.allocate(arena);
            MemorySegment sizes = writeSizes(domain.context, ibv_srq_init_attr.attr(attributes), depth, sges);
            return Creation.of(
                    List.of(domain),
                    () -> domain.fabric.verbs.createSrq(domain.struct(), attributes),
                    domain.fabric.verbs::destroySrq,
                    struct -> new SharedReceiveQueueNode(domain, struct, sizes, null));
        }
    }

    static SharedReceiveQueueNode createXrc(
            ProtectionDomainNode domain, DeviceNode xrcDomain, CompletionQueueNode completions, int depth, int sges) {
        xrcDomain.requireContext(domain.context);
        completions.requireContext(domain.context);
        DirectPath.refuse(completions, Call.IBV_CREATE_SRQ_EX, "XRC");
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_srq_init_attr_ex.allocate(arena);
            MemorySegment sizes = writeSizes(domain.context, ibv_srq_init_attr_ex.attr(attributes), depth, sges);
            ibv_srq_init_attr_ex.comp_mask(
                    attributes,
                    IBV_SRQ_INIT_ATTR_TYPE()
                            | IBV_SRQ_INIT_ATTR_PD()
                            | IBV_SRQ_INIT_ATTR_XRCD()
                            | IBV_SRQ_INIT_ATTR_CQ());
            ibv_srq_init_attr_ex.srq_type(attributes, IBV_SRQT_XRC());
            ibv_srq_init_attr_ex.pd(attributes, domain.struct());
            ibv_srq_init_attr_ex.xrcd(attributes, xrcDomain.struct());
            ibv_srq_init_attr_ex.cq(attributes, completions.struct());
            return Creation.of(
                    List.of(domain, xrcDomain, completions),
                    () -> domain.fabric.verbs.createSrqEx(domain.context.struct(), attributes),
                    domain.fabric.verbs::destroySrq,
                    struct -> {
                        SharedReceiveQueueNode node = new SharedReceiveQueueNode(domain, struct, sizes, completions);
                        node.dependOn(xrcDomain);
                        node.dependOn(completions);
                        return node;
                    });
        }
    }

    private static MemorySegment writeSizes(ContextNode context, MemorySegment sizes, int depth, int sges) {
        if (context.limits.maxSharedReceiveQueues() == 0) {
            throw context.unsupported(
                    Call.IBV_CREATE_SRQ, "has no shared receive queues; give each queue pair receives of its own");
        }
        Require.range("sges", sges, 1, Integer.MAX_VALUE);
        context.requireAtMost("sges", sges, context.limits.maxSrqSges());
        ibv_srq_attr.max_wr(sizes, requireDepth(context, depth));
        ibv_srq_attr.max_sge(sizes, sges);
        return sizes;
    }

    private static int requireDepth(ContextNode context, int depth) {
        Require.range("depth", depth, 1, Integer.MAX_VALUE);
        context.requireAtMost("depth", depth, context.limits.maxSrqDepth());
        return depth;
    }

    /**
     * Admits a new queue pair whose receives complete on a queue, and returns the ring if that is direct. Only one side,
     * Java or the provider, can keep the list of free entries.
     */
    synchronized @Nullable ReceiveRing ringFor(CompletionQueueNode queue) {
        if (!settled) {
            ring = receives.settlePath(queue.ring != null);
            prefersDirect = queue.prefersDirect;
            settled = true;
        }
        if (queue.prefersDirect != prefersDirect) {
            throw VerbsErrors.unsupported(
                    Call.IBV_CREATE_QP,
                    this + " already serves a completion queue " + (prefersDirect ? "with" : "without")
                            + " direct(true), and on every device cannot serve both kinds; make a second shared receive queue");
        }
        if ((queue.ring == null) != (ring == null)) {
            throw VerbsErrors.unsupported(
                    Call.IBV_CREATE_QP,
                    this + " has the " + (ring == null ? "classic" : "direct") + " path and " + queue
                            + " has not, as one of them could not be direct; give that queue a shared receive queue of its own");
        }
        return ring;
    }

    private synchronized boolean servesDirectQueues() {
        return prefersDirect;
    }

    /** Returns a copy of the {@code ibv_srq_attr}. */
    MemorySegment query() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_srq_attr.allocate(arena);
            fabric.verbs.querySrq(struct(), attributes);
            return Memory.copyToHeap(attributes);
        }
    }

    /**
     * Holds the guard, because the provider keeps its lock during the system call. A critical post that spun on that
     * lock would stall the whole JVM.
     */
    void modify(int mask, int value) {
        boolean resizing = mask == IBV_SRQ_MAX_WR();
        if (resizing && servesDirectQueues()) {
            throw DirectPath.leftOut(Call.IBV_MODIFY_SRQ, "resizing its shared receive queues");
        }
        receives.runIfOpen(() -> {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment attributes = ibv_srq_attr.allocate(arena);
                if (resizing) {
                    ibv_srq_attr.max_wr(attributes, requireDepth(context, value));
                } else {
                    ibv_srq_attr.srq_limit(attributes, Require.range("limit", value, 0, receives.depth));
                }
                fabric.verbs.modifySrq(struct(), attributes, mask);
                if (resizing) {
                    receives.depth = Math.max(value, ibv_srq_attr.max_wr(query()));
                }
            }
        });
    }

    @Override
    void onEvent(AsyncEventType type) {
        if (type == AsyncEventType.SRQ_ERROR) {
            tellDependents(this, type);
        }
    }

    /** XRC senders reach it by number, with no local queue pair depending on it. */
    @Override
    protected boolean isStillNeeded() {
        return xrc;
    }

    @Override
    protected void beginClosing() {
        receives.close();
    }

    @Override
    protected void destroy() {
        AsyncEvents.forget(this);
        Runnable destroy = () -> fabric.verbs.destroySrq(struct());
        // Polls must be kept out: mlx5 frees memory that they read, without taking the lock of the CQ.
        if (completions == null) {
            destroy.run();
        } else {
            completions.poller.releaseProvidersLock();
            completions.poller.exclusively(destroy);
        }
    }
}
