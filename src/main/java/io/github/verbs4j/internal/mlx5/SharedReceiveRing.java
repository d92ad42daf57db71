package io.github.verbs4j.internal.mlx5;

import io.github.verbs4j.internal.lifetime.QueueGuard;
import io.github.verbs4j.internal.os.Memory;
import java.lang.invoke.VarHandle;
import java.util.Arrays;

/**
 * A shared receive queue. Its entries complete in any order, so the card follows a list through them. The list always
 * ends in one entry that is not posted. Polls only flag an entry as free, and a post links it, so neither needs a lock.
 */
public final class SharedReceiveRing extends ReceiveRing {
    private final QueueGuard guard;
    private final boolean[] free;

    // The entry that the next post fills, and the next that this one stages.
    private int head;
    private int stagedHead;

    /** The last entry of the list. */
    private int tail;

    /** Takes over a queue that has completed nothing. libmlx5 has put the early receives into its first entries. */
    SharedReceiveRing(long ring, int stride, long record, int tail, long[] earlyIds, QueueGuard guard) {
        super(ring, Segments.BYTES, stride, Arrays.copyOf(earlyIds, tail + 1), record);
        this.tail = tail;
        this.guard = guard;
        free = new boolean[tail + 1];
        head = earlyIds.length;
        posted = earlyIds.length;
    }

    @Override
    public void begin() {
        super.begin();
        stagedHead = head;
    }

    @Override
    public boolean hasRoom() {
        // Most completions come in order.
        return stagedHead != tail || append((tail + 1) & (free.length - 1)) || appendFirstAfter(tail);
    }

    private boolean append(int index) {
        boolean isFree = free[index];
        // Keeps that load in a loop that retries. If it is true, the poll has read the entry's id.
        VarHandle.acquireFence();
        if (isFree) {
            Memory.putInt(linkOf(tail), Integer.reverseBytes(index));
            free[index] = false;
            tail = index;
        }
        return isFree;
    }

    private boolean appendFirstAfter(int index) {
        for (int i = 1; i <= free.length; i++) {
            if (append((index + i) & (free.length - 1))) {
                return true;
            }
        }
        return false;
    }

    private long linkOf(int index) {
        return listOf(index) - Segments.BYTES;
    }

    @Override
    int claim() {
        int index = stagedHead;
        stagedHead = Integer.reverseBytes(Memory.getInt(linkOf(index))) & (ids.length - 1);
        return index;
    }

    @Override
    public void commit() {
        // Both before any call, so that the list matches the count even if the stack runs out.
        head = stagedHead;
        posted = staged;
        super.commit();
    }

    @Override
    long idOf(int counter) {
        return ids[counter & (ids.length - 1)];
    }

    @Override
    void retire(int counter) {
        VarHandle.releaseFence();
        free[counter & (ids.length - 1)] = true;
    }

    /** The card gives a receive back when its memory is on demand and not paged in. It is posted again. */
    void postAgain(int counter) {
        int index = counter & (ids.length - 1);
        guard.exclusively(() -> {
            free[index] = true;
            begin();
            if (head == tail) {
                // The kernel is still reading the entry to find the pages, so it is the last choice.
                appendFirstAfter(index);
            }
            stageCopyOf(index);
            commit();
        });
    }
}
