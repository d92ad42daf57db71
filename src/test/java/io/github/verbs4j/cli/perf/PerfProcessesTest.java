package io.github.verbs4j.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cli.Main;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One side of perf in this process, and the other in a child. A JVM starts slowly in the guest, so one case runs there. */
@Needs(Capability.CONNECTION_MANAGER)
@Tag("long")
class PerfProcessesTest {

    /** In a busy guest a new JVM can take longer than the default timeout to accept. */
    private static final String ENDLESS = "perf send -s 64 -t 8 -e -D 120 --warm-up 0 --timeout 110 ";

    private final String host = TestFabric.getIpv4Address().getHostAddress();

    @ParameterizedTest
    @ValueSource(
            strings = {
                "perf write --latency -a -n 2 --warm-up 0 ",
                "perf send -c UD -q 2 -n 50 --warm-up 0 ",
                "perf send -c UD --latency -n 5 --warm-up 0 ",
                "perf send -c SRD -r 4 -n 50 --warm-up 0 ",
                "perf read -c SRD -s 200k -n 5 --warm-up 0 ",
                "perf send -r 4 -s 8 -n 50 --warm-up 0 "
            })
    void aServerInAnotherProcessPrintsTheSameTable(String settings) {
        try (ChildProcess server = inChild(settings + "--listen " + host + ":0")) {
            String output = here(settings + addressOf(server)).awaitSuccess();
            assertThat(server.awaitSuccess()).endsWith(output.substring(output.indexOf("#bytes")));
        }
    }

    @Test
    @Tag("contract")
    void killingTheServerEndsTheClient() {
        Invocation client;
        try (ChildProcess server = inChild(ENDLESS + "--listen " + host + ":0")) {
            client = here(ENDLESS + addressOf(server));
            awaitStart(client);
        }
        assertThat(client.awaitFailure(Main.FAILED))
                .contains("the server at " + host)
                .doesNotContain("silent", "stood still");
    }

    @Test
    void killingTheClientEndsTheServer() {
        try (Invocation server = here(ENDLESS + "--listen " + host + ":0")) {
            try (ChildProcess _ = inChild(ENDLESS + host + ":" + server.awaitPort())) {
                awaitStart(server);
            }
            assertThat(server.awaitFailure(Main.FAILED))
                    .contains("the client at " + host)
                    .doesNotContain("silent");
        }
    }

    private static Invocation here(String command) {
        return Invocation.start((Object[]) command.split(" "));
    }

    private static ChildProcess inChild(String command) {
        String fabric = TestFabric.isSystem() ? "system" : "software";
        return ChildProcess.startJava(("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC " + Main.class.getName() + " --fabric "
                        + fabric + " " + command)
                .split(" "));
    }

    private static String addressOf(ChildProcess server) {
        return server.awaitOutput("listening on (\\S+)\n").group(1);
    }

    private static void awaitStart(Invocation side) {
        Await.waitUntil(
                "the run starts",
                () -> side.out().contains("#bytes") || !side.err().isEmpty());
        assertThat(side.err()).isEmpty();
    }
}
