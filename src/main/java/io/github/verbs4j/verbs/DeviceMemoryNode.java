package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.os.Os;
import java.lang.foreign.MemorySegment;

/** An {@code ibv_dm}, and its dma-buf descriptor. */
final class DeviceMemoryNode extends DeviceNode {
    private static final int NOT_EXPORTED = -1;

    private int descriptor = NOT_EXPORTED;

    DeviceMemoryNode(ContextNode context, MemorySegment struct) {
        super(context, ResourceKind.DEVICE_MEMORY, struct, "device memory of " + context.device.name());
        dependOn(context);
    }

    synchronized int export() {
        if (descriptor == NOT_EXPORTED) {
            descriptor = fabric.verbs.dmExportDmabufFd(struct());
        }
        return descriptor;
    }

    @Override
    protected synchronized void destroy() {
        if (descriptor != NOT_EXPORTED) {
            Os.LIBC.close(descriptor);
            descriptor = NOT_EXPORTED;
        }
        fabric.verbs.freeDm(struct());
    }
}
