package io.github.verbs4j.internal.software;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Named.named;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SoftwareDeviceSpec;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Wrong programs fail on the strict device, and right ones finish however they wait. */
class StrictDeviceTest extends FabricTest {
    private static final SoftwareDeviceSpec STRICT =
            SoftwareDeviceSpec.builder().strict(true).build();
    private static final SoftwareDeviceSpec LENIENT =
            STRICT.toBuilder().strict(false).build();
    private static final VarHandle WORD = JAVA_LONG.varHandle();
    private static final int ROUNDS = 20;

    /** Returns whether it got the result that its author expected. */
    interface Program {
        boolean works(QueuePairFixture here, QueuePairFixture there) throws Exception;
    }

    @Override
    protected Fabric createFabric() {
        return Fabric.software(STRICT);
    }

    private static QueuePairFixture side(Fabric fabric, QueuePairSpec.Builder spec, CompletionQueueSpec.Builder cq) {
        Context context = fabric.open();
        return new QueuePairFixture(context.allocatePd(), context.createCq(cq.build()))
                .createQueuePair(spec.inlineBytes(16));
    }

    private static QueuePairFixture side(Fabric fabric) {
        return side(fabric, QueuePairSpec.reliable(), CompletionQueueSpec.builder(64));
    }

    private QueuePairFixture selfConnected() {
        QueuePairFixture side = side(fabric);
        side.qp.connect(side.qp.endpoint());
        return side;
    }

    private static SendRequest write(QueuePairFixture from, QueuePairFixture to) {
        return from.prepareSend(0, "new").write(to.memory.remote(), 8);
    }

    private static boolean overwritesItsSource(QueuePairFixture here, QueuePairFixture there) throws Exception {
        there.postReceive(0, 0, 8);
        here.qp.post(here.prepareSend(0, "one"));
        here.prepareSend(0, "two");
        there.takeCompletion().orThrow();
        return there.readText(0, 3).equals("one");
    }

    private static boolean readsTheTargetAtOnce(QueuePairFixture here, QueuePairFixture there) {
        here.qp.post(write(here, there));
        return there.readText(8, 3).equals("new");
    }

    private static boolean usesAReadAtOnce(QueuePairFixture here, QueuePairFixture there) {
        there.prepareSend(0, "far");
        here.qp.post(new SendRequest().read(there.memory.remote(), 0).into(here.memory, 0, 3));
        return here.readText(0, 3).equals("far");
    }

    private static boolean pollsEachQueueOnce(QueuePairFixture here, QueuePairFixture there) {
        there.postReceive(0, 0, 8);
        here.qp.post(here.prepareSend(0, "one"));
        return here.cq.poll().isPresent() || there.cq.poll().isPresent();
    }

    private static boolean pollsBeforeAndOnceAfter(QueuePairFixture here, QueuePairFixture there) {
        assertThat(here.cq.poll()).isEmpty();
        here.qp.post(write(here, there));
        return here.cq.poll().isPresent();
    }

    private static boolean closesItsSource(QueuePairFixture here, QueuePairFixture there) throws Exception {
        try (MemoryRegion source = here.pd.allocate(8)) {
            here.qp.post(new SendRequest().write(there.memory.remote(), 0).from(source));
        }
        return here.takeCompletion().isSuccess();
    }

    private static boolean stopsWithoutWaiting(QueuePairFixture here, QueuePairFixture there) throws Exception {
        here.qp.post(write(here, there));
        fail(here.qp);
        return here.takeCompletion().isSuccess();
    }

    private static boolean pollsAfterClosing(QueuePairFixture here, QueuePairFixture there) throws Exception {
        there.postReceive(0, 0, 8);
        here.postAndWait(here.prepareSend(0, "one")).orThrow();
        there.qp.close();
        return there.cq.poll().isPresent();
    }

    private static boolean pollsAfterResetting(QueuePairFixture here, QueuePairFixture there) throws Exception {
        here.qp.post(write(here, there).id(1), write(here, there).id(2));
        here.takeCompletion().orThrow();
        here.qp.reset();
        return here.cq.poll().isPresent();
    }

    private static boolean pollsOnceForAFlush(QueuePairFixture here, QueuePairFixture there) {
        fail(here.qp);
        here.postReceive(0, 0, 8);
        here.qp.post(write(here, there));
        return here.cq.poll().isPresent();
    }

    private static void fail(QueuePair qp) {
        qp.modify(QueuePairAttributes.builder().state(QueuePairState.ERROR).build());
    }

    static Stream<Named<Program>> wrongPrograms() {
        return Stream.of(
                named("overwrites its source", StrictDeviceTest::overwritesItsSource),
                named("reads the target at once", StrictDeviceTest::readsTheTargetAtOnce),
                named("uses a read at once", StrictDeviceTest::usesAReadAtOnce),
                named("polls each queue once", StrictDeviceTest::pollsEachQueueOnce),
                named("polls before and once after", StrictDeviceTest::pollsBeforeAndOnceAfter),
                named("closes its source", StrictDeviceTest::closesItsSource),
                named("stops without waiting", StrictDeviceTest::stopsWithoutWaiting),
                named("polls after closing", StrictDeviceTest::pollsAfterClosing),
                named("polls after resetting", StrictDeviceTest::pollsAfterResetting),
                named("polls once for a flush", StrictDeviceTest::pollsOnceForAFlush));
    }

    private static boolean works(Program program, SoftwareDeviceSpec device, boolean extended) throws Exception {
        try (Fabric fabric = Fabric.software(device)) {
            QueuePairSpec.Builder spec = QueuePairSpec.reliable();
            if (extended) {
                spec.extended(Operation.SEND, Operation.WRITE, Operation.READ);
            }
            CompletionQueueSpec.Builder cq = CompletionQueueSpec.builder(64).extended(extended);
            QueuePairFixture here = side(fabric, spec, cq);
            QueuePairFixture there = side(fabric, spec, cq);
            here.connectTo(there);
            return program.works(here, there);
        }
    }

    @ParameterizedTest
    @MethodSource("wrongPrograms")
    void aWrongProgramPassesByDefaultAndAlwaysFailsWhenStrict(Program program) throws Exception {
        for (int round = 0; round < ROUNDS; round++) {
            assertThat(works(program, LENIENT, round % 2 == 1)).isTrue();
            assertThat(works(program, STRICT, round % 2 == 1)).isFalse();
        }
    }

    @Test
    void inlineBytesAreCopiedAtThePost() throws Exception {
        QueuePairFixture side = selfConnected();
        side.prepareSend(0, "one");

        side.qp.post(new SendRequest().write(side.memory.remote(), 8).inline(side.memory.segment(), 0, 3));
        side.prepareSend(0, "two");
        side.takeCompletion().orThrow();

        assertThat(side.readText(8, 3)).isEqualTo("one");
    }

    @Test
    void closingDiscardsOnlyThatQueuePairsCompletions() throws Exception {
        QueuePairFixture closed = selfConnected();
        QueuePairFixture kept = new QueuePairFixture(closed.pd, closed.cq).createQueuePair(QueuePairSpec.reliable());
        kept.qp.connect(kept.qp.endpoint());
        fail(kept.qp);
        fail(closed.qp);
        // Failing again flushes each receive at once, so the two queue pairs' completions alternate.
        for (int id = 0; id < 10; id++) {
            QueuePairFixture side = id % 2 == 0 ? closed : kept;
            side.postReceive(id, 0, 8);
            fail(side.qp);
        }
        assertThat(closed.takeCompletion().id()).isZero();

        closed.qp.close();

        List<Long> ids = new ArrayList<>();
        kept.cq.poll(completion -> ids.add(completion.id()), 64);
        assertThat(ids).containsExactly(1L, 3L, 5L, 7L, 9L);
    }

    @Test
    void requestsThatWereHeldAtAResetNeverRun() throws Exception {
        QueuePairFixture side = selfConnected();

        side.qp.post(write(side, side).id(1));
        side.qp.reset();
        side.qp.connect(side.qp.endpoint());

        assertThat(side.postAndWait(side.prepareSend(0, "x")
                                .write(side.memory.remote(), 0)
                                .id(2))
                        .id())
                .isEqualTo(2);
        assertThat(side.readText(8, 3)).isEqualTo("\0\0\0");
    }

    @Test
    void requestsPostedAfterAFailureAreFlushed() throws Exception {
        QueuePairFixture side = selfConnected();
        fail(side.qp);

        side.postReceive(1, 0, 8);
        side.qp.post(write(side, side).id(2));

        assertThat(List.of(side.takeCompletion(), side.takeCompletion()))
                .allMatch(completion -> completion.status() == CompletionStatus.FLUSHED)
                .extracting(Completion::id)
                .containsExactlyInAnyOrder(1L, 2L);
    }

    @Test
    void peersOnTwoFabricsThatOnlySpinOnMemoryMakeProgress() throws Exception {
        try (Fabric other = Fabric.software(STRICT)) {
            QueuePairFixture here = side(fabric);
            QueuePairFixture there = side(other);
            here.connectTo(there);

            BackgroundTask<Boolean> echo = BackgroundTask.run(() -> {
                for (long turn = 1; turn <= ROUNDS; turn++) {
                    spinUntil(there, turn);
                    store(there, here, turn);
                }
            });
            for (long turn = 1; turn <= ROUNDS; turn++) {
                store(here, there, turn);
                spinUntil(here, turn);
            }

            assertThat(echo.join()).isTrue();
        }
    }

    private static void store(QueuePairFixture from, QueuePairFixture to, long value) {
        from.qp.post(new SendRequest()
                .write(to.memory.remote(), 0)
                .inline(MemorySegment.ofArray(new long[] {value}))
                .signaled(false));
    }

    private static void spinUntil(QueuePairFixture side, long value) {
        long start = System.nanoTime();
        while ((long) WORD.getAcquire(side.memory.segment(), 0L) != value) {
            assertThat(System.nanoTime() - start)
                    .as("time until %d came", value)
                    .isLessThan(TEST_TIMEOUT.toNanos());
            Thread.onSpinWait();
        }
    }

    @Test
    void aThreadThatSleepsOnAChannelIsWoken() throws Exception {
        Context context = fabric.open();
        CompletionChannel channel = context.createCompletionChannel();
        CompletionQueue cq =
                context.createCq(CompletionQueueSpec.builder(4).channel(channel).build());
        QueuePairFixture side =
                new QueuePairFixture(context.allocatePd(), cq).createQueuePair(QueuePairSpec.reliable());
        side.qp.connect(side.qp.endpoint());

        cq.arm();
        side.qp.post(write(side, side));

        assertThat(channel.poll(TEST_TIMEOUT)).containsSame(cq);
        assertThat(cq.poll()).isPresent();
    }

    @Test
    void aPostOutlivesItsVirtualThread() throws Exception {
        QueuePairFixture side = selfConnected();

        BackgroundTask.call(Thread.ofVirtual(), () -> side.qp.tryPost(write(side, side)))
                .join();

        side.takeCompletion().orThrow();
        assertThat(side.readText(8, 3)).isEqualTo("new");
    }

    @Test
    void theDevicesThreadIsADaemonThatEndsWhenNothingIsHeld() throws Exception {
        QueuePairFixture side = selfConnected();
        Await.waitUntilAsserted(() -> {
            side.postAndWait(write(side, side)).orThrow();
            assertThat(devicesThreads()).isNotEmpty().allMatch(Thread::isDaemon);
        });
        Await.waitUntil("the thread has ended", () -> devicesThreads().isEmpty());
    }

    private static List<Thread> devicesThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(each -> each.getName().equals("verbs4j-software-strict"))
                .toList();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theMessageLimitIsReportedAndEnforced(boolean strict) throws Exception {
        try (Fabric small = Fabric.software(SoftwareDeviceSpec.builder()
                .strict(strict)
                .maxMessageBytes(5000)
                .build())) {
            QueuePairFixture side = side(small);
            side.qp.connect(side.qp.endpoint());
            SendRequest request = new SendRequest().write(side.memory.remote(), 8192);

            assertThat(side.pd.context().ports())
                    .extracting(PortAttributes::maxMessageBytes)
                    .containsExactly(5000L, 5000L);
            assertThat(side.postAndWait(request.from(side.memory, 0, 5000)).isSuccess())
                    .isTrue();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> side.qp.post(request.from(side.memory, 0, 5001)))
                    .withMessageContaining("5001 bytes passes the port's limit of 5000");
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 0, 7, (1L << 30) + 1, Long.MAX_VALUE})
    void aMessageLimitOutOfRangeIsRefused(long limit) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> SoftwareDeviceSpec.builder().maxMessageBytes(limit))
                .withMessage("maxMessageBytes is " + limit + ", but must be from 8 to 1073741824");
    }

    @Test
    void aSpecIsCopiedWhole() {
        SoftwareDeviceSpec copy =
                STRICT.toBuilder().maxMessageBytes(8).build().toBuilder().build();

        assertThat(copy.strict()).isTrue();
        assertThat(copy.maxMessageBytes()).isEqualTo(8);
        assertThat(STRICT.maxMessageBytes()).isEqualTo(1 << 30);
    }
}
