package io.github.verbs4j.cm;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.VerbsException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A connection, look-up or join did not succeed. The message gives the peer, the event, its status and the likely cause. */
public final class ConnectionException extends VerbsException {
    private static final long serialVersionUID = 1L;

    /** What went wrong. */
    public enum Reason {
        /** No RDMA device has a route to the address. */
        NO_ROUTE,
        /** Nobody listens on that address and port. */
        NO_LISTENER,
        /** The peer said no, or gave up its side of the handshake. */
        REJECTED,
        /** No answer came in time. */
        TIMED_OUT,
        /** The local device was removed. */
        DEVICE_REMOVED,
        /** The handshake broke in some other way. */
        FAILED
    }

    /** Why the connection failed. */
    private final Reason reason;

    private final transient @Nullable CmEvent event;

    /** The event's status. */
    private final int status;

    private ConnectionException(
            Call call, int errno, String detail, Reason reason, @Nullable CmEvent event, int status) {
        super(call.functionName(), errno, detail);
        this.reason = reason;
        this.event = event;
        this.status = status;
    }

    static ConnectionException of(Call call, String peer, CmId id, RawEvent raw) {
        CmEvent event = raw.toEvent(id, null);
        Reason reason = reasonFor(event);
        // A status is a negated errno or a transport's own code, and -1 when the library's follow-up work failed.
        int errno =
                raw.status() < -1 ? -raw.status() : event instanceof CmEvent.Rejected ? Errno.ECONNREFUSED.code() : 0;
        return new ConnectionException(
                call,
                errno,
                describe(call, reason, peer, event) + " (event " + raw.type() + ", status " + raw.status() + ")",
                reason,
                event,
                raw.status());
    }

    static ConnectionException timedOut(Call call, String peer, Deadline deadline) {
        return new ConnectionException(
                call,
                Errno.ETIMEDOUT.code(),
                describe(call, Reason.TIMED_OUT, peer, null) + " within " + deadline,
                Reason.TIMED_OUT,
                null,
                0);
    }

    /** The kernel sends no event to a request that has not been accepted; it only refuses the next call. */
    static ConnectionException gaveUp(Call call, String peer) {
        return new ConnectionException(
                call, Errno.EINVAL.code(), peer + " has probably given up the request", Reason.REJECTED, null, 0);
    }

    private static Reason reasonFor(CmEvent event) {
        return switch (event) {
            case CmEvent.AddressError _, CmEvent.RouteError _ -> Reason.NO_ROUTE;
            case CmEvent.Unreachable _ -> Reason.TIMED_OUT;
            case CmEvent.DeviceRemoved _ -> Reason.DEVICE_REMOVED;
            case CmEvent.Rejected rejected ->
                rejected.reason() == RejectReason.NO_LISTENER ? Reason.NO_LISTENER : Reason.REJECTED;
            default -> Reason.FAILED;
        };
    }

    private static String describe(Call call, Reason reason, String peer, @Nullable CmEvent event) {
        return switch (reason) {
            case NO_ROUTE ->
                call == Call.RDMA_RESOLVE_ROUTE
                        ? "the path to " + peer + " was not found; on InfiniBand the subnet manager gives it"
                        : "no RDMA device has a route to " + peer + "; use an address on an RDMA interface's network";
            case NO_LISTENER -> "nobody listens on " + peer;
            case REJECTED ->
                peer
                        + (event instanceof CmEvent.Rejected rejected
                                ? describe(rejected.reason())
                                : describe(RejectReason.BY_PEER));
            case TIMED_OUT ->
                switch (call) {
                    case RDMA_RESOLVE_ADDR -> "the link address of " + peer + " was not found";
                    case RDMA_RESOLVE_ROUTE -> "the path to " + peer + " was not found";
                    case RDMA_JOIN_MULTICAST_EX -> "the join of " + peer + " was not confirmed";
                    default -> peer + " did not answer";
                };
            case DEVICE_REMOVED -> "the device for " + peer + " was removed";
            case FAILED -> "the exchange with " + peer + " broke";
        };
    }

    private static String describe(RejectReason reason) {
        return switch (reason) {
            case NO_RESOURCES -> " is out of resources for new connections";
            case TIMED_OUT -> " gave up waiting for the handshake";
            case STALE_CONNECTION -> " still holds an older connection with this queue pair number";
            case INVALID_MTU -> " cannot use the path's MTU";
            case VENDOR_OPTIONS -> " refused the ECE options";
            case BY_PEER, NO_LISTENER, OTHER -> " rejected the connection";
        };
    }

    /** Returns what went wrong. */
    public Reason reason() {
        return reason;
    }

    /** Returns the connection manager's event, if one came. */
    public Optional<CmEvent> event() {
        return Optional.ofNullable(event);
    }

    /** Returns that event's status: a negated errno, a transport's reject code, or zero. */
    public int status() {
        return status;
    }

    /** Returns a copy of the bytes that came with a rejection, perhaps padded with zeros; otherwise none. */
    public byte[] privateData() {
        return event instanceof CmEvent.Rejected rejected ? rejected.param().privateData() : new byte[0];
    }
}
