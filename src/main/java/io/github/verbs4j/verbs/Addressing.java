package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.util.Preferences;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Chooses ports and source GIDs, and checks addresses against a port. The context must be in use. */
final class Addressing {
    private static final int FULL_MEMBER = 0x8000;

    private Addressing() {}

    static int requirePort(ContextNode context, int port) {
        return Require.range("the port of " + context.device.name(), port, 1, context.limits.portCount());
    }

    static int defaultPort(ContextNode context) {
        OptionalInt named = Preferences.port(context.device.name());
        if (named.isPresent()) {
            return Require.range(
                    "-D" + Preferences.PORT + " for " + context.device.name(),
                    named.getAsInt(),
                    1,
                    context.limits.portCount());
        }
        for (int port = 1; port <= context.limits.portCount(); port++) {
            if (context.queries.port(port).state() == PortState.ACTIVE) {
                return port;
            }
        }
        throw new IllegalStateException(
                context.device.name() + " has no active port; check the link and, on InfiniBand, the subnet manager");
    }

    /** The entry that reaches a destination, or with none given, the one that most peers can reach. */
    static GidEntry sourceGid(ContextNode context, int port, @Nullable Gid destination) {
        OptionalInt named = Preferences.gidIndex(context.device.name());
        if (named.isPresent()) {
            return requireGid(context, context.queries.port(port), "-D" + Preferences.GID_INDEX, named.getAsInt());
        }
        return GidChoice.choose(context.queries.gids(port, context.limits.portCount()), destination)
                .orElseThrow(() -> new IllegalArgumentException("port " + port + " of " + context.device.name()
                        + " has no GID" + (destination == null ? "" : " of the same family as " + destination)
                        + "; give its interface an IP address"));
    }

    /** The entry at an index that a setting names. */
    static GidEntry requireGid(ContextNode context, PortAttributes port, String setting, int index) {
        Optional<GidEntry> found =
                index >= 0 && index < port.gidTableLength() ? context.queries.gid(port, index) : Optional.empty();
        return found.orElseThrow(() -> new IllegalArgumentException(setting + " is " + index + ", but on port "
                + port.number() + " of " + context.device.name() + " all slots are unused except "
                + context.queries.gids(port.number(), context.limits.portCount()).stream()
                        .map(GidEntry::index)
                        .toList()));
    }

    /** The slot of a partition's key. Its top bit gives only the kind of membership, so either form finds it. */
    static int pkeyIndex(ContextNode context, PortAttributes port, int pkey) {
        for (int form : new int[] {pkey, pkey ^ FULL_MEMBER}) {
            int index = context.fabric.verbs.getPkeyIndex(
                    context.struct(), (byte) port.number(), Short.reverseBytes((short) form));
            if (index >= 0) {
                return index;
            }
        }
        List<String> known = IntStream.range(0, port.pkeyTableLength())
                .map(index -> context.queries.pkey(port.number(), index))
                .filter(each -> (each & ~FULL_MEMBER) != 0)
                .mapToObj(each -> "0x" + Integer.toHexString(each))
                .toList();
        throw new IllegalArgumentException("pkey is 0x" + Integer.toHexString(pkey) + ", but port " + port.number()
                + " of " + context.device.name() + " has only " + known
                + (port.linkLayer() == LinkLayer.ETHERNET
                        ? "; RoCE has no partitions, so leave it out"
                        : "; use one of those, or have a subnet manager add the port to that partition"));
    }

    /** Fills an {@code ibv_ah_attr}, choosing the source GID if the address leaves it open. */
    static void write(ContextNode context, AddressVector address, MemorySegment struct) {
        PortAttributes port = context.queries.port(requirePort(context, address.port()));
        Gid destination = address.gid().orElse(null);
        if (destination == null && port.requiresGid()) {
            throw new IllegalArgumentException(
                    address + " has no GID, but port " + port.number() + " of " + context.device.name()
                            + (port.linkLayer() == LinkLayer.ETHERNET
                                    ? " is Ethernet, where LIDs mean nothing"
                                    : " requires one")
                            + "; give the peer's GID");
        }
        int source = destination == null
                ? 0
                : address.sourceGidIndex()
                        .orElseGet(() ->
                                sourceGid(context, port.number(), destination).index());
        address.write(
                struct,
                Require.range("sourceGidIndex", source, 0, Math.min(255, Math.max(0, port.gidTableLength() - 1))));
    }
}
