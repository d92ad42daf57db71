package io.github.verbs4j.tools;

import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Runs the server side of an in-process exchange on a daemon thread. A client's error is often only a symptom of the
 * server's failure, so after {@link #close} the caller can throw {@link #getFailure} instead.
 */
public final class ServerThread<T> implements AutoCloseable {
    private static final long EXIT_TIMEOUT_SECONDS = 1;

    public final Future<T> result;
    private final ExecutorService executor;
    private boolean exitedBeforeInterrupt;

    public ServerThread(String threadName, Callable<T> server) {
        executor = newExecutor(threadName);
        result = executor.submit(server);
        executor.shutdown();
    }

    public static ExecutorService newExecutor(String threadName) {
        return Executors.newSingleThreadExecutor(
                Thread.ofPlatform().daemon().name(threadName).factory());
    }

    /** Returns the server's exception, unless the server succeeded or {@link #close} had to interrupt it. */
    public Optional<RuntimeException> getFailure() {
        if (!exitedBeforeInterrupt || result.state() != Future.State.FAILED) {
            return Optional.empty();
        }
        Throwable failure = result.exceptionNow();
        return Optional.of(failure instanceof RuntimeException e ? e : new IllegalStateException(failure));
    }

    /** Waits for the server to exit, and interrupts it after one second. */
    @Override
    public void close() {
        try {
            exitedBeforeInterrupt = executor.awaitTermination(EXIT_TIMEOUT_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        executor.shutdownNow();
        executor.close();
    }
}
