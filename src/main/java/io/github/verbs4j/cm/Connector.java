package io.github.verbs4j.cm;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * A route to a server, over which one connection can be made or one datagram service looked up
 * ({@code rdma_create_ep}). Make a queue pair, post its receives, and connect.
 *
 * <p>Thread-safe. Closing it before it has connected cancels a wait and closes its queue pair. After {@link #connect}
 * the {@link Connection} owns both, and closing the connector does nothing.
 */
public final class Connector implements PendingConnection {
    private static final Duration ONE_ATTEMPT = Duration.ofSeconds(2);

    private final Handshake handshake;

    private Connector(CmId id) {
        handshake = new Handshake(id, Call.RDMA_CONNECT);
    }

    /**
     * Finds the device and route for a reliable connection to a server, within 30 seconds.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public static Connector resolve(Fabric fabric, InetSocketAddress server) throws InterruptedException {
        return resolve(fabric, server, Waits.DEFAULT_TIMEOUT);
    }

    /**
     * Finds the device and route for a reliable connection to a server. A step that times out is tried again while
     * there is time.
     *
     * @throws ConnectionException if there is no route, or none is found in time
     * @throws InterruptedException if the thread is interrupted
     */
    public static Connector resolve(Fabric fabric, InetSocketAddress server, Duration timeout)
            throws InterruptedException {
        return resolve(CmId.create(fabric, PortSpace.TCP), server, timeout);
    }

    /**
     * As {@link #resolve(Fabric, InetSocketAddress, Duration)}, on a new or bound id of any port space and with any
     * options. The connector owns the id, and a failure closes it. Closing the id cancels the wait.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public static Connector resolve(CmId id, InetSocketAddress server, Duration timeout) throws InterruptedException {
        try {
            Deadline deadline = Deadline.after(timeout);
            String peer = Addresses.format(Addresses.requireResolved(server));
            Runnable resolveAddress = () -> id.resolveAddress(server, ONE_ATTEMPT);
            retry(id, Call.RDMA_RESOLVE_ADDR, peer, deadline, resolveAddress, CmId.State.ADDRESS_RESOLVED);
            Runnable resolveRoute = () -> id.resolveRoute(ONE_ATTEMPT);
            retry(id, Call.RDMA_RESOLVE_ROUTE, peer, deadline, resolveRoute, CmId.State.ROUTE_RESOLVED);
            return new Connector(id);
        } catch (InterruptedException | RuntimeException e) {
            CloseStack.undoAfter(e, id::close);
            throw e;
        }
    }

    private static void retry(CmId id, Call call, String peer, Deadline deadline, Runnable start, CmId.State goal)
            throws InterruptedException {
        while (true) {
            start.run();
            try {
                Waits.await(id, call, peer, deadline, () -> id.state() == goal ? id : null);
                return;
            } catch (ConnectionException e) {
                if (e.errno() != Errno.ETIMEDOUT.code() || deadline.hasExpired()) {
                    throw e;
                }
            }
        }
    }

    /** Returns the id that has the route. */
    @Override
    public CmId id() {
        return handshake.id;
    }

    /** Makes the connection's queue pair ({@code rdma_create_qp}). Receives can be posted before it connects. */
    @Override
    public QueuePair createQueuePair(ProtectionDomain domain, QueuePairSpec spec) {
        return handshake.createQueuePair(domain, spec);
    }

    /**
     * Connects with the default parameters, within 30 seconds.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Connection connect() throws InterruptedException {
        return connect(ConnParam.DEFAULTS);
    }

    /**
     * Connects within 30 seconds.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Connection connect(ConnParam param) throws InterruptedException {
        return connect(param, Waits.DEFAULT_TIMEOUT);
    }

    /**
     * Connects, and waits for the server to accept ({@code rdma_connect}). If the wait fails, the connector and its
     * queue pair are closed.
     *
     * @throws ConnectionException if nobody listens, the server rejects, or no answer comes in time
     * @throws InterruptedException if the thread is interrupted
     */
    public Connection connect(ConnParam param, Duration timeout) throws InterruptedException {
        handshake.requireDatagrams(false, "lookUp");
        return handshake.establish(param, timeout);
    }

    /**
     * Asks a datagram service where to send, on an id of the {@link PortSpace#UDP} port space ({@code rdma_connect}).
     * It needs no queue pair, and one that it has lasts until the connector is closed. If the wait fails, both are closed.
     *
     * @throws ConnectionException if nobody listens, the server rejects, or no answer comes in time
     * @throws InterruptedException if the thread is interrupted
     */
    public Destination lookUp(ConnParam param, Duration timeout) throws InterruptedException {
        handshake.requireDatagrams(true, "connect");
        return requireNonNull(handshake.exchange(param, timeout, false).destination());
    }

    @Override
    public boolean isOpen() {
        return handshake.isOpen();
    }

    /** Closes the id, unless a connection has taken it over. */
    @Override
    public void close() {
        handshake.closeUnlessConnected();
    }

    @Override
    public String toString() {
        return "Connector[to " + handshake.peer() + ", " + id().describeState() + "]";
    }
}
