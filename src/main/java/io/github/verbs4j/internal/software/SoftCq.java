package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_CQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;

import io.github.verbs4j.internal.abi.ibv_cq;
import io.github.verbs4j.internal.abi.ibv_cq_ex;
import io.github.verbs4j.internal.abi.ibv_moderate_cq;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Platform;
import java.lang.foreign.MemorySegment;
import java.time.Instant;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_cq}, or an {@code ibv_cq_ex}. */
final class SoftCq extends SoftObject {
    private enum Armed {
        NO,
        FOR_SOLICITED,
        FOR_ANY
    }

    final SoftContext context;
    private final @Nullable SoftChannel channel;
    private final boolean isExtended;
    private final Ring<Cqe> entries = new Ring<>(Cqe::new);
    private int capacity;
    private boolean overrun;
    private Armed armed = Armed.NO;
    private int moderationCount;
    private long moderationNanos;
    private int heldBack;

    /** The first of the send queues whose work an Error has cut short. */
    @Nullable
    Requester interrupted;

    private @Nullable Future<?> moderationTimer;
    private boolean polling;

    // On a strict device: the thread that last found this queue empty, and the latest post at that time.
    private long emptyForThread;
    private long emptyAfterPost;

    private SoftCq(SoftContext context, int capacity, @Nullable SoftChannel channel, boolean extended) {
        super(context.device, Platform.current().pastMutex(extended ? ibv_cq_ex.sizeof() : ibv_cq.sizeof()));
        this.context = context;
        this.channel = channel;
        isExtended = extended;
        use(context);
        ibv_cq.context(struct, context.struct);
        ibv_cq.handle(struct, handle);
        resize(capacity);
        if (channel != null) {
            use(channel);
            ibv_cq.channel(struct, channel.struct);
            channel.countQueues(1);
        }
        device.fillSlotsIfExposed(this);
    }

    @Override
    boolean hasSlot(Call call) {
        return isExtended && call.home() == Home.IBV_CQ_EX;
    }

    static SoftCq create(SoftContext context, int capacity, long channel, int vector, boolean extended) {
        ErrnoException.unlessValid(capacity > 0
                && capacity <= DeviceState.MAX_CQ_CAPACITY
                && vector >= 0
                && vector < DeviceState.COMPLETION_VECTORS);
        return new SoftCq(
                context, capacity, channel == 0 ? null : ObjectTable.at(channel, SoftChannel.class), extended);
    }

    void resize(int newCapacity) {
        ErrnoException.unlessValid(
                newCapacity >= Math.max(1, entries.size()) && newCapacity <= DeviceState.MAX_CQ_CAPACITY);
        capacity = newCapacity;
        ibv_cq.cqe(struct, newCapacity);
    }

    void moderate(MemorySegment moderation) {
        moderationCount = Short.toUnsignedInt(ibv_moderate_cq.cq_count(moderation));
        moderationNanos = 1000L * Short.toUnsignedInt(ibv_moderate_cq.cq_period(moderation));
    }

    /** Returns the next entry, to be filled and then published. */
    Cqe prepare(long id, int status, int opcode, int queuePair) {
        Cqe entry = entries.spare(0);
        entry.reset(id, status, opcode, queuePair);
        if (isExtended) {
            entry.timestamp = System.nanoTime();
            Instant now = Instant.now();
            entry.wallClock = now.getEpochSecond() * 1_000_000_000L + now.getNano();
        }
        return entry;
    }

    /** Returns false if the entry was lost to an overrun. The caller then fails its queue pair, as a card does. */
    boolean publish(boolean solicited) {
        boolean failed = entries.spare(0).status != IBV_WC_SUCCESS();
        if (entries.size() == capacity) {
            overrunNow();
        }
        if (overrun) {
            return false;
        }
        entries.commit(1);
        if (armed == Armed.FOR_ANY || (armed == Armed.FOR_SOLICITED && (solicited || failed))) {
            if (++heldBack >= moderationCount || moderationNanos == 0) {
                notifyChannel();
            } else if (moderationTimer == null) {
                moderationTimer = DeviceTimer.schedule(moderationNanos, this::notifyChannel);
            }
        }
        return true;
    }

    /** Whether polls fail and waiters wake. A strict device, like a real one, gives only the async event. */
    private boolean showsOverrun() {
        return overrun && !device.strict;
    }

    /** Puts the queue into its overrun state, for good. */
    void overrunNow() {
        if (!overrun) {
            overrun = true;
            context.raise(IBV_EVENT_CQ_ERR(), this);
            if (armed != Armed.NO && showsOverrun()) {
                heldBack++;
                notifyChannel();
            }
        }
    }

    private void notifyChannel() {
        if (heldBack > 0 && channel != null) {
            channel.events.add(this);
            armed = Armed.NO;
        }
        stopModeration();
    }

    private void stopModeration() {
        heldBack = 0;
        if (moderationTimer != null) {
            DeviceTimer.cancel(moderationTimer);
            moderationTimer = null;
        }
    }

    void arm(boolean solicitedOnly) {
        armed = solicitedOnly && armed != Armed.FOR_ANY ? Armed.FOR_SOLICITED : Armed.FOR_ANY;
    }

    private void resumeInterrupted() {
        for (Requester first = interrupted; first != null; first = interrupted) {
            first.run();
            interrupted = first.nextInterrupted;
            first.nextInterrupted = null;
            first.interrupted = false;
        }
    }

    /** A thread that finds the queue empty again is waiting, so what it had posted by the first time may now run. */
    private void releasePostsIfAwaited() {
        if (!device.strict || !entries.isEmpty()) {
            return;
        }
        long thread = Thread.currentThread().threadId();
        if (thread == emptyForThread) {
            DoorbellWatcher.releaseOwn(emptyAfterPost);
        }
        emptyForThread = thread;
        emptyAfterPost = DoorbellWatcher.latestPost();
    }

    /** Removes a queue pair's completions, other than one that an extended poll is reading. */
    void discard(SoftQp queuePair) {
        entries.removeIf(polling ? 1 : 0, entry -> entry.queuePair == queuePair.handle);
    }

    int poll(int limit, long completions) {
        resumeInterrupted();
        releasePostsIfAwaited();
        if (entries.isEmpty() && showsOverrun()) {
            return -Errno.EOVERFLOW.code();
        }
        int count = Math.min(limit, entries.size());
        for (int i = 0; i < count; i++) {
            consume().write(completions + i * Layouts.WC_BYTES);
        }
        return count;
    }

    private Cqe consume() {
        Cqe entry = entries.removeFirst();
        if (entry.frees != null) {
            entry.frees.free(entry.freesUpTo);
            entry.frees = null;
        }
        return entry;
    }

    /** Moves an extended poll on, and returns an errno. The current completion stays in the ring, safe from overwriting. */
    int pollNext() {
        resumeInterrupted();
        releasePostsIfAwaited();
        endPoll();
        if (entries.isEmpty()) {
            return (showsOverrun() ? Errno.EOVERFLOW : Errno.ENOENT).code();
        }
        polling = true;
        Memory.putLong(address + Platform.current().pastMutex(ibv_cq_ex.wr_id$offset()), entries.first().id);
        Memory.putInt(address + Platform.current().pastMutex(ibv_cq_ex.status$offset()), entries.first().status);
        return 0;
    }

    void endPoll() {
        if (polling) {
            consume();
        }
        polling = false;
    }

    Cqe current() {
        ErrnoException.unlessValid(polling);
        return entries.first();
    }

    @Override
    protected void release() {
        stopModeration();
        attempt(() -> context.discardEvents(this));
        if (channel != null) {
            attempt(() -> channel.events.discard(queue -> queue == this));
            channel.countQueues(-1);
        }
    }
}
