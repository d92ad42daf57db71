package io.github.verbs4j.socket;

import static io.github.verbs4j.socket.SocketPair.DEFAULT;
import static io.github.verbs4j.socket.SocketPair.SMALL;
import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A connected socket, on every stack. */
@Needs(CONNECTION_MANAGER)
class SocketTest extends ContractTest {
    @Test
    void bothDirectionsRunAtOnceThroughRingsThatWrapAndFill() throws Exception {
        byte[] sent = TestBytes.bytes(1, 0, 100_003);
        SocketSpec uneven = SMALL.toBuilder().receiveBufferBytes(10_000).build();
        try (SocketPair pair = SocketPair.open(fabric, uneven)) {
            BackgroundTask<?> echo = BackgroundTask.run(() -> {
                pair.server().inputStream().transferTo(pair.server().outputStream());
                pair.server().close();
            });
            BackgroundTask<?> writer = BackgroundTask.run(() -> {
                pair.client().outputStream().write(sent);
                pair.client().shutdownOutput();
            });
            assertThat(pair.client().inputStream().readAllBytes()).isEqualTo(sent);
            writer.join();
            echo.join();
            assertThat(pair.client().peerAddress()).isEqualTo(pair.server().localAddress());
            assertThat(pair.server().peerAddress()).isEqualTo(pair.client().localAddress());
        }
        assertThat(fabric.resources()).isEmpty();
    }

    @Test
    void everyKindOfBufferIsReadAndWrittenAtItsOffset() throws IOException {
        byte[] bytes = TestBytes.bytes(2, 0, 51);
        try (SocketPair pair = SocketPair.open(fabric, SMALL);
                Arena arena = Arena.ofConfined()) {
            ByteBuffer heap = ByteBuffer.wrap(bytes, 0, 10).asReadOnlyBuffer();
            assertThat(pair.client().write(heap)).isEqualTo(10);
            assertThat(heap.position()).isEqualTo(10);
            pair.client()
                    .write(ByteBuffer.allocateDirect(51).put(bytes).position(10).limit(20));
            pair.client().write(arena.allocateFrom(JAVA_BYTE, bytes), 20, 10);
            assertThat(pair.client().write(MemorySegment.ofArray(bytes).asSlice(30, 10)))
                    .isEqualTo(10);
            pair.client().outputStream().write(bytes, 40, 10);
            pair.client().outputStream().write(bytes[50]);
            awaitAvailable(pair.server(), 51);

            byte[] got = new byte[51];
            MemorySegment segment = arena.allocate(51);
            ByteBuffer direct = ByteBuffer.allocateDirect(51).position(14).limit(21);
            assertThat(pair.server().read(ByteBuffer.allocate(0))).isZero();
            assertThat(pair.server().read(MemorySegment.ofArray(got).asSlice(0, 7)))
                    .isEqualTo(7);
            assertThat(pair.server().read(segment, 7, 7)).isEqualTo(7);
            assertThat(pair.server().read(direct)).isEqualTo(7);
            assertThat(direct.position()).isEqualTo(21);
            assertThat(pair.server().read(ByteBuffer.wrap(got, 21, 7))).isEqualTo(7);
            got[28] = (byte) pair.server().inputStream().read();
            assertThat(pair.server().inputStream().read(got, 29, 22)).isEqualTo(22);
            MemorySegment.copy(segment, JAVA_BYTE, 7, got, 7, 7);
            direct.get(14, got, 14, 7);
            assertThat(got).isEqualTo(bytes);
        }
    }

    @Test
    void aBadBufferIsRefusedAndCostsNoBytes() throws IOException {
        MemorySegment freed;
        try (Arena arena = Arena.ofConfined()) {
            freed = arena.allocate(8);
        }
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            RdmaSocket server = pair.server();
            assertThatThrownBy(() -> pair.client().write(freed)).isInstanceOf(IllegalStateException.class);
            pair.client().outputStream().write(42);
            assertThatThrownBy(() -> server.read(freed)).isInstanceOf(IllegalStateException.class);
            assertThatThrownBy(() -> server.read(ByteBuffer.allocate(8).asReadOnlyBuffer()))
                    .isInstanceOf(IllegalArgumentException.class);
            assertThatThrownBy(() -> server.read(MemorySegment.ofArray(new byte[8]), 4, 5))
                    .isInstanceOf(IndexOutOfBoundsException.class);
            assertThat(server.inputStream().read()).isEqualTo(42);
        }
    }

    /** They are far more than the credits, and nobody reads until the writer has gone. */
    @Test
    void aCloseDeliversManySmallWritesToAPeerThatIsNotReading() throws IOException {
        byte[] sent = TestBytes.bytes(3, 0, 1000);
        try (SocketPair pair = SocketPair.open(fabric, DEFAULT)) {
            for (byte each : sent) {
                pair.client().outputStream().write(each);
            }
            pair.client().close();
            assertThat(pair.server().inputStream().readAllBytes()).isEqualTo(sent);
            assertThatThrownBy(() -> pair.server().outputStream().write(1))
                    .isInstanceOf(SocketException.class)
                    .hasMessageStartingWith("Broken pipe");
            pair.server().close();
            assertThatThrownBy(pair.server().inputStream()::read).isInstanceOf(ClosedChannelException.class);
        }
    }

    @Test
    void aHalfClosedSocketStillReads() throws IOException {
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            pair.server().shutdownOutput();
            pair.server().shutdownOutput();
            assertThat(pair.client().inputStream().read()).isEqualTo(-1);
            assertThatThrownBy(() -> pair.server().outputStream().write(1)).hasMessageContaining("shut down");
            pair.client().outputStream().write(7);
            pair.client().shutdownOutput();
            assertThat(pair.server().inputStream().readAllBytes()).containsExactly(7);
            pair.server().close();
            pair.client().close();
        }
    }

    @Test
    void shuttingTheInputDownEndsAWaitingRead() throws Exception {
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            BackgroundTask<Integer> reader = BackgroundTask.<Integer>call(
                            pair.server().inputStream()::read)
                    .awaitBlocked();
            pair.server().shutdownInput();
            assertThat(reader.join()).isEqualTo(-1);
        }
    }

    @Test
    void anAbortIsAResetAfterWhatHadArrived() throws IOException {
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            pair.client().outputStream().write(7);
            awaitAvailable(pair.server(), 1);
            pair.client().abort();
            assertThat(pair.server().inputStream().read()).isEqualTo(7);
            for (int again = 0; again < 2; again++) {
                assertThatThrownBy(pair.server().inputStream()::read)
                        .isInstanceOf(SocketException.class)
                        .hasMessageStartingWith("Connection reset");
            }
            assertThatThrownBy(() -> pair.server().outputStream().write(1)).hasMessageStartingWith("Connection reset");
            assertThat(pair.server().isOpen()).isTrue();
            pair.server().close();
        }
    }

    @Test
    void timeoutsLeaveTheSocketUsableAndCountWhatWasTaken() throws Exception {
        byte[] sent = TestBytes.bytes(4, 0, 6000);
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            assertThatThrownBy(pair.server().readTimeout(NO_EVENT_TIMEOUT).inputStream()::read)
                    .isInstanceOf(SocketTimeoutException.class)
                    .hasMessageStartingWith("Read timed out after 100 ms");
            ByteBuffer source = ByteBuffer.wrap(sent);
            SocketTimeoutException timeout = catchThrowableOfType(
                    SocketTimeoutException.class,
                    () -> pair.client().writeTimeout(NO_EVENT_TIMEOUT).write(source));
            assertThat(timeout.bytesTransferred).isEqualTo(source.position()).isBetween(2048, 4096);

            BackgroundTask<byte[]> reader = BackgroundTask.call(
                    () -> SocketPair.patient(pair.server()).inputStream().readAllBytes());
            SocketPair.patient(pair.client()).write(source);
            pair.client().close();
            assertThat(reader.join()).isEqualTo(sent);
        }
    }

    @Test
    void aCloseEndsAWaitingReadAndWrite() throws Exception {
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            BackgroundTask<?> reader =
                    BackgroundTask.call(pair.client().inputStream()::read).awaitBlocked();
            BackgroundTask<?> writer = BackgroundTask.run(() -> pair.client().write(ByteBuffer.allocate(10_000)));
            awaitAvailable(pair.server(), 4096);
            pair.client().close();
            assertThatThrownBy(reader::join).isInstanceOf(ClosedChannelException.class);
            assertThatThrownBy(writer::join).isInstanceOf(ClosedChannelException.class);
        }
    }

    @Test
    void anInterruptAbortsTheSocket() throws Exception {
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            BackgroundTask<Boolean> reader = BackgroundTask.call(Thread.ofVirtual(), () -> {
                        assertThatThrownBy(pair.client().inputStream()::read)
                                .isInstanceOf(ClosedByInterruptException.class);
                        return Thread.currentThread().isInterrupted();
                    })
                    .awaitBlocked();
            reader.interrupt();
            assertThat(reader.join()).isTrue();
            assertThat(pair.client().isOpen()).isFalse();
            assertThatThrownBy(pair.server().inputStream()::read).hasMessageStartingWith("Connection reset");
        }
    }

    @Test
    void aCloseOnAnInterruptedThreadStillDelivers() throws Exception {
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            BackgroundTask.run(() -> {
                        pair.client().outputStream().write(7);
                        Thread.currentThread().interrupt();
                        pair.client().close();
                        assertThat(Thread.currentThread().isInterrupted()).isTrue();
                    })
                    .join();
            assertThat(pair.server().inputStream().readAllBytes()).containsExactly(7);
        }
    }

    @Test
    void concurrentWritesDoNotMix() throws Exception {
        int size = 5000;
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            List<BackgroundTask<Boolean>> writers = IntStream.range(0, 4)
                    .mapToObj(value -> BackgroundTask.run(() -> {
                        byte[] block = new byte[size];
                        Arrays.fill(block, (byte) value);
                        pair.client().outputStream().write(block);
                    }))
                    .toList();
            for (int i = 0; i < writers.size(); i++) {
                byte[] block = pair.server().inputStream().readNBytes(size);
                assertThat(block).hasSize(size).containsOnly(block[0]);
            }
            for (BackgroundTask<?> writer : writers) {
                writer.join();
            }
        }
    }

    @Test
    void keepAliveGoesUnseenByAPeerThatIsThere() throws IOException {
        try (SocketPair pair = SocketPair.open(
                fabric, SMALL.toBuilder().keepAlive(Duration.ofMillis(10)).build())) {
            assertThatThrownBy(pair.server().readTimeout(NO_EVENT_TIMEOUT).inputStream()::read)
                    .isInstanceOf(SocketTimeoutException.class);
            pair.client().outputStream().write(7);
            pair.client().close();
            assertThat(SocketPair.patient(pair.server()).inputStream().readAllBytes())
                    .containsExactly(7);
        }
    }

    @Test
    void closingTheFabricEndsEveryWait() throws Exception {
        RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort());
        try (SocketPair pair = SocketPair.open(fabric, SMALL)) {
            BackgroundTask<?> reader =
                    BackgroundTask.call(pair.client().inputStream()::read).awaitBlocked();
            BackgroundTask<?> acceptor = BackgroundTask.call(listener::accept).awaitBlocked();
            fabric.close();
            assertThatThrownBy(reader::join)
                    .isInstanceOf(SocketException.class)
                    .hasMessageContaining("fabric is closed");
            assertThatThrownBy(acceptor::join).hasMessageContaining("fabric is closed");
            assertThat(listener.isOpen()).isFalse();
            pair.client().close();
            assertThatThrownBy(() -> RdmaSocket.connect(fabric, listener.localAddress()))
                    .isInstanceOf(SocketException.class)
                    .hasMessageContaining("is closed");
        }
    }

    private static void awaitAvailable(RdmaSocket socket, int bytes) {
        Await.waitUntil(bytes + " bytes have arrived", () -> {
            try {
                return socket.inputStream().available() == bytes;
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        });
    }
}
