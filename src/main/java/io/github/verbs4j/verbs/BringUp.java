package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Timers;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.util.Preferences;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Chooses the attributes that take a queue pair from reset to ready. The queue pair must be in use. */
final class BringUp {
    private static final int ACK_TIMEOUT_CODE = 14;
    /** Not 7, which Soft-RoCE takes as unlimited, so that a dead peer is always noticed. */
    private static final int RETRY = 6;

    private static final int UNLIMITED_RNR_RETRY = 7;

    private final QueuePairNode node;
    private final ContextNode context;
    private final QueuePairSpec spec;

    BringUp(QueuePairNode node, QueuePairSpec spec) {
        this.node = node;
        this.spec = spec;
        context = node.context;
    }

    private PortAttributes port() {
        if (node.port == 0) {
            node.port = Addressing.defaultPort(context);
        }
        return context.queries.port(node.port);
    }

    private GidEntry sourceGid(PortAttributes port, @Nullable Gid destination) {
        if (spec.gidIndex().isPresent()) {
            return Addressing.requireGid(
                    context, port, "gidIndex", spec.gidIndex().getAsInt());
        }
        // A connected peer accepts packets only from the GID that it was told of.
        GidEntry known = node.sourceGid;
        boolean keeps = known != null
                && node.type.hasPeer()
                && known.port() == port.number()
                && (destination == null
                        || (known.gid().isIpv4() == destination.isIpv4()
                                && known.gid().isLinkLocal() == destination.isLinkLocal()));
        return keeps ? requireNonNull(known) : Addressing.sourceGid(context, port.number(), destination);
    }

    private int responderResources() {
        return Math.min(255, context.limits.maxResponderResources());
    }

    private void requireAddressable() {
        if (node.type == QueuePairType.RAW_PACKET) {
            throw new IllegalStateException(node + " has no endpoint or route; a frame's own headers address it");
        }
    }

    Endpoint endpoint() {
        requireAddressable();
        PortAttributes port = port();
        GidEntry source = sourceGid(port, null);
        node.sourceGid = source;
        return Endpoint.builder(node.number)
                .psn(node.psn)
                .qkey(node.qkey)
                .lid(port.lid())
                .gid(source.gid())
                .mtu(port.activeMtu())
                .responderResources(responderResources())
                .build();
    }

    AddressVector addressOf(Endpoint peer) {
        requireAddressable();
        PortAttributes port = port();
        AddressVector.Builder address =
                AddressVector.builder().port(port.number()).lid(peer.lid()).serviceLevel(spec.serviceLevel());
        peer.gid().ifPresent(gid -> {
            GidEntry source = sourceGid(port, gid);
            if (port.requiresGid()
                    || peer.lid() == 0
                    || spec.gidIndex().isPresent()
                    || Preferences.gidIndex(context.device.name()).isPresent()
                    || source.gid().subnetPrefix() != gid.subnetPrefix()) {
                address.gid(gid).sourceGidIndex(source.index()).trafficClass(spec.trafficClass());
            }
        });
        return address.build();
    }

    QueuePairAttributes.Builder toInit() {
        PortAttributes port = port();
        QueuePairAttributes.Builder builder =
                QueuePairAttributes.builder().state(QueuePairState.INIT).port(port.number());
        if (node.type == QueuePairType.RAW_PACKET) {
            RawFrames.requireEthernet(context, port);
            return builder;
        }
        builder.pkeyIndex(
                spec.pkey().isEmpty()
                        ? 0
                        : Addressing.pkeyIndex(context, port, spec.pkey().getAsInt()));
        if (node.type.isDatagram()) {
            return builder.qkey(node.qkey);
        }
        return node.type == QueuePairType.UC ? builder.access(Access.REMOTE_WRITE) : builder.access(reliableAccess());
    }

    /** Some drivers refuse a right that their device cannot use. */
    private Access[] reliableAccess() {
        List<Access> rights = new ArrayList<>(List.of(Access.REMOTE_WRITE, Access.REMOTE_READ));
        if (context.limits.atomicScope() != AtomicScope.NONE) {
            rights.add(Access.REMOTE_ATOMIC);
        }
        if (context.limits.has(DeviceCapability.FLUSH_GLOBAL)) {
            rights.add(Access.FLUSH_GLOBAL);
        }
        if (context.limits.has(DeviceCapability.FLUSH_PERSISTENT)) {
            rights.add(Access.FLUSH_PERSISTENT);
        }
        return rights.toArray(Access[]::new);
    }

    QueuePairAttributes.Builder toReadyToReceive(Endpoint peer) {
        if (!node.type.hasPeer()) {
            throw new IllegalStateException(node + " has no peer; call activate(), and address each send");
        }
        requireManualConnections();
        QueuePairAttributes.Builder builder = QueuePairAttributes.builder()
                .state(QueuePairState.READY_TO_RECEIVE)
                .address(addressOf(peer))
                .pathMtu(port().activeMtu().min(peer.mtu()))
                .peerQueuePairNumber(peer.queuePairNumber())
                .receivePsn(peer.psn())
                .peerReadLimit(readsTo(peer));
        if (node.type == QueuePairType.RC || node.type == QueuePairType.XRC_RECEIVE) {
            builder.responderResources(responderResources()).minRnrTimerCode(Timers.DEFAULT_RNR_CODE);
        }
        return builder;
    }

    private int readsTo(Endpoint peer) {
        return Math.min(peer.responderResources(), context.limits.maxInitiatorDepth());
    }

    private void requireManualConnections() {
        if (context.device.transport() == Transport.IWARP) {
            throw context.unsupported(
                    Call.IBV_MODIFY_QP,
                    "is an iWARP device, which connects only through the connection manager; use Connector and Listener");
        }
    }

    /** With no peer given, the read depth is the limit that came with the step to ready-to-receive. */
    QueuePairAttributes.Builder toReadyToSend(@Nullable Endpoint peer) {
        QueuePairAttributes.Builder builder = QueuePairAttributes.builder().state(QueuePairState.READY_TO_SEND);
        if (node.type != QueuePairType.RAW_PACKET) {
            builder.sendPsn(node.psn);
        }
        return switch (node.type) {
            case UD, UC, RAW_PACKET -> builder;
            case SRD -> context.limits.hasSrdRnrRetry() ? builder.rnrRetry(UNLIMITED_RNR_RETRY) : builder;
            case XRC_RECEIVE -> builder.ackTimeoutCode(ACK_TIMEOUT_CODE);
            case RC, XRC_SEND -> {
                builder.ackTimeoutCode(ACK_TIMEOUT_CODE).retry(RETRY).rnrRetry(UNLIMITED_RNR_RETRY);
                yield peer == null
                        ? builder.initiatorDepthOfPeer(node.peerReadLimit)
                        : builder.initiatorDepth(readsTo(peer));
            }
        };
    }

    void connect(Endpoint peer) {
        requireUnconnected();
        run(toReadyToReceive(peer).build());
    }

    void activate() {
        if (node.type.hasPeer()) {
            throw new IllegalStateException(node + " needs a peer; call connect(endpoint)");
        }
        requireUnconnected();
        run(QueuePairAttributes.builder().state(QueuePairState.READY_TO_RECEIVE).build());
    }

    private void requireUnconnected() {
        if (node.isManaged()) {
            throw new IllegalStateException(
                    node + " belongs to a connection, which brings it up; use connect() or accept() there");
        }
        if (node.state != QueuePairState.RESET && node.state != QueuePairState.INIT) {
            throw new IllegalStateException(node + " is in the " + node.state + " state; call reset() first");
        }
    }

    private void run(QueuePairAttributes readyToReceive) {
        if (node.state == QueuePairState.RESET) {
            node.modify(toInit().build());
        }
        node.modify(readyToReceive);
        node.modify(toReadyToSend(null).build());
    }
}
