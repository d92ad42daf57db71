package io.github.verbs4j.internal.software;

/** How one queue pair reaches other processes. It lasts until the queue pair is reset or given another path. */
public interface RemoteTransport {
    /** The outcome of a request that awaits its reply. {@link Requester#conclude} will be called for it. */
    int IN_PROGRESS = Integer.MIN_VALUE;

    /** Sends the oldest request, and perhaps some behind it. Returns its outcome, as {@link Responder} defines that. */
    int send(Wqe oldest);

    /** Whether the connection manager chose the peer, in which case the queue pair's address vector is ignored. */
    default boolean isManaged() {
        return false;
    }

    /** Gives up the messages in progress, because the queue pair has failed and is about to flush them. */
    default void abort() {}

    void close();
}
