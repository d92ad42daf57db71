package io.github.verbs4j.perf;

import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.tools.ServerThread;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.QueuePairType;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Opens the device and the TCP connection for a run whose sides meet over TCP: as the client, the server or both. */
final class TcpRun implements AutoCloseable {
    private static final int FIRST_WARM_UP_ITERATIONS = 16;
    private static final int MOST_WARM_UP_ITERATIONS = 16_384;
    private static final long LARGEST_WARM_UP_SIZE = 65_536;

    private final Context context;
    private final PortAttributes port;

    /** Does all that can fail or take long before there is a peer to keep waiting. */
    private TcpRun(Perf perf, Fabric fabric, boolean client) throws InterruptedException {
        // A machine may have other devices in addition to its EFA.
        DeviceChoice.Port chosen = Collections.min(
                perf.settings.deviceChoice().findActivePorts(fabric),
                Comparator.comparing(each -> perf.queuePairType() == QueuePairType.SRD && !each.hasSrd()));
        port = chosen.attributes();
        context = fabric.open(chosen.device().name());
        try {
            DeviceLimits.check(perf, context, port.number());
            var _ = LoopRunner.newLatencies(perf, client);
            if (perf.perftest() && perf.settings.isTwoSided()) {
                warmUpAlone(perf);
            }
        } catch (InterruptedException | RuntimeException | Error e) {
            try (context) {
                throw e;
            }
        }
    }

    static List<PerfResult> connect(Perf perf, Fabric fabric, InetSocketAddress server, PerfObserver observer)
            throws InterruptedException {
        try (TcpRun run = new TcpRun(perf, fabric, true)) {
            return run.runSide(perf, TcpLink.connect(perf, server), observer);
        }
    }

    static List<PerfResult> serve(Perf perf, Fabric fabric, ServerSocketChannel listener, PerfObserver observer)
            throws InterruptedException {
        try (TcpRun run = new TcpRun(perf, fabric, false)) {
            return run.runSide(perf, TcpLink.accept(listener, perf.timeout()), observer);
        }
    }

    static List<PerfResult> runInProcess(Perf perf, Fabric fabric, PerfObserver observer) throws InterruptedException {
        try (TcpRun run = new TcpRun(perf, fabric, true)) {
            return run.runBothSides(perf, observer);
        }
    }

    /** A stock peer counts every message of a two-sided run, so the JIT compiler gets its work from runs in this process. */
    private void warmUpAlone(Perf perf) throws InterruptedException {
        Perf.Builder shorter = perf.toBuilder()
                .allSizes(false)
                .queuePairs(Math.min(2, perf.queuePairs()))
                .size(Math.min(
                        LARGEST_WARM_UP_SIZE,
                        perf.settings
                                .sizes(DeviceLimits.datagramBytes(perf, port))
                                .getFirst()));
        Deadline deadline = Deadline.after(perf.warmUp());
        for (int count = FIRST_WARM_UP_ITERATIONS;
                !deadline.hasExpired();
                count = Math.min(2 * count, MOST_WARM_UP_ITERATIONS)) {
            try {
                runBothSides(shorter.iterations(count).build(), _ -> {});
            } catch (PerfException e) {
                throw new PerfException(
                        "the warm-up, in which this side is its own peer, failed; a warm-up of 0 skips it: "
                                + e.getMessage(),
                        e);
            }
        }
    }

    private List<PerfResult> runSide(Perf perf, TcpLink link, PerfObserver observer) throws InterruptedException {
        try (link) {
            if (perf.perftest()) {
                return PerftestSession.run(perf, context, port, new PerftestLink(link), observer);
            }
            ControlChannel control = new ControlChannel(link, context, port.number());
            return link.client
                    ? new PerfClient(perf, control, observer).run(null)
                    : PerfServer.run(perf, control, null, observer);
        }
    }

    private List<PerfResult> runBothSides(Perf perf, PerfObserver observer) throws InterruptedException {
        try (ServerSocketChannel listener =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                TcpLink client = TcpLink.connect(perf, (InetSocketAddress) listener.getLocalAddress())) {
            TcpLink server = TcpLink.accept(listener, perf.timeout());
            // The client watches the run, so a server that sees none of the traffic need not limit it.
            Perf serverPerf = perf.settings.isTwoSided() || !perf.perftest()
                    ? perf
                    : perf.toBuilder().timeout(PerfSettings.LONGEST).build();
            ServerThread<?> thread =
                    new ServerThread<>("verbs4j-perf-listener", () -> runSide(serverPerf, server, _ -> {}));
            // runSide closes the client's link, which ends the server.
            try (thread) {
                return runSide(perf, client, observer);
            } catch (PerfException symptom) {
                // perftest's protocol cannot report why the server disconnected, for example a failed allocation.
                throw thread.getFailure()
                        .filter(failure -> !(failure instanceof PerfException))
                        .orElse(symptom);
            }
        } catch (IOException e) {
            throw new PerfException("cannot listen on the loopback address: " + e, e);
        }
    }

    @Override
    public void close() {
        context.close();
    }
}
