package io.github.verbs4j.internal.mlx5;

import org.jspecify.annotations.Nullable;

/** Finds a completion's queue pair by its number, without boxing. Removing allocates nothing. */
@SuppressWarnings("ReferenceEquality") // A number can pass to another queue pair.
final class RingTable {
    private @Nullable QueuePairRings[] buckets = new QueuePairRings[8];
    private int size;

    @Nullable
    QueuePairRings find(int number) {
        QueuePairRings found = buckets[number & (buckets.length - 1)];
        while (found != null && found.number != number) {
            found = found.next;
        }
        return found;
    }

    void add(QueuePairRings rings) {
        if (2 * size >= buckets.length) {
            @Nullable QueuePairRings[] old = buckets;
            buckets = new QueuePairRings[2 * old.length];
            for (QueuePairRings chain : old) {
                while (chain != null) {
                    QueuePairRings rest = chain.next;
                    link(chain);
                    chain = rest;
                }
            }
        }
        link(rings);
        size++;
    }

    private void link(QueuePairRings rings) {
        int bucket = rings.number & (buckets.length - 1);
        rings.next = buckets[bucket];
        buckets[bucket] = rings;
    }

    /** They must be in the table. */
    void remove(QueuePairRings rings) {
        int bucket = rings.number & (buckets.length - 1);
        if (buckets[bucket] == rings) {
            buckets[bucket] = rings.next;
        }
        for (QueuePairRings each = buckets[bucket]; each != null; each = each.next) {
            if (each.next == rings) {
                each.next = rings.next;
            }
        }
        size--;
    }
}
