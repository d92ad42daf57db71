package io.github.verbs4j.cli.demo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cli.common.ChosenFabric;
import io.github.verbs4j.cli.common.FabricChoice;
import io.github.verbs4j.cli.common.GlobalOptions;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.tools.Loopback;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;

/** What the demo does with a system fabric that lacks things, which a software fabric with faults plays. */
class DemoFallbackTest extends FabricTest {
    private final StringWriter out = new StringWriter();
    private final GlobalOptions root = new GlobalOptions(new PrintWriter(out), false);

    private DemoLink open(CloseStack resources) {
        return DemoCommand.openLink(root, new ChosenFabric(fabric, false, "it has a device"), resources);
    }

    private static Loopback loopbackOf(DemoLink link) {
        return ((DemoLink.OverRc) link).loopback();
    }

    private void lackConnectionManagerAndRc() {
        fabric.faults().failCall("rdma_create_id", 1, "ENODEV");
        fabric.faults().failCall("ibv_create_qp", 1, "EOPNOTSUPP");
        fabric.faults().failCall("ibv_create_qp", 2, "EOPNOTSUPP");
    }

    private void lackSrd() {
        fabric.faults().failCall("efadv_create_qp_ex", 1, "EOPNOTSUPP");
    }

    @Test
    void withNoConnectionManagerItStaysOnTheDevice() {
        fabric.faults().failCall("rdma_create_id", 1, "ENODEV");
        try (CloseStack resources = new CloseStack()) {
            Loopback loopback = loopbackOf(open(resources));
            assertThat(loopback).isInstanceOf(Loopback.ByHand.class);
            assertThat(loopback.context().fabric()).isSameAs(fabric);
        }
        assertThat(out.toString()).startsWith("fabric: system");
    }

    @Test
    void byHandItTakesThePortThatThePropertyNames() {
        fabric.faults().failCall("rdma_create_id", 1, "ENODEV");
        System.setProperty("verbs4j.port", "2");
        try (CloseStack resources = new CloseStack()) {
            assertThat(((Loopback.ByHand) loopbackOf(open(resources))).choice().port())
                    .hasValue(2);
        } finally {
            System.clearProperty("verbs4j.port");
        }
    }

    @Test
    void withNoRcItUsesSrd() throws Exception {
        lackConnectionManagerAndRc();
        try (CloseStack resources = new CloseStack();
                InputFile file = InputFile.open(InputFile.runningJar())) {
            open(resources).run(file, root.out, false);
        }
        assertThat(out.toString())
                .startsWith("fabric: system")
                .contains("using SRD, because soft0 has no RC", "by RDMA write and back by RDMA read, unchanged");
    }

    @Test
    void autoSaysWhyItLeavesADeviceWithNeitherRcNorSrd() {
        lackConnectionManagerAndRc();
        lackSrd();
        try (CloseStack resources = new CloseStack()) {
            assertThat(open(resources).context().fabric()).isNotSameAs(fabric);
        }
        assertThat(out.toString())
                .hasLineCount(1)
                .startsWith("fabric: software")
                .contains("cannot run the demo", "soft0 has no RC");
    }

    @Test
    void autoSaysWhyItLeavesADeviceWhosePortsAreDown() {
        fabric.faults().takePortDown(1);
        fabric.faults().takePortDown(2);
        try (CloseStack resources = new CloseStack()) {
            assertThat(open(resources).context().fabric()).isNotSameAs(fabric);
        }
        assertThat(out.toString()).startsWith("fabric: software").contains("soft0 port 1 is DOWN");
    }

    @Test
    void systemNeverLeavesTheDevice() {
        lackConnectionManagerAndRc();
        lackSrd();
        root.choice = FabricChoice.SYSTEM;
        try (CloseStack resources = new CloseStack()) {
            assertThatThrownBy(() -> open(resources))
                    .isInstanceOf(UnsupportedVerbException.class)
                    .hasMessageContaining("soft0 has no RC queue pairs, which this needs; use SRD, another device");
        }
    }
}
