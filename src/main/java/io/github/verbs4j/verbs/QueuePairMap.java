package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.util.Require;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Finds your object for a completion's queue pair number, with no lock and no allocation. Numbers are unique only
 * within one device, so keep one map for each.
 *
 * <p>Thread-safe. Nothing is removed for you, and a closed queue pair's number may be used again.
 *
 * @param <T> what is kept for each queue pair
 */
public final class QueuePairMap<T> {
    private static final int PAGE_BITS = 10;
    private static final int IN_PAGE = (1 << PAGE_BITS) - 1;

    private final AtomicReferenceArray<@Nullable Page<T>> pages =
            new AtomicReferenceArray<>((Require.MAX_24_BITS >> PAGE_BITS) + 1);

    private static final class Page<T> {
        final AtomicReferenceArray<@Nullable T> values = new AtomicReferenceArray<>(IN_PAGE + 1);
        // Guarded by the monitor of the pages. A node does not keep its queue pair from being collected.
        final @Nullable QueuePairNode[] holders = new QueuePairNode[IN_PAGE + 1];
        int used;
    }

    /** Makes an empty map. */
    public QueuePairMap() {}

    /** Returns what is kept for a number, or null. */
    public @Nullable T get(int number) {
        Page<T> page = number < 0 || number > Require.MAX_24_BITS ? null : pages.get(number >> PAGE_BITS);
        return page == null ? null : page.values.get(number & IN_PAGE);
    }

    /** Keeps a value for a queue pair, in place of any earlier one. */
    public void put(QueuePair queuePair, T value) {
        set(queuePair.node, requireNonNull(value));
    }

    /** Forgets a queue pair, which may have been closed. The value of a later one with the same number stays. */
    public void remove(QueuePair queuePair) {
        set(queuePair.node, null);
    }

    private void set(QueuePairNode holder, @Nullable T value) {
        int number = holder.number;
        synchronized (pages) {
            Page<T> page = pages.get(number >> PAGE_BITS);
            if (page == null) {
                page = new Page<>();
            }
            if (value == null && !holder.equals(page.holders[number & IN_PAGE])) {
                return;
            }
            page.holders[number & IN_PAGE] = value == null ? null : holder;
            T old = page.values.getAndSet(number & IN_PAGE, value);
            page.used += (value == null ? 0 : 1) - (old == null ? 0 : 1);
            // Devices go through their numbers in turn, so empty pages would pile up.
            pages.set(number >> PAGE_BITS, page.used == 0 ? null : page);
        }
    }

    @Override
    public String toString() {
        synchronized (pages) {
            int size = 0;
            for (int i = 0; i < pages.length(); i++) {
                Page<T> page = pages.get(i);
                size += page == null ? 0 : page.used;
            }
            return "QueuePairMap[size " + size + "]";
        }
    }
}
