package io.github.verbs4j.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Fabric;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The examples, unchanged, with the servers in another JVM. */
class TwoProcessExamplesTest extends FabricTest {
    private static final int ITERATIONS = 50;
    private static final List<String> NAMES = List.of("RcPingPong", "UdPingPong", "SendReceive", "DatagramService");

    private static Example start(String name, Fabric fabric, String role, int port) {
        return name.endsWith("PingPong")
                ? new Example(name, fabric, role, port, ITERATIONS)
                : new Example(name, fabric, role, Example.HOST, String.valueOf(port));
    }

    /** Exits as soon as the last server has, so that its last datagrams must outlive it. */
    public static void main(String[] arguments) throws Exception {
        try (Fabric fabric = Fabric.software()) {
            for (String name : NAMES) {
                Example server = start(name, fabric, "server", 0);
                System.out.println(name + " is on " + server.awaitPort() + ".");
                System.out.print(server.awaitOutput());
            }
        }
    }

    @Test
    void eachClientIsServed() throws Exception {
        try (ChildProcess servers =
                ChildProcess.startJava("-XX:TieredStopAtLevel=1", TwoProcessExamplesTest.class.getName())) {
            StringBuilder clients = new StringBuilder();
            for (String name : NAMES) {
                int port = Integer.parseInt(
                        servers.awaitOutput(name + " is on (\\d+)\\.").group(1));
                try {
                    clients.append(start(name, fabric, "client", port).awaitOutput());
                } catch (RuntimeException e) {
                    throw new AssertionError(name + " failed, and the servers printed:\n" + servers.readOutput(), e);
                }
            }
            assertThat(List.of(clients.toString(), servers.awaitSuccess()))
                    .allSatisfy(output -> assertThat(output)
                            .contains(
                                    Example.summary(ITERATIONS, 4096),
                                    Example.summary(ITERATIONS, 1024),
                                    Example.summary(10, 100)));
        }
    }
}
