package io.github.verbs4j.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.TestFabric;
import org.junit.jupiter.api.Test;

class DoctorCommandTest extends ContractTest {
    @Test
    void theFabricUnderTestIsReady() {
        String output = Invocation.start("doctor").awaitSuccess();
        assertThat(output)
                .contains("JDK: " + Runtime.version(), "native access: enabled")
                .doesNotContain("FAILED");
        if (TestFabric.isSystem()) {
            String device = fabric.open().device().name();
            String how = Capability.CONNECTION_MANAGER.isPresent() ? "by the connection manager" : "by hand";
            assertThat(output)
                    .contains(
                            device + " opens",
                            "locked memory: ",
                            Capability.RC.isPresent()
                                    ? "RC: " + device + " carries a message, connected " + how
                                    : "WARNING RC: " + device + " has no RC",
                            Capability.UD.isPresent()
                                    ? "UD: " + device + " carries a datagram"
                                    : "WARNING UD: " + device + " has no UD");
            assertThat(output.contains("SRD: " + device + " carries a message")).isEqualTo(Capability.SRD.isPresent());
            assertThat(output.contains("message, a read")).isEqualTo(Capability.SRD_READ.isPresent());
            assertThat(output.contains(", a write")).isEqualTo(Capability.SRD_WRITE.isPresent());
            if (!TestFabric.isHardware()) {
                assertThat(output)
                        .contains("direct path: " + device
                                + (Capability.MLX5_MODEL.isPresent()
                                        ? " passes its trial"
                                        : " takes the classic path instead, because " + device
                                                + " is not an mlx5 device"));
            }
        }
        if (Capability.KERNEL_DRIVER.isPresent()) {
            assertThat(output).contains("is ACTIVE", "/dev/infiniband/uverbs");
            assertThat(output.contains("GIDs: ")).isEqualTo(!Capability.IWARP.isPresent());
        }
        if (TestFabric.isSystem() && Capability.CONNECTION_MANAGER.isPresent()) {
            assertThat(output).contains("/dev/infiniband/rdma_cm", "can listen on");
        }
    }
}
