package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.lifetime.LeakReports;
import io.github.verbs4j.internal.lifetime.Node;
import java.util.function.Consumer;

/**
 * A listener for resources of any fabric that were never closed, so that a test can fail on one. It hears of them only
 * when the collector releases them; {@link Fabric#resources()} tells at once what is still open.
 *
 * {@snippet :
 * List<ResourceInfo> leaked = new CopyOnWriteArrayList<>();
 * try (Leaks _ = Leaks.listen(leaked::add)) {
 *     // Run the code under test, and then let the collector run.
 * }
 * }
 *
 * <p>Thread-safe. It listens until it is closed, whether or not it is reachable.
 */
public final class Leaks implements AutoCloseable {
    private final Consumer<Node> adapter;

    private Leaks(Consumer<Node> adapter) {
        this.adapter = adapter;
    }

    /**
     * Calls a listener for every leak from now on. It runs on the thread that released the resource, usually the
     * Cleaner's, so it must only take note: it must not block or call verbs4j, and what it throws is only logged.
     */
    public static Leaks listen(Consumer<? super ResourceInfo> listener) {
        requireNonNull(listener);
        Leaks leaks = new Leaks(node -> listener.accept(new ResourceInfo(node)));
        LeakReports.add(leaks.adapter);
        return leaks;
    }

    /** Stops listening. */
    @Override
    public void close() {
        LeakReports.remove(adapter);
    }

    @Override
    public String toString() {
        return "Leaks[listener]";
    }
}
