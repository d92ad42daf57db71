package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.IPV6;
import static io.github.verbs4j.testing.Capability.SEND_FLUSH_IN_ERROR;
import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import java.io.File;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Needs(CONNECTION_MANAGER)
class ConnectionTest extends ContractTest {

    private static void assertCarries(ConnectionFixture link) throws InterruptedException {
        link.server().postReceive(1, 0, 16);
        link.client().postAndWait(link.client().prepareSend(0, "alive")).orThrow();
        assertThat(link.server()
                        .readText(0, link.server().takeCompletion().orThrow().length()))
                .isEqualTo("alive");
    }

    @Test
    @Needs(IPV6)
    void ipv6Works() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(
                fabric, TestFabric.getIpv6Address(), QueuePairSpec.reliable(), ConnParam.DEFAULTS, ConnParam.DEFAULTS);
        assertThat(link.incoming().peerAddress().getAddress()).isEqualTo(TestFabric.getIpv6Address());
        assertCarries(link);
    }

    @ParameterizedTest
    @ValueSource(strings = {"disconnect", "close", "close the queue pair", "close the domain"})
    void howeverOneSideEndsTheOtherWakesAndFlushes(String how) throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        link.server().postReceive(3, 0, 8);
        BackgroundTask<Boolean> waiter =
                BackgroundTask.run(link.incoming()::awaitDisconnect).awaitBlocked();
        assertThat(link.outgoing().awaitDisconnect(Duration.ZERO)).isFalse();
        switch (how) {
            case "disconnect" -> link.outgoing().disconnect();
            case "close" -> link.outgoing().close();
            case "close the queue pair" -> link.client().qp.close();
            default -> link.client().pd.close();
        }

        waiter.join();
        assertThat(link.server().takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertThat(List.of(link.incoming().isConnected(), link.outgoing().isConnected()))
                .containsOnly(false);
        link.incoming().disconnect();
        if (SEND_FLUSH_IN_ERROR.isPresent()) {
            assertThat(link.server().postAndWait(new SendRequest()).status()).isEqualTo(CompletionStatus.FLUSHED);
        } else {
            assertThatIllegalStateException().isThrownBy(() -> link.server().qp.post(new SendRequest()));
        }
    }

    @Test
    void aWaitForDisconnectEndsOnClose() throws Exception {
        Connection connection = ConnectionFixture.open(fabric).incoming();
        BackgroundTask<Boolean> waiter =
                BackgroundTask.run(connection::awaitDisconnect).awaitBlocked();
        connection.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(waiter::join);
    }

    @Test
    void aReadWithNoDepthIsRefusedInsteadOfStalling() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(
                fabric,
                TestFabric.getIpv4Address(),
                QueuePairSpec.reliable(),
                ConnParam.builder().initiatorDepth(0).build(),
                ConnParam.DEFAULTS);
        assertThatIllegalStateException()
                .isThrownBy(() -> link.client()
                        .qp
                        .post(new SendRequest().read(link.server().memory.remote(), 0)))
                .withMessageContaining("initiatorDepth of 0");
        assertCarries(link);
    }

    @Test
    void anotherConnectionOnTheDeviceSurvivesOnesCloseAndCollection() throws Exception {
        ConnectionFixture kept = ConnectionFixture.open(fabric);
        ConnectionFixture other = ConnectionFixture.open(fabric);
        other.outgoing().close();
        other.client().pd.context().close();
        other = null;

        Await.collectGarbageUntil(
                "the other connection is released",
                () -> countObjects("cm_id") == 2 && countObjects("qp") == 2 && countObjects("cq") == 2);
        assertCarries(kept);
    }

    @Test
    void aDroppedConnectionStaysUpWhileItsDomainIsReachable() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        QueuePairFixture client = link.client();
        Connection outgoing = link.outgoing();
        MemoryRegion served = link.server().memory;
        WeakReference<Object> dropped = new WeakReference<>(link.incoming());
        link = null;
        Await.collectGarbageUntil("the handle is gone", () -> dropped.refersTo(null));
        GarbageCollection.collectAndWait();
        client.postAndWait(client.prepareSend(0, "kept").write(served.remote(), 0))
                .orThrow();
        outgoing.close();
        Await.collectGarbageUntil("it goes once disconnected", () -> countObjects("cm_id") == 0);
        assertThat(served.segment().getString(0)).isEqualTo("kept");
    }

    @Test
    void aThousandCyclesWithReceivesPendingLeaveNothingBehind() throws Exception {
        try (Listener listener = Listener.bind(fabric, new InetSocketAddress(TestFabric.getIpv4Address(), 0));
                ExecutorService server = Executors.newSingleThreadExecutor()) {
            Context context = listener.context().orElseThrow();
            Usage warm = null;
            for (int cycle = 0; cycle < 1000; cycle++) {
                if (cycle == 200) {
                    warm = Usage.now();
                }
                try (ProtectionDomain pd = context.allocatePd();
                        CompletionQueue cq = context.createCq(16);
                        Connector connector = Connector.resolve(fabric, listener.localAddress())) {
                    QueuePairSpec spec = QueuePairSpec.reliable()
                            .sendDepth(4)
                            .receiveDepth(4)
                            .completionQueue(cq)
                            .build();
                    ReceiveRequest pending = new ReceiveRequest().into(pd.allocate(64 << 10, LOCAL_WRITE));
                    Future<Connection> accepted = server.submit(() -> {
                        ConnectRequest request = listener.take();
                        request.createQueuePair(pd, spec).post(pending);
                        return request.accept();
                    });
                    connector.createQueuePair(pd, spec).post(pending);
                    try (Connection outgoing = connector.connect();
                            Connection incoming = accepted.get()) {
                        assertThat(outgoing.isConnected() && incoming.isConnected())
                                .isTrue();
                    }
                }
            }
            assertNoGrowthSince(warm);
            assertThat(Stream.of("cm_id", "qp", "cq", "mr").map(this::countObjects))
                    .containsExactly(1, 0, 0, 0);
        }
    }

    /** Sockets close and the JDK frees buffers on other threads, so a reading can be high for a while. */
    private static void assertNoGrowthSince(Usage warm) throws Exception {
        Await.waitUntilAsserted(() -> {
            Usage after = Usage.now();
            assertThat(after.descriptors).isLessThanOrEqualTo(warm.descriptors + 2);
            assertThat(after.threads).isLessThanOrEqualTo(warm.threads + 2);
            assertThat(after.heap).isLessThan(warm.heap + (512 << 10));
            assertThat(after.buffers).isLessThan(warm.buffers + (256 << 10));
            assertThat(after.mappings).isLessThan(warm.mappings + 100);
        });
    }

    /** Native memory shows as automatic arenas' buffers, and as the mappings of regions and of providers' rings. */
    private record Usage(int descriptors, int threads, long heap, long buffers, int mappings) {
        static Usage now() throws Exception {
            GarbageCollection.collectAndWait();
            long buffers = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                    .mapToLong(BufferPoolMXBean::getMemoryUsed)
                    .sum();
            long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
            return new Usage(
                    new File("/proc/self/fd").list().length,
                    ManagementFactory.getThreadMXBean().getThreadCount(),
                    heap,
                    buffers,
                    Files.readAllLines(Path.of("/proc/self/maps")).size());
        }
    }
}
