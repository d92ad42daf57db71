package io.github.verbs4j.perf;

import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.SendRequest;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** The server's loop: it takes sends, and answers the sends or writes of a latency run. */
final class ResponderLoop implements Callable<Long> {
    /** The next ping can arrive before the last answer's completion. */
    static final int DEPTH = 2;

    static final long LATE_MESSAGE_NANOS = Duration.ofMillis(100).toNanos();

    private final DataPath dataPath;
    private final long size;
    private final boolean writes;
    private final @Nullable SendRequest answer;
    private final boolean singleReceive;
    private final boolean mayLose;
    private byte marker;
    private long seen;
    private volatile long sent = -1;

    /** Make it before the client starts a pass, since it reads the marker byte that the previous pass left. */
    ResponderLoop(Perf perf, DataPath dataPath, long size) {
        this.dataPath = dataPath;
        this.size = size;
        writes = perf.operation() == Operation.WRITE;
        answer = perf.isLatency() ? dataPath.prepare(dataPath.newRequest(size), 0, 1) : null;
        singleReceive = perf.receiveDepth() == 1;
        mayLose = !perf.settings.isReliable();
        marker = writes ? dataPath.arrivedMarker(size) : 0;
    }

    /** Ends the loop once this many messages have come, or on UC and UD once no more do. Called by another thread. */
    void finish(long messages) {
        sent = messages;
    }

    /** Returns how many messages came. */
    @Override
    public Long call() throws InterruptedException {
        long before = dataPath.arrived();
        while (sent < 0) {
            step(before);
        }
        long lastArrival = System.nanoTime();
        while (seen < sent) {
            long now = System.nanoTime();
            if (step(before)) {
                lastArrival = System.nanoTime();
            } else if (mayLose && now - lastArrival > LATE_MESSAGE_NANOS) {
                break;
            }
        }
        dataPath.replenish();
        return seen;
    }

    private boolean step(long before) throws InterruptedException {
        if (writes ? dataPath.arrivedMarker(size) == marker : dataPath.arrived() - before == seen) {
            return dataPath.poll(true);
        }
        if (answer == null) {
            seen = dataPath.arrived() - before;
            return true;
        }
        seen++;
        if (writes) {
            marker = dataPath.arrivedMarker(size);
            dataPath.mark(size, marker);
        }
        if (singleReceive) {
            // Otherwise the next ping could find none, and UC and UD would drop it.
            dataPath.replenish();
        }
        while (dataPath.outstanding(0) == DEPTH) {
            dataPath.poll(true);
        }
        dataPath.post(0, answer);
        return true;
    }
}
