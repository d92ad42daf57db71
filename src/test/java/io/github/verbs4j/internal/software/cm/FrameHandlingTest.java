package io.github.verbs4j.internal.software.cm;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.verbs.Fabric;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.lifecycle.AfterProperty;

/** Runs {@link FrameFuzzer}, which holds the assertions on memory, over its seeds and damaged copies of them. */
class FrameHandlingTest {
    private static final List<byte[]> SEEDS = FrameFuzzer.seeds();

    private final Fabric fabric = Fabric.software();
    private final FrameFuzzer fuzzer = new FrameFuzzer(fabric);

    @AfterProperty
    void close() {
        fabric.close();
    }

    @Property(tries = 1, seed = "1")
    void theSeedsKeepTheirLinksAndReachMemory() throws InterruptedException {
        Set<Long> lastWords = new HashSet<>();
        for (byte[] seed : SEEDS) {
            assertThat(fuzzer.play(seed)).isTrue();
            lastWords.add(fuzzer.lastWord());
        }
        assertThat(lastWords).as("by a write, and by a read's reply").contains(0x0101_0101_0101_0101L, 0L);
    }

    @Property(tries = 1000, seed = "2")
    void damageCostsAtMostTheLink(@ForAll @IntRange(max = 6) int seed, @ForAll long damage)
            throws InterruptedException {
        byte[] input = SEEDS.get(seed).clone();
        Random random = new Random(damage);
        for (int left = random.nextInt(1, 4); left > 0; left--) {
            input[random.nextInt(9, Math.min(input.length, 600))] +=
                    (byte) (random.nextBoolean() ? 1 : random.nextInt());
        }
        fuzzer.play(input);
    }
}
