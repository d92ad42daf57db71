package io.github.verbs4j.interop;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.ISOLATED_NETWORK;
import static io.github.verbs4j.testing.Capability.MULTICAST;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.Fabric;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The examples against librdmacm's stock tools. Those print no counts, but udaddy and mckey say that they are
 * complete only after as many messages as {@code -C} names.
 */
@Tag("kernel")
@Needs(CONNECTION_MANAGER)
class CmToolsTest extends FabricTest {
    private static final String EXCHANGED = "sent 16 bytes and received 16";
    private static final String COMPLETE = "data transfers complete";
    private static final int UDADDY_PORT = 7174;

    private static String host() {
        return TestFabric.getIpv4Address().getHostAddress();
    }

    @Override
    protected Fabric createFabric() {
        return TestFabric.open();
    }

    @Test
    void sendReceiveServesRdmaClient() throws Exception {
        Tools.requireProgram("rdma_client");
        Example server = new Example("SendReceive", fabric, "server", host(), "0");
        try (ChildProcess client = ChildProcess.start("rdma_client", "-s", host(), "-p", "" + server.awaitPort())) {
            assertThat(client.awaitSuccess()).contains("rdma_client: end 0");
            assertThat(server.awaitOutput().lines()).contains(EXCHANGED);
        }
    }

    @Test
    void sendReceiveAsksRdmaServer() throws Exception {
        Tools.requireProgram("rdma_server");
        int port = freePort();
        try (ChildProcess server = ChildProcess.start("rdma_server", "-s", host(), "-p", "" + port)) {
            awaitListening("rdma_server", port);

            assertThat(new Example("SendReceive", fabric, "client", host(), "" + port)
                            .awaitOutput()
                            .lines())
                    .contains(EXCHANGED);
            assertThat(server.awaitSuccess()).contains("rdma_server: end 0");
        }
    }

    @Test
    @Needs(Capability.UD)
    void datagramServiceServesUdaddy() throws Exception {
        Tools.requireProgram("udaddy");
        Example server = new Example("DatagramService", fabric, "server", host());
        assertThat(server.awaitPort()).isEqualTo(UDADDY_PORT);
        try (ChildProcess client = ChildProcess.start("udaddy", "-s", host(), "-C", "10")) {
            assertThat(client.awaitSuccess()).contains(COMPLETE);
            assertThat(server.awaitOutput()).contains(Example.summary(10, 100));
        }
    }

    @Test
    @Needs(Capability.UD)
    void datagramServiceAsksUdaddy() throws Exception {
        Tools.requireProgram("udaddy");
        try (ChildProcess server = ChildProcess.start("udaddy", "-b", host(), "-C", "10")) {
            awaitListening("udaddy", UDADDY_PORT);

            assertThat(new Example("DatagramService", fabric, "client", host()).awaitOutput())
                    .contains(Example.summary(10, 100));
            assertThat(server.awaitSuccess()).contains(COMPLETE);
        }
    }

    @Test
    @Needs({MULTICAST, ISOLATED_NETWORK})
    void multicastReceivesFromMckey() throws Exception {
        Tools.requireProgram("mckey");
        Example receiver = new Example("Multicast", fabric, "receiver", host(), Example.GROUP);
        receiver.awaitJoined();
        try (ChildProcess sender = ChildProcess.start("mckey", "-s", "-b", host(), "-m", Example.GROUP, "-C", "10")) {
            assertThat(sender.awaitSuccess()).contains(COMPLETE);
            assertThat(receiver.awaitOutput()).contains("received 10 messages, with 1000 bytes");
        }
    }

    @Test
    @Needs({MULTICAST, ISOLATED_NETWORK})
    void multicastSendsToMckey() throws Exception {
        Tools.requireProgram("mckey");
        Tools.requireProgram("stdbuf");
        // Without stdbuf the tool would print nothing to a file until it ends.
        try (ChildProcess receiver =
                ChildProcess.start("stdbuf", "-oL", "mckey", "-b", host(), "-m", Example.GROUP, "-C", "10")) {
            Await.waitUntil("mckey joins", () -> receiver.readOutput().contains("mckey: joined"));

            assertThat(new Example("Multicast", fabric, "sender", host(), Example.GROUP).awaitOutput())
                    .contains("sent 10 messages");
            assertThat(receiver.awaitSuccess()).contains(COMPLETE);
        }
    }

    private int freePort() {
        try (Listener listener = Listener.bind(fabric, new InetSocketAddress(host(), 0))) {
            return listener.localAddress().getPort();
        }
    }

    /** The stock servers do not say when they listen, but the kernel does. */
    private void awaitListening(String tool, int port) {
        Tools.requireProgram("rdma");
        Await.waitUntil(
                tool + " listens",
                () -> ChildProcess.run("rdma", "resource", "show", "cm_id")
                        .lines()
                        .anyMatch(line -> line.contains(" state LISTEN ")
                                && line.contains(" comm " + tool + " ")
                                && line.contains(host() + ":" + port)));
    }
}
