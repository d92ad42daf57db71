package io.github.verbs4j.internal.binding;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.testing.ChildProcess;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProviderTest {
    private static final List<Call> DATA_CALLS =
            List.of(Call.IBV_POST_SEND, Call.IBV_POST_RECV, Call.IBV_POST_SRQ_RECV, Call.IBV_POLL_CQ);

    @ParameterizedTest
    @CsvSource({
        "libmlx5.so.1, MLX5",
        "libmlx5-rdmav34.so, MLX5",
        "libefa.so.1, EFA",
        "librxe-rdmav34.so, RXE",
        "libsiw-rdmav57.so, SIW",
        "libmlx4.so.1, OTHER",
        "my-libmlx5.so, OTHER",
        "'', OTHER"
    })
    void isRecognisedByItsLibrary(String fileName, Provider expected) {
        assertThat(Provider.ofLibrary(fileName)).isEqualTo(expected);
    }

    @Test
    void cardsThatStayInUserSpaceAllowCriticalCalls() {
        assertThat(DATA_CALLS)
                .filteredOn(call -> !Provider.EFA.allowsCritical(call))
                .containsExactly(Call.IBV_POLL_CQ);
        assumeTrue(
                System.getenv().keySet().stream().noneMatch(name -> name.startsWith("MLX5_")), "mlx5 is being tuned");
        assertThat(DATA_CALLS).allMatch(Provider.MLX5::allowsCritical);
    }

    @Test
    void softwareDriversEnterTheKernelToSend() {
        for (Provider provider : List.of(Provider.RXE, Provider.SIW)) {
            assertThat(DATA_CALLS)
                    .filteredOn(call -> !provider.allowsCritical(call))
                    .containsExactly(Call.IBV_POST_SEND);
        }
    }

    @Test
    void anUnknownProviderIsNeverCritical() {
        assertThat(DATA_CALLS).noneMatch(Provider.OTHER::allowsCritical);
    }

    @ParameterizedTest
    @CsvSource({"MLX5_STALL_CQ_POLL=1", "MLX5_FREEZE_ON_ERROR_CQE=1", "MLX5_DEBUG_MASK=1"})
    void mlx5PollsAreOrdinaryWhenTheyMayStall(String variable) {
        String critical = ChildProcess.run(
                "env",
                variable,
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                CriticalCalls.class.getName());
        assertThat(critical).contains("[IBV_POST_SEND, IBV_POST_RECV, IBV_POST_SRQ_RECV]");
    }

    @Test
    void aPropertyTurnsCriticalCallsOff() {
        try (ChildProcess child = ChildProcess.startJava("-Dverbs4j.critical=false", CriticalCalls.class.getName())) {
            assertThat(child.awaitSuccess()).contains("[]");
        }
    }

    /** Prints mlx5's critical calls, in a process with an environment and properties of its own. */
    static final class CriticalCalls {
        private CriticalCalls() {}

        public static void main(String[] arguments) {
            System.out.println(
                    DATA_CALLS.stream().filter(Provider.MLX5::allowsCritical).toList());
        }
    }
}
