package io.github.verbs4j.perf;

import java.time.Duration;
import java.util.function.DoubleUnaryOperator;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramIterationValue;

/** The times of round trips. No other class names HdrHistogram, so all else works without it. */
final class LatencyHistogram {
    private static final long LONGEST_NANOS = Duration.ofHours(1).toNanos();
    private static final int SIGNIFICANT_DIGITS = 3;
    private static final int PERFTEST_DROPPED_SAMPLES = 2;

    private final Histogram histogram = new Histogram(LONGEST_NANOS, SIGNIFICANT_DIGITS);

    void reset() {
        histogram.reset();
    }

    void record(long nanos) {
        histogram.recordValue(Math.clamp(nanos, 1, LONGEST_NANOS));
    }

    PerfResult.Latency summary(boolean halved) {
        double scale = halved ? 0.5 : 1;
        return new PerfResult.Latency(statistic -> scale * nanos(statistic));
    }

    /** As perftest summarises at least three samples: it drops the worst two, and gives the second worst as the greatest. */
    PerfResult.Latency perftestSummary(boolean halved) {
        long kept = histogram.getTotalCount() - PERFTEST_DROPPED_SAMPLES;
        double mean = meanOfLeast(kept, nanos -> nanos);
        double scale = halved ? 0.5 : 1;
        return new PerfResult.Latency(statistic -> scale
                * switch (statistic) {
                    case MIN -> sample(0);
                    case MEDIAN -> (sample((kept - 1) / 2) + sample(kept / 2)) / 2;
                    case P99 -> sample(Math.ceilDiv(kept * 99, 100));
                    case P999 -> sample(Math.ceilDiv(kept * 999, 1000));
                    case MAX -> sample(kept);
                    case MEAN -> mean;
                    case STANDARD_DEVIATION -> Math.sqrt(meanOfLeast(kept, nanos -> (nanos - mean) * (nanos - mean)));
                });
    }

    /** The sample at an index of the sorted samples. */
    private double sample(long index) {
        for (HistogramIterationValue bucket : histogram.recordedValues()) {
            if (bucket.getTotalCountToThisValue() > index) {
                return middleOf(bucket);
            }
        }
        throw new IndexOutOfBoundsException(index);
    }

    private double meanOfLeast(long samples, DoubleUnaryOperator term) {
        double sum = 0;
        long left = samples;
        for (HistogramIterationValue bucket : histogram.recordedValues()) {
            long taken = Math.min(left, bucket.getCountAtValueIteratedTo());
            sum += (double) taken * term.applyAsDouble(middleOf(bucket));
            left -= taken;
        }
        return sum / (double) samples;
    }

    private double middleOf(HistogramIterationValue bucket) {
        return (double) histogram.medianEquivalentValue(bucket.getValueIteratedTo());
    }

    private double nanos(PerfResult.Latency.Statistic statistic) {
        return switch (statistic) {
            case MIN -> (double) histogram.getMinValue();
            case MEDIAN -> (double) histogram.getValueAtPercentile(50);
            case P99 -> (double) histogram.getValueAtPercentile(99);
            case P999 -> (double) histogram.getValueAtPercentile(99.9);
            case MAX -> (double) histogram.getMaxValue();
            case MEAN -> histogram.getMean();
            case STANDARD_DEVIATION -> histogram.getStdDeviation();
        };
    }
}
