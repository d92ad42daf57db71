package io.github.verbs4j.perf;

import io.github.verbs4j.verbs.Operation;

/**
 * Either side of a latency run, timed as perftest does it: a sample is the time from one post to the next. The client
 * posts first, except that the server of a write run does.
 */
final class PerftestLatencyLoop extends LatencyLoop {
    private final boolean postsFirst;
    private final boolean pingPong;
    private final long arrivedBefore;

    PerftestLatencyLoop(
            Perf perf, DataPath dataPath, long size, Limit limit, LatencyHistogram latencies, boolean client) {
        super(perf, dataPath, size, limit, latencies);
        postsFirst = client != (operation == Operation.WRITE);
        pingPong = perf.settings.isPingPong();
        arrivedBefore = dataPath.arrived();
    }

    @Override
    public Totals call() throws InterruptedException {
        latencies.reset();
        long posts = 0;
        long start = 0;
        long last = 0;
        // Even the shortest duration must give enough samples to drop the worst.
        while (posts < PerfSettings.PERFTEST_MIN_ITERATIONS
                || (posts < limit.iterations() && last - start < limit.nanos())) {
            posts++;
            if (!postsFirst) {
                awaitMessage(posts);
            }
            dataPath.replenish();
            dataPath.progress.setRelease(posts);
            if (operation == Operation.WRITE) {
                dataPath.mark(size, (byte) posts);
            }
            long now = System.nanoTime();
            dataPath.post(0, request);
            if (posts == 1) {
                start = now;
            } else {
                latencies.record(now - last);
            }
            last = now;
            while (dataPath.outstanding(0) > 0) {
                dataPath.poll(true);
            }
            if (postsFirst && pingPong) {
                awaitMessage(posts);
            }
        }
        return new Totals(posts, System.nanoTime() - start, 0);
    }

    /** The last byte of a write is the low byte of its number, which counts from 1 at each size. */
    private void awaitMessage(long number) throws InterruptedException {
        while (operation == Operation.WRITE
                ? dataPath.arrivedMarker(size) != (byte) number
                : dataPath.arrived() - arrivedBefore < number) {
            dataPath.poll(true);
        }
    }
}
