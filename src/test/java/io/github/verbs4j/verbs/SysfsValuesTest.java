package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_ACTIVE;
import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_DOWN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import io.github.verbs4j.internal.abi.ibv_port_attr;
import io.github.verbs4j.internal.os.Memory;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The files have the names and formats of Linux 6.1's drivers. */
class SysfsValuesTest {
    @TempDir
    Path device;

    private void write(String file, String text) throws IOException {
        Files.createDirectories(device.resolve(file).getParent());
        Files.writeString(device.resolve(file), text + "\n");
    }

    private DeviceSysfs sysfs() {
        return new DeviceSysfs(device.toString());
    }

    @ParameterizedTest
    @CsvSource({
        "counters, port_xmit_data=1250000000000 port_rcv_data=50 port_xmit_packets=3 port_rcv_packets=4",
        "hw_counters, tx_bytes=5000000000000 rx_bytes=200 tx_pkts=3 rx_pkts=4 send_bytes=9",
        "hw_counters, ip4OutOctets=4999999999999 ip6OutOctets=1 ip4InOctets=150 ip6InOctets=50 ip4OutPkts=1 ip6OutPkts=2 ip4InPkts=3 ip6InPkts=1"
    })
    void eachDriversTrafficIsInBytesAndPackets(String folder, String files) throws IOException {
        for (String file : files.split(" ", -1)) {
            write("ports/2/" + folder + "/" + file.split("=", -1)[0], file.split("=", -1)[1]);
        }
        PortCounters counters = new PortCounters(sysfs().counters(2));
        assertThat(counters.sentBytes()).hasValue(5_000_000_000_000L);
        assertThat(counters.receivedBytes()).hasValue(200);
        assertThat(counters.sentPackets()).hasValue(3);
        assertThat(counters.receivedPackets()).hasValue(4);
        assertThat(sysfs().counters(1)).isEmpty();
    }

    @Test
    void whatIsNotACountIsLeftOut() throws IOException {
        write("ports/1/hw_counters/lifespan", "10");
        write("ports/1/hw_counters/sent_pkts", "7");
        write("ports/1/counters/symbol_error", "2");
        write("ports/1/counters/port_xmit_data", "N/A (no PMA)");
        Files.createDirectory(device.resolve("ports/1/counters/unreadable"));
        PortCounters counters = new PortCounters(sysfs().counters(1));
        assertThat(counters.byName()).containsExactly(entry("sent_pkts", 7L), entry("symbol_error", 2L));
        assertThat(counters.sentPackets()).hasValue(7);
        assertThat(counters.sentBytes()).isEmpty();
    }

    @Test
    void aNumaNodeIsEmptyUnlessTheKernelKnowsOne() throws IOException {
        assertThat(sysfs().numaNode()).isEmpty();
        write("device/numa_node", "-1");
        assertThat(sysfs().numaNode()).isEmpty();
        write("device/numa_node", "0");
        assertThat(sysfs().numaNode()).hasValue(0);
        write("device/numa_node", "12");
        assertThat(sysfs().numaNode()).hasValue(12);
    }

    private static PortAttributes port(int state, int width, int speed, OptionalLong rate) {
        MemorySegment struct = Memory.onHeap(ibv_port_attr.sizeof());
        ibv_port_attr.state(struct, state);
        ibv_port_attr.active_width(struct, (byte) width);
        ibv_port_attr.active_speed(struct, (byte) speed);
        return new PortAttributes(1, struct, rate);
    }

    @ParameterizedTest
    @CsvSource({
        "1, 1, 2.5",
        "2, 2, 20",
        "8, 4, 120",
        "2, 8, 40",
        "2, 16, 56",
        "4, 32, 200",
        "16, 64, 100",
        "2, 128, 400"
    })
    void theCodesGiveTheKernelsRate(int width, int speed, String gigabits) throws IOException {
        write("ports/1/rate", gigabits + " Gb/sec (4X EDR)");
        long bits = (long) (Double.parseDouble(gigabits) * 1e9);
        assertThat(port(IBV_PORT_ACTIVE(), width, speed, OptionalLong.empty()).bitsPerSecond())
                .hasValue(bits);
        assertThat(sysfs().bitsPerSecond(1)).hasValue(bits);
    }

    @Test
    void sysfsGivesTheRatesBeyondTheCodesAndADownPortHasNone() {
        OptionalLong xdr = OptionalLong.of(800_000_000_000L);
        assertThat(port(IBV_PORT_ACTIVE(), 2, 128, xdr).bitsPerSecond()).isEqualTo(xdr);
        assertThat(port(IBV_PORT_DOWN(), 2, 128, xdr).bitsPerSecond()).isEmpty();
        assertThat(port(IBV_PORT_ACTIVE(), 3, 1, OptionalLong.empty()).bitsPerSecond())
                .isEmpty();
        assertThat(port(IBV_PORT_ACTIVE(), 1, 0, OptionalLong.empty()).bitsPerSecond())
                .isEmpty();
    }
}
