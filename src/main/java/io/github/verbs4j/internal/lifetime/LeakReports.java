package io.github.verbs4j.internal.lifetime;

import io.github.verbs4j.internal.jfr.FlightEvents;
import io.github.verbs4j.internal.os.Log;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Tells the log once for each site, and listeners every time, of what the collector had to release. */
public final class LeakReports {
    /** The public method that made a resource, and its caller. */
    private static final int SITE_FRAMES = 2;

    private record Site(Class<?> kind, List<StackTraceElement> frames) {}

    private static final Set<Site> LOGGED = ConcurrentHashMap.newKeySet();
    private static final List<Consumer<Node>> LISTENERS = new CopyOnWriteArrayList<>();

    private LeakReports() {}

    public static void add(Consumer<Node> listener) {
        LISTENERS.add(listener);
    }

    public static void remove(Consumer<Node> listener) {
        LISTENERS.remove(listener);
    }

    static void report(Node leaked, @Nullable CreationTrace trace) {
        FlightEvents.leak(leaked, leaked.createdAt());
        if (LOGGED.add(new Site(
                leaked.getClass(),
                leaked.createdAt().stream().limit(SITE_FRAMES).toList()))) {
            String message =
                    leaked + " was never closed, and the garbage collector has released it. Use try-with-resources. ";
            if (trace == null) {
                Log.LOGGER.warn(message + "Later leaks of its kind are not logged; -D" + CreationTrace.PROPERTY
                        + "=true shows where each was created.");
            } else {
                Log.LOGGER.warn(message + "Later leaks from this line are not logged.", trace.creation());
            }
        }
        for (Consumer<Node> listener : LISTENERS) {
            try {
                listener.accept(leaked);
            } catch (RuntimeException | AssertionError e) {
                Log.LOGGER.error("A leak listener failed on {}", leaked, e);
            }
        }
    }
}
