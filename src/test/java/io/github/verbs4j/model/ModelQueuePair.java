package io.github.verbs4j.model;

import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import java.util.ArrayDeque;
import java.util.Deque;

/** The model of a queue pair: its state, its peer, and the completions that are still expected from it. */
final class ModelQueuePair extends ModelResource {
    final QueuePairType type;
    final int number;
    final ModelResource sendCq;
    final ModelResource receiveCq;
    /** Where its receives are posted: the queue pair itself, or its shared receive queue. */
    final ModelResource inbox;

    final Deque<Due> sendsDue = new ArrayDeque<>();
    final Deque<Due> receivesDue = new ArrayDeque<>();

    QueuePairState state = QueuePairState.RESET;
    QueuePairState stateChecked;
    /**
     * Connected or activated, and not since disconnected, drained or reset. A failed request ends that only for a
     * connection.
     */
    boolean inService;

    ModelQueuePair peer;

    /** A completion that must come. A null operation and a negative length are not checked. */
    record Due(long id, CompletionStatus status, Operation operation, int length, Integer immediate) {
        static Due failure(long id, CompletionStatus status) {
            return new Due(id, status, null, -1, null);
        }
    }

    /** The shared receive queue and the id may be null. */
    ModelQueuePair(
            QueuePair created,
            ModelResource domain,
            ModelResource sendCq,
            ModelResource receiveCq,
            ModelResource srq,
            ModelResource id) {
        super(ResourceType.QP, created, domain, sendCq, receiveCq, srq, id);
        this.sendCq = sendCq;
        this.receiveCq = receiveCq;
        type = created.spec().type();
        number = created.number();
        inbox = srq == null ? this : srq;
        if (id != null) {
            id.keeps.add(this);
        }
    }

    QueuePair real() {
        return as(QueuePair.class);
    }

    boolean isManaged() {
        return parent(ResourceType.CM_ID) != null;
    }

    boolean isReady() {
        return open && state == QueuePairState.READY_TO_SEND;
    }

    void start(ModelQueuePair other) {
        state = QueuePairState.READY_TO_SEND;
        inService = true;
        peer = other;
    }

    /** Its own receives are flushed, and those of a shared queue stay. */
    void fail() {
        state = QueuePairState.ERROR;
        while (!receives.isEmpty()) {
            receivesDue.add(Due.failure(receives.remove().id(), CompletionStatus.FLUSHED));
        }
    }

    void stop() {
        fail();
        inService = false;
    }

    void reset() {
        state = QueuePairState.RESET;
        inService = false;
        receives.clear();
        if (peer != null && equals(peer.peer)) {
            peer.peer = null;
        }
        peer = null;
    }

    @Override
    void closed() {
        stop();
        if (isManaged()) {
            peer.stop();
        }
    }
}
