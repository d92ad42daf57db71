package io.github.verbs4j.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.junit.jupiter.api.Test;

class AlternatingThreadsTest {
    private final long firstId = Thread.currentThread().threadId();

    @Test
    void threadsAlternateWithinAndBetweenCalls() {
        List<Long> threadIds = new ArrayList<>();
        LongSupplier recordThread = () -> {
            threadIds.add(Thread.currentThread().threadId());
            return 0;
        };
        try (AlternatingThreads threads = new AlternatingThreads()) {
            threads.runAlternately(2, recordThread);
            threads.runAlternately(1, recordThread);

            long secondId = threads.getSecondThreadId();
            assertThat(secondId).isNotEqualTo(firstId);
            assertThat(threadIds).containsExactly(firstId, secondId, firstId, secondId, firstId, secondId);
        }
    }

    @Test
    void resultIsSumOverBothThreads() {
        try (AlternatingThreads threads = new AlternatingThreads()) {
            assertThat(threads.runAlternately(3, () -> isFirstThread() ? 1 : 10))
                    .isEqualTo(33);
        }
    }

    @Test
    void failureOnSecondThreadIsThrownToCaller() {
        RuntimeException failure = new RuntimeException("poll failed");
        try (AlternatingThreads threads = new AlternatingThreads()) {
            assertThatIllegalStateException()
                    .isThrownBy(() -> threads.runAlternately(1, () -> {
                        if (isFirstThread()) {
                            return 0;
                        }
                        throw failure;
                    }))
                    .withCause(failure);
        }
    }

    private boolean isFirstThread() {
        return Thread.currentThread().threadId() == firstId;
    }
}
