package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.ExtendedPoll;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.ContextOps;
import io.github.verbs4j.internal.lifetime.Bias;
import io.github.verbs4j.internal.lifetime.QueueGuard;
import io.github.verbs4j.internal.mlx5.CompletionRing;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import org.jspecify.annotations.Nullable;

/** Polls one completion queue. It extends its guard instead of holding one, which saves each poll a load. */
final class Poller extends QueueGuard {
    private static final int BUSY = -1;

    private final CompletionQueueNode node;
    private final long queue;
    private final long function;
    private final @Nullable ExtendedPoll extended;
    private final @Nullable CompletionRing ring;
    private final CompletionView views;

    /** Whether a poll is one call of a provider that is known to write every field that a completion shows. */
    private final boolean plain;

    /** Whether a view may hold completions that were polled but not delivered, because a handler threw. */
    private volatile boolean hasUndelivered;

    /** Whether a poll that finds nothing must ask the queue's health. */
    volatile boolean failed;

    Poller(CompletionQueueNode node, CompletionFormat format) {
        super(node, true);
        this.node = node;
        queue = node.address();
        Provider provider = node.context.provider;
        function = node.context.keyOf(Call.IBV_POLL_CQ, provider.allowsCritical(Call.IBV_POLL_CQ));
        extended = format.isExtended() ? new ExtendedPoll(node.fabric.backend, provider, queue, format.fields()) : null;
        ring = node.ring;
        views = new CompletionView(format);
        plain = extended == null && provider.hasKnownDataPath();
    }

    /** An extended poll holds the provider's lock while Java code runs, so no critical call may need that lock. */
    boolean holdsLockInJava() {
        return extended != null && !node.unlocked;
    }

    int poll(CompletionHandler handler, int limit) {
        if (!hasUndelivered && tryEnterBiased()) {
            CompletionView view = views;
            int count = BUSY;
            try {
                if (view.isFree()) {
                    count = fill(view, limit);
                }
                exit(this);
            } catch (Throwable e) {
                inside = false;
                throw e;
            }
            if (count > 0) {
                return deliver(handler, view, 0, count, count);
            }
            if (count == 0 && !failed) {
                return 0;
            }
        }
        return pollSlowPath(handler, limit);
    }

    private int pollSlowPath(CompletionHandler handler, int limit) {
        // Read first, so that what was completed before the failure is delivered before it.
        boolean hadFailed = failed;
        CompletionView view;
        Bias entered = tryEnterAnyBias();
        if (entered == null) {
            synchronized (this) {
                admit();
                view = claimNext(limit);
            }
        } else {
            try {
                view = claimNext(limit);
                exit(entered);
            } catch (Throwable e) {
                entered.inside = false;
                throw e;
            }
        }
        if (view != null) {
            int from = view.deliveryStart;
            int end = view.deliveryEnd;
            return deliver(handler, view, from, from + Math.min(limit, end - from), end);
        }
        if (hadFailed) {
            node.health.check(call());
        }
        return 0;
    }

    /** Runs under the guard. Returns a claimed view with its range to deliver, or null if there is no completion. */
    private @Nullable CompletionView claimNext(int limit) {
        if (hasUndelivered) {
            // Cleared before the search, so that a view that is added meanwhile sets it again.
            hasUndelivered = false;
            for (CompletionView view = views; view != null; view = view.spare) {
                if (view.undelivered) {
                    hasUndelivered = true;
                    view.undelivered = false;
                    return view;
                }
            }
        }
        return fillFreeView(limit);
    }

    private @Nullable CompletionView fillFreeView(int limit) {
        CompletionView view = views.firstFree();
        view.deliveryStart = 0;
        view.deliveryEnd = fill(view, limit);
        return view.deliveryEnd > 0 ? view : null;
    }

    /** Runs under the guard. If it finds completions, it claims the view until they have been delivered. */
    private int fill(CompletionView view, int limit) {
        int most = Math.min(limit, CompletionView.CAPACITY);
        int count = ring != null
                ? ring.poll(most, view.firstRecord)
                : plain ? ContextOps.pollCq(function, queue, most, view.firstRecord) : fillFromProvider(view, most);
        if (count < 0) {
            count = fillAfterFailure(view, most, -count);
        }
        if (count > 0) {
            view.claim();
        }
        return count;
    }

    /** Delivers the view's records from {@code from} up to {@code to}, and keeps any that are left before {@code end}. */
    private int deliver(CompletionHandler handler, CompletionView view, int from, int to, int end) {
        long step = view.recordBytes;
        long record = view.firstRecord + from * step;
        int next = from;
        try {
            do {
                view.moveTo(record);
                if (!view.isSuccess()) {
                    node.requestFailed(view);
                }
                next++;
                handler.onCompletion(view);
                record += step;
            } while (next < to);
        } finally {
            if (next < end) {
                // Plain stores, because the handler may have run out of stack or heap.
                view.deliveryStart = next;
                view.deliveryEnd = end;
                view.undelivered = true;
                hasUndelivered = true;
                node.signal.raise();
            } else {
                view.release();
            }
        }
        return to - from;
    }

    private int fillAfterFailure(CompletionView view, int limit, int errno) {
        int count = -errno;
        if (node.context.provider.failsOnStaleCompletions()) {
            for (int stale = 0; count == -Errno.EINVAL.code() && stale < node.capacity; stale++) {
                count = fillFromProvider(view, limit);
            }
        }
        if (count < 0) {
            throw failure(-count);
        }
        return count;
    }

    private int fillFromProvider(CompletionView view, int limit) {
        if (extended != null) {
            return extended.poll(limit, view.firstRecord);
        }
        // A field that the provider does not write then reads as zero, and not as an earlier completion's.
        view.clear();
        int count = ContextOps.pollCq(function, queue, limit, view.firstRecord);
        view.used(count);
        return count;
    }

    private VerbsException failure(int errno) {
        return VerbsErrors.failure(
                call(),
                errno,
                node + " has overrun or its device has failed; size it for every request that can be outstanding");
    }

    private Call call() {
        return extended == null ? Call.IBV_POLL_CQ : Call.IBV_START_POLL;
    }

    /** Takes what the provider's queue holds out of it, and keeps that for later polls. The queue must be in use. */
    void setAside() {
        exclusively(() -> {
            CompletionView view;
            for (int taken = 0;
                    taken <= node.capacity && (view = fillFreeView(CompletionView.CAPACITY)) != null;
                    taken += view.deliveryEnd) {
                view.undelivered = true;
                hasUndelivered = true;
            }
        });
        node.signal.raise();
    }

    /** Call it before a C function that takes the provider's lock of this queue, which a stack overflow can leave held. */
    void releaseProvidersLock() {
        if (extended != null && extended.isUnfinished()) {
            exclusively(extended::finish);
        }
    }
}
