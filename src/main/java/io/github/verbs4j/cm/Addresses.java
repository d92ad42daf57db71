package io.github.verbs4j.cm;

import io.github.verbs4j.internal.util.IpAddresses;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Checks and prints socket addresses. */
final class Addresses {
    private Addresses() {}

    static InetSocketAddress requireResolved(InetSocketAddress address) {
        if (address.isUnresolved()) {
            throw new IllegalArgumentException("the host name \"" + address.getHostString()
                    + "\" is not resolved; check its spelling, or give an IP address");
        }
        return address;
    }

    static InetSocketAddress requireIp(@Nullable InetSocketAddress address) {
        if (address == null) {
            throw new IllegalStateException("the connection manager reports no IP address");
        }
        return address;
    }

    /**
     * The interface that a link-local connection uses, or zero. The kernel leaves it out of an accepted connection's
     * addresses, so it is that of the listener, or else of the interface that has the local address.
     */
    static int scopeOf(
            @Nullable InetSocketAddress local, @Nullable InetSocketAddress peer, @Nullable InetSocketAddress known) {
        if (local == null || !(local.getAddress() instanceof Inet6Address own) || !own.isLinkLocalAddress()) {
            return 0;
        }
        for (InetSocketAddress each : Arrays.asList(local, peer, known)) {
            if (each != null && each.getAddress() instanceof Inet6Address scoped && scoped.getScopeId() != 0) {
                return scoped.getScopeId();
            }
        }
        try {
            NetworkInterface holder = NetworkInterface.getByInetAddress(own);
            return holder == null ? 0 : holder.getIndex();
        } catch (SocketException e) {
            return 0;
        }
    }

    static @Nullable InetSocketAddress withScope(@Nullable InetSocketAddress address, int scope) {
        if (scope == 0
                || address == null
                || !(address.getAddress() instanceof Inet6Address bare)
                || !bare.isLinkLocalAddress()) {
            return address;
        }
        try {
            return new InetSocketAddress(Inet6Address.getByAddress(null, bare.getAddress(), scope), address.getPort());
        } catch (UnknownHostException wrongLength) {
            throw new AssertionError(wrongLength);
        }
    }

    static String format(@Nullable InetSocketAddress address) {
        return address == null ? "an unknown address" : IpAddresses.format(address);
    }
}
