package io.github.verbs4j.socket;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.socket.internal.StreamCounters;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Java as either side of librdmacm's {@code rstream}. In each round the client sends some messages, and the server then
 * sends as many. Each direction's bytes count up modulo 256, and both sides check them. The Java side has only RDMA, so
 * no fallback to TCP can pass.
 */
@Tag("kernel")
@Needs(CONNECTION_MANAGER)
class RstreamTest extends FabricTest {
    private static final int GREETING_BYTES = 16;

    private record Run(int size, int count, int rounds) {}

    private byte nextSent;
    private byte nextExpected;

    @Override
    protected Fabric createFabric() {
        return TestFabric.open();
    }

    @BeforeEach
    void prepare() throws IOException {
        Tools.requireProgram("rstream");
        // siw gives a server ten seconds to accept, which a cold JVM in a busy guest can spend on loading classes.
        SocketPair.open(fabric, SocketPair.SMALL).close();
    }

    /** The sizes pass rstream's rings of 512 KiB and ours several times, and divide neither. */
    @ParameterizedTest
    @CsvSource({"100003, 7, 2, false", "777, 40, 3, true"})
    void javaServesTheStockClient(int size, int count, int rounds, boolean smallRings) throws IOException {
        Run run = new Run(size, count, rounds);
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort(), spec(smallRings));
                ChildProcess client = rstream("-s", listener.localAddress(), run);
                RdmaSocket socket = SocketPair.patient(listener.accept(TEST_TIMEOUT))) {
            play(socket, false, run);
            assertEndsCleanly(socket, client);
        }
    }

    @ParameterizedTest
    @CsvSource({"100003, 7, 2, false", "777, 40, 3, true"})
    void javaIsTheClientOfTheStockServer(int size, int count, int rounds, boolean smallRings) throws IOException {
        Run run = new Run(size, count, rounds);
        InetSocketAddress address = freePort();
        try (ChildProcess server = rstream("-b", address, run);
                RdmaSocket socket = connectOnceListening(address, spec(smallRings))) {
            play(socket, true, run);
            assertEndsCleanly(socket, server);
        }
    }

    /** rstream sends a message for each write. The rounds are so short that Java has no cause to merge its own. */
    @Test
    void theCreditCountersOfBothDirectionsWrap() throws IOException {
        Run run = new Run(3, 36, 1850);
        InetSocketAddress address = freePort();
        try (ChildProcess server = rstream("-b", address, run);
                RdmaSocket socket = connectOnceListening(address, SocketPair.DEFAULT)) {
            play(socket, true, run);
            assertThat(StreamCounters.messagesSent(socket.stream)).isGreaterThan(1 << 16);
            assertEndsCleanly(socket, server);
        }
    }

    /** This shows that rstream does verify, and that a close straight after a write delivers to a stock peer. */
    @Test
    void theStockServerFindsAWrongByte() throws IOException {
        InetSocketAddress address = freePort();
        try (ChildProcess server = rstream("-b", address, new Run(100, 1, 1))) {
            try (RdmaSocket socket = connectOnceListening(address, SocketPair.DEFAULT)) {
                send(socket, GREETING_BYTES, 1);
                receive(socket, GREETING_BYTES);
                send(socket, 99, 1);
                socket.outputStream().write(nextSent + 1);
            }
            assertThat(server.awaitExit()).isNotZero();
            assertThat(server.readOutput()).contains("data verification failed byte 115");
        }
    }

    /** With keep-alive, so that probes reach the stock side among the data. */
    private static SocketSpec spec(boolean smallRings) {
        return smallRings
                ? SocketPair.SMALL.toBuilder().keepAlive(Duration.ofMillis(20)).build()
                : SocketPair.DEFAULT;
    }

    private void play(RdmaSocket socket, boolean client, Run run) throws IOException {
        exchange(socket, client, GREETING_BYTES, 1);
        for (int round = 0; round < run.rounds; round++) {
            exchange(socket, client, run.size, run.count);
        }
    }

    private void exchange(RdmaSocket socket, boolean client, int size, int count) throws IOException {
        if (client) {
            send(socket, size, count);
        }
        receive(socket, size * count);
        if (!client) {
            send(socket, size, count);
        }
    }

    private void send(RdmaSocket socket, int size, int count) throws IOException {
        byte[] message = new byte[size];
        for (int sent = 0; sent < count; sent++) {
            for (int i = 0; i < size; i++) {
                message[i] = nextSent++;
            }
            socket.outputStream().write(message);
        }
    }

    private void receive(RdmaSocket socket, int bytes) throws IOException {
        byte[] expected = new byte[bytes];
        for (int i = 0; i < bytes; i++) {
            expected[i] = nextExpected++;
        }
        assertThat(Arrays.mismatch(socket.inputStream().readNBytes(bytes), expected))
                .as("the first wrong byte")
                .isEqualTo(-1);
    }

    /** rstream prints its line of results only if every byte was right. */
    private static void assertEndsCleanly(RdmaSocket socket, ChildProcess rstream) throws IOException {
        assertThat(socket.inputStream().read()).isEqualTo(-1);
        assertThat(rstream.awaitSuccess()).contains("\ncustom ").doesNotContain("failed");
    }

    private InetSocketAddress freePort() throws IOException {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort())) {
            return listener.localAddress();
        }
    }

    /** rstream does not say when it listens. */
    private RdmaSocket connectOnceListening(InetSocketAddress address, SocketSpec spec) {
        AtomicReference<RdmaSocket> socket = new AtomicReference<>();
        Await.waitUntil("rstream listens", () -> {
            try {
                socket.set(SocketPair.patient(RdmaSocket.connect(fabric, address, spec)));
                return true;
            } catch (ConnectException notYet) {
                return false;
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        });
        return socket.get();
    }

    /**
     * A stock server sends straight after it accepts, which breaks the connect on siw if the kernel has yet to read the
     * reply. With {@code nice}, the kernel's worker goes first.
     */
    private static ChildProcess rstream(String addressOption, InetSocketAddress address, Run run) {
        String host = address.getAddress().getHostAddress();
        return ChildProcess.start(Stream.of(
                        "nice",
                        "rstream",
                        addressOption,
                        host,
                        "-p",
                        address.getPort(),
                        "-T",
                        "b",
                        "-T",
                        "v",
                        "-S",
                        run.size,
                        "-C",
                        run.count,
                        "-I",
                        run.rounds)
                .map(Object::toString)
                .toArray(String[]::new));
    }
}
