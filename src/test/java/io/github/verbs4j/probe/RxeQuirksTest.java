package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import java.io.IOException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Under rxe's file name, the binding keeps away from the functions that rxe gets wrong. */
class RxeQuirksTest extends RecordedTest {
    @BeforeEach
    void openAsRxe() throws IOException {
        loadAs("librxe-rdmav34.so");
        open();
    }

    @Test
    void eachCompletionHasAPollOfItsOwn() {
        try (CompletionQueue queue =
                context.createCq(CompletionQueueSpec.builder(8).extended(true).build())) {
            assertThat(queue.poll(_ -> {}, 16)).isEqualTo(4);
        }
        assertThat(recorder.functions())
                .doesNotContain("next_poll")
                .filteredOn("end_poll"::equals)
                .hasSize(4);
    }

    @Test
    void onlyAGatherListLeavesTheExtendedPath() {
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable().extended(Operation.SEND))) {
            SendRequest request = new SendRequest().from(region, 0, 8);
            queuePair.post(request);
            queuePair.post(request.and(region, 100, 16));
            assertThat(recorder.functions()).endsWith("wr_start", "wr_send", "wr_set_sge", "wr_complete", "post_send");
        }
    }
}
