package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Keeps libefa from crediting a completion to the wrong requests. It leaves a closed queue pair's completions in their
 * queue. If a poll then finds a queue pair with that number and nothing outstanding, it writes outside that one's table
 * of ids. So the queues are emptied, into Java, before a number can mean something new. Thread-safe.
 */
final class StaleCompletions {
    private final boolean remain;

    /** Taken before any poller's guard. */
    private final Object lock = new Object();

    private final Set<CompletionQueueNode> suspect = new HashSet<>();

    StaleCompletions(Provider provider) {
        remain = provider.failsOnStaleCompletions();
    }

    /** Wraps the destroy of a queue pair that completes on these queues. */
    Runnable leftBy(Runnable destroy, List<CompletionQueueNode> queues) {
        if (!remain) {
            return destroy;
        }
        return () -> {
            synchronized (lock) {
                suspect.addAll(queues);
                destroy.run();
            }
        };
    }

    /** Makes a queue pair, which may be given the number of one that has been destroyed. */
    MemorySegment afterPurge(Supplier<MemorySegment> create) {
        if (!remain) {
            return create.get();
        }
        synchronized (lock) {
            suspect.forEach(queue -> queue.use().tryRun(queue.poller::setAside));
            suspect.clear();
            return create.get();
        }
    }

    /**
     * A reset keeps the number, and makes libefa forget its requests. A completion can come up to the last moment, so no
     * purge would be safe. SRD is refused on every device, so that a user finds out on the software fabric.
     */
    void requireResettable(QueuePairNode queuePair) {
        boolean started = queuePair.state != QueuePairState.RESET && queuePair.state != QueuePairState.INIT;
        if (started && (remain || queuePair.type == QueuePairType.SRD)) {
            throw VerbsErrors.unsupported(
                    Call.IBV_MODIFY_QP,
                    queuePair
                            + " has been active, and a late completion after a reset would corrupt EFA's library; close it and make a new one");
        }
    }
}
