package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_LIMIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_MAX_WR;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.verbs4j.internal.abi.ibv_srq_attr;
import io.github.verbs4j.internal.calls.Call;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;

/**
 * Receives that any of several queue pairs may fill ({@code struct ibv_srq}). A completion's queue pair number tells
 * which did. They are not flushed when a queue pair fails.
 *
 * <p>Thread-safe, and cheapest when one thread does the posting. Closing it closes the queue pairs that use it.
 */
public final class SharedReceiveQueue implements RdmaResource {
    final SharedReceiveQueueNode node;
    private final ReceiveQueue receives;
    private final ProtectionDomain domain;

    @SuppressWarnings("UnusedVariable") // Keeps an XRC queue's domain and CQ reachable.
    private final List<Object> parents;

    SharedReceiveQueue(ProtectionDomain domain, SharedReceiveQueueNode node, List<Object> parents) {
        this.domain = domain;
        this.node = node;
        this.parents = parents;
        receives = node.receives;
        node.collectAfter(this);
    }

    /** Returns the domain that this queue was made from, which its buffers must be in. */
    public ProtectionDomain protectionDomain() {
        return domain;
    }

    /**
     * Posts a receive ({@code ibv_post_srq_recv}).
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

    /** Posts part of an array in one call, and returns how many there was room for. */
    public int tryPost(ReceiveRequest[] requests, int offset, int count) {
        try {
            return receives.post(requests, offset, count);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Returns how many receives can be outstanding, which may be more than was asked for. */
    public int depth() {
        return receives.depth;
    }

    /** Returns how many buffers one receive can have. */
    public int sges() {
        return receives.maxSges;
    }

    /** Returns the armed limit, or zero if none is armed ({@code ibv_query_srq}). */
    public int limit() {
        return node.useForQuery(this, "SharedReceiveQueue.limit").call(() -> ibv_srq_attr.srq_limit(node.query()));
    }

    /** Asks for one {@link AsyncEventType#SRQ_LIMIT_REACHED} when fewer than this many receives remain ({@code ibv_modify_srq}). */
    public void armLimit(int limit) {
        node.useForQuery(this, "SharedReceiveQueue.armLimit").run(() -> node.modify(IBV_SRQ_LIMIT(), limit));
    }

    /** Changes the depth, to no less than the receives now posted ({@code ibv_modify_srq}). */
    public void resize(int depth) {
        node.useForChange(this).run(() -> {
            if (!node.context.limits.has(DeviceCapability.RESIZE_SRQ)) {
                throw node.context.unsupported(
                        Call.IBV_MODIFY_SRQ, "cannot resize a shared receive queue; create it large enough");
            }
            node.modify(IBV_SRQ_MAX_WR(), depth);
        });
    }

    /**
     * Returns the number that XRC senders give to {@link SendRequest#toSrq} ({@code ibv_get_srq_num}).
     *
     * @throws IllegalStateException if this is not an XRC queue
     */
    public int number() {
        return node.useForQuery(this, "SharedReceiveQueue.number").callWithArena(arena -> {
            if (!node.xrc) {
                throw new IllegalStateException(node + " has no number; only queues from createXrcSrq do");
            }
            MemorySegment number = arena.allocate(JAVA_INT);
            node.fabric.verbs.getSrqNum(node.struct(), number);
            return number.get(JAVA_INT, 0);
        });
    }

    /** Returns the {@code struct ibv_srq *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes the queue pairs that use this queue, and then the queue ({@code ibv_destroy_srq}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "SharedReceiveQueue[" + DeviceNode.describe(node) + ", depth " + depth() + (node.xrc ? ", XRC]" : "]");
    }
}
