package io.github.verbs4j.interop;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.ISOLATED_NETWORK;
import static io.github.verbs4j.testing.Capability.MULTICAST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The examples that use the connection manager, each against itself. */
class CmExamplesTest extends ContractTest {
    private static String host() {
        return TestFabric.getIpv4Address().getHostAddress();
    }

    @ParameterizedTest
    @CsvSource({
        "SendReceive, sent 16 bytes and received 16",
        "DatagramService, 'sent 10 and received 10 messages, with 1000 bytes received'"
    })
    @Needs(CONNECTION_MANAGER)
    void anExampleIsItsOwnPeer(String name, String summary) throws Exception {
        Example.assumeQueuePairType(name);
        Example server = new Example(name, fabric, "server", host(), "0");
        Example client = new Example(name, fabric, "client", host(), "" + server.awaitPort());

        assertThat(client.awaitOutput().lines()).contains(summary);
        assertThat(server.awaitOutput().lines()).contains(summary);
    }

    @Test
    @Needs({CONNECTION_MANAGER, MULTICAST, ISOLATED_NETWORK})
    void everyReceiverGetsEveryMulticast() throws Exception {

        List<Example> receivers = List.of(multicast("receiver"), multicast("receiver"));
        receivers.forEach(Example::awaitJoined);

        assertThat(multicast("sender").awaitOutput()).contains("sent 10 messages");
        for (Example receiver : receivers) {
            assertThat(receiver.awaitOutput()).contains("received 10 messages, with 1000 bytes");
        }
    }

    @ParameterizedTest
    @CsvSource({"SendReceive, TCP, nobody listens", "DatagramService, UDP, NO_LISTENER"})
    @Needs(CONNECTION_MANAGER)
    void aClientSaysThatNobodyListens(String name, PortSpace space, String message) {
        Example.assumeQueuePairType(name);
        // Holding the port keeps any other program from listening on it.
        try (CmId holder = CmId.create(fabric, space).bind(new InetSocketAddress(host(), 0))) {
            Example client = new Example(
                    name,
                    fabric,
                    "client",
                    host(),
                    "" + holder.localAddress().orElseThrow().getPort());

            assertThatThrownBy(client::awaitOutput).hasMessageContaining(message);
        }
    }

    @ParameterizedTest
    @CsvSource({"SendReceive, client", "DatagramService, server", "Multicast, sender"})
    void anExampleHasNoDefaultAddress(String name, String role) {
        assertThatThrownBy(new Example(name, fabric, role)::awaitOutput)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith("usage: " + name);
    }

    private Example multicast(String role) {
        return new Example("Multicast", fabric, role, host(), Example.GROUP);
    }
}
