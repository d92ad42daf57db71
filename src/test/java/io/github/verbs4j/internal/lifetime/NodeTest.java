package io.github.verbs4j.internal.lifetime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.testing.BackgroundTask;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class NodeTest {
    private final Graph graph = new Graph(IllegalStateException::new, () -> {});

    private final class CountingNode extends Node {
        @Nullable
        Error nextError;

        int destroyCount;
        boolean memoryReleased;

        CountingNode() {
            super(graph, 0, MemorySegment.NULL, "the region");
        }

        @Override
        protected void destroy() {
            destroyCount++;
            Error error = nextError;
            nextError = null;
            if (error != null) {
                throw error;
            }
        }

        @Override
        protected void afterDestroy() {
            memoryReleased = true;
        }
    }

    @Test
    void closeWaitsForCallThatUsesItAmongOthers() throws Exception {
        CountingNode other = new CountingNode();
        Semaphore release = new Semaphore(0);
        BackgroundTask<Integer> call = BackgroundTask.call(() -> new CountingNode()
                        .useForChange(this)
                        .including(List.of(other))
                        .call(() -> {
                            release.acquire();
                            return other.destroyCount;
                        }))
                .awaitBlocked();
        BackgroundTask<Boolean> closer = BackgroundTask.run(other::close).awaitBlockedOnMonitor();
        release.release();

        assertThat(call.join()).isZero();
        closer.join();
        assertThat(other.destroyCount).isOne();
    }

    @Test
    void closeRetriesDestroyAfterFailedAllocation() {
        CountingNode node = new CountingNode();
        node.nextError = new OutOfMemoryError("Java heap space");
        assertThatThrownBy(node::close).isInstanceOf(OutOfMemoryError.class);

        node.close();

        assertThat(node.destroyCount).isEqualTo(2);
        assertThat(node.memoryReleased).isTrue();
    }

    @Test
    void closeKeepsThrowingIfOutcomeOfDestroyIsUnknown() {
        for (Error error : List.of(
                new StackOverflowError(),
                new OutOfMemoryError("Java heap space: failed reallocation of scalar replaced objects"))) {
            CountingNode node = new CountingNode();
            node.nextError = error;
            assertThatThrownBy(node::close).isSameAs(error);

            assertThatIllegalStateException().isThrownBy(node::close).withMessageContaining("may still use it");
            assertThat(node.destroyCount).isOne();
            assertThat(node.memoryReleased).isFalse();
        }
    }

    @Test
    void closeInsideOwnUseIsRejected() {
        CountingNode node = new CountingNode();

        assertThatIllegalStateException().isThrownBy(() -> node.use().run(node::close));

        assertThat(node.destroyCount).isZero();
    }
}
