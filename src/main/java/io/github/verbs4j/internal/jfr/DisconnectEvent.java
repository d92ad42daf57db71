package io.github.verbs4j.internal.jfr;

import java.net.InetSocketAddress;
import jdk.jfr.Description;
import jdk.jfr.Label;
import jdk.jfr.Name;
import org.jspecify.annotations.Nullable;

@Name("verbs4j.Disconnect")
@Label("RDMA Disconnect")
@Description("An established connection has ended")
final class DisconnectEvent extends ConnectionEvent {
    @Label("Reason")
    @Nullable
    String reason;

    @Label("Detail")
    @Nullable
    String detail;

    static void emit(
            @Nullable InetSocketAddress local,
            @Nullable InetSocketAddress peer,
            @Nullable String device,
            int queuePair,
            Object reason,
            String detail) {
        DisconnectEvent event = new DisconnectEvent();
        if (event.isEnabled()) {
            event.identify(local, peer, device, queuePair);
            event.reason = reason.toString();
            event.detail = detail;
            event.commit();
        }
    }
}
