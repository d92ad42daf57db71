package io.github.verbs4j.cm;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.time.Duration;

/**
 * A peer that is waiting for an answer ({@code RDMA_CM_EVENT_CONNECT_REQUEST}). Make a queue pair, post its receives,
 * and accept; or reject. A peer that has given up meanwhile makes those steps throw {@link ConnectionException}.
 *
 * <p>Thread-safe. Closing an unanswered request rejects it and closes its queue pair. After {@link #accept} the
 * {@link Connection} owns both, and closing the request does nothing.
 */
public final class ConnectRequest implements PendingConnection {
    private final Handshake handshake;
    private final ConnParam param;

    ConnectRequest(CmId id, ConnParam param) {
        handshake = new Handshake(id, Call.RDMA_ACCEPT);
        this.param = param;
    }

    /** Returns the request's own id. */
    @Override
    public CmId id() {
        return handshake.id;
    }

    /**
     * Returns what the peer sent. Its initiatorDepth and responderResources are swapped, so they read as this side's.
     */
    public ConnParam peerParam() {
        return param;
    }

    /** Returns a copy of the peer's private data, perhaps padded with zeros. */
    public byte[] peerPrivateData() {
        return param.privateData();
    }

    /** Makes the connection's queue pair ({@code rdma_create_qp}). Receives can be posted before it connects. */
    @Override
    public QueuePair createQueuePair(ProtectionDomain domain, QueuePairSpec spec) {
        return handshake.createQueuePair(domain, spec);
    }

    /**
     * Accepts with the default parameters, and waits up to 30 seconds for the connection.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Connection accept() throws InterruptedException {
        return accept(ConnParam.DEFAULTS);
    }

    /**
     * Accepts, and waits up to 30 seconds for the connection.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Connection accept(ConnParam reply) throws InterruptedException {
        return accept(reply, Waits.DEFAULT_TIMEOUT);
    }

    /**
     * Accepts, and waits for the connection ({@code rdma_accept}). If the wait fails, the request and its queue pair
     * are closed.
     *
     * @throws ConnectionException if the peer has given up or does not confirm in time
     * @throws InterruptedException if the thread is interrupted
     */
    public Connection accept(ConnParam reply, Duration timeout) throws InterruptedException {
        handshake.requireDatagrams(false, "answer");
        return handshake.establish(reply, timeout);
    }

    /**
     * Tells a peer that looks up a datagram service where to send: to this request's queue pair, or else to the
     * {@code qpNum} of the reply ({@code rdma_accept}). That queue pair lasts until the request is closed.
     */
    public void answer(ConnParam reply) {
        handshake.requireDatagrams(true, "accept");
        id().accept(reply);
    }

    /** Rejects with no data. */
    public void reject() {
        reject(new byte[0]);
    }

    /**
     * Rejects, and closes the request and its queue pair ({@code rdma_reject}). InfiniBand and RoCE carry up to 148
     * bytes, which the peer finds in {@link ConnectionException#privateData()}.
     */
    public void reject(byte[] privateData) {
        if (id().node.failure() == null) {
            id().reject(privateData);
        }
        close();
    }

    @Override
    public boolean isOpen() {
        return handshake.isOpen();
    }

    /** Rejects the request if it is unanswered, and closes its id unless a connection has taken that over. */
    @Override
    public void close() {
        handshake.closeUnlessConnected();
    }

    @Override
    public String toString() {
        return "ConnectRequest[from " + handshake.peer() + ", " + id().describeState() + "]";
    }
}
