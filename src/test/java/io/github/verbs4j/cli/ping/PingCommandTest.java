package io.github.verbs4j.cli.ping;

import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cli.Main;
import io.github.verbs4j.cli.common.AddressSyntax;
import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.ShortTimeout;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.MemoryRegion;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Needs(Capability.CONNECTION_MANAGER)
class PingCommandTest extends ContractTest {
    private final InetSocketAddress anyPort = new InetSocketAddress(TestFabric.getIpv4Address(), 0);

    @ParameterizedTest
    @ValueSource(ints = {1, 64, RpingProtocol.MAX_SIZE})
    void bothSidesCountTheRounds(int size) {
        try (Invocation server = Invocation.start("ping", "--listen", anyPort)) {
            assertThat(Invocation.start("ping", addressOf(server), "--count", 5, "--size", size)
                            .awaitSuccess())
                    .contains("device: ", "\n5 rounds of " + size + " byte");
            assertThat(server.awaitSuccess()).contains("device: ", "\n5 rounds served");
            assertThat(server.out().contains("only software fabrics")).isEqualTo(!TestFabric.isSystem());
        }
    }

    @Test
    void worksOverIpv6WithTheDefaults() {
        InetAddress host = TestFabric.getIpv6Address();
        try (Invocation server = Invocation.start("ping", "--listen", new InetSocketAddress(host, 0))) {
            assertThat(Invocation.start("ping", new InetSocketAddress(host, server.awaitPort()))
                            .awaitSuccess())
                    .contains("\n10 rounds of 64 bytes verified");
            assertThat(server.awaitSuccess()).contains("\n10 rounds served");
        }
    }

    @Test
    void saysWhenNobodyListens() {
        // Holding the port keeps any other program from listening on it.
        try (CmId holder = CmId.create(fabric, PortSpace.TCP).bind(anyPort)) {
            InetSocketAddress address = holder.localAddress().orElseThrow();
            String line = Invocation.start("ping", address).awaitFailure(Main.FAILED);
            assertThat(line).contains("nobody listens on " + AddressSyntax.format(address));
            assertThat(line.contains("only software fabrics")).isEqualTo(!TestFabric.isSystem());
        }
    }

    @Test
    void saysWhenThePortIsTaken() {
        try (Listener listener = Listener.bind(fabric, anyPort)) {
            assertThat(Invocation.start("ping", "--listen", listener.localAddress())
                            .awaitFailure(Main.FAILED))
                    .contains("cannot bind to " + AddressSyntax.format(listener.localAddress()));
        }
    }

    @Test
    void aRoundTooLargeForTheServerFailsBothSides() {
        try (Invocation server = Invocation.start("ping", "--listen", anyPort, "--size", 64)) {
            Invocation client = Invocation.start("ping", addressOf(server), "--size", 65);

            assertThat(server.awaitFailure(Main.FAILED)).contains("offered 65 bytes", "from 1 to 64");
            assertThat(client.awaitFailure(Main.FAILED)).contains("disconnected before");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "0102, sent a message of 2 bytes",
        "000000000000100000000001ffffffff, offered 4294967295 bytes",
        "00000000000010000000000100000000, offered 0 bytes",
        "ffffffffffffffff0000000100000040, impossible buffer"
    })
    void theServerChecksWhatItIsSent(String message, String cause) throws Exception {
        try (Invocation server = Invocation.start("ping", "--listen", anyPort);
                PeerConnection client = connect(server)) {
            sendLast(client, HexFormat.of().parseHex(message));

            assertThat(server.awaitFailure(Main.FAILED)).contains(cause);
        }
    }

    @Test
    void theServerRefusesASinkThatIsTooSmall() throws Exception {
        try (Invocation server = Invocation.start("ping", "--listen", anyPort);
                PeerConnection client = connect(server);
                MemoryRegion buffer = client.allocate(64, REMOTE_READ, REMOTE_WRITE)) {
            client.send(RpingProtocol.describe(buffer.remote()));
            RpingProtocol.receive(client);
            sendLast(client, RpingProtocol.describe(buffer.remote().slice(0, 63)));

            assertThat(server.awaitFailure(Main.FAILED)).contains("has room for 63");
        }
    }

    @Test
    void theServerGivesUpOnASilentClient() throws Exception {
        ShortTimeout.runWithTimeout(Duration.ofSeconds(2), timeout -> {
            try (Invocation server = Invocation.start("ping", "--listen", anyPort, "--timeout", timeout.toSeconds());
                    PeerConnection _ = connect(server)) {
                assertThat(server.awaitFailure(Main.FAILED))
                        .contains("was silent for " + timeout.toSeconds() + " seconds");
            }
        });
    }

    @Test
    void theClientGivesUpOnASilentServer() throws Exception {
        ShortTimeout.runWithTimeout(Duration.ofSeconds(2), timeout -> {
            try (Listener listener = Listener.bind(fabric, anyPort);
                    Invocation client =
                            Invocation.start("ping", listener.localAddress(), "--timeout", timeout.toSeconds());
                    PeerConnection _ = accept(listener)) {
                assertThat(client.awaitFailure(Main.FAILED))
                        .contains("was silent for " + timeout.toSeconds() + " seconds");
            }
        });
    }

    @Test
    void theClientNoticesAChangedByte() throws Exception {
        try (Listener listener = Listener.bind(fabric, anyPort);
                Invocation client = Invocation.start("ping", listener.localAddress());
                PeerConnection server = accept(listener);
                MemoryRegion buffer = server.allocateReadTarget(64)) {
            server.read(RpingProtocol.receiveDescription(server), 64, buffer);
            RpingProtocol.sendAck(server);
            buffer.segment().set(JAVA_BYTE, 40, (byte) '!');
            server.write(buffer, 64, RpingProtocol.receiveDescription(server));
            sendLast(server, new byte[RpingProtocol.MESSAGE_BYTES]);

            assertThat(client.awaitFailure(Main.FAILED)).contains("round 1 came back", "changed at byte 40");
        }
    }

    private InetSocketAddress addressOf(Invocation server) {
        return new InetSocketAddress(anyPort.getAddress(), server.awaitPort());
    }

    private PeerConnection connect(Invocation server) throws InterruptedException {
        return PeerConnection.establish(Connector.resolve(fabric, addressOf(server)), TEST_TIMEOUT);
    }

    private static PeerConnection accept(Listener listener) throws InterruptedException {
        return PeerConnection.establish(listener.poll(TEST_TIMEOUT).orElseThrow(), TEST_TIMEOUT);
    }

    private static void sendLast(PeerConnection peer, byte[] message) throws InterruptedException {
        try {
            peer.send(message);
        } catch (PeerConnection.Disconnected e) {
            // The command may hang up before the message is acknowledged.
        }
    }
}
