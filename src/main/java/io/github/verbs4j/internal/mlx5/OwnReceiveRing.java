package io.github.verbs4j.internal.mlx5;

import java.lang.invoke.VarHandle;

/** A queue pair's own receive queue, whose entries complete in the order of their posting. */
final class OwnReceiveRing extends ReceiveRing {
    private final int depth;
    private int retired;

    OwnReceiveRing(long ring, int entries, int stride, long record, int depth) {
        super(ring, 0, stride, new long[entries], record);
        this.depth = depth;
    }

    @Override
    public boolean hasRoom() {
        boolean room = staged - retired < depth;
        // Keeps that load in a loop that retries, and ahead of the stores into the entry that it frees.
        VarHandle.acquireFence();
        return room;
    }

    @Override
    int claim() {
        return staged & (ids.length - 1);
    }

    @Override
    long idOf(int counter) {
        return ids[retired & (ids.length - 1)];
    }

    @Override
    void retire(int counter) {
        // A post may reuse the entry as soon as it sees the count.
        VarHandle.releaseFence();
        retired++;
    }

    /** Follows the queue pair's reset. Nobody may be posting or polling. */
    void reset() {
        posted = 0;
        retired = 0;
    }
}
