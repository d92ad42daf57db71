package io.github.verbs4j.internal.mlx5;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import java.util.concurrent.atomic.AtomicInteger;

/** A completion queue. The card flips an entry's lowest bit on each lap, so nobody has to clear what has been read. */
@SuppressWarnings("ReferenceEquality") // A number can pass to another queue pair.
public final class CompletionRing {
    private static final int COUNTER_MASK = 0xFFFFFF;
    private static final int ARMING_REGISTER = 0x20;
    private static final int SOLICITED_ONLY = 1 << 24;

    /** Where the first entry's 64 bytes are. An entry of 128 has them in its second half. */
    private final long ring;

    private final int entries;
    private final int lapShift;
    private final int stride;
    private final long record;
    private final long page;
    private final int number;
    private final RingTable table = new RingTable();
    private final AtomicInteger notifications = new AtomicInteger();
    private int consumed;

    CompletionRing(long ring, int entries, int stride, long record, long page, int number) {
        this.ring = ring + stride - Completions.BYTES;
        this.entries = entries;
        lapShift = Integer.numberOfTrailingZeros(entries);
        this.stride = stride;
        this.record = record;
        this.page = page;
        this.number = number;
    }

    /** Fills {@code ibv_wc}s, and returns how many, or a negated errno for an entry that it cannot read and has dropped. */
    public int poll(int limit, long records) {
        int first = consumed;
        long entry = entry(first);
        long tail = Barriers.ownership(entry + Completions.TAIL);
        if (!isReady(tail, first)) {
            return 0;
        }
        // Most polls find one entry, so the first is taken without a loop.
        if (!take(entry, tail, records)) {
            return takeUnusual(tail, records);
        }
        int next = first + 1;
        consumed = next;
        try {
            if (limit > 1 && isReady(tailOf(next), next)) {
                takeMore(records + Layouts.WC_BYTES, records + limit * Layouts.WC_BYTES);
                next = consumed;
            }
            Barriers.publish(record, next & COUNTER_MASK);
            return next - first;
        } catch (StackOverflowError e) {
            // What has been taken must reach the caller. The next poll that finds something updates the record.
            return consumed - first;
        }
    }

    /** Fills a record and retires its request. Returns false for an entry that is no completion for the user. */
    private boolean take(long entry, long tail, long record) {
        QueuePairRings rings = table.find(Completions.queuePair(tail));
        if (rings == null) {
            return false;
        }
        SendRing sends = rings.sends;
        if (Completions.isSent(tail) && sends != null) {
            Memory.putLong(record, Layouts.WC_ID, sends.idOf(Completions.counter(tail)));
            Completions.putSent(entry, tail, Completions.operationOf(tail), record);
            sends.retireThrough(Completions.counter(tail));
            return true;
        }
        ReceiveRing receives = rings.receives;
        if (Completions.isReceived(tail) && receives != null) {
            takeReceive(receives, entry, tail, record);
            return true;
        }
        return takeFailure(rings, entry, tail, record);
    }

    private static void takeReceive(ReceiveRing receives, long entry, long tail, long record) {
        Completions.putReceived(entry, tail, record);
        Memory.putLong(record, Layouts.WC_ID, receives.idOf(Completions.counter(tail)));
        // Last, so that a stack overflow cannot retire a receive and leave its entry to be taken again.
        receives.retire(Completions.counter(tail));
    }

    /** Entries that are alike come in runs, for which one look-up serves. */
    private void takeMore(long records, long end) {
        long record = records;
        while (record != end) {
            int first = consumed;
            long tail = tailOf(first);
            QueuePairRings rings = isReady(tail, first) ? table.find(Completions.queuePair(tail)) : null;
            if (rings == null) {
                return;
            }
            // The bit of ownership flips at the end of the ring.
            long endOfLap = Math.min(end, record + (entries - (first & (entries - 1))) * Layouts.WC_BYTES);
            // With the sends first, C2 reaches its inlining limit inside the loop for receives.
            if (Completions.isReceived(tail) && rings.receives != null) {
                takeReceives(rings.receives, tail, record, endOfLap);
            } else if (Completions.isSent(tail) && rings.sends != null) {
                takeSends(rings.sends, tail, record, endOfLap);
            } else if (takeFailure(rings, entry(first), tail, record)) {
                consumed++;
            } else {
                return;
            }
            record += (consumed - first) * Layouts.WC_BYTES;
        }
    }

    private void takeSends(SendRing sends, long first, long records, long end) {
        long entry = entry(consumed);

        int operation = Completions.operationOf(first);
        long record = records;
        long tail = first;
        int count = 0;
        while (true) {
            Memory.putLong(record, Layouts.WC_ID, sends.idOf(Completions.counter(tail)));
            Completions.putSent(entry, tail, operation, record);
            count++;
            record += Layouts.WC_BYTES;
            entry += stride;
            long next = record == end ? ~first : Barriers.ownership(entry + Completions.TAIL);
            if (!Completions.areAlike(first, next)) {
                break;
            }
            tail = next;
        }
        sends.retireThrough(Completions.counter(tail));
        consumed += count;
    }

    private void takeReceives(ReceiveRing receives, long first, long records, long end) {
        long entry = entry(consumed);

        long record = records;
        long tail = first;
        do {
            takeReceive(receives, entry, tail, record);
            consumed++;
            record += Layouts.WC_BYTES;
            entry += stride;
            tail = record == end ? ~first : Barriers.ownership(entry + Completions.TAIL);
        } while (Completions.areAlike(first, tail));
    }

    private long entry(int counter) {
        return ring + (long) (counter & (entries - 1)) * stride;
    }

    private long tailOf(int counter) {
        return Barriers.ownership(entry(counter) + Completions.TAIL);
    }

    private boolean isReady(long tail, int counter) {
        return (((int) tail ^ (counter >>> lapShift)) & 1) == 0 && Completions.kind(tail) != Completions.NEVER_WRITTEN;
    }

    private static boolean takeFailure(QueuePairRings rings, long entry, long tail, long record) {
        int kind = Completions.kind(tail);
        int counter = Completions.counter(tail);
        Completions.putFailed(entry, tail, record);
        if (kind == Completions.SEND_FAILED && rings.sends != null) {
            Memory.putLong(record, Layouts.WC_ID, rings.sends.idOf(counter));
            rings.sends.retireThrough(counter);
        } else if (kind == Completions.RECEIVE_FAILED && rings.receives != null && !isPageFault(rings, entry, tail)) {
            Memory.putLong(record, Layouts.WC_ID, rings.receives.idOf(counter));
            rings.receives.retire(counter);
        } else {
            return false;
        }
        return true;
    }

    private static boolean isPageFault(QueuePairRings rings, long entry, long tail) {
        return Completions.kind(tail) == Completions.RECEIVE_FAILED
                && rings.receives instanceof SharedReceiveRing
                && Completions.isPageFault(entry);
    }

    /** A poll that returns nothing may be followed by a sleep, so this passes over every page fault that it meets. */
    private int takeUnusual(long firstTail, long records) {
        for (long tail = firstTail; isReady(tail, consumed); tail = tailOf(consumed)) {
            QueuePairRings rings = table.find(Completions.queuePair(tail));
            if (rings != null
                    && isPageFault(rings, entry(consumed), tail)
                    && rings.receives instanceof SharedReceiveRing shared) {
                // First, since after a stack overflow a lost receive is safe, and one that is posted twice is not.
                consumed++;
                shared.postAgain(Completions.counter(tail));
                Barriers.publish(record, consumed & COUNTER_MASK);
            } else {
                boolean taken = take(entry(consumed), tail, records);
                consumed++;
                Barriers.publish(record, consumed & COUNTER_MASK);
                return taken ? 1 : -Errno.EIO.code();
            }
        }
        return 0;
    }

    /** Has the card notify the channel of the next completion. */
    public void arm(boolean solicitedOnly) {
        // The card ignores an arming whose sequence number is that of the last notification.
        int arming =
                ((notifications.get() & 3) << 28) | (solicitedOnly ? SOLICITED_ONLY : 0) | (consumed & COUNTER_MASK);
        Barriers.ring(record + Integer.BYTES, arming, page + ARMING_REGISTER, Segments.pair(arming, number));
    }

    /** Counts a notification, before anyone is woken for it. It needs no guard. */
    public void notified() {
        notifications.incrementAndGet();
    }

    /** Adds a new queue pair. Its number may be that of one that has been destroyed, but not yet removed. */
    public void add(QueuePairRings rings) {
        QueuePairRings former = table.find(rings.number);
        if (former != null) {
            remove(former);
        }
        table.add(rings);
    }

    /** Forgets a destroyed queue pair and its completions, unless that has been done. It allocates nothing. */
    public void remove(QueuePairRings rings) {
        if (table.find(rings.number) == rings) {
            dropCompletions(rings);
            table.remove(rings);
        }
    }

    /** Follows a queue pair's reset. Nobody may be posting to it. */
    public void reset(QueuePairRings rings) {
        dropCompletions(rings);
        rings.reset();
    }

    /** The card adds only at the far end, so the older entries move up over those that are dropped. */
    private void dropCompletions(QueuePairRings rings) {
        int ready = 0;
        while (ready < entries && isReady(tailOf(consumed + ready), consumed + ready)) {
            ready++;
        }
        int dropped = 0;
        for (int i = ready - 1; i >= 0; i--) {
            int counter = consumed + i;
            long tail = tailOf(counter);
            if (Completions.queuePair(tail) == rings.number) {
                dropped++;
                if (rings.receives instanceof SharedReceiveRing shared
                        && Completions.isReceive(Completions.kind(tail))) {
                    shared.retire(Completions.counter(tail));
                }
            } else if (dropped > 0) {
                long target = entry(counter + dropped);
                int lap = ((counter + dropped) >>> lapShift) & 1;
                Memory.copy(entry(counter), target, Completions.TAIL);
                Memory.putLong(target, Completions.TAIL, Long.reverseBytes((tail & ~1) | lap));
            }
        }
        consumed += dropped;
        Barriers.publish(record, consumed & COUNTER_MASK);
    }
}
