package io.github.verbs4j.cm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Races that are too narrow to meet by chance, staged through the nodes. */
class IdBookkeepingTest extends FabricTest {
    @Test
    void closingAnIdSparesANewOneThatHasTakenItsAddress() {
        EventChannel channel = EventChannel.open(fabric);
        CmId old = CmId.create(channel, PortSpace.TCP);
        CmId successor = CmId.create(channel, PortSpace.TCP);
        channel.node.registry.ids.put(old.node.address(), successor.node);

        old.close();

        assertThat(channel.node.registry.ids).containsEntry(old.node.address(), successor.node);
    }

    @Test
    void aSlowFetchHoldsUpNeitherItsChannelsCallsNorOtherChannels() throws Exception {
        EventChannel slow = EventChannel.open(fabric);
        synchronized (slow.node.pump.fetching) {
            BackgroundTask.run(() -> {
                        CmId listener = CmId.create(slow, PortSpace.TCP)
                                .bind(CmEvents.getEphemeralAddress())
                                .listen(1);
                        listener.close();
                        ConnectionFixture link = ConnectionFixture.open(fabric);
                        link.outgoing().close();
                        assertThat(link.incoming().awaitDisconnect(TEST_TIMEOUT))
                                .isTrue();
                    })
                    .join();
        }
    }

    @Test
    void aRequestThatCannotBeClosedDoesNotKeepItsListenersPort() throws Exception {
        Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        CmId client =
                CmEvents.resolveRoute(CmId.create(EventChannel.open(fabric), PortSpace.TCP), listener.localAddress());
        CmEvents.addQueuePair(client);
        client.connect(ConnParam.DEFAULTS);
        Await.waitUntil(
                "the request waits",
                () -> !listener.id().node.backlog.snapshot().isEmpty());
        fabric.faults().failCall("rdma_destroy_id", 1, "EIO");

        assertThatThrownBy(listener::close).isInstanceOf(VerbsException.class).hasMessageContaining("rdma_destroy_id");

        assertThat(fabric.resources()).noneMatch(left -> left.toString().contains(listener.id().node + ""));
    }

    @Test
    void aTimeoutNamesTheStepThatWasWaitedFor() {
        Deadline second = Deadline.after(Duration.ofSeconds(1));

        assertThat(ConnectionException.timedOut(Call.RDMA_RESOLVE_ROUTE, "PEER", second))
                .hasMessageContaining("the path to PEER was not found within 1000 ms");
        assertThat(ConnectionException.timedOut(Call.RDMA_RESOLVE_ADDR, "PEER", second))
                .hasMessageContaining("link address of PEER");
        assertThat(ConnectionException.timedOut(Call.RDMA_CONNECT, "PEER", second))
                .hasMessageContaining("PEER did not answer");
    }

    @Test
    void aFailureToGiveAttributesBlamesTheStateOnlyWhenItIsTheCause() {
        CmId id = CmId.create(fabric, PortSpace.TCP).bind(CmEvents.getEphemeralAddress());
        fabric.faults().failCall("rdma_init_qp_attr", 1, "EIO");

        assertThatThrownBy(() -> id.queuePairAttributes(QueuePairState.INIT))
                .hasMessageContaining("EIO")
                .hasMessageNotContaining("state");
        assertThatThrownBy(() -> id.queuePairAttributes(QueuePairState.READY_TO_SEND))
                .hasMessageContaining("in the state BOUND");
    }

    @Test
    void aDroppedSelectorDoesNotKeepItsSources() {
        new EventSelector().add(EventChannel.open(fabric));

        Await.collectGarbageUntil(
                "the channel is released", () -> fabric.resources().isEmpty());
    }

    @Test
    void migratingWaitsForAFetchOnTheTargetToo() throws Exception {
        CmId id = CmId.create(fabric, PortSpace.TCP);
        EventChannel target = EventChannel.open(fabric);
        BackgroundTask<CmId> migrating;
        synchronized (target.node.pump.fetching) {
            migrating = BackgroundTask.call(() -> id.migrate(target)).awaitBlockedOnMonitor();
            assertThat(id.channel()).isEmpty();
        }
        assertThat(migrating.join().channel()).contains(target);
    }

    @Test
    void aRequestThatIsDeliveredAgainAfterAnErrorIsTakenOnce() throws Exception {
        Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        AtomicInteger raises = new AtomicInteger();
        listener.id().node.signal.addFollower(() -> {
            if (raises.incrementAndGet() == 1) {
                throw new OutOfMemoryError();
            }
        });
        CmId client =
                CmEvents.resolveRoute(CmId.create(EventChannel.open(fabric), PortSpace.TCP), listener.localAddress());
        CmEvents.addQueuePair(client);

        client.connect(ConnParam.DEFAULTS);

        Await.waitUntil("the delivery is repeated", () -> raises.get() > 1);
        assertThat(listener.take().isOpen()).isTrue();
        assertThat(listener.poll(Duration.ZERO)).isEmpty();
    }

    @Test
    void aSelectReadsOnlyTheSourceThatIsReady() throws Exception {
        Context context = fabric.open();
        try (EventSelector selector = new EventSelector()) {
            for (int i = 0; i < 200; i++) {
                selector.add(context.createCompletionChannel());
            }
            CompletionChannel busy = context.createCompletionChannel();
            CompletionQueue cq = context.createCq(
                    CompletionQueueSpec.builder(64).channel(busy).build());
            QueuePairFixture side =
                    new QueuePairFixture(context.allocatePd(), cq).createLoopback(QueuePairSpec.reliable());
            assertThat(selector.add(busy).select(Duration.ZERO)).isEmpty();
            fabric.faults().failCall("ibv_get_cq_event", 200, "EIO");

            for (int i = 0; i < 10; i++) {
                cq.arm();
                side.qp.post(new SendRequest().write(side.memory.remote(), 0));
                assertThat(selector.select(Duration.ZERO)).contains(new Selection.Completions(cq));
            }

            assertThat(fabric.faults().pendingCalls()).containsExactly("ibv_get_cq_event");
            fabric.faults().clearCalls();
        }
    }

    @Test
    void aChannelThatItsFabricClosesLetsGoOfItsIds() {
        EventChannel channel = EventChannel.open(fabric);
        CmId.create(channel, PortSpace.TCP);
        assertThat(channel.ids).hasSize(1);
        fabric.close();
        assertThat(channel.ids).isEmpty();
    }
}
