package io.github.verbs4j.internal.util;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;

/**
 * Closes resources in the reverse order of their addition. A cleanup step that fails does not stop the others: the
 * first failure is thrown at the end, with the later ones suppressed. Not thread-safe.
 */
public final class CloseStack implements AutoCloseable {
    private final Deque<Runnable> closers = new ArrayDeque<>();

    public <T> T add(T resource, Consumer<T> closer) {
        closers.push(() -> closer.accept(resource));
        return resource;
    }

    @Override
    public void close() {
        List<Runnable> steps = List.copyOf(closers);
        closers.clear();
        closeEach(steps, Runnable::run);
    }

    /** Runs every step, in the given order. */
    public static void runAll(Runnable... steps) {
        closeEach(List.of(steps), Runnable::run);
    }

    /** Applies {@code closer} to every resource, in the list's order. */
    public static <T> void closeEach(List<T> resources, Consumer<T> closer) {
        Throwable first = null;
        for (int i = 0; i < resources.size(); i++) {
            try {
                closer.accept(resources.get(i));
            } catch (RuntimeException | Error e) {
                first = first == null ? e : suppress(first, e);
            }
        }
        if (first instanceof Error error) {
            throw error;
        }
        if (first != null) {
            throw (RuntimeException) first;
        }
    }

    /** Runs {@code undo} to roll back the partial work that {@code failure} interrupted, and returns {@code failure}. */
    public static <T extends Throwable> T undoAfter(T failure, Runnable undo) {
        try {
            undo.run();
            return failure;
        } catch (RuntimeException | Error e) {
            return suppress(failure, e);
        }
    }

    @SuppressWarnings("ReferenceEquality") // On a full heap the JVM throws the same preallocated error repeatedly.
    private static <T extends Throwable> T suppress(T first, Throwable later) {
        if (first != later) {
            first.addSuppressed(later);
        }
        return first;
    }
}
