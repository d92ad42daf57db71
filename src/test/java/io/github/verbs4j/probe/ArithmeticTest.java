package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.internal.abi.Abi;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.StaticRate;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What Java computes itself, against the real libibverbs. */
class ArithmeticTest {
    private static final List<StaticRate> RATES = List.copyOf(EnumSet.complementOf(EnumSet.of(StaticRate.UNKNOWN)));

    private static Path program;

    @BeforeAll
    static void compile(@TempDir Path folder) {
        Gcc.requireBaselineHeaders();
        program = folder.resolve("arithmetic");
        Gcc.host().run("src/test/c/arithmetic.c", "-o", program, "-libverbs");
    }

    @Test
    void ratesHaveTheCodesOfTheirNames() throws ReflectiveOperationException {
        Field code = StaticRate.class.getDeclaredField("code");
        code.setAccessible(true);
        for (StaticRate rate : RATES) {
            assertThat(code.getInt(rate)).as("%s", rate).isEqualTo(codeOf(rate));
        }
    }

    @Test
    void ratesConvertToMegabitsAndBack() {
        List<Integer> megabits =
                RATES.stream().map(rate -> rate.megabitsPerSecond()).toList();
        assertThat(megabits).isEqualTo(ofEveryRate("ibv_rate_to_mbps"));
        List<Integer> asked =
                megabits.stream().flatMap(value -> Stream.of(value, value + 1)).toList();
        assertThat(asked.stream().map(value -> codeOf(StaticRate.ofMegabitsPerSecond(value))))
                .isEqualTo(inC("mbps_to_ibv_rate", asked));
    }

    @Test
    void ratesConvertToMultiplesAndBack() {
        assertThat(RATES.stream().map(rate -> rate.multiple())).isEqualTo(ofEveryRate("ibv_rate_to_mult"));
        List<Integer> asked = IntStream.rangeClosed(-1, 500).boxed().toList();
        assertThat(asked.stream().map(value -> codeOf(StaticRate.ofMultiple(value))))
                .isEqualTo(inC("mult_to_ibv_rate", asked));
    }

    @Test
    void flowLabelsGiveTheSameUdpPorts() {
        List<Integer> labels = IntStream.iterate(0xFFFFF, label -> label >= 0, label -> label - 1025)
                .boxed()
                .toList();
        assertThat(labels.stream()
                        .map(label -> AddressVector.builder()
                                .lid(1)
                                .flowLabel(label)
                                .build()
                                .udpSourcePort()))
                .isEqualTo(inC("ibv_flow_label_to_udp_sport", labels));
    }

    /** C says -1 where Java says zero. */
    private static List<Integer> ofEveryRate(String function) {
        return inC(function, RATES.stream().map(ArithmeticTest::codeOf).toList()).stream()
                .map(value -> value == -1 ? 0 : value)
                .toList();
    }

    private static List<Integer> inC(String function, List<Integer> values) {
        return ChildProcess.run(Stream.concat(Stream.of(program, function), values.stream())
                        .map(String::valueOf)
                        .toArray(String[]::new))
                .lines()
                .map(Integer::valueOf)
                .toList();
    }

    private static int codeOf(StaticRate rate) {
        String name = rate == StaticRate.MAXIMUM ? "MAX" : rate.name().replace("GBPS_", "") + "_GBPS";
        try {
            return (int) Abi.class.getMethod("IBV_RATE_" + name).invoke(null);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(name, e);
        }
    }
}
