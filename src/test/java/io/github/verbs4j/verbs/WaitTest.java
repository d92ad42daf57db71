package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.internal.events.Reactor;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Deviation;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Polling, spinning and sleeping for completions. */
class WaitTest extends ContractTest {
    private Context context;
    private QueuePairFixture side;

    @BeforeEach
    void connectToItself() {
        context = PairFixture.getLoopbackContext(fabric);
        side = connected(CompletionQueues.create(context, 512));
    }

    private QueuePairFixture connected(CompletionQueue cq) {
        return new QueuePairFixture(context.allocatePd(), cq).createLoopback(QueuePairSpec.reliable());
    }

    private static void complete(QueuePairFixture side, long id) {
        side.qp.post(side.prepareSend(0, "x").write(side.memory.remote(), 1).id(id));
    }

    /** Leaves completions 0 to count - 1 in the queue, and returns once they are all there. */
    private void fill(int count) {
        for (int id = 0; id < count; id++) {
            complete(side, id);
        }
        // A queue pair handles responses in order, so this read's byte lands after the writes have completed.
        side.prepareSend(2, "!");
        side.qp.post(new SendRequest()
                .read(side.memory.remote(), 2)
                .into(side.memory, 3, 1)
                .signaled(false));
        Await.waitUntil("the read lands", () -> side.readText(3, 1).equals("!"));
    }

    @Test
    void timedWaitsEndEmptyAndNotEarly() throws Exception {
        long start = System.nanoTime();
        assertThat(side.cq.poll(Duration.ofMillis(30))).isEmpty();
        assertThat(side.cq.spin(Duration.ofMillis(30))).isEmpty();
        assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(60_000_000);
        assertThat(side.cq.poll(Duration.ZERO)).isEmpty();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.cq.poll(Duration.ofSeconds(-1)))
                .withMessageContaining("PT-1S");
    }

    @Test
    void spinningFindsACompletion() throws Exception {
        complete(side, 4);
        assertThat(side.cq
                        .spin(Duration.ofSeconds(Long.MAX_VALUE))
                        .orElseThrow()
                        .id())
                .isEqualTo(4);
    }

    @Test
    void manyVirtualThreadsSleepOnOneQueueAndEachGetsOneCompletion() throws Exception {
        List<BackgroundTask<Long>> waiters = Stream.generate(() -> BackgroundTask.call(
                                Thread.ofVirtual(), () -> side.cq.take().id())
                        .awaitBlocked())
                .limit(20)
                .toList();
        LongStream.range(0, 20).forEach(id -> complete(side, id));

        Set<Long> ids = new HashSet<>();
        for (BackgroundTask<Long> waiter : waiters) {
            ids.add(waiter.join());
        }
        assertThat(ids).hasSize(20);
    }

    @Test
    void aSleeperAnswersInterruptAndClose() {
        Context own = fabric.open();
        CompletionQueue cq = CompletionQueues.create(own, 4);
        BackgroundTask<Completion> interrupted = BackgroundTask.call(cq::take).awaitBlocked();
        BackgroundTask<Completion> orphaned = BackgroundTask.call(cq::take).awaitBlocked();
        BackgroundTask<Optional<Completion>> spinner = BackgroundTask.call(() -> cq.spin(TEST_TIMEOUT));

        interrupted.interrupt();
        assertThatExceptionOfType(InterruptedException.class).isThrownBy(interrupted::join);
        own.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(orphaned::join);
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(spinner::join);
    }

    @Test
    void aThrowingHandlerLosesNoOtherCompletion() throws Exception {
        fill(5);
        List<Long> seen = new ArrayList<>();
        assertThatIllegalStateException()
                .isThrownBy(() -> side.cq.poll(
                        completion -> {
                            seen.add(completion.id());
                            if (completion.id() == 1) {
                                throw new IllegalStateException();
                            }
                        },
                        4));

        assertThat(side.cq.poll(completion -> seen.add(completion.id()), 1)).isEqualTo(1);
        while (seen.size() < 5) {
            assertThat(side.cq.poll(completion -> seen.add(completion.id()), 16, TEST_TIMEOUT))
                    .isPositive();
        }
        assertThat(seen).containsExactly(0L, 1L, 2L, 3L, 4L);
    }

    @Test
    void aHandlerMayPollAgainAndCloseTheQueue() throws Exception {
        fill(3);
        List<Long> seen = new ArrayList<>();
        side.cq.poll(
                outer -> {
                    if (side.cq.isOpen()) {
                        seen.add(side.cq.poll().orElseThrow().id());
                    }
                    side.cq.close();
                    seen.add(outer.orThrow().copy().id());
                },
                2);
        assertThat(seen).containsExactly(2L, 0L, 1L);
    }

    @Test
    void aChannelNamesEachArmedQueueOnce() throws Exception {
        CompletionChannel channel = context.createCompletionChannel();
        CompletionQueueSpec spec = CompletionQueueSpec.builder(16)
                .channel(channel)
                .vector(context.completionVectors() - 1)
                .build();
        QueuePairFixture first = connected(CompletionQueues.create(context, spec));
        QueuePairFixture second = connected(CompletionQueues.create(context, spec));
        first.cq.arm();
        second.cq.arm();
        BackgroundTask<CompletionQueue> waiter =
                BackgroundTask.call(channel::take).awaitBlocked();

        complete(second, 1);
        assertThat(waiter.join()).isSameAs(second.cq);
        complete(second, 2);
        complete(first, 3);
        assertThat(channel.poll(TEST_TIMEOUT)).containsSame(first.cq);
        assertThat(channel.poll(NO_EVENT_TIMEOUT)).isEmpty();
        assertThat(first.takeCompletion().id()).isEqualTo(3);
        assertThatIllegalStateException().isThrownBy(side.cq::arm).withMessageContaining("no channel");
    }

    @Test
    void anEventLoopOfTheUsersDrainsTheDescriptor() {
        CompletionChannel channel = context.createCompletionChannel();
        QueuePairFixture served = connected(CompletionQueues.create(
                context, CompletionQueueSpec.builder(16).channel(channel).build()));
        Semaphore readable = new Semaphore(0);
        Reactor.Watch watch = Reactor.DEVICE_EVENTS.watch(
                channel.fileDescriptor(), new Signal(), () -> channel.poll().ifPresent(_ -> readable.release()));
        watch.retain();
        served.cq.arm();
        complete(served, 1);

        Await.waitUntil("the descriptor is readable", readable::tryAcquire);
        watch.cancel();
        assertThat(channel.poll()).isEmpty();
    }

    @Test
    void onlySolicitedMessagesWakeAQueueArmedForThem() throws Exception {
        CompletionChannel channel = context.createCompletionChannel();
        QueuePairFixture receiver = new QueuePairFixture(
                side.pd,
                CompletionQueues.create(
                        context,
                        CompletionQueueSpec.builder(16).channel(channel).build()));
        PairFixture.connect(side, QueuePairSpec.reliable(), receiver, QueuePairSpec.reliable());
        receiver.qp.post(new ReceiveRequest(), new ReceiveRequest());
        receiver.cq.armSolicited();

        side.postAndWait(new SendRequest()).orThrow();
        assertThat(channel.poll(NO_EVENT_TIMEOUT)).isEmpty();
        side.postAndWait(new SendRequest().solicited(true)).orThrow();
        if (!Deviation.NO_SOLICITED_EVENT.applies()) {
            assertThat(channel.poll(TEST_TIMEOUT)).containsSame(receiver.cq);
        }
        assertThat(List.of(receiver.takeCompletion(), receiver.takeCompletion()))
                .allMatch(Completion::isSuccess);
    }

    @Test
    void aQueueWithAnUnreadNotificationCloses() throws Exception {
        CompletionChannel channel = context.createCompletionChannel();
        QueuePairFixture served = connected(CompletionQueues.create(
                context, CompletionQueueSpec.builder(16).channel(channel).build()));
        served.cq.arm();
        complete(served, 1);
        Completion completion = served.cq.spin(TEST_TIMEOUT).orElseThrow();

        served.cq.close();
        assertThat(channel.poll()).isEmpty();
        assertThat(completion.id()).isEqualTo(1);
    }

    @Test
    @Needs(Capability.CQ_RESIZE)
    void aResizedQueueKeepsItsCompletions() throws Exception {
        fill(3);
        side.cq.resize(2000);
        assertThat(side.cq.capacity()).isGreaterThanOrEqualTo(2000);
        assertThat(List.of(
                        side.takeCompletion().id(),
                        side.takeCompletion().id(),
                        side.takeCompletion().id()))
                .containsExactly(0L, 1L, 2L);
    }
}
