package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.verbs.FlowCounters.Reading;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_counters}, and its last reading. */
final class FlowCountersNode extends DeviceNode {
    private int flows;
    private Reading last = new Reading(0, 0);

    /** Why there is no last reading, if the attempt at one failed. */
    private @Nullable VerbsException failure;

    FlowCountersNode(ContextNode context, MemorySegment struct) {
        super(context, ResourceKind.FLOW_COUNTERS, struct, "flow counters of " + context.device.name());
        dependOn(context);
    }

    synchronized void addFlow() {
        flows++;
    }

    /** Takes a last reading first. Its failure is kept for the reader, so that it cannot stop a close. */
    synchronized void destroyFlow(MemorySegment flow) {
        try {
            last = readDevice();
            failure = null;
        } catch (VerbsException e) {
            failure = e;
        }
        fabric.verbs.destroyFlow(flow);
        flows--;
    }

    /** The counters must be in use. */
    synchronized Reading read() {
        if (flows > 0) {
            return readDevice();
        }
        if (failure != null) {
            throw failure;
        }
        return last;
    }

    private Reading readDevice() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment values = arena.allocate(JAVA_LONG, FlowCounters.POINTS.size());
            fabric.verbs.readCounters(struct(), values, FlowCounters.POINTS.size(), 0);
            return new Reading(values.getAtIndex(JAVA_LONG, 0), values.getAtIndex(JAVA_LONG, 1));
        }
    }

    @Override
    protected void destroy() {
        fabric.verbs.destroyCounters(struct());
    }
}
