package io.github.verbs4j.socket;

import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.socket.internal.Stream;
import io.github.verbs4j.socket.internal.StreamOptions;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.ClosedByInterruptException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/** The waiting of a socket's reads, or of its writes. Threads take turns, so that two writes never mix their bytes. */
final class Direction {
    /** How often a thread that waits for its turn checks for a close. */
    private static final long TURN_CHECK_NANOS = 100_000_000;

    private static final AtomicLongFieldUpdater<Direction> OWNER =
            AtomicLongFieldUpdater.newUpdater(Direction.class, "owner");

    final Signal signal = new Signal();

    /** For the calls of a single byte. Only for the thread whose turn it is. */
    final byte[] oneByte = new byte[1];

    private final Stream stream;
    private final int state;

    /**
     * The id of the thread whose turn it is, or zero. That thread clears it with a store, since a call such as a lock's
     * {@code unlock} can overflow the stack, and then calls {@link #wakeWaiters}.
     */
    volatile long owner;

    private final Signal turnEnded = new Signal();
    private volatile boolean contended;
    private final Spinner spinner = new Spinner();

    private volatile Duration timeout = Duration.ZERO;

    /** The state is {@link Stream#READABLE} or {@link Stream#WRITABLE}. */
    Direction(Stream stream, int state) {
        this.stream = stream;
        this.state = state;
    }

    Duration timeout() {
        return timeout;
    }

    void timeout(Duration limit) {
        timeout = StreamOptions.requireTimeout("timeout", limit);
    }

    /** Takes the turn. It is not reentrant, so a thread that finds its own id takes over a turn that an Error ended. */
    void enter() throws IOException {
        long thread = Thread.currentThread().threadId();
        if (!OWNER.compareAndSet(this, 0, thread) && owner != thread) {
            awaitTurn(thread);
        }
    }

    private void awaitTurn(long thread) throws IOException {
        Deadline deadline = Deadline.after(Duration.ofNanos(timeoutNanos()));
        contended = true;
        try {
            for (long ticket = turnEnded.ticket(); !OWNER.compareAndSet(this, 0, thread); ticket = turnEnded.ticket()) {
                if (!stream.isOpen()) {
                    throw new AsynchronousCloseException();
                }
                if (deadline.hasExpired()) {
                    throw timedOut();
                }
                long nanos = Math.clamp(deadline.remainingNanos(), 0, TURN_CHECK_NANOS);
                turnEnded.await(ticket, Deadline.after(Duration.ofNanos(nanos)));
            }
        } catch (InterruptedException e) {
            throw interrupted(stream::abort);
        }
    }

    void wakeWaiters() {
        if (contended) {
            turnEnded.raise();
        }
    }

    /** Moves at least one byte of a range that is not empty, or for a read finds the end. It must be the caller's turn. */
    int transfer(Object buffer, long offset, long length) throws IOException {
        int count = attempt(buffer, offset, length);
        return count != 0 ? count : await(buffer, offset, length);
    }

    private int attempt(Object buffer, long offset, long length) throws IOException {
        return state == Stream.READABLE
                ? stream.readInto(buffer, offset, length)
                : stream.writeFrom(buffer, offset, length);
    }

    private int await(Object buffer, long offset, long length) throws IOException {
        long start = System.nanoTime();
        long limit = timeoutNanos();
        boolean slept = false;
        while (true) {
            long waited = System.nanoTime() - start;
            if (waited >= limit) {
                throw timedOut();
            }
            if (slept || !spinner.spin(waited)) {
                sleep(limit - waited);
                slept = true;
            }
            if (!stream.isOpen()) {
                throw new AsynchronousCloseException();
            }
            int count = attempt(buffer, offset, length);
            if (count != 0) {
                spinner.ended(System.nanoTime() - start);
                return count;
            }
        }
    }

    private void sleep(long nanos) throws ClosedByInterruptException {
        try {
            long ticket = signal.ticket();
            if (stream.watch(state) == 0) {
                signal.await(ticket, Deadline.after(Duration.ofNanos(nanos)));
            }
        } catch (InterruptedException e) {
            throw interrupted(stream::abort);
        }
    }

    private long timeoutNanos() {
        Duration limit = timeout;
        return limit.isZero() ? Long.MAX_VALUE : TimeUnit.NANOSECONDS.convert(limit);
    }

    private SocketTimeoutException timedOut() {
        return new SocketTimeoutException((state == Stream.READABLE ? "Read" : "Write") + " timed out after "
                + timeout.toMillis() + " ms (" + stream + ")");
    }

    /** Follows {@code InterruptibleChannel}: the socket is closed, and the thread stays interrupted. */
    static ClosedByInterruptException interrupted(Runnable close) {
        try {
            close.run();
        } finally {
            Thread.currentThread().interrupt();
        }
        return new ClosedByInterruptException();
    }
}
