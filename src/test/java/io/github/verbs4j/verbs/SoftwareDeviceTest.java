package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Behaviour that only the software device makes certain, and features that no other stack of CI has. */
class SoftwareDeviceTest extends FabricTest {
    private Context context;

    @BeforeEach
    void open() {
        context = fabric.open();
    }

    private QueuePairFixture selfConnected(CompletionQueueSpec.Builder completions, QueuePairSpec.Builder spec) {
        QueuePairFixture side =
                new QueuePairFixture(context.allocatePd(), context.createCq(completions.build())).createQueuePair(spec);
        side.qp.connect(side.qp.endpoint());
        return side;
    }

    private static SendRequest write(QueuePairFixture side) {
        return side.prepareSend(0, "x").write(side.memory.remote(), 1);
    }

    /** A card's wall clock is its own, and need not agree with the system's. */
    @Test
    void theWallClockOfACompletionIsTheSystems() throws Exception {
        QueuePairFixture side = selfConnected(
                CompletionQueueSpec.builder(4).timestamps(true).wallClock(true), QueuePairSpec.reliable());
        Instant start = Instant.now();
        Completion completion = side.postAndWait(write(side));

        assertThat(Instant.ofEpochSecond(0, completion.wallClockNanos())).isBetween(start, Instant.now());
    }

    @Test
    void moderationEndsAtItsCountOrItsPeriod() throws Exception {
        CompletionChannel channel = context.createCompletionChannel();
        QueuePairFixture side =
                selfConnected(CompletionQueueSpec.builder(16).channel(channel), QueuePairSpec.reliable());
        side.cq.moderate(3, Duration.ofMillis(60));
        side.cq.arm();
        side.qp.post(write(side), write(side), write(side));
        assertThat(channel.poll()).isPresent();

        side.cq.arm();
        long start = System.nanoTime();
        side.qp.post(write(side));
        assertThat(channel.poll(TEST_TIMEOUT)).isPresent();
        assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(60_000_000);
    }

    @Test
    void anAtomicWriteStoresItsValue() throws Exception {
        QueuePairFixture side = selfConnected(
                CompletionQueueSpec.builder(4), QueuePairSpec.reliable().extended(Operation.ATOMIC_WRITE));
        assertThat(side.postAndWait(new SendRequest().atomicWrite(side.memory.remote(), 8, -2))
                        .operation())
                .isEqualTo(Operation.ATOMIC_WRITE);
        assertThat(side.memory.segment().get(JAVA_LONG, 8)).isEqualTo(-2);
    }

    @Test
    void unsignalledSendsHoldTheirPlacesUntilALaterCompletionIsPolled() throws Exception {
        QueuePairFixture side = selfConnected(
                CompletionQueueSpec.builder(16), QueuePairSpec.reliable().sendDepth(3));
        side.qp.post(write(side).signaled(false), write(side).signaled(false), write(side));
        assertThatExceptionOfType(QueueFullException.class)
                .isThrownBy(() -> side.qp.post(write(side)))
                .withMessageContaining("signal at least one send in every 3");

        side.takeCompletion().orThrow();
        assertThat(side.qp.tryPost(new SendRequest[] {write(side), write(side), write(side)}, 0, 3))
                .isEqualTo(3);
    }

    @Test
    void anOverrunQueueSaysSoWhenPolled() throws Exception {
        QueuePairFixture side = selfConnected(CompletionQueueSpec.builder(1), QueuePairSpec.reliable());
        side.qp.post(write(side), write(side));
        side.takeCompletion().orThrow();
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(side.cq::poll)
                .withMessageContaining("overrun");
    }

    @Test
    void aWrongSequenceNumberGetsNoAnswer() throws Exception {
        QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        Endpoint real = side.qp.endpoint();
        side.qp.connect(Endpoint.builder(real.queuePairNumber())
                .gid(real.gid().orElseThrow())
                .psn(real.psn() ^ 1)
                .build());
        assertThat(side.postAndWait(write(side)).status()).isEqualTo(CompletionStatus.RETRY_EXCEEDED);
    }

    @Test
    void twoFabricsOfOneProcessReachEachOther() throws Exception {
        try (Fabric other = Fabric.software()) {
            QueuePairFixture here = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
            QueuePairFixture there = new QueuePairFixture(other.open()).createQueuePair(QueuePairSpec.reliable());
            here.connectTo(there);
            here.postAndWait(here.prepareSend(0, "across").write(there.memory.remote(), 0))
                    .orThrow();
            assertThat(there.readText(0, 6)).isEqualTo("across");
        }
    }

    @Test
    void aTruncatedMappedFileFailsTheRequestAndNotTheJvm(@TempDir Path folder) throws Exception {
        QueuePairFixture side = selfConnected(CompletionQueueSpec.builder(4), QueuePairSpec.reliable());
        try (FileChannel file = FileChannel.open(
                folder.resolve("data"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MemoryRegion region = side.pd.register(file.map(FileChannel.MapMode.READ_WRITE, 0, 8192, Arena.ofAuto()));
            file.truncate(0);
            assertThat(side.postAndWait(new SendRequest()
                                    .write(side.memory.remote(), 0)
                                    .from(region))
                            .status())
                    .isEqualTo(CompletionStatus.LOCAL_PROTECTION_ERROR);
        }
    }
}
