package io.github.verbs4j.socket.internal;

import io.github.verbs4j.verbs.RemoteRegion;

/** How the protocol sends. Each call is one message, and messages complete in order. */
interface Wire {
    /** How many messages may be in flight. */
    int DEPTH = 64;

    /** The id of a message whose completion is not wanted. Any other is positive. */
    long UNSIGNALED = 0;

    /** Writes bytes of the send ring into a grant, and announces them. */
    void sendData(long id, int ringOffset, int length, RemoteRegion grant, long grantOffset);

    /** Writes a grant of part of the receive ring into a slot of the peer's table, and sends a credit message. */
    void sendGrant(long id, int message, long slot, int ringOffset, int length);

    void sendMessage(long id, int message);

    /** Writes no bytes. The peer's device acknowledges that, and its program sees nothing. */
    void sendProbe(long id);
}
