package io.github.verbs4j.internal.lifetime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.verbs4j.internal.os.Membarrier;
import io.github.verbs4j.testing.BackgroundTask;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QueueGuardTest {
    private final Node node =
            new Node(new Graph(IllegalStateException::new, () -> {}), 0, MemorySegment.NULL, "the queue") {
                @Override
                protected void destroy() {}
            };
    private long counter;

    private QueueGuard createBiasedGuard() {
        assumeTrue(Membarrier.isAvailable(), "this kernel has no membarrier");
        QueueGuard guard = new QueueGuard(node, true);
        assertThat(Guards.acquireBias(guard)).isTrue();
        return guard;
    }

    @Test
    void closeWaitsForBiasedOwnerAndThenRejectsIt() throws Exception {
        QueueGuard guard = createBiasedGuard();
        assertThat(guard.tryEnterBiased()).isTrue();
        BackgroundTask<Boolean> closer = BackgroundTask.run(guard::close).awaitBlocked();

        assertThat(closer.isDone()).isFalse();
        QueueGuard.exit(guard);
        closer.join();
        assertThatIllegalStateException()
                .isThrownBy(() -> Guards.runGuarded(guard, () -> {}))
                .withMessage("the queue is closed");
    }

    @Test
    void biasMovesToNextThread() throws Exception {
        QueueGuard guard = createBiasedGuard();
        assertThat(BackgroundTask.call(() -> Guards.acquireBias(guard)).join()).isTrue();
        assertThat(guard.tryEnterAnyBias()).isNull();
    }

    @Test
    void closeThrowsIfLiveOwnerNeverExited() throws Exception {
        QueueGuard guard = createBiasedGuard();
        assertThat(guard.tryEnterBiased()).isTrue();

        assertThatIllegalStateException()
                .isThrownBy(() -> BackgroundTask.run(guard::close).join())
                .withMessageContaining("an Error interrupted a call");

        guard.close();
        assertThatIllegalStateException().isThrownBy(() -> guard.runIfOpen(() -> {}));
    }

    @Test
    void guardIsUsableAfterOwnerThatNeverExitedHasEnded() throws Exception {
        assumeTrue(Membarrier.isAvailable(), "this kernel has no membarrier");
        QueueGuard guard = new QueueGuard(node, true);
        assertThat(BackgroundTask.call(() -> Guards.acquireBias(guard) && guard.tryEnterBiased())
                        .join())
                .isTrue();

        guard.runIfOpen(() -> counter++);

        assertThat(counter).isOne();
    }

    @Test
    void closeWaitsPastOwnerCheckForRunningCall() throws Exception {
        assumeTrue(Membarrier.isAvailable(), "this kernel has no membarrier");
        class SlowQueue extends QueueGuard {
            SlowQueue() {
                super(node, true);
            }

            boolean isClosedDuringPost() throws Exception {
                assertThat(tryEnterBiased()).isTrue();
                BackgroundTask<Boolean> closer = BackgroundTask.run(this::close).awaitBlocked();
                Thread.sleep(1300);
                boolean closedEarly = closer.isDone();
                exit(this);
                closer.join();
                return closedEarly;
            }
        }
        SlowQueue queue = new SlowQueue();
        assertThat(Guards.acquireBias(queue)).isTrue();

        assertThat(queue.isClosedDuringPost()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void noUpdateIsLostWhileTheBiasIsGrantedAndWithdrawn(boolean biased) throws Exception {
        int guards = 300;
        int steps = 5000;
        List<QueueGuard> each = Stream.generate(() -> new QueueGuard(node, biased))
                .limit(guards)
                .toList();
        CyclicBarrier together = new CyclicBarrier(2);
        BackgroundTask.Action work = () -> {
            for (QueueGuard guard : each) {
                together.await();
                for (int i = 0; i < steps; i++) {
                    Guards.runGuarded(guard, () -> counter++);
                }
            }
        };
        BackgroundTask<Boolean> other = BackgroundTask.run(work);
        work.run();
        other.join();
        assertThat(counter).isEqualTo(2L * guards * steps);
    }
}
