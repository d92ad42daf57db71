package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Bytes through the device's own memory. MemoryCallsTest has the misuse. */
@Needs(Capability.DEVICE_MEMORY)
class DeviceMemoryTest extends ContractTest {
    private Context context;
    private DeviceMemory memory;

    @BeforeEach
    void allocate() {
        context = fabric.open();
        memory = context.allocateDeviceMemory(256);
    }

    @Test
    void whatIsCopiedInCanBeCopiedOut() {
        memory.write(248, QueuePairFixture.encodeText("the tail"));
        // An odd address on the heap, which C could not be given.
        memory.write(0, QueuePairFixture.encodeText(" head").asSlice(1));
        assertThat(text(0, 4)).isEqualTo("head");
        assertThat(text(252, 4)).isEqualTo("tail");
    }

    @Test
    void aRegionStartsAtZeroAndServesBothEndsOfARequest() throws InterruptedException {
        QueuePairFixture side = new QueuePairFixture(context).createLoopback(QueuePairSpec.reliable());
        MemoryRegion region = side.pd.registerDeviceMemory(memory, 64, 128, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC);
        assertThat(region.remote().address()).isZero();

        side.writeAndWait(side.prepareSend(0, "incoming").write(region.remote(), 8));
        assertThat(text(64 + 8, 8)).isEqualTo("incoming");

        memory.write(64 + 32, QueuePairFixture.encodeText("outgoing"));
        side.writeAndWait(new SendRequest().from(region, 32, 8).write(side.memory.remote(), 100));
        assertThat(side.readText(100, 8)).isEqualTo("outgoing");

        RemoteRegion longer = new RemoteRegion(0, 256, region.remote().key());
        side.assertRejected(side.prepareSend(0, "too far").write(longer, 124), CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    @Test
    void closingItClosesItsRegions() {
        MemoryRegion region = context.allocatePd().registerDeviceMemory(memory, 0, 256);
        assertThat(fabric.pinnedBytes()).isZero();
        memory.close();
        assertThat(region.isOpen()).isFalse();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> text(0, 4));
    }

    @Test
    void runningOutSaysWhy() {
        long all = context.attributes().maxDeviceMemoryBytes();
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> context.allocateDeviceMemory(all))
                .withMessageContaining("all processes share its " + all);
    }

    private String text(long offset, int bytes) {
        MemorySegment copy = MemorySegment.ofArray(new byte[bytes]);
        memory.read(offset, copy);
        return QueuePairFixture.readText(copy);
    }

    /** libmlx5 reads such bytes with the processor, and would take the region's offset for a pointer. */
    @Test
    @Needs({Capability.RAW_PACKET, Capability.ISOLATED_NETWORK})
    void aRawFrameCannotBeginInIt() {
        QueuePairFixture side = new QueuePairFixture(context.allocatePd(), context.createCq(512))
                .createQueuePair(QueuePairSpec.rawPacket());
        side.qp.activate();
        MemoryRegion region = side.pd.registerDeviceMemory(memory, 0, 256);
        assertThatIllegalArgumentException().isThrownBy(() -> side.qp.post(new SendRequest().from(region, 0, 60)));
    }
}
