package io.github.verbs4j.testing;

import io.github.verbs4j.internal.lifetime.CleanerThread;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Controls when the library's Cleaner may run.
 *
 * <p>Most tests let handles become unreachable and rely on closing the fabric. If the Cleaner released those whenever
 * the JVM happened to collect garbage, counts of resources would vary, and a real leak could be hidden. So the base
 * classes pause the Cleaner before each test, and a test that is about garbage collection resumes it through this
 * class. Calling {@link System#gc} alone releases nothing.
 */
public final class GarbageCollection {
    /** While the Cleaner is paused, its thread waits on this. */
    private static @Nullable Semaphore resumeSignal;

    private GarbageCollection() {}

    /** Blocks the Cleaner until a test requests a garbage collection. */
    public static synchronized void pauseCleaner() {
        // Pausing costs a full collection, so the pause lasts from one test into the next.
        if (resumeSignal == null) {
            Semaphore semaphore = new Semaphore(0);
            resumeSignal = semaphore;
            awaitCleaner(semaphore::acquireUninterruptibly);
        }
    }

    /** Resumes the Cleaner for the rest of the test and collects once. The Cleaner may still be working on return. */
    public static void startCollection() {
        resumeCleaner();
        System.gc();
    }

    /**
     * Resumes the Cleaner for the rest of the test, and returns once it has processed every currently unreachable
     * object.
     */
    public static void collectAndWait() {
        resumeCleaner();
        // The Cleaner takes references in no fixed order. When the second marker is queued, the first collection's
        // references have all been queued too, so an idle Cleaner has then processed them.
        awaitCleaner(() -> {});
        Thread cleaner = awaitCleaner(() -> {});
        Await.waitUntil("the Cleaner is idle", () -> isIdle(cleaner));
    }

    private static synchronized void resumeCleaner() {
        if (resumeSignal != null) {
            resumeSignal.release();
            resumeSignal = null;
        }
    }

    /** Collects until the Cleaner's thread has started {@code action}, and returns that thread. */
    private static Thread awaitCleaner(Runnable action) {
        CompletableFuture<Thread> cleanerThread = new CompletableFuture<>();
        CleanerThread.runAfterCollection(() -> {
            cleanerThread.complete(Thread.currentThread());
            action.run();
        });
        System.gc();
        return cleanerThread
                .orTimeout(FabricTest.TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .join();
    }

    /** The thread blocks in {@code ReferenceQueue.remove} only when the queue is empty. */
    private static boolean isIdle(Thread cleaner) {
        return cleaner.getState() == Thread.State.TIMED_WAITING
                && Stream.of(cleaner.getStackTrace())
                        .anyMatch(frame -> frame.getClassName().endsWith("ReferenceQueue"));
    }
}
