package io.github.verbs4j.mlx5;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the other tests take on trust when they run on the EFA model. */
@Needs(Capability.EFA_MODEL)
class EfaModelTest extends ContractTest {
    @Test
    void theCardMovesCheckedBytesAndReportsFaults(@TempDir Path folder) {
        String program = ModelChecks.compile("efa.c", folder);
        assertThat(ChildProcess.run("env", "-u", "VERBS4J_MODEL_REORDER", program))
                .contains("passed");
        assertThat(ChildProcess.run("env", "VERBS4J_MODEL_REORDER=1", program)).contains("passed");
    }
}
