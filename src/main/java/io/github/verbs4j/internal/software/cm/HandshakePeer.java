package io.github.verbs4j.internal.software.cm;

import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.wire.HandshakeParams;
import java.nio.ByteBuffer;

/** The other side of a handshake, in this process or another. Each method tells it what this side has done. */
interface HandshakePeer {
    /** {@code portAddress} is where this side takes datagrams. */
    void accepted(HandshakeParams params, int portAddress);

    void established();

    void rejected(int reason, ByteBuffer data);

    void disconnected();

    /** This side's queue pair is about to carry the connection. */
    default void attach(SoftQp queuePair) {}
}
