package io.github.verbs4j.bench;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;

/** Counts what entries allocate under C1 alone. C1 uses no profile, so one JVM serves for them all. */
final class Mlx5Allocation {
    private static final int BURSTS = 128;

    private Mlx5Allocation() {}

    /** Takes the file for the figures, and the entries' names. */
    public static void main(String[] arguments) throws IOException {
        Figures figures = new Figures();
        for (String name : List.of(arguments).subList(1, arguments.length)) {
            Entry entry = Entry.named(name);
            entry.open().ifPresent(contender -> {
                try (contender) {
                    // The first calls link method handles, and give each queue its bias.
                    var _ = bytesPerOperation(contender);
                    figures.add(entry.key("bytes_c1"), bytesPerOperation(contender));
                    contender.verify();
                }
            });
        }
        figures.write(Path.of(arguments[0]), 1);
    }

    /** Uses the exact allocation counters of the subject's threads. */
    static double bytesPerOperation(Contender contender) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Stopwatch watch = new Stopwatch(contender);
        long secondThreadBefore = contender.getSecondThreadAllocatedBytes();
        long before = threads.getCurrentThreadAllocatedBytes();
        while (watch.bursts() < BURSTS) {
            watch.runLoop();
        }
        long allocatedBytes = threads.getCurrentThreadAllocatedBytes() - before;
        allocatedBytes += contender.getSecondThreadAllocatedBytes() - secondThreadBefore;
        return (double) allocatedBytes / (watch.bursts() * contender.of.operations());
    }
}
