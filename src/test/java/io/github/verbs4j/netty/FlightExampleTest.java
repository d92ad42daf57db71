package io.github.verbs4j.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Fabric;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The example is given IP addresses, so neither gRPC nor Flight looks up a name. */
@Tag("long")
@Needs(Capability.CONNECTION_MANAGER)
class FlightExampleTest extends ContractTest {
    @Test
    void theClientChecksEveryRow() throws Exception {
        String host = TestFabric.getIpv4Address().getHostAddress();
        if (TestFabric.isVm()) {
            assertThat(inThisJvm(host, "200001")).isEqualTo("checked 200001 rows\n");
        } else {
            assertThat(betweenProcesses(host, "5000001")).endsWith("checked 5000001 rows\n");
        }
    }

    private static String betweenProcesses(String host, String rows) {
        try (ChildProcess server = start("server", host, "0");
                ChildProcess client = start(
                        "client", host, server.awaitOutput(" port (\\d+)\n").group(1), rows)) {
            String output = client.awaitSuccess();
            server.awaitSuccess();
            return output;
        }
    }

    private static ChildProcess start(String... arguments) {
        return ChildProcess.startJava(Stream.concat(
                        Stream.of(
                                "-XX:TieredStopAtLevel=1",
                                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                                "-Dio.netty.noUnsafe=false",
                                "-Dsoftware=" + !TestFabric.isSystem(),
                                "-Dverbs4j.software.strict="
                                        + TestFabric.getName().equals("strict"),
                                "FlightTable"),
                        Stream.of(arguments))
                .toArray(String[]::new));
    }

    /** A guest would take minutes to load Flight twice more. {@code bin/stack-test} gives its JVM Arrow's options. */
    private String inThisJvm(String host, String rows) throws Exception {
        ByteArrayOutputStream fromServer = new ByteArrayOutputStream();
        BackgroundTask<Boolean> server = BackgroundTask.run(() -> run(fromServer, "server", host, "0"));
        Await.waitUntil("the server listens", () -> fromServer.toString(UTF_8).endsWith("\n") || server.isDone());
        if (server.isDone()) {
            server.join();
        }
        ByteArrayOutputStream fromClient = new ByteArrayOutputStream();
        run(fromClient, "client", host, fromServer.toString(UTF_8).replaceAll(".* |\n", ""), rows);
        server.join();
        return fromClient.toString(UTF_8);
    }

    private void run(ByteArrayOutputStream output, String... arguments) throws ReflectiveOperationException {
        // No import can name a class of the default package.
        Class.forName("FlightTable")
                .getMethod("run", Fabric.class, PrintStream.class, String[].class)
                .invoke(null, fabric, new PrintStream(output, true, UTF_8), arguments);
    }
}
