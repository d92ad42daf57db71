package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_CQ_ATTR_MODERATE;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_moderate_cq;
import io.github.verbs4j.internal.abi.ibv_modify_cq_attr;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Where the device reports finished work requests ({@code struct ibv_cq}).
 *
 * <p>The methods that take a {@link CompletionHandler} allocate nothing; those that return a {@link Completion} are
 * simpler. Waits answer interrupts, end with {@link ClosedResourceException} on close, and do not pin a virtual
 * thread's carrier.
 *
 * <p>A queue that overflows is ruined. Give it room for every request that can be outstanding on its queue pairs,
 * since a failure completes them all, signalled or not.
 *
 * <p>Thread-safe, and cheapest when one thread does the polling. Closing it closes the queue pairs that use it.
 */
public final class CompletionQueue implements RdmaResource {
    final CompletionQueueNode node;
    private final Poller poller;
    private final Context context;
    private final CompletionQueueSpec spec;

    CompletionQueue(Context context, CompletionQueueSpec spec, CompletionQueueNode node) {
        this.context = context;
        this.spec = spec;
        this.node = node;
        poller = node.poller;
        node.collectAfter(this);
    }

    /** Returns the context that this queue was made from. */
    public Context context() {
        return context;
    }

    /** Returns how many completions the queue holds, which may be more than was asked for. */
    public int capacity() {
        return node.capacity;
    }

    /** Returns whether the queue has the {@linkplain CompletionQueueSpec.Builder#direct direct path}. That never changes. */
    public boolean isDirect() {
        return node.ring != null;
    }

    /** Returns, for people to read, why the queue has the classic path. It is empty if the queue is direct. */
    public Optional<String> whyNotDirect() {
        return Optional.ofNullable(node.whyNotDirect);
    }

    /**
     * Hands over the completions that are ready, without waiting ({@code ibv_poll_cq}).
     *
     * @param limit the most to take; one call never takes more than 64
     * @return how many were handled
     */
    public int poll(CompletionHandler handler, int limit) {
        try {
            return poller.poll(requireNonNull(handler), requireLimit(limit));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * As {@link #poll(CompletionHandler, int)}, but sleeps up to a timeout until there is at least one.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public int poll(CompletionHandler handler, int limit, Duration timeout) throws InterruptedException {
        return await(requireNonNull(handler), requireLimit(limit), Deadline.after(timeout));
    }

    /** Returns the next completion, if one is ready. */
    public Optional<Completion> poll() {
        First first = new First();
        poll(first, 1);
        return first.result();
    }

    /**
     * Sleeps up to a timeout for the next completion.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<Completion> poll(Duration timeout) throws InterruptedException {
        First first = new First();
        poll(first, 1, timeout);
        return first.result();
    }

    /**
     * Sleeps until the next completion.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Completion take() throws InterruptedException {
        First first = new First();
        await(first, 1, Deadline.NEVER);
        return first.result().orElseThrow();
    }

    /**
     * Polls in a busy loop, up to a timeout, for the next completion. It spends a core to save the cost of waking.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<Completion> spin(Duration timeout) throws InterruptedException {
        Deadline deadline = Deadline.after(timeout);
        First first = new First();
        do {
            Signal.checkInterrupt();
            Thread.onSpinWait();
        } while (poll(first, 1) == 0 && !deadline.hasExpired());
        return first.result();
    }

    private int await(CompletionHandler handler, int limit, Deadline deadline) throws InterruptedException {
        try {
            return node.await(handler, limit, deadline);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    private static int requireLimit(int limit) {
        return limit > 0 ? limit : Require.range("limit", limit, 1, Integer.MAX_VALUE);
    }

    private static final class First implements CompletionHandler {
        private @Nullable Completion completion;

        @Override
        public void onCompletion(CompletionView view) {
            completion = view.copy();
        }

        Optional<Completion> result() {
            return Optional.ofNullable(completion);
        }
    }

    /**
     * Has the next completion notify the queue's channel, once ({@code ibv_req_notify_cq}).
     *
     * @throws IllegalStateException if the queue was made with no channel
     */
    public void arm() {
        arm(false);
    }

    /** As {@link #arm()}, for the next failure or receive of a {@linkplain SendRequest#solicited solicited} message. */
    public void armSolicited() {
        arm(true);
    }

    private void arm(boolean solicitedOnly) {
        try {
            node.requireOpen();
            if (spec.channel().isEmpty()) {
                throw new IllegalStateException(
                        node + " has no channel to notify; give its CompletionQueueSpec one, or wait with take()");
            }
            node.arm(solicitedOnly);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Changes the capacity, to no less than the completions now in the queue ({@code ibv_resize_cq}). */
    public void resize(int capacity) {
        Require.range("capacity", capacity, 1, Integer.MAX_VALUE);
        node.context.requireAtMost("capacity", capacity, node.context.limits.maxCqCapacity());
        node.useForChange(this).run(() -> {
            DirectPath.refuse(node, Call.IBV_RESIZE_CQ, "resizing");
            node.resize(capacity);
        });
    }

    /** Holds each notification back until {@code count} completions have come or {@code period} has passed ({@code ibv_modify_cq}). */
    public void moderate(int count, Duration period) {
        Require.range("count", count, 0, 0xFFFF);
        long micros = Require.range("period in microseconds", TimeUnit.MICROSECONDS.convert(period), 0, 0xFFFF);
        node.useForQuery(this, "CompletionQueue.moderate").runWithArena(arena -> {
            MemorySegment attributes = ibv_modify_cq_attr.allocate(arena);
            ibv_modify_cq_attr.attr_mask(attributes, IBV_CQ_ATTR_MODERATE());
            ibv_moderate_cq.cq_count(ibv_modify_cq_attr.moderate(attributes), (short) count);
            ibv_moderate_cq.cq_period(ibv_modify_cq_attr.moderate(attributes), (short) micros);
            node.fabric.verbs.modifyCq(node.struct(), attributes);
        });
    }

    /**
     * Returns the {@code struct ibv_cq *} for a vendor library. Nothing checks its use, and closing frees it. C code
     * must not poll or arm a direct queue, nor post to what completes on it.
     */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes the queue pairs that use this queue, and then the queue ({@code ibv_destroy_cq}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "CompletionQueue[" + DeviceNode.describe(node) + ", capacity " + capacity() + "]";
    }
}
