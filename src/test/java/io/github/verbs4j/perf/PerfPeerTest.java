package io.github.verbs4j.perf;

import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.ShortTimeout;
import io.github.verbs4j.tools.MessageChannel;
import io.github.verbs4j.tools.MessageLink;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.RemoteRegion;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each side against a peer that the test plays, and that breaks the protocol. */
@Needs(Capability.CONNECTION_MANAGER)
class PerfPeerTest extends ContractTest {
    private static final Perf PERF = Perf.bandwidth(Operation.WRITE)
            .size(64)
            .iterations(5)
            .warmUp(Duration.ZERO)
            .build();
    private static final byte[] ACCEPT_DATA = Arrays.copyOf(ControlChannel.PROTOCOL_ID, PerfServer.ACCEPT_DATA_BYTES);

    private static final String VERSION_REMEDY = "; run the same release of verbs4j on both sides";

    private Listener listener;

    @BeforeEach
    void listen() {
        listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
    }

    @Test
    void aStrangerIsRefusedAndTheServerGoesOnWaiting() throws Exception {
        BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> PERF.serve(listener));
        assertThatThrownBy(() -> connect(new byte[0]))
                .isInstanceOf(ConnectionException.class)
                .hasMessageContaining("rejected");
        assertThat(PERF.connect(fabric, listener.localAddress())).isEqualTo(server.join());
    }

    @Test
    void aClientThatGaveUpDoesNotEndTheServer() throws Exception {
        Connector early = Connector.resolve(fabric, listener.localAddress());
        // On iWARP the kernel gives up after 10 seconds, and until then the id cannot be closed.
        assertThatThrownBy(() -> MessageChannel.establish(
                        early,
                        ControlChannel.CAPACITY,
                        ControlChannel.CONNECT_DATA,
                        Capability.IWARP.isPresent() ? TEST_TIMEOUT : NO_EVENT_TIMEOUT))
                .isInstanceOf(ConnectionException.class);

        BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> PERF.serve(listener));

        assertThat(PERF.connect(fabric, listener.localAddress())).isEqualTo(server.join());
    }

    @Test
    void aClientSaysWhenTheServerIsAnotherProgram() throws Exception {
        BackgroundTask<List<PerfResult>> client =
                BackgroundTask.call(() -> PERF.connect(fabric, listener.localAddress()));
        try (ControlChannel _ = accept(new byte[0])) {
            assertThatThrownBy(client::join).hasMessageContaining("is not this version of verbs4j perf");
        }
    }

    /** A client of version 1 starts with its settings, and a later one with a heartbeat that has its version. */
    @ParameterizedTest
    @CsvSource({"SETTINGS, 87, 1", "ALIVE, 3, 3"})
    void serverReportsVersionMismatchToBothSides(ControlChannel.Kind kind, byte body, int clientVersion)
            throws Exception {
        String expected = "the client has perf protocol version " + clientVersion + ", but the server has version 2"
                + VERSION_REMEDY;
        BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> PERF.serve(listener));
        try (ControlChannel client = connect(ControlChannel.CONNECT_DATA)) {
            assertThatThrownBy(() -> client.exchange(kind, new byte[] {body}, message -> message))
                    .hasMessageEndingWith("stopped: " + expected);
            assertThatThrownBy(server::join).isInstanceOf(PerfException.class).hasMessage(expected);
        }
    }

    /** A server of version 1 answers each heartbeat with an empty one while it waits for the settings. */
    @Test
    void clientReportsVersionMismatchToBothSides() throws Exception {
        String expected = "the client has perf protocol version 2, but the server has version 1" + VERSION_REMEDY;
        BackgroundTask<List<PerfResult>> client =
                BackgroundTask.call(() -> PERF.connect(fabric, listener.localAddress()));
        try (ControlChannel server = accept(ACCEPT_DATA)) {
            assertThatThrownBy(() -> server.receive(ControlChannel.Kind.SETTINGS, message -> message))
                    .hasMessageEndingWith("stopped: " + expected);
            assertThatThrownBy(client::join).isInstanceOf(PerfException.class).hasMessage(expected);
        }
    }

    @ParameterizedTest(name = "{2}") // The body would command the terminal that shows the test's name.
    @CsvSource(
            delimiter = '|',
            value = {
                "SETTINGS | a;b | malformed SETTINGS message: it has 2 settings",
                "SETTINGS | x\033[2J;;;;;;;;;; | x\\x1b[2J there and WRITE bandwidth here; give",
                "RESULT | x | out of turn",
                "FAILED | x\033[2J | stopped: x\\x1b[2J"
            })
    void theServerChecksAndEscapesWhatItIsSent(ControlChannel.Kind kind, String body, String cause) throws Exception {
        BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> PERF.serve(listener));
        try (ControlChannel client = connect(ControlChannel.PROTOCOL_ID)) {
            client.compareVersions();
            sendLast(client, kind, body.getBytes(US_ASCII));
            assertThatThrownBy(server::join).isInstanceOf(PerfException.class).hasMessageContaining(cause);
        }
    }

    @ParameterizedTest
    @CsvSource({"63, 27, it offers 63 bytes", "64, 23, it is too short", "64, 26, it is too short"})
    void theClientChecksTheMemoryThatItIsOffered(long bytes, int messageBytes, String cause) throws Exception {
        BackgroundTask<List<PerfResult>> client =
                BackgroundTask.call(() -> PERF.connect(fabric, listener.localAddress()));
        try (ControlChannel server = accept(ACCEPT_DATA)) {
            SharedSettings.compareWithPeer(PERF, server);
            server.receive(ControlChannel.Kind.MEMORY, message -> message);
            byte[] offer = ByteBuffer.allocate(27)
                    .put(new RemoteRegion(4096, bytes, 1).toBytes())
                    .putInt(1024)
                    .array();
            sendLast(server, ControlChannel.Kind.MEMORY, Arrays.copyOf(offer, messageBytes));
            assertThatThrownBy(client::join).isInstanceOf(PerfException.class).hasMessageContaining(cause);
        }
    }

    @Test
    void theServerGivesUpOnASilentClient() throws Exception {
        ShortTimeout.runWithTimeout(Duration.ofSeconds(2), timeout -> {
            listen();
            Perf impatient = Perf.bandwidth(Operation.WRITE).timeout(timeout).build();
            BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> impatient.serve(listener));
            try (ControlChannel _ = connect(ControlChannel.PROTOCOL_ID)) {
                assertThatThrownBy(server::join)
                        .isInstanceOf(PerfException.class)
                        .hasMessageEndingWith("was silent for " + timeout.toSeconds() + " s");
            }
        });
    }

    @Test
    @Needs(Capability.UD)
    void theClientGivesUpOnAServerThatNeverAnswersAPing() throws Exception {
        ShortTimeout.runWithTimeout(Duration.ofSeconds(2), timeout -> {
            listen();
            Perf perf = Perf.latency(Operation.SEND)
                    .queuePairType(QueuePairType.UD)
                    .receiveDepth(1)
                    .events(true)
                    .timeout(timeout)
                    .build();
            BackgroundTask<List<PerfResult>> client =
                    BackgroundTask.call(() -> perf.connect(fabric, listener.localAddress()));
            try (ControlChannel server = accept(ACCEPT_DATA);
                    CloseStack resources = new CloseStack()) {
                SharedSettings.compareWithPeer(perf, server);
                var _ = PerfSession.connectQueues(perf, server, resources, (_, _) -> {
                    throw new AssertionError("UD has no connections");
                });
                server.exchange(ControlChannel.Kind.START, MessageLink.EMPTY, message -> message);
                assertThatThrownBy(() -> server.check(TEST_TIMEOUT)).hasMessageContaining("stopped: the run with");
                assertThatThrownBy(client::join)
                        .hasMessageEndingWith(
                                "stood still for " + timeout.toSeconds() + " s; UD does not resend a lost message");
            }
        });
    }

    private ControlChannel connect(byte[] greeting) throws InterruptedException {
        try (Connector connector = Connector.resolve(fabric, listener.localAddress())) {
            return ControlChannel.establish(connector, greeting, TEST_TIMEOUT);
        }
    }

    private ControlChannel accept(byte[] welcome) throws InterruptedException {
        try (ConnectRequest request = listener.poll(TEST_TIMEOUT).orElseThrow()) {
            return ControlChannel.establish(request, welcome, TEST_TIMEOUT);
        }
    }

    private static void sendLast(ControlChannel control, ControlChannel.Kind kind, byte[] body)
            throws InterruptedException {
        try {
            control.send(kind, body);
        } catch (PerfException e) {
            // The side under test may hang up before the message is acknowledged.
        }
    }
}
