package io.github.verbs4j.perf;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;

/** A loop that is timed. Each call is one pass: either the warm-up or the measurement of one size. */
interface TimedLoop extends Callable<TimedLoop.Totals> {
    /** What one pass counted. */
    record Totals(long iterations, long nanos, double peakPerSecond) {
        PerfResult toResult(PerfResult.Origin origin, long size, long lost, Optional<PerfResult.Latency> latency) {
            Duration elapsed = Duration.ofNanos(Math.max(1, nanos));
            double peak = (double) size * Math.max(peakPerSecond, PerfResult.rate(iterations, elapsed));
            return new PerfResult(new PerfResult.Values(origin, size, iterations, lost, elapsed, peak, latency));
        }
    }

    /** A pass ends after this many requests on each queue pair, or after this much time. */
    record Limit(long iterations, long nanos) {
        static Limit of(Duration duration) {
            return new Limit(Long.MAX_VALUE / Perf.MAX_QUEUE_PAIRS, duration.toNanos());
        }

        static Limit of(Perf perf) {
            return perf.duration()
                    .map(Limit::of)
                    .orElseGet(() -> new Limit(perf.iterations().orElseThrow(), Long.MAX_VALUE));
        }

        /** How much of a pass is over, from 0 to 1. */
        double fraction(long done, int queuePairs, long elapsedNanos) {
            double byCount = (double) done / (double) (iterations * queuePairs);
            return Math.min(1, Math.max(byCount, (double) elapsedNanos / (double) nanos));
        }
    }
}
