package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_COUNTER_BYTES;
import static io.github.verbs4j.internal.abi.Abi.IBV_COUNTER_PACKETS;

import io.github.verbs4j.internal.abi.ibv_counter_attach_attr;
import io.github.verbs4j.internal.abi.ibv_counters_init_attr;
import io.github.verbs4j.internal.calls.Libibverbs;
import io.github.verbs4j.internal.lifetime.Creation;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Counts the frames that match the rules which {@linkplain FlowRule.Builder#count name it} ({@code struct ibv_counters}).
 * A reading costs a firmware command, so keep it off the data path.
 *
 * <p>Thread-safe. Closing it closes the flows that count in it.
 */
public final class FlowCounters implements RdmaResource {
    /** What is counted, by index. */
    static final List<Integer> POINTS = List.of(IBV_COUNTER_PACKETS(), IBV_COUNTER_BYTES());

    final FlowCountersNode node;
    private final Context context;

    private FlowCounters(Context context, FlowCountersNode node) {
        this.context = context;
        this.node = node;
        node.collectAfter(this);
    }

    static FlowCounters create(Context context) {
        ContextNode parent = context.node;
        Libibverbs verbs = parent.fabric.verbs;
        return parent.useForChange(context).callWithArena(arena -> {
            return Creation.of(
                    List.of(parent),
                    () -> verbs.createCounters(parent.struct(), ibv_counters_init_attr.allocate(arena)),
                    verbs::destroyCounters,
                    struct -> {
                        MemorySegment point = ibv_counter_attach_attr.allocate(arena);
                        for (int index = 0; index < POINTS.size(); index++) {
                            ibv_counter_attach_attr.counter_desc(point, POINTS.get(index));
                            ibv_counter_attach_attr.index(point, index);
                            verbs.attachCountersPointFlow(struct, point, MemorySegment.NULL);
                        }
                        return new FlowCounters(context, new FlowCountersNode(parent, struct));
                    });
        });
    }

    /** Returns the context that these counters were made from. */
    public Context context() {
        return context;
    }

    /**
     * What had matched at one moment.
     *
     * @param packets how many frames
     * @param bytes how many bytes those frames had
     */
    public record Reading(long packets, long bytes) {}

    /**
     * Reads both counts at once ({@code ibv_read_counters}). The kernel allows that only while a flow counts here. So this
     * returns zeros before the first flow, and after the last it returns a reading taken just before that flow closed.
     */
    public Reading read() {
        return node.useForQuery(this, "FlowCounters.read").call(() -> node.read());
    }

    /** Returns the {@code struct ibv_counters *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes the flows that count here, and then the counters ({@code ibv_destroy_counters}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "FlowCounters[" + DeviceNode.describe(node) + "]";
    }
}
