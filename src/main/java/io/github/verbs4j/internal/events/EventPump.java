package io.github.verbs4j.internal.events;

import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.internal.util.Deadline;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Moves events from a node's non-blocking descriptor into Java, on whichever thread asks or on a reactor's. If the
 * descriptor fails, as on device removal, the pump stops and every later wait throws.
 */
public final class EventPump {
    private static final int FETCH = 0;
    private static final int COPY = 1;
    private static final int ACKNOWLEDGE = 2;
    private static final int SETTLE = 3;
    private static final int DELIVER = 4;

    /** Held from an event's fetch until it has settled, so whoever takes it knows that C is not working on one. */
    public final Object fetching = new Object();

    /** Raised when the descriptor is found readable, before it is read. */
    public final Signal readable = new Signal();

    private final Node node;
    private final int fd;
    private final EventSource source;
    private final Reactor reactor;
    private final Reactor.Watch watch;
    private final AtomicBoolean permanent = new AtomicBoolean();
    private final Function<CallFailure, RuntimeException> errors;

    /** Keeps events in order when two threads drain. */
    private final Object draining = new Object();

    private final Runnable drain = this::drain;
    private volatile int nextStep = FETCH;
    private volatile @Nullable CallFailure failure;

    /** The source's steps run while the node is in use. {@code errors} makes public exceptions. */
    public EventPump(
            Node node, Reactor reactor, int fd, EventSource source, Function<CallFailure, RuntimeException> errors) {
        this.errors = errors;
        this.node = node;
        this.fd = fd;
        this.source = source;
        this.reactor = reactor;
        watch = reactor.watch(fd, readable, this::drainIfOpen);
        try {
            Os.makeNonBlocking(fd);
        } catch (CallFailure e) {
            throw errors.apply(e);
        }
    }

    public int fileDescriptor() {
        return fd;
    }

    private void drainIfOpen() {
        try {
            if (failure == null) {
                node.use().tryRun(drain);
            }
        } catch (CallFailure e) {
            failure = e;
        } catch (Error e) {
            watch.unfinished = true;
            reactor.hasUnfinished = true;
            throw e;
        }
        if (failure != null) {
            stop();
        }
    }

    private void drain() {
        synchronized (draining) {
            while (node.isOpen() && advance(true)) {
                try {
                    source.deliver();
                } catch (RuntimeException e) {
                    nextStep = FETCH;
                    throw e;
                }
                nextStep = FETCH;
            }
        }
    }

    /** Returns whether there is an event to deliver. */
    private boolean advance(boolean mayFetch) {
        synchronized (fetching) {
            try {
                if (nextStep == FETCH && (source.hasUncopiedEvent() || (mayFetch && source.fetch()))) {
                    nextStep = COPY;
                }
                if (nextStep == COPY) {
                    copy();
                }
                if (nextStep == ACKNOWLEDGE) {
                    source.acknowledge();
                    nextStep = SETTLE;
                }
                if (nextStep == SETTLE) {
                    source.settle();
                    nextStep = DELIVER;
                }
                return nextStep == DELIVER;
            } catch (RuntimeException e) {
                // Only an Error is worth trying again.
                nextStep = FETCH;
                throw e;
            }
        }
    }

    private void copy() {
        try {
            source.copy();
        } catch (RuntimeException e) {
            source.acknowledge();
            throw e;
        }
        nextStep = ACKNOWLEDGE;
    }

    /** Call it before a C function that waits for acknowledgements, in case an Error has left one owing. */
    public void acknowledgeFetched() {
        if (nextStep == COPY || nextStep == ACKNOWLEDGE || source.hasUncopiedEvent()) {
            var _ = advance(false);
        }
    }

    /** Moves the events that are ready, on the calling thread. */
    public void drainNow() {
        probeStackIfNeeded();
        drainIfOpen();
        check();
    }

    private void probeStackIfNeeded() {
        if (source.needsStackProbe()) {
            JvmErrors.probeStack();
        }
    }

    /** Whether the descriptor has failed. */
    public boolean hasFailed() {
        return failure != null;
    }

    /** Throws if no more events can come. */
    public void check() {
        node.requireOpen();
        CallFailure failed = failure;
        if (failed != null) {
            throw errors.apply(failed);
        }
    }

    /** Has the reactor move events from now until the node closes. */
    public void runPermanently() {
        if (!permanent.get()) {
            retain();
            if (permanent.getAndSet(true)) {
                release();
            }
        }
    }

    /** Lets the reactor drain until {@link #release}. */
    public void retain() {
        probeStackIfNeeded();
        try {
            watch.retain();
        } catch (CallFailure e) {
            throw errors.apply(e);
        }
    }

    public void release() {
        watch.release();
    }

    /** Has the reactor drain while this thread waits for an attempt to give a value. Returns null at the deadline. */
    public <T> @Nullable T await(Signal signal, Deadline deadline, Supplier<@Nullable T> attempt)
            throws InterruptedException {
        retain();
        try {
            return signal.awaitValue(deadline, attempt);
        } finally {
            release();
        }
    }

    public void stop() {
        watch.cancel();
        source.stopped();
    }
}
