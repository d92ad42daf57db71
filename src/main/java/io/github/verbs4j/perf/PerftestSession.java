package io.github.verbs4j.perf;

import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.perf.TimedLoop.Limit;
import io.github.verbs4j.perf.TimedLoop.Totals;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.PortAttributes;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One side of a run with a perftest peer. It takes the stock tools' steps. */
final class PerftestSession implements LoopRunner.Peer {
    private final Perf perf;
    private final PerftestLink link;
    private final PerftestHandshake handshake;
    private final LoopRunner loops;

    private PerftestSession(
            Perf perf,
            Context context,
            PortAttributes port,
            PerftestLink link,
            PerfObserver observer,
            CloseStack resources)
            throws InterruptedException {
        this.perf = perf;
        this.link = link;
        handshake = new PerftestHandshake(perf, context, port, link, resources);
        loops = resources.add(new LoopRunner(perf, handshake.queues, this, observer), LoopRunner::close);
    }

    static List<PerfResult> run(
            Perf perf, Context context, PortAttributes port, PerftestLink link, PerfObserver observer)
            throws InterruptedException {
        try (CloseStack resources = new CloseStack()) {
            PerftestSession session = new PerftestSession(perf, context, port, link, observer, resources);
            observer.onStart(context.device(), link.tcp.peer);
            if (perf.settings.isTwoSided()) {
                session.runTwoSided();
            } else if (link.tcp.client) {
                session.runOneSided();
            } else {
                session.serveOneSided();
            }
            return List.copyOf(session.loops.results);
        }
    }

    private void runTwoSided() throws InterruptedException {
        boolean sends = perf.operation() == Operation.SEND;
        for (long size : handshake.queues.sizes) {
            if (sends) {
                handshake.barrier();
            }
            loops.report(link.tcp.client || perf.isLatency() ? measure(size) : receive(size));
            if (sends && !perf.isLatency() && perf.allSizes()) {
                handshake.barrier();
            }
        }
        // ib_write_lat alone has no closing barrier.
        if (sends) {
            handshake.barrier();
        }
        link.finish();
    }

    private void runOneSided() throws InterruptedException {
        for (long size : handshake.queues.sizes) {
            Duration warmUp = perf.settings.warmUpOf(loops.results.size());
            if (warmUp.isPositive()) {
                loops.run(loops.newLoop(size, Limit.of(warmUp)), size, null);
            }
            loops.report(measure(size));
        }
        handshake.barrier();
        if (!perf.isLatency()) {
            var _ = PerftestReport.of(loops.results.getLast()).swap(link);
            handshake.barrier();
        }
        link.finish();
    }

    /** The server sees nothing of the traffic, so all that it can limit is the length of the whole run. */
    private void serveOneSided() throws InterruptedException {
        Duration limit = perf.timeout()
                .plus(perf.warmUp())
                .plus(perf.duration().orElse(Duration.ZERO))
                .multipliedBy(handshake.queues.sizes.size());
        if (!link.awaitNextStep(limit)) {
            throw new PerfException(link + " did not finish within " + SharedSettings.seconds(limit)
                    + "; for a longer run, give this side the client's duration or a longer timeout");
        }
        handshake.barrier();
        if (perf.isLatency()) {
            link.finish();
            return;
        }
        PerftestReport theirs = PerftestReport.NONE.swap(link);
        handshake.barrier();
        link.finish();
        PerfResult result;
        try {
            result = theirs.toResult(loops.dataPath.origin(), handshake.layout.bufferBytes());
        } catch (IllegalArgumentException e) {
            throw new PerfException(link + " sent an unusable report: " + e.getMessage(), e);
        }
        loops.report(result);
    }

    private PerfResult measure(long size) throws InterruptedException {
        Limit limit = Limit.of(perf);
        return loops.toResult(loops.run(loops.newLoop(size, limit), size, limit), size, 0);
    }

    private PerfResult receive(long size) throws InterruptedException {
        Limit limit = Limit.of(perf);
        long expected = limit.iterations() * perf.queuePairs();
        Totals totals = loops.run(new PerftestReceiveLoop(loops.dataPath, expected), size, limit);
        long count = totals.iterations();
        if (count > expected) {
            throw link.mismatch("sent more than the " + expected + " messages expected");
        }
        if (count == 0 || (count < expected && perf.settings.isReliable())) {
            throw link.mismatch("finished after " + count + " of the " + expected + " messages expected had come");
        }
        return loops.toResult(new Totals(expected, totals.nanos(), 0), size, expected - count);
    }

    @Override
    public void check(TimedLoop loop) {
        if (loop instanceof PerftestReceiveLoop receiver && link.tcp.hasInput()) {
            receiver.finish();
        }
        if (link.tcp.hasEnded() && !peerMayHaveFinished()) {
            throw link.disconnected();
        }
    }

    @Override
    public PerfException explain(String symptom, @Nullable Throwable cause) {
        return new PerfException("the run with " + link + " " + symptom + PerftestLink.ADVICE, cause);
    }

    /** With no closing barrier, the peer of a write latency run can leave as soon as this side has made its last post. */
    private boolean peerMayHaveFinished() {
        return perf.settings.isPingPong()
                && perf.operation() == Operation.WRITE
                && loops.dataPath.progress.get() == perf.iterations().orElseThrow();
    }
}
