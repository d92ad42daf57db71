package io.github.verbs4j.testing;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** A task that runs on a dedicated thread. */
public final class BackgroundTask<T> {
    private final FutureTask<T> task;
    private final Thread thread;

    /** A task with no result. */
    public interface Action {
        void run() throws Exception;
    }

    private BackgroundTask(Thread.Builder threadBuilder, Callable<T> callable) {
        task = new FutureTask<>(callable);
        thread = threadBuilder.start(task);
    }

    public static <T> BackgroundTask<T> call(Callable<T> callable) {
        return call(Thread.ofPlatform().daemon(), callable);
    }

    public static <T> BackgroundTask<T> call(Thread.Builder threadBuilder, Callable<T> callable) {
        return new BackgroundTask<>(threadBuilder, callable);
    }

    public static BackgroundTask<Boolean> run(Action action) {
        return call(() -> {
            action.run();
            return true;
        });
    }

    /** Waits until the task's thread is WAITING or TIMED_WAITING. */
    public BackgroundTask<T> awaitBlocked() {
        Await.waitUntil(
                "the task blocks",
                () -> thread.getState() == Thread.State.WAITING || thread.getState() == Thread.State.TIMED_WAITING);
        return this;
    }

    /** Returns once the task waits to enter a monitor. */
    public BackgroundTask<T> awaitBlockedOnMonitor() {
        Await.waitUntil("the task blocks on a monitor", () -> thread.getState() == Thread.State.BLOCKED);
        return this;
    }

    public boolean isDone() {
        return task.isDone();
    }

    public void interrupt() {
        thread.interrupt();
    }

    /** Returns the result, or throws what the task threw. */
    public T join() throws Exception {
        try {
            return task.get(2 * FabricTest.TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException e) {
            if (e.getCause() instanceof Exception cause) {
                throw cause;
            }
            throw e;
        }
    }
}
