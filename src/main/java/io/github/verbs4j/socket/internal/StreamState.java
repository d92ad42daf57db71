package io.github.verbs4j.socket.internal;

import static io.github.verbs4j.socket.internal.Stream.CLOSED;
import static io.github.verbs4j.socket.internal.Stream.CONNECTED;
import static io.github.verbs4j.socket.internal.Stream.ENDED;
import static io.github.verbs4j.socket.internal.Stream.READABLE;
import static io.github.verbs4j.socket.internal.Stream.WRITABLE;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.internal.util.Deadline;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.NotYetConnectedException;
import java.time.Duration;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Where a stream stands between its handshake and its release, and who is waiting for what. The shared threads call the
 * methods named {@code on...}, which take the lock. {@link Stream} calls the others with the lock held.
 */
final class StreamState {
    /** How long a stream's completions are left to its user, before the completion thread takes them. */
    private static final long IDLE_NANOS = 10_000_000;

    /** On iWARP a completion does not show that the peer has the bytes, so a close gives it this long to hang up. */
    private static final Duration IWARP_LINGER = Duration.ofSeconds(2);

    /** Created in advance, since the stack or the heap may be full when it is needed. */
    private static final Failure CALL_ABORTED =
            Failure.reset("an Error of the JVM interrupted a call on this socket", null);

    private enum Phase {
        CONNECTING,
        OPEN,
        DRAINING,
        /** The connection thread is to free the resources. */
        RELEASING,
        CLOSED
    }

    final StreamConnection connection;
    final String peer;

    volatile IntConsumer observer = _ -> {};

    // Written under the lock.
    volatile boolean inputShutDown;
    volatile boolean outputShutDown;
    volatile int receiveBytes;
    volatile int sendBytes;
    private volatile Phase phase = Phase.CONNECTING;

    private final Duration closeTimeout;
    private final SelectorThread.Timer idleTimer;

    /** Whether the user has polled since the idle timer last ran. A race only shifts a poll by one period. */
    private boolean polledByUser;

    // Guarded by the lock. The link is there from the end of the handshake until the release.
    private @Nullable Link link;
    private @Nullable Failure failure;
    private @Nullable Failure closeFailure;
    private boolean established;
    private boolean failureReported;
    private boolean detached;

    /** Set during each call. If it stays set, an Error has left the positions in the stream inconsistent. */
    private boolean callAborted;

    private int interest;
    private Duration keepAlive;

    /** When the next probe is due, or when a close gives up. */
    private Deadline deadline = Deadline.NEVER;

    /** On iWARP: whether the side that closed first is waiting for the other to hang up. */
    private boolean lingering;

    StreamState(StreamLoop loop, CmId id, String peer, StreamOptions options) {
        this.peer = peer;
        closeTimeout = options.closeTimeout();
        keepAlive = options.keepAlive();
        idleTimer = loop.completions.timer(this::onIdleTimer);
        connection = new StreamConnection(this, loop, id, peer, options);
    }

    /** Needs no lock. */
    boolean isOpen() {
        Phase current = phase;
        return current == Phase.CONNECTING || current == Phase.OPEN;
    }

    int watch(int states) {
        if (link != null && (ready() & states) == 0 && (states & (READABLE | WRITABLE)) != 0) {
            link.arm();
        }
        int ready = ready() & states;
        interest = ready == 0 ? interest | states : interest & ~ready;
        return ready;
    }

    boolean finishConnect() throws IOException {
        requireOpen();
        if (!established) {
            throwIfFailed();
        }
        return established;
    }

    Link connected() throws IOException {
        requireOpen();
        if (link == null) {
            throwIfFailed();
            throw new NotYetConnectedException();
        }
        return link;
    }

    private void requireOpen() throws ClosedChannelException {
        if (!isOpen()) {
            throw new ClosedChannelException();
        }
    }

    void throwIfFailed() throws IOException {
        if (failure != null) {
            failureReported = true;
            throw failure.toException();
        }
    }

    void pollForUser(Link current) {
        polledByUser = true;
        current.poll();
    }

    void keepAlive(Duration interval) {
        keepAlive = interval;
        if (phase == Phase.OPEN) {
            setDeadline(interval);
        }
    }

    void close() {
        if (phase == Phase.OPEN && link != null) {
            phase = Phase.DRAINING;
            link.protocol.close();
            setDeadline(closeTimeout);
            link.poll();
        } else if (phase != Phase.DRAINING) {
            release();
        }
    }

    void abort() {
        if (phase == Phase.DRAINING && link != null) {
            noteLoss(link.protocol, Failure.ABORTED);
        }
        release();
    }

    private void release() {
        link = null;
        if (detached) {
            phase = Phase.CLOSED;
        } else {
            phase = Phase.RELEASING;
            connection.maintainWithin(0);
        }
    }

    boolean finishClose() throws IOException {
        Failure lost = closeFailure;
        if (phase == Phase.CLOSED && lost != null) {
            closeFailure = null;
            throw lost.toException();
        }
        return phase == Phase.CLOSED;
    }

    void onEstablished(QueuePairWire wire, Hello hello, boolean client) {
        runLocked(() -> {
            if (phase != Phase.CONNECTING || failure != null) {
                return;
            }
            Link created = new Link(wire, hello, peer, this::fail);
            link = created;
            receiveBytes = wire.receiveBytes();
            sendBytes = wire.sendBytes();
            established = true;
            phase = Phase.OPEN;
            setDeadline(keepAlive);
            if (!client && wire.iwarp) {
                // iWARP's rule. A siw client that finds a message behind the handshake's reply fails its connect.
                created.protocol.awaitFirstMessage();
            }
            created.arm();
        });
    }

    /** A failure in the completion queue comes first, as it says more. */
    void onFailed(Failure why) {
        runLocked(() -> {
            if (link != null) {
                link.takeCompletions();
            }
            fail(why);
        });
    }

    void onNotified() {
        runLocked(() -> {
            if (link != null) {
                link.onNotified();
            }
            settle();
            if (link != null && !link.isArmed()) {
                // Arming again at once would wake this thread for each message that the user is about to take anyway.
                startIdleTimer();
            }
        });
    }

    /** The times are rounded up to a grid, so that one wake-up serves all busy streams. */
    private void startIdleTimer() {
        idleTimer.runWithin(2 * IDLE_NANOS - Math.floorMod(System.nanoTime(), IDLE_NANOS));
    }

    private void onIdleTimer() {
        if (polledByUser) {
            polledByUser = false;
            startIdleTimer();
            return;
        }
        runLocked(() -> {
            if (link != null) {
                link.arm();
            }
        });
    }

    /** Acts on a deadline that has passed, and returns what the connection has to do. */
    StreamConnection.Need onTimer() {
        runLocked(() -> {
            if (link != null && deadline.hasExpired()) {
                passDeadline(link);
            }
        });
        return findNeed();
    }

    private synchronized StreamConnection.Need findNeed() {
        if (phase == Phase.RELEASING || phase == Phase.CLOSED) {
            return StreamConnection.Need.RELEASE;
        }
        if (failure != null || (lingering && phase == Phase.OPEN)) {
            return StreamConnection.Need.DISCONNECT;
        }
        if (!deadline.equals(Deadline.NEVER)) {
            connection.maintainWithin(deadline.remainingNanos());
        }
        return StreamConnection.Need.NOTHING;
    }

    private void passDeadline(Link current) {
        current.poll();
        if (phase == Phase.OPEN) {
            current.probe();
            setDeadline(failure == null ? keepAlive : Duration.ZERO);
        } else if (lingering) {
            release();
        } else if (!current.protocol.isDrained()) {
            fail(Failure.timedOut(peer + " did not take everything", closeTimeout));
        }
    }

    /** The resources are gone, or are about to go with the fabric. */
    void onDetached(@Nullable Failure why) {
        runLocked(() -> {
            if (why != null) {
                failAndDiscard(why);
            }
            detached = true;
            link = null;
            idleTimer.cancel();
            if (!isOpen()) {
                phase = Phase.CLOSED;
            }
        });
    }

    private void failAndDiscard(Failure why) {
        fail(why);
        settle();
        // What had arrived is lost too, so this outranks an earlier failure.
        failure = why;
        link = null;
    }

    private void fail(Failure why) {
        if (failure == null) {
            failure = why;
            if (link != null) {
                link.stop();
            }
            connection.maintainWithin(0);
        }
    }

    private void setDeadline(Duration timeout) {
        deadline = timeout.isZero() ? Deadline.NEVER : Deadline.after(timeout);
        if (!timeout.isZero()) {
            connection.maintainWithin(deadline.remainingNanos());
        }
    }

    /** Makes sure that whatever is waited for will be noticed, and ends a close that has come far enough. */
    private void settle() {
        Link current = link;
        if (current == null) {
            return;
        }
        Protocol protocol = current.protocol;
        boolean watched = interest != 0 && (interest & ~ready() & (READABLE | WRITABLE)) != 0;
        if (watched || phase == Phase.DRAINING || protocol.hasBacklog()) {
            current.arm();
        }
        if (phase != Phase.DRAINING) {
            if (current.isIwarp() && protocol.peerHasClosed() && !lingering) {
                lingering = true;
                connection.maintainWithin(0);
            }
        } else if (protocol.peerHasClosed() || failure != null || (protocol.isDrained() && !current.isIwarp())) {
            if (failure != null) {
                noteLoss(protocol, failure);
            }
            release();
        } else if (protocol.isDrained() && !lingering) {
            lingering = true;
            setDeadline(IWARP_LINGER);
        }
    }

    /** A peer that has closed wants nothing more, and one that has hung up no longer waits for the end. */
    private void noteLoss(Protocol protocol, Failure why) {
        long bytes = protocol.out.unconfirmed();
        boolean endLost = !protocol.endHasLeft() && !why.isEndedBy(peer);
        if (!failureReported && !protocol.peerHasClosed() && (bytes > 0 || endLost)) {
            closeFailure = why.losing(bytes);
        }
    }

    private int ready() {
        if (phase == Phase.CLOSED) {
            return CONNECTED | READABLE | WRITABLE | ENDED | CLOSED;
        }
        if (!isOpen() || failure != null || (link != null && link.protocol.peerHasClosed())) {
            return CONNECTED | READABLE | WRITABLE | ENDED;
        }
        if (link == null) {
            return 0;
        }
        Protocol protocol = link.protocol;
        boolean readable = protocol.in.available() > 0 || protocol.peerWritesNoMore() || inputShutDown;
        return CONNECTED | (readable ? READABLE : 0) | (protocol.out.room() > 0 || outputShutDown ? WRITABLE : 0);
    }

    /** A call on a range of a buffer. With the range as parameters, a lambda need not capture anything. */
    interface Operation<X extends Exception> {
        int apply(StreamState state, Object buffer, long offset, long length) throws X;
    }

    /** A call that may allocate. */
    interface Action<X extends Exception> {
        void run() throws X;
    }

    /**
     * Runs {@code operation} under the lock, which is this object's monitor. Any holder of it may have left work undone,
     * or made true what another thread is watching for.
     */
    <X extends Exception> int callLocked(Operation<X> operation, Object buffer, long offset, long length) throws X {
        int readyStates = 0;
        try {
            synchronized (this) {
                failIfAborted();
                callAborted = true;
                boolean consistent = false;
                try {
                    int result = operation.apply(this, buffer, offset, length);
                    consistent = true;
                    return result;
                } catch (Throwable e) {
                    consistent = JvmErrors.isSynchronous(e);
                    throw e;
                } finally {
                    readyStates = endCall(consistent);
                }
            }
        } finally {
            if (readyStates != 0) {
                notifyObserver(readyStates);
            }
        }
    }

    <X extends Exception> void runLocked(Action<X> action) throws X {
        var _ = callLocked(
                (_, _, _, _) -> {
                    action.run();
                    return 0;
                },
                this,
                0,
                0);
    }

    /** Returns the watched states that now hold. */
    private int endCall(boolean consistent) {
        if (!consistent) {
            failIfAborted();
        }
        try {
            settle();
        } catch (RuntimeException | OutOfMemoryError e) {
            callAborted = !JvmErrors.isSynchronous(e);
            throw e;
        }
        callAborted = false;
        int readyStates = interest == 0 ? 0 : interest & ready();
        interest &= ~readyStates;
        return readyStates;
    }

    private void failIfAborted() {
        if (callAborted) {
            failAndDiscard(CALL_ABORTED);
            connection.maintainWithin(0);
        }
    }

    private void notifyObserver(int states) {
        try {
            observer.accept(states);
        } catch (Error e) {
            // The next holder of the lock tries again, and a shared thread becomes that as it recovers.
            synchronized (this) {
                interest |= states;
            }
            throw e;
        }
    }
}
