package io.github.verbs4j.perf;

import static io.github.verbs4j.verbs.Operation.READ;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.github.verbs4j.perf.PerfResult.Latency;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.QueuePairType;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PerftestValuesTest {
    private static void assertRefused(Perf.Builder builder, String message) {
        assertThatThrownBy(builder::build)
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining(message);
    }

    @Test
    void whatPerftestCannotBeToldIsRefused() {
        assertRefused(
                Perf.bandwidth(SEND).perftest(true).duration(Duration.ofSeconds(5)),
                "give both sides a number of iterations");
        assertRefused(
                Perf.latency(WRITE).perftest(true).duration(Duration.ofSeconds(5)),
                "WRITE latency run of a given duration");
        assertRefused(Perf.latency(READ).perftest(true).iterations(4), "is 4, but perftest takes from 5 to 100000000");
        assertRefused(Perf.latency(READ).perftest(true).iterations(100_000_001), "is 100000001");
        assertRefused(Perf.bandwidth(READ).perftest(true).size(1L << 31), "takes at most 2147483647");
    }

    @Test
    void toBuilderKeepsThePathSettings() {
        Perf.Builder builder = Perf.latency(SEND)
                .perftest(true)
                .mtu(Mtu.MTU_512)
                .direct(true)
                .serviceLevel(3)
                .trafficClass(96);
        assertThat(builder.build().toBuilder()).usingRecursiveComparison().isEqualTo(builder);
    }

    @Test
    void smallMessagesOfALatencyRunAreInlineUnlessToldOtherwise() {
        assertThat(Stream.of(
                                Perf.latency(WRITE).size(220),
                                Perf.latency(WRITE).size(221),
                                Perf.latency(SEND).size(236),
                                Perf.latency(SEND)
                                        .queuePairType(QueuePairType.UD)
                                        .size(189),
                                Perf.latency(SEND).allSizes(true),
                                Perf.latency(SEND).inlineBytes(0),
                                Perf.latency(READ),
                                Perf.bandwidth(WRITE).size(2))
                        .map(builder -> builder.perftest(true).build().inlineBytes()))
                .containsExactly(220, 0, 236, 0, 128, 0, 0, 0);
        assertThat(Perf.latency(SEND).build().inlineBytes()).isZero();
    }

    @Test
    void smallMessagesCycleOverTheCacheLinesOfAPage() {
        BufferLayout layout = new BufferLayout(4096, 64, 1300, false);

        assertThat(LongStream.range(0, 5).map(n -> layout.offset(1300, n)))
                .containsExactly(0L, 1344L, 2688L, 0L, 1344L);
        assertThat(LongStream.of(1, 63, 64).map(n -> layout.offset(2, n))).containsExactly(64L, 4032L, 0L);
        assertThat(List.of(layout.offset(2048, 1), layout.offset(2049, 1))).containsExactly(2048L, 0L);
        assertThat(layout.start(2)).isEqualTo(8192);
        assertThat(new BufferLayout(4096, 64, 8, true).receiveStart(1, 1) + Datagram.HEADER_BYTES)
                .isEqualTo(4096 + 128);
    }

    @Test
    void theWorstTwoSamplesAreLeftOutAsInPerftest() {
        LatencyHistogram latencies = new LatencyHistogram();
        LongStream.concat(LongStream.rangeClosed(1, 1000), LongStream.of(2000, 1_000_000))
                .forEach(latencies::record);

        Latency summary = latencies.perftestSummary(false);
        assertThat(summary)
                .extracting(
                        Latency::minNanos,
                        Latency::medianNanos,
                        Latency::p99Nanos,
                        Latency::p999Nanos,
                        Latency::maxNanos,
                        Latency::meanNanos)
                .containsExactly(1.0, 500.5, 991.0, 1000.0, 2000.0, 500.5);
        assertThat(summary.standardDeviationNanos()).isCloseTo(Math.sqrt((1000.0 * 1000 - 1) / 12), within(1e-9));
        assertThat(latencies.perftestSummary(true).meanNanos()).isEqualTo(250.25);
    }

    @Test
    void keysHaveBothOfPerftestsForms() {
        String start = "00ab:0010:00002a:fedcba:80000001:ffff000000001000:";
        for (Optional<Gid> gid : List.of(Optional.<Gid>empty(), Optional.of(Gid.parse("::ffff:192.0.2.1")))) {
            PerftestKeys keys = new PerftestKeys(0xab, 16, 42, 0xfedcba, 0x80000001, 0xffff000000001000L, gid);
            assertThat(new String(keys.toBytes(), US_ASCII))
                    .hasSize(gid.isEmpty() ? 59 : 108)
                    .isEqualTo(start
                            + (gid.isEmpty() ? "00000000\0" : "00:".repeat(10) + "ff:ff:c0:00:02:01:00000000:\0"));
            assertThat(PerftestKeys.parse(keys.toBytes())).isEqualTo(keys);
        }
    }
}
