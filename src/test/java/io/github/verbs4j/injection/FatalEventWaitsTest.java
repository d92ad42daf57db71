package io.github.verbs4j.injection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.ConnectionEnd;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.events.Reactor;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.VerbsException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Nobody reads async events in these tests, unless one says so. */
class FatalEventWaitsTest extends FabricTest {
    private static void assertEndsWithFailure(BackgroundTask<?> waiter, String cause) {
        assertThatThrownBy(waiter::join).isInstanceOf(VerbsException.class).hasMessageContaining(cause);
    }

    private static ConnectionEnd endOf(Connection connection) throws Exception {
        return connection.ended().get(TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    }

    @Test
    void aFailedDeviceEndsWaitsAfterItsFlushesAndKeepsItsEvent() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        link.server().postReceive(1, 0, 8);
        BackgroundTask<Completion> idle =
                BackgroundTask.call(link.client().cq::take).awaitBlocked();

        fabric.faults().removeDevice();

        assertEndsWithFailure(idle, "soft0 has failed or been removed");
        assertThat(link.server().takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertEndsWithFailure(BackgroundTask.call(link.server().cq::take), "DEVICE_FATAL");
        assertEndsWithFailure(BackgroundTask.call(link.server().cq::poll), "DEVICE_FATAL");
        assertThat(List.of(
                        endOf(link.outgoing()).reason(), endOf(link.incoming()).reason()))
                .contains(ConnectionEnd.Reason.DEVICE_FAILED);
        assertThat(link.client()
                        .pd
                        .context()
                        .pollEvent(TEST_TIMEOUT)
                        .orElseThrow()
                        .type())
                .isEqualTo(AsyncEventType.DEVICE_FATAL);
    }

    @Test
    void aQueuePairsFailureEndsAWaitOnlyWhenItsQueueHasNoOther() throws Exception {
        QueuePairFixture side = new QueuePairFixture(fabric.open());
        QueuePair first = side.createLoopback(QueuePairSpec.reliable()).qp;
        QueuePair second = side.createLoopback(QueuePairSpec.reliable()).qp;

        fabric.faults().failQueuePair(first, AsyncEventType.QP_FATAL);
        assertThat(first.context().pollEvent(TEST_TIMEOUT)).isPresent();
        assertThat(side.cq.poll()).isEmpty();

        BackgroundTask<Completion> waiter = BackgroundTask.call(side.cq::take).awaitBlocked();
        fabric.faults().failQueuePair(second, AsyncEventType.QP_FATAL);
        assertEndsWithFailure(waiter, "has had a fatal error");

        first.reset();
        assertThat(side.cq.poll()).isEmpty();
        first.close();
        assertThatThrownBy(side.cq::poll).hasMessageContaining("QP " + second.number());
        second.close();
        assertThat(side.cq.poll()).isEmpty();
    }

    @Test
    void aFailureThatAFlushHasShownStopsNoPolling() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        link.server().postReceive(1, 0, 8);

        fabric.faults().failQueuePair(link.server().qp, AsyncEventType.QP_FATAL);

        assertThat(link.server().pd.context().pollEvent(TEST_TIMEOUT)).isPresent();
        assertThat(link.server().takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertThat(link.server().cq.poll()).isEmpty();
        assertThat(link.incoming().isConnected()).isFalse();
    }

    @Test
    void aPeersMistakeEndsItsConnectionAndNotTheServersPolling() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);

        fabric.faults().failQueuePair(link.server().qp, AsyncEventType.QP_ACCESS_ERROR);

        assertThat(endOf(link.incoming())).hasToString("QUEUE_PAIR_FAILED: the device reported QP_ACCESS_ERROR");
        assertThat(endOf(link.outgoing()).reason()).isEqualTo(ConnectionEnd.Reason.PEER_DISCONNECT);
        assertThat(link.server().cq.poll()).isEmpty();
    }

    @Test
    void aFailedSharedReceiveQueueWakesItsQueuesChannel() throws Exception {
        Context context = fabric.open();
        CompletionChannel channel = context.createCompletionChannel();
        QueuePairFixture side = new QueuePairFixture(
                context.allocatePd(),
                context.createCq(CompletionQueueSpec.builder(8).channel(channel).build()));
        SharedReceiveQueue shared = side.pd.createSrq(4);
        side.createLoopback(QueuePairSpec.reliable().sharedReceiveQueue(shared));
        BackgroundTask<CompletionQueue> waiter =
                BackgroundTask.call(channel::take).awaitBlocked();

        fabric.faults().failSharedReceiveQueue(shared);

        assertThatThrownBy(waiter.join()::poll)
                .isInstanceOf(VerbsException.class)
                .hasMessageContaining("fatal error");
    }

    @Test
    void aFailureMakesTheChannelsDescriptorReadable() throws Exception {
        Context context = fabric.open();
        CompletionChannel channel = context.createCompletionChannel();
        CompletionQueue cq =
                context.createCq(CompletionQueueSpec.builder(8).channel(channel).build());
        CompletableFuture<CompletionQueue> notified = new CompletableFuture<>();
        Reactor.Watch loop = Reactor.CONNECTION_EVENTS.watch(
                channel.fileDescriptor(), new Signal(), () -> channel.poll().ifPresent(notified::complete));
        loop.retain();
        try {
            fabric.faults().removeDevice();

            assertThat(notified.get(TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS)).isSameAs(cq);
        } finally {
            loop.cancel();
        }
    }

    /** It is slow after tests that have left the device with many numbers to go through. */
    @Test
    @Tag("long")
    void aFailureThatAClosedQueuePairLeftBehindSparesTheNextWithItsNumber() throws Exception {
        Context context = PairFixture.getConnectionContext(fabric);
        QueuePairFixture client = new QueuePairFixture(context);
        QueuePairFixture server = new QueuePairFixture(context);
        PairFixture.connect(client, QueuePairSpec.reliable(), server, QueuePairSpec.reliable());
        int number = client.qp.number();
        client.qp.post(new SendRequest().write(new RemoteRegion(8, 8, 1), 0).from(client.memory, 0, 8));
        client.qp.close();
        try (Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress())) {
            Connector connector = Connector.resolve(fabric, listener.localAddress());
            QueuePairSpec spec =
                    QueuePairSpec.reliable().completionQueue(client.cq).build();
            // The device goes through its numbers in turn.
            QueuePair successor = connector.createQueuePair(client.pd, spec);
            for (int i = 0; successor.number() != number; i++) {
                assertThat(i).isLessThan(1 << 23);
                successor.close();
                successor = connector.createQueuePair(client.pd, spec);
            }
            BackgroundTask<Connection> connecting = BackgroundTask.call(connector::connect);
            ConnectRequest request = listener.take();
            CmEvents.addQueuePair(request.id());
            request.accept();
            Connection healthy = connecting.join();

            assertThat(client.takeCompletion().status()).isEqualTo(CompletionStatus.REMOTE_ACCESS_ERROR);

            assertThat(healthy.isConnected()).isTrue();
        }
    }

    @Test
    void anOverrunEndsTheConnectionsOfItsQueue() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);

        fabric.faults().overrun(link.server().cq);

        assertThat(endOf(link.incoming()).reason()).isEqualTo(ConnectionEnd.Reason.QUEUE_PAIR_FAILED);
        assertThat(link.incoming().isConnected()).isFalse();
    }

    @Test
    void theEventDescriptorStaysReadableUntilTheUserHasTakenTheEvent() throws Exception {
        Context context = fabric.open();
        CompletionQueue cq = context.createCq(4);
        Path counter = Path.of("/proc/self/fdinfo/" + context.eventFileDescriptor());
        BackgroundTask<Completion> waiter = BackgroundTask.call(cq::take).awaitBlocked();

        fabric.faults().removeDevice();

        assertEndsWithFailure(waiter, "DEVICE_FATAL");
        Await.waitUntilAsserted(() -> assertThat(counter).content().containsPattern("eventfd-count: +1\n"));
        assertThat(context.pollEvent()).isPresent();
        assertThat(counter).content().containsPattern("eventfd-count: +0\n");
    }
}
