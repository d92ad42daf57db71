package io.github.verbs4j.cli.ping;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cli.Main;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.FabricTest;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** One side of a ping is a JVM of its own. */
@Tag("long")
class PingBetweenProcessesTest extends FabricTest {
    private static final String ENDLESS = "1000000000";
    private static final String BROKE = "broke; its process may have ended";

    private static ChildProcess startPing(String... arguments) {
        return ChildProcess.startJava(Stream.concat(
                        Stream.of("-XX:TieredStopAtLevel=1", Main.class.getName(), "ping", "--fabric", "software"),
                        Stream.of(arguments))
                .toArray(String[]::new));
    }

    private static String addressOf(ChildProcess server) {
        return server.awaitOutput("listening on (\\S+)\n").group(1);
    }

    @Test
    void aThousandRoundsAreServed() {
        try (ChildProcess server = startPing("--listen", "127.0.0.1:0")) {
            assertThat(Invocation.start("ping", addressOf(server), "--count", 1000, "--size", "4k")
                            .awaitSuccess())
                    .contains("1000 rounds of 4096 bytes verified");
            assertThat(server.awaitSuccess()).contains("1000 rounds served");
        }
    }

    @Test
    void killingTheServerFailsTheClient() {
        Invocation client;
        try (ChildProcess server = startPing("--listen", "127.0.0.1:0")) {
            client = Invocation.start("ping", addressOf(server), "--count", ENDLESS);
            server.awaitOutput("serving ");
        }
        assertThat(client.awaitFailure(Main.FAILED)).contains(BROKE);
    }

    @Test
    void killingTheClientFailsTheServer() {
        try (Invocation server = Invocation.start("ping", "--listen", "127.0.0.1:0")) {
            try (ChildProcess client = startPing("127.0.0.1:" + server.awaitPort(), "--count", ENDLESS)) {
                client.awaitOutput("connected to ");
            }
            assertThat(server.awaitFailure(Main.FAILED)).contains(BROKE);
        }
    }
}
