package io.github.verbs4j.tools;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.IpAddresses;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.GidEntry;
import io.github.verbs4j.verbs.GidType;
import io.github.verbs4j.verbs.Transport;
import io.github.verbs4j.verbs.VerbsException;
import java.math.BigInteger;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Listens and connects from the IP address that a {@link DeviceChoice} implies, since an address is the only way to
 * name a device to the connection manager. If none fits, it throws {@link IllegalArgumentException}.
 */
public final class SourceAddress {
    private SourceAddress() {}

    /** Listens on a free port where this machine can connect to itself. */
    public static Listener listenLocally(Fabric fabric, DeviceChoice choice) {
        if (choice.isAutomatic()) {
            return Listener.bindLocal(fabric);
        }
        return Listener.bind(
                fabric, new InetSocketAddress(addresses(fabric, choice).getFirst(), 0));
    }

    /** Listens on what {@link #toListenOn} gives. */
    public static Listener listen(Fabric fabric, DeviceChoice choice, InetSocketAddress address) {
        return Listener.bind(fabric, toListenOn(fabric, choice, address));
    }

    /** A choice narrows a wildcard to one address of its family. Any other address must fit the choice. */
    public static InetSocketAddress toListenOn(Fabric fabric, DeviceChoice choice, InetSocketAddress address) {
        if (choice.isAutomatic()) {
            if (!address.isUnresolved() && address.getAddress().isAnyLocalAddress()) {
                // The wildcard binds even if no device has an address, and then no client could ever come.
                Listener.bindLocal(fabric).close();
            }
            return address;
        }
        InetAddress host = address.getAddress();
        List<InetAddress> fitting = ofFamily(fabric, choice, host);
        if (host.isAnyLocalAddress()) {
            return new InetSocketAddress(fitting.getFirst(), address.getPort());
        }
        if (!fitting.contains(host)) {
            throw new IllegalArgumentException(
                    host.getHostAddress() + " is not an address of " + choice + ", which has " + list(fitting));
        }
        return address;
    }

    /** The fitting address that shares the longest prefix with the server's, or nothing if the route is to decide. */
    public static Optional<InetSocketAddress> toConnectFrom(
            Fabric fabric, DeviceChoice choice, InetSocketAddress server) {
        if (choice.isAutomatic() || server.isUnresolved()) {
            return Optional.empty();
        }
        InetAddress source = Collections.min(
                ofFamily(fabric, choice, server.getAddress()),
                Comparator.comparingInt(each -> bitsAfterSharedPrefix(each, server.getAddress())));
        return Optional.of(new InetSocketAddress(source, 0));
    }

    /** Finds a route to a server, from what {@link #toConnectFrom} gives. */
    public static Connector resolve(Fabric fabric, DeviceChoice choice, InetSocketAddress server, Duration timeout)
            throws InterruptedException {
        Optional<InetSocketAddress> source = toConnectFrom(fabric, choice, server);
        if (source.isEmpty()) {
            return Connector.resolve(fabric, server, timeout);
        }
        CmId id = CmId.create(fabric, PortSpace.TCP);
        try {
            return Connector.resolve(id.bind(source.get()), server, timeout);
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, id::close);
        }
    }

    private static int bitsAfterSharedPrefix(InetAddress one, InetAddress other) {
        return new BigInteger(1, one.getAddress())
                .xor(new BigInteger(1, other.getAddress()))
                .bitLength();
    }

    private static List<InetAddress> ofFamily(Fabric fabric, DeviceChoice choice, InetAddress like) {
        List<InetAddress> all = addresses(fabric, choice);
        boolean ipv6 = like instanceof Inet6Address;
        List<InetAddress> family = all.stream()
                .filter(each -> each instanceof Inet6Address == ipv6)
                .toList();
        if (family.isEmpty()) {
            throw new IllegalArgumentException(
                    like.getHostAddress() + " is IPv" + (ipv6 ? 6 : 4) + ", but " + choice + " has only " + list(all));
        }
        return family;
    }

    /** The addresses that fit, of the best port first. There is at least one. */
    private static List<InetAddress> addresses(Fabric fabric, DeviceChoice choice) {
        List<InetAddress> machine = IpAddresses.listLocal();
        List<InetAddress> fitting = new ArrayList<>();
        for (DeviceChoice.Port port : choice.ports(fabric)) {
            // Only on RoCE is a GID an IP address.
            Optional<GidEntry> roceGid = port.gids().stream()
                    .filter(entry -> choice.gidIndex().isPresent() && choice.allows(entry))
                    .filter(entry ->
                            entry.type() != GidType.INFINIBAND && port.device().transport() != Transport.IWARP)
                    .findFirst();
            for (InetAddress address :
                    roceGid.map(entry -> List.of(addressOf(entry))).orElse(machine)) {
                if (belongsTo(port, fabric, address)) {
                    fitting.add(address);
                }
            }
        }
        if (fitting.isEmpty()) {
            throw new IllegalArgumentException(
                    "the connection manager has no IP address on " + choice
                            + (choice.gidIndex().isPresent()
                                    ? "; choose a GID that is an address of this machine, as `verbs4j devices` shows, or leave the index out"
                                    : "; choose another port, or give its interface an address, which on InfiniBand is IPoIB's"));
        }
        return fitting;
    }

    private static boolean belongsTo(DeviceChoice.Port port, Fabric fabric, InetAddress address) {
        try (CmId id = CmId.create(fabric, PortSpace.TCP)) {
            try {
                id.bind(new InetSocketAddress(address, 0));
            } catch (VerbsException e) {
                // Drivers differ in how they say that no device has an address, but a shortage never means that.
                if (List.of("ENOMEM", "EMFILE", "ENFILE").contains(e.errnoName())) {
                    throw e;
                }
                return false;
            }
            return id.devicePort() == port.number()
                    && id.context().device().name().equals(port.device().name());
        }
    }

    private static InetAddress addressOf(GidEntry entry) {
        try {
            InetAddress address = InetAddress.getByAddress(entry.gid().toBytes());
            return address instanceof Inet6Address && address.isLinkLocalAddress()
                    ? Inet6Address.getByAddress(null, address.getAddress(), entry.interfaceIndex())
                    : address;
        } catch (UnknownHostException e) {
            throw new AssertionError("a GID has the length of an IPv6 address", e);
        }
    }

    private static String list(List<InetAddress> addresses) {
        return addresses.stream().map(InetAddress::getHostAddress).collect(Collectors.joining(", "));
    }
}
