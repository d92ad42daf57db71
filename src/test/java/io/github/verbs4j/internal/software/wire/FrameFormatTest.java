package io.github.verbs4j.internal.software.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.verbs4j.internal.binding.Opcodes;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class FrameFormatTest {
    private static final int[] OPCODES = {
        Opcodes.RDMA_WRITE,
        Opcodes.RDMA_WRITE_WITH_IMM,
        Opcodes.SEND,
        Opcodes.SEND_WITH_IMM,
        Opcodes.SEND_WITH_INV,
        Opcodes.RDMA_READ,
        Opcodes.ATOMIC_CMP_AND_SWP,
        Opcodes.ATOMIC_FETCH_AND_ADD,
        Opcodes.ATOMIC_WRITE
    };

    @Provide
    Arbitrary<List<Frame>> frames() {
        return Arbitraries.randomValue(FrameFormatTest::frame)
                .list()
                .ofMinSize(1)
                .ofMaxSize(6);
    }

    private static Frame frame(Random random) {
        return switch (random.nextInt(11)) {
            case 0 ->
                new Frame.Connect(
                        random.nextInt(65536),
                        random.nextInt(256),
                        random.nextInt(256),
                        random.nextInt(65536),
                        params(random));
            case 1 -> new Frame.Pending();
            case 2 -> new Frame.Accept(random.nextInt(), params(random));
            case 3 -> new Frame.Reject(random.nextInt(256), noise(random, random.nextInt(197)));
            case 4 -> new Frame.Establish();
            case 5 -> new Frame.Disconnect();
            case 6 -> new Frame.Reply(random.nextInt(-128, 128), noise(random, random.nextInt(100)));
            case 7 ->
                new Frame.Datagram(
                        random.nextBoolean(),
                        random.nextBoolean(),
                        random.nextInt(1 << 24),
                        random.nextInt(),
                        random.nextInt(),
                        random.nextInt(),
                        random.nextInt(65536),
                        random.nextInt(256),
                        random.nextInt(256),
                        noise(random, 40 * random.nextInt(2)),
                        noise(random, random.nextInt(4097)));
            default -> request(random);
        };
    }

    private static Frame request(Random random) {
        int opcode = OPCODES[random.nextInt(OPCODES.length)];
        boolean word = Frame.Request.isWord(opcode);
        int length = word ? 8 : random.nextInt(random.nextInt(8) == 0 ? Frame.MAX_MESSAGE_BYTES : 50);
        int offset = word ? 0 : random.nextInt(Math.max(1, length));
        int bytes = Math.min(Frame.MAX_PAYLOAD_BYTES, length - offset);
        return new Frame.Request(
                random.nextInt(256),
                opcode,
                random.nextBoolean(),
                random.nextInt(),
                random.nextInt(),
                random.nextInt(),
                random.nextInt(),
                random.nextInt(),
                random.nextInt(),
                random.nextLong(),
                random.nextLong(),
                random.nextLong(),
                length,
                offset,
                bytes,
                noise(random, Frame.Request.carriesPayload(opcode) ? bytes : 0));
    }

    private static HandshakeParams params(Random random) {
        return new HandshakeParams(
                random.nextInt(),
                random.nextInt(1 << 24),
                random.nextInt(256),
                random.nextInt(256),
                random.nextInt(8),
                random.nextInt(8),
                random.nextBoolean(),
                random.nextBoolean(),
                random.nextInt(),
                random.nextInt(),
                noise(random, random.nextInt(197)));
    }

    private static ByteBuffer noise(Random random, int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return ByteBuffer.wrap(bytes);
    }

    @Property(seed = "1", tries = 300)
    void framesComeBackHoweverTheStreamIsCut(
            @ForAll("frames") List<Frame> frames, @ForAll @IntRange(min = 1, max = 200_000) int chunk) {
        FrameReader reader = new FrameReader();
        Iterator<Frame> expected = frames.iterator();
        // A reader moves an unfinished frame after each chunk, so tiny chunks of a large frame would take long.
        byte[] stream = Frames.stream(frames);
        Frames.feed(
                reader,
                stream,
                Math.max(chunk, stream.length / 500),
                frame -> assertThat(frame).isEqualTo(expected.next()));
        assertThat(expected).isExhausted();
        assertThat(reader.isInsideFrame()).isFalse();
        assertThat(reader.space().capacity()).isLessThanOrEqualTo(FrameReader.MAX_BUFFER_BYTES);
    }

    @Property(seed = "2", tries = 1000)
    void aDamagedStreamIsRefusedOrMeansExactlyWhatItSays(
            @ForAll("frames") List<Frame> frames, @ForAll @IntRange(max = 150) int place, @ForAll byte value) {
        byte[] stream = Frames.stream(frames);
        stream[place % stream.length] = value;
        ByteBuffer understood = ByteBuffer.allocate(stream.length + FrameFormat.MAX_OVERHEAD_BYTES)
                .putLong(FrameFormat.PREAMBLE);
        Throwable refusal = catchThrowable(() ->
                Frames.feed(new FrameReader(), stream, stream.length, frame -> FrameFormat.write(frame, understood)));
        if (refusal != null) {
            assertThat(refusal).isInstanceOf(ProtocolViolation.class);
        }
        if (refusal == null || understood.position() > Long.BYTES) {
            assertThat(understood.flip()).isEqualTo(ByteBuffer.wrap(stream, 0, understood.limit()));
        }
    }

    @Property(seed = "3", tries = 300)
    void aLengthBeyondTheLimitIsRefusedBeforeItsBytesCome(
            @ForAll @IntRange(min = FrameFormat.MAX_FRAME_BYTES - 3) int length, @ForAll boolean negative) {
        byte[] start = ByteBuffer.allocate(12)
                .putLong(FrameFormat.PREAMBLE)
                .putInt(negative ? -length : length)
                .array();
        assertThatThrownBy(() -> Frames.feed(new FrameReader(), start, 12, _ -> {}))
                .isInstanceOf(ProtocolViolation.class)
                .hasMessageContaining("too long");
    }
}
