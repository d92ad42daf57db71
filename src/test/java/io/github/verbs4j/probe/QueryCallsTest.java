package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.DeviceAttributes;
import io.github.verbs4j.verbs.ForkSupport;
import io.github.verbs4j.verbs.GidEntry;
import io.github.verbs4j.verbs.GidType;
import io.github.verbs4j.verbs.LinkLayer;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.OnDemandOperation;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.PortState;
import io.github.verbs4j.verbs.QueuePairType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Queries, against driver/queries.c. */
class QueryCallsTest extends RecordedTest {
    @Test
    void deviceIdentity() {
        open();
        Device device = fabric.devices().getFirst();
        saw("name", device.name().charAt(0));
        saw("guid", device.guid());
        saw("index", device.index().orElseThrow());
        assertSameAsC();
    }

    @ParameterizedTest
    @CsvSource({
        "no_table, 0, true, false",
        "no_table, 1, false, true",
        "short_table, 1, false, true",
        "query_device_ex_result, 95, true, true", // EOPNOTSUPP
        "query_device_ex_result, 38, true, true" // ENOSYS
    })
    void deviceAttributes(String setting, int value, boolean usesSlot, boolean fallsBack) {
        set(setting, value);
        open();
        DeviceAttributes all = context.attributes();
        saw("guid", all.nodeGuid());
        saw("region bytes", all.maxRegionBytes());
        saw("queue depth", all.maxQueueDepth());
        saw("SRQ depth", all.maxSrqDepth());
        saw("ports", all.portCount());
        saw("timestamp mask", all.timestampMask());
        saw("clock", all.clockKilohertz());
        saw("moderation count", all.maxModerationCount());
        saw("moderation period", all.maxModerationPeriod().toNanos() / 1000);
        saw("paging", all.hasOnDemandPaging());
        saw("RC pages reads", all.onDemandOperations(QueuePairType.RC).contains(OnDemandOperation.READ));
        saw("UD pages reads", all.onDemandOperations(QueuePairType.UD).contains(OnDemandOperation.READ));
        saw(
                "XRC pages receives",
                all.onDemandOperations(QueuePairType.XRC_RECEIVE).contains(OnDemandOperation.SHARED_RECEIVE));
        assertSameAsC();
        assertThat(recorder.functions().contains("query_device_ex")).isEqualTo(usesSlot);
        assertThat(recorder.functions().contains("ibv_query_device")).isEqualTo(fallsBack);
    }

    @ParameterizedTest
    @CsvSource({"no_table, 0, query_port", "no_table, 1, ibv_query_port", "short_table, 1, ibv_query_port"})
    void portAttributes(String setting, int value, String function) {
        set(setting, value);
        open();
        PortAttributes port = context.port(2);
        saw("active", port.state() == PortState.ACTIVE);
        saw("MTU is 2048", port.activeMtu() == Mtu.MTU_2048);
        saw("message bytes", port.maxMessageBytes());
        saw("LID", port.lid());
        saw("speed", port.speedCode());
        saw("InfiniBand", port.linkLayer() == LinkLayer.INFINIBAND);
        assertSameAsC();
        assertThat(recorder.functions())
                .filteredOn(name -> name.endsWith("query_port"))
                .containsOnly(function);
    }

    @Test
    void gidsAndPkeys() {
        open();
        see(context.gid(1, 2).orElseThrow());
        saw("unused slot", context.gid(1, 3).isEmpty());
        context.gids(2).forEach(this::see);
        saw("P_Key", context.pkey(2, 1));
        saw("P_Key index", context.pkeyIndex(2, 0x8102).orElseThrow());
        assertSameAsC();
    }

    private void see(GidEntry entry) {
        saw("index", entry.index());
        saw("prefix", entry.gid().subnetPrefix());
        saw("id", entry.gid().interfaceId());
        saw("RoCE v2", entry.type() == GidType.ROCE_V2);
        saw("interface", entry.interfaceIndex());
    }

    @Test
    void deviceClock() {
        open();
        saw("clock", context.readClock());
        assertSameAsC();
    }

    @Test
    void macResolution() {
        open();
        for (byte part : context.resolveMac(GLOBAL_PATH)) {
            saw("MAC byte", Byte.toUnsignedInt(part));
        }
        assertSameAsC();
    }

    @Test
    void forkCalls() {
        open();
        saw("disabled", fabric.forkSupport() == ForkSupport.DISABLED);
        fabric.enableForkSupport();
        saw("enabled", fabric.forkSupport() == ForkSupport.ENABLED);
        assertSameAsC();
    }
}
