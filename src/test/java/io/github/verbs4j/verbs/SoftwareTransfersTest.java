package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static io.github.verbs4j.verbs.TransfersTest.await;
import static io.github.verbs4j.verbs.TransfersTest.failureOf;
import static io.github.verbs4j.verbs.TransfersTest.fill;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.FabricTest;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Transfers and pools where only the software device can set the scene: a small port limit, a stalled queue, a fault. */
class SoftwareTransfersTest extends FabricTest {
    private static final int LIMIT = 4096;

    /** Far more requests than the queue holds. */
    private static final int BYTES = 200 * LIMIT + 1;

    private ProtectionDomain pd;
    private Transfers transfers;
    private QueuePair qp;
    private MemoryRegion far;
    private BufferPool pool;

    @Override
    protected Fabric createFabric() {
        return Fabric.software(
                SoftwareDeviceSpec.builder().maxMessageBytes(LIMIT).build());
    }

    @BeforeEach
    void connectToItself() {
        pd = fabric.open().allocatePd();
        transfers = Transfers.create(pd, ProtectionDomain::createQueuePair);
        qp = transfers.queuePair();
        qp.connect(qp.endpoint());
        far = pd.allocate(BYTES, REMOTE_READ, REMOTE_WRITE);
        fill(far.segment(), 1);
        pool = pd.allocatePool(BYTES, 2, LOCAL_WRITE);
    }

    private void moveTo(QueuePairState state) {
        qp.modify(QueuePairAttributes.builder().state(state).build());
    }

    /** Starts a read of which the device holds the first requests, and does nothing with them. */
    private CompletableFuture<?> stalledRead() throws InterruptedException {
        if (qp.state() != QueuePairState.SEND_QUEUE_DRAINED) {
            moveTo(QueuePairState.SEND_QUEUE_DRAINED);
        }
        try (PooledBuffer buffer = pool.take()) {
            return transfers.read(far.remote(), buffer, 0);
        }
    }

    @Test
    void aTransferIsSplitToThePortsLimit() throws Exception {
        PooledBuffer buffer = pool.take();
        await(transfers.read(far.remote(), buffer, 0));
        assertThat(buffer.segment().mismatch(far.segment())).isEqualTo(-1);

        fill(buffer.segment(), 2);
        await(transfers.write(far.remote().slice(0, BYTES - 7), buffer, 7));
        assertThat(buffer.segment().asSlice(7).mismatch(far.segment())).isEqualTo(BYTES - 7);
    }

    @Test
    void aCancelKeepsTheBufferUntilTheDeviceIsDoneAndStopsWhatWasNotPosted() throws Exception {
        CompletableFuture<?> posted = stalledRead();
        CompletableFuture<?> waiting = stalledRead();
        posted.cancel(true);
        assertThat(pool.poll(NO_EVENT_TIMEOUT)).isEmpty();
        waiting.cancel(true);
        assertThat(pool.available()).isOne();
        pool.take();

        moveTo(QueuePairState.READY_TO_SEND);
        PooledBuffer returned = pool.poll(TEST_TIMEOUT).orElseThrow();
        assertThat(returned.segment().mismatch(far.segment())).isEqualTo(64L * LIMIT);
        await(transfers.read(far.remote(), returned, 0));
    }

    @Test
    void aTimeoutKeepsTheBufferUntilTheQueuePairIsClosed() throws Exception {
        assertThat(failureOf(stalledRead().orTimeout(1, MILLISECONDS))).isInstanceOf(TimeoutException.class);
        assertThat(pool.available()).isOne();
        transfers.close();
        assertThat(pool.available()).isEqualTo(2);
    }

    @Test
    void aDependentActionHasAThreadOfItsOwnAndMayWaitForAnotherTransfer() throws Exception {
        PooledBuffer second = pool.take();
        CompletableFuture<Thread> action = stalledRead().thenApply(_ -> {
            transfers.read(far.remote(), second, 0).join();
            return Thread.currentThread();
        });
        moveTo(QueuePairState.READY_TO_SEND);
        // A thread that waits on a future may run its actions, so this one only watches.
        Await.waitUntil("the action has run", action::isDone);
        assertThat(action.join().isVirtual()).isTrue();
        assertThat(second.segment().mismatch(far.segment())).isEqualTo(-1);
    }

    @Test
    void requestsThatVanishWithNoFlushFailTheirFutures() throws Exception {
        CompletableFuture<?> posted = stalledRead();
        CompletableFuture<?> waiting = stalledRead();
        qp.reset();
        assertThat(failureOf(posted)).hasMessageContaining("RESET");
        assertThat(failureOf(waiting)).hasMessageContaining("RESET");
        assertThat(pool.available()).isEqualTo(2);
        assertThat(transfers.isOpen()).isFalse();
    }

    @Test
    void closingTheFabricFailsTheFutures() throws Exception {
        CompletableFuture<?> read = stalledRead();
        fabric.close();
        assertThat(failureOf(read)).isInstanceOf(ClosedResourceException.class);
    }

    @Test
    void removingTheDeviceFailsTheFutures() throws Exception {
        CompletableFuture<?> read = stalledRead();
        fabric.faults().removeDevice();
        assertThat(failureOf(read)).isInstanceOf(RuntimeException.class);
        assertThat(pool.available()).isEqualTo(2);
    }

    @Test
    void aQueuePairThatCannotBeDestroyedKeepsItsBuffers() throws Exception {
        CompletableFuture<?> read = stalledRead();
        fabric.faults().failCall("ibv_destroy_qp", 1, "EBUSY");
        assertThatExceptionOfType(VerbsException.class).isThrownBy(transfers::close);
        assertThat(failureOf(read)).isInstanceOf(ClosedResourceException.class);
        assertThat(pool.available()).isOne();
    }

    @Test
    void aPoolLargerThanARegionHasSeveral() throws Exception {
        int before = countObjects("mr");
        BufferPool large = pd.allocatePool(400 << 20, 5, LOCAL_WRITE);
        assertThat(countObjects("mr")).isEqualTo(before + 3);
        for (int i = 0; i < 5; i++) {
            PooledBuffer buffer = large.poll(Duration.ZERO).orElseThrow();
            long last = buffer.length() - 1L;
            assertThat(buffer.segment().get(JAVA_BYTE, last)).isZero();
            await(transfers.read(far.remote().slice(0, 1), buffer, last));
            assertThat(buffer.segment().get(JAVA_BYTE, last))
                    .isEqualTo(far.segment().get(JAVA_BYTE, 0))
                    .isNotZero();
        }
        large.close();

        fabric.faults().failCall("ibv_reg_mr", 3, "ENOMEM");
        assertThatExceptionOfType(VerbsException.class).isThrownBy(() -> pd.allocatePool(400 << 20, 5));
        assertThat(countObjects("mr")).isEqualTo(before);
    }
}
