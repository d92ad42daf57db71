package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.SEND_FLUSH_IN_ERROR;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Keeps a send queue full of writes until one fails, and checks that each completes once and in order. */
final class WriteLoad {
    private static final int IN_FLIGHT = 4;
    private static final int BYTES = 4096;
    private static final int MOST_WRITES = 100_000;

    private final AtomicLong succeeded = new AtomicLong();
    private final BackgroundTask<List<CompletionStatus>> writer;

    /** Nothing else may complete on the side's queue. Returns once writes have got through. */
    WriteLoad(QueuePairFixture side, RemoteRegion target) {
        writer = BackgroundTask.call(() -> write(side, target));
        Await.waitUntil("writes get through", () -> succeeded.get() > IN_FLIGHT);
    }

    private List<CompletionStatus> write(QueuePairFixture side, RemoteRegion target) throws InterruptedException {
        SendRequest write = new SendRequest().write(target, 0).from(side.memory, 0, BYTES);
        List<CompletionStatus> failures = new ArrayList<>();
        long posted = 0;
        for (long completed = 0; completed < MOST_WRITES; completed++) {
            while (failures.isEmpty() && posted - completed < IN_FLIGHT) {
                side.qp.post(write.id(posted++));
            }
            if (completed == posted) {
                break;
            }
            Completion next = side.takeCompletion();
            if (next.id() != completed) {
                throw new AssertionError("write " + completed + " was due, but this came: " + next);
            }
            if (next.isSuccess() && failures.isEmpty()) {
                succeeded.incrementAndGet();
                // Soft-RoCE would otherwise take all of the guest's one processor.
                LockSupport.parkNanos(20_000_000);
            } else {
                failures.add(next.status());
            }
        }
        return failures;
    }

    /** Waits for the end, and returns the statuses from the first failure on. */
    List<CompletionStatus> join() throws Exception {
        return writer.join();
    }

    /**
     * Waits until the queue has failed and emptied: one request gives the cause, and the others are flushed. The caller
     * must have seen the connection end.
     */
    void assertEndsWith(CompletionStatus... causes) throws Exception {
        if (!SEND_FLUSH_IN_ERROR.isPresent()) {
            stop();
            return;
        }
        List<CompletionStatus> failures = join();
        assertThat(failures).hasSize(IN_FLIGHT);
        assertThat(failures.getFirst()).isIn(List.of(causes));
        assertThat(failures.subList(1, IN_FLIGHT)).containsOnly(CompletionStatus.FLUSHED);
    }

    /** Where a write that races with the failure is lost, the writer may wait for ever, and only the order is checked. */
    private void stop() throws Exception {
        writer.interrupt();
        try {
            assertThat(join()).isNotEmpty().doesNotContain(CompletionStatus.SUCCESS);
        } catch (InterruptedException | IllegalStateException waitingOrRefused) {
            // The writer would have thrown an AssertionError for a completion out of order.
        }
    }
}
