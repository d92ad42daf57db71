package io.github.verbs4j.soak;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A measurement that a leak would increase. Its allowance covers what the JVM itself adds as it warms up. */
enum Gauge {
    DESCRIPTORS("descriptors", 8),
    THREADS("threads", 8),
    HEAP("heap KiB", 4 << 10),
    RESIDENT("resident KiB", 64 << 10);

    final String label;
    final long allowance;

    Gauge(String label, long allowance) {
        this.label = label;
        this.allowance = allowance;
    }

    long read() throws IOException {
        return switch (this) {
            case DESCRIPTORS -> {
                try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
                    yield open.count();
                }
            }
            case THREADS -> ManagementFactory.getThreadMXBean().getThreadCount();
            case HEAP ->
                ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 10;
            case RESIDENT ->
                Files.readAllLines(Path.of("/proc/self/status")).stream()
                        .filter(line -> line.startsWith("VmRSS:"))
                        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                        .sum();
        };
    }

    /**
     * Compares the least reading of the last quarter with that of the second. The first quarter is warm-up, and taking
     * the least passes over what the Cleaner or the compiler held for a moment.
     */
    Optional<String> growth(List<Long> readings) {
        int quarter = readings.size() / 4;
        long early = Collections.min(readings.subList(quarter, 2 * quarter));
        long late = Collections.min(readings.subList(readings.size() - quarter, readings.size()));
        return late - early <= allowance
                ? Optional.empty()
                : Optional.of("growth in %s from %d to %d, past the allowance of %d"
                        .formatted(label, early, late, allowance));
    }
}
