package io.github.verbs4j.testing;

import java.lang.management.ManagementFactory;
import java.lang.management.OperatingSystemMXBean;
import java.time.Duration;

/**
 * Runs a test that waits for a timeout to expire. The timeout should be short, but it also covers the test's set-up,
 * which a busy machine can delay past it. So a failed attempt is retried with a longer timeout, but only if the
 * machine was overloaded. Otherwise a retry could hide an intermittent bug.
 */
public final class ShortTimeout {
    private static final int MAX_ATTEMPTS = 3;
    private static final int TIMEOUT_MULTIPLIER = 4;

    private ShortTimeout() {}

    /** One attempt, which must create its own connections. */
    public interface Attempt {
        void run(Duration timeout) throws Exception;
    }

    public static void runWithTimeout(Duration initialTimeout, Attempt attempt) throws Exception {
        Duration timeout = initialTimeout;
        for (int i = 1; i < MAX_ATTEMPTS; i++) {
            try {
                attempt.run(timeout);
                return;
            } catch (InterruptedException e) {
                throw e;
            } catch (AssertionError | Exception e) {
                if (!isOverloaded()) {
                    throw e;
                }
                System.err.println("Retrying a test that failed with a timeout of " + timeout + ": " + e);
                timeout = timeout.multipliedBy(TIMEOUT_MULTIPLIER);
            }
        }
        attempt.run(timeout);
    }

    private static boolean isOverloaded() {
        OperatingSystemMXBean system = ManagementFactory.getOperatingSystemMXBean();
        return system.getSystemLoadAverage() > system.getAvailableProcessors();
    }
}
