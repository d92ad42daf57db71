package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_td_init_attr;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.mlx5.Doorbell;
import io.github.verbs4j.internal.mlx5.Mlx5Rings;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An {@code ibv_td}, which on mlx5 is a doorbell register that only the domain's queue pairs ring, without a lock. It has
 * no handle, and closes after the last node that depends on it.
 */
final class ThreadDomainNode extends Node {
    private final ContextNode context;
    private final boolean shared;
    private @Nullable Doorbell doorbell;

    private ThreadDomainNode(ContextNode context, MemorySegment struct, boolean shared) {
        super(context.graph(), LAST_RANK, struct, "a thread domain of " + context.device.name());
        this.context = context;
        this.shared = shared;
        dependOn(context);
        context.direct.ownRegisters.addAndGet(shared ? 0 : 1);
        closeWithLastDependent();
    }

    /** Only direct queue pairs may share a domain, as only they then ring under a lock. */
    static ThreadDomainNode create(ContextNode context, boolean shared) {
        // A queue pair's creator holds only its domain and queues, and a closing context would destroy this at once.
        return context.use().callWithArena(arena -> {
            MemorySegment attributes = ibv_td_init_attr.allocate(arena);
            return Creation.of(
                    List.of(context),
                    () -> context.fabric.verbs.allocTd(context.struct(), attributes),
                    context.fabric.verbs::deallocTd,
                    struct -> new ThreadDomainNode(context, struct, shared));
        });
    }

    /** Takes one of the domain's queue pairs, since libmlx5 tells of the register only through those. */
    synchronized Doorbell doorbell(Mlx5Rings rings, MemorySegment queuePair) {
        if (doorbell == null) {
            doorbell = rings.doorbell(queuePair, shared);
        }
        return doorbell;
    }

    @Override
    protected void destroy() {
        context.fabric.verbs.deallocTd(struct());
        context.direct.ownRegisters.addAndGet(shared ? 0 : -1);
    }
}
