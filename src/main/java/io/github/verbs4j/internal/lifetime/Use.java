package io.github.verbs4j.internal.lifetime;

import java.lang.foreign.Arena;
import java.lang.ref.Reference;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Keeps native objects alive for one call, which must not wait for an event or run user code. The call holds this
 * object's monitor, and a close waits by entering it. The JVM releases a monitor even when it overflows the stack or
 * skips {@code finally} blocks, so a close never waits for a call that is no longer running.
 */
public final class Use {
    /** The code of a call. It never returns null. */
    public interface Body<T, X extends Exception> {
        T call() throws X;
    }

    private final Node node;
    private final Object handle;
    private List<? extends Node> others = List.of();
    volatile boolean ended;

    Use(Node node, Object handle) {
        this.node = node;
        this.handle = handle;
    }

    /** Extends this use to {@code nodes}. */
    public Use including(List<? extends Node> nodes) {
        others = nodes;
        return this;
    }

    /** Returns the result of {@code body}, or throws the closed error of a node. */
    public <T, X extends Exception> T call(Body<T, X> body) throws X {
        T result = tryCall(body);
        if (result == null) {
            throw node.closedError();
        }
        return result;
    }

    /** Runs {@code action}, or throws the closed error of a node. */
    public void run(Runnable action) {
        var _ = call(new Action(action));
    }

    /** As {@link #call}, with an arena for the arguments of C functions. */
    public <T> T callWithArena(Function<Arena, T> body) {
        try (Arena arena = Arena.ofConfined()) {
            return call(() -> body.apply(arena));
        }
    }

    /** As {@link #run}, with an arena for the arguments of C functions. */
    public void runWithArena(Consumer<Arena> action) {
        try (Arena arena = Arena.ofConfined()) {
            run(() -> action.accept(arena));
        }
    }

    /** Runs {@code action} unless the node is closed, and returns whether it did. */
    public boolean tryRun(Runnable action) {
        return tryCall(new Action(action)) != null;
    }

    /** Returns the result of {@code body}, or null if the node is closed. */
    public <T, X extends Exception> @Nullable T tryCall(Body<T, X> body) throws X {
        try {
            synchronized (this) {
                if (!node.beginUse(this)) {
                    return null;
                }
                for (int i = 0; i < others.size(); i++) {
                    if (!others.get(i).beginUse(this)) {
                        throw others.get(i).closedError();
                    }
                }
                return body.call();
            }
        } finally {
            ended = true;
            for (int i = others.size() - 1; i >= 0; i--) {
                others.get(i).endUse();
            }
            node.endUse();
            Reference.reachabilityFence(handle);
        }
    }

    private record Action(Runnable action) implements Body<Boolean, RuntimeException> {
        @Override
        public Boolean call() {
            action.run();
            return true;
        }
    }
}
