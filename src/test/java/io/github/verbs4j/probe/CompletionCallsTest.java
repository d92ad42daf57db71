package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Operation;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Completion queues, against driver/completions.c. */
class CompletionCallsTest extends RecordedTest {
    /** Under mlx5's name the poll is a critical call. */
    @ParameterizedTest
    @CsvSource({
        "libother.so, no_table, 0",
        "libmlx5.so, no_table, 0",
        "libother.so, no_table, 1",
        "libother.so, short_table, 1"
    })
    void classicPoll(String fileName, String setting, int value) throws IOException {
        loadAs(fileName);
        set(setting, value);
        open();
        drain(cq, this::see);
        assertSameAsC();
        assertThat(recorder.log()).contains("saw immediate 0x89abcdef");
    }

    @Test
    void extendedPoll() {
        open();
        try (CompletionQueue queue = context.createCq(spec().extended(true).build())) {
            drain(queue, this::see);
        }
        assertSameAsC();
        assertThat(recorder.log()).contains("saw immediate 0x89abcdef");
    }

    @Test
    void extendedPollWithTimestamps() {
        open();
        try (CompletionQueue queue =
                context.createCq(spec().timestamps(true).wallClock(true).build())) {
            drain(queue, completion -> {
                if (completion.isSuccess()) {
                    saw("timestamp", completion.timestamp());
                    saw("wall clock", completion.wallClockNanos());
                }
                see(completion);
            });
        }
        assertSameAsC();
    }

    @Test
    void notificationResizeAndModeration() {
        open();
        cq.arm();
        cq.armSolicited();
        cq.resize(500);
        saw("capacity", cq.capacity());
        cq.moderate(40_000, Duration.ofMillis(3));
        assertSameAsC();
    }

    private CompletionQueueSpec.Builder spec() {
        return CompletionQueueSpec.builder(50).channel(channel).vector(3);
    }

    /** Four completions give a full batch, a short one and an empty one. */
    private static void drain(CompletionQueue queue, CompletionHandler handler) {
        assertThat(List.of(queue.poll(handler, 3), queue.poll(handler, 3), queue.poll(handler, 3)))
                .containsExactly(3, 1, 0);
    }

    private void see(CompletionView completion) {
        saw("id", completion.id());
        saw("access error", completion.status() == CompletionStatus.REMOTE_ACCESS_ERROR);
        saw("vendor error", completion.vendorError());
        saw("QP", completion.queuePairNumber());
        if (!completion.isSuccess()) {
            return;
        }
        saw("receive", completion.operation() == Operation.RECEIVE);
        saw("read", completion.operation() == Operation.READ);
        saw("length", completion.length());
        saw("route header", completion.hasRouteHeader());
        if (completion.operation() == Operation.RECEIVE) {
            saw("source QP", completion.sourceQueuePairNumber());
            saw("source LID", completion.sourceLid());
            saw("service level", completion.serviceLevel());
            saw("path bits", completion.destinationPathBits());
        }
        if (completion.hasImmediate()) {
            saw("immediate", completion.immediate());
        }
        if (completion.hasInvalidatedKey()) {
            saw("invalidated", completion.invalidatedKey());
        }
    }
}
