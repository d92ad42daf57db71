package io.github.verbs4j.internal.software;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.BackgroundTask;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The rules for releasing a post. Each test holds the device's lock, so the only ticks are its own. */
class DoorbellTest {
    private int processed;
    private final Doorbell doorbell = new Doorbell(() -> processed++);

    /** Posts, and returns how many ticks the post was held while its thread kept running. */
    private int ticksHeld() {
        doorbell.ring(1);
        int ticks = 0;
        while (doorbell.held() > 0 && ticks < 1000) {
            doorbell.releaseDue(DoorbellWatcher.ticks() + ++ticks);
        }
        return ticks;
    }

    @Test
    void theTimeLimitHalvesEachTimeItIsReachedAndGrowsBackSlowly() {
        synchronized (ObjectTable.LOCK) {
            assertThat(IntStream.range(0, 9).map(_ -> ticksHeld()).toArray())
                    .containsExactly(200, 100, 50, 25, 12, 6, 3, 2, 2);

            for (int i = 0; i < 10; i++) {
                doorbell.ring(1);
                doorbell.releaseOwn(DoorbellWatcher.latestPost());
            }
            assertThat(ticksHeld()).isEqualTo(12);
        }
    }

    @Test
    void pollsReleaseOnlyThePostsBeforeThem() {
        synchronized (ObjectTable.LOCK) {
            doorbell.ring(2);
            long first = DoorbellWatcher.latestPost();
            doorbell.ring(3);

            doorbell.releaseOwn(first);

            assertThat(doorbell.held()).isEqualTo(3);
            assertThat(processed).isOne();
            doorbell.clear();
        }
    }

    /** The other thread acts under this thread's hold on the lock, while this one spins. */
    @Test
    void whatAnotherThreadDoesReleasesNothing() throws Exception {
        synchronized (ObjectTable.LOCK) {
            doorbell.ring(1);

            BackgroundTask<Boolean> other = BackgroundTask.run(() -> {
                doorbell.releaseOwn(DoorbellWatcher.latestPost());
                doorbell.releaseDue(DoorbellWatcher.ticks() + 1);
            });
            while (!other.isDone()) {
                Thread.onSpinWait();
            }
            other.join();

            assertThat(doorbell.held()).isOne();
            doorbell.clear();
        }
    }

    @Test
    void aThreadThatSleepsHasItsPostReleasedAtTheNextTick() throws Exception {
        synchronized (ObjectTable.LOCK) {
            CountDownLatch end = new CountDownLatch(1);
            BackgroundTask<Boolean> poster = BackgroundTask.run(() -> {
                        doorbell.ring(1);
                        end.await();
                    })
                    .awaitBlocked();
            assertThat(doorbell.held()).isOne();

            doorbell.releaseDue(DoorbellWatcher.ticks() + 1);

            assertThat(doorbell.held()).isZero();
            end.countDown();
            poster.join();
        }
    }
}
