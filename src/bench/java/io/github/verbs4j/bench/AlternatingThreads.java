package io.github.verbs4j.bench;

import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/**
 * Runs a task alternately on the thread that created this object and on a second thread. The waiting thread parks and
 * never spins, and the hand-over does not allocate.
 */
final class AlternatingThreads implements AutoCloseable {
    private final Thread firstThread = Thread.currentThread();
    private final Thread secondThread =
            Thread.ofPlatform().name("bench-second").daemon().unstarted(this::runSecondThread);

    /** Non-null while it is the second thread's turn. Its writes publish the task's state and the two fields below. */
    private volatile LongSupplier pendingTask;

    private long result;
    private Throwable failure;

    AlternatingThreads() {
        secondThread.start();
    }

    /**
     * Runs {@code task} {@code turnsPerThread} times on each thread, this one first, and returns the sum of its
     * results.
     */
    long runAlternately(int turnsPerThread, LongSupplier task) {
        long sum = 0;
        for (int i = 0; i < turnsPerThread; i++) {
            sum += task.getAsLong();
            sum += runOnSecondThread(task);
        }
        return sum;
    }

    long getSecondThreadId() {
        return secondThread.threadId();
    }

    private long runOnSecondThread(LongSupplier task) {
        pendingTask = task;
        LockSupport.unpark(secondThread);
        while (pendingTask != null) {
            LockSupport.park();
        }
        if (failure != null) {
            throw new IllegalStateException("the task failed on the second thread", failure);
        }
        return result;
    }

    private void runSecondThread() {
        while (!Thread.interrupted()) {
            LongSupplier task = pendingTask;
            if (task == null) {
                LockSupport.park();
                continue;
            }
            try {
                result = task.getAsLong();
            } catch (RuntimeException | Error e) {
                failure = e;
            }
            pendingTask = null;
            LockSupport.unpark(firstThread);
        }
    }

    @Override
    public void close() {
        secondThread.interrupt();
        try {
            secondThread.join();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }
}
