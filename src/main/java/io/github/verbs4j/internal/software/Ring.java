package io.github.verbs4j.internal.software;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A queue of reused entries, which grows only as far as it is ever filled. */
public final class Ring<T> {
    private final Supplier<T> factory;
    private List<T> entries = new ArrayList<>();
    private int head;
    private int size;

    Ring(Supplier<T> factory) {
        this.factory = factory;
    }

    int size() {
        return size;
    }

    boolean isEmpty() {
        return size == 0;
    }

    /** An unused entry, {@code distance} places past the first such. Fill it, and then commit it. */
    T spare(int distance) {
        while (size + distance >= entries.size()) {
            // A new list, so that an Error cannot leave the entries half moved.
            List<T> grown = new ArrayList<>(entries);
            Collections.rotate(grown, -head);
            for (int more = Math.max(1, entries.size()); more > 0; more--) {
                grown.add(factory.get());
            }
            entries = grown;
            head = 0;
        }
        return entries.get((head + size + distance) % entries.size());
    }

    void commit(int count) {
        size += count;
    }

    T get(int index) {
        return entries.get((head + index) % entries.size());
    }

    /** Removes the first entry for the caller to keep. */
    public T takeFirst() {
        T entry = entries.set(head, factory.get());
        removeFirst();
        return entry;
    }

    public void putFirst(T entry) {
        spare(0);
        head = Math.floorMod(head - 1, entries.size());
        entries.set(head, entry);
        size++;
    }

    T first() {
        return entries.get(head);
    }

    /** The entry stays readable until the next is added. */
    T removeFirst() {
        T entry = first();
        head = (head + 1) % entries.size();
        size--;
        return entry;
    }

    /** Removes the matching entries from index {@code from} on, and keeps the order of the rest. */
    void removeIf(int from, Predicate<T> unwanted) {
        int kept = from;
        for (int i = from; i < size; i++) {
            if (!unwanted.test(get(i))) {
                Collections.swap(entries, (head + kept++) % entries.size(), (head + i) % entries.size());
            }
        }
        size = kept;
    }

    /** Reverses the order of the entries from index {@code from} up to, but not including, {@code to}. */
    void reverse(int from, int to) {
        for (int low = from, high = to - 1; low < high; low++, high--) {
            Collections.swap(entries, (head + low) % entries.size(), (head + high) % entries.size());
        }
    }

    void clear() {
        size = 0;
    }
}
