package io.github.verbs4j.probe;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_DEVICE_SPEED_CHANGE;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RAW_PACKET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.AsyncEvent;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.DataOrder;
import io.github.verbs4j.verbs.DeviceCapability;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What only a recent rdma-core or kernel reports: speeds, orders and capabilities. */
class NewestCallsTest extends RecordedTest {
    @ParameterizedTest
    @CsvSource({"0, 128, 400", "128, 128, 400", "256, 256, 800"})
    void theExtendedSpeedWinsWhereThereIsOne(int reported, int code, long gigabits) {
        set("active_speed_ex", reported);
        open();
        assertThat(context.port(1).speedCode()).isEqualTo(code);
        assertThat(context.port(1).bitsPerSecond()).hasValue(gigabits * 1_000_000_000);
    }

    @Test
    void theEffectiveSpeedAndItsEvent() throws InterruptedException {
        open();
        recorder.raise(IBV_EVENT_DEVICE_SPEED_CHANGE());
        AsyncEvent event = context.pollEvent(FabricTest.TEST_TIMEOUT).orElseThrow();
        assertThat(event.type()).isEqualTo(AsyncEventType.SPEED_CHANGE);
        assertThat(event.port()).isEmpty();
        assertThat(context.effectiveBitsPerSecond(2)).isEqualTo(800_000_000_000L);
        assertThat(recorder.log()).endsWith("ibv_query_port_speed context1 port=2");
        assertThatIllegalArgumentException().isThrownBy(() -> context.effectiveBitsPerSecond(3));
    }

    /** The first column has the flags that the library knows: none, RETURN_CAPS, or DEVICE_ONLY as well. */
    @ParameterizedTest
    @CsvSource({
        "0, 0, WHOLE_MESSAGE, NONE, WHOLE_MESSAGE, NONE",
        "1, 0, WHOLE_MESSAGE, ALIGNED_128_BYTES, WHOLE_MESSAGE, ALIGNED_128_BYTES",
        "3, 0, WHOLE_MESSAGE, ALIGNED_128_BYTES, WHOLE_MESSAGE, ALIGNED_128_BYTES",
        "1, 1, NONE, NONE, NONE, NONE",
        "3, 1, NONE, NONE, WHOLE_MESSAGE, ALIGNED_128_BYTES"
    })
    void dataOrderIsAsMuchAsTheLibraryCanTell(
            int known,
            int processorReorders,
            DataOrder write,
            DataOrder send,
            DataOrder deviceWrite,
            DataOrder deviceSend) {
        set("order_flags", known);
        set("processor_reorders", processorReorders);
        open();
        QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable());
        assertThat(queuePair.dataOrder(Operation.WRITE)).isEqualTo(write);
        assertThat(queuePair.dataOrder(Operation.SEND)).isEqualTo(send);
        assertThat(queuePair.dataOrder(Operation.READ)).isEqualTo(DataOrder.NONE);
        assertThat(queuePair.deviceDataOrder(Operation.WRITE)).isEqualTo(deviceWrite);
        assertThat(queuePair.deviceDataOrder(Operation.SEND)).isEqualTo(deviceSend);
    }

    @Test
    void theLimitsOfRawPacketsCountOnlyForThatType() {
        set("tso_types", 1 << IBV_QPT_UD());
        set("rss_types", 1 << IBV_QPT_UD());
        open();
        assertThat(context.attributes().maxTsoBytes()).isZero();
        assertThat(context.attributes().maxRssQueues()).isZero();
        assertThat(context.attributes().capabilities()).doesNotContain(DeviceCapability.RAW_PACKET);
        set("tso_types", 1 << IBV_QPT_RAW_PACKET());
        set("rss_types", 1 << IBV_QPT_RAW_PACKET());
        assertThat(context.attributes().maxTsoBytes()).isEqualTo(0x40000);
        assertThat(context.attributes().maxRssQueues()).isEqualTo(2048);
        assertThat(context.attributes().capabilities()).contains(DeviceCapability.RAW_PACKET);
    }

    @ParameterizedTest
    @CsvSource({
        "flags_ex, 0x4000000000, FLUSH_GLOBAL",
        "flags_ex, 0x8000000000, FLUSH_PERSISTENT",
        "raw_packet_caps, 1, VLAN_STRIPPING",
        "raw_packet_caps, 4, CHECKSUM_OFFLOAD"
    })
    void aCapabilityComesFromItsOwnBit(String field, long bit, DeviceCapability capability) {
        open();
        Set<DeviceCapability> before = context.attributes().capabilities();
        set(field, bit);
        assertThat(context.attributes().capabilities())
                .filteredOn(each -> !before.contains(each) && each != DeviceCapability.RAW_PACKET)
                .containsExactly(capability);
    }

    @Test
    void aDeviceWithoutTheMemoryFeaturesIsNotAsked() {
        set("max_dm_size", 0);
        set("odp_caps", IBV_ODP_SUPPORT());
        open();
        List<String> before = recorder.log();
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> context.allocateDeviceMemory(64))
                .withMessageContaining("no memory of its own");
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> pd.registerAddressSpaceUnsafe())
                .withMessageContaining("no implicit on-demand paging");
        assertThat(recorder.log()).isEqualTo(before);
    }
}
