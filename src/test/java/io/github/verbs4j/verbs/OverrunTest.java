package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class OverrunTest extends ContractTest {
    /** Soft-RoCE says so only in an async event, which nobody reads here. */
    @Test
    void aWaitOnAQueueThatHasOverrunThrows() {
        Context context = PairFixture.getLoopbackContext(fabric);
        QueuePairFixture side = new QueuePairFixture(context.allocatePd(), CompletionQueues.create(context, 4));
        int requests = 2 * side.cq.capacity() + 2;
        side.createLoopback(QueuePairSpec.reliable().sendDepth(requests));
        SendRequest[] writes = new SendRequest[requests];
        Arrays.fill(writes, new SendRequest().write(side.memory.remote(), 8).from(side.memory, 0, 8));

        side.qp.post(writes);

        // A poll makes room, so it must not begin before the device has run out of it.
        Await.waitUntil("the queue has overrun", () -> side.cq.node.poller.failed);
        assertThatThrownBy(() -> {
                    for (int i = 0; i < requests; i++) {
                        side.takeCompletion();
                    }
                })
                .isInstanceOf(VerbsException.class)
                .hasMessageContaining("has overrun");
    }
}
