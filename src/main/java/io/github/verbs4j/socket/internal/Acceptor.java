package io.github.verbs4j.socket.internal;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.internal.util.IpAddresses;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Transport;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * A listening socket whose methods never wait. As with TCP, a connection is complete before it is accepted. Those pin
 * memory, so the backlog limits them, and further requests wait unanswered, as a dropped SYN does.
 *
 * <p>Thread-safe.
 */
public final class Acceptor {
    public static final int DEFAULT_BACKLOG = 50;

    private static final int MOST_UNANSWERED = 4096;
    private static final int PORTS_TO_TRY = 16;
    private static final InetAddress IPV4_WILDCARD = InetAddress.ofLiteral("0.0.0.0");
    private static final InetAddress IPV6_WILDCARD = InetAddress.ofLiteral("::");

    private record Request(CmId id, Hello hello) {}

    private final StreamLoop loop;
    private final List<CmId> ids = new CopyOnWriteArrayList<>();
    private final int backlog;
    private final StreamOptions options;
    private final StreamLoop.Member member = new Events();
    private final SelectorThread.Timer timer;
    private final Object lock = new Object();

    private volatile Runnable observer = () -> {};
    private volatile boolean open = true;

    // Guarded by the lock. A connection passes through these three in turn.
    private final Deque<Request> unanswered = new ArrayDeque<>();
    private final Set<Stream> connecting = new HashSet<>();
    private final Deque<Stream> connected = new ArrayDeque<>();

    /** Why the latest request had to be refused, until an accept has reported it. */
    private @Nullable Failure shortage;

    private volatile @Nullable Failure failure;
    private boolean watched;

    private Acceptor(StreamLoop loop, int backlog, StreamOptions options) {
        this.loop = loop;
        this.backlog = backlog;
        this.options = options;
        timer = loop.connections.timer(member::maintain);
    }

    /** Listens on an address. Either wildcard takes both IPv4 and IPv6, and port 0 takes a free one. */
    public static Acceptor bind(Fabric fabric, InetSocketAddress address, int backlog, StreamOptions options)
            throws IOException {
        Require.range("backlog", backlog, 1, Integer.MAX_VALUE);
        StreamConnection.requireResolved(address);
        String action = "listen on " + IpAddresses.format(address);
        try {
            StreamLoop loop = StreamLoop.acquire(fabric);
            try {
                return bind(loop, address, backlog, options);
            } catch (VerbsException e) {
                throw new Failure(BindException::new, String.valueOf(e.getMessage()), e).toException();
            } finally {
                loop.release();
            }
        } catch (VerbsException | ClosedResourceException e) {
            throw Failure.local(action, e).toException();
        }
    }

    private static Acceptor bind(StreamLoop loop, InetSocketAddress address, int backlog, StreamOptions options) {
        for (int attempt = 1; ; attempt++) {
            Acceptor acceptor = new Acceptor(loop, backlog, options);
            loop.join(acceptor.member);
            try {
                acceptor.listen(address);
                return acceptor;
            } catch (RuntimeException | Error e) {
                acceptor.close();
                // The kernel picks a port without asking TCP, whose ports iWARP uses.
                if (!hasErrno(e, Errno.EADDRINUSE) || address.getPort() != 0 || attempt == PORTS_TO_TRY) {
                    throw e;
                }
            }
        }
    }

    private void listen(InetSocketAddress address) {
        if (!address.getAddress().isAnyLocalAddress()) {
            listen(newId(), address.getAddress(), address.getPort());
            return;
        }
        // iWARP gives an IPv6 id its IPv4 peers under mapped addresses, which the kernel then rejects.
        boolean separate = loop.fabric.devices().stream().anyMatch(device -> device.transport() == Transport.IWARP);
        if (separate) {
            listen(newId(), IPV4_WILDCARD, address.getPort());
        }
        CmId ipv6 = newId();
        try {
            listen(ipv6.ipv6Only(separate), IPV6_WILDCARD, (separate ? localAddress() : address).getPort());
        } catch (VerbsException e) {
            if (!hasErrno(e, Errno.EAFNOSUPPORT)) {
                throw e;
            }
            ids.remove(ipv6);
            ipv6.close();
            if (!separate) {
                listen(newId(), IPV4_WILDCARD, address.getPort());
            }
        }
    }

    private CmId newId() {
        CmId id = CmId.create(loop.events, PortSpace.TCP).attach(member);
        ids.add(id);
        return id;
    }

    private static void listen(CmId id, InetAddress host, int port) {
        id.bind(new InetSocketAddress(host, port)).listen(MOST_UNANSWERED);
    }

    private static boolean hasErrno(Throwable thrown, Errno errno) {
        return thrown instanceof VerbsException failure && failure.errno() == errno.code();
    }

    /** Sets what {@link #watch} calls. The rules of {@link Stream#observe} hold for it. */
    public void observe(Runnable onAcceptable) {
        observer = onAcceptable;
    }

    /** Returns true if an accept would give a stream or throw. If not, the observer is called once, when it would. */
    public boolean watch() {
        synchronized (lock) {
            watched = !isReady();
            return !watched;
        }
    }

    /**
     * Returns a connected stream, or null if there is none.
     *
     * @throws IOException also if a peer had to be refused for lack of resources. Unless {@link #isListening} is false,
     *     a later call can succeed.
     */
    public @Nullable Stream accept() throws IOException {
        synchronized (lock) {
            if (!open) {
                throw new ClosedChannelException();
            }
            Stream next = connected.poll();
            if (next != null) {
                admitLater();
                return next;
            }
            Failure why = failure == null ? shortage : failure;
            shortage = null;
            if (why != null) {
                throw why.toException();
            }
            return null;
        }
    }

    public InetSocketAddress localAddress() {
        return ids.getFirst().localAddress().orElseThrow();
    }

    /** True until {@link #close}. */
    public boolean isOpen() {
        return open;
    }

    /** False once it is closed, or its device or fabric is gone. */
    public boolean isListening() {
        return open && failure == null;
    }

    /** Frees the port, and resets the connections that were not accepted. Repeatable. */
    public void close() {
        List<Stream> streams = new ArrayList<>();
        List<Request> requests;
        synchronized (lock) {
            open = false;
            streams.addAll(connecting);
            streams.addAll(connected);
            requests = List.copyOf(unanswered);
            connecting.clear();
            connected.clear();
            unanswered.clear();
        }
        notifyObserver();
        timer.cancel();
        streams.forEach(Stream::abort);
        requests.forEach(request -> StreamLoop.closeOrLog(request.id));
        ids.forEach(StreamLoop::closeOrLog);
        loop.leave(member);
    }

    @Override
    public String toString() {
        return IpAddresses.format(localAddress()) + (open ? "" : ", closed");
    }

    private boolean isReady() {
        return !open || !connected.isEmpty() || shortage != null || failure != null;
    }

    /** Follows each change that can make the acceptor ready. */
    private void notifyObserver() {
        synchronized (lock) {
            if (!watched || !isReady()) {
                return;
            }
            watched = false;
        }
        try {
            observer.run();
        } catch (Error e) {
            synchronized (lock) {
                watched = true;
            }
            throw e;
        }
    }

    private void admitLater() {
        if (!unanswered.isEmpty()) {
            timer.runWithin(0);
        }
    }

    private void onRequest(CmId incoming, byte[] privateData) {
        Refusal refusal;
        try {
            if (enqueue(new Request(incoming, Hello.parse(privateData)))) {
                return;
            }
            refusal = Refusal.BACKLOG_FULL;
        } catch (ProtocolException e) {
            Log.LOGGER.debug("Rejecting {}, which does not follow the rsockets protocol: {}", incoming, e.getMessage());
            refusal = Refusal.OTHER_PROTOCOL;
        }
        if (open) {
            refusal.send(incoming);
        }
        StreamLoop.closeOrLog(incoming);
    }

    private boolean enqueue(Request request) {
        synchronized (lock) {
            return open && unanswered.size() < MOST_UNANSWERED && unanswered.add(request);
        }
    }

    /** Answers one request, if the backlog has room. The next has to wait its turn with the thread's other work. */
    private void admit() {
        Request request;
        Stream stream;
        synchronized (lock) {
            request = connecting.size() + connected.size() < backlog ? unanswered.peek() : null;
            if (request == null) {
                return;
            }
            // In an order that loses nothing if the heap is full.
            stream = new Stream(loop, request.id, request.id.peerAddress().orElseThrow(), options);
            stream.observe(_ -> onHandshakeEnded(stream));
            stream.watch(Stream.CONNECTED);
            stream.connection().join();
            connecting.add(stream);
            unanswered.remove();
            admitLater();
        }
        Failure lacking = stream.connection().accept(request.hello);
        if (lacking != null) {
            synchronized (lock) {
                shortage = lacking;
            }
            notifyObserver();
        }
    }

    private void onHandshakeEnded(Stream stream) {
        boolean succeeded;
        try {
            succeeded = stream.finishConnect();
        } catch (IOException e) {
            succeeded = false;
            stream.abort();
        }
        synchronized (lock) {
            if (succeeded && connecting.contains(stream)) {
                connected.add(stream);
                stream.observe(_ -> {});
            }
            connecting.remove(stream);
            admitLater();
        }
        notifyObserver();
    }

    private void fail(Failure why) {
        synchronized (lock) {
            failure = failure == null ? why : failure;
        }
        notifyObserver();
    }

    private final class Events implements StreamLoop.Member {
        @Override
        public void onEvent(CmEvent event) {
            if (event instanceof CmEvent.ConnectRequested request) {
                onRequest(request.id(), request.param().privateData());
            }
            maintain();
        }

        @Override
        public void maintain() {
            if (ids.stream().anyMatch(id -> id.state() == CmId.State.FAILED)) {
                fail(new Failure(SocketException::new, "the device for " + Acceptor.this + " was removed", null));
            }
            admit();
            notifyObserver();
        }

        @Override
        public void onLoopEnded(Failure why) {
            fail(why);
        }
    }
}
