package io.github.verbs4j.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;

/**
 * Times one Java caller in one case, in turns with C on the same thread. The JVM runs nothing else, so its profiles are
 * those of a program that does only this.
 */
final class Contest {
    /** The system property that says for how long to measure. */
    static final String MILLIS_PROPERTY = "verbs4j.bench.millis";

    /** Lengths are in this thread's processor time, so that a busy machine gives as many loops as an idle one. */
    private static final long WARM_UP_STEP_NANOS = 60_000_000;

    private static final long MEASURING_NANOS = Long.getLong(MILLIS_PROPERTY, 600) * 1_000_000;
    private static final int MOST_WARM_UP_STEPS = 50;

    /** Enough for C2 to have been asked for the posts and polls, even of the longest lists. */
    private static final long FEWEST_WARM_UP_CALLS = 30_000;

    /** Each of the many queue pairs is used once in a burst, and must have been given its bias. */
    private static final int FEWEST_WARM_UP_BURSTS = 128;

    private final Entry entry;
    private final Map<Caller, Contender> contenders = new EnumMap<>(Caller.class);

    private Contest(Entry entry) throws IOException {
        this.entry = entry;
        entry.open().ifPresent(contender -> contenders.put(entry.caller(), contender));
        for (Caller rival : entry.caller().rivals()) {
            contenders.put(rival, rival.open(entry.of()));
        }
    }

    /** Takes the file for the figures, and an entry's name. */
    public static void main(String[] arguments) throws IOException {
        Contest contest = new Contest(Entry.named(arguments[1]));
        contest.warmUp();
        contest.measure().write(Path.of(arguments[0]), 1);
    }

    /** Runs until the compilers, which are the only other threads with work, have been idle for a whole step. */
    private void warmUp() {
        Contender java = contenders.get(entry.caller());
        if (java != null) {
            Stopwatch alone = new Stopwatch(java);
            while (alone.bursts()
                    < Math.max(
                            FEWEST_WARM_UP_BURSTS,
                            FEWEST_WARM_UP_CALLS / entry.of().calls())) {
                alone.runLoop();
            }
        }
        for (int step = 0; step < MOST_WARM_UP_STEPS; step++) {
            long before = getBackgroundCpuNanos();
            takeTurns(WARM_UP_STEP_NANOS);
            if (getBackgroundCpuNanos() - before < WARM_UP_STEP_NANOS / 20) {
                return;
            }
        }
        System.out.println(entry.name() + ": the JVM's other threads never came to rest, so it may not be warm");
    }

    /** Returns the CPU time of the threads that run no benchmark subject. */
    private long getBackgroundCpuNanos() {
        long nanos = Mlx5Library.call("other_threads_nanoseconds");
        for (Contender subject : contenders.values()) {
            nanos -= subject.getSecondThreadCpuNanos();
        }
        return nanos;
    }

    private Map<Caller, Stopwatch> takeTurns(long nanos) {
        Map<Caller, Stopwatch> watches = new EnumMap<>(Caller.class);
        contenders.forEach((caller, contender) -> watches.put(caller, new Stopwatch(contender)));
        long end = Mlx5Library.call("own_thread_nanoseconds") + nanos;
        do {
            for (Stopwatch watch : watches.values()) {
                // The first loop brings the contender's memory back into the caches.
                watch.runLoop();
                watch.runLoop();
            }
        } while (Mlx5Library.call("own_thread_nanoseconds") < end);
        return watches;
    }

    private Figures measure() {
        Map<Caller, Stopwatch> watches = takeTurns(MEASURING_NANOS);
        Figures figures = new Figures();
        watches.forEach((caller, watch) -> {
            Entry each = new Entry(entry.of(), caller);
            figures.add(each.key("ns"), watch.nanos());
            figures.add(each.key("post_ns"), watch.postNanos());
            figures.add(each.key("poll_ns"), watch.pollNanos());
            for (Caller rival : caller.rivals()) {
                if (rival != caller) {
                    figures.add(
                            each.ratioTo(rival),
                            watch.nanos() / watches.get(rival).nanos());
                }
            }
            if (caller.isVerbs4j()) {
                figures.add(each.key("bytes"), Mlx5Allocation.bytesPerOperation(contenders.get(caller)));
            }
        });
        for (Contender contender : contenders.values()) {
            contender.verify();
            contender.close();
        }
        return figures;
    }
}
