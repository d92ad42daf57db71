package io.github.verbs4j.socket.internal;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What only the non-blocking stream has. The tests of the package {@code socket} cover the rest. */
@Needs(CONNECTION_MANAGER)
class StreamTest extends ContractTest {
    private static final StreamOptions SMALL = new StreamOptions(4096, 4096, TEST_TIMEOUT, TEST_TIMEOUT, Duration.ZERO);

    private Stream client;
    private Stream server;

    @BeforeEach
    void connect() throws Exception {
        Acceptor acceptor = Acceptor.bind(fabric, CmEvents.getEphemeralAddress(), 1, SMALL);
        assertThat(acceptor.accept()).isNull();
        client = Stream.connect(fabric, acceptor.localAddress(), CmEvents.getEphemeralAddress(), SMALL);
        await(client, Stream.CONNECTED);
        assertThat(client.finishConnect()).isTrue();
        Await.waitUntil("the server has it", acceptor::watch);
        server = acceptor.accept();
        acceptor.close();
    }

    private static void await(Stream stream, int state) throws InterruptedException {
        BlockingQueue<Integer> told = new LinkedBlockingQueue<>();
        stream.observe(told::add);
        if (stream.watch(state) == 0) {
            assertThat(told.poll(TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS)).isEqualTo(state);
        }
    }

    @Test
    void severalBuffersGoAsOneMessage() throws Exception {
        ByteBuffer[] parts = {ascii("no"), ascii("one "), ascii(""), ascii("message"), ascii("no")};
        assertThat(client.write(parts, 1, 3)).isEqualTo(11);
        assertThat(client.messagesSent()).isOne();
        await(server, Stream.READABLE);
        ByteBuffer got = ByteBuffer.allocate(64);
        assertThat(server.read(got)).isEqualTo(11);
        assertThat(server.read(got)).isZero();
        assertThat(got.flip()).isEqualTo(ascii("one message"));
    }

    @Test
    void anInputThatIsShutDownNeverHoldsUpTheWriter() throws Exception {
        server.shutdownInput();
        for (ByteBuffer bytes = ByteBuffer.allocate(20_000); bytes.hasRemaining(); client.write(bytes)) {
            await(client, Stream.WRITABLE);
        }
        assertThat(server.read(ByteBuffer.allocate(1))).isEqualTo(-1);
    }

    @Test
    void theEndIsNoticedWithNobodyReading() throws Exception {
        assertThat(server.watch(Stream.ENDED)).isZero();
        client.write(ascii("x"));
        client.close();
        await(server, Stream.ENDED);
        await(client, Stream.CLOSED);
        assertThat(client.finishClose()).isTrue();
        assertThat(server.read(ByteBuffer.allocate(2))).isOne();
    }

    @Test
    void aWakeUpThatFindsTheHeapFullIsRepeated() throws IOException {
        AtomicInteger calls = new AtomicInteger();
        server.observe(_ -> {
            if (calls.incrementAndGet() < 3) {
                throw new OutOfMemoryError("made by a test");
            }
        });
        assertThat(server.watch(Stream.READABLE)).isZero();
        client.write(ascii("x"));
        Await.waitUntil("the third call comes", () -> calls.get() == 3);
    }

    private static ByteBuffer ascii(String text) {
        return ByteBuffer.wrap(text.getBytes(US_ASCII));
    }
}
