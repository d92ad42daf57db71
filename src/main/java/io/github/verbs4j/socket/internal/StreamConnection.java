package io.github.verbs4j.socket.internal;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.IpAddresses;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A stream's dealings with the connection manager: the handshake, the disconnect, and freeing the resources. Those can
 * block, so they run on the connection thread, and never under the stream's lock.
 */
final class StreamConnection implements StreamLoop.Member {
    /** What a stream's state calls for. */
    enum Need {
        NOTHING,
        DISCONNECT,
        RELEASE
    }

    private static final Duration RESOLVE_TIMEOUT = Duration.ofSeconds(30);

    private final StreamState stream;
    private final StreamLoop loop;
    private final CmId id;
    private final String peer;
    private final StreamOptions options;
    private final Deadline handshakeEnd;
    private final SelectorThread.Timer timer;

    private volatile @Nullable QueuePairWire wire;

    // Only for the connection thread.
    private @Nullable Hello request;
    private boolean established;

    StreamConnection(StreamState stream, StreamLoop loop, CmId id, String peer, StreamOptions options) {
        this.stream = stream;
        this.loop = loop;
        this.id = id;
        this.peer = peer;
        this.options = options;
        handshakeEnd = options.connectTimeout().isZero() ? Deadline.NEVER : Deadline.after(options.connectTimeout());
        timer = loop.connections.timer(this::maintain);
    }

    static Stream connect(
            Fabric fabric, InetSocketAddress remote, @Nullable InetSocketAddress local, StreamOptions options)
            throws IOException {
        requireResolved(remote);
        if (local != null) {
            requireResolved(local);
        }
        try {
            StreamLoop loop = StreamLoop.acquire(fabric);
            try {
                return connect(loop, remote, local, options);
            } finally {
                loop.release();
            }
        } catch (VerbsException | ClosedResourceException e) {
            throw Failure.local("connect to " + IpAddresses.format(remote), e).toException();
        }
    }

    private static Stream connect(
            StreamLoop loop, InetSocketAddress remote, @Nullable InetSocketAddress local, StreamOptions options)
            throws IOException {
        CmId id = CmId.create(loop.events, PortSpace.TCP);
        try {
            if (local != null) {
                id.bind(local);
            }
        } catch (VerbsException e) {
            id.close();
            throw new Failure(BindException::new, String.valueOf(e.getMessage()), e).toException();
        }
        Stream stream = new Stream(loop, id, remote, options);
        stream.connection().join();
        try {
            id.resolveAddress(remote, RESOLVE_TIMEOUT);
        } catch (RuntimeException | Error e) {
            stream.abort();
            throw e;
        }
        return stream;
    }

    static void requireResolved(InetSocketAddress address) throws UnknownHostException {
        if (address.isUnresolved()) {
            throw new UnknownHostException("the host name \"" + address.getHostString()
                    + "\" is not resolved; check its spelling, or give an IP address");
        }
    }

    /** From now on the connection ends by itself, at the latest when its handshake times out. */
    void join() {
        id.attach(this);
        loop.join(this);
        timer.runWithin(handshakeEnd.remainingNanos());
    }

    /** Accepts a request. Returns null, or else why this side lacks the means, which is not the peer's fault. */
    @Nullable
    Failure accept(Hello hello) {
        request = hello;
        try {
            id.accept(createWire());
            return null;
        } catch (RuntimeException | OutOfMemoryError e) {
            Failure why = Failure.local("accept " + peer, e);
            // Once there is a wire, what can go wrong is that the peer has given up.
            boolean local = wire == null && !(e instanceof ConnectionException);
            if (local) {
                Refusal.NO_RESOURCES.send(id);
            }
            stream.onFailed(why);
            return local ? why : null;
        }
    }

    private ConnParam createWire() {
        QueuePairWire created = new QueuePairWire(id, loop.channelOf(id.context()), options);
        wire = created;
        loop.streams.put(created.queue, stream);
        return ConnParam.builder().privateData(created.hello().toBytes()).build();
    }

    @Override
    public void onEvent(CmEvent event) {
        try {
            if (established) {
                onEventWhenEstablished(event);
            } else if (stream.isOpen() && !handshakeEnd.hasExpired()) {
                onHandshakeEvent(event);
            }
        } catch (ProtocolException e) {
            stream.onFailed(Failure.violation(peer, e.getMessage()));
        } catch (RuntimeException | OutOfMemoryError e) {
            stream.onFailed(Failure.local("connect to " + peer, e));
        }
        maintain();
    }

    private void onHandshakeEvent(CmEvent event) throws ProtocolException {
        switch (event) {
            case CmEvent.AddressResolved _ -> id.resolveRoute(RESOLVE_TIMEOUT);
            case CmEvent.RouteResolved _ -> id.connect(createWire());
            case CmEvent.Established up -> {
                Hello hello = request == null ? Hello.parse(up.param().privateData()) : request;
                established = true;
                stream.onEstablished(requireNonNull(wire), hello, request == null);
            }
            default -> {
                Failure why = Failure.ofHandshake(event, peer);
                if (why != null) {
                    stream.onFailed(why);
                }
            }
        }
    }

    private void onEventWhenEstablished(CmEvent event) {
        if (event instanceof CmEvent.DeviceRemoved) {
            stream.onFailed(Failure.reset("the device for " + peer + " was removed", null));
        }
    }

    void maintainWithin(long nanos) {
        timer.runWithin(nanos);
    }

    /** It goes by the id's state and not by its events, so that a lost event cannot leave a reader waiting. */
    @Override
    public void maintain() {
        if (loop.hasEnded()) {
            // A disconnect now could reach a stream of the same fabric first, which would then blame its peer.
            return;
        }
        CmId.State state = id.state();
        if (established && state != CmId.State.CONNECTED) {
            stream.onFailed(Failure.endedBy(peer));
        } else if (!established && handshakeEnd.hasExpired()) {
            stream.onFailed(Failure.timedOut(peer + " did not answer", options.connectTimeout()));
        } else if (!established) {
            timer.runWithin(handshakeEnd.remainingNanos());
        }
        switch (stream.onTimer()) {
            case RELEASE -> release();
            case DISCONNECT -> disconnect();
            case NOTHING -> {}
        }
    }

    private void disconnect() {
        try {
            if (id.state() == CmId.State.CONNECTED) {
                id.disconnect();
            }
        } catch (ClosedResourceException e) {
            // The fabric is closing, which disconnects too.
        }
    }

    private void release() {
        timer.cancel();
        QueuePairWire made = wire;
        // The kernel holds an iWARP id until its connect is answered. Closing it now would stall this thread that long.
        boolean unanswered = made != null && made.iwarp && request == null && id.state() == CmId.State.CONNECTING;
        if (!unanswered) {
            StreamLoop.closeOrLog(id);
            if (made != null) {
                loop.streams.remove(made.queue);
                try {
                    made.close();
                } catch (VerbsException e) {
                    Log.LOGGER.error("Freeing the connection to {} failed", peer, e);
                }
            }
            loop.leave(this);
        }
        stream.onDetached(null);
    }

    @Override
    public void onLoopEnded(Failure why) {
        stream.onDetached(why);
    }

    @Override
    public void freeRemains() {
        release();
    }

    boolean uses(CompletionChannel channel) {
        QueuePairWire made = wire;
        return made != null && made.channel.equals(channel);
    }

    @Nullable
    InetSocketAddress localAddress() {
        return id.localAddress().orElse(null);
    }
}
