package io.github.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Availability;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.PortAttributes;
import org.junit.jupiter.api.Test;

class DevicesCommandTest extends ContractTest {
    @Test
    void listsEveryPortAndGid() {
        String output = Invocation.start("devices").awaitSuccess();

        try (Context context = fabric.open()) {
            assertThat(output).contains("device: " + context.device().name());
            for (PortAttributes port : context.ports()) {
                assertThat(output).contains("port " + port.number() + ": " + port.state());
                context.gids(port.number())
                        .forEach(
                                entry -> assertThat(output).contains(entry.gid().toString()));
            }
        }
    }

    @Test
    void theDefaultFabricFollowsTheMachineAndSaysWhy() {
        Availability system = Fabric.systemAvailability();

        assertThat(Invocation.verbatim("devices").awaitSuccess())
                .startsWith(system.isAvailable() ? "fabric: system" : "fabric: software")
                .contains("because " + system.description());
    }

    @Test
    void theSoftwareDeviceShowsItsSpeedAndTraffic() {
        assertThat(Invocation.verbatim("devices", "--fabric", "software").awaitSuccess())
                .contains("port 1: ACTIVE, ETHERNET, MTU 4096, 2.5 Gb/s\n", "    sent: 0 bytes, 0 packets\n");
    }

    @Test
    void jsonIsAloneOnStdoutAndHasEveryCounter() {
        Invocation run = Invocation.start("devices", "--json");
        assertThat(run.awaitExit()).isZero();
        assertThat(run.err()).startsWith("fabric: ");
        assertThat(run.out()).hasLineCount(1).startsWith("{\"fabric\": ").endsWith("}]}\n");
        try (Context context = fabric.open()) {
            PortAttributes port = TestFabric.getPort(context);
            int node = context.device().numaNode().orElse(-1);
            assertThat(run.out())
                    .contains(
                            "{\"name\": \"" + context.device().name() + "\", ",
                            "\"numa_node\": " + (node < 0 ? "null" : node) + ", ",
                            "\"bits_per_second\": " + port.bitsPerSecond().orElseThrow() + ", ");
            context.counters(port.number())
                    .byName()
                    .keySet()
                    .forEach(name -> assertThat(run.out()).containsPattern("\"" + name + "\": \\d+[,}]"));
        }
    }
}
