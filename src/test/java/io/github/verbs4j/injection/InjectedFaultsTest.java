package io.github.verbs4j.injection;

import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.AsyncEvent;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Faults;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.PortState;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.VerbsException;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class InjectedFaultsTest extends FabricTest {
    private static AsyncEvent nextEvent(Context context) throws InterruptedException {
        return context.pollEvent(TEST_TIMEOUT).orElseThrow();
    }

    @Test
    void onlyTheNthCallFailsAndOnlyOnItsOwnFabric() {
        ProtectionDomain pd = fabric.open().allocatePd();
        fabric.faults().failCall("ibv_reg_mr", 2, "ENOMEM");
        try (Fabric other = Fabric.software()) {
            other.open().allocatePd().allocate(8);
        }
        pd.allocate(8);
        assertThat(fabric.faults().pendingCalls()).hasSize(1);
        assertThat(catchThrowableOfType(VerbsException.class, () -> pd.allocate(8))
                        .errnoName())
                .isEqualTo("ENOMEM");
        assertThat(fabric.faults().pendingCalls()).isEmpty();
        fabric.faults().failCall("ibv_reg_mr", 1, "ENOMEM");
        fabric.faults().clearCalls();
        pd.allocate(8);
        assertThat(countObjects("mr")).isEqualTo(2);
    }

    @Test
    void badInputNamesTheValueAndTheChoices() {
        Faults faults = fabric.faults();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> faults.failCall("ibv_ack_cq_events", 1, "EIO"))
                .withMessageContainingAll("ibv_ack_cq_events", "ibv_alloc_pd");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> faults.failCall("ibv_alloc_pd", 1, "enomem"))
                .withMessageContainingAll("enomem", "ENOMEM");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> faults.failCall("ibv_alloc_pd", 0, "EIO"))
                .withMessageContaining("at least 1");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> faults.takePortDown(3))
                .withMessageContaining("from 1 to 2");
        try (Fabric other = Fabric.software()) {
            CompletionQueue foreign = other.open().createCq(1);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> faults.overrun(foreign))
                    .withMessageContaining("another fabric");
        }
        fabric.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(faults::removeDevice);
    }

    @Test
    void aFailedCloseKeepsTheMemoryAndItsDomainUntilTheNextClose() {
        ProtectionDomain pd = fabric.open().allocatePd();
        MemorySegment memory = pd.allocate(8).segment();
        fabric.faults().failCall("ibv_dereg_mr", 1, "EBUSY");
        assertThatExceptionOfType(VerbsException.class).isThrownBy(pd::close).withMessageContaining("ibv_dereg_mr");
        assertThat(pd.isOpen()).isFalse();
        assertThat(memory.scope().isAlive()).isTrue();
        assertThat(fabric.resources()).hasSize(3);
        pd.close();
        assertThat(memory.scope().isAlive()).isFalse();
        assertThat(countObjects("pd")).isZero();
    }

    @Test
    void aDroppedConnectionEndsOnBothSidesAndFlushesThem() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        link.client().postReceive(1, 0, 8);
        link.server().postReceive(2, 0, 8);
        fabric.faults().dropConnection(link.client().qp);
        assertThat(link.outgoing().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(link.incoming().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(link.client().takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertThat(link.server().takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertThat(nextEvent(link.client().pd.context()).queuePair()).contains(link.client().qp);
    }

    @Test
    void aRequestOutlastsAShortOutageAndFailsInALongOne() throws Exception {
        Context context = fabric.open();
        QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        QueuePairFixture patient = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        side.qp.connect(side.qp.endpoint());
        patient.qp.modify(QueuePairAttributes.toInit(patient.qp).build());
        patient.qp.modify(QueuePairAttributes.toReadyToReceive(patient.qp, patient.qp.endpoint())
                .build());
        patient.qp.modify(
                QueuePairAttributes.toReadyToSend(patient.qp).ackTimeoutCode(0).build());

        fabric.faults().takePortDown(1);
        AsyncEvent down = nextEvent(context);
        assertThat(down.type()).isEqualTo(AsyncEventType.PORT_ERROR);
        assertThat(down.port()).hasValue(1);
        assertThat(context.ports()).extracting(PortAttributes::state).containsExactly(PortState.DOWN, PortState.ACTIVE);
        patient.qp.post(patient.prepareSend(0, "waits").write(patient.memory.remote(), 8));
        assertThat(side.postAndWait(side.prepareSend(0, "lost").write(side.memory.remote(), 8))
                        .status())
                .isEqualTo(CompletionStatus.RETRY_EXCEEDED);
        assertThat(patient.cq.poll()).isEmpty();
        assertThat(catchThrowableOfType(ConnectionException.class, () -> ConnectionFixture.open(fabric))
                        .reason())
                .isEqualTo(ConnectionException.Reason.NO_ROUTE);

        fabric.faults().bringPortUp(1);
        assertThat(nextEvent(context).type()).isEqualTo(AsyncEventType.PORT_ACTIVE);
        patient.takeCompletion().orThrow();
        assertThat(patient.readText(8, 5)).isEqualTo("waits");
    }

    @Test
    void aRemovedDeviceWakesEveryWaiterAndCanStillBeClosed() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        Context context = link.server().pd.context();
        Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        link.server().postReceive(1, 0, 8);
        BackgroundTask<Completion> receiving =
                BackgroundTask.call(link.server().cq::take).awaitBlocked();
        BackgroundTask<ConnectRequest> accepting =
                BackgroundTask.call(listener::take).awaitBlocked();

        fabric.faults().removeDevice();
        assertThat(receiving.join().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertThat(catchThrowableOfType(ConnectionException.class, accepting::join)
                        .reason())
                .isEqualTo(ConnectionException.Reason.DEVICE_REMOVED);
        assertThat(link.outgoing().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(nextEvent(context).type()).isEqualTo(AsyncEventType.DEVICE_FATAL);
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(context::allocatePd)
                .withMessageContaining("removed");
        assertThat(fabric.devices()).isEmpty();
    }

    @Test
    void anOverrunWakesAWaiter() throws Exception {
        Context context = fabric.open();
        CompletionQueue cq = context.createCq(4);
        BackgroundTask<Completion> waiting = BackgroundTask.call(cq::take).awaitBlocked();
        fabric.faults().overrun(cq);
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(waiting::join)
                .withMessageContaining("overrun");
        assertThat(nextEvent(context).completionQueue()).contains(cq);
    }

    /** As on some EFA devices. */
    @Test
    void aQueueThatCannotHaveAChannelIsWaitedOnByPolling() throws Exception {
        fabric.faults().failCall("ibv_create_cq", 1, "EOPNOTSUPP");
        QueuePairFixture side = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable());
        assertThat(fabric.faults().pendingCalls()).isEmpty();
        side.qp.connect(side.qp.endpoint());
        BackgroundTask<Completion> waiting = BackgroundTask.call(side.cq::take).awaitBlocked();
        side.qp.post(
                side.prepareSend(0, "polled").write(side.memory.remote(), 8).id(3));
        assertThat(waiting.join().orThrow().id()).isEqualTo(3);
    }
}
