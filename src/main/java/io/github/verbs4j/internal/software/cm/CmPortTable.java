package io.github.verbs4j.internal.software.cm;

import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.software.ErrnoException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Which ids are bound to which ports, in each port space. Every address of this machine counts as the device's. */
final class CmPortTable {
    private static final int FIRST_EPHEMERAL = 49152;
    private static final int PORTS = 65536;

    private record Key(int space, int port) {}

    private static final Map<Key, Map<SoftId, InetAddress>> BOUND = new HashMap<>();
    private static int nextEphemeral = FIRST_EPHEMERAL;

    private CmPortTable() {}

    static boolean isLocal(InetAddress address) {
        try {
            return address.isAnyLocalAddress()
                    || address.isLoopbackAddress()
                    || NetworkInterface.getByInetAddress(address) != null;
        } catch (SocketException e) {
            return false;
        }
    }

    /** Returns the address with its port chosen. */
    static InetSocketAddress bind(SoftId id, InetSocketAddress wanted, boolean onTcp) {
        ErrnoException.unless(isLocal(wanted.getAddress()), Errno.EADDRNOTAVAIL);
        if (wanted.getPort() != 0) {
            requireFree(id, wanted, id.reusesAddress);
        }
        int port = onTcp
                ? TcpPorts.reserve(id, wanted, drawn -> holders(id.space, drawn).isEmpty())
                : wanted.getPort();
        InetSocketAddress chosen = new InetSocketAddress(wanted.getAddress(), port != 0 ? port : freePort(id.space));
        BOUND.computeIfAbsent(new Key(id.space, chosen.getPort()), _ -> new HashMap<>())
                .put(id, chosen.getAddress());
        return chosen;
    }

    static void requireFree(SoftId id, InetSocketAddress address, boolean mayShare) {
        holders(id.space, address.getPort()).forEach((other, bound) -> {
            boolean overlaps = covers(other, bound, address.getAddress()) || covers(id, address.getAddress(), bound);
            ErrnoException.unless(
                    other.equals(id) || !overlaps || (mayShare && other.reusesAddress && !other.isListening()),
                    // The kernel tells these two cases apart.
                    bound.isAnyLocalAddress() || address.getAddress().isAnyLocalAddress()
                            ? Errno.EADDRNOTAVAIL
                            : Errno.EADDRINUSE);
        });
    }

    static void unbind(SoftId id, int port) {
        Key key = new Key(id.space, port);
        Map<SoftId, InetAddress> holders = BOUND.get(key);
        if (holders != null && holders.remove(id) != null && holders.isEmpty()) {
            BOUND.remove(key);
        }
    }

    static @Nullable SoftId listenerOn(int space, InetSocketAddress address) {
        for (Map.Entry<SoftId, InetAddress> holder :
                holders(space, address.getPort()).entrySet()) {
            if (holder.getKey().isListening() && covers(holder.getKey(), holder.getValue(), address.getAddress())) {
                return holder.getKey();
            }
        }
        return null;
    }

    private static Map<SoftId, InetAddress> holders(int space, int port) {
        return BOUND.getOrDefault(new Key(space, port), Map.of());
    }

    /** The IPv6 wildcard takes IPv4 too, as Linux has it by default. */
    private static boolean covers(SoftId holder, InetAddress bound, InetAddress address) {
        boolean sameFamily = bound.getClass() == address.getClass();
        return bound.equals(address)
                || (bound.isAnyLocalAddress() && (sameFamily || (bound instanceof Inet6Address && !holder.isIpv6Only)));
    }

    private static int freePort(int space) {
        for (int tries = FIRST_EPHEMERAL; tries < PORTS; tries++) {
            nextEphemeral = nextEphemeral + 1 == PORTS ? FIRST_EPHEMERAL : nextEphemeral + 1;
            if (holders(space, nextEphemeral).isEmpty()) {
                return nextEphemeral;
            }
        }
        throw new ErrnoException(Errno.EADDRNOTAVAIL);
    }
}
