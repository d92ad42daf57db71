package io.github.verbs4j.probe;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.testing.FabricTest.NO_EVENT_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.testing.SystemProperty;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Devices that no stack of CI has. The recording provider acts as each driver's source says that it does. */
class DriverQuirksTest extends RecordedTest {
    private static final String EFA = "libefa-rdmav34.so";

    @Test
    void aDeviceThatCannotBeOpenedIsPassedOver() {
        set("devices", 2);
        set("recorder0_errno", Errno.EPERM.code());
        fabric = recorder.openFabric();
        assertThat(fabric.open().device().name()).isEqualTo("recorder1");
    }

    @Test
    void ifNoDeviceOpensTheFirstFailureIsGiven() {
        set("devices", 2);
        set("recorder0_errno", Errno.EPERM.code());
        set("recorder1_errno", Errno.EIO.code());
        fabric = recorder.openFabric();
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(fabric::open)
                .withMessageContaining("/dev/infiniband");
    }

    @Test
    void propertiesChooseTheDeviceThePortAndTheGid() {
        set("devices", 2);
        fabric = recorder.openFabric();
        try (SystemProperty _ = SystemProperty.set("verbs4j.device", "recorder1");
                SystemProperty _ = SystemProperty.set("verbs4j.port", "2");
                SystemProperty _ = SystemProperty.set("verbs4j.gidIndex", " 2")) {
            Context named = fabric.open();
            assertThat(named.device().name()).isEqualTo("recorder1");
            assertThat(endpointOn(named).gid()).contains(Gid.parse("fe80::202"));
            assertThat(endpointOn(fabric.open("recorder0")).gid())
                    .as("another device's")
                    .contains(Gid.parse("fe80::100"));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "verbs4j.device, mlx5_9, recorder0",
        "verbs4j.port, 3, 2",
        "verbs4j.port, one, whole number",
        "verbs4j.gidIndex, 1, unused",
        "verbs4j.gidIndex, 4, '[0, 2]'"
    })
    void aWrongPropertyIsNamed(String name, String value, String help) {
        fabric = recorder.openFabric();
        try (SystemProperty _ = SystemProperty.set(name, value)) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> endpointOn(fabric.open()))
                    .withMessageContainingAll("-D" + name, value, help);
        }
    }

    private static Endpoint endpointOn(Context context) {
        return context.allocatePd()
                .createQueuePair(QueuePairSpec.reliable()
                        .completionQueue(context.createCq(512))
                        .build())
                .endpoint();
    }

    @Test
    void connectingByHandUsesThePartitionServiceLevelAndTrafficClass() {
        open();
        // The table has the key as a full member's, 0x8102.
        QueuePair qp = pd.createQueuePair(QueuePairSpec.reliable()
                .completionQueue(cq)
                .sendDepth(8)
                .receiveDepth(8)
                .pkey(0x0102)
                .serviceLevel(5)
                .trafficClass(106)
                .gidIndex(2)
                .build());
        qp.connect(qp.endpoint());
        assertThat(recorder.log())
                .filteredOn(line -> line.startsWith("ibv_modify_qp"))
                .satisfiesExactly(
                        init -> assertThat(init).contains(" pkey=2 "),
                        receive -> assertThat(receive).contains(" sl=5 ", " class=106 ", " source=2 "),
                        send -> assertThat(send).contains("state=3"));
    }

    @Test
    void aPartitionThatThePortIsNotInIsRefusedWithThoseThatItIsIn() {
        open();
        QueuePair qp = pd.createQueuePair(QueuePairSpec.reliable()
                .completionQueue(cq)
                .sendDepth(8)
                .receiveDepth(8)
                .pkey(0x8555)
                .build());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> qp.connect(qp.endpoint()))
                .withMessageContainingAll("0x8555", "0x8100, 0x8101, 0x8102", "subnet manager");
    }

    @Test
    void withoutRdmaCmTheErrorSaysHowToConnect() {
        set("channel_errno", Errno.ENOENT.code());
        fabric = recorder.openFabricWithConnectionManager();
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> EventChannel.open(fabric))
                .withMessageContainingAll("modprobe rdma_ucm", "QueuePair.connect");
    }

    @Test
    void manasMessageLimitOfZeroIsNoLimit() {
        set("max_msg_sz", 0);
        open();
        assertThat(context.port(1).maxMessageBytes()).isEqualTo(1L << 31);
        readyQueuePair(QueuePairSpec.reliable()).post(new SendRequest().from(region));
        assertThat(recorder.functions()).endsWith("post_send");
    }

    @ParameterizedTest
    @EnumSource(
            value = Errno.class,
            names = {"EOPNOTSUPP", "EINVAL"})
    void aMissingTypeOfQueuePairIsUnsupportedWhateverTheErrno(Errno errno) {
        set("lacking_type", IBV_QPT_UD());
        set("lacking_errno", errno.code());
        open();
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> readyQueuePair(QueuePairSpec.datagram()))
                .withMessageContaining("recorder0 has no UD queue pairs; use RC");
    }

    @Test
    void efasEntriesOfClosedQueuePairsArePassedOver() throws IOException {
        loadAs(EFA);
        set("stale_entries", 5);
        open();
        assertThat(cq.poll(_ -> {}, 16)).isEqualTo(4);
    }

    @Test
    void theSameFailureFromAnotherProviderIsThrown() {
        set("stale_entries", 1);
        open();
        assertThatExceptionOfType(VerbsException.class).isThrownBy(() -> cq.poll(_ -> {}, 16));
    }

    @Test
    void aQueueThatCannotBeArmedIsWaitedOnByPolling() throws Exception {
        loadAs(EFA);
        set("arm_result", Errno.EOPNOTSUPP.code());
        open();
        CompletionQueue queue = context.createCq(8);
        assertThat(queue.poll(_ -> {}, 16)).isEqualTo(4);
        assertThat(queue.poll(NO_EVENT_TIMEOUT)).isEmpty();
        assertThat(queue.poll(NO_EVENT_TIMEOUT)).isEmpty();
        assertThat(recorder.functions()).filteredOn("req_notify_cq"::equals).hasSizeLessThan(2);
    }

    @Test
    void mlx4GivesTimestampsInPlaceOfTheSendersLid() {
        set("timestamp_replaces_source", 1);
        open();
        CompletionQueue queue =
                context.createCq(CompletionQueueSpec.builder(8).timestamps(true).build());
        Completion received = queue.poll().orElseThrow();
        assertThat(received.timestamp()).isEqualTo(0x10000123456L);
        assertThatIllegalStateException().isThrownBy(received::sourceLid).withMessageContaining("timestamp");
    }

    @Test
    void aFieldThatAnUnknownProviderLeavesIsZeroAndNotAnEarlierCompletions() {
        set("sparse_completions", 1);
        open();
        List<String> seen = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            cq.poll(completion -> seen.add(completion.id() + " of " + completion.queuePairNumber()), 1);
        }
        assertThat(seen).endsWith("2 of 21", "3 of 0");
    }
}
