package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.WqOps;
import io.github.verbs4j.internal.lifetime.Bias;
import io.github.verbs4j.internal.lifetime.QueueGuard;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Posts to one send or receive queue. Each request is checked and written into a slot: native memory of the queue that
 * holds the C struct. The provider is called only if every request of a list is valid. The class extends its guard
 * instead of holding one, which saves each post a load.
 */
abstract sealed class WorkQueue extends QueueGuard permits SendQueue, ReceiveQueue {
    private static final int CACHE_LINE = 64;

    final DeviceNode node;

    final int maxSges;
    final long slotBytes;
    final long function;
    final long queue;
    private final Call call;
    private final long requestBytes;
    int depth;
    long firstSlot;

    /** Where the provider stores {@code bad_wr}. Each post clears it first, as an Error may have ended the last one. */
    long badWrAddress;

    @SuppressWarnings("UnusedVariable") // Keeps the slots allocated.
    private MemorySegment scratch = MemorySegment.NULL;

    private int slots;

    /** How many slots are linked into the chain, or -1 if the slots are new or an Error interrupted the linking. */
    private int chained;

    WorkQueue(
            DeviceNode node,
            Call call,
            int depth,
            int maxSges,
            long requestBytes,
            long tailBytes,
            boolean mayBeCritical) {
        super(node, !node.context.provider.entersKernel(call));
        this.node = node;
        this.call = call;
        this.depth = depth;
        this.maxSges = maxSges;
        this.requestBytes = requestBytes;
        boolean critical = mayBeCritical && node.context.provider.allowsCritical(call);
        function = call == Call.IBV_POST_WQ_RECV
                ? WqOps.keyOf(node.fabric.backend, node.address(), call, critical)
                : node.context.keyOf(call, critical);
        queue = node.address();
        slotBytes = requestBytes + Math.max(1, maxSges) * Layouts.SGE_BYTES + Math.ceilDiv(tailBytes, 16) * 16;
        allocate(1);
    }

    /** Runs under the guard, and returns how many requests the queue accepted. */
    abstract int postInside(WorkRequest request);

    abstract int postInside(WorkRequest[] requests, int offset, int count);

    /** For a thread without the first bias. Each subclass has its own fast path, which C2 profiles separately. */
    final int postSlowPath(WorkRequest request) {
        Bias entered = tryEnterAnyBias();
        if (entered == null) {
            synchronized (this) {
                admit();
                return postInside(request);
            }
        }
        try {
            int accepted = postInside(request);
            exit(entered);
            return accepted;
        } catch (Throwable e) {
            entered.inside = false;
            throw e;
        }
    }

    final int post(WorkRequest[] requests, int offset, int count) {
        Objects.checkFromIndexSize(offset, count, requests.length);
        Bias entered = tryEnterAnyBias();
        if (entered == null) {
            return postLocked(requests, offset, count);
        }
        try {
            int accepted = postInside(requests, offset, count);
            exit(entered);
            return accepted;
        } catch (Throwable e) {
            entered.inside = false;
            throw e;
        }
    }

    private synchronized int postLocked(WorkRequest[] requests, int offset, int count) {
        admit();
        return postInside(requests, offset, count);
    }

    /** Links enough slots for a list, and returns how many of its requests an empty queue could take. */
    final int chain(int count) {
        Memory.putLong(badWrAddress, 0);
        return count == chained ? count : relink(count);
    }

    private int relink(int count) {
        int usable = Math.min(count, Math.max(1, depth));
        if (usable > slots) {
            allocate(Math.max(usable, Math.min(2 * slots, depth)));
        }
        if (usable > 0) {
            int former = chained;
            chained = -1;
            for (int i = Math.max(0, former - 1); i < (former < 0 ? slots : former); i++) {
                Memory.putLong(firstSlot + i * slotBytes, Layouts.WR_NEXT, firstSlot + (i + 1) * slotBytes);
            }
            Memory.putLong(firstSlot + (usable - 1) * slotBytes, Layouts.WR_NEXT, 0);
            chained = usable;
        }
        return usable;
    }

    /** It makes every call before it sets a field, so an Error leaves the old slots in place. */
    private void allocate(int count) {
        // bad_wr shares a cache line with the fields that begin the first request.
        MemorySegment memory = Arena.ofAuto().allocate(Long.BYTES + count * slotBytes + CACHE_LINE, CACHE_LINE);
        long first = memory.address() + Long.BYTES;
        for (long slot = first; slot < first + count * slotBytes; slot += slotBytes) {
            Memory.putLong(slot, Layouts.WR_SGES, slot + requestBytes);
        }
        scratch = memory;
        badWrAddress = first - Long.BYTES;
        firstSlot = first;
        slots = count;
        chained = -1;
    }

    /** Takes what a post returned, and says how many requests the queue took. */
    final int accepted(int result, int count) {
        // siw can report success for a list that it cut short.
        return (result | Memory.getLong(badWrAddress)) == 0 ? count : acceptedDespite(result, count);
    }

    private int acceptedDespite(int result, int count) {
        long refused = Memory.getLong(badWrAddress);
        // If the provider names no request, it queued them all and then failed to ring the doorbell.
        int accepted = refused == 0 ? count : Math.clamp((refused - firstSlot) / slotBytes, 0, count);
        int errno = Math.abs(result);
        if (refused != 0 && (errno == 0 || errno == Errno.ENOMEM.code())) {
            return accepted;
        }
        // A bare -1 is not a negated EPERM, and errno is not captured on this path.
        int known = result == -1 ? 0 : errno;
        String cause = known == Errno.EINVAL.code() && accepted < count
                ? whyInvalid(firstSlot + accepted * slotBytes)
                : VerbsErrors.likely(call, Errno.of(known));
        throw VerbsErrors.failure(call, known, node + " took " + accepted + " of " + count + " requests; " + cause);
    }

    /** The likely cause, when the provider has refused the request in a slot with EINVAL. */
    String whyInvalid(long slot) {
        return VerbsErrors.likely(call, Errno.EINVAL);
    }

    final void requireAccepted(int accepted, int count) {
        if (accepted < count) {
            throw full(accepted, count);
        }
    }

    private QueueFullException full(int accepted, int count) {
        return new QueueFullException(
                call,
                accepted,
                "the queue of " + node + ", of depth " + depth + ", is full after " + accepted + " of " + count
                        + " requests; poll completions first"
                        + (this instanceof SendQueue ? ", and signal at least one send in every " + depth : ""));
    }

    final IllegalArgumentException tooManySges(int count) {
        return new IllegalArgumentException("the request has " + count + " SGEs, but " + node + " takes at most "
                + maxSges + "; ask for more when creating it");
    }
}
