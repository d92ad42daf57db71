package io.github.verbs4j.perf;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.perf.TimedLoop.Limit;
import io.github.verbs4j.perf.TimedLoop.Totals;
import io.github.verbs4j.tools.ServerThread;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Runs one side's loops, while the calling thread reports progress and watches for a stall. All passes share one thread,
 * since a queue is cheapest for the thread that keeps using it.
 */
final class LoopRunner implements AutoCloseable {
    /** What depends on the protocol. */
    interface Peer {
        /** Called about ten times a second while a timed loop runs. Throws if the peer has failed or left. */
        void check(TimedLoop loop) throws InterruptedException;

        /** Returns the failure of a run that {@code "failed: ..."} or {@code "stood still for ..."}. */
        PerfException explain(String symptom, @Nullable Throwable cause) throws InterruptedException;
    }

    final DataPath dataPath;
    final List<PerfResult> results = new ArrayList<>();
    private final Perf perf;
    private final Peer peer;
    private final PerfObserver observer;
    private final ExecutorService worker;
    private final boolean client;
    private final @Nullable LatencyHistogram latencies;

    LoopRunner(Perf perf, DataQueues queues, Peer peer, PerfObserver observer) {
        this.perf = perf;
        this.peer = peer;
        this.observer = observer;
        client = queues.client;
        latencies = newLatencies(perf, client);
        dataPath = new DataPath(perf, queues);
        worker = ServerThread.newExecutor(client ? "verbs4j-perf-client" : "verbs4j-perf-server");
    }

    /** Returns null unless this side times latencies. The server does so only in perftest's ping-pong. */
    static @Nullable LatencyHistogram newLatencies(Perf perf, boolean client) {
        if (!(client ? perf.isLatency() : perf.perftest() && perf.settings.isPingPong())) {
            return null;
        }
        try {
            // HdrHistogram has no module name, so module-info cannot require it.
            LoopRunner.class
                    .getModule()
                    .addReads(Class.forName("org.HdrHistogram.Histogram").getModule());
            return new LatencyHistogram();
        } catch (ClassNotFoundException e) {
            throw new PerfException(
                    "a latency run needs the optional dependency org.hdrhistogram:HdrHistogram:2.2.2; add it, and on the module path also --add-modules HdrHistogram",
                    e);
        }
    }

    /** Creates the loop that posts and times this side's requests. */
    TimedLoop newLoop(long size, Limit limit) {
        if (latencies == null) {
            return new BandwidthLoop(perf, dataPath, size, limit);
        }
        return perf.perftest()
                ? new PerftestLatencyLoop(perf, dataPath, size, limit, latencies, client)
                : new LatencyLoop(perf, dataPath, size, limit, latencies);
    }

    /** Returns the result of the latest pass. */
    PerfResult toResult(Totals totals, long size, long lost) {
        boolean halved = perf.settings.isPingPong();
        return totals.toResult(
                dataPath.origin(),
                size,
                lost,
                Optional.ofNullable(latencies)
                        .map(each -> perf.perftest() ? each.perftestSummary(halved) : each.summary(halved)));
    }

    void report(PerfResult result) {
        results.add(result);
        observer.onResult(result);
    }

    <T> Future<T> start(Callable<T> loop) {
        return worker.submit(loop);
    }

    /** Waits a while for a loop's result, or throws why it failed. */
    <T> Optional<T> await(Future<T> loop, Duration limit) throws InterruptedException {
        try {
            return Optional.of(loop.get(limit.toNanos(), TimeUnit.NANOSECONDS));
        } catch (TimeoutException e) {
            return Optional.empty();
        } catch (ExecutionException e) {
            Throwable failure = requireNonNull(e.getCause());
            if (failure instanceof Error error) {
                throw error;
            }
            throw peer.explain("failed: " + failure.getMessage(), failure);
        }
    }

    /** Runs a loop until it ends, fails or stands still, or the peer leaves. A warm-up has no timed limit. */
    Totals run(TimedLoop loop, long size, @Nullable Limit timed) throws InterruptedException {
        dataPath.progress.set(0);
        Future<Totals> running = start(loop);
        long start = System.nanoTime();
        long lastAdvance = start;
        long lastDone = 0;
        while (true) {
            Optional<Totals> totals = await(running, ControlChannel.POLL_INTERVAL);
            if (totals.isPresent()) {
                return totals.get();
            }
            peer.check(loop);
            long now = System.nanoTime();
            long done = dataPath.progress.get();
            if (done != lastDone) {
                lastDone = done;
                lastAdvance = now;
            } else if (now - lastAdvance > perf.timeout().toNanos()) {
                throw peer.explain(
                        "stood still for " + SharedSettings.seconds(perf.timeout())
                                + (perf.settings.isReliable()
                                        ? ""
                                        : "; " + perf.queuePairType() + " does not resend a lost message"),
                        null);
            }
            if (timed == null) {
                observer.onProgress(size, 0, 0);
            } else {
                observer.onProgress(size, done, timed.fraction(done, perf.queuePairs(), now - start));
            }
        }
    }

    @Override
    public void close() {
        dataPath.stop();
        worker.close();
    }
}
