package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Needs(Capability.RC)
class TransfersTest extends ContractTest {
    private static final int BYTES = 256 << 10;

    private ProtectionDomain pd;
    private Transfers transfers;
    private Transfers peer;
    private MemoryRegion local;
    private MemoryRegion peerMemory;
    private RemoteRegion remote;

    @BeforeEach
    void allocateAndConnect() throws Exception {
        Context context = PairFixture.getConnectionContext(fabric);
        pd = context.allocatePd();
        local = pd.allocate(BYTES, REMOTE_WRITE);
        peerMemory = context.allocatePd().allocate(BYTES, REMOTE_READ, REMOTE_WRITE);
        remote = peerMemory.remote();
        connect();
    }

    private void connect() throws Exception {
        if (!Capability.CONNECTION_MANAGER.isPresent()) {
            transfers = Transfers.create(pd, ProtectionDomain::createQueuePair);
            peer = Transfers.create(peerMemory.protectionDomain(), ProtectionDomain::createQueuePair);
            transfers.queuePair().connect(peer.queuePair().endpoint());
            peer.queuePair().connect(transfers.queuePair().endpoint());
            return;
        }
        try (Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
                Connector connector = Connector.resolve(fabric, listener.localAddress())) {
            transfers = Transfers.create(pd, connector::createQueuePair);
            BackgroundTask<?> outgoing = BackgroundTask.call(connector::connect);
            ConnectRequest request = listener.poll(TEST_TIMEOUT).orElseThrow();
            peer = Transfers.create(peerMemory.protectionDomain(), request::createQueuePair);
            request.accept();
            outgoing.join();
        }
    }

    static void await(CompletableFuture<?> future) throws Exception {
        future.get(TEST_TIMEOUT.toSeconds(), SECONDS);
    }

    static Throwable failureOf(CompletableFuture<?> future) {
        return catchThrowableOfType(ExecutionException.class, () -> await(future))
                .getCause();
    }

    static MemorySegment fill(MemorySegment memory, long seed) {
        byte[] bytes = new byte[(int) memory.byteSize()];
        new Random(seed).nextBytes(bytes);
        return memory.copyFrom(MemorySegment.ofArray(bytes));
    }

    /** On iWARP the write's own completion comes before that. */
    @Test
    void aWriteIsInThePeersMemoryWhenItsFutureCompletes() throws Exception {
        for (int round = 0; round < 10; round++) {
            fill(local.segment(), round);
            await(transfers.write(remote, local, 0));
            assertThat(peerMemory.segment().mismatch(local.segment())).isEqualTo(-1);
        }
    }

    @Test
    void farMoreTransfersThanTheQueueHoldsAllArrive() throws Exception {
        int piece = BYTES / 512;
        fill(peerMemory.segment().asSlice(0, BYTES / 2), 1);
        fill(local.segment().asSlice(BYTES / 2), 2);
        MemorySegment expected = MemorySegment.ofArray(new byte[BYTES]);
        fill(expected.asSlice(0, BYTES / 2), 1);
        fill(expected.asSlice(BYTES / 2), 2);

        List<CompletableFuture<?>> all = new ArrayList<>();
        for (int at = 0; at < BYTES / 2; at += piece) {
            all.add(transfers.read(remote.slice(at, piece), local, at));
            all.add(transfers.write(remote.slice(BYTES / 2 + at, piece), local, BYTES / 2 + at));
        }
        await(CompletableFuture.allOf(all.toArray(CompletableFuture<?>[]::new)));
        assertThat(local.segment().mismatch(expected)).isEqualTo(-1);
        assertThat(peerMemory.segment().mismatch(expected)).isEqualTo(-1);
    }

    @Test
    void aPooledBufferMayBeReleasedWhileItIsWritten() throws Exception {
        BufferPool pool = pd.allocatePool(1000, 2, REMOTE_WRITE);
        List<CompletableFuture<?>> writes = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            try (PooledBuffer buffer = pool.take()) {
                fill(buffer.segment(), i);
                writes.add(transfers.write(remote.slice(i * 1000L, 1000), buffer, 0));
            }
        }
        for (int i = 0; i < 20; i++) {
            await(writes.get(i));
            try (PooledBuffer buffer = pool.take()) {
                await(transfers.read(remote.slice(i * 1000L + 10, 990), buffer, 10));
                assertThat(buffer.segment()
                                .asSlice(10)
                                .mismatch(fill(MemorySegment.ofArray(new byte[1000]), i)
                                        .asSlice(10)))
                        .isEqualTo(-1);
            }
        }
        assertThat(pool.available()).isEqualTo(2);
    }

    @Test
    void aMistakeFailsOnlyItsOwnTransfer() throws Exception {
        assertThatIndexOutOfBoundsException().isThrownBy(() -> transfers.read(remote, local, 1));
        BufferPool readOnly = pd.allocatePool(8, 1);
        PooledBuffer buffer = readOnly.take();
        assertThat(failureOf(transfers.read(remote.slice(0, 8), buffer, 0)))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("LOCAL_WRITE");
        buffer.close();
        assertThatExceptionOfType(ClosedResourceException.class)
                .isThrownBy(() -> transfers.write(remote.slice(0, 8), buffer, 0));
        assertThat(failureOf(transfers.read(remote, peerMemory, 0))).hasMessageContaining("does not belong");

        await(transfers.write(remote.slice(0, 0), local, BYTES));
        await(transfers.read(remote, local, 0));
        assertThat(readOnly.available()).isOne();
    }

    @Test
    void aWriteThatThePeerRefusesFailsAndSoDoesAllThatFollows() throws Exception {
        MemoryRegion unwritable = peerMemory.protectionDomain().allocate(8, REMOTE_READ);
        Throwable failure = failureOf(transfers.write(unwritable.remote(), local, 0));
        if (!Capability.IWARP.isPresent()) {
            assertThat(failure)
                    .isInstanceOfSatisfying(
                            FailedCompletionException.class,
                            failed -> assertThat(failed.status()).isEqualTo(CompletionStatus.REMOTE_ACCESS_ERROR));
        }
        assertThat(failureOf(transfers.read(remote, local, 0))).isInstanceOf(IllegalStateException.class);
    }

    enum Ending {
        PEER_CLOSES,
        TRANSFERS_CLOSE,
        QUEUE_PAIR_CLOSES
    }

    /** On siw a post that races with the disconnect never completes. */
    @ParameterizedTest
    @EnumSource
    void everyFutureCompletesAndEveryBufferReturnsWhenTheConnectionEnds(Ending ending) throws Exception {
        BufferPool pool = pd.allocatePool(1024, 100, REMOTE_WRITE);
        for (int round = 0; round < 4; round++) {
            await(transfers.read(remote, local, 0));
            RdmaResource victim = switch (ending) {
                case PEER_CLOSES -> peer;
                case TRANSFERS_CLOSE -> transfers;
                case QUEUE_PAIR_CLOSES -> transfers.queuePair();
            };
            BackgroundTask<?> closing = BackgroundTask.run(victim::close);
            List<CompletableFuture<?>> started = new ArrayList<>();
            CompletableFuture<?> anyFailed = new CompletableFuture<>();
            while (!anyFailed.isDone()) {
                try (PooledBuffer buffer = pool.poll(TEST_TIMEOUT).orElseThrow()) {
                    started.add(transfers.read(remote.slice(0, 1024), buffer, 0).exceptionally(_ -> {
                        anyFailed.complete(null);
                        return null;
                    }));
                }
            }
            closing.join();
            await(CompletableFuture.allOf(started.toArray(CompletableFuture<?>[]::new)));
            assertThat(pool.available()).isEqualTo(100);
            connect();
        }
    }

    @Test
    void closingLeavesNothingBehind() throws Exception {
        List<String> before =
                fabric.resources().stream().map(ResourceInfo::name).toList();
        Transfers unconnected = Transfers.create(pd, ProtectionDomain::createQueuePair);
        assertThat(failureOf(unconnected.read(remote, local, 0))).hasMessageContaining("not ready");
        unconnected.close();
        assertThat(unconnected.isOpen()).isFalse();
        assertThat(failureOf(unconnected.read(remote, local, 0))).isInstanceOf(ClosedResourceException.class);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Transfers.create(pd, (_, _) -> transfers.queuePair()))
                .withMessageContaining("toBuilder");
        assertThat(fabric.resources()).extracting(ResourceInfo::name).containsExactlyInAnyOrderElementsOf(before);
    }
}
