package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Queues whose provider has dropped its locks are as safe to share as any. libmlx5 aborts if it sees two threads. */
@Needs(Capability.RC)
class ThreadDomainTest extends ContractTest {
    private static final int POSTS = TestFabric.isVm() ? 20 : 2000;

    @Test
    void aQueuePairInAThreadDomainMovesBytes() throws Exception {
        Context context = PairFixture.getLoopbackContext(fabric);
        QueuePairFixture side = new QueuePairFixture(context.allocatePd(), context.createCq(512))
                .createLoopback(QueuePairSpec.reliable().threadDomain(true));
        if (!TestFabric.isHardware()) {
            assertThat(side.qp.spec().threadDomain()).isEqualTo(Capability.MLX5_MODEL.isPresent());
        }
        SendRequest request = side.prepareSend(0, "own").write(side.memory.remote(), 64);
        side.writeAndWait(request);
        assertThat(side.readText(64, 3)).isEqualTo("own");

        for (BackgroundTask<Boolean> each : List.of(writer(side), writer(side))) {
            each.join();
        }
        side.qp.close();
        assertThat(context.node.descendants())
                .noneMatch(node -> node instanceof ThreadDomainNode || node instanceof ParentDomainNode);
    }

    @Test
    @Needs({Capability.EXTENDED_CQ, Capability.MANUAL_CONNECTION})
    void aSingleThreadedQueueLosesNothingWhileOtherQueuePairsCloseAndReset() throws Exception {
        Context context = fabric.open();
        CompletionQueue cq = context.createCq(
                CompletionQueueSpec.builder(512).singleThreaded(true).build());
        QueuePairFixture side = new QueuePairFixture(context.allocatePd(), cq).createLoopback(QueuePairSpec.reliable());
        BackgroundTask<List<Long>> ids = BackgroundTask.call(() -> {
            List<Long> seen = new ArrayList<>();
            for (long id = 1; id <= POSTS; id++) {
                side.qp.post(new SendRequest().write(side.memory.remote(), 0).id(id));
                Completion next;
                do {
                    next = side.takeCompletion();
                } while (next.id() == 0);
                seen.add(next.orThrow().id());
            }
            return seen;
        });
        for (int i = 0; i < POSTS / 20; i++) {
            try (QueuePair other = side.pd.createQueuePair(side.qp.spec())) {
                other.connect(other.endpoint());
                other.post(new SendRequest().write(side.memory.remote(), 0));
                if (i % 2 == 0) {
                    other.reset();
                }
            }
        }
        assertThat(ids.join())
                .isEqualTo(
                        IntStream.rangeClosed(1, POSTS).asLongStream().boxed().toList());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    @Needs(Capability.MLX5_MODEL)
    void closingOrResettingAQueuePairWaitsForAPollThatHasNoLock(boolean closes) throws Exception {
        Context context = fabric.open();
        CompletionQueue cq = context.createCq(
                CompletionQueueSpec.builder(16).singleThreaded(true).build());
        QueuePair qp = new QueuePairFixture(context.allocatePd(), cq).createLoopback(QueuePairSpec.reliable()).qp;
        BackgroundTask<?> call;
        synchronized (cq.node.poller) {
            call = BackgroundTask.run(closes ? qp::close : qp::reset).awaitBlockedOnMonitor();
            assertThat(countObjects("qp")).isOne();
            assertThat(qp.node.state).isEqualTo(QueuePairState.READY_TO_SEND);
        }

        call.join();
        assertThat(!qp.isOpen() || qp.state() == QueuePairState.RESET).isTrue();
    }

    private static BackgroundTask<Boolean> writer(QueuePairFixture side) {
        return BackgroundTask.call(() -> {
            for (int i = 0; i < POSTS; i++) {
                side.postAndWait(
                                new SendRequest().write(side.memory.remote(), 0).from(side.memory, 64, 8))
                        .orThrow();
            }
            return true;
        });
    }
}
