package io.github.verbs4j.testing;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ThrowingRunnable;

/** Polls with Awaitility, up to {@link FabricTest#TEST_TIMEOUT}, for a change that another thread or process makes. */
public final class Await {
    /** Polls on the calling thread, since tests count threads and use confined arenas. */
    private static final ConditionFactory POLLING = Awaitility.with()
            .pollInSameThread()
            .dontCatchUncaughtExceptions()
            .pollDelay(Duration.ZERO)
            .pollInterval(Duration.ofMillis(5))
            .atMost(FabricTest.TEST_TIMEOUT);

    private Await() {}

    /** Returns the shared settings, for a wait that needs another timeout, interval or failure condition. */
    public static ConditionFactory configure(String description) {
        return POLLING.alias(description);
    }

    public static void waitUntil(String description, BooleanSupplier condition) {
        configure(description).until(condition::getAsBoolean);
    }

    /** Repeats {@code assertions} until they pass. The timeout's exception has their last failure as its cause. */
    public static void waitUntilAsserted(ThrowingRunnable assertions) {
        POLLING.untilAsserted(assertions);
    }

    /** Runs the garbage collector until {@code condition} is true. The Cleaner then runs for the rest of the test. */
    public static void collectGarbageUntil(String description, BooleanSupplier condition) {
        AtomicLong nextCollectionNanos = new AtomicLong(System.nanoTime());
        waitUntil(description, () -> {
            long startNanos = System.nanoTime();
            if (startNanos - nextCollectionNanos.get() >= 0) {
                GarbageCollection.startCollection();
                // A collection pauses the Cleaner too, so consecutive collections would starve it on a slow machine.
                nextCollectionNanos.set(startNanos + 5 * (System.nanoTime() - startNanos));
            }
            return condition.getAsBoolean();
        });
    }
}
