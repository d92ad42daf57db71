package io.github.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.perf.Perf;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.GidEntry;
import io.github.verbs4j.verbs.Operation;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The options -d, -i and -x. The software device has a second port, on InfiniBand, with no IP address. */
class DeviceOptionsTest {
    private static Invocation run(String command) {
        return Invocation.verbatim(("--fabric software " + command).split(" "));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "doctor",
                "devices",
                "demo",
                "jshell",
                "ping 127.0.0.1:1",
                "ping --listen 127.0.0.1:0",
                "perf write",
                "perf write 127.0.0.1:1",
                "perf write --listen 127.0.0.1:0"
            })
    void everyCommandListsWhatExistsInPlaceOfWhatDoesNot(String command) {
        assertThat(run(command + " -d mlx5_9").awaitFailure(Main.FAILED))
                .contains("no device \"mlx5_9\"; the devices are soft0");
        assertThat(run("-i 3 " + command).awaitFailure(Main.FAILED))
                .contains("no port 3; the ports are soft0 port 1, soft0 port 2");
        assertThat(run(command + " --device soft0 --device-port 1 --gid-index 99")
                        .awaitFailure(Main.FAILED))
                .contains("no GID at index 99; soft0 port 1 has 0 (", "(::ffff:127.0.0.1)");
    }

    @Test
    void devicesShowsOnlyWhatWasChosen() {
        assertThat(run("devices -i 1 -x " + indexOf("::1")).awaitSuccess())
                .contains("port 1:", "::1")
                .doesNotContain("port 2", "127.0.0.1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"demo", "doctor", "perf send -s 8 -r 4 -n 50 --warm-up 0", "perf read --latency -n 5 --warm-up 0"
            })
    void aPortWithNoIpAddressIsConnectedByHand(String command) {
        assertThat(run(command + " --ib-dev soft0 --ib-port 2").awaitSuccess()).contains("by hand");
        assertThat(run(command + " -d soft0 -i 1").awaitSuccess()).doesNotContain("by hand");
    }

    @Test
    void theGidDecidesTheAddress() {
        int index = indexOf("::1");
        try (Invocation server = run("ping --listen [::]:0 -x " + index)) {
            int port = server.awaitPort();
            assertThat(server.out()).contains("listening on [::1]:");
            assertThat(run("ping [::1]:" + port + " -x " + index).awaitSuccess())
                    .contains("10 rounds");
        }
        assertThat(run("perf write -s 8 -n 5 --warm-up 0 -x " + index).awaitSuccess())
                .contains("connected to [::1]:");
    }

    @Test
    void aClientConnectsFromItsGidsAddress() {
        GidEntry drawn = gids().stream()
                .filter(entry -> entry.gid().toString().matches("::ffff:127\\.(?!0\\.).*"))
                .findFirst()
                .orElseThrow();
        try (Invocation server = run("ping --listen 127.0.0.1:0")) {
            run("ping 127.0.0.1:" + server.awaitPort() + " -x " + drawn.index()).awaitSuccess();
            assertThat(server.awaitSuccess())
                    .contains("serving " + drawn.gid().toString().replace("::ffff:", "") + ":");
        }
    }

    @Test
    void anAddressThatContradictsTheChoiceIsRefused() {
        assertThat(run("ping 127.0.0.1 -x " + indexOf("::1")).awaitFailure(Main.FAILED))
                .contains("127.0.0.1 is IPv4, but", "has only 0:0:0:0:0:0:0:1");
        assertThat(run("ping --listen 127.0.0.2:0 -x " + indexOf("127.0.0.1")).awaitFailure(Main.FAILED))
                .contains("127.0.0.2 is not an address of", "which has 127.0.0.1");
        assertThat(run("ping 127.0.0.1 -i 2").awaitFailure(Main.FAILED))
                .contains("the connection manager has no IP address on", "IPoIB");
    }

    @Test
    void aServerRefusesAChoiceThatContradictsItsListener() {
        try (Fabric fabric = Fabric.software()) {
            Perf perf = Perf.bandwidth(Operation.WRITE).devicePort(2).build();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> perf.serve(Listener.bindLocal(fabric)))
                    .withMessageContaining("soft0 port 1, and not on port 2");
        }
    }

    private static int indexOf(String address) {
        return gids().stream()
                .filter(entry -> entry.gid().equals(Gid.parse(address)))
                .findFirst()
                .orElseThrow()
                .index();
    }

    private static List<GidEntry> gids() {
        try (Fabric fabric = Fabric.software()) {
            return fabric.open().gids(1);
        }
    }
}
