package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.os.ReadyDescriptor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A queue of events, with an eventfd that is readable while the queue is not empty. Each change allocates first, so a
 * full heap cannot leave the two at odds. A closed queue stays empty.
 */
public final class EventQueue<T> {
    /** A list of the default capacity would ignore {@code ensureCapacity}. */
    private ArrayList<T> events = new ArrayList<>(1);

    private final ReadyDescriptor descriptor = new ReadyDescriptor();
    public final int fd = descriptor.fd;
    private boolean closed;

    public void add(T event) {
        if (closed) {
            return;
        }
        events.ensureCapacity(events.size() + 1);
        descriptor.set(true);
        events.add(event);
    }

    /** Null if there is none. It never blocks, because verbs4j makes every descriptor non-blocking. */
    public @Nullable T poll() {
        descriptor.set(events.size() > 1);
        return events.isEmpty() ? null : events.removeFirst();
    }

    public List<T> discard(Predicate<T> unwanted) {
        List<T> discarded = new ArrayList<>();
        ArrayList<T> kept = new ArrayList<>(events.size());
        for (T event : events) {
            (unwanted.test(event) ? discarded : kept).add(event);
        }
        descriptor.set(!kept.isEmpty());
        events = kept;
        return discarded;
    }

    public void close() {
        closed = true;
        events.clear();
        descriptor.close();
    }
}
