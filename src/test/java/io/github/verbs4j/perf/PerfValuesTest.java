package io.github.verbs4j.perf;

import static io.github.verbs4j.verbs.Operation.FETCH_AND_ADD;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.perf.PerfResult.Latency;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairType;
import java.io.File;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PerfValuesTest {
    private static final PerfResult.Origin ORIGIN = new PerfResult.Origin("soft0", Optional.empty(), Optional.empty());

    @Test
    void theDefaultsArePerftests() {
        Perf write = Perf.bandwidth(WRITE).build();
        assertThat(write.iterations()).hasValue(5000);
        assertThat(write.sendDepth()).isEqualTo(128);
        assertThat(write.settings.sizes(1024)).containsExactly(65536L);
        assertThat(List.of(write.settings.cqModerationAt(8192), write.settings.cqModerationAt(8193)))
                .containsExactly(100, 1);
        assertThat(Perf.bandwidth(WRITE).postList(32).build().settings.cqModerationAt(65536))
                .isEqualTo(32);
        assertThat(Perf.bandwidth(WRITE).allSizes(true).build().settings.sizes(1024))
                .hasSize(23)
                .startsWith(2L)
                .endsWith(8L << 20);
        assertThat(Perf.bandwidth(SEND)
                        .queuePairType(QueuePairType.UD)
                        .build()
                        .settings
                        .sizes(1024))
                .containsExactly(1024L);
        assertThat(Perf.bandwidth(FETCH_AND_ADD).build().settings.sizes(1024)).containsExactly(8L);
        assertThat(Perf.latency(WRITE).build().settings.sizes(1024)).containsExactly(2L);
        assertThat(Perf.latency(WRITE).build().iterations()).hasValue(1000);
    }

    @Test
    void toBuilderKeepsEverySettingAndLeavesTheOriginalAlone() {
        Perf.Builder first = Perf.bandwidth(SEND)
                .queuePairType(QueuePairType.UC)
                .size(300)
                .iterations(7)
                .warmUp(Duration.ofMillis(3))
                .sendDepth(64)
                .receiveDepth(33)
                .postList(8)
                .cqModeration(4)
                .inlineBytes(16)
                .queuePairs(3)
                .events(true)
                .timeout(Duration.ofSeconds(9));
        Perf.Builder second = Perf.latency(WRITE).allSizes(true).duration(Duration.ofSeconds(2));
        for (Perf.Builder builder : List.of(first, second)) {
            assertThat(builder.build().toBuilder()).usingRecursiveComparison().isEqualTo(builder);
        }

        Perf original = first.build();
        first.sendDepth(16);
        assertThat(original.toBuilder().sendDepth(32).build().sendDepth()).isEqualTo(32);
        assertThat(original.sendDepth()).isEqualTo(64);
    }

    @Test
    void ratesFollowFromTheCounts() {
        PerfResult result = new PerfResult(
                new PerfResult.Values(ORIGIN, 100, 3000, 0, Duration.ofMillis(1500), 250_000, Optional.empty()));
        assertThat(result.messagesPerSecond()).isEqualTo(2000);
        assertThat(result.bytesPerSecond()).isEqualTo(200_000);
    }

    @Test
    void percentilesAreOfHalfOrWholeRoundTrips() {
        LatencyHistogram latencies = new LatencyHistogram();
        LongStream.rangeClosed(1, 1000).forEach(latencies::record);
        assertThat(latencies.summary(false))
                .extracting(
                        Latency::minNanos,
                        Latency::medianNanos,
                        Latency::p99Nanos,
                        Latency::p999Nanos,
                        Latency::maxNanos,
                        Latency::meanNanos)
                .containsExactly(1.0, 500.0, 990.0, 999.0, 1000.0, 500.5);
        assertThat(latencies.summary(true).medianNanos()).isEqualTo(250);
    }

    @Test
    void randomBytesAreAPossibleResultOrRefused() {
        Random random = new Random(6);
        int refused = 0;
        for (int i = 0; i < 5000; i++) {
            byte[] bytes = new byte[random.nextInt(100)];
            random.nextBytes(bytes);
            try {
                PerfResult result = ResultCodec.read(ByteBuffer.wrap(bytes), ORIGIN, 64, random.nextBoolean());
                assertThat(result.bytesPerSecond()).isFinite().isPositive();
                assertThat(ResultCodec.write(result))
                        .isEqualTo(Arrays.copyOf(bytes, result.latency().isPresent() ? 88 : 32));
            } catch (IllegalArgumentException | java.nio.BufferUnderflowException e) {
                refused++;
            }
        }
        assertThat(refused).isBetween(1, 4999);
    }

    @Test
    void withoutHdrHistogramBandwidthWorksAndLatencyNamesTheArtifact() {
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> !entry.contains("HdrHistogram"))
                .collect(Collectors.joining(File.pathSeparator));
        try (ChildProcess java = ChildProcess.startJava("-cp", classPath, BothKinds.class.getName())) {
            assertThat(java.awaitSuccess())
                    .contains("bandwidth: 10\n", "needs the optional dependency org.hdrhistogram:HdrHistogram");
        }
    }

    static final class BothKinds {
        public static void main(String[] arguments) throws InterruptedException {
            try (Fabric fabric = Fabric.software()) {
                System.out.println("bandwidth: "
                        + Perf.bandwidth(WRITE)
                                .iterations(10)
                                .warmUp(Duration.ZERO)
                                .build()
                                .run(fabric)
                                .getFirst()
                                .iterations());
                Perf.latency(WRITE).build().run(fabric);
            } catch (PerfException e) {
                System.out.println(e.getMessage());
            }
        }
    }
}
