package io.github.verbs4j.internal.events;

/**
 * The steps that move one event from a descriptor into Java, in their order. The source keeps the event between them,
 * so a step that an {@code Error} cuts short can be run again. That matters because the C libraries wait for ever to
 * destroy an object whose event has not been acknowledged.
 */
public interface EventSource {
    /** Returns false if no event is ready. */
    boolean fetch();

    /** Whether the steps may initialise classes. A source with an event for each message must soon return false. */
    default boolean needsStackProbe() {
        return true;
    }

    /** Whether C has returned an event, although an Error then ended {@link #fetch}. Any thread may ask. */
    default boolean hasUncopiedEvent() {
        return false;
    }

    /** Takes what is needed from the event, which is valid until it is acknowledged. */
    void copy();

    void acknowledge();

    /** The last step that runs under {@link EventPump#fetching}. */
    default void settle() {}

    /** Tells whom it concerns. It may close resources. */
    void deliver();

    /** Runs when no more events will come, because the node is closing or the descriptor has failed. */
    void stopped();
}
