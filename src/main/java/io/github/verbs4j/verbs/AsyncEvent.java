package io.github.verbs4j.verbs;

import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Something that a device reports outside any completion ({@code struct ibv_async_event}). Immutable and already
 * acknowledged, so it never delays a close.
 */
public final class AsyncEvent {
    private final int code;
    private final int port;
    private final @Nullable Object resource;

    AsyncEvent(int code, int port, @Nullable Object resource) {
        this.code = code;
        this.port = port;
        this.resource = resource;
    }

    /** Returns what happened. */
    public AsyncEventType type() {
        return AsyncEventType.of(code);
    }

    /** Returns the port that the event concerns, if it concerns one. */
    public OptionalInt port() {
        return port == 0 ? OptionalInt.empty() : OptionalInt.of(port);
    }

    /** Returns the queue pair that the event concerns, if it concerns one. It may have been closed since. */
    public Optional<QueuePair> queuePair() {
        return resource(QueuePair.class);
    }

    /** Returns the completion queue that the event concerns, if it concerns one. */
    public Optional<CompletionQueue> completionQueue() {
        return resource(CompletionQueue.class);
    }

    /** Returns the shared receive queue that the event concerns, if it concerns one. */
    public Optional<SharedReceiveQueue> sharedReceiveQueue() {
        return resource(SharedReceiveQueue.class);
    }

    /** Returns the work queue that the event concerns, if it concerns one. */
    public Optional<ReceiveWorkQueue> workQueue() {
        return resource(ReceiveWorkQueue.class);
    }

    private <T> Optional<T> resource(Class<T> type) {
        return Optional.ofNullable(resource).filter(type::isInstance).map(type::cast);
    }

    @Override
    public String toString() {
        return (type() == AsyncEventType.UNKNOWN ? "async event " + code : type().name())
                + (resource != null ? " on " + resource : port != 0 ? " on port " + port : "");
    }
}
