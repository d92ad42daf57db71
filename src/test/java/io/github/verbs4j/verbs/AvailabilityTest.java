package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.testing.ChildProcess;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AvailabilityTest {
    @Test
    @Tag("contract")
    void aMissingLibraryGivesTheSameHelpEveryTime(@TempDir Path folder) {
        Path missing = folder.resolve("libibverbs.so.1");
        for (int attempt = 0; attempt < 3; attempt++) {
            FabricUnavailableException failure =
                    catchThrowableOfType(FabricUnavailableException.class, () -> Fabric.system(missing, missing));
            assertThat(failure).hasMessageContainingAll(missing.toString(), "libibverbs1", "Fabric.software()");
            assertThat(failure.availability().status()).isEqualTo(Availability.Status.NO_LIBRARY);
        }
    }

    @Test
    @Tag("contract")
    void theCheckAgreesWithTheAttempt() {
        Availability availability = Fabric.systemAvailability();
        if (availability.isAvailable()) {
            try (Fabric fabric = Fabric.system()) {
                assertThat(availability.description())
                        .contains(fabric.devices().getFirst().name());
            }
        } else {
            assertThat(catchThrowableOfType(FabricUnavailableException.class, Fabric::system)
                            .availability())
                    .isEqualTo(availability);
        }
    }

    @Test
    void anotherPlatformIsRefusedByName() {
        try (ChildProcess java = ChildProcess.startJava("-Dos.arch=riscv64", "io.github.verbs4j.cli.Main", "devices")) {
            assertThat(java.awaitExit()).isNotZero();
            assertThat(java.readOutput())
                    .contains("x86-64 or AArch64", "riscv64")
                    .hasLineCount(1);
        }
    }
}
