package io.github.verbs4j.perf;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.perf.ControlChannel.Kind;
import io.github.verbs4j.verbs.QueuePairType;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The settings that both sides must share. Each side compares the peer's text with its own, and never applies it. */
final class SharedSettings {
    private static final String SEPARATOR = ";";

    private SharedSettings() {}

    static List<String> describe(Perf perf) {
        return List.of(
                perf.operation() + (perf.isLatency() ? " latency" : " bandwidth"),
                "transport " + perf.queuePairType(),
                perf.allSizes()
                        ? "all sizes"
                        : perf.size().isEmpty() && perf.settings.sendsDatagrams() && !perf.isLatency()
                                ? (perf.queuePairType() == QueuePairType.UD
                                        ? "size of the MTU"
                                        : "size of the largest send")
                                : "size " + perf.settings.sizes(Long.MAX_VALUE).getFirst(),
                perf.duration()
                        .map(duration -> "duration " + seconds(duration))
                        .orElseGet(() -> "iterations " + perf.iterations().orElseThrow()),
                "warm-up " + seconds(perf.warmUp()),
                "send depth " + perf.sendDepth(),
                "receive depth " + perf.receiveDepth(),
                "post list " + perf.postList(),
                perf.cqModeration().isPresent()
                        ? "CQ moderation " + perf.cqModeration().getAsInt()
                        : "default CQ moderation",
                "inline size " + perf.inlineBytes(),
                "queue pairs " + perf.queuePairs());
    }

    static void compareWithPeer(Perf perf, ControlChannel control) throws InterruptedException {
        control.compareVersions();
        List<String> ours = describe(perf);
        List<String> theirs =
                control.exchange(Kind.SETTINGS, String.join(SEPARATOR, ours).getBytes(US_ASCII), message -> {
                    List<String> settings =
                            List.of(ControlChannel.printable(message).split(SEPARATOR, -1));
                    if (settings.size() != ours.size()) {
                        throw new IllegalArgumentException(
                                "it has " + settings.size() + " settings, not " + ours.size());
                    }
                    return settings;
                });
        // If the kind of run differs, its defaults differ too, so report only the kind.
        String differences = IntStream.range(0, ours.getFirst().equals(theirs.getFirst()) ? ours.size() : 1)
                .filter(i -> !ours.get(i).equals(theirs.get(i)))
                .mapToObj(i -> theirs.get(i) + " there and " + ours.get(i) + " here")
                .collect(Collectors.joining(", "));
        if (!differences.isEmpty()) {
            throw new PerfException(control + " has other settings: " + differences + "; give both sides the same");
        }
    }

    static String seconds(Duration duration) {
        return BigDecimal.valueOf(duration.toSeconds())
                        .add(BigDecimal.valueOf(duration.toNanosPart(), 9))
                        .stripTrailingZeros()
                        .toPlainString()
                + " s";
    }
}
