package io.github.verbs4j.mlx5;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

/** The direct path against the real libmlx5, and on a card that is short of registers or broken. */
@Needs(Capability.MLX5_MODEL)
class DirectOnModelTest extends ContractTest {
    @Test
    void theCardSeesTheSameBytesAsFromLibmlx5AndTheUserTheSameCompletions() {
        Assumptions.assumeTrue(CompletionQueues.DIRECT, "runs under --direct");
        assertThat(run(Differential.class, "4791", "VERBS4J_MODEL_MANUAL=1", "_JAVA_OPTIONS=-XX:TieredStopAtLevel=4"))
                .contains(
                        "the same: [24 bits of completions, COMPARE_AND_SWAP, FETCH_AND_ADD, FLUSHED, LOCAL_ACCESS_ERROR, READ, RECEIVE, RECEIVE_WRITE_IMMEDIATE, REMOTE_ACCESS_ERROR")
                .contains("SEND, WRITE, a full receive queue, notifications");
    }

    @Test
    void aFailedTrialLeavesTheClassicPathWorking() {
        assertThat(run(Queues.class, "1", "VERBS4J_MODEL_IGNORE_THREAD_DOMAINS=1"))
                .containsPattern(
                        "first: a trial of the direct path on mlx5_0 failed: no completion came.*\\n.*\\n.*last: a trial")
                .contains("interrupted true", "1 queue pairs moved bytes");
    }

    @Test
    void theTrialComparesTheBytes() {
        assertThat(run(Queues.class, "0", "VERBS4J_MODEL_EMPTY_READS=1")).contains("failed: the wrong bytes arrived");
    }

    @Test
    void whenRegistersRunOutADirectQueueSharesOneAndANewQueueIsClassic() {
        assertThat(run(Queues.class, "24", "VERBS4J_MODEL_DOORBELL_PAGES=4"))
                .contains(
                        "first: direct",
                        "24 queue pairs moved bytes",
                        "last: mlx5_0 has no doorbell register to spare",
                        "after closing: direct");
    }

    @Test
    void signedRequestsTakeTheClassicPath() {
        assertThat(run(Queues.class, "0", "MLX5_QP_SIGNATURE=1")).contains("first: MLX5_QP_SIGNATURE is set");
    }

    @Test
    void anUncachedRegisterAndLongCompletionsWork() {
        assertThat(run(Queues.class, "3", "MLX5_SHUT_UP_BF=1", "MLX5_CQE_SIZE=128"))
                .contains("first: direct", "3 queue pairs moved bytes");
    }

    private static String run(Class<?> main, String argument, String... settings) {
        try (ChildProcess child = ChildProcess.startMain(
                Stream.concat(Stream.of("env"), Stream.of(settings)).toList(), main, argument)) {
            return child.awaitSuccess();
        }
    }

    /** Asks for a direct queue, writes through as many queue pairs on it as its argument says, and asks again. */
    static final class Queues {
        private Queues() {}

        public static void main(String[] arguments) throws Exception {
            try (Fabric fabric = TestFabric.open()) {
                Context context = fabric.open();
                CompletionQueueSpec spec =
                        CompletionQueueSpec.builder(64).direct(true).build();
                Thread.currentThread().interrupt();
                CompletionQueue cq = context.createCq(spec);
                System.out.println("interrupted " + Thread.interrupted());
                System.out.println("first: " + cq.whyNotDirect().orElse("direct"));
                ProtectionDomain pd = context.allocatePd();
                List<QueuePairFixture> ends = Stream.generate(
                                () -> new QueuePairFixture(pd, cq).createLoopback(QueuePairSpec.reliable()))
                        .limit(Integer.parseInt(arguments[0]))
                        .toList();
                for (int round = 0; round < 3; round++) {
                    String text = "round " + round;
                    ends.forEach(end -> end.qp.post(end.prepareSend(0, text).write(end.memory.remote(), 64)));
                    for (QueuePairFixture end : ends) {
                        end.takeCompletion().orThrow();
                    }
                    assertThat(ends)
                            .allMatch(end -> end.readText(64, text.length()).equals(text));
                }
                System.out.println(ends.size() + " queue pairs moved bytes");
                System.out.println(
                        "last: " + context.createCq(spec).whyNotDirect().orElse("direct"));
                pd.close();
                System.out.println("after closing: "
                        + context.createCq(spec).whyNotDirect().orElse("direct"));
            }
        }
    }
}
