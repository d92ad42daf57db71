package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.DISPOSABLE_VM;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The kernel does not delete a software device while any process has it open, which shows a hidden reference. */
@Tag("kernel")
@Needs(DISPOSABLE_VM)
class IdleDeviceTest {
    private static final String UNUSED = "unused0";
    private static final String FINISHED = "finished0";

    /** In a JVM of its own, so that the suite's use of librdmacm plays no part. */
    @Test
    void anOpenFabricHoldsNeitherADeviceThatItNeverUsedNorOneThatItHasClosed() {
        String address = TestFabric.getIpv4Address().getHostAddress();
        KernelResources resources = new KernelResources();
        try (GuestDevice _ = new GuestDevice(UNUSED, "203.0.113.1");
                GuestDevice _ = new GuestDevice(FINISHED, "198.18.0.1");
                ChildProcess child = ChildProcess.startMain(List.of(), DeletionMain.class, address)) {
            assertThat(child.awaitSuccess()).isEqualTo("deleted both\n");
        }
        resources.awaitRestored();
    }

    /** Deletes two devices while it has a connection on a third. */
    static final class DeletionMain {
        private DeletionMain() {}

        public static void main(String[] arguments) throws Exception {
            // The Cleaner could otherwise release a reference that the fabric had leaked.
            GarbageCollection.pauseCleaner();
            try (Fabric fabric = Fabric.system()) {
                assertThat(fabric.devices()).extracting(Device::name).contains(UNUSED, FINISHED);
                ConnectionFixture link = ConnectionFixture.open(
                        fabric,
                        InetAddress.ofLiteral(arguments[0]),
                        QueuePairSpec.reliable(),
                        ConnParam.DEFAULTS,
                        ConnParam.DEFAULTS);
                try (Context context = fabric.open(FINISHED)) {
                    QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
                    // These waits give the device's descriptors to the event thread.
                    assertThat(side.cq.poll(FabricTest.NO_EVENT_TIMEOUT)).isEmpty();
                    context.pollEvent(FabricTest.NO_EVENT_TIMEOUT);
                }

                for (String name : List.of(UNUSED, FINISHED)) {
                    // Not closed on a failure: it cannot be killed while this process has the device open.
                    ChildProcess deletion = ChildProcess.start("rdma", "link", "delete", name);
                    deletion.awaitSuccess();
                    deletion.close();
                }

                assertThat(fabric.devices())
                        .containsExactly(link.client().pd.context().device());
                link.server().postReceive(1, 0, 8);
                link.client().postAndWait(link.client().prepareSend(0, "on")).orThrow();
                assertThat(link.server()
                                .readText(
                                        0,
                                        link.server().takeCompletion().orThrow().length()))
                        .isEqualTo("on");
            }
            System.out.println("deleted both");
        }
    }
}
