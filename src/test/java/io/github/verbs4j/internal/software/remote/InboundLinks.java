package io.github.verbs4j.internal.software.remote;

import io.github.verbs4j.internal.software.Port;
import io.github.verbs4j.internal.software.wire.PeerLink;

/** Lets the tests of other packages play a link that came in to a port's listener. */
public final class InboundLinks {
    private InboundLinks() {}

    public static PeerLink.Handler handler(Port port, PeerLink link) {
        return new InboundLinkHandler(port, link);
    }
}
