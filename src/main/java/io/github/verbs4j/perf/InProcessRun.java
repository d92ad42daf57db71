package io.github.verbs4j.perf;

import io.github.verbs4j.tools.Loopback;
import io.github.verbs4j.tools.MessageChannel;
import io.github.verbs4j.tools.ServerThread;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.util.List;

/** Runs a server and its client in one process. */
final class InProcessRun {
    private InProcessRun() {}

    // In both cases the server tells the client why it fails, and one that still waits ends when the loopback closes.
    static List<PerfResult> run(Perf perf, Fabric fabric, PerfObserver observer) throws InterruptedException {
        Loopback loopback;
        try {
            loopback = Loopback.open(fabric, perf.settings.deviceChoice());
        } catch (UnsupportedVerbException noRc) {
            if (perf.queuePairType() == QueuePairType.RC) {
                throw noRc;
            }
            return TcpRun.runInProcess(perf, fabric, observer);
        }
        if (loopback instanceof Loopback.Managed managed) {
            try (var _ = new ServerThread<>(
                            "verbs4j-perf-listener", () -> PerfServer.run(perf, managed.listener(), _ -> {}));
                    managed) {
                return PerfClient.run(perf, fabric, managed.listener().localAddress(), observer);
            }
        }
        // The server's queues are on the loopback's context, so it must end before that closes.
        try (loopback) {
            DeviceLimits.checkFeatures(perf, loopback.context());
            MessageChannel.Ends ends = loopback.connect(ControlChannel.CAPACITY, perf.timeout());
            try (var _ = new ServerThread<>("verbs4j-perf-listener", () -> serve(perf, ends.server()));
                    ControlChannel control = new ControlChannel(ends.client(), perf.timeout())) {
                return new PerfClient(perf, control, observer).run(null);
            }
        }
    }

    private static List<PerfResult> serve(Perf perf, MessageChannel channel) throws InterruptedException {
        try (channel) {
            return PerfServer.run(perf, new ControlChannel(channel, perf.timeout()), null, _ -> {});
        }
    }
}
