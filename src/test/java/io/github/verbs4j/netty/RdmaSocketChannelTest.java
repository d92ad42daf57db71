package io.github.verbs4j.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.socket.SocketSpec;
import io.github.verbs4j.testing.Await;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.local.LocalAddress;
import io.netty.channel.local.LocalIoHandler;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.ChannelOutputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What Netty's suite does not cover, or covers only with a TCP peer. The peer here is the blocking socket. */
class RdmaSocketChannelTest extends ChannelTest {
    private static final int PEER_RING_BYTES = 64 << 10;

    private final Recorder recorder = new Recorder();
    private Bootstrap bootstrap;
    private SocketChannel channel;
    private RdmaSocket peer;

    @BeforeEach
    void makeBootstrap() {
        bootstrap = loops.newClientInstance().handler(recorder);
    }

    private void register() {
        channel = (SocketChannel) succeeded(bootstrap.register());
    }

    private void connect() throws IOException {
        if (channel == null) {
            register();
        }
        SocketSpec spec =
                SocketSpec.builder().receiveBufferBytes(PEER_RING_BYTES).build();
        try (RdmaServerSocket server = RdmaServerSocket.bind(fabric, Loops.anyPort(), spec)) {
            succeeded(channel.connect(server.localAddress()));
            peer = server.accept(TEST_TIMEOUT).readTimeout(TEST_TIMEOUT);
        }
    }

    private void send(int... values) throws IOException {
        for (int value : values) {
            peer.outputStream().write(value);
        }
    }

    @Test
    void aWriterWaitsForASlowReader() throws IOException {
        connect();
        byte[] bytes = randomBytes(new Random(1), 10 * PEER_RING_BYTES + 1);
        ChannelFuture written = channel.writeAndFlush(wrappedBuffer(bytes));
        assertThat(written.awaitUninterruptibly(NO_EVENT_TIMEOUT.toMillis())).isFalse();
        assertThat(channel.isWritable()).isFalse();

        assertSameBytes(peer.inputStream().readNBytes(bytes.length), bytes);
        succeeded(written);
        Await.waitUntil("the channel is writable", channel::isWritable);
    }

    @Test
    void aBufferThatIsWrittenTwiceArrivesTwice() throws IOException {
        connect();
        ByteBuf buffer = channel.alloc().heapBuffer().writeByte(1).writeByte(2);
        var _ = channel.write(buffer.retain());
        succeeded(channel.writeAndFlush(buffer));
        assertThat(peer.inputStream().readNBytes(4)).containsExactly(1, 2, 1, 2);
    }

    @Test
    void aCloseCompletesWhenTheBytesAreDeliveredAndTheConnectionIsFreed() throws IOException {
        connect();
        byte[] bytes = randomBytes(new Random(2), PEER_RING_BYTES / 2);
        var _ = channel.writeAndFlush(wrappedBuffer(bytes));
        succeeded(channel.close());
        assertThat(countObjects("qp")).as("only the peer's").isOne();
        assertSameBytes(peer.inputStream().readAllBytes(), bytes);
    }

    @Test
    void theEndOfTheEventLoopClosesTheChannelInTheSameWay() throws IOException {
        connect();
        byte[] bytes = randomBytes(new Random(3), PEER_RING_BYTES / 2);
        var _ = channel.writeAndFlush(wrappedBuffer(bytes));
        Loops.stop(loops.clients);
        assertThat(channel.closeFuture().isDone()).isTrue();
        recorder.awaitInactive();
        assertThat(countObjects("qp")).as("only the peer's").isOne();
        assertSameBytes(peer.inputStream().readAllBytes(), bytes);
    }

    @Test
    void aResetIsNeverTheEndOfTheStream() throws IOException {
        bootstrap.option(ChannelOption.ALLOW_HALF_CLOSURE, true);
        connect();
        peer.abort();
        recorder.awaitInactive();
        assertThat(recorder.events).isEmpty();
        assertThat(recorder.failures)
                .singleElement()
                .satisfies(failure -> assertThat(failure)
                        .isInstanceOf(SocketException.class)
                        .hasMessageStartingWith("Connection reset"));
    }

    @Test
    void thePeersLastBytesAreReadBeforeAWriteToItFails() throws Exception {
        connect();
        // All in one task, so that the channel has no chance to read before it writes.
        ChannelPromise written = channel.newPromise();
        channel.eventLoop()
                .submit(() -> {
                    send(4, 2);
                    peer.close();
                    return channel.writeAndFlush(moreThanThePeerHasRoomFor(), written)
                            .isDone();
                })
                .get();
        recorder.awaitInactive();
        assertThat(recorder.bytes()).containsExactly(4, 2);
        assertThat(failureOf(written)).isInstanceOf(IOException.class);
    }

    /** A write that fits may be taken before this side has looked for the peer's end. */
    private static ByteBuf moreThanThePeerHasRoomFor() {
        return wrappedBuffer(new byte[32 * PEER_RING_BYTES]);
    }

    @Test
    void aFailedWriteLosesNoBytesThatWereNotYetAskedFor() throws Exception {
        bootstrap.option(ChannelOption.AUTO_READ, false);
        connect();
        send(4, 2);
        peer.close();

        assertThat(failureOf(channel.writeAndFlush(moreThanThePeerHasRoomFor())))
                .isInstanceOf(IOException.class);

        channel.config().setAutoRead(true);
        recorder.awaitInactive();
        assertThat(recorder.bytes()).containsExactly(4, 2);
    }

    @Test
    void aResetThatAWriteFindsFirstIsStillReported() throws Exception {
        connect();
        channel.eventLoop()
                .submit(() -> {
                    peer.abort();
                    return channel.writeAndFlush(moreThanThePeerHasRoomFor()).isDone();
                })
                .get();

        recorder.awaitInactive();
        assertThat(recorder.failures).singleElement().isInstanceOf(SocketException.class);
    }

    @Test
    void aResetAfterAHalfCloseClosesTheChannel() throws Exception {
        bootstrap.option(ChannelOption.ALLOW_HALF_CLOSURE, true);
        connect();
        peer.shutdownOutput();
        Await.waitUntil("the input has ended", channel::isInputShutdown);

        peer.abort();

        recorder.awaitInactive();
        assertThat(recorder.failures).singleElement().isInstanceOf(SocketException.class);
    }

    @Test
    void afterItsOutputIsShutDownAChannelStillReads() throws IOException {
        connect();
        var _ = channel.writeAndFlush(wrappedBuffer(new byte[] {1}));
        succeeded(channel.shutdownOutput());
        assertThat(channel.isOutputShutdown()).isTrue();
        assertThat(channel.isInputShutdown()).isFalse();
        assertThat(failureOf(channel.writeAndFlush(wrappedBuffer(new byte[] {2}))))
                .isInstanceOf(ClosedChannelException.class);
        assertThat(peer.inputStream().readAllBytes()).containsExactly(1);

        send(3);
        assertThat(recorder.awaitBytes(1)).containsExactly(3);
        assertThat(recorder.events).containsExactly(ChannelOutputShutdownEvent.INSTANCE);

        succeeded(channel.close());
        assertThat(failureOf(channel.shutdownOutput())).isInstanceOf(ClosedChannelException.class);
        assertThat(failureOf(channel.shutdownInput())).isInstanceOf(ClosedChannelException.class);
    }

    @Test
    void aShutdownOfBothDirectionsLeavesTheChannelOpen() throws IOException {
        connect();
        succeeded(channel.shutdown());
        assertThat(peer.inputStream().read()).isEqualTo(-1);
        assertThat(channel.isShutdown()).isTrue();
        assertThat(channel.isActive()).isTrue();
    }

    @Test
    void nothingIsReadUntilItIsAskedForNotEvenTheEnd() throws Exception {
        bootstrap.option(ChannelOption.AUTO_READ, false).option(ChannelOption.ALLOW_HALF_CLOSURE, true);
        register();
        // A read that comes before the connect waits for it.
        channel.read();
        connect();
        send(1);
        assertThat(recorder.awaitBytes(1)).containsExactly(1);

        send(2);
        peer.close();
        Thread.sleep(NO_EVENT_TIMEOUT);
        assertThat(recorder.bytes()).containsExactly(1);
        assertThat(recorder.events).isEmpty();

        channel.config().setAutoRead(true);
        Await.waitUntil("the end has come", () -> recorder.events.size() == 2);
        assertThat(recorder.bytes()).containsExactly(1, 2);
        assertThat(recorder.events)
                .containsExactly(ChannelInputShutdownEvent.INSTANCE, ChannelInputShutdownReadComplete.INSTANCE);
    }

    @Test
    void aChannelMovesToAnEventLoopOfAnotherKind() throws IOException {
        EventLoopGroup local = new MultiThreadIoEventLoopGroup(1, LocalIoHandler.newFactory());
        try {
            connect();
            byte[] bytes = randomBytes(new Random(4), 3 * PEER_RING_BYTES);
            ChannelFuture written = channel.writeAndFlush(wrappedBuffer(bytes));
            succeeded(channel.deregister());
            send(1);
            succeeded(local.register(channel));
            Loops.stop(loops.clients);

            assertSameBytes(peer.inputStream().readNBytes(bytes.length), bytes);
            succeeded(written);
            assertThat(recorder.awaitBytes(1)).containsExactly(1);
        } finally {
            Loops.stop(local);
        }
        assertThat(channel.isOpen()).isFalse();
    }

    @Test
    void closingTheFabricFailsTheChannel() throws IOException {
        connect();
        fabric.close();
        recorder.awaitInactive();
        assertThat(recorder.failures).singleElement().isInstanceOf(SocketException.class);
    }

    @Test
    void aConnectToAPortThatIsBoundButNotListeningIsRefused() {
        try (EventChannel events = EventChannel.open(fabric);
                CmId bound = CmId.create(events, PortSpace.TCP)) {
            bound.bind(Loops.anyPort());
            ChannelFuture connect = bootstrap.connect(bound.localAddress().orElseThrow());
            assertThat(failureOf(connect)).isInstanceOf(ConnectException.class);
            succeeded(connect.channel().closeFuture());
        }
    }

    @Test
    void aConnectThatNobodyAnswersTimesOut() {
        try (Listener silent = Listener.bind(fabric, Loops.anyPort())) {
            ChannelFuture connect =
                    bootstrap.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 50).connect(silent.localAddress());
            assertThat(failureOf(connect))
                    .isInstanceOf(ConnectTimeoutException.class)
                    .hasMessageContaining("50 ms");
            succeeded(connect.channel().closeFuture());
        }
    }

    @Test
    void aPendingConnectRefusesAnotherAndCanBeCancelled() {
        bootstrap.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0);
        register();
        try (Listener silent = Listener.bind(fabric, Loops.anyPort())) {
            ChannelFuture connect = channel.connect(silent.localAddress());
            assertThat(failureOf(channel.connect(silent.localAddress())))
                    .isInstanceOf(ConnectionPendingException.class);
            assertThat(connect.cancel(false)).isTrue();
            succeeded(channel.closeFuture());
        }
    }

    @Test
    void bufferSizesAreBroughtWithinTheLimitsAndReportWhatTheConnectionHas() throws IOException {
        bootstrap.option(ChannelOption.SO_RCVBUF, 1).option(ChannelOption.SO_SNDBUF, 8192);
        connect();
        SocketChannelConfig config = channel.config().setSendBufferSize(1 << 20);
        assertThat(config.getOptions())
                .containsEntry(ChannelOption.SO_RCVBUF, 4096)
                .containsEntry(ChannelOption.SO_SNDBUF, 8192);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> config.setReceiveBufferSize(0))
                .withMessage("SO_RCVBUF is 0, but must be positive");
        assertThatThrownBy(() -> config.setOption(ChannelOption.SO_LINGER, null))
                .isInstanceOf(NullPointerException.class);
    }

    @Test
    void aMessageOrAnAddressOfTheWrongTypeIsNamed() {
        register();
        assertThat(failureOf(channel.writeAndFlush("text")))
                .hasMessageContainingAll("java.lang.String", "add an encoder");
        assertThat(failureOf(channel.connect(new LocalAddress("here"))))
                .hasMessageContainingAll("LocalAddress", "needs an InetSocketAddress");
    }
}
