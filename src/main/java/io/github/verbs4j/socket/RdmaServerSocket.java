package io.github.verbs4j.socket;

import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.socket.internal.Acceptor;
import io.github.verbs4j.socket.internal.CloseHook;
import io.github.verbs4j.socket.internal.Stream;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.lang.ref.Reference;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.Channel;
import java.time.Duration;

/**
 * Listens for {@link RdmaSocket}s and other rsockets ({@code rlisten} and {@code raccept}). A peer that speaks another
 * protocol is rejected, and never shows here. The port is the connection manager's own, except on iWARP and the software
 * fabric, which use TCP's.
 *
 * <p>Thread-safe. Closing it, or dropping it, resets the connections that nobody has accepted. Accepted ones live on.
 */
public final class RdmaServerSocket implements Channel {
    private final Fabric fabric;
    private final Acceptor acceptor;
    private final SocketSpec spec;
    private final Signal acceptable = new Signal();
    private final CloseHook dropped;

    private RdmaServerSocket(Fabric fabric, Acceptor acceptor, SocketSpec spec) {
        this.spec = spec;
        this.fabric = fabric;
        this.acceptor = acceptor;
        acceptor.observe(acceptable::raise);
        dropped = CloseHook.afterDropping(fabric, this, acceptor::isOpen, acceptor::close);
    }

    /**
     * As {@link #bind(Fabric, InetSocketAddress, SocketSpec)}, with the default settings.
     *
     * @throws IOException if it cannot listen there
     */
    public static RdmaServerSocket bind(Fabric fabric, InetSocketAddress address) throws IOException {
        return bind(fabric, address, SocketSpec.DEFAULTS);
    }

    /**
     * Listens on an address of an RDMA interface. Either wildcard address stands for all of them, both IPv4 and IPv6. Port
     * 0 takes a free one.
     *
     * @throws java.net.BindException if the port is taken, or no RDMA device has the address
     * @throws java.net.UnknownHostException if the address is unresolved
     * @throws IOException if it cannot listen there
     */
    public static RdmaServerSocket bind(Fabric fabric, InetSocketAddress address, SocketSpec spec) throws IOException {
        return new RdmaServerSocket(fabric, Acceptor.bind(fabric, address, spec.backlog(), spec.options), spec);
    }

    /**
     * As {@link #accept(Duration)}, with no timeout.
     *
     * @throws IOException if this socket is closed, or a peer had to be refused
     */
    public RdmaSocket accept() throws IOException {
        return accept(Deadline.NEVER);
    }

    /**
     * Waits up to a timeout for the next connection. A timeout of zero does not wait.
     *
     * @throws SocketTimeoutException if the timeout passes
     * @throws java.net.SocketException if a peer had to be refused, as for lack of locked memory. A later call can succeed.
     *     It is also thrown if the device or the fabric is gone, and this socket is then closed.
     * @throws java.nio.channels.ClosedChannelException if this socket is closed, which an interrupt does too
     * @throws IOException if this socket is closed, or a peer had to be refused
     */
    public RdmaSocket accept(Duration timeout) throws IOException {
        return accept(Deadline.after(timeout));
    }

    private RdmaSocket accept(Deadline deadline) throws IOException {
        try {
            while (true) {
                long ticket = acceptable.ticket();
                Stream stream = acceptor.accept();
                if (stream != null) {
                    return new RdmaSocket(fabric, stream, spec);
                }
                if (!acceptor.watch() && !acceptable.await(ticket, deadline)) {
                    throw new SocketTimeoutException("Accept timed out after " + deadline + " (" + acceptor + ")");
                }
                if (!acceptor.isOpen()) {
                    throw new AsynchronousCloseException();
                }
            }
        } catch (InterruptedException e) {
            throw Direction.interrupted(this::close);
        } catch (IOException e) {
            if (!acceptor.isListening()) {
                // So that a loop which goes on while the socket is open comes to an end.
                close();
            }
            throw e;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Returns the address and port, with the one that was chosen for port 0. */
    public InetSocketAddress localAddress() {
        return acceptor.localAddress();
    }

    @Override
    public boolean isOpen() {
        return acceptor.isOpen();
    }

    /** Stops listening, and frees the port. Repeatable. */
    @Override
    public void close() {
        dropped.cancel();
        acceptor.close();
    }

    @Override
    public String toString() {
        return "RdmaServerSocket[" + acceptor + "]";
    }
}
