package io.github.verbs4j.cm;

import io.github.verbs4j.internal.os.Errno;

/** Why a connect request or a datagram service look-up was refused, whatever the transport's own code. */
public enum RejectReason {
    /** The peer rejected the request, or closed it unanswered. */
    BY_PEER,
    /** Nobody listens on that address and port. */
    NO_LISTENER,
    /** The peer gave up waiting. */
    TIMED_OUT,
    /** The peer still holds an older connection for this queue pair number. */
    STALE_CONNECTION,
    /** The peer's connection manager is out of resources. */
    NO_RESOURCES,
    /** The peer cannot use the path's MTU. */
    INVALID_MTU,
    /** The peer refused the vendor's ECE options. */
    VENDOR_OPTIONS,
    /** Some other reason, which the status gives. */
    OTHER;

    static RejectReason ofConnection(int status, boolean withData) {
        return switch (status) {
            case 3 -> NO_RESOURCES;
            case 4 -> TIMED_OUT;
            case 8 -> NO_LISTENER;
            case 10 -> STALE_CONNECTION;
            case 26 -> INVALID_MTU;
            case 28 -> BY_PEER;
            case 35 -> VENDOR_OPTIONS;
            // iWARP reports an errno. Some drivers use the first for a rejection too, which only data tells apart.
            default ->
                status == -Errno.ECONNREFUSED.code()
                        ? (withData ? BY_PEER : NO_LISTENER)
                        : status == -Errno.ECONNRESET.code() ? BY_PEER : OTHER;
        };
    }

    static RejectReason ofLookUp(int status) {
        return status == 1 ? NO_LISTENER : status == 2 ? BY_PEER : status == 3 ? NO_RESOURCES : OTHER;
    }
}
