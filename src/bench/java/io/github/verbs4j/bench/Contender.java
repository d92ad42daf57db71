package io.github.verbs4j.bench;

import static io.github.verbs4j.bench.Case.BYTES;
import static io.github.verbs4j.bench.Case.SOURCE_BYTES;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/**
 * One caller with its queues, doing one case a burst at a time: it posts, the card runs, and it polls. Each request has
 * a new id and new addresses, and each completion's status is checked and its id added up.
 */
abstract class Contender implements AutoCloseable {
    final Case of;
    private final MemorySegment memory;
    private long bursts;

    Contender(Case of, MemorySegment memory) {
        this.of = of;
        this.memory = memory;
        for (int i = 0; i < SOURCE_BYTES; i++) {
            memory.set(JAVA_BYTE, i, (byte) (1 + i % 251));
        }
    }

    abstract void postBurst();

    abstract void pollBurst();

    /** Posts a burst, and returns the sum of its timed intervals in nanoseconds. */
    long timePostBurst() {
        long start = System.nanoTime();
        postBurst();
        return System.nanoTime() - start;
    }

    /** Polls a burst, and returns the sum of its timed intervals in nanoseconds. */
    long timePollBurst() {
        long start = System.nanoTime();
        pollBurst();
        return System.nanoTime() - start;
    }

    /** Returns the number of timed intervals in a burst of posts or of polls. Each includes one clock read. */
    int getIntervalCount() {
        return 1;
    }

    /** Returns the CPU time of the subject's second thread in nanoseconds, or 0 if it has none. */
    long getSecondThreadCpuNanos() {
        return 0;
    }

    /** Returns the bytes that the subject's second thread has allocated, or 0 if it has none. */
    long getSecondThreadAllocatedBytes() {
        return 0;
    }

    /** The other end in peer.c, or 0. */
    abstract long peer();

    abstract long idSum();

    final void runCard() {
        bursts++;
        Mlx5Library.runCard(peer());
    }

    /** Throws unless every request has completed and its bytes have arrived. Sends and receives each count from 0. */
    final void verify() {
        long requests = bursts * of.operations();
        int queues = (of.work().sends() ? 1 : 0) + (of.work().receives() ? 1 : 0);
        if (idSum() != queues * (requests * (requests - 1) / 2)) {
            throw new IllegalStateException(of.name() + ": the completions do not match the requests");
        }
        for (long at = 0; queues > 0 && at < SOURCE_BYTES; at += BYTES) {
            // Some places only ever get the shorter length.
            if (memory.asSlice(at, BYTES - 1).mismatch(memory.asSlice(SOURCE_BYTES + at, BYTES - 1)) != -1) {
                throw new IllegalStateException(of.name() + ": the bytes at " + at + " did not arrive");
            }
        }
    }

    @Override
    public void close() {}
}
