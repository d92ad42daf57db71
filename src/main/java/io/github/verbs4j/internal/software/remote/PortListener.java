package io.github.verbs4j.internal.software.remote;

import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.Port;
import io.github.verbs4j.internal.software.PortAddress;
import io.github.verbs4j.internal.software.SoftObject;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.LinkAcceptor;
import io.github.verbs4j.internal.software.wire.LinkEventLoop;
import io.github.verbs4j.internal.software.wire.PeerLink;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Listens at a port's {@link PortAddress} while any queue pair needs it, and dials those of other processes. */
final class PortListener {
    private static final int MAX_DATAGRAM_LINKS = 256;
    private static final Map<Port, PortListener> ALL = new EnumMap<>(Port.class);

    private final Port port;
    private int users;
    private final LinkedHashMap<Integer, PeerLink> datagramLinks = new LinkedHashMap<>();
    private @Nullable LinkAcceptor acceptor;

    private PortListener(Port port) {
        this.port = port;
    }

    static PortListener of(Port port) {
        return ALL.computeIfAbsent(port, PortListener::new);
    }

    /** Counts one more queue pair, and listens for as long as there is any. */
    void retain() {
        users++;
        if (acceptor == null) {
            InetSocketAddress address = PortAddress.socketAddress(port.address);
            try {
                acceptor = LinkEventLoop.shared(ObjectTable.LOCK)
                        .listen(address, link -> new InboundLinkHandler(port, link));
            } catch (IOException e) {
                Log.LOGGER.warn(
                        "Other processes cannot reach port {} of the software device, which cannot listen on {}: {}",
                        port.number,
                        address,
                        e.getMessage());
            }
        }
    }

    void release() {
        if (--users == 0) {
            datagramLinks.values().forEach(link -> SoftObject.attempt(link::close));
            datagramLinks.clear();
            if (acceptor != null) {
                SoftObject.attempt(acceptor::close);
                acceptor = null;
            }
        }
    }

    /** Null if nobody listens. The link's source is this port's address, which is how the peer identifies it. */
    @Nullable
    PeerLink dial(int peerAddress, PeerLink.Handler handler) {
        try {
            InetAddress source = PortAddress.socketAddress(port.address).getAddress();
            return LinkEventLoop.shared(ObjectTable.LOCK).dial(source, PortAddress.socketAddress(peerAddress), handler);
        } catch (IOException e) {
            return null;
        }
    }

    /** The link for datagrams to another process's port, or null if nobody listens there. */
    @Nullable
    PeerLink datagramLink(int peerAddress) {
        PeerLink link = datagramLinks.get(peerAddress);
        if (link == null) {
            link = dial(peerAddress, new DatagramLinkHandler(peerAddress));
        }
        if (link != null) {
            datagramLinks.putLast(peerAddress, link);
        }
        if (datagramLinks.size() > MAX_DATAGRAM_LINKS) {
            datagramLinks.pollFirstEntry().getValue().close();
        }
        return link;
    }

    /** Nothing comes back on a link that was dialled for datagrams. */
    private final class DatagramLinkHandler implements PeerLink.Handler {
        private final int peerAddress;

        DatagramLinkHandler(int peerAddress) {
            this.peerAddress = peerAddress;
        }

        @Override
        public void receive(Frame frame) {
            throw new ProtocolViolation("a datagram was answered");
        }

        @Override
        public boolean awaitsPeer() {
            return false;
        }

        @Override
        public void lost(PeerLink.Loss loss) {
            datagramLinks.remove(peerAddress);
        }
    }
}
