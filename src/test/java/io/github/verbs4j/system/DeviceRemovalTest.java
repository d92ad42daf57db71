package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.DISPOSABLE_VM;
import static io.github.verbs4j.testing.Capability.MANUAL_CONNECTION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.VerbsException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("kernel")
@Needs(DISPOSABLE_VM)
class DeviceRemovalTest {
    private static final String DEVICE = "doomed0";
    private static final String ADDRESS = "203.0.113.1";

    /** In a JVM of its own, because librdmacm opens every device that it sees and the suite's would keep this one. */
    @Test
    void deletingADeviceUnderLiveConnectionsEndsEveryWaitAndEverythingCloses() {

        KernelResources resources = new KernelResources();
        try (GuestDevice _ = new GuestDevice(DEVICE, ADDRESS);
                ChildProcess child = ChildProcess.startMain(List.of(), RemovalMain.class)) {
            assertThat(child.awaitSuccess()).isEqualTo("survived\n");
        }
        resources.awaitRestored();
    }

    /** Deletes the device that it is using. */
    static final class RemovalMain {
        private RemovalMain() {}

        public static void main(String[] arguments) throws Exception {
            InetAddress address = InetAddress.ofLiteral(ADDRESS);
            Fabric fabric = Fabric.system();
            ConnectionFixture link = ConnectionFixture.open(
                    fabric, address, QueuePairSpec.reliable(), ConnParam.DEFAULTS, ConnParam.DEFAULTS);
            Listener listener = Listener.bind(fabric, new InetSocketAddress(address, 0));
            EventChannel events = EventChannel.open(fabric);
            CmId bound = CmId.create(events, PortSpace.TCP).bind(new InetSocketAddress(address, 0));
            Listener silent = Listener.bind(fabric, new InetSocketAddress(address, 0));
            Connector connector = Connector.resolve(fabric, silent.localAddress());
            CmEvents.addQueuePair(connector.id());
            Context own = fabric.open(DEVICE);
            Optional<WriteLoad> unmanaged =
                    MANUAL_CONNECTION.isPresent() ? Optional.of(writeToItself(own)) : Optional.empty();
            link.server().postReceive(7, 0, 8);

            BackgroundTask<Completion> receiver =
                    BackgroundTask.call(link.server().cq::take).awaitBlocked();
            BackgroundTask<Boolean> watcher =
                    BackgroundTask.run(link.incoming()::awaitDisconnect).awaitBlocked();
            BackgroundTask<ConnectRequest> acceptor =
                    BackgroundTask.call(Thread.ofVirtual(), listener::take).awaitBlocked();
            BackgroundTask<CmEvent> eventTaker =
                    BackgroundTask.call(events::take).awaitBlocked();
            BackgroundTask<Completion> idler =
                    BackgroundTask.call(own.createCq(1)::take).awaitBlocked();
            WriteLoad traffic =
                    new WriteLoad(link.client(), link.server().memory.remote());

            BackgroundTask<Connection> connecting = BackgroundTask.call(connector::connect);
            ConnectRequest unanswered = silent.poll(FabricTest.TEST_TIMEOUT).orElseThrow();
            CmEvents.addQueuePair(unanswered.id());

            // Not closed on a failure: it cannot be killed while this process has the device open.
            ChildProcess deletion = ChildProcess.start("rdma", "link", "delete", DEVICE);
            assertThat(eventTaker.join()).isEqualTo(new CmEvent.DeviceRemoved(bound));
            assertRemoved(acceptor::join);
            assertThatExceptionOfType(ConnectionException.class).isThrownBy(connecting::join);
            watcher.join();
            assertThat(receiver.join().status()).isEqualTo(CompletionStatus.FLUSHED);
            traffic.assertEndsWith(CompletionStatus.FLUSHED, CompletionStatus.RETRY_EXCEEDED);
            // The kernel sends no event to a request that has not been accepted.
            assertThatExceptionOfType(VerbsException.class).isThrownBy(unanswered::accept);

            fabric.close();
            assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(idler::join);
            unmanaged.ifPresent(load ->
                    assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(load::join));

            try (Fabric survivor = Fabric.system()) {
                assertThat(survivor.devices())
                        .extracting(Device::name)
                        .hasSize(1)
                        .doesNotContain(DEVICE);
                ConnectionFixture next = ConnectionFixture.open(survivor);
                next.client()
                        .postAndWait(next.client()
                                .prepareSend(0, "on")
                                .write(next.server().memory.remote(), 0))
                        .orThrow();
                Await.waitUntil(
                        "the write lands", () -> next.server().readText(0, 2).equals("on"));
            }
            // librdmacm lets go of the device only when it next lists them, as that connection made it do.
            deletion.awaitSuccess();
            deletion.close();
            System.out.println("survived");
        }

        private static WriteLoad writeToItself(Context context) {
            QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
            side.qp.connect(side.qp.endpoint());
            return new WriteLoad(side, side.memory.remote());
        }

        private static void assertRemoved(BackgroundTask.Action action) {
            assertThatExceptionOfType(ConnectionException.class)
                    .isThrownBy(action::run)
                    .returns(ConnectionException.Reason.DEVICE_REMOVED, ConnectionException::reason);
        }
    }
}
