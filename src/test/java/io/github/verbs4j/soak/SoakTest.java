package io.github.verbs4j.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class SoakTest {
    private static final String OPTIONS = "@src/test/resources/soak/jvm.options";

    @Test
    void aShortSoakEndsClean() {
        try (ChildProcess child = ChildProcess.startJava(OPTIONS, Soak.class.getName(), "6")) {
            assertThat(child.awaitSuccess())
                    .contains("No wrong byte, stall or growth.")
                    .doesNotContain("ERROR");
        }
    }

    @Test
    void aWrongByteFailsIt() {
        assertThat(failureOf("wrong byte")).contains("FAILED: faulty: java.lang.AssertionError: wrong byte at");
    }

    @Test
    void aStallFailsIt() {
        assertThat(failureOf("stall")).contains("FAILED: stall of 1 s in [faulty]");
    }

    @Test
    void growthOfEachGaugeFailsIt() {
        String output = failureOf("growth");
        assertThat(Gauge.values()).allSatisfy(gauge -> assertThat(output).contains("FAILED: growth in " + gauge.label));
    }

    @Test
    void warmingUpAndBriefPeaksAreNotGrowth() {
        assertThat(Gauge.THREADS.growth(List.of(1L, 5L, 20L, 20L, 20L, 20L, 20L, 90L)))
                .isEmpty();
        assertThat(Gauge.THREADS.growth(List.of(1L, 5L, 20L, 20L, 20L, 20L, 29L, 29L)))
                .isPresent();
    }

    private static String failureOf(String fault) {
        try (ChildProcess child =
                ChildProcess.startJava(OPTIONS, "-XX:TieredStopAtLevel=1", Faulty.class.getName(), fault)) {
            assertThat(child.awaitExit()).as(child.readOutput()).isEqualTo(1);
            return child.readOutput();
        }
    }

    /** A soak of one workload that has a fault. */
    static final class Faulty {
        private static final List<Object> LEAKED = new ArrayList<>();

        private Faulty() {}

        public static void main(String[] arguments) throws Exception {
            switch (arguments[0]) {
                case "wrong byte" -> run(misdirected(), FabricTest.TEST_TIMEOUT, Duration.ofMinutes(1));
                case "stall" -> run(unanswered(), Duration.ofSeconds(1), Duration.ofSeconds(1));
                default -> run(Faulty::leak, FabricTest.TEST_TIMEOUT, Duration.ofMillis(200));
            }
        }

        private static void run(Workload workload, Duration stallTimeout, Duration length) throws Exception {
            new Soak(Map.of("faulty", workload), stallTimeout, 1).runAndExit(length);
        }

        /** A receive that was posted beforehand takes the first message, so that its bytes land elsewhere. */
        private static Workload misdirected() {
            QueuePairFixture near = reliable();
            QueuePairFixture far = reliable();
            near.connectTo(far);
            far.postReceive(0, 0, QueuePairFixture.REGION_BYTES);
            return new TransferWorkload(near, far, 1);
        }

        private static Workload unanswered() {
            CompletionQueue silent = reliable().cq;
            return () -> (int) silent.take().id();
        }

        private static QueuePairFixture reliable() {
            return new QueuePairFixture(Fabric.software().open()).createQueuePair(QueuePairSpec.reliable());
        }

        /** Outlasts an interval, so there is about one step between samples however slow the machine. */
        private static int leak() throws IOException, InterruptedException {
            for (int i = 0; i < 4; i++) {
                LEAKED.add(new FileInputStream("/dev/null"));
                Thread.ofPlatform().daemon().start(() -> LockSupport.parkNanos(Long.MAX_VALUE));
            }
            LEAKED.add(new byte[1 << 20]);
            Arena.global().allocate(16 << 20).fill((byte) 1);
            Thread.sleep(20);
            return 1;
        }
    }
}
