package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How SRD, raw packets and flushes are refused where they do not belong. */
class QueuePairTypesTest extends ContractTest {
    private Context context;
    private QueuePairFixture side;

    @BeforeEach
    void open() {
        context = fabric.open();
        side = new QueuePairFixture(context.allocatePd(), context.createCq(512));
    }

    @Test
    void aDeviceWithoutSrdSaysWhatHasIt() {
        Assumptions.assumeFalse(Capability.SRD.isPresent(), "needs a device without SRD");

        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> side.createQueuePair(QueuePairSpec.reliableDatagram()))
                .withMessageContainingAll("has no SRD", "EFA");
    }

    @Test
    void aDeviceWithoutRawPacketsSaysSo() {
        Assumptions.assumeFalse(Capability.RAW_PACKET.isPresent(), "needs a device without raw packets");
        QueuePairSpec.Builder spec = QueuePairSpec.rawPacket().completionQueue(context.createCq(8));

        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> side.pd.createQueuePair(spec.build()).activate())
                .withMessageMatching(".*(has no RAW_PACKET|does not report raw packets|need Ethernet).*");
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(
                        () -> side.pd.createQueuePair(spec.tsoHeaderBytes(64).build()))
                .withMessageContaining("no TCP segmentation offload");
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> side.pd.createReceiveWorkQueue(side.cq, 4))
                .withMessageContaining("no work queues")
                .withMessageContaining(
                        context.attributes().capabilities().contains(DeviceCapability.RAW_PACKET)
                                ? "steer frames"
                                : "no raw packets at all");
    }

    @Test
    void aDirectCompletionQueueTakesNoWorkQueue() {
        CompletionQueue direct =
                context.createCq(CompletionQueueSpec.builder(8).direct(true).build());

        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> side.pd.createReceiveWorkQueue(direct, 4))
                .withMessageContaining("leaves out work queues");
    }

    @Test
    void rawOptionsAreForRawPacketsAlone() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> QueuePairSpec.datagram().stripVlan(true))
                .withMessage("stripVlan is for raw packets, and not for UD");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> QueuePairSpec.reliable().tsoHeaderBytes(54))
                .withMessageContaining("tsoHeaderBytes is for raw packets");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> QueuePairSpec.reliable().extended(Operation.TSO))
                .withMessageContaining("cannot post TSO");
    }

    @Test
    void rawPacketsRefuseOptionsThatCouldHaveNoEffect() {
        QueuePairSpec.Builder raw = QueuePairSpec.rawPacket();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> raw.tsoHeaderBytes(53))
                .withMessageContainingAll("tsoHeaderBytes is 53", "54");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> raw.pkey(0x8001))
                .withMessageContaining("pkey is not for raw");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> raw.serviceLevel(1))
                .withMessageContaining("serviceLevel is not for raw");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> raw.trafficClass(4))
                .withMessageContaining("trafficClass is not for raw");
    }

    @Test
    void newOperationsLeaveTheReleasedOnesInTheirPlaces() {
        assertThat(Operation.values())
                .endsWith(Operation.RECEIVE_WRITE_IMMEDIATE, Operation.UNKNOWN, Operation.FLUSH, Operation.TSO);
    }

    @Test
    @Needs({Capability.RC, Capability.MANUAL_CONNECTION})
    void aDeviceWithoutFlushSaysSoAtEveryStep() {
        Assumptions.assumeFalse(Capability.RDMA_FLUSH.isPresent(), "needs a device without flush");
        side.createLoopback(QueuePairSpec.reliable());

        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> side.qp.post(new SendRequest().flush(side.memory.remote(), FlushPlacement.GLOBAL)))
                .withMessageContaining("has no flush");
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(
                        () -> side.createQueuePair(QueuePairSpec.reliable().extended(Operation.WRITE, Operation.FLUSH)))
                .withMessageContaining("has no flush");
        if (!TestFabric.isSystem()) {
            assertThatExceptionOfType(UnsupportedVerbException.class)
                    .isThrownBy(() -> side.pd.allocate(64, Access.FLUSH_GLOBAL))
                    .withMessageContaining("leave out [FLUSH_GLOBAL]");
        }
    }

    @Test
    @Needs({Capability.RC, Capability.MANUAL_CONNECTION})
    void aReliableQueuePairRefusesRawRequestsAndAFlushThatItWasNotMadeFor() throws Exception {
        QueuePairFixture self = new QueuePairFixture(context.allocatePd(), context.createCq(8))
                .createLoopback(QueuePairSpec.reliable());
        RemoteRegion target = self.memory.remote();
        SendRequest write = self.prepareSend(0, "plain").write(target, 100);
        self.postAndWait(write).orThrow();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> self.qp.post(write.offloadChecksums(true)))
                .withMessageContaining("offloadChecksums(), which is for raw packets");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> self.qp.post(new SendRequest().tso(QueuePairFixture.encodeText("headers"), 1)))
                .withMessageContaining("cannot do tso; use a raw packet queue pair");
        if (Capability.RDMA_FLUSH.isPresent()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> self.qp.post(new SendRequest().flush(target, 0, 8, FlushPlacement.GLOBAL)))
                    .withMessageContainingAll("not created for flush", "extended()");
        }
        self.postAndWait(write.offloadChecksums(false)).orThrow();
    }

    @Test
    void aFlushChecksItsRange() {
        RemoteRegion target = side.memory.remote();

        assertThatExceptionOfType(IndexOutOfBoundsException.class)
                .isThrownBy(() -> new SendRequest().flush(target, 1, target.length(), FlushPlacement.GLOBAL));
    }
}
