package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.abi.ibv_comp_channel;

/** An {@code ibv_comp_channel}. */
final class SoftChannel extends SoftObject {
    final EventQueue<SoftCq> events;

    SoftChannel(SoftContext context, EventQueue<SoftCq> events) {
        super(context.device, ibv_comp_channel.sizeof());
        this.events = events;
        use(context);
        ibv_comp_channel.context(struct, context.struct);
        ibv_comp_channel.fd(struct, events.fd);
    }

    void countQueues(int change) {
        ibv_comp_channel.refcnt(struct, ibv_comp_channel.refcnt(struct) + change);
    }

    @Override
    protected void release() {
        events.close();
    }
}
