package io.github.verbs4j.internal.jfr;

import java.net.InetSocketAddress;
import jdk.jfr.Description;
import jdk.jfr.Label;
import jdk.jfr.Name;
import org.jspecify.annotations.Nullable;

@Name("verbs4j.Connect")
@Label("RDMA Connect")
@Description("An attempt to connect or accept has ended")
final class ConnectEvent extends ConnectionEvent {
    @Label("Established")
    boolean established;

    @Label("Failure")
    @Nullable
    String failure;

    static void emit(
            @Nullable InetSocketAddress local,
            @Nullable InetSocketAddress peer,
            @Nullable String device,
            int queuePair,
            @Nullable Object failure) {
        ConnectEvent event = new ConnectEvent();
        if (event.isEnabled()) {
            event.identify(local, peer, device, queuePair);
            event.established = failure == null;
            event.failure = failure == null ? null : failure.toString();
            event.commit();
        }
    }
}
