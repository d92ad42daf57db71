package io.github.verbs4j.cm;

/**
 * Why a connection ended: the first cause that this side learnt of. {@link #toString()} gives the details, for a log.
 * Immutable.
 */
public final class ConnectionEnd {
    /** The kinds of cause. */
    public enum Reason {
        /** This side disconnected, or closed the connection or its queue pair ({@code rdma_disconnect}). */
        LOCAL_DISCONNECT,
        /**
         * The peer disconnected, as its kernel does when its process ends ({@code RDMA_CM_EVENT_DISCONNECTED}). On
         * iWARP a failed request can show so on both sides, since the driver ends the connection itself.
         */
        PEER_DISCONNECT,
        /** A request failed, the peer made an invalid one, or a queue that the queue pair uses failed. */
        QUEUE_PAIR_FAILED,
        /** The local device failed or was removed. */
        DEVICE_FAILED
    }

    static final ConnectionEnd DISCONNECTED_HERE = new ConnectionEnd(Reason.LOCAL_DISCONNECT, "this side disconnected");
    static final ConnectionEnd CLOSED_HERE = new ConnectionEnd(Reason.LOCAL_DISCONNECT, "this side closed it");

    private final Reason reason;
    final String detail;

    ConnectionEnd(Reason reason, String detail) {
        this.reason = reason;
        this.detail = detail;
    }

    static ConnectionEnd of(RawEvent event) {
        return switch (event.type()) {
            case DISCONNECTED -> new ConnectionEnd(Reason.PEER_DISCONNECT, "the peer disconnected");
            case DEVICE_REMOVAL -> new ConnectionEnd(Reason.DEVICE_FAILED, "the device was removed");
            default ->
                new ConnectionEnd(
                        Reason.PEER_DISCONNECT,
                        "the peer gave the connection up (event " + event.type() + ", status " + event.status() + ")");
        };
    }

    /** Returns the kind of cause. */
    public Reason reason() {
        return reason;
    }

    @Override
    public String toString() {
        return reason + ": " + detail;
    }
}
