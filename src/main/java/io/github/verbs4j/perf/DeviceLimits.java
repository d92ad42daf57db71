package io.github.verbs4j.perf;

import static io.github.verbs4j.internal.util.Require.deviceLimit;

import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.verbs.AtomicScope;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.DeviceAttributes;
import io.github.verbs4j.verbs.DeviceCapability;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.Transport;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.util.Set;

/** Refuses a run that a device cannot do, before its memory is allocated. */
final class DeviceLimits {
    /** EFA gives the length of a send 16 bits. */
    private static final int MAX_SRD_SEND_BYTES = 0xFFFF;

    private DeviceLimits() {}

    /** Checks what no setting of the peer's could mend. */
    static void checkFeatures(Perf perf, Context context) {
        String device = context.device().name();
        if (perf.perftest() && context.device().transport() == Transport.IWARP) {
            throw new IllegalArgumentException(
                    device
                            + " is iWARP, which connects only through the connection manager, and perftest's protocol over TCP cannot use that; turn perftest off, and run verbs4j on both sides");
        }
        if (perf.settings.choosesPath() && context.device().transport() == Transport.IWARP) {
            throw new IllegalArgumentException(
                    device
                            + " is iWARP, where TCP chooses the path; leave out the MTU, the service level and the traffic class");
        }
        String transport = "the transport is " + perf.queuePairType() + ", but " + device;
        if (perf.queuePairType() == QueuePairType.SRD) {
            checkSrd(perf, context, transport);
        } else if (perf.queuePairType() != QueuePairType.RC) {
            if (context.device().transport() == Transport.IWARP) {
                throw new IllegalArgumentException(transport + " is iWARP, which has only RC; use that");
            }
            try {
                DeviceChoice.probeQueuePair(
                        context,
                        DataQueues.spec(perf, true).sendDepth(1).receiveDepth(1).inlineBytes(0));
            } catch (UnsupportedVerbException e) {
                throw new IllegalArgumentException(transport + " has no such queue pairs; use RC", e);
            }
        }
        if (perf.settings.isAtomic() && context.attributes().atomicScope() == AtomicScope.NONE) {
            throw new IllegalArgumentException(
                    device + " has no atomic operations; measure reads, which also take a round trip");
        }
    }

    private static void checkSrd(Perf perf, Context context, String transport) {
        Set<DeviceCapability> has = context.attributes().capabilities();
        if (!has.contains(DeviceCapability.SRD)) {
            throw new IllegalArgumentException(transport + " has no such queue pairs, which are EFA's; use RC");
        }
        if (perf.operation() != Operation.SEND
                && !has.contains(
                        perf.operation() == Operation.READ ? DeviceCapability.SRD_READ : DeviceCapability.SRD_WRITE)) {
            throw new IllegalArgumentException(
                    transport + " or its libefa has no " + perf.operation() + " there; measure sends");
        }
    }

    /** EFA refuses an unsignalled send on UD too. It is the device with SRD that names no transport. */
    static boolean signalsEverySend(Perf perf, Context context) {
        return perf.queuePairType() == QueuePairType.SRD
                || (context.device().transport() == Transport.UNSPECIFIED
                        && context.attributes().capabilities().contains(DeviceCapability.SRD));
    }

    /** The largest send that this side can make on UD or SRD. */
    static int datagramBytes(Perf perf, PortAttributes port) {
        return perf.queuePairType() == QueuePairType.SRD
                ? Math.clamp(port.maxMessageBytes(), Mtu.MTU_256.bytes(), MAX_SRD_SEND_BYTES)
                : perf.mtu().map(Mtu::bytes).orElse(mtu(port));
    }

    /** A port that reports no MTU gets the least that there is. */
    private static int mtu(PortAttributes port) {
        return Math.max(Mtu.MTU_256.bytes(), port.activeMtu().bytes());
    }

    static void check(Perf perf, Context context, int portNumber) {
        checkFeatures(perf, context);
        String device = context.device().name();
        DeviceAttributes limits = context.attributes();
        PortAttributes port = context.port(portNumber);

        deviceLimit("the MTU", perf.mtu().map(Mtu::bytes).orElse(0), mtu(port), "port " + portNumber + " of " + device);
        if (perf.trafficClass() != 0 && !PerftestKeys.needGid(perf, port)) {
            throw new IllegalArgumentException("the traffic class is " + perf.trafficClass()
                    + ", but on InfiniBand only packets with a GID have one; give both sides a GID index");
        }
        int datagramBytes = datagramBytes(perf, port);
        long size = perf.settings.sizes(datagramBytes).getLast();
        boolean srd = perf.queuePairType() == QueuePairType.SRD;
        if (perf.settings.sendsDatagrams()) {
            deviceLimit("the size of a datagram", size, datagramBytes, srd ? device : "the MTU of " + device);
        }
        long messageBytes =
                srd && !perf.settings.sendsDatagrams() ? limits.maxSrdTransferBytes() : port.maxMessageBytes();
        // MANA reports no limit, as zero.
        if (messageBytes > 0) {
            deviceLimit("the size", size, messageBytes, device);
        }
        if (signalsEverySend(perf, context)) {
            deviceLimit("the CQ moderation", perf.cqModeration().orElse(1), 1, perf.queuePairType() + " on " + device);
        }
        deviceLimit("the send depth", perf.sendDepth(), limits.maxQueueDepth(), device);
        boolean sends = perf.operation() == Operation.SEND;
        deviceLimit("the receive depth", sends ? perf.receiveDepth() : 0, limits.maxQueueDepth(), device);
        // One more carries the control messages.
        deviceLimit("the number of queue pairs", perf.queuePairs(), limits.maxQueuePairs() - 1L, device);
        deviceLimit(
                "the depth of all queue pairs together",
                Math.max(DataQueues.capacity(perf, true), DataQueues.capacity(perf, false)),
                limits.maxCqCapacity(),
                "a completion queue of " + device);
        if (perf.inlineBytes() > 0) {
            DeviceChoice.probeQueuePair(context, DataQueues.spec(perf, true));
        }
    }
}
