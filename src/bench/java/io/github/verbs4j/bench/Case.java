package io.github.verbs4j.bench;

import java.util.List;
import java.util.stream.Stream;

/**
 * What every contender of {@link Mlx5} does in one comparison. The constants match those of bench.h.
 *
 * @param length how many requests each post has, and how many completions each poll takes
 */
record Case(Work work, int length) {
    static final int BYTES = 64;

    /** A contender's memory is a source of this size, and then a target of the same. */
    static final int SOURCE_BYTES = 4096;

    /** How many requests are posted before the card runs. */
    static final int BURST = 256;

    static final int MANY = 1000;

    enum Work {
        WRITE("write", "RC write"),
        SEND("send", "RC send and its receive"),
        UD("ud", "Inline UD send"),
        SRQ("srq", "SRQ receive"),
        EMPTY("empty", "Empty poll"),
        MANY_QPS("manyQps", "RC write, 1,000 queue pairs in turn"),
        // bench.h has neither of these: their baseline is WRITE.
        IDIOM("idiom", "RC write, a new request and `take()`"),
        SHARED("shared", "RC write, two threads in turn");

        final String key;
        final String label;

        Work(String key, String label) {
            this.key = key;
            this.label = label;
        }

        boolean hasLists() {
            return this != EMPTY && this != MANY_QPS && !isVerbs4jOnly();
        }

        /** Whether this is a single write that differs from {@link #WRITE} only in how it uses verbs4j. */
        boolean isVerbs4jOnly() {
            return this == IDIOM || this == SHARED;
        }

        boolean writes() {
            return this == WRITE || this == MANY_QPS || isVerbs4jOnly();
        }

        boolean sends() {
            return this != SRQ && this != EMPTY;
        }

        boolean receives() {
            return this == SEND || this == SRQ;
        }

        /** Whether the other end is peer.c. Otherwise each queue pair is connected to itself. */
        boolean hasPeer() {
            return this == UD || this == SRQ;
        }
    }

    static List<Case> all() {
        return Stream.of(Work.values())
                .flatMap(work ->
                        (work.hasLists() ? Stream.of(1, 8, 32) : Stream.of(1)).map(length -> new Case(work, length)))
                .toList();
    }

    /** Returns the case that C runs for comparison with this one. */
    Case getBaseline() {
        return work.isVerbs4jOnly() ? new Case(Work.WRITE, 1) : this;
    }

    String name() {
        return work.key + length;
    }

    String label() {
        return length == 1 ? work.label : work.label + ", lists of " + length;
    }

    /** In one burst. Empty polls are so brief that more are needed to outweigh the clock. */
    int operations() {
        return work == Work.EMPTY || work == Work.MANY_QPS ? MANY : BURST;
    }

    /** How many posts a burst has, and how many polls of each queue. */
    int calls() {
        return operations() / length;
    }

    static long sourceOf(long id) {
        return (id * BYTES) & (SOURCE_BYTES - 1);
    }

    static long targetOf(long id) {
        return sourceOf(id) + SOURCE_BYTES;
    }
}
