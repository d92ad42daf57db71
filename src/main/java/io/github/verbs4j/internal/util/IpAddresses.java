package io.github.verbs4j.internal.util;

import java.io.UncheckedIOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Comparator;
import java.util.List;

/** Formats socket addresses, and lists the local IP addresses. */
public final class IpAddresses {
    private IpAddresses() {}

    /** Returns {@code HOST:PORT} or {@code [IPV6]:PORT}. The host is numeric unless the address is unresolved. */
    public static String format(InetSocketAddress address) {
        String host = address.isUnresolved()
                ? address.getHostString()
                : address.getAddress().getHostAddress();
        return (address.getAddress() instanceof Inet6Address ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    /** Returns the addresses of all interfaces: loopback first and link-local last, and otherwise IPv4 before IPv6. */
    public static List<InetAddress> listLocal() {
        try {
            return NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .sorted(Comparator.comparing((InetAddress address) -> !address.isLoopbackAddress())
                            .thenComparing(InetAddress::isLinkLocalAddress)
                            .thenComparing(address -> address instanceof Inet6Address))
                    .toList();
        } catch (SocketException e) {
            throw new UncheckedIOException("cannot list the machine's IP addresses", e);
        }
    }
}
