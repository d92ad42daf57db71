package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.internal.os.Log;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Posts transfers as the send queue has room, and ends each one.
 *
 * <p>It never waits for a flush, which some devices do not give. At the first sign of failure it closes the queue pair.
 * After that the device cannot touch any buffer, so all transfers can end.
 */
final class TransferScheduler {
    /** How long the poller waits for a completion before it checks the queue pair, or ends for lack of work. */
    private static final Duration QUIET = Duration.ofMillis(100);

    private static final ThreadFactory THREADS = Thread.ofVirtual()
            .name("verbs4j-transfers")
            .inheritInheritableThreadLocals(false)
            .factory();

    private final QueuePair queuePair;
    private final CompletionQueue completions;
    private final int depth;
    private final long maxRequestBytes;

    // The rest is guarded by this object's monitor, which is never held while user code runs.
    private final SendRequest request = new SendRequest();
    private final Set<Transfer> unfinished = new LinkedHashSet<>();
    private final SequencedSet<Transfer> waiting = new LinkedHashSet<>();

    /** By request id, because siw completes a write ahead of an earlier read. */
    private final Map<Long, Transfer> posted = new HashMap<>();

    /** Far from any id that a user would give a receive. */
    private long nextId = Long.MIN_VALUE;

    private @Nullable Thread pollerThread;

    /** Once set, nothing more is posted. */
    private @Nullable RuntimeException failure;

    /** An Error that interrupted a caller's post. The poller makes it the failure, as the caller's stack may be full. */
    private @Nullable Error callerError;

    /** Linked in advance, since {@link #submit} may run on a nearly full stack. */
    private final Runnable poller = this::poll;

    private record Withdrawal(TransferScheduler scheduler, Transfer transfer)
            implements BiConsumer<@Nullable Void, @Nullable Throwable> {
        @Override
        public void accept(@Nullable Void result, @Nullable Throwable failure) {
            scheduler.withdraw(transfer);
        }
    }

    TransferScheduler(QueuePair queuePair, CompletionQueue completions, int depth) {
        this.queuePair = queuePair;
        this.completions = completions;
        this.depth = depth;
        var _ = CompletableFuture.completedFuture(this); // Initialises the class before submit needs it.
        // The port is not known until the queue pair is connected.
        maxRequestBytes = queuePair.context().ports().stream()
                .mapToLong(PortAttributes::maxMessageBytes)
                .reduce(1 << 30, Math::min);
    }

    CompletableFuture<@Nullable Void> submit(Transfer transfer) {
        var _ = transfer.future.whenComplete(new Withdrawal(this, transfer));
        synchronized (this) {
            if (failure != null) {
                transfer.releaseBuffer();
                return CompletableFuture.failedFuture(failure);
            }
            if (pollerThread == null) {
                pollerThread = startThread(poller);
            }
            unfinished.add(transfer);
            try {
                waiting.add(transfer);
                postWaiting();
            } catch (Error e) {
                callerError = e;
            } catch (VerbsException e) {
                // The device may have the request or not. The poller stops the queue pair.
                transfer.fail(e);
                noteFailure(e);
            }
        }
        return transfer.future;
    }

    /** Lets go of a transfer whose future the user has cancelled or completed. */
    private synchronized void withdraw(Transfer transfer) {
        if (waiting.remove(transfer)) {
            finishIfIdle(transfer);
        }
    }

    private void postWaiting() {
        while (currentFailure() == null && !waiting.isEmpty()) {
            Transfer transfer = waiting.getFirst();
            if (!transfer.hasMoreToPost()) {
                waiting.removeFirst();
                finishIfIdle(transfer);
            } else if (posted.size() >= depth || !postNext(transfer)) {
                return;
            }
        }
    }

    /** Returns false if the queue is full. */
    private boolean postNext(Transfer transfer) {
        long id = nextId++;
        try {
            transfer.describeNext(request.id(id), maxRequestBytes);
            if (!queuePair.tryPost(request)) {
                return false;
            }
            transfer.posted(request);
            posted.put(id, transfer);
        } catch (IllegalArgumentException | IllegalStateException | IndexOutOfBoundsException refused) {
            // These leave the queue as it was, so the other transfers go on.
            transfer.fail(refused);
        } finally {
            request.reset();
        }
        return true;
    }

    private void finishIfIdle(Transfer transfer) {
        // After a failure the counts may be wrong, and only stop() ends a transfer.
        if (currentFailure() == null
                && transfer.outstanding == 0
                && !waiting.contains(transfer)
                && unfinished.contains(transfer)) {
            finish(transfer, true);
        }
    }

    /** After an Error the transfer is still listed, and this can be repeated. */
    private void finish(Transfer transfer, boolean deviceIsDone) {
        if (deviceIsDone) {
            transfer.releaseBuffer();
        }
        startThread(transfer);
        unfinished.remove(transfer);
    }

    /** A stack overflow inside the JDK's scheduler would stall every virtual thread of the JVM. */
    private Thread startThread(Runnable task) {
        if (!Thread.currentThread().equals(pollerThread)) {
            JvmErrors.probeStack();
        }
        Thread thread = THREADS.newThread(task);
        thread.start();
        return thread;
    }

    /** The poller's thread. */
    private void poll() {
        Throwable cause;
        try {
            while ((cause = currentFailure()) == null) {
                if (completions.poll(this::onCompletion, depth, QUIET) == 0) {
                    if (endPollingIfIdle()) {
                        return;
                    }
                    checkQueuePair();
                }
                synchronized (this) {
                    postWaiting();
                }
            }
        } catch (InterruptedException | RuntimeException | Error e) {
            cause = e;
        }
        while (!tryToStop(cause)) {
            LockSupport.parkNanos(QUIET.toNanos());
        }
    }

    /** Returns whether every future has been dealt with. A full heap can prevent that for a while. */
    private boolean tryToStop(Throwable cause) {
        try {
            stop(cause);
        } catch (RuntimeException e) {
            Log.LOGGER.error(
                    "Closing {} failed, so the buffers of its transfers stay out of their pools", queuePair, e);
        } catch (Error e) {
            return endPollingIfIdle();
        }
        return true;
    }

    private synchronized @Nullable RuntimeException currentFailure() {
        if (callerError != null) {
            noteFailure(callerError);
        }
        return failure;
    }

    private synchronized boolean endPollingIfIdle() {
        pollerThread = unfinished.isEmpty() ? null : pollerThread;
        return pollerThread == null;
    }

    private synchronized void onCompletion(CompletionView completion) {
        Transfer transfer = posted.remove(completion.id());
        if (!completion.isSuccess()) {
            // A flush is no fault of this request.
            RuntimeException failed = completion.status() == CompletionStatus.FLUSHED
                    ? new IllegalStateException(
                            "the connection of " + queuePair.node + " has ended, and the transfer was flushed")
                    : new FailedCompletionException(completion);
            if (transfer != null) {
                transfer.fail(failed);
            }
            noteFailure(failed);
        } else if (transfer != null) {
            transfer.outstanding--;
            finishIfIdle(transfer);
        }
    }

    /** Finds the failures that give no completion: a close, a reset, and on siw a post that races with a disconnect. */
    private void checkQueuePair() {
        QueuePairState state = queuePair.state();
        if (state == QueuePairState.ERROR || state == QueuePairState.RESET) {
            // Those that finished just before it still succeed.
            completions.poll(this::onCompletion, depth);
            noteFailure(new IllegalStateException(queuePair.node + " is in the " + state + " state"));
        }
    }

    private synchronized void noteFailure(Throwable cause) {
        if (failure == null) {
            failure = cause instanceof ClosedResourceException closed
                    ? closed
                    : new IllegalStateException(
                            "the transfers of " + queuePair.node + " have ended; make a new connection. The cause: "
                                    + cause.getMessage(),
                            cause);
        }
    }

    /** Closes the queue pair, and fails every transfer. */
    void stop(Throwable cause) {
        noteFailure(cause);
        boolean closed = false;
        try {
            queuePair.close();
            closed = true;
        } finally {
            synchronized (this) {
                waiting.clear();
                posted.clear();
                for (Transfer transfer : List.copyOf(unfinished)) {
                    transfer.fail(requireNonNull(failure));
                    finish(transfer, closed);
                }
            }
        }
    }
}
