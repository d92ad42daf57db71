package io.github.verbs4j.probe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.internal.abi.Abi;
import io.github.verbs4j.internal.abi.ibv_send_wr;
import io.github.verbs4j.internal.binding.ExtendedPost;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.WindowType;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Work requests, against driver/post.c and driver/builders.c. */
class PostCallsTest extends RecordedTest {
    /** Under mlx5's name the post is a critical call. */
    @ParameterizedTest
    @ValueSource(strings = {"libother.so", "libmlx5.so"})
    void classicOpcodes(String fileName) throws IOException {
        loadAs(fileName);
        open();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable())) {
            for (SendRequest request : oneOfEachOpcode()) {
                queuePair.post(request);
            }
            queuePair.post(oneOfEachOpcode());
        }
        assertSameAsC();
        assertThat(recorder.log())
                .filteredOn(line -> line.contains("immediate=0x89abcdef"))
                .hasSize(4);
    }

    @Test
    void extendedOpcodes() {
        open();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable()
                .extended(
                        Operation.SEND,
                        Operation.INVALIDATE,
                        Operation.WRITE,
                        Operation.READ,
                        Operation.FETCH_AND_ADD,
                        Operation.COMPARE_AND_SWAP))) {
            queuePair.post(oneOfEachOpcode());
        }
        assertSameAsC();
        assertThat(recorder.log())
                .filteredOn(line -> line.contains("immediate=0x89abcdef"))
                .hasSize(2);
    }

    private SendRequest[] oneOfEachOpcode() {
        return new SendRequest[] {
            new SendRequest()
                    .id(-1)
                    .send()
                    .signaled(false)
                    .solicited(true)
                    .from(region, 100, 10)
                    .and(region, 200, 20)
                    .and(region, 300, 30),
            new SendRequest().id(2).sendWithImmediate(IMMEDIATE),
            new SendRequest().id(3).sendWithInvalidate(REMOTE).inline(MemorySegment.ofArray("hello".getBytes(UTF_8))),
            word().id(4).write(REMOTE, 1).fence(true),
            word().id(5).writeWithImmediate(REMOTE, 2, IMMEDIATE),
            result().id(6).read(REMOTE, 3),
            result().id(7).fetchAndAdd(REMOTE, 8, -5),
            result().id(8).compareAndSwap(REMOTE, 16, 0x1122334455667788L, 0x99AABBCCDDEEFF00L)
        };
    }

    private SendRequest result() {
        return new SendRequest().into(region, 8, 8);
    }

    private SendRequest word() {
        return new SendRequest().from(region, 8, 8);
    }

    @Test
    void classicDatagram() {
        sendDatagram(QueuePairSpec.datagram());
        assertSameAsC();
    }

    @Test
    void extendedDatagram() {
        sendDatagram(QueuePairSpec.datagram().extended(Operation.SEND));
        assertSameAsC();
    }

    private void sendDatagram(QueuePairSpec.Builder spec) {
        open();
        try (QueuePair queuePair = readyQueuePair(spec);
                AddressHandle peer = pd.createAh(GLOBAL_PATH)) {
            queuePair.post(word().sendWithImmediate(IMMEDIATE).to(peer, 0xFEDCBA, 0x81234567));
        }
    }

    @Test
    void classicXrc() {
        sendToTwoSharedQueues(QueuePairSpec.xrcSend());
        assertSameAsC();
    }

    @Test
    void extendedXrc() {
        sendToTwoSharedQueues(QueuePairSpec.xrcSend().extended(Operation.SEND, Operation.COMPARE_AND_SWAP));
        assertSameAsC();
    }

    private void sendToTwoSharedQueues(QueuePairSpec.Builder spec) {
        open();
        try (QueuePair queuePair = readyQueuePair(spec)) {
            queuePair.post(
                    word().toSrq(0xABCDEF),
                    result().compareAndSwap(REMOTE, 0, 1, 2).toSrq(17));
        }
    }

    @Test
    void extendedAtomicWrite() {
        open();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable().extended(Operation.ATOMIC_WRITE))) {
            queuePair.post(new SendRequest().id(1).atomicWrite(REMOTE, 24, 0x1122334455667788L));
        }
        assertSameAsC();
    }

    @Test
    void extendedWindow() {
        open();
        try (QueuePair queuePair =
                        readyQueuePair(QueuePairSpec.reliable().extended(Operation.BIND, Operation.INVALIDATE));
                MemoryWindow window = pd.allocateWindow(WindowType.TYPE_2)) {
            queuePair.post(new SendRequest().id(1).bind(window, region, 64, 128, Access.REMOTE_READ));
            queuePair.post(new SendRequest().id(2).invalidate(window));
        }
        assertSameAsC();
    }

    /** The public API checks a whole list before it starts, so this goes one layer down. */
    @Test
    void failedBatchIsAborted() {
        open();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable().extended(Operation.SEND));
                Arena arena = Arena.ofConfined()) {
            ExtendedPost post = new ExtendedPost(
                    VerbsAccess.INSTANCE.node(fabric).backend,
                    Provider.OTHER,
                    queuePair.unsafeNativeHandle().address(),
                    Abi.IBV_QPT_RC(),
                    Opcodes.Sets.DATAGRAM);
            MemorySegment unbuildable = ibv_send_wr.allocate(arena);
            ibv_send_wr.opcode(unbuildable, Opcodes.SEND_WITH_INV + 1);
            assertThatIllegalArgumentException().isThrownBy(() -> post.post(unbuildable.address()));
            queuePair.post(word());
        }
        assertSameAsC();
    }

    @ParameterizedTest
    @ValueSource(strings = {"libother.so", "libmlx5.so"})
    void receives(String fileName) throws IOException {
        loadAs(fileName);
        open();
        ReceiveRequest first = new ReceiveRequest().id(-1).into(region, 100, 10).and(region, 200, 20);
        ReceiveRequest empty = new ReceiveRequest().id(2);
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.unreliable());
                SharedReceiveQueue shared = pd.createSrq(40, 2)) {
            queuePair.post(first);
            shared.post(first);
            queuePair.post(first, empty);
            shared.post(first, empty);
        }
        assertSameAsC();
    }
}
