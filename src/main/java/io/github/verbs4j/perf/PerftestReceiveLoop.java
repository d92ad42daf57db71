package io.github.verbs4j.perf;

/** The server of a send bandwidth run with perftest. It counts the sends, and times them from the first to the last. */
final class PerftestReceiveLoop implements TimedLoop {
    private final DataPath dataPath;
    private final long expected;
    private volatile boolean clientIsDone;

    PerftestReceiveLoop(DataPath dataPath, long expected) {
        this.dataPath = dataPath;
        this.expected = expected;
    }

    /** Ends the loop once no more sends come. Called by another thread. */
    void finish() {
        clientIsDone = true;
    }

    /** It goes on after the expected count, so that a client that sends more is noticed and is not left to retry. */
    @Override
    public Totals call() throws InterruptedException {
        long before = dataPath.arrived();
        long count = 0;
        long first = 0;
        long firstPollNanos = 0;
        long last = System.nanoTime();
        while (count <= expected) {
            boolean done = clientIsDone;
            long now = System.nanoTime();
            if (dataPath.poll(true)) {
                last = System.nanoTime();
                if (count == 0) {
                    first = last;
                    firstPollNanos = last - now;
                }
                count = dataPath.arrived() - before;
                dataPath.progress.setOpaque(count);
            } else if (done && (count == expected || now - last > ResponderLoop.LATE_MESSAGE_NANOS)) {
                break;
            }
        }
        dataPath.replenish();
        // One poll can bring all the sends of a short run.
        return new Totals(count, last == first ? firstPollNanos : last - first, 0);
    }
}
