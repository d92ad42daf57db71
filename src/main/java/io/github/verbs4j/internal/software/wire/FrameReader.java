package io.github.verbs4j.internal.software.wire;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Cuts one direction of a link into frames. Its buffer grows only as bytes really arrive, and up to a limit. */
public final class FrameReader {
    public static final int MAX_BUFFER_BYTES = 128 << 10;
    private static final int FIRST_BUFFER_BYTES = 1 << 10;

    private ByteBuffer buffer = ByteBuffer.allocateDirect(FIRST_BUFFER_BYTES);
    private boolean preambleRead;

    /** Where to put the next bytes. After {@link #drain} it has room. */
    public ByteBuffer space() {
        return buffer;
    }

    /** Passes on each whole frame, or throws {@link ProtocolViolation}, after which the reader is of no use. */
    public void drain(Consumer<Frame> handler) {
        boolean filled = !buffer.hasRemaining();
        buffer.flip();
        if (!preambleRead && buffer.remaining() >= Long.BYTES) {
            ProtocolViolation.unless(
                    buffer.getLong() == FrameFormat.PREAMBLE, "the peer is not a software fabric of this version");
            preambleRead = true;
        }
        while (preambleRead && buffer.remaining() >= Integer.BYTES) {
            int length = buffer.getInt(buffer.position());
            ProtocolViolation.unless(
                    length > 0 && length <= FrameFormat.MAX_FRAME_BYTES - Integer.BYTES,
                    "a frame is empty or too long");
            if (buffer.remaining() - Integer.BYTES < length) {
                break;
            }
            buffer.getInt();
            handler.accept(FrameFormat.read(FrameFormat.take(buffer, length)));
        }
        buffer = filled && buffer.capacity() < MAX_BUFFER_BYTES
                ? ByteBuffer.allocateDirect(2 * buffer.capacity()).put(buffer)
                : buffer.compact();
    }

    public boolean isInsideFrame() {
        return buffer.position() > 0;
    }
}
