package io.github.verbs4j.perf;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.verbs.Mtu;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** What one size of a {@link Perf} run measured, on the client's clock unless a perftest server timed it. Immutable, with equality. */
public final class PerfResult {
    private final Values values;

    /** This side's device, why it took the classic path if it did, and the MTU if the sides agreed on one. */
    record Origin(String device, Optional<String> whyNotDirect, Optional<Mtu> mtu) {}

    /** Checked, because a server makes these from the client's message. */
    record Values(
            Origin origin,
            long size,
            long iterations,
            long lost,
            Duration elapsed,
            double peakBytesPerSecond,
            Optional<Latency> latency) {
        Values {
            if (size < 1 || iterations < 1 || lost < 0 || lost > iterations || !elapsed.isPositive()) {
                throw new IllegalArgumentException(
                        iterations + " requests of " + size + " bytes, with " + lost + " lost, cannot take " + elapsed);
            }
            requireFigure(peakBytesPerSecond);
        }
    }

    PerfResult(Values values) {
        this.values = values;
    }

    /** Returns the name of this side's device; {@code soft0} is not hardware. */
    public String device() {
        return values.origin.device;
    }

    /** Returns whether this side took the {@linkplain Perf.Builder#direct direct path}. In one process it is the client's. */
    public boolean isDirect() {
        return whyNotDirect().isEmpty();
    }

    /** Returns, for people to read, why this side took the classic path. It is empty if it took the direct one. */
    public Optional<String> whyNotDirect() {
        return values.origin.whyNotDirect;
    }

    /** Returns the MTU that the two sides agreed on. It is empty on SRD, and where the connection manager chose it. */
    public Optional<Mtu> mtu() {
        return values.origin.mtu;
    }

    /** Returns the bytes in a message. */
    public long size() {
        return values.size;
    }

    /** Returns how many requests were timed, on all queue pairs together. */
    public long iterations() {
        return values.iterations;
    }

    /** Returns how many timed sends the server missed, as on UC and UD; the rates count them. Zero for other operations, and on a perftest client, which is not told. */
    public long lost() {
        return values.lost;
    }

    /** Returns the time from the first post to the last completion. */
    public Duration elapsed() {
        return values.elapsed;
    }

    /**
     * Returns the best rate over eight fills of the send queues, and no less than the mean rate. A
     * {@linkplain Perf.Builder#perftest perftest} client of up to 20,000 iterations gives the best from any post to any later completion.
     */
    public double peakBytesPerSecond() {
        return values.peakBytesPerSecond;
    }

    /** Returns the distribution of a latency run; empty for a bandwidth run. */
    public Optional<Latency> latency() {
        return values.latency;
    }

    /** Returns the mean rate of requests. */
    public double messagesPerSecond() {
        return rate(values.iterations, values.elapsed);
    }

    static double rate(long iterations, Duration elapsed) {
        return iterations / (elapsed.toSeconds() + elapsed.toNanosPart() / 1e9);
    }

    /** Returns the mean rate of payload. */
    public double bytesPerSecond() {
        return values.size * messagesPerSecond();
    }

    private static void requireFigure(double figure) {
        if (!Double.isFinite(figure) || figure < 0) {
            throw new IllegalArgumentException("a figure is " + figure + ", but must be finite and at least 0");
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PerfResult that && values.equals(that.values);
    }

    @Override
    public int hashCode() {
        return values.hashCode();
    }

    @Override
    public String toString() {
        return String.format(
                Locale.ROOT,
                "PerfResult[%d requests of %d bytes on %s, %d lost, %.0f a second, %.1f MiB/s%s]",
                values.iterations,
                values.size,
                device() + (isDirect() ? " by the direct path" : ""),
                values.lost,
                messagesPerSecond(),
                bytesPerSecond() / (1 << 20),
                values.latency.map(each -> ", " + each).orElse(""));
    }

    /**
     * Latencies, to three significant digits. As in perftest, a send or write counts as half of a round trip, and a read
     * or atomic as a whole one. Immutable, with equality.
     */
    public static final class Latency {
        /** In the order in which the RESULT message has them. */
        enum Statistic {
            MIN,
            MEDIAN,
            P99,
            P999,
            MAX,
            MEAN,
            STANDARD_DEVIATION
        }

        private final Map<Statistic, Double> values = new EnumMap<>(Statistic.class);

        Latency(ToDoubleFunction<Statistic> nanos) {
            for (Statistic statistic : Statistic.values()) {
                values.put(statistic, nanos.applyAsDouble(statistic));
            }
            values.values().forEach(PerfResult::requireFigure);
        }

        double nanos(Statistic statistic) {
            return requireNonNull(values.get(statistic));
        }

        /** Returns the least. */
        public double minNanos() {
            return nanos(Statistic.MIN);
        }

        /** Returns the 50th percentile, which perftest calls typical. */
        public double medianNanos() {
            return nanos(Statistic.MEDIAN);
        }

        /** Returns the 99th percentile. */
        public double p99Nanos() {
            return nanos(Statistic.P99);
        }

        /** Returns the 99.9th percentile. */
        public double p999Nanos() {
            return nanos(Statistic.P999);
        }

        /** Returns the greatest. */
        public double maxNanos() {
            return nanos(Statistic.MAX);
        }

        /** Returns the average. */
        public double meanNanos() {
            return nanos(Statistic.MEAN);
        }

        /** Returns the spread around the average. */
        public double standardDeviationNanos() {
            return nanos(Statistic.STANDARD_DEVIATION);
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Latency that && values.equals(that.values);
        }

        @Override
        public int hashCode() {
            return List.copyOf(values.values()).hashCode();
        }

        @Override
        public String toString() {
            return String.format(
                    Locale.ROOT,
                    "Latency[ns: min %.0f, median %.0f, 99%% %.0f, 99.9%% %.0f, max %.0f]",
                    minNanos(),
                    medianNanos(),
                    p99Nanos(),
                    p999Nanos(),
                    maxNanos());
        }
    }
}
