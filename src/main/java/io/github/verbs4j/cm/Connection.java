package io.github.verbs4j.cm;

import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.RdmaResource;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * An established connection. When either side disconnects, both queue pairs go to the error state, and their
 * outstanding requests complete as flushed.
 *
 * <p>Thread-safe. Closing it disconnects and closes its queue pair, but not that queue pair's domain, regions or
 * completion queues. If it is dropped unclosed, it stays up while that domain is reachable.
 */
public final class Connection implements RdmaResource {
    private final CmId id;
    private final QueuePair queuePair;
    private final ConnParam peerParam;

    Connection(CmId id, QueuePair queuePair, ConnParam peerParam) {
        this.id = id;
        this.queuePair = queuePair;
        this.peerParam = peerParam;
        id.node.role = "the connection to " + Addresses.format(id.node.binding().peer());
    }

    /** Returns the id beneath the connection. */
    public CmId id() {
        return id;
    }

    /** Returns the queue pair that carries the traffic. */
    public QueuePair queuePair() {
        return queuePair;
    }

    /**
     * Returns what the peer sent. Its initiatorDepth and responderResources are swapped, so they read as this side's.
     */
    public ConnParam peerParam() {
        return peerParam;
    }

    /** Returns a copy of the peer's private data, perhaps padded with zeros. */
    public byte[] peerPrivateData() {
        return peerParam.privateData();
    }

    /** Returns this side's address. */
    public InetSocketAddress localAddress() {
        return Addresses.requireIp(id.node.binding().local());
    }

    /** Returns the peer's address. */
    public InetSocketAddress peerAddress() {
        return Addresses.requireIp(id.node.binding().peer());
    }

    /**
     * Returns whether the connection has not ended. A peer that vanishes silently shows only when a request fails, and
     * a failed request counts once its completion has been polled.
     */
    public boolean isConnected() {
        return id.isOpen() && id.state() == CmId.State.CONNECTED && id.node.ending.cause() == null;
    }

    /**
     * Returns a future of the connection's end, which closing it brings about too. It never completes exceptionally, and
     * is already complete if the connection has ended. Otherwise its callbacks run on a virtual thread of their own, and
     * it keeps what they refer to reachable until then. Each call gives a new future, so cancelling one affects no
     * other; to poll, use {@link #isConnected()}.
     *
     * <p>If the id is on an {@link EventChannel}, a peer's disconnect shows only as that channel's events are taken.
     */
    public CompletableFuture<ConnectionEnd> ended() {
        return id.node.ending.future();
    }

    /** Ends the connection, and leaves the queue pair open for its flushed completions ({@code rdma_disconnect}). Repeatable. */
    public void disconnect() {
        id.disconnect();
    }

    /**
     * Waits until either side has disconnected.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public void awaitDisconnect() throws InterruptedException {
        await(Deadline.NEVER);
    }

    /**
     * Waits up to a timeout until either side has disconnected, and returns whether one has.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public boolean awaitDisconnect(Duration timeout) throws InterruptedException {
        return await(Deadline.after(timeout));
    }

    private boolean await(Deadline deadline) throws InterruptedException {
        // A state that changed because this side is closing is reported as the close.
        return Waits.until(id, deadline, () -> id.state() == CmId.State.CONNECTED || !id.isOpen() ? null : this)
                != null;
    }

    /** Returns whether the connection has not been closed, connected or not. */
    @Override
    public boolean isOpen() {
        return id.isOpen();
    }

    /** Disconnects, and closes the queue pair and the id. */
    @Override
    public void close() {
        id.close();
    }

    @Override
    public String toString() {
        return "Connection[" + Addresses.format(id.node.binding().local()) + " to "
                + Addresses.format(id.node.binding().peer()) + ", " + id.describeState() + ", QP " + queuePair.number()
                + "]";
    }
}
