package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.internal.ResourceNode;
import java.lang.foreign.MemorySegment;

/**
 * A resource that lives in a context. Its creator must hold a use of every parent that it is given, or that
 * parent could close it while it is half made.
 */
abstract class DeviceNode extends ResourceNode {
    final ContextNode context;

    DeviceNode(ContextNode context, ResourceKind kind, MemorySegment struct, String name) {
        super(context.fabric, kind, struct, name);
        this.context = context;
    }

    /** Names the node by {@code prefix}, its unsigned {@code number} and its device, as in "CQ 3 of mlx5_0". */
    DeviceNode(ContextNode context, ResourceKind kind, MemorySegment struct, String prefix, int number) {
        this(context, kind, struct, prefix + " " + Integer.toUnsignedString(number) + " of " + context.device.name());
    }

    static String describe(Node node) {
        return node.isOpen() ? node.toString() : node + ", closed";
    }

    final void requireContext(ContextNode expected) {
        if (context != expected) {
            throw new IllegalArgumentException(
                    this + " belongs to " + (fabric == expected.fabric ? "another context" : "another fabric")
                            + "; make resources that work together from one Context");
        }
    }

    /** Takes an async event of this resource, or a fatal one of something that it depends on. It may have been closed. */
    void onEvent(AsyncEventType type) {}

    static void tellDependents(Node failed, AsyncEventType type) {
        for (Node dependent : failed.descendants()) {
            if (dependent instanceof DeviceNode resource) {
                resource.onEvent(type);
            }
        }
    }
}
