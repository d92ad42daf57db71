package io.github.verbs4j.socket;

import static io.github.verbs4j.socket.ScriptedPeer.CREDIT;
import static io.github.verbs4j.socket.ScriptedPeer.CREDITS;
import static io.github.verbs4j.socket.SocketPair.SMALL;
import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.IMMEDIATE_DATA;
import static io.github.verbs4j.testing.Capability.IWARP;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.verbs.RemoteRegion;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ConnectException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A peer that lies, stalls or speaks another protocol loses its own connection, and a bystander's goes on. */
@Needs(CONNECTION_MANAGER)
class BadSocketPeerTest extends ContractTest {
    private RdmaServerSocket listener;
    private SocketPair bystander;

    @BeforeEach
    void listen() throws IOException {
        listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort(), SMALL);
        bystander = new SocketPair(RdmaSocket.connect(fabric, listener.localAddress(), SMALL), accept());
    }

    @AfterEach
    void theBystanderIsUnharmed() throws IOException {
        bystander.client().outputStream().write(7);
        bystander.client().close();
        assertThat(bystander.server().inputStream().readAllBytes()).containsExactly(7);
    }

    private RdmaSocket accept() throws IOException {
        return SocketPair.patient(listener.accept(TEST_TIMEOUT));
    }

    private ScriptedPeer connect(UnaryOperator<ByteBuffer> changeHello) throws InterruptedException {
        Connector connector = Connector.resolve(fabric, listener.localAddress());
        ScriptedPeer peer = new ScriptedPeer(connector);
        return peer.connect(connector, changeHello.apply(peer.hello()));
    }

    private void assertViolation(String cause, Consumer<ScriptedPeer> lie) throws Exception {
        ScriptedPeer peer = connect(hello -> hello);
        try (RdmaSocket socket = accept()) {
            lie.accept(peer);
            assertThatThrownBy(() -> socket.inputStream().transferTo(OutputStream.nullOutputStream()))
                    .isInstanceOf(ProtocolException.class)
                    .hasMessageEndingWith("does not follow the rsockets protocol: " + cause);
            assertThat(peer.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
        }
    }

    @Test
    void liesAboutLengths() throws Exception {
        assertViolation("it announced 2049 bytes, with 2048 left in its grant", peer -> {
            peer.ring = new RemoteRegion(peer.ring.address(), 4096, peer.ring.key());
            peer.data(2049, 2049);
        });
        assertViolation("it announced 0 bytes, with 2048 left in its grant", peer -> peer.message(0));
    }

    /** The end of the stream stands, so it is a write that finds out. */
    @Test
    void dataAfterTheEndOfTheStream() throws Exception {
        ScriptedPeer peer = connect(hello -> hello);
        try (RdmaSocket socket = accept()) {
            peer.message(ScriptedPeer.SHUTDOWN);
            peer.data(1, 1);
            assertThat(peer.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
            assertThat(socket.inputStream().read()).isEqualTo(-1);
            assertThatThrownBy(() -> socket.outputStream().write(1))
                    .isInstanceOf(ProtocolException.class)
                    .hasMessageEndingWith("it sent data after the end of its stream");
        }
    }

    @Test
    void liesAboutCreditsAndGrants() throws Exception {
        assertViolation(
                "it gave credit for 17 more messages, where only 16 to 16 are possible",
                peer -> peer.message(CREDIT | (CREDITS + 1)));
        assertViolation(
                "it gave credit for 3 more messages, where only 16 to 16 are possible",
                peer -> peer.message(CREDIT | 3));
        assertViolation(
                "it granted 2 bytes at 0xffffffffffffffff, which is no range of memory", peer -> peer.grant(1, -1, 2));
        assertViolation("it replaced a grant that was still in use", peer -> {
            peer.grant(1, 4096, 100);
            peer.grant(0, 4096, 100);
        });
    }

    @Test
    @Needs({CONNECTION_MANAGER, IMMEDIATE_DATA})
    void liesThatOnlyImmediateDataCanShow() throws Exception {
        assertViolation("it wrote 1 bytes with a message that is for 100", peer -> peer.data(1, 100));
        assertViolation("its grant is empty, or is not in the next slot of the table", peer -> peer.grant(0, 4096, 9));
    }

    @Test
    void messagesOfAnotherProtocol() throws Exception {
        assertViolation("it sent the unknown message 0x20000001", peer -> peer.message(0x20000001));
        assertViolation("it made a send of 0 bytes, which is no message", peer -> peer.send(0));

        ScriptedPeer peer = connect(hello -> hello);
        try (RdmaSocket socket = accept()) {
            peer.send(64);
            // Devices disagree on the status of a receive that is too short.
            assertThatThrownBy(socket.inputStream()::read)
                    .isInstanceOfAny(ProtocolException.class, SocketException.class);
        }
    }

    @Test
    void aGrantOfMemoryThatThePeerLacksIsAReset() throws Exception {
        connect(hello -> hello.putLong(24, hello.getLong(24) + (1 << 20))).speakFirst();
        try (RdmaSocket socket = accept()) {
            socket.outputStream().write(1);
            assertThatThrownBy(socket.inputStream()::read).hasMessageStartingWith("Connection reset");
        }
    }

    @Test
    void theKeyOfOneConnectionDoesNotReachAnother() throws Exception {
        ScriptedPeer victim = connect(hello -> hello);
        RdmaSocket victims = accept();
        ScriptedPeer other = connect(hello -> hello);
        try (RdmaSocket others = accept()) {
            other.memory.segment().asSlice(8192, 1).fill((byte) 9);
            other.write(victim.ring, 0, 1, 1);
            assertThatThrownBy(others.inputStream()::read).hasMessageStartingWith("Connection reset");
        }
        // This announces byte 0 of the ring, and writes elsewhere.
        victim.write(victim.ring, 100, 1, 1);
        assertThat(victims.inputStream().read()).isZero();
    }

    @Test
    void aHandshakeOfAnotherProtocolIsRejectedWithTheReason() {
        List<UnaryOperator<ByteBuffer>> changes = List.of(
                _ -> ByteBuffer.allocate(0),
                hello -> hello.put(0, (byte) 2),
                hello -> hello.putShort(2, (short) 0),
                hello -> hello.putInt(20, 1),
                hello -> hello.putInt(36, 0));
        for (UnaryOperator<ByteBuffer> change : changes) {
            ConnectionException refusal = catchThrowableOfType(ConnectionException.class, () -> connect(change));
            assertThat(new String(refusal.privateData(), US_ASCII)).startsWith("this port speaks only rsockets");
        }
        assertThatThrownBy(() -> listener.accept(NO_EVENT_TIMEOUT)).isInstanceOf(SocketTimeoutException.class);
    }

    @Test
    void aServerOfAnotherProtocolFailsTheConnectAndItsTextIsNotShown() throws Exception {
        try (Listener server = Listener.bind(fabric, SocketPair.anyPort())) {
            BackgroundTask<?> first =
                    BackgroundTask.call(() -> RdmaSocket.connect(fabric, server.localAddress(), SMALL));
            try (ConnectRequest request = server.poll(TEST_TIMEOUT).orElseThrow()) {
                request.reject("\033[2Jgo away".getBytes(US_ASCII));
            }
            assertThatThrownBy(first::join)
                    .isInstanceOf(ConnectException.class)
                    .hasMessageEndingWith("rejected the connection (it is busy, or does not speak rsockets)");

            BackgroundTask<?> second =
                    BackgroundTask.call(() -> RdmaSocket.connect(fabric, server.localAddress(), SMALL));
            ConnectRequest request = server.poll(TEST_TIMEOUT).orElseThrow();
            ScriptedPeer peer = new ScriptedPeer(request);
            request.id()
                    .accept(ConnParam.builder()
                            .privateData(ScriptedPeer.bytesOf(peer.hello().put(0, (byte) 9)))
                            .build());
            assertThatThrownBy(second::join)
                    .isInstanceOf(ProtocolException.class)
                    .hasMessageEndingWith("its handshake has the version 9, and not 1");
        }
    }

    @Test
    void aCloseThatGetsNoCreditTimesOutAndSaysWhatIsLost() throws Exception {
        listener = RdmaServerSocket.bind(
                fabric,
                SocketPair.anyPort(),
                SMALL.toBuilder().closeTimeout(NO_EVENT_TIMEOUT).build());
        ScriptedPeer peer = connect(hello -> hello).speakFirst();
        RdmaSocket socket = accept();
        // Until it may send, an iWARP server would merge all the writes into one message.
        Await.waitUntil("the socket sends", () -> peer.secondGrant().getInt(12) != 0);
        for (int i = 0; i < 100; i++) {
            socket.outputStream().write(i);
        }
        assertThatThrownBy(socket::close)
                .isInstanceOf(SocketTimeoutException.class)
                .hasMessageMatching("the last \\d+ bytes that were written may be lost: .* within 100 ms");
        assertThat(peer.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
        socket.close();
    }

    @Test
    void aCloseThatAnAbortCutsShortSaysSo() throws Exception {
        ScriptedPeer peer = connect(hello -> hello).speakFirst();
        RdmaSocket socket = accept();
        Await.waitUntil("the socket sends", () -> peer.secondGrant().getInt(12) != 0);
        for (int i = 0; i < 100; i++) {
            socket.outputStream().write(i);
        }
        BackgroundTask<?> closing = BackgroundTask.run(socket::close);
        Await.waitUntil("the close begins", () -> !socket.isOpen());
        socket.abort();
        assertThatThrownBy(closing::join).hasMessageEndingWith("may be lost: an abort cut the close short");
    }

    @Test
    @Needs({CONNECTION_MANAGER, IWARP})
    void anIwarpServerSendsNothingUntilTheClientHas() throws Exception {
        ScriptedPeer peer = connect(hello -> hello);
        accept().outputStream().write(7);
        Thread.sleep(NO_EVENT_TIMEOUT);
        assertThat(peer.memory.segment().asSlice(0, 8192).toArray(JAVA_BYTE)).containsOnly(0);
        peer.speakFirst();
        Await.waitUntil("the byte arrives", () -> peer.memory.segment().get(JAVA_BYTE, 0) == 7);
    }

    @Test
    void aBigEndianPeerGetsGrantsInItsOwnOrder() throws Exception {
        ScriptedPeer peer = connect(hello -> hello.put(1, (byte) 1));
        peer.message(IWARP.isPresent() ? Integer.reverseBytes(CREDIT | CREDITS) : CREDIT | CREDITS);
        Await.waitUntil("the grant arrives", () -> peer.secondGrant().getInt(12) != 0);
        assertThat(peer.secondGrant().getLong(0)).isEqualTo(peer.ring.address() + 2048);
        assertThat(peer.secondGrant().getInt(8)).isEqualTo(peer.ring.key());
        assertThat(peer.secondGrant().getInt(12)).isEqualTo(2048);
    }
}
