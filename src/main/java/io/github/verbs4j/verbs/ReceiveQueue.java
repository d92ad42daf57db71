package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_recv_wr;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.ContextOps;
import io.github.verbs4j.internal.calls.WqOps;
import io.github.verbs4j.internal.mlx5.ReceiveRing;
import io.github.verbs4j.internal.os.Memory;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The receive queue of a queue pair, a shared one, or a work queue. */
final class ReceiveQueue extends WorkQueue {
    private static final long REQUEST_BYTES = ibv_recv_wr.sizeof();

    private final @Nullable ProtectionDomainNode domain;
    private final String whyNotReady;
    private final Call call;
    private final boolean shortensBuffers;

    /** The domain while receives can be posted, and otherwise null. Changed under the guard. */
    private @Nullable ProtectionDomainNode readyIn;

    /** Null on the classic path. Changed under the guard. */
    private @Nullable ReceiveRing ring;

    /** The ids posted to a shared queue that may yet turn direct, since libmlx5 would not tell them. Otherwise null. */
    private long @Nullable [] earlyIds;

    private int earlyCount;

    /** The domain is null for a queue pair that has no receive queue of its own. Every post to that one fails. */
    ReceiveQueue(
            DeviceNode node,
            Call call,
            @Nullable ProtectionDomainNode domain,
            int depth,
            int maxSges,
            boolean mayBeCritical,
            String whyNotReady) {
        super(node, call, depth, maxSges, REQUEST_BYTES, 0, mayBeCritical);
        this.domain = domain;
        this.whyNotReady = whyNotReady;
        this.call = call;
        shortensBuffers = node.context.provider.truncatesReceiveLengths();
        earlyIds = call == Call.IBV_POST_SRQ_RECV && node.context.direct.hasMlx5dv() ? new long[depth] : null;
    }

    /** Takes the direct path from now on. */
    void useRing(ReceiveRing direct) {
        exclusively(() -> ring = direct);
    }

    /** Settles a shared queue's path as its first queue pair is made. Returns its ring, or null for the classic path. */
    @Nullable
    ReceiveRing settlePath(boolean direct) {
        exclusively(() -> {
            if (direct) {
                if (earlyIds == null) {
                    throw new IllegalStateException("a post to " + node + " failed part-way; create a new queue");
                }
                ring = node.context
                        .direct
                        .rings()
                        .sharedReceives(node.struct(), Arrays.copyOf(earlyIds, earlyCount), this);
            }
            earlyIds = null;
        });
        return ring;
    }

    void ready(boolean ready) {
        readyIn = ready ? domain : null;
    }

    int post(ReceiveRequest request) {
        if (!tryEnterBiased()) {
            return postSlowPath(request);
        }
        try {
            int accepted = postInside(request);
            exit(this);
            return accepted;
        } catch (Throwable e) {
            inside = false;
            throw e;
        }
    }

    @Override
    int postInside(WorkRequest receive) {
        ReceiveRequest request = (ReceiveRequest) receive;
        ReceiveRing direct = ring;
        if (direct != null) {
            direct.begin();
            if (!stage(direct, request)) {
                return 0;
            }
            direct.commit();
            return 1;
        }
        if (!writeSingleSge(request, firstSlot)) {
            write(request, firstSlot);
        }
        return submit(chain(1));
    }

    @Override
    int postInside(WorkRequest[] receives, int offset, int count) {
        ReceiveRequest[] requests = (ReceiveRequest[]) receives;
        if (ring != null) {
            return postDirect(ring, requests, offset, count);
        }
        int usable = chain(count);
        int end = offset + usable;
        for (int i = writeWhileSingleSge(requests, offset, end); i < end; i++) {
            write(requests[i], firstSlot + (i - offset) * slotBytes);
        }
        return usable == 0 ? 0 : submit(usable);
    }

    private int postDirect(ReceiveRing direct, ReceiveRequest[] requests, int offset, int count) {
        direct.begin();
        int accepted = 0;
        while (accepted < count && stage(direct, requests[offset + accepted])) {
            accepted++;
        }
        // A list with a mistake is refused whole, also when the queue has no room for that request.
        for (int i = accepted + 1; i < Math.min(count, depth); i++) {
            write(requests[offset + i], firstSlot);
        }
        direct.commit();
        return accepted;
    }

    /** Checks a request, and returns whether the ring had room for it. */
    private boolean stage(ReceiveRing direct, ReceiveRequest request) {
        ProtectionDomainNode user = readyIn;
        LocalBuffer only = user == null ? null : request.onlyBuffer(user, true);
        if (only == null) {
            write(request, firstSlot);
        }
        if (!direct.hasRoom()) {
            return false;
        }
        if (only == null) {
            direct.stage(firstSlot);
        } else {
            direct.stage(request.id, only.iova + request.offset(), (int) request.length, only.key);
        }
        return true;
    }

    private int writeWhileSingleSge(ReceiveRequest[] requests, int from, int end) {
        int i = from;
        long step = slotBytes;
        for (long slot = firstSlot; i < end && writeSingleSge(requests[i], slot); slot += step) {
            i++;
        }
        return i;
    }

    /** Writes a valid receive of one buffer. Returns false for anything else. */
    private boolean writeSingleSge(ReceiveRequest request, long slot) {
        ProtectionDomainNode user = readyIn;
        if (user == null || maxSges == 0 || !request.writeOnlySge(slot, REQUEST_BYTES, user, true)) {
            return false;
        }
        Memory.putLong(slot, Layouts.WR_ID, request.id);
        Memory.putInt(slot, Layouts.WR_SGE_COUNT, 1);
        return true;
    }

    private int submit(int count) {

        if (call == Call.IBV_POST_RECV) {
            if (shortensBuffers) {
                shortenBuffers(count);
            }
            return accepted(ContextOps.postRecv(function, queue, firstSlot, badWrAddress), count);
        }
        if (call == Call.IBV_POST_WQ_RECV) {
            return accepted(WqOps.postWqRecv(function, queue, firstSlot, badWrAddress), count);
        }
        // Null until the ids are recorded, so that after an Error the direct path cannot take over with wrong ones.
        long[] ids = earlyIds;
        earlyIds = null;
        int accepted = accepted(ContextOps.postSrqRecv(function, queue, firstSlot, badWrAddress), count);
        for (int i = 0; ids != null && i < accepted && earlyCount < ids.length; i++) {
            ids[earlyCount++] = Memory.getLong(firstSlot + i * slotBytes, Layouts.WR_ID);
        }
        if (ids != null) {
            earlyIds = ids;
        }
        return accepted;
    }

    private void shortenBuffers(int count) {
        for (long slot = firstSlot; slot < firstSlot + count * slotBytes; slot += slotBytes) {
            for (int i = 0; i < Memory.getInt(slot, Layouts.WR_SGE_COUNT); i++) {
                long length = slot + REQUEST_BYTES + i * Layouts.SGE_BYTES + Layouts.SGE_LENGTH;
                Memory.putInt(length, (int) Math.min(Integer.toUnsignedLong(Memory.getInt(length)), 0xFFFF));
            }
        }
    }

    private void write(ReceiveRequest request, long slot) {
        ProtectionDomainNode user = readyIn;
        if (user == null) {
            throw new IllegalStateException(node + " " + whyNotReady);
        }
        long sge = slot + REQUEST_BYTES;
        int sges = request.writeSges(sge, this, user, true);
        if (sges == 0 && !node.context.provider.takesReceivesWithoutSge()) {
            // Nobody looks at the address and key of an empty buffer.
            Memory.putInt(sge, Layouts.SGE_LENGTH, 0);
            sges = 1;
        }
        Memory.putInt(slot, Layouts.WR_SGE_COUNT, sges);
        Memory.putLong(slot, Layouts.WR_ID, request.id);
    }
}
