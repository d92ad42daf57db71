package io.github.verbs4j.verbs.internal;

import io.github.verbs4j.internal.events.EventPump;
import io.github.verbs4j.internal.events.EventSource;
import io.github.verbs4j.internal.events.Reactor;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.ResourceKind;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;

/** The node of a resource that was made from a fabric. Its kind decides when it closes, and what a leak of it does. */
public abstract class ResourceNode extends Node {
    /** An order in which the device allows resources of one parent to be destroyed. */
    private static final List<ResourceKind> CLOSING_ORDER = List.of(
            ResourceKind.MEMORY_WINDOW,
            ResourceKind.FLOW,
            ResourceKind.QUEUE_PAIR,
            ResourceKind.WORK_QUEUE,
            ResourceKind.ADDRESS_HANDLE,
            ResourceKind.SHARED_RECEIVE_QUEUE,
            ResourceKind.MEMORY_REGION,
            ResourceKind.DEVICE_MEMORY,
            ResourceKind.FLOW_COUNTERS,
            ResourceKind.COMPLETION_QUEUE,
            ResourceKind.COMPLETION_CHANNEL,
            ResourceKind.XRC_DOMAIN,
            ResourceKind.PROTECTION_DOMAIN,
            ResourceKind.CM_ID,
            ResourceKind.CONTEXT,
            ResourceKind.EVENT_CHANNEL);

    public final FabricNode fabric;
    public final ResourceKind kind;

    protected ResourceNode(FabricNode fabric, ResourceKind kind, MemorySegment struct, String name) {
        super(fabric.graph(), Objects.checkIndex(CLOSING_ORDER.indexOf(kind), CLOSING_ORDER.size()), struct, name);
        this.fabric = fabric;
        this.kind = kind;
    }

    /** False for what verbs4j makes for itself, which is neither listed nor reported as a leak. */
    public boolean isUsersOwn() {
        return true;
    }

    /** Makes the pump for a descriptor of this resource. */
    public final EventPump newPump(Reactor reactor, int fd, EventSource source) {
        return new EventPump(this, reactor, fd, source, failure -> VerbsErrors.ofPump(this, failure));
    }

    @Override
    protected final boolean collectsDependents() {
        return kind == ResourceKind.PROTECTION_DOMAIN
                || kind == ResourceKind.XRC_DOMAIN
                || kind == ResourceKind.CONTEXT;
    }

    /** A dropped context is not reported, since whatever was left in it is. */
    @Override
    protected final boolean isReportedAsLeak() {
        return isUsersOwn() && kind != ResourceKind.CONTEXT;
    }
}
