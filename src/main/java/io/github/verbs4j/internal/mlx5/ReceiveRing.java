package io.github.verbs4j.internal.mlx5;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Memory;

/**
 * A receive queue. A post {@linkplain #begin begins}, stages receives for as long as {@link #hasRoom}, and then {@linkplain
 * #commit commits}. The card sees nothing before that, so a post can be abandoned at any point. One thread posts while
 * others may retire.
 */
public abstract sealed class ReceiveRing permits OwnReceiveRing, SharedReceiveRing {
    private static final int COUNTER_MASK = 0xFFFF;

    /** The address of the first entry's list. */
    final long lists;

    final int stride;
    final long[] ids;
    private final int listBytes;
    private final long record;

    // Counts since the last reset.
    int posted;
    int staged;

    ReceiveRing(long ring, int headerBytes, int stride, long[] ids, long record) {
        lists = ring + headerBytes;
        this.stride = stride;
        this.ids = ids;
        listBytes = stride - headerBytes;
        this.record = record;
    }

    public void begin() {
        staged = posted;
    }

    public abstract boolean hasRoom();

    /** Returns the index of the entry that is to be staged, and moves on. */
    abstract int claim();

    /** Stages a receive of one buffer. */
    public final void stage(long id, long address, int length, int key) {
        int index = claim();
        long list = listOf(index);
        Segments.putData(list, address, length, key);
        if (listBytes > Segments.BYTES) {
            Segments.putEnd(list + Segments.BYTES);
        }
        ids[index] = id;
        staged++;
    }

    /** Stages an {@code ibv_recv_wr}. */
    public final void stage(long request) {
        int index = claim();
        long segment = listOf(index);
        long end = segment + listBytes;
        long sge = Memory.getLong(request, Layouts.WR_SGES);
        for (int left = Memory.getInt(request, Layouts.WR_SGE_COUNT); left > 0 && segment < end; left--) {
            Segments.putData(
                    segment,
                    Memory.getLong(sge, Layouts.SGE_ADDRESS),
                    Memory.getInt(sge, Layouts.SGE_LENGTH),
                    Memory.getInt(sge, Layouts.SGE_KEY));
            segment += Segments.BYTES;
            sge += Layouts.SGE_BYTES;
        }
        if (segment < end) {
            Segments.putEnd(segment);
        }
        ids[index] = Memory.getLong(request, Layouts.WR_ID);
        staged++;
    }

    /** Stages a copy of an earlier entry. */
    final void stageCopyOf(int earlier) {
        int index = claim();
        Memory.copy(listOf(earlier), listOf(index), listBytes);
        ids[index] = ids[earlier];
        staged++;
    }

    final long listOf(int index) {
        return lists + (long) index * stride;
    }

    public void commit() {
        posted = staged;
        Barriers.publish(record, posted & COUNTER_MASK);
    }

    /** Returns the id of the receive whose completion has this counter. */
    abstract long idOf(int counter);

    /** Frees that receive, whose id must have been read. Neither method touches native memory. */
    abstract void retire(int counter);
}
