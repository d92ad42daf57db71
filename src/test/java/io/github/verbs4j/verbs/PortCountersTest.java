package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PortCountersTest extends ContractTest {
    /** A counter only grows, so its value lies between two readings of its file. */
    @Test
    @Needs({Capability.KERNEL_DRIVER, Capability.RC})
    void theValuesAreThoseInSysfs() throws Exception {
        PairFixture pair = PairFixture.open(fabric);
        Context context = pair.client().pd.context();
        PortAttributes port = TestFabric.getPort(context);
        Path device = Path.of("/sys/class/infiniband", context.device().name());
        Path files = device.resolve("ports/" + port.number());
        PortCounters idle = context.counters(port.number());
        pair.client()
                .writeAndWait(pair.client()
                        .prepareSend(0, "counted")
                        .write(pair.server().memory.remote(), 0));

        Map<String, Long> before = read(files);
        PortCounters counters = context.counters(port.number());
        Map<String, Long> after = read(files);

        assertThat(counters.byName().keySet()).isEqualTo(before.keySet());
        counters.byName()
                .forEach((name, value) -> assertThat(value).as(name).isBetween(before.get(name), after.get(name)));
        // A card need not count what it sends to itself, but Soft-RoCE does.
        if (before.containsKey("sent_pkts")) {
            Await.waitUntil(
                    "the packets are counted",
                    () -> context.counters(port.number()).sentPackets().orElseThrow()
                            > idle.sentPackets().orElseThrow());
        }
        String gigabits = Files.readString(files.resolve("rate")).split(" ", -1)[0];
        assertThat(port.bitsPerSecond()).hasValue((long) (Double.parseDouble(gigabits) * 1e9));
        Path node = device.resolve("device/numa_node");
        assertThat(context.device().numaNode().orElse(-1))
                .isEqualTo(
                        Files.exists(node)
                                ? Integer.parseInt(Files.readString(node).strip())
                                : -1);
    }

    private static Map<String, Long> read(Path port) throws IOException {
        Map<String, Long> values = new TreeMap<>();
        try (Stream<Path> files =
                Files.find(port, 2, (file, _) -> file.getParent().toString().endsWith("counters"))) {
            for (Path file : files.filter(each -> !each.endsWith("lifespan")).toList()) {
                try {
                    values.put(
                            file.getFileName().toString(),
                            Long.parseLong(Files.readString(file).strip()));
                } catch (IOException unsupported) {
                    // Some cards refuse the standard counters.
                }
            }
        }
        return values;
    }

    @Test
    void aWrongPortOrAClosedContextIsRefused() {
        Context context = fabric.open();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> context.counters(0))
                .withMessageContaining("port");
        context.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> context.counters(1));
    }
}
