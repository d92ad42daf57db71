package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.util.CloseStack;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A registration in progress. Its domain lists it from before the memory is held until a node owns the result. If an
 * Error ends it on the way, it stays listed: that keeps its memory alive, and lets the domain's close undo it.
 */
final class PendingRegion {
    private final ProtectionDomainNode domain;
    private final @Nullable DeviceNode deviceMemory;
    private @Nullable Runnable releaseMemory;
    private @Nullable MemorySegment struct;
    private @Nullable MemoryRegionNode node;

    /** The domain must be in use. */
    PendingRegion(ProtectionDomainNode domain) {
        this(domain, null);
    }

    /** {@code deviceMemory} is what the region lies in, and must be in use too. */
    PendingRegion(ProtectionDomainNode domain, @Nullable DeviceNode deviceMemory) {
        this.domain = domain;
        this.deviceMemory = deviceMemory;
    }

    /**
     * {@code hold} returns what releases the memory, and is null for a region with no segment. {@code call} returns the
     * {@code ibv_mr}. If it throws an exception, the memory is released.
     */
    MemoryRegionNode register(
            long iova, long bytes, int rights, @Nullable Supplier<Runnable> hold, Supplier<MemorySegment> call) {
        domain.pendingRegions.add(this);
        try {
            releaseMemory = hold == null ? null : hold.get();
            struct = call.get();
        } catch (RuntimeException refused) {
            domain.pendingRegions.remove(this);
            throw CloseStack.undoAfter(refused, this::releaseMemory);
        }
        node = new MemoryRegionNode(domain, struct, iova, bytes, rights, releaseMemory);
        releaseMemory = null;
        node.dependOn(domain);
        if (deviceMemory != null) {
            node.dependOn(deviceMemory);
        }
        domain.pendingRegions.remove(this);
        return node;
    }

    /** Runs before the domain is destroyed. */
    void deregister() {
        if (node != null) {
            node.close();
        } else if (struct != null) {
            domain.fabric.verbs.deregMr(struct);
            struct = null;
        }
    }

    /** Runs once the device cannot have the memory: it refused it, or the domain has been destroyed. */
    void releaseMemory() {
        if (releaseMemory != null) {
            releaseMemory.run();
        }
    }
}
