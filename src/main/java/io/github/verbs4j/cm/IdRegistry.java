package io.github.verbs4j.cm;

import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.internal.FabricNode;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What all of one fabric's ids and channels share. It is a node only so that it ends with its fabric. */
final class IdRegistry extends Node {
    private static final Map<FabricNode, IdRegistry> BY_FABRIC = new ConcurrentHashMap<>();

    final FabricNode fabric;

    final Map<Long, CmIdNode> ids = new ConcurrentHashMap<>();
    private final Object lock = new Object();
    private @Nullable EventChannelNode ownChannel;

    private IdRegistry(FabricNode fabric) {

        super(fabric.graph(), LAST_RANK, MemorySegment.NULL, "the ids of " + fabric);
        this.fabric = fabric;
        dependOn(fabric);
    }

    /** The fabric must be in use. */
    static IdRegistry of(FabricNode fabric) {
        return BY_FABRIC.computeIfAbsent(fabric, IdRegistry::new);
    }

    @Override
    protected void destroy() {
        BY_FABRIC.remove(fabric);
    }

    /** The channel of ids that the user gave none. It is always being read, so that disconnects are answered. */
    EventChannelNode ownChannel() {
        synchronized (lock) {
            if (ownChannel == null) {
                ownChannel = EventChannelNode.create(this, false);
            }
            ownChannel.pump.runPermanently();
            return ownChannel;
        }
    }
}
