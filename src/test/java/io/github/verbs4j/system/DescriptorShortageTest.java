package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.FabricUnavailableException;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.VerbsException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

@Needs(CONNECTION_MANAGER)
class DescriptorShortageTest extends ContractTest {
    @Test
    void eachStepThatFindsNoDescriptorSaysSoAndWorksOnceThereAreSome() {
        Tools.requireProgram("prlimit");
        String address = TestFabric.getIpv4Address().getHostAddress();
        KernelResources resources = new KernelResources();
        try (ChildProcess child =
                ChildProcess.startMain(List.of("prlimit", "--nofile=512"), ShortageMain.class, address)) {
            assertThat(child.awaitSuccess()).isEqualTo("recovered\n");
        }
        resources.awaitRestored();
    }

    /** Sets up a connection with no descriptor to spare at any step. */
    static final class ShortageMain {
        private ShortageMain() {}

        public static void main(String[] arguments) throws Exception {
            InetSocketAddress address = new InetSocketAddress(InetAddress.ofLiteral(arguments[0]), 0);
            DescriptorExhauster.loadClasses();
            // Releasing a dropped channel would free a descriptor in the middle of a step.
            GarbageCollection.pauseCleaner();
            // The JVM and libibverbs load their native libraries once, and never try again.
            SocketChannel.open().close();
            Selector.open().close();
            try (Fabric fabric = TestFabric.open()) {
                fabric.open();
            }

            // The first round starts librdmacm, whose descriptors stay.
            DescriptorExhauster cold = new DescriptorExhauster();
            connect(cold, address);
            Await.waitUntil(
                    "our threads have ended",
                    () -> Thread.getAllStackTraces().keySet().stream()
                            .noneMatch(thread -> thread.getName().startsWith("verbs4j")));
            int descriptors = DescriptorExhauster.openDescriptors();
            DescriptorExhauster warm = new DescriptorExhauster();
            connect(warm, address);
            Await.waitUntil("no descriptor has leaked", () -> DescriptorExhauster.openDescriptors() <= descriptors);

            assertThat(cold.refusals())
                    .containsKeys(
                            "context",
                            "completion channel",
                            "CQ",
                            "event channel",
                            "event wait",
                            "id",
                            "shared context");
            for (DescriptorExhauster exhauster : List.of(cold, warm)) {
                exhauster
                        .refusals()
                        .forEach((step, refusals) -> assertThat(refusals)
                                .as(step)
                                .allSatisfy(refusal -> assertThat(refusal)
                                        .isInstanceOf(
                                                step.equals("fabric")
                                                        ? FabricUnavailableException.class
                                                        : VerbsException.class)
                                        .hasMessageContainingAll("EMFILE", "ulimit -n")));
            }
            System.out.println("recovered");
        }

        private static void connect(DescriptorExhauster exhauster, InetSocketAddress address) throws Exception {
            Duration brief = Duration.ofMillis(20);
            try (Fabric fabric = exhauster.retryWithOneMoreDescriptor("fabric", TestFabric::open)) {
                Context context = exhauster.retryWithOneMoreDescriptor("context", fabric::open);
                CompletionChannel completions =
                        exhauster.retryWithOneMoreDescriptor("completion channel", context::createCompletionChannel);
                CompletionQueue idle = exhauster.retryWithOneMoreDescriptor("CQ", () -> context.createCq(4));
                exhauster.retryWithOneMoreDescriptor("CQ wait", () -> idle.poll(Duration.ofMillis(500)));
                exhauster.retryWithOneMoreDescriptor("channel wait", () -> completions.poll(brief));
                exhauster.retryWithOneMoreDescriptor("async wait", () -> context.pollEvent(brief));
                EventChannel events =
                        exhauster.retryWithOneMoreDescriptor("event channel", () -> EventChannel.open(fabric));
                exhauster.retryWithOneMoreDescriptor("event wait", () -> events.poll(brief));
                CmId spare = exhauster.retryWithOneMoreDescriptor("id", () -> CmId.create(fabric, PortSpace.TCP));
                exhauster.tryWithNoDescriptor(
                        "first resolve",
                        () -> Connector.resolve(fabric, new InetSocketAddress(address.getAddress(), 1)));
                Listener listener =
                        exhauster.retryWithOneMoreDescriptor("listen", () -> Listener.bind(fabric, address));
                Connector connector = exhauster.retryWithOneMoreDescriptor(
                        "resolve", () -> Connector.resolve(fabric, listener.localAddress()));
                Context shared = exhauster.retryWithOneMoreDescriptor("shared context", connector::context);
                CompletionQueue cq = exhauster.retryWithOneMoreDescriptor("shared CQ", () -> shared.createCq(16));
                QueuePairFixture client = exhauster.retryWithOneMoreDescriptor(
                        "memory", () -> new QueuePairFixture(shared.allocatePd(), cq));
                QueuePairSpec spec =
                        QueuePairSpec.reliable().completionQueue(cq).build();
                client.qp = exhauster.retryWithOneMoreDescriptor(
                        "queue pair", () -> connector.createQueuePair(client.pd, spec));
                exhauster.retryWithOneMoreDescriptor(
                        "connect", () -> connector.id().connect(ConnParam.DEFAULTS));
                ConnectRequest request = exhauster
                        .retryWithOneMoreDescriptor("take", () -> listener.poll(TEST_TIMEOUT))
                        .orElseThrow();
                exhauster.retryWithOneMoreDescriptor(
                        "server's queue pair", () -> request.createQueuePair(client.pd, spec));
                Connection accepted = exhauster.retryWithOneMoreDescriptor("accept", request::accept);
                Await.waitUntil("the client is connected", () -> connector.id().state() == CmId.State.CONNECTED);
                exhauster
                        .retryWithOneMoreDescriptor(
                                "write",
                                () -> client.postAndWait(
                                        client.prepareSend(0, "fed").write(client.memory.remote(), 8)))
                        .orThrow();
                // On iWARP a write can complete before it has landed.
                Await.waitUntil("the write lands", () -> client.readText(8, 3).equals("fed"));

                // Not by closing the fabric, which would sweep up what a failed step had left.
                exhauster.retryWithOneMoreDescriptor("close", () -> {
                    for (AutoCloseable made :
                            List.of(accepted, connector, listener, spare, events, client.pd, cq, context)) {
                        made.close();
                    }
                    return true;
                });
                exhauster.release();
                assertThat(exhauster.refusals()).doesNotContainKeys("write", "close");
                assertThat(Stream.of("cm_id", "cq").map(kind -> TestFabric.countObjects(fabric, kind)))
                        .containsOnly(0);
            }
        }
    }
}
