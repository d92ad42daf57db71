package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_mw;
import io.github.verbs4j.internal.lifetime.Node;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_mw}. It closes before its region and every queue pair that bound it, as the device requires. */
final class MemoryWindowNode extends DeviceNode {
    /** A type 1 window is not tied to the queue pair that bound it, so it has none here. */
    record Binding(
            RemoteRegion remote,
            MemoryRegionNode region,
            @Nullable Node queuePair) {}

    final ProtectionDomainNode domain;
    final WindowType type;
    /** Held from choosing a key until the bind is recorded. */
    final Object lock = new Object();

    private volatile int key;
    private volatile @Nullable Binding binding;
    private @Nullable Binding previous;
    private int previousKey;

    MemoryWindowNode(ProtectionDomainNode domain, MemorySegment struct, WindowType type) {
        super(domain.context, ResourceKind.MEMORY_WINDOW, struct, "MW", ibv_mw.handle(struct));
        this.domain = domain;
        this.type = type;
        key = ibv_mw.rkey(struct);
        previousKey = key;
        dependOn(domain);
    }

    int key() {
        return key;
    }

    /** As {@code ibv_inc_rkey}: only the low byte is the user's to choose. */
    int nextKey() {
        return (key & ~0xFF) | ((key + 1) & 0xFF);
    }

    @Nullable
    Binding binding() {
        return binding;
    }

    /** The window, the region and the queue pair must be in use. */
    void bound(Binding next) {
        previous = binding;
        previousKey = key;
        moveTo(next, next.remote.key());
    }

    void revert() {
        Binding restored = previous;
        if (restored == null || !restored.region.use().tryRun(() -> restore(restored))) {
            moveTo(null, previousKey);
        }
    }

    private void restore(Binding restored) {
        if (restored.queuePair == null || !restored.queuePair.use().tryRun(() -> moveTo(restored, previousKey))) {
            moveTo(new Binding(restored.remote, restored.region, null), previousKey);
        }
    }

    private void moveTo(@Nullable Binding next, int nextKey) {
        Binding old = binding;
        if (next != null) {
            dependOn(next.region);
            if (next.queuePair != null) {
                dependOn(next.queuePair);
            }
        }
        if (old != null && (next == null || !next.region.equals(old.region))) {
            old.region.mayStillHave(this);
            stopDependingOn(old.region);
        }
        binding = next;
        key = nextKey;
        // Providers find the window by this field at the next bind.
        ibv_mw.rkey(struct(), nextKey);
    }

    @Override
    protected boolean isStillNeeded() {
        return binding != null && domain.hasQueues();
    }

    @Override
    protected void collectionDeferred() {
        domain.holdBack(this);
    }

    @Override
    protected void destroy() {
        fabric.verbs.deallocMw(struct());
    }
}
