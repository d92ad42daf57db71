package io.github.verbs4j.socket.internal;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.RejectReason;
import io.github.verbs4j.verbs.CompletionStatus;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Why a stream or an acceptor no longer works. Each call that meets it gets an exception with its own stack. */
record Failure(
        Function<String, IOException> type,
        String message,
        @Nullable Throwable cause) {
    static final Failure FABRIC_CLOSED = new Failure(SocketException::new, "the socket's fabric is closed", null);

    static final Failure ABORTED = new Failure(SocketException::new, "an abort cut the close short", null);

    IOException toException() {
        IOException exception = type.apply(message);
        if (cause != null) {
            exception.initCause(cause);
        }
        return exception;
    }

    /** Begins as the JDK's message does, since programs look for those words. */
    static Failure reset(String why, @Nullable Throwable cause) {
        return new Failure(SocketException::new, "Connection reset: " + why, cause);
    }

    static Failure endedBy(String peer) {
        return reset(peer + " aborted the connection, or died", null);
    }

    static Failure violation(String peer, @Nullable String what) {
        return new Failure(ProtocolException::new, peer + " does not follow the rsockets protocol: " + what, null);
    }

    static Failure timedOut(String what, Duration timeout) {
        return new Failure(SocketTimeoutException::new, what + " within " + timeout.toMillis() + " ms", null);
    }

    /** The same failure, as a close reports it. */
    Failure losing(long bytes) {
        String lost = bytes == 0 ? "the end of the stream" : "the last " + bytes + " bytes that were written";
        return new Failure(type, lost + " may be lost: " + message, cause);
    }

    boolean isEndedBy(String peer) {
        return message.equals(endedBy(peer).message);
    }

    /** A call on the device threw. */
    static Failure local(String action, Throwable cause) {
        String why = cause instanceof RuntimeException ? cause.getMessage() : cause.toString();
        return new Failure(SocketException::new, "cannot " + action + ": " + why, cause);
    }

    static Failure of(CompletionStatus status, String peer) {
        return switch (status) {
            case RETRY_EXCEEDED -> reset(peer + " no longer answers (" + status + ")", null);
            case LOCAL_LENGTH_ERROR -> violation(peer, "it made a send that is too long for a message");
            // Some devices say this too of a peer that is freeing its memory.
            case REMOTE_ACCESS_ERROR -> reset(peer + " refused a write into memory that it had granted", null);
            default -> reset("a request to " + peer + " failed with " + status, null);
        };
    }

    /** Returns null for an event that does not end a handshake. */
    static @Nullable Failure ofHandshake(CmEvent event, String peer) {
        return switch (event) {
            case CmEvent.AddressError _, CmEvent.RouteError _ ->
                new Failure(
                        NoRouteToHostException::new,
                        "no RDMA device has a route to " + peer + "; use an address on an RDMA interface's network",
                        null);
            case CmEvent.Rejected rejected ->
                refused(
                        rejected.reason() == RejectReason.NO_LISTENER
                                ? "nobody listens on " + peer
                                : peer + " rejected the connection ("
                                        + Refusal.explain(rejected.param().privateData(), rejected.reason()) + ")");
            case CmEvent.Unreachable _ -> new Failure(ConnectException::new, peer + " did not answer", null);
            case CmEvent.ConnectError _, CmEvent.Disconnected _ ->
                new Failure(ConnectException::new, "the handshake with " + peer + " broke", null);
            case CmEvent.DeviceRemoved _ ->
                new Failure(ConnectException::new, "the device for " + peer + " was removed", null);
            default -> null;
        };
    }

    private static Failure refused(String why) {
        return new Failure(ConnectException::new, "Connection refused: " + why, null);
    }
}
