package io.github.verbs4j.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.GidEntry;
import io.github.verbs4j.verbs.GidType;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The examples against the stock tools, which print their count only once every message has gone both ways. */
@Tag("kernel")
class PingPongTest {
    private static final int ITERATIONS = 100;

    @ParameterizedTest
    @CsvSource({"ibv_rc_pingpong, RcPingPong, 4096", "ibv_ud_pingpong, UdPingPong, 1024"})
    void anExampleServesTheStockClient(String tool, String name, int messageBytes) throws Exception {
        Example.assumeQueuePairType(name);
        Tools.requireProgram(tool);
        try (Fabric fabric = TestFabric.open()) {
            Example server = new Example(name, fabric, "server", 0, ITERATIONS);
            try (ChildProcess client = start(tool, fabric, server.awaitPort(), Example.HOST)) {
                assertFinished(client, server.awaitOutput(), messageBytes);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"ibv_rc_pingpong, RcPingPong, 4096", "ibv_ud_pingpong, UdPingPong, 1024"})
    void anExampleIsTheStockServersClient(String tool, String name, int messageBytes) throws Exception {
        Example.assumeQueuePairType(name);
        Tools.requireProgram(tool);
        int port = freePort();
        try (Fabric fabric = TestFabric.open();
                ChildProcess server = start(tool, fabric, port)) {
            // The tool does not say when it listens, and would take a probe for its one client.
            AtomicReference<String> output = new AtomicReference<>();
            Await.waitUntil(tool + " listens", () -> {
                try {
                    output.set(new Example(name, fabric, "client", port, ITERATIONS).awaitOutput());
                    return true;
                } catch (ConnectException notYet) {
                    return false;
                } catch (Exception e) {
                    throw new AssertionError(tool + " printed: " + server.readOutput(), e);
                }
            });

            assertFinished(server, output.get(), messageBytes);
        }
    }

    private static void assertFinished(ChildProcess tool, String exampleOutput, int messageBytes) {
        assertThat(exampleOutput).contains(Example.summary(ITERATIONS, messageBytes));
        assertThat(tool.awaitSuccess())
                .contains("\n" + ITERATIONS + " iters in", "\n" + 2 * ITERATIONS * messageBytes + " bytes in");
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.ofLiteral(Example.HOST))) {
            return socket.getLocalPort();
        }
    }

    /** Starts a tool on the port and GID that the examples choose. It sleeps on events, to share one processor. */
    private static ChildProcess start(String tool, Fabric fabric, int port, String... server) {
        List<String> command = new ArrayList<>(List.of(tool, "-e", "-n", "" + ITERATIONS, "-p", "" + port));
        try (Context context = fabric.open()) {
            Gid chosen = new QueuePairFixture(context)
                    .createQueuePair(
                            tool.equals("ibv_ud_pingpong") ? QueuePairSpec.datagram() : QueuePairSpec.reliable())
                    .qp
                    .endpoint()
                    .gid()
                    .orElseThrow();
            GidEntry entry = context.ports().stream()
                    .flatMap(attributes -> context.gids(attributes.number()).stream())
                    .filter(candidate -> candidate.gid().equals(chosen) && candidate.type() != GidType.ROCE_V1)
                    .findFirst()
                    .orElseThrow();
            command.addAll(List.of("-d", context.device().name(), "-i", "" + entry.port(), "-g", "" + entry.index()));
        }
        command.addAll(List.of(server));
        return ChildProcess.start(command.toArray(String[]::new));
    }
}
