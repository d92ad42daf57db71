package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_pd;
import io.github.verbs4j.internal.lifetime.Node;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * An {@code ibv_pd}. When the user drops a region, window or address handle, a posted request may still name it. So the
 * domain keeps those from the Cleaner until it has no queues left.
 */
final class ProtectionDomainNode extends DeviceNode {
    final Set<PendingRegion> pendingRegions = ConcurrentHashMap.newKeySet();
    private final Set<Node> queues = ConcurrentHashMap.newKeySet();
    private final Set<Node> heldBack = ConcurrentHashMap.newKeySet();
    private final Set<SendQueue> datagramQueues = ConcurrentHashMap.newKeySet();

    ProtectionDomainNode(ContextNode context, MemorySegment struct) {
        super(context, ResourceKind.PROTECTION_DOMAIN, struct, "PD", ibv_pd.handle(struct));
        dependOn(context);
    }

    void addQueue(Node queue) {
        queue.dependOn(this);
        queues.add(queue);
    }

    void addDatagramQueue(SendQueue queue) {
        datagramQueues.add(queue);
    }

    boolean hasQueues() {
        return !queues.isEmpty();
    }

    boolean hasSrd() {
        return queues.stream()
                .anyMatch(queue -> queue instanceof QueuePairNode queuePair && queuePair.type == QueuePairType.SRD);
    }

    void holdBack(Node dependent) {
        heldBack.add(dependent);
        // The last queue may have gone, or the dependent been closed, in the meantime.
        if (!dependent.collectIfUnneeded() && !dependent.isOpen()) {
            heldBack.remove(dependent);
        }
    }

    /** Waits out every post that could be reading an address handle. */
    void awaitDatagramPosts() {
        for (SendQueue queue : datagramQueues) {
            queue.exclusively(() -> {});
        }
    }

    IllegalArgumentException foreign(Node resource) {
        return new IllegalArgumentException(
                resource + " does not belong to " + this + "; make it from the same ProtectionDomain");
    }

    @Override
    protected void dependentGone(Node dependent) {
        heldBack.remove(dependent);
        if (dependent instanceof QueuePairNode queuePair) {
            datagramQueues.remove(queuePair.sends);
        }
        if (queues.remove(dependent) && queues.isEmpty()) {
            heldBack.forEach(Node::collectIfUnneeded);
        }
    }

    @Override
    protected void destroy() {
        pendingRegions.forEach(PendingRegion::deregister);
        fabric.verbs.deallocPd(struct());
    }

    @Override
    protected void afterDestroy() {
        pendingRegions.forEach(PendingRegion::releaseMemory);
    }
}
