package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Whether a completion queue can still get completions. A queue pair's failure counts only if no completion has shown
 * it and the queue has no working queue pair, so that it cannot stop a loop that serves many. Thread-safe.
 */
final class QueueHealth {
    private static final int CLOSED_NUMBERS_KEPT = 8192;

    private final CompletionQueueNode queue;
    private final Map<Integer, QueuePairNode> queuePairs = new HashMap<>();
    private final Set<QueuePairNode> failed = new HashSet<>();
    private final Set<ReceiveWorkQueueNode> workQueues = new HashSet<>();
    private final Set<ReceiveWorkQueueNode> failedWorkQueues = new HashSet<>();
    private final Set<Integer> closedNumbers = new HashSet<>();
    private boolean tooManyClosed;
    private boolean overran;

    QueueHealth(CompletionQueueNode queue) {
        this.queue = queue;
    }

    synchronized void add(QueuePairNode queuePair) {
        queuePairs.put(queuePair.number, queuePair);
        review();
    }

    synchronized void remove(QueuePairNode queuePair) {
        queuePairs.remove(queuePair.number, queuePair);
        failed.remove(queuePair);
        tooManyClosed |= closedNumbers.size() == CLOSED_NUMBERS_KEPT;
        if (tooManyClosed) {
            closedNumbers.clear();
        } else {
            closedNumbers.add(queuePair.number);
        }
        review();
    }

    synchronized void addWorkQueue(ReceiveWorkQueueNode workQueue) {
        workQueues.add(workQueue);
        review();
    }

    synchronized void removeWorkQueue(ReceiveWorkQueueNode workQueue) {
        workQueues.remove(workQueue);
        failedWorkQueues.remove(workQueue);
        review();
    }

    synchronized void setFailed(ReceiveWorkQueueNode workQueue) {
        if (workQueues.contains(workQueue)) {
            failedWorkQueues.add(workQueue);
        }
        review();
    }

    /** Whether a completion with this number may be one that a closed queue pair left behind. */
    synchronized boolean mayBeStale(int number) {
        return tooManyClosed || closedNumbers.contains(number);
    }

    synchronized @Nullable QueuePairNode find(int number) {
        return queuePairs.get(number);
    }

    synchronized void setFailed(QueuePairNode queuePair, boolean now) {
        if (!now || queuePair.failureShown) {
            failed.remove(queuePair);
        } else if (queuePair.equals(queuePairs.get(queuePair.number))) {
            failed.add(queuePair);
        }
        review();
    }

    synchronized void overran() {
        overran = true;
        review();
    }

    /** Has empty polls {@link #check} the queue if it has failed, and wakes whoever waits. */
    synchronized void review() {
        AsyncEvents events = queue.context.events;
        boolean dead = overran || events.deviceFailed || events.haveStopped() || allHaveFailed();
        queue.poller.failed = dead;
        if (dead) {
            queue.channel.announce(queue);
        }
    }

    private boolean allHaveFailed() {
        return !(failed.isEmpty() && failedWorkQueues.isEmpty())
                && failed.size() >= queuePairs.size()
                && failedWorkQueues.size() == workQueues.size();
    }

    /** Throws if no more completions can come. */
    void check(Call poll) {
        queue.context.events.check(poll);
        synchronized (this) {
            if (overran) {
                throw VerbsErrors.failure(
                        poll,
                        Errno.EOVERFLOW.code(),
                        queue + " has overrun or failed (CQ_ERROR), and completions are lost; size it for every request"
                                + " that is posted and not yet polled");
            }
            if (allHaveFailed()) {
                throw VerbsErrors.failure(
                        poll,
                        Errno.EIO.code(),
                        failed.isEmpty()
                                ? failedWorkQueues.iterator().next()
                                        + " has had a fatal error, and nothing that works uses " + queue
                                        + "; close it and make a new one"
                                : failed.iterator().next() + " has had a fatal error, and no working queue pair uses "
                                        + queue + "; close or reset it");
            }
        }
    }
}
