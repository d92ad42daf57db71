package io.github.verbs4j.internal.software.wire;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RC;
import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_TCP;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** Frames and streams of them, for tests to play a peer with. */
public final class Frames {
    public static final int NUMBER = 77;
    public static final int PSN = 5;

    private Frames() {}

    /** A direction of a link, from its start. */
    public static byte[] stream(List<? extends Frame> frames) {
        byte[] body = bytes(frames);
        return ByteBuffer.allocate(Long.BYTES + body.length)
                .putLong(FrameFormat.PREAMBLE)
                .put(body)
                .array();
    }

    public static byte[] bytes(List<? extends Frame> frames) {
        ByteBuffer out =
                ByteBuffer.allocate(frames.stream().mapToInt(FrameFormat::room).sum());
        frames.forEach(frame -> FrameFormat.write(frame, out));
        return Arrays.copyOf(out.array(), out.position());
    }

    /** Gives bytes to a reader, at most so many at a time. */
    public static void feed(FrameReader reader, byte[] bytes, int chunk, Consumer<Frame> handler) {
        for (int at = 0; at < bytes.length; ) {
            int count =
                    Math.min(Math.min(chunk, bytes.length - at), reader.space().remaining());
            assertThat(count).as("room in the reader").isPositive();
            reader.space().put(bytes, at, count);
            reader.drain(handler);
            at += count;
        }
    }

    public static HandshakeParams params() {
        return new HandshakeParams(NUMBER, PSN, 4, 4, 1, 0, false, false, 0, 0, Frame.NO_BYTES);
    }

    public static Frame.Connect connect() {
        return new Frame.Connect(RDMA_PS_TCP(), IBV_QPT_RC(), 0, 4000, params());
    }

    /** The fragment at an offset of the connection's nth message. Its payload, if any, is all ones. */
    public static Frame.Request request(
            int opcode, int destination, int nth, int key, long address, int length, int offset) {
        int bytes = Math.min(Frame.MAX_PAYLOAD_BYTES, length - offset);
        byte[] payload = new byte[Frame.Request.carriesPayload(opcode) ? bytes : 0];
        Arrays.fill(payload, (byte) 1);
        return new Frame.Request(
                IBV_QPT_RC(),
                opcode,
                false,
                NUMBER,
                destination,
                PSN + nth,
                0,
                0,
                key,
                address,
                1,
                2,
                length,
                offset,
                bytes,
                ByteBuffer.wrap(payload));
    }
}
