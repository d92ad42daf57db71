package io.github.verbs4j.perf;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.perf.ControlChannel.Kind;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.RemoteRegion;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** What a client and a server share: set-up, and the reporting of failures. */
abstract class PerfSession implements LoopRunner.Peer {
    /** Creates and connects one RC queue pair through the connection manager, which iWARP requires. */
    interface PairConnector {
        Connection connect(DataQueues queues, int index) throws InterruptedException;
    }

    /** The body of the MEMORY message. */
    private record PeerMemory(RemoteRegion destination, int datagramBytes, boolean choosesPath) {}

    final Perf perf;
    final ControlChannel control;
    private final PerfObserver observer;

    PerfSession(Perf perf, ControlChannel control, PerfObserver observer) {
        this.perf = perf;
        this.control = control;
        this.observer = observer;
    }

    /** Runs this side's warm-up and measurement for one size. */
    abstract PerfResult measure(LoopRunner loops, long size, Duration warmUp) throws InterruptedException;

    /** With no connector, the queue pairs are connected by hand. */
    final List<PerfResult> run(@Nullable PairConnector connector) throws InterruptedException {
        try (CloseStack resources = new CloseStack()) {
            try {
                return setUpAndMeasure(resources, connector);
            } catch (InterruptedException | RuntimeException e) {
                control.reportFailure(
                        e instanceof InterruptedException
                                ? "it was interrupted"
                                : Objects.requireNonNullElse(e.getMessage(), e.toString()));
                throw e;
            }
        }
    }

    private List<PerfResult> setUpAndMeasure(CloseStack resources, @Nullable PairConnector connector)
            throws InterruptedException {
        DataQueues queues;
        try {
            SharedSettings.compareWithPeer(perf, control);
            queues = connectQueues(perf, control, resources, connector);
        } catch (ConnectionException symptom) {
            control.checkForPeerFailure();
            throw symptom;
        }
        LoopRunner loops = resources.add(new LoopRunner(perf, queues, this, observer), LoopRunner::close);
        observer.onStart(control.context.device(), control.peerAddress.orElseGet(() -> new InetSocketAddress(0)));
        for (long size : queues.sizes) {
            loops.report(measure(loops, size, perf.settings.warmUpOf(loops.results.size())));
        }
        return List.copyOf(loops.results);
    }

    /** The queues are sized by this side's settings alone. */
    static DataQueues connectQueues(
            Perf perf, ControlChannel control, CloseStack resources, @Nullable PairConnector connector)
            throws InterruptedException {
        DeviceLimits.check(perf, control.context, control.port);
        int datagramBytes = DeviceLimits.datagramBytes(perf, control.context.port(control.port));
        long maxSize = perf.settings.sizes(datagramBytes).getLast();
        DataQueues queues = new DataQueues(perf, control.context, control.client, maxSize, null, resources);

        RemoteRegion exposed = DataQueues.isRemoteTarget(perf, control.client)
                ? queues.destination.remote()
                : new RemoteRegion(0, 0, 0);
        byte[] memory = ByteBuffer.allocate(RemoteRegion.BYTES + Integer.BYTES + 1)
                .put(exposed.toBytes())
                .putInt(datagramBytes)
                .put((byte) (perf.settings.choosesPath() ? 1 : 0))
                .array();
        long requiredBytes = DataQueues.isRemoteTarget(perf, !control.client) ? maxSize : 0;
        PeerMemory peer = control.exchange(Kind.MEMORY, memory, message -> readPeerMemory(message, requiredBytes));
        Arrays.fill(queues.targets, peer.destination);
        queues.sizes = DataQueues.agreedSizes(perf, Math.min(datagramBytes, peer.datagramBytes), control);
        // The connection manager takes the MTU and the service level from its route, so it cannot apply chosen ones.
        if (perf.queuePairType() != QueuePairType.RC
                || connector == null
                || perf.settings.choosesPath()
                || peer.choosesPath) {
            connectOutOfBand(perf, control, queues);
        } else {
            for (int i = 0; i < perf.queuePairs(); i++) {
                resources.add(connector.connect(queues, i), Connection::close);
            }
        }
        return queues;
    }

    private static PeerMemory readPeerMemory(ByteBuffer message, long requiredBytes) {
        PeerMemory memory = new PeerMemory(
                RemoteRegion.fromBytes(take(message, RemoteRegion.BYTES)), message.getInt(), message.get() != 0);
        if (memory.destination.length() < requiredBytes || memory.datagramBytes < Mtu.MTU_256.bytes()) {
            throw new IllegalArgumentException("it offers " + memory.destination.length() + " bytes and an MTU of "
                    + memory.datagramBytes + ", and the run needs " + requiredBytes + " and 256");
        }
        return memory;
    }

    private static byte[] take(ByteBuffer message, int length) {
        byte[] bytes = new byte[length];
        message.get(bytes);
        return bytes;
    }

    /** The queue pairs take the port and source address of the control connection. */
    private static void connectOutOfBand(Perf perf, ControlChannel control, DataQueues queues)
            throws InterruptedException {
        OptionalInt gidIndex = perf.gidIndex();
        if (gidIndex.isEmpty() && control.connection.isPresent()) {
            // Asks the connection manager, because irdma omits the address when a queue pair is queried.
            CmId id = control.connection.get().id();
            gidIndex = id.queuePairAttributes(QueuePairState.READY_TO_RECEIVE)
                    .address()
                    .sourceGidIndex();
        }
        queues.createPairs(control.port, gidIndex);
        List<Endpoint> peers = new ArrayList<>();
        for (QueuePair pair : queues.pairs) {
            byte[] local = limitMtu(pair.endpoint(), perf.mtu()).toBytes();
            Endpoint peer = control.exchange(
                    Kind.ENDPOINT, local, message -> Endpoint.fromBytes(take(message, Endpoint.BYTES)));
            peers.add(limitMtu(peer, perf.mtu()));
        }
        Optional<Mtu> peerMtu = Optional.of(peers.getFirst().mtu());
        queues.connectPairs(peers, limitMtu(queues.pairs[0].endpoint(), peerMtu).mtu());
    }

    private static Endpoint limitMtu(Endpoint endpoint, Optional<Mtu> limit) {
        return limit.filter(mtu -> mtu.bytes() < endpoint.mtu().bytes())
                .map(mtu -> endpoint.toBuilder().mtu(mtu).build())
                .orElse(endpoint);
    }

    /** Only the client has timed loops. */
    @Override
    public final void check(TimedLoop loop) throws InterruptedException {
        control.sendHeartbeat();
    }

    @Override
    public final PerfException explain(String symptom, @Nullable Throwable cause) throws InterruptedException {
        if (cause != null) {
            // If the peer failed first, its report is the better explanation, and may still be on its way.
            control.checkForPeerFailure();
        }
        return new PerfException("the run with " + control + " " + symptom, cause);
    }
}
