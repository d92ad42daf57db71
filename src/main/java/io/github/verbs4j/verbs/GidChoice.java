package io.github.verbs4j.verbs;

import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the source GID from a port's table. On RoCE the table lists the addresses of every VLAN and every container
 * on the card, each as version 1 and version 2, and most of them cannot reach a given peer.
 */
final class GidChoice {
    /** An address of an interface that is up in this network namespace. The prefix counts the bits of the GID. */
    record LocalAddress(Gid gid, int prefixBits) {}

    private GidChoice() {}

    /** The entry that best reaches a destination, or with none given, the one that most peers can reach. */
    static Optional<GidEntry> choose(List<GidEntry> table, @Nullable Gid destination) {
        Optional<GidEntry> first = choose(table, destination, List.of());
        // Listing the interfaces is slow, and settles only a tie. InfiniBand's entries belong to no interface.
        boolean tied = first.filter(best -> best.interfaceIndex() != 0
                        && table.stream()
                                .anyMatch(other -> !other.equals(best)
                                        && other.type() == best.type()
                                        && other.gid().isLinkLocal()
                                                == best.gid().isLinkLocal()
                                        && (destination == null || other.gid().isIpv4() == destination.isIpv4())))
                .isPresent();
        return tied ? choose(table, destination, localAddresses()) : first;
    }

    static Optional<GidEntry> choose(List<GidEntry> table, @Nullable Gid destination, List<LocalAddress> local) {
        return table.stream()
                .filter(entry -> destination == null || entry.gid().isIpv4() == destination.isIpv4())
                .max(Comparator.comparingInt(entry -> merit(entry, destination, local)));
    }

    /** Each criterion outweighs all that follow it. */
    private static int merit(GidEntry entry, @Nullable Gid destination, List<LocalAddress> local) {
        if (entry.type() == GidType.INFINIBAND) {
            return 0;
        }
        boolean inNamespace = false;
        boolean inSubnet = false;
        for (LocalAddress address : local) {
            if (address.gid.equals(entry.gid())) {
                inNamespace = true;
                inSubnet |= destination != null && commonBits(address.gid, destination) >= address.prefixBits;
            }
        }
        boolean wantLinkLocal = destination != null && destination.isLinkLocal();
        return (entry.type() == GidType.ROCE_V2 ? 16 : 0)
                + (entry.gid().isLinkLocal() == wantLinkLocal ? 8 : 0)
                + (inNamespace ? 4 : 0)
                + (inSubnet ? 2 : 0)
                + (entry.gid().isIpv4() ? 1 : 0);
    }

    private static int commonBits(Gid one, Gid other) {
        return one.subnetPrefix() != other.subnetPrefix()
                ? Long.numberOfLeadingZeros(one.subnetPrefix() ^ other.subnetPrefix())
                : Long.SIZE + Long.numberOfLeadingZeros(one.interfaceId() ^ other.interfaceId());
    }

    static List<LocalAddress> localAddresses() {
        List<LocalAddress> found = new ArrayList<>();
        try {
            for (NetworkInterface each : NetworkInterface.networkInterfaces().toList()) {
                for (InterfaceAddress address :
                        isUp(each) ? each.getInterfaceAddresses() : List.<InterfaceAddress>of()) {
                    Gid gid = Gid.of(address.getAddress());
                    // An IPv4 address is the last 32 bits of its GID.
                    found.add(new LocalAddress(gid, address.getNetworkPrefixLength() + (gid.isIpv4() ? 96 : 0)));
                }
            }
        } catch (SocketException e) {
            // This is also how Java says that the namespace has no address at all.
            return List.of();
        }
        return found;
    }

    private static boolean isUp(NetworkInterface each) {
        try {
            return each.isUp();
        } catch (SocketException deletedMeanwhile) {
            return false;
        }
    }
}
