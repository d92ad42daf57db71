package io.github.verbs4j.perf;

import static io.github.verbs4j.verbs.Operation.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.Random;
import org.junit.jupiter.api.Test;

class PeakRateTest {
    @Test
    void perftestsPeakIsTheBestOfEveryPostAndLaterCompletion() {
        Random random = new Random(1);
        for (int run = 0; run < 200; run++) {
            int polls = 1 + random.nextInt(60);
            long[] times = new long[polls + 1];
            long[] posted = new long[times.length];
            long[] completed = new long[times.length];
            PeakRate peak = new PeakRate.AnyStretch(polls);
            double best = 0;
            for (int to = 1; to <= polls; to++) {
                times[to] = times[to - 1] + 1 + random.nextInt(1000);
                posted[to] = posted[to - 1] + 1 + random.nextInt(8);
                completed[to] = random.nextLong(completed[to - 1], posted[to]) + 1;
                peak.record(times[to], posted[to], completed[to]);
                for (int from = 0; from < to; from++) {
                    best = Math.max(
                            best, 1e9 * (double) (completed[to] - posted[from]) / (double) (times[to] - times[from]));
                }
            }
            assertThat(peak.perSecond()).isCloseTo(best, withinPercentage(1e-9));
        }
    }

    @Test
    void aWindowCountsOnlyWhatWasPostedWithinIt() {
        PeakRate peak = new PeakRate.Windowed(10);
        peak.record(1000, 15, 10);
        peak.record(1001, 25, 24);
        assertThat(peak.perSecond()).isEqualTo(1e7);

        peak.record(1500, 25, 25);
        assertThat(peak.perSecond()).isEqualTo(2e7);
    }

    @Test
    void perftestsMethodAppliesWherePerftestHasAPeak() {
        Perf stock = Perf.bandwidth(WRITE).perftest(true).build();

        assertThat(PeakRate.of(stock, 20_000)).isInstanceOf(PeakRate.AnyStretch.class);
        assertThat(PeakRate.of(stock, 20_001)).isInstanceOf(PeakRate.Windowed.class);
        assertThat(PeakRate.of(Perf.bandwidth(WRITE).build(), 5)).isInstanceOf(PeakRate.Windowed.class);
    }
}
