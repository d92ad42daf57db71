package io.github.verbs4j.internal.software.wire;

import java.net.InetSocketAddress;

/** An ordered stream of frames to and from another process. No method calls the handler, blocks or fails. */
public interface PeerLink {
    /**
     * The most that a requester may have unanswered, counting each fragment's bytes and the overhead of two frames.
     * This bounds what either side must queue, so neither ever has to stop reading.
     */
    int WINDOW_BYTES = 272 << 10;

    /** Why a link ended other than by {@link #close}. */
    enum Loss {
        CLOSED,
        VIOLATION,
        STALLED
    }

    /** Receives a link's frames, and learns of its loss. */
    interface Handler {
        /** May throw {@link ProtocolViolation}. */
        void receive(Frame frame);

        /** Whether a frame is due from the peer, so that silence means it has stalled. */
        boolean awaitsPeer();

        /** The listener is full, and is about to drop this link. A frame that is sent now tells the peer why. */
        default void turnAway() {}

        void lost(Loss loss);
    }

    InetSocketAddress localAddress();

    InetSocketAddress peerAddress();

    /** Queues a frame, unless the peer has left too many unread. */
    boolean offer(Frame frame);

    /** Sends what is queued, as far as the socket takes it now, and the rest later. */
    void flush();

    /** Queues and flushes one of the few frames of a handshake. */
    void send(Frame frame);

    /** Marks an accepted link as having made a valid request. From then on it may idle without being dropped. */
    void markInUse();

    /** Ends the link once the queued frames are sent. The handler is not called again. */
    void close();
}
