package io.github.verbs4j.verbs;

import java.lang.foreign.MemorySegment;

/** An {@code ibv_xrcd}. */
final class XrcDomainNode extends DeviceNode {
    XrcDomainNode(ContextNode context, MemorySegment struct) {
        super(context, ResourceKind.XRC_DOMAIN, struct, "an XRC domain of " + context.device.name());
        dependOn(context);
    }

    @Override
    protected void destroy() {
        fabric.verbs.closeXrcd(struct());
    }
}
