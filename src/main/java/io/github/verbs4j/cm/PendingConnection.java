package io.github.verbs4j.cm;

import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RdmaResource;
import java.net.InetSocketAddress;

/**
 * Either end of a connection that is not yet established: the client's {@link Connector} or the server's
 * {@link ConnectRequest}. Both ends make a queue pair and post its receives first, so one method can do that for both.
 *
 * <p>Thread-safe. It owns its id and queue pair until a {@link Connection} takes them over.
 */
public sealed interface PendingConnection extends RdmaResource permits Connector, ConnectRequest {
    /** Returns this end's id ({@code struct rdma_cm_id}). */
    CmId id();

    /** Returns the device that reaches the peer. The queue pair's domain and completion queues must come from it. */
    default Context context() {
        return id().context();
    }

    /** Returns this end's address. */
    default InetSocketAddress localAddress() {
        return Addresses.requireIp(id().node.binding().local());
    }

    /** Returns the other end's address. */
    default InetSocketAddress peerAddress() {
        return Addresses.requireIp(id().node.binding().peer());
    }

    /** Makes the connection's queue pair ({@code rdma_create_qp}). Receives can be posted before it connects. */
    QueuePair createQueuePair(ProtectionDomain domain, QueuePairSpec spec);

    /** Returns whether this still owns an open id: false once it is closed, or a {@link Connection} has taken over. */
    @Override
    boolean isOpen();
}
