package io.github.verbs4j.cm;

import io.github.verbs4j.verbs.AsyncEvent;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;

/** What an {@link EventSelector} found. Immutable. */
public sealed interface Selection {
    /**
     * An event channel had an event.
     *
     * @param event the event
     */
    record Cm(CmEvent event) implements Selection {}

    /**
     * A completion queue has notified its channel. Arm it again, and poll it until it is empty.
     *
     * @param queue the queue
     */
    record Completions(CompletionQueue queue) implements Selection {}

    /**
     * A device had an asynchronous event.
     *
     * @param context the device
     * @param event the event
     */
    record Async(Context context, AsyncEvent event) implements Selection {}
}
