package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.internal.ResourceNode;
import java.util.List;

/**
 * A description of a resource, from {@link Fabric#resources()} or {@link Leaks}. Immutable. It gives no access to the
 * resource, and does not keep it alive.
 */
public final class ResourceInfo {
    private final ResourceKind kind;
    private final String name;
    private final long pinnedBytes;
    private final List<StackTraceElement> createdAt;

    ResourceInfo(Node node) {
        kind = ((ResourceNode) node).kind;
        name = node.toString();
        pinnedBytes = node instanceof MemoryRegionNode region ? region.pinnedBytes() : 0;
        createdAt = node.createdAt();
    }

    /** Returns what kind of resource it is. */
    public ResourceKind kind() {
        return kind;
    }

    /** Returns the name that messages use, such as {@code RC QP 17 of mlx5_0}. */
    public String name() {
        return name;
    }

    /** Returns the size of a region's pages, unless it is on demand, a dma-buf or null; otherwise zero. */
    public long pinnedBytes() {
        return pinnedBytes;
    }

    /**
     * Returns the stack that created it, starting at the method of verbs4j that was called. It is empty unless the
     * system property {@code verbs4j.trackResources} was {@code true} when the fabric was made.
     */
    public List<StackTraceElement> createdAt() {
        return createdAt;
    }

    @Override
    public String toString() {
        return name
                + (pinnedBytes == 0 ? "" : ", " + pinnedBytes + " bytes pinned")
                + (createdAt.size() < 2 ? "" : ", created at " + createdAt.get(1));
    }
}
