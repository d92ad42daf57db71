package io.github.verbs4j.bench;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.function.LongSupplier;

/**
 * Single writes on one queue pair and completion queue, which two threads use in turn. Each thread times its own
 * turns, so the hand-over is excluded.
 *
 * <p>Both threads are pinned to one CPU. Otherwise the scheduler's placement would decide whether each turn starts by
 * fetching the queues' cache lines from another core, which is a cost of the hand-over that the C baseline never pays.
 */
final class TwoThreadSubject extends Verbs4jContender {
    /** Half the 64 consecutive calls that bias a queue's guard to a thread, so every call takes the guard's lock. */
    private static final int CALLS_PER_TURN = 32;

    private static final int TURNS_PER_THREAD = Case.BURST / CALLS_PER_TURN / 2;
    private static final ThreadMXBean THREAD_BEAN = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private final LongSupplier postTurn = this::timePostTurn;
    private final LongSupplier pollTurn = this::timePollTurn;
    private final AlternatingThreads threads;

    TwoThreadSubject(Case of, Queues queues) {
        super(of, queues);
        // The second thread inherits the CPU affinity.
        Mlx5Library.call("pin_to_current_cpu");
        threads = new AlternatingThreads();
    }

    @Override
    long timePostBurst() {
        return threads.runAlternately(TURNS_PER_THREAD, postTurn);
    }

    @Override
    long timePollBurst() {
        return threads.runAlternately(TURNS_PER_THREAD, pollTurn);
    }

    private long timePostTurn() {
        long start = System.nanoTime();
        postBurst(CALLS_PER_TURN);
        return System.nanoTime() - start;
    }

    private long timePollTurn() {
        long start = System.nanoTime();
        pollBurst(CALLS_PER_TURN);
        return System.nanoTime() - start;
    }

    @Override
    int getIntervalCount() {
        return 2 * TURNS_PER_THREAD;
    }

    @Override
    long getSecondThreadCpuNanos() {
        return THREAD_BEAN.getThreadCpuTime(threads.getSecondThreadId());
    }

    @Override
    long getSecondThreadAllocatedBytes() {
        return THREAD_BEAN.getThreadAllocatedBytes(threads.getSecondThreadId());
    }

    @Override
    public void close() {
        threads.close();
        Mlx5Library.call("restore_cpu_affinity");
        super.close();
    }
}
