package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** RDMA flush and its rights. */
@Needs(Capability.RDMA_FLUSH)
class FlushTest extends ContractTest {
    private QueuePairFixture client;
    private QueuePairFixture server;

    @BeforeEach
    void connect() {
        PairFixture pair =
                PairFixture.open(fabric, QueuePairSpec.reliable().extended(Operation.WRITE, Operation.FLUSH));
        client = pair.client();
        server = pair.server();
    }

    @Test
    void aFlushCompletesOnceEarlierWritesAreVisible() throws InterruptedException {
        MemoryRegion target = server.pd.allocate(4096, Access.REMOTE_WRITE, Access.FLUSH_GLOBAL);
        client.qp.post(client.prepareSend(0, "visible").signaled(false).write(target.remote(), 100));
        Completion flushed = client.postAndWait(
                        new SendRequest().id(7).flush(target.remote(), 100, 7, FlushPlacement.GLOBAL))
                .orThrow();
        assertThat(flushed.id()).isEqualTo(7);
        assertThat(flushed.operation()).isEqualTo(Operation.FLUSH);
        assertThat(QueuePairFixture.readText(target.segment().asSlice(100, 7))).isEqualTo("visible");
        client.postAndWait(new SendRequest().flush(target.remote(), FlushPlacement.GLOBAL))
                .orThrow();
    }

    @Test
    void queuePairsConnectedByHandAllowFlushesToo() throws InterruptedException {
        QueuePairFixture side = new QueuePairFixture(fabric.open())
                .createLoopback(QueuePairSpec.reliable().extended(Operation.FLUSH));
        assertThat(side.qp.attributes().access()).contains(Access.FLUSH_GLOBAL);
        RemoteRegion target = side.pd.allocate(4096, Access.FLUSH_GLOBAL).remote();
        assertThat(side.postAndWait(new SendRequest().flush(target, 0, 64, FlushPlacement.GLOBAL))
                        .status())
                .isEqualTo(CompletionStatus.SUCCESS);
    }

    @Test
    void aRegionWithoutTheRightRefusesAFlush() throws InterruptedException {
        client.assertRejected(
                new SendRequest().flush(server.memory.remote(), 0, 64, FlushPlacement.GLOBAL),
                CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    @Test
    void oneRightDoesNotGiveTheOther() throws InterruptedException {
        RemoteRegion target = server.pd.allocate(4096, Access.FLUSH_GLOBAL).remote();
        client.assertRejected(
                new SendRequest().flush(target, 0, 64, FlushPlacement.PERSISTENT),
                CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    /** The peer claims a longer region, so only the device can notice. A whole-region flush has no range to check. */
    @Test
    void theDeviceChecksTheRange() throws InterruptedException {
        RemoteRegion real = server.pd.allocate(4096, Access.FLUSH_GLOBAL).remote();
        RemoteRegion longer = new RemoteRegion(real.address(), 8192, real.key());
        client.postAndWait(new SendRequest().flush(longer, FlushPlacement.GLOBAL))
                .orThrow();
        client.assertRejected(
                new SendRequest().flush(longer, 4090, 7, FlushPlacement.GLOBAL), CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    /** Atomic write came with flush, in the standard and in Soft-RoCE. */
    @Test
    void anAtomicWriteCommitsWhatWasFlushed() throws InterruptedException {
        QueuePairFixture side = new QueuePairFixture(fabric.open())
                .createLoopback(
                        QueuePairSpec.reliable().extended(Operation.WRITE, Operation.FLUSH, Operation.ATOMIC_WRITE));
        MemoryRegion log = side.pd.allocate(4096, Access.REMOTE_WRITE, Access.FLUSH_GLOBAL);
        side.qp.post(
                side.prepareSend(0, "a record").signaled(false).write(log.remote(), 8),
                new SendRequest().signaled(false).flush(log.remote(), 8, 8, FlushPlacement.GLOBAL));
        side.postAndWait(new SendRequest().atomicWrite(log.remote(), 0, 0x1122334455667788L))
                .orThrow();
        assertThat(log.segment().get(JAVA_LONG, 0)).isEqualTo(0x1122334455667788L);
        assertThat(QueuePairFixture.readText(log.segment().asSlice(8, 8))).isEqualTo("a record");
    }

    @Test
    void ordinaryMemoryCannotBePersistent() {
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> server.pd.allocate(4096, Access.FLUSH_PERSISTENT))
                .withMessageContaining("persistent memory");
    }
}
