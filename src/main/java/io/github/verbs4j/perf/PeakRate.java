package io.github.verbs4j.perf;

/**
 * Finds the peak of a bandwidth pass from what the loop sees at each poll. Only requests that were both posted and
 * completed within a stretch count for it, so a peak is never inflated. Recording allocates nothing.
 */
sealed interface PeakRate {
    /** perftest measures no peak in a longer run, or in one of a given duration. */
    int PERFTEST_MAX_ITERATIONS = 20_000;

    /** Bounds the memory that many queue pairs would take. */
    int MAX_POLLS = 1 << 18;

    int QUEUE_FILLS_PER_WINDOW = 8;

    static PeakRate of(Perf perf, long iterations) {
        long requests = iterations * perf.queuePairs();
        return perf.perftest() && iterations <= PERFTEST_MAX_ITERATIONS && requests <= MAX_POLLS
                ? new AnyStretch((int) requests)
                : new Windowed((long) QUEUE_FILLS_PER_WINDOW * perf.sendDepth() * perf.queuePairs());
    }

    /** Takes the time since the first post, and the counts after a poll that completed at least one request. */
    void record(long nanos, long posted, long completed);

    /** Returns requests a second, or zero if no stretch was long enough. */
    double perSecond();

    /** The best of successive stretches that each hold a number of requests. */
    final class Windowed implements PeakRate {
        private final long window;
        private long start;
        private long postedBefore;
        private double peak;

        Windowed(long window) {
            this.window = window;
        }

        @Override
        public void record(long nanos, long posted, long completed) {
            if (completed - postedBefore >= window && nanos != start) {
                peak = Math.max(peak, 1e9 * (double) (completed - postedBefore) / (double) (nanos - start));
                postedBefore = posted;
                start = nanos;
            }
        }

        @Override
        public double perSecond() {
            return peak;
        }
    }

    /**
     * The best rate from any post to any later completion, as in perftest. A post is taken to happen at the poll before
     * it, which spares reading the clock for each.
     */
    final class AnyStretch implements PeakRate {
        // The first entry of each is the start of the pass.
        private final long[] times;
        private final int[] posts;
        private final int[] completions;
        private int count = 1;

        AnyStretch(int requests) {
            times = new long[requests + 1];
            posts = new int[times.length];
            completions = new int[times.length];
        }

        @Override
        public void record(long nanos, long posted, long completed) {
            // Polls at one tick of the clock count as one.
            int at = count > 1 && nanos == times[count - 1] ? count - 1 : count++;
            times[at] = Math.max(1, nanos);
            posts[at] = (int) posted;
            completions[at] = (int) completed;
        }

        /** Dinkelbach's method: each round is linear, and takes the stretch that most exceeds the best rate so far. */
        @Override
        public double perSecond() {
            double best = 0;
            for (double next = rateOfStretchMostAbove(0); next > best; next = rateOfStretchMostAbove(best)) {
                best = next;
            }
            return 1e9 * best;
        }

        private double rateOfStretchMostAbove(double rate) {
            double mostExcess = 0;
            double found = rate;
            int from = 0;
            for (int to = 1; to < count; to++) {
                double nanos = (double) (times[to] - times[from]);
                double excess = completions[to] - posts[from] - rate * nanos;
                if (excess > mostExcess && nanos > 0) {
                    mostExcess = excess;
                    found = (completions[to] - posts[from]) / nanos;
                }
                if (posts[to] - posts[from] < rate * nanos) {
                    from = to;
                }
            }
            return found;
        }
    }
}
