package io.github.verbs4j.internal.software.wire;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;

/** The frames that wait for room in a socket. */
final class FrameWriter {
    /** A window of our requests, a window of replies to the peer's, and one frame more. */
    private static final int MAX_BACKLOG_BYTES = 2 * PeerLink.WINDOW_BYTES + FrameFormat.MAX_FRAME_BYTES;

    /** Above the backlog's limit, because the few frames of a handshake are never refused. */
    private static final int MAX_BUFFER_BYTES = 640 << 10;

    private static final int FIRST_BUFFER_BYTES = 1 << 10;

    private ByteBuffer buffer = ByteBuffer.allocateDirect(FIRST_BUFFER_BYTES);
    private boolean preambleWritten;

    boolean isEmpty() {
        return buffer.position() == 0;
    }

    boolean hasRoomFor(Frame frame) {
        return buffer.position() + FrameFormat.room(frame) <= MAX_BACKLOG_BYTES;
    }

    void add(Frame frame) {
        if (!preambleWritten) {
            buffer.putLong(FrameFormat.PREAMBLE);
            preambleWritten = true;
        }
        int needed = buffer.position() + FrameFormat.room(frame);
        if (needed > buffer.capacity()) {
            buffer = ByteBuffer.allocateDirect(Math.min(MAX_BUFFER_BYTES, 2 * needed))
                    .put(buffer.flip());
        }
        FrameFormat.write(frame, buffer);
    }

    /** Returns whether any byte went. */
    boolean writeTo(WritableByteChannel channel) throws IOException {
        try {
            return channel.write(buffer.flip()) > 0;
        } finally {
            buffer.compact();
        }
    }

    void clear() {
        buffer.clear();
    }
}
