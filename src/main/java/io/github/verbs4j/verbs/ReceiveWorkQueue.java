package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_WQS_ERR;

import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;

/**
 * A receive queue that stands alone ({@code struct ibv_wq}), so that {@link ProtectionDomain#createRssQueuePair} can
 * spread Ethernet frames over several. It takes receives as soon as it is made.
 *
 * <p>Thread-safe, and cheapest when one thread does the posting. It closes with its protection domain and completion
 * queue. Closing it closes the queue pairs that spread over it, and discards its receives without completions.
 */
public final class ReceiveWorkQueue implements RdmaResource {
    final ReceiveWorkQueueNode node;
    private final ReceiveQueue receives;
    private final ProtectionDomain domain;
    private final CompletionQueue completions;

    private ReceiveWorkQueue(ProtectionDomain domain, CompletionQueue completions, ReceiveWorkQueueNode node) {
        this.domain = domain;
        this.completions = completions;
        this.node = node;
        receives = node.receives;
        node.collectAfter(this);
    }

    static ReceiveWorkQueue create(
            ProtectionDomain domain, CompletionQueue completions, int depth, int sges, boolean stripVlan) {
        return domain.node
                .useForChange(domain)
                .including(List.of(completions.node))
                .call(() -> ReceiveWorkQueueNode.create(
                        domain.node,
                        completions.node,
                        depth,
                        sges,
                        stripVlan,
                        node -> new ReceiveWorkQueue(domain, completions, node)));
    }

    /** Returns the domain that this queue was made from, which its buffers must be in. */
    public ProtectionDomain protectionDomain() {
        return domain;
    }

    /** Returns where its receives complete. */
    public CompletionQueue completionQueue() {
        return completions;
    }

    /** Returns the device's number for this queue. */
    public int number() {
        return node.number;
    }

    /** Returns how many receives can be outstanding. A provider may take more than it reports here. */
    public int depth() {
        return receives.depth;
    }

    /**
     * Posts a receive ({@code ibv_post_wq_recv}).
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

    /**
     * Moves to the error state for good, in which every outstanding receive completes as
     * {@link CompletionStatus#FLUSHED} ({@code ibv_modify_wq}).
     */
    public void drain() {
        node.useForChange(this).run(() -> node.moveTo(IBV_WQS_ERR()));
    }

    /** Returns the {@code struct ibv_wq *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes the queue pairs that spread over this queue, and then the queue ({@code ibv_destroy_wq}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "ReceiveWorkQueue[" + DeviceNode.describe(node) + ", depth " + depth() + "]";
    }
}
