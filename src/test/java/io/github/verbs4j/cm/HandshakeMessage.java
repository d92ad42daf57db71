package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.IWARP;

import io.github.verbs4j.testing.Deviation;
import java.util.Arrays;

/** The private data that each message of a connection's handshake carries, on the transport under test. */
enum HandshakeMessage {
    CONNECT(56),
    ACCEPT(196),
    REJECT(148);

    private final int infinibandLimit;

    HandshakeMessage(int infinibandLimit) {
        this.infinibandLimit = infinibandLimit;
    }

    int limit() {
        return IWARP.isPresent() ? (Deviation.SHORTER_PRIVATE_DATA.applies() ? 251 : 252) : infinibandLimit;
    }

    /** What an error says of the limit. More than 252 bytes fit no transport, so that error names each one's. */
    String limitText() {
        return (limit() == 252 ? "iWARP " : "at most ") + limit();
    }

    /** InfiniBand and RoCE fill the message with zeros, and iWARP delivers exactly what was sent. */
    byte[] asReceived(byte... sent) {
        return IWARP.isPresent() ? sent : Arrays.copyOf(sent, infinibandLimit);
    }
}
