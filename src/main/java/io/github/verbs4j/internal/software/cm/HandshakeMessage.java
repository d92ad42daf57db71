package io.github.verbs4j.internal.software.cm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.software.ErrnoException;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import java.nio.ByteBuffer;

/** The messages of a handshake, and their room for private data. As on RoCE, shorter data is padded with zeros. */
enum HandshakeMessage {
    CONNECT(56, 180),
    ACCEPT(Frame.MAX_PRIVATE_BYTES, 136),
    REJECT(148, 136);

    private final int connectedBytes;
    private final int datagramBytes;

    HandshakeMessage(int connectedBytes, int datagramBytes) {
        this.connectedBytes = connectedBytes;
        this.datagramBytes = datagramBytes;
    }

    int size(boolean forDatagrams) {
        return forDatagrams ? datagramBytes : connectedBytes;
    }

    /** Copies the caller's bytes, and pads them. */
    ByteBuffer read(boolean forDatagrams, long data, int length) {
        ErrnoException.unlessValid(length <= size(forDatagrams));
        return ByteBuffer.allocate(size(forDatagrams))
                .put(0, Memory.at(data, length).toArray(JAVA_BYTE));
    }

    /** Checks the length of what a peer sent. */
    void check(boolean forDatagrams, ByteBuffer data) {
        ProtocolViolation.unless(data.remaining() <= size(forDatagrams), "private data is too long for its message");
    }
}
