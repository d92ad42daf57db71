package io.github.verbs4j.socket.internal;

import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.VerbsException;
import java.net.ProtocolException;
import java.util.function.Consumer;

/**
 * An established connection: its protocol, on its queue pair. Whatever goes wrong with the device or the peer is reported
 * as a {@link Failure}, after which nothing more is sent. Not thread-safe.
 */
final class Link {
    final Protocol protocol;

    private final QueuePairWire wire;
    private final String peer;
    private final Consumer<Failure> onFailure;

    private boolean stopped;
    private boolean armed;
    private boolean discarding;

    Link(QueuePairWire wire, Hello hello, String peer, Consumer<Failure> onFailure) {
        this.wire = wire;
        this.peer = peer;
        this.onFailure = onFailure;
        protocol = wire.start(hello);
    }

    boolean isIwarp() {
        return wire.iwarp;
    }

    int read(Object target, long offset, long length) {
        int count = 0;
        while (count < length && protocol.in.available() > 0) {
            count += protocol.in.read(target, offset + count, length - count);
            flush();
        }
        return count;
    }

    /** Takes a ring's worth at most, since nothing is polled meanwhile. The last piece is left for the caller to flush. */
    int write(Object source, long offset, long length) {
        int count = 0;
        while (count < length && protocol.out.room() > 0) {
            if (count > 0) {
                flush();
            }
            count += protocol.out.write(source, offset + count, length - count);
        }
        return count;
    }

    /** Throws away what has arrived, and all that comes later. */
    void discardInput() {
        discarding = true;
        flush();
    }

    void poll() {
        takeCompletions();
        flush();
    }

    /** This goes on after a failure, since the peer's last messages may still be in the queue. */
    void takeCompletions() {
        try {
            wire.poll();
        } catch (RuntimeException e) {
            onFailure.accept(Failure.reset("the device failed", e));
        }
        ProtocolException violation = wire.violation();
        CompletionStatus status = wire.failure();
        if (!stopped && violation != null) {
            onFailure.accept(Failure.violation(peer, violation.getMessage()));
        } else if (!stopped && status != null) {
            onFailure.accept(status == CompletionStatus.FLUSHED ? whyEnded() : Failure.of(status, peer));
        }
    }

    void flush() {
        if (discarding) {
            protocol.in.discard();
        }
        if (!stopped) {
            try {
                wire.postReceives();
                protocol.flush();
            } catch (RuntimeException | Error e) {
                onPostFailed(e);
            }
        }
    }

    void probe() {
        if (!stopped) {
            try {
                protocol.probe();
            } catch (RuntimeException | Error e) {
                onPostFailed(e);
            }
        }
    }

    /** Even an {@code Error} ends the stream, as nobody knows whether the message went. */
    private void onPostFailed(Throwable cause) {
        takeCompletions();
        // Some devices refuse posts once the connection has ended.
        onFailure.accept(
                cause instanceof IllegalStateException
                        ? whyEnded()
                        : Failure.reset("a post failed: " + cause.getMessage(), cause));
    }

    /** A flush does not give its cause, and can overtake the event that does. So this asks whether the device is there. */
    private Failure whyEnded() {
        try {
            var _ = wire.channel.context().port(1);
            return Failure.endedBy(peer);
        } catch (VerbsException | ClosedResourceException e) {
            return Failure.reset("the device failed, or was removed", e);
        }
    }

    /** Has the next completion notify the completion thread. */
    void arm() {
        if (armed || stopped) {
            return;
        }
        try {
            wire.queue.arm();
            armed = true;
        } catch (RuntimeException e) {
            onFailure.accept(Failure.reset("the device failed", e));
        }
        // Arming covers only later completions.
        poll();
    }

    boolean isArmed() {
        return armed;
    }

    void onNotified() {
        armed = false;
        poll();
    }

    /** The stream has failed, for whatever reason. */
    void stop() {
        stopped = true;
    }
}
