package io.github.verbs4j.internal.events;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/**
 * The sources that may have something, in the order of their turns. A source stays listed while it is looked at, so an
 * Error in the middle of that cannot lose it. Thread-safe.
 */
public final class ReadyList<T> {
    /** True if the source has been marked since its turn began. */
    private final SequencedMap<T, Boolean> marked = new LinkedHashMap<>();

    public synchronized void mark(T source) {
        marked.put(source, true);
    }

    /** Returns the source whose turn it is, and moves it to the end. */
    public synchronized @Nullable T next() {
        Map.Entry<T, Boolean> first = marked.firstEntry();
        if (first == null) {
            return null;
        }
        marked.putLast(first.getKey(), false);
        return first.getKey();
    }

    /** Unlists a source that had nothing, unless it has been marked meanwhile. */
    public synchronized void foundEmpty(T source) {
        marked.remove(source, false);
    }

    public synchronized void remove(T source) {
        marked.remove(source);
    }
}
