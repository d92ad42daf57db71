package io.github.verbs4j.cm;

import io.github.verbs4j.internal.util.CloseStack;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The connect requests that a listener holds until they are taken. It holds none until it is opened. */
final class Backlog {
    private final Set<EventChannelNode.Delivery> waiting = new LinkedHashSet<>();
    private int limit;

    synchronized void limit(int requests) {
        limit = requests;
    }

    synchronized boolean offer(EventChannelNode.Delivery request) {
        return waiting.size() < limit && waiting.add(request);
    }

    /** Returns false if the request was taken or rejected already. */
    synchronized boolean remove(EventChannelNode.Delivery request) {
        return waiting.remove(request);
    }

    synchronized Optional<EventChannelNode.Delivery> poll() {
        return waiting.stream().findFirst().filter(waiting::remove);
    }

    synchronized List<EventChannelNode.Delivery> snapshot() {
        return List.copyOf(waiting);
    }

    /** Rejects what is waiting, and all that comes later. */
    void close() {
        limit(0);
        CloseStack.closeEach(snapshot(), request -> {
            if (remove(request)) {
                request.id().close();
            }
        });
    }
}
