package io.github.verbs4j.internal.jfr;

import io.github.verbs4j.internal.util.IpAddresses;
import java.net.InetSocketAddress;
import jdk.jfr.Category;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** The fields that name a connection. It has no stack trace, as one of verbs4j's own threads often reports it. */
@Category("verbs4j")
@StackTrace(false)
abstract class ConnectionEvent extends Event {
    @Label("Local Address")
    @Nullable
    String local;

    @Label("Peer Address")
    @Nullable
    String peer;

    @Label("Device")
    @Nullable
    String device;

    @Label("Queue Pair Number")
    int queuePair;

    final void identify(
            @Nullable InetSocketAddress local,
            @Nullable InetSocketAddress peer,
            @Nullable String device,
            int queuePair) {
        // The addresses are numeric, so that the events of both ends can be matched.
        this.local = local == null ? null : IpAddresses.format(local);
        this.peer = peer == null ? null : IpAddresses.format(peer);
        this.device = device;
        this.queuePair = queuePair;
    }
}
