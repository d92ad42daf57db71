package io.github.verbs4j.internal.software.cm;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.internal.software.ErrnoException;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.SoftObject;
import io.github.verbs4j.internal.software.wire.LinkAcceptor;
import io.github.verbs4j.internal.software.wire.LinkEventLoop;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;

/** The TCP sockets behind bound ids. All port spaces share them, since a request to connect names its space. */
final class TcpPorts {
    private static final int MAX_DRAWS = 64;

    private static final Map<SoftId, SocketChannel> RESERVED = new HashMap<>();
    private static final Map<SoftId, InetSocketAddress> LISTENING = new HashMap<>();
    private static final Map<InetSocketAddress, LinkAcceptor> ACCEPTORS = new HashMap<>();

    private TcpPorts() {}

    /** Returns the port. If the caller left it open and TCP does not work at this address, returns 0. */
    static int reserve(SoftId id, InetSocketAddress wanted, IntPredicate isFreeHere) {
        if (wanted.getPort() != 0 && ACCEPTORS.keySet().stream().anyMatch(open -> open.getPort() == wanted.getPort())) {
            return wanted.getPort();
        }
        for (int draw = 0; draw < MAX_DRAWS; draw++) {
            SocketChannel socket;
            try {
                socket = LinkEventLoop.reserve(wanted);
            } catch (IOException e) {
                refuseIfTcpWorks(wanted, e);
                return wanted.getPort();
            }
            int port = socket.socket().getLocalPort();
            if (wanted.getPort() != 0 || isFreeHere.test(port)) {
                RESERVED.put(id, socket);
                return port;
            }
            LinkEventLoop.discard(socket);
        }
        throw new ErrnoException(Errno.EADDRNOTAVAIL);
    }

    static void listen(SoftId id, InetSocketAddress address) {
        LISTENING.put(id, address);
        try {
            updateAcceptors(address.getPort());
        } catch (IOException e) {
            stopListening(id);
            refuseIfTcpWorks(address, e);
        }
        LinkEventLoop.discard(RESERVED.remove(id));
    }

    static void release(SoftId id) {
        LinkEventLoop.discard(RESERVED.remove(id));
        stopListening(id);
    }

    private static void stopListening(SoftId id) {
        InetSocketAddress address = LISTENING.remove(id);
        try {
            if (address != null) {
                updateAcceptors(address.getPort());
            }
        } catch (IOException e) {
            Log.LOGGER.warn(
                    "Other processes can no longer reach the software fabric's port {}: {}", address, e.getMessage());
        }
    }

    /** Keeps one acceptor for each address that is listened on at this port, unless a wildcard covers it. */
    private static void updateAcceptors(int port) throws IOException {
        List<InetSocketAddress> listeners = LISTENING.values().stream()
                .filter(address -> address.getPort() == port)
                .toList();
        List<InetSocketAddress> needed = listeners.stream()
                .filter(address ->
                        listeners.stream().noneMatch(other -> covers(other.getAddress(), address.getAddress())))
                .toList();
        for (InetSocketAddress address : List.copyOf(ACCEPTORS.keySet())) {
            if (address.getPort() == port && !needed.contains(address)) {
                SoftObject.attempt(requireNonNull(ACCEPTORS.remove(address))::close);
            }
        }
        for (InetSocketAddress address : needed) {
            if (!ACCEPTORS.containsKey(address)) {
                ACCEPTORS.put(
                        address, LinkEventLoop.shared(ObjectTable.LOCK).listen(address, RemoteHandshakePeer::new));
            }
        }
    }

    /** Java's IPv6 wildcard always takes IPv4 too. */
    private static boolean covers(InetAddress wildcard, InetAddress address) {
        return wildcard.isAnyLocalAddress()
                && !wildcard.equals(address)
                && (wildcard instanceof Inet6Address || address instanceof Inet4Address);
    }

    /** Throws the errno for a failed bind, unless no port at all can be bound there, as at ::1 without IPv6. */
    private static void refuseIfTcpWorks(InetSocketAddress address, IOException failure) {
        try {
            LinkEventLoop.reserve(new InetSocketAddress(address.getAddress(), 0))
                    .close();
        } catch (IOException e) {
            if (String.valueOf(e.getMessage()).contains("Too many open files")) {
                throw new ErrnoException(SocketErrors.errnoOf(e));
            }
            Log.LOGGER.warn("Other processes cannot reach the software fabric at {}: {}", address, e.getMessage());
            return;
        }
        throw new ErrnoException(SocketErrors.errnoOf(failure));
    }
}
