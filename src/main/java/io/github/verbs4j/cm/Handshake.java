package io.github.verbs4j.cm;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairType;
import java.time.Duration;

/** What a {@link Connector} and a {@link ConnectRequest} share: an id that is theirs until it is connected. */
final class Handshake {
    final CmId id;
    private final Call call;
    private volatile boolean handedOver;

    /** The call is {@code rdma_connect} or {@code rdma_accept}. */
    Handshake(CmId id, Call call) {
        this.id = id;
        this.call = call;
        id.node.role = (call == Call.RDMA_CONNECT ? "the connector to " : "the request from ") + peer();
    }

    String peer() {
        return Addresses.format(id.node.binding().peer());
    }

    QueuePair createQueuePair(ProtectionDomain domain, QueuePairSpec spec) {
        Waits.throwIfFailed(id, call, peer());
        return id.createQueuePair(domain, spec);
    }

    void requireDatagrams(boolean expected, String instead) {
        if ((id.node.type == QueuePairType.UD) != expected) {
            throw new IllegalStateException(
                    id.node + (expected ? " is for connections" : " is for datagrams") + "; call " + instead);
        }
    }

    Connection establish(ConnParam param, Duration timeout) throws InterruptedException {
        id.node.requireOpen();
        QueuePair queuePair = id.queuePair()
                .orElseThrow(
                        () -> new IllegalStateException(id.node + " has no queue pair; call createQueuePair first"));
        RawEvent event = exchange(param, timeout, true);
        handedOver = true;
        return new Connection(id, queuePair, event.param());
    }

    /** Once the call has been made, any failure closes the id, so that no late answer can complete it. */
    RawEvent exchange(ConnParam param, Duration timeout, boolean needsQueuePair) throws InterruptedException {
        Deadline deadline = Deadline.after(timeout);
        Signal.checkInterrupt();
        Waits.throwIfFailed(id, call, peer());
        if (call == Call.RDMA_CONNECT) {
            id.connect(param);
        } else {
            id.accept(param);
        }
        try {
            return Waits.await(id, call, peer(), deadline, () -> {
                RawEvent established = id.node.established();
                if (established == null && needsQueuePair && !id.node.queuePair.exists()) {
                    throw id.node.queuePair.missing();
                }
                return established;
            });
        } catch (InterruptedException | RuntimeException e) {
            CloseStack.undoAfter(e, id::close);
            throw e;
        }
    }

    boolean isOpen() {
        return !handedOver && id.isOpen();
    }

    void closeUnlessConnected() {
        if (!handedOver) {
            id.close();
        }
    }
}
