package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_flow;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_flow}. */
final class PacketFlowNode extends DeviceNode {
    private final @Nullable FlowCountersNode counters;

    PacketFlowNode(
            QueuePairNode queuePair, MemorySegment struct, List<DeviceNode> parents, @Nullable FlowCounters counters) {
        super(
                queuePair.context,
                ResourceKind.FLOW,
                struct,
                "flow " + Integer.toUnsignedString(ibv_flow.handle(struct)) + " of " + queuePair);
        this.counters = counters == null ? null : counters.node;
        if (counters != null) {
            counters.node.addFlow();
        }
        parents.forEach(this::dependOn);
    }

    /** A feed must not stop because the collector ran. */
    @Override
    protected boolean isStillNeeded() {
        return true;
    }

    @Override
    protected void destroy() {
        if (counters != null) {
            counters.destroyFlow(struct());
        } else {
            fabric.verbs.destroyFlow(struct());
        }
    }
}
