package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.MANUAL_CONNECTION;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.testing.WarmUp;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.RemoteRegion;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("kernel")
@Needs(CONNECTION_MANAGER)
class KilledPeerTest extends FabricTest {
    @Override
    protected Fabric createFabric() {
        return TestFabric.open();
    }

    @Test
    void everyRequestCompletesAndEveryWaitEndsWhenThePeerIsKilledInMidTransfer() throws Exception {
        InetAddress address = TestFabric.getIpv4Address();
        KernelResources resources = new KernelResources();
        try (ChildProcess peer = ChildProcess.startMain(List.of(), Peer.class, address.getHostAddress())) {
            int port = Integer.parseInt(peer.awaitOutput("port (\\d+)\n").group(1));
            InetSocketAddress server = new InetSocketAddress(address, port);
            Connector connector = Connector.resolve(fabric, server);
            QueuePairFixture managed = new QueuePairFixture(connector.context());
            CompletionQueue receives = connector.context().createCq(4);
            managed.qp = connector.createQueuePair(
                    managed.pd,
                    QueuePairSpec.reliable()
                            .sendCompletionQueue(managed.cq)
                            .receiveCompletionQueue(receives)
                            .build());
            managed.postReceive(7, 8192, 8);
            Optional<QueuePairFixture> byHand = secondQueuePair(managed);
            Connection connection = connector.connect(introduce(managed, byHand));
            RemoteRegion target = meet(connection.peerPrivateData(), byHand);

            BackgroundTask<Completion> receiver =
                    BackgroundTask.call(Thread.ofVirtual(), receives::take).awaitBlocked();
            BackgroundTask<Boolean> watcher =
                    BackgroundTask.run(connection::awaitDisconnect).awaitBlocked();
            managed.prepareSend(0, "first");
            WriteLoad overConnection = new WriteLoad(managed, target);
            Optional<WriteLoad> overBareQueuePair = byHand.map(side -> new WriteLoad(side, target));
            peer.awaitOutput("writing");
            resources.assertGrown();
            peer.kill();

            // The kernel disconnects for the dead process, and destroys its region and queue pairs in any order.
            watcher.join();
            assertThat(receiver.join())
                    .returns(7L, Completion::id)
                    .returns(CompletionStatus.FLUSHED, Completion::status);
            overConnection.assertEndsWith(
                    CompletionStatus.FLUSHED, CompletionStatus.RETRY_EXCEEDED, CompletionStatus.REMOTE_ACCESS_ERROR);
            assertThat(managed.qp.state()).isEqualTo(QueuePairState.ERROR);
            if (byHand.isPresent()) {
                overBareQueuePair
                        .orElseThrow()
                        .assertEndsWith(CompletionStatus.RETRY_EXCEEDED, CompletionStatus.REMOTE_ACCESS_ERROR);
                assertThat(byHand.get().qp.state()).isEqualTo(QueuePairState.ERROR);
            }
            assertThat(peer.awaitExit()).as("the status after SIGKILL").isEqualTo(128 + 9);

            Connector again = Connector.resolve(fabric, server);
            CmEvents.addQueuePair(again.id());
            assertThatExceptionOfType(ConnectionException.class)
                    .isThrownBy(again::connect)
                    .returns(ConnectionException.Reason.NO_LISTENER, ConnectionException::reason);
        }
        fabric.close();
        resources.awaitRestored();
    }

    /** A queue pair to connect by hand, where the transport allows that. */
    private static Optional<QueuePairFixture> secondQueuePair(QueuePairFixture managed) {
        return MANUAL_CONNECTION.isPresent()
                ? Optional.of(
                        new QueuePairFixture(managed.pd, managed.pd.context().createCq(64))
                                .createQueuePair(QueuePairSpec.reliable()))
                : Optional.empty();
    }

    private static ConnParam introduce(QueuePairFixture managed, Optional<QueuePairFixture> byHand) {
        ByteBuffer introduction = ByteBuffer.allocate(RemoteRegion.BYTES + Endpoint.BYTES)
                .put(managed.memory.remote().toBytes());
        byHand.ifPresent(side -> introduction.put(side.qp.endpoint().toBytes()));
        return ConnParam.builder().privateData(introduction.array()).build();
    }

    /** Connects the second queue pair to the peer's, and returns the peer's region. */
    private static RemoteRegion meet(byte[] introduction, Optional<QueuePairFixture> byHand) {
        byHand.ifPresent(side -> side.qp.connect(Endpoint.fromBytes(introduction, RemoteRegion.BYTES)));
        return RemoteRegion.fromBytes(introduction);
    }

    /** Accepts one connection, joins a second queue pair by hand, and writes to the test until it is killed. */
    static final class Peer {
        private Peer() {}

        public static void main(String[] arguments) throws Exception {
            WarmUp.loadHandshakeClasses();
            Listener listener =
                    Listener.bind(Fabric.system(), new InetSocketAddress(InetAddress.ofLiteral(arguments[0]), 0));
            System.out.println("port " + listener.localAddress().getPort());
            ConnectRequest request = listener.poll(TEST_TIMEOUT).orElseThrow();
            QueuePairFixture managed = CmEvents.addQueuePair(request.id());
            Optional<QueuePairFixture> byHand = secondQueuePair(managed);
            RemoteRegion target = meet(request.peerPrivateData(), byHand);
            try (Connection connection = request.accept(introduce(managed, byHand))) {
                // On iWARP the side that connected must send first.
                Await.waitUntil("the test writes", () -> !managed.readText(0, 1).equals("\0"));
                new WriteLoad(managed, target);
                System.out.println("writing");
                connection.awaitDisconnect(TEST_TIMEOUT);
            }
        }
    }
}
