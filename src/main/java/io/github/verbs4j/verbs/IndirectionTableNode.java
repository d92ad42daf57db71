package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.ADDRESS;

import io.github.verbs4j.internal.abi.ibv_rwq_ind_table_init_attr;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** An {@code ibv_rwq_ind_table}, which belongs to one queue pair and closes after it. */
final class IndirectionTableNode extends DeviceNode {
    /** Enough entries that queues whose count does not divide it still get nearly equal shares. */
    private static final int UNEVEN_ENTRIES = 256;

    private IndirectionTableNode(ContextNode context, MemorySegment struct, List<ReceiveWorkQueueNode> queues) {
        // Users never see it, so the kind decides only when it closes.
        super(
                context,
                ResourceKind.WORK_QUEUE,
                struct,
                "the table of " + queues.size() + " work queues of " + context.device.name());
        queues.forEach(this::dependOn);
    }

    /** The queues must be in use. */
    static IndirectionTableNode create(ContextNode context, List<ReceiveWorkQueueNode> queues) {
        int entries = entriesFor(queues.size(), context.limits.maxRssQueues());
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment table = arena.allocate(ADDRESS, entries);
            for (int i = 0; i < entries; i++) {
                table.setAtIndex(ADDRESS, i, queues.get(i % queues.size()).struct());
            }
            MemorySegment attributes = ibv_rwq_ind_table_init_attr.allocate(arena);
            ibv_rwq_ind_table_init_attr.log_ind_tbl_size(attributes, Integer.numberOfTrailingZeros(entries));
            ibv_rwq_ind_table_init_attr.ind_tbl(attributes, table);
            return Creation.of(
                    queues,
                    () -> context.fabric.verbs.createRwqIndTable(context.struct(), attributes),
                    context.fabric.verbs::destroyRwqIndTable,
                    struct -> new IndirectionTableNode(context, struct, queues));
        }
    }

    /** A table's size is a power of two. */
    private static int entriesFor(int queues, int limit) {
        return Integer.bitCount(queues) == 1
                ? queues
                : Math.min(Math.max(UNEVEN_ENTRIES, 2 * Integer.highestOneBit(queues)), Integer.highestOneBit(limit));
    }

    @Override
    public boolean isUsersOwn() {
        return false;
    }

    @Override
    protected void dependentGone(Node dependent) {
        if (dependent instanceof QueuePairNode) {
            close();
        }
    }

    @Override
    protected void destroy() {
        fabric.verbs.destroyRwqIndTable(struct());
    }
}
