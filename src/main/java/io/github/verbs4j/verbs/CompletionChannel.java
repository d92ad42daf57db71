package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.util.Deadline;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One place to wait for several completion queues ({@code struct ibv_comp_channel}). A single queue needs none.
 *
 * <p>A queue notifies once for each {@link CompletionQueue#arm()}, and only of completions added after it. So take a
 * queue from the channel, arm it again, and then poll it until it is empty; it may be empty already.
 *
 * <p>Thread-safe. Notifications are acknowledged for you. Closing the channel closes its queues.
 */
public final class CompletionChannel implements RdmaResource {
    final CompletionChannelNode node;
    private final Context context;

    CompletionChannel(Context context, CompletionChannelNode node) {
        this.context = context;
        this.node = node;
        node.collectAfter(this);
    }

    /** Returns the context that this channel was made from. */
    public Context context() {
        return context;
    }

    /** Returns a queue that has notified, without waiting ({@code ibv_get_cq_event}). */
    public Optional<CompletionQueue> poll() {
        try {
            return Optional.ofNullable(node.nextNotified());
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Waits up to a timeout for a queue to notify.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<CompletionQueue> poll(Duration timeout) throws InterruptedException {
        return Optional.ofNullable(await(Deadline.after(timeout)));
    }

    /**
     * Waits for a queue to notify.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public CompletionQueue take() throws InterruptedException {
        return requireNonNull(await(Deadline.NEVER));
    }

    private @Nullable CompletionQueue await(Deadline deadline) throws InterruptedException {
        return node.pump.await(node.signal, deadline, () -> poll().orElse(null));
    }

    /**
     * Returns a descriptor that is readable while a queue has notified, for an event loop of your own. Then call {@link
     * #poll()} until that is empty. Do not read or close it.
     */
    public int fileDescriptor() {
        return node.fileDescriptor();
    }

    /** Returns the {@code struct ibv_comp_channel *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes the channel's queues, and then the channel ({@code ibv_destroy_comp_channel}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "CompletionChannel[" + DeviceNode.describe(node) + "]";
    }
}
