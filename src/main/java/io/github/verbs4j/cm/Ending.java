package io.github.verbs4j.cm;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** How one id's connection ended, and the future of those who asked beforehand. Thread-safe. */
final class Ending {
    private @Nullable ConnectionEnd end;
    private final Set<CompletableFuture<ConnectionEnd>> awaited = Collections.newSetFromMap(new IdentityHashMap<>());

    /** The first cause stands. */
    synchronized void record(ConnectionEnd cause) {
        if (end == null) {
            end = cause;
        }
    }

    synchronized @Nullable ConnectionEnd cause() {
        return end;
    }

    /** A future of the caller's own, so that cancelling or completing it affects nobody else. */
    synchronized CompletableFuture<ConnectionEnd> future() {
        if (end != null) {
            return CompletableFuture.completedFuture(end);
        }
        CompletableFuture<ConnectionEnd> future = new CompletableFuture<>();
        // One that is cancelled or times out must not stay until the connection ends.
        var _ = future.whenComplete((_, _) -> forget(future));
        awaited.add(future);
        return future;
    }

    @SuppressWarnings("CollectionUndefinedEquality") // The set goes by identity.
    private synchronized void forget(CompletableFuture<ConnectionEnd> future) {
        awaited.remove(future);
    }

    /** Completes each future on a thread of its own, because its callbacks are user code. */
    synchronized void announce() {
        ConnectionEnd cause = end;
        if (cause == null) {
            return;
        }
        for (CompletableFuture<ConnectionEnd> future : awaited) {
            Thread.ofVirtual()
                    .name("verbs4j-connection-ended")
                    .inheritInheritableThreadLocals(false)
                    .start(() -> future.complete(cause));
        }
        awaited.clear();
    }
}
