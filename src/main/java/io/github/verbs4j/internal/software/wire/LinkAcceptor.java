package io.github.verbs4j.internal.software.wire;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** A listening socket, and the bounded set of links that it has accepted. */
public final class LinkAcceptor {
    public static final int MAX_LINKS = 1024;

    private final LinkEventLoop eventLoop;
    private final ServerSocketChannel channel;
    private final Function<PeerLink, PeerLink.Handler> handlerFactory;
    private final SelectionKey key;
    private final List<SocketLink> links = new ArrayList<>();

    LinkAcceptor(
            LinkEventLoop eventLoop, ServerSocketChannel channel, Function<PeerLink, PeerLink.Handler> handlerFactory)
            throws IOException {
        this.eventLoop = eventLoop;
        this.channel = channel;
        this.handlerFactory = handlerFactory;
        key = eventLoop.register(channel, SelectionKey.OP_ACCEPT, this);
    }

    void serve() {
        SocketChannel accepted = null;
        try {
            accepted = channel.accept();
            if (accepted != null) {
                boolean fits = makeRoom();
                accepted.configureBlocking(false);
                SocketLink link = new SocketLink(
                        eventLoop, accepted, (InetSocketAddress) accepted.getRemoteAddress(), handlerFactory);
                if (fits) {
                    links.add(link);
                    link.serve();
                } else {
                    link.turnAway();
                }
                return;
            }
        } catch (IOException | OutOfMemoryError e) {
            // Probably out of descriptors. Trying again before the next tick would only spin.
            eventLoop.watch(key, 0);
        }
        LinkEventLoop.discard(accepted);
    }

    /** At the limit, drops the oldest link that is not yet in use. Returns false if there is none. */
    private boolean makeRoom() {
        forgetClosedLinks();
        if (links.size() < MAX_LINKS) {
            return true;
        }
        for (SocketLink link : links) {
            if (!link.isInUse()) {
                link.turnAway();
                return true;
            }
        }
        return false;
    }

    private void forgetClosedLinks() {
        links.removeIf(link -> !link.isOpen());
    }

    void tick() {
        forgetClosedLinks();
        eventLoop.watch(key, SelectionKey.OP_ACCEPT);
    }

    /** Frees the port before it returns. Links that are in use stay open. */
    public void close() {
        LinkEventLoop.discard(channel);
        for (SocketLink link : links) {
            if (!link.isInUse()) {
                link.lose(PeerLink.Loss.CLOSED);
            }
        }
        eventLoop.releaseClosedSockets();
    }
}
