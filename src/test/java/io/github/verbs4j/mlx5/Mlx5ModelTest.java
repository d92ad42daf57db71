package io.github.verbs4j.mlx5;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.soak.Soak;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the other tests take on trust when they run on the model, and a short soak on it. */
@Needs(Capability.MLX5_MODEL)
class Mlx5ModelTest extends ContractTest {
    @Test
    void theCardActsOnDoorbellsAndLosesNone(@TempDir Path folder) {
        String program = ModelChecks.compile("doorbells.c", folder);
        assertThat(ChildProcess.run(program)).contains("passed");
        assertThat(ChildProcess.run("env", "MLX5_SHUT_UP_BF=1", program)).contains("passed");
    }

    @Test
    void theCardChecksKeysAndPathsAndScattersOnlyWhenAsked(@TempDir Path folder) {
        // verbs4j may have set the variable, which would turn scattering off.
        assertThat(ChildProcess.run("env", "-u", "MLX5_SCATTER_TO_CQE", ModelChecks.compile("transfers.c", folder)))
                .contains("passed");
    }

    @Test
    void aTestCanStepTheCardAndBreakItsDoorbells(@TempDir Path folder) {
        assertThat(ChildProcess.run(ModelChecks.compile("settings.c", folder))).contains("passed");
    }

    @Test
    @Needs(Capability.RAW_PACKET)
    void theCardSteersHashesAndSegmentsFrames(@TempDir Path folder) {
        String program = ModelChecks.compile("ethernet.c", folder);
        assertThat(ChildProcess.run(program)).contains("passed");
        assertThat(ChildProcess.run("env", "VERBS4J_MODEL_INLINE_HEADERS=0", program))
                .contains("passed");
    }

    @Test
    void theCardHasMemoryOfItsOwnAndPagesOnDemand(@TempDir Path folder) {
        assertThat(ChildProcess.run(ModelChecks.compile("memory.c", folder))).contains("passed");
    }

    @Test
    void theChosenRdmaCoreIsTheOnlyOneLoaded() throws IOException {
        fabric.open().close();
        String chosen = System.getenv("VERBS4J_MODEL_RDMA_CORE");
        Path folder = Path.of(chosen == null ? "/usr" : chosen).toRealPath();
        List<Path> libraries = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.matches(".*/(libibverbs|librdmacm|libmlx5|lib\\w+-rdmav\\d+)\\.so[^/]*"))
                .map(line -> Path.of(line.substring(line.indexOf('/'))))
                .distinct()
                .toList();
        assertThat(libraries).allSatisfy(library -> assertThat(library).startsWith(folder));
        assertThat(libraries)
                .map(library -> library.getFileName().toString().replaceAll("\\.so.*", ""))
                .containsOnlyOnce("libibverbs", "libmlx5");
    }

    @Test
    void aShortSoakEndsClean() {
        try (ChildProcess child = ChildProcess.startJava(
                "@src/test/resources/soak/jvm.options",
                "-Dverbs4j.test.fabric=" + TestFabric.getName(),
                Soak.class.getName(),
                "6")) {
            assertThat(child.awaitSuccess())
                    .contains("mlx5_0", "No wrong byte, stall or growth.")
                    .doesNotContain("ERROR");
        }
    }
}
