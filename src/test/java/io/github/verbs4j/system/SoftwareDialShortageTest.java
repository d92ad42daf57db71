package io.github.verbs4j.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.Fabric;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class SoftwareDialShortageTest {
    @Test
    @Tag("long")
    void aClientWithNoDescriptorIsNotToldThatNobodyListens() {
        Tools.requireProgram("prlimit");
        try (ChildProcess child = ChildProcess.startMain(List.of("prlimit", "--nofile=128"), DialMain.class)) {
            assertThat(child.awaitSuccess()).contains("rdma_connect", "EMFILE").endsWith("then it connected\n");
        }
    }

    static final class DialMain {
        private DialMain() {}

        public static void main(String[] arguments) throws Exception {
            System.setProperty("verbs4j.software.alwaysDial", "true");
            DescriptorExhauster.loadClasses();
            try (Fabric fabric = Fabric.software()) {
                Listener listener = Listener.bind(fabric, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                CmId id = CmEvents.resolveRoute(
                        CmId.create(EventChannel.open(fabric), PortSpace.TCP), listener.localAddress());
                CmEvents.addQueuePair(id);
                DescriptorExhauster exhauster = new DescriptorExhauster();
                exhauster.retryWithOneMoreDescriptor("connect", () -> id.connect(ConnParam.DEFAULTS));
                exhauster.release();
                System.out.println(exhauster.refusals());
                assertThat(listener.poll(FabricTest.TEST_TIMEOUT)).isPresent();
                System.out.println("then it connected");
            }
        }
    }
}
