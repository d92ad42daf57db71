package io.github.verbs4j.perf;

import io.github.verbs4j.perf.PerfResult.Latency.Statistic;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;

/** Encodes and decodes the bodies of the RESULT and STOP messages. */
final class ResultCodec {
    private static final int MAX_BYTES = 11 * Long.BYTES;

    private ResultCodec() {}

    static byte[] write(PerfResult result) {
        ByteBuffer out = ByteBuffer.allocate(MAX_BYTES)
                .putLong(result.iterations())
                .putLong(result.lost())
                .putLong(result.elapsed().toNanos())
                .putDouble(result.peakBytesPerSecond());
        result.latency().ifPresent(latency -> {
            for (Statistic statistic : Statistic.values()) {
                out.putDouble(latency.nanos(statistic));
            }
        });
        return Arrays.copyOf(out.array(), out.position());
    }

    static PerfResult read(ByteBuffer in, PerfResult.Origin origin, long size, boolean latency) {
        return new PerfResult(new PerfResult.Values(
                origin,
                size,
                in.getLong(),
                in.getLong(),
                Duration.ofNanos(in.getLong()),
                in.getDouble(),
                latency ? Optional.of(new PerfResult.Latency(_ -> in.getDouble())) : Optional.empty()));
    }

    static byte[] writeCount(long count) {
        return ByteBuffer.allocate(Long.BYTES).putLong(count).array();
    }

    static long readCount(ByteBuffer in) {
        long count = in.getLong();
        if (count < 0) {
            throw new IllegalArgumentException("it counts " + count + " messages");
        }
        return count;
    }
}
