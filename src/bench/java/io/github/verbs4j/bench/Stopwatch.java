package io.github.verbs4j.bench;

/**
 * Times one contender's bursts, and keeps the best. Whatever else the machine does can only add to a time, and a burst
 * is short enough that some are not disturbed.
 */
final class Stopwatch {
    /**
     * A loop has this many bursts, and each index in it has a best of its own. So a cost that comes only every few
     * bursts, as when a ring reaches a new cache line or wraps, is not lost.
     */
    private static final int BURSTS = 16;

    private final Contender contender;
    private final long[] posting = new long[BURSTS];
    private final long[] polling = new long[BURSTS];
    private final long[] reading = new long[BURSTS];
    private int loops;

    Stopwatch(Contender contender) {
        this.contender = contender;
    }

    void runLoop() {
        for (int index = 0; index < BURSTS; index++) {
            runBurst(index);
        }
        loops++;
    }

    private void runBurst(int index) {
        keep(posting, index, contender.timePostBurst());
        contender.runCard();
        long idle = System.nanoTime();
        long completed = System.nanoTime();
        keep(polling, index, contender.timePollBurst());
        keep(reading, index, completed - idle);
    }

    private void keep(long[] best, int index, long nanos) {
        best[index] = loops == 0 ? nanos : Math.min(best[index], nanos);
    }

    long bursts() {
        return (long) loops * BURSTS;
    }

    double postNanos() {
        return contender.of.work() == Case.Work.EMPTY ? 0 : perOperation(posting);
    }

    double pollNanos() {
        return perOperation(polling);
    }

    double nanos() {
        return postNanos() + pollNanos();
    }

    /** Subtracts one clock read for each timed interval. */
    private double perOperation(long[] best) {
        double sum = 0;
        for (int index = 0; index < BURSTS; index++) {
            sum += best[index] - contender.getIntervalCount() * reading[index];
        }
        return sum / BURSTS / contender.of.operations();
    }
}
