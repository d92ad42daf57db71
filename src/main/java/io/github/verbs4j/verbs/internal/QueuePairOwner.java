package io.github.verbs4j.verbs.internal;

import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.QueuePairType;
import java.lang.foreign.MemorySegment;

/** A connection id, as its queue pair sees it: librdmacm makes, moves and destroys that queue pair. */
public interface QueuePairOwner {
    /** The queue pair, as its connection id sees it. */
    interface Owned {
        /** The connection manager has brought the queue pair to ready-to-send, with this many reads allowed in flight. */
        void connected(int initiatorDepth);

        /** The connection manager has put the queue pair in the error state. */
        void disconnected();

        /** Whether the device says that it is in the error state, although nobody put it there. */
        boolean hasFailed();
    }

    Node node();

    QueuePairType type();

    /** The {@code ibv_context} that the id is tied to. */
    long context();

    int port();

    /** Takes an {@code ibv_qp_init_attr_ex} and returns the {@code ibv_qp}. */
    MemorySegment createQueuePair(MemorySegment attributes);

    /** Waits until no other thread is inside a call of librdmacm that may be moving the queue pair. */
    void awaitCalls();

    void adopt(Owned queuePair);

    /** The queue pair has failed, alone or with its device. The caller holds no guard. */
    void failed(boolean withDevice, String detail);

    void destroyQueuePair();
}
