package io.github.verbs4j.injection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.sun.management.ThreadMXBean;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.AsyncEvent;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.SoftwareDeviceSpec;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.XrcDomain;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The software device raises each fatal event as a card does, and {@link Faults} can cause each. */
class FatalEventsTest extends FabricTest {
    private Context context;

    @BeforeEach
    void open() {
        context = fabric.open();
    }

    private AsyncEvent expect(AsyncEventType type) throws InterruptedException {
        AsyncEvent event = context.pollEvent(TEST_TIMEOUT).orElseThrow();
        assertThat(event.type()).isEqualTo(type);
        return event;
    }

    @ParameterizedTest
    @EnumSource(names = {"QP_FATAL", "QP_REQUEST_ERROR", "QP_ACCESS_ERROR"})
    void aQueuePairFailsOnceWithTheChosenEvent(AsyncEventType type) throws Exception {
        QueuePairFixture side = new QueuePairFixture(context).createLoopback(QueuePairSpec.reliable());
        side.postReceive(1, 0, 8);

        fabric.faults().failQueuePair(side.qp, type);
        fabric.faults().failQueuePair(side.qp, type);

        assertThat(side.takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertThat(expect(type).queuePair()).contains(side.qp);
        assertThat(side.qp.state()).isEqualTo(QueuePairState.ERROR);
        assertThat(context.pollEvent()).isEmpty();
    }

    @Test
    void anEventThatFailsNoQueuePairIsRefused() {
        QueuePair qp = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable()).qp;
        assertThatIllegalArgumentException()
                .isThrownBy(() -> fabric.faults().failQueuePair(qp, AsyncEventType.CQ_ERROR))
                .withMessageContainingAll("CQ_ERROR", "QP_FATAL");
    }

    @Test
    void eachUserOfAnXrcReceiverHearsOfItsFailure() throws Exception {
        XrcDomain domain = context.openXrcDomain();
        QueuePair made = domain.createQueuePair();
        QueuePair opened = domain.openQueuePair(made.number());

        fabric.faults().failQueuePair(opened, AsyncEventType.QP_FATAL);

        assertThat(expect(AsyncEventType.QP_FATAL).queuePair()).contains(made);
        assertThat(expect(AsyncEventType.QP_FATAL).queuePair()).contains(opened);
    }

    @Test
    void aSharedReceiveQueueFailsWithItsQueuePairs() throws Exception {
        QueuePairFixture side = new QueuePairFixture(context);
        SharedReceiveQueue srq = side.pd.createSrq(4);
        side.createLoopback(QueuePairSpec.reliable().sharedReceiveQueue(srq));
        QueuePairFixture late = new QueuePairFixture(side.pd, context.createCq(512))
                .createQueuePair(QueuePairSpec.reliable().sharedReceiveQueue(srq));
        QueuePairFixture sender = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        srq.post(new ReceiveRequest().into(side.memory));

        fabric.faults().failSharedReceiveQueue(srq);

        assertThat(expect(AsyncEventType.SRQ_ERROR).sharedReceiveQueue()).contains(srq);
        assertThat(expect(AsyncEventType.QP_FATAL).queuePair()).contains(side.qp);
        expect(AsyncEventType.LAST_REQUEST_REACHED);
        sender.connectTo(late);
        assertThat(sender.postAndWait(sender.prepareSend(0, "late")).status())
                .isEqualTo(CompletionStatus.REMOTE_OPERATION_ERROR);
        assertThat(expect(AsyncEventType.QP_FATAL).queuePair()).contains(late.qp);
    }

    @Test
    void aSenderWhoseCompletionIsLostFails() throws Exception {
        QueuePairFixture side = new QueuePairFixture(context.allocatePd(), context.createCq(1))
                .createLoopback(QueuePairSpec.reliable());
        side.qp.post(side.prepareSend(0, "fits").write(side.memory.remote(), 8));
        side.qp.post(side.prepareSend(0, "lost").write(side.memory.remote(), 8));

        assertThat(expect(AsyncEventType.CQ_ERROR).completionQueue()).contains(side.cq);
        assertThat(expect(AsyncEventType.QP_FATAL).queuePair()).contains(side.qp);
        assertThat(side.qp.state()).isEqualTo(QueuePairState.ERROR);
    }

    @Test
    void aReceiverWhoseCompletionIsLostFailsAndItsPeerDoesNot() throws Exception {
        QueuePairFixture sender = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        QueuePairFixture receiver = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        sender.connectTo(receiver);
        receiver.postReceive(1, 0, 8);
        fabric.faults().overrun(receiver.cq);

        sender.postAndWait(sender.prepareSend(0, "lost")).orThrow();

        expect(AsyncEventType.CQ_ERROR);
        assertThat(expect(AsyncEventType.QP_FATAL).queuePair()).contains(receiver.qp);
        assertThat(sender.qp.state()).isEqualTo(QueuePairState.READY_TO_SEND);
    }

    /** The strict device's poll shows nothing, so this takes the path that a card does. */
    @Test
    void aStrictDevicesOverrunEndsAWaitThroughItsEvent() throws Exception {
        try (Fabric strict =
                Fabric.software(SoftwareDeviceSpec.builder().strict(true).build())) {
            CompletionQueue cq = strict.open().createCq(4);
            BackgroundTask<Completion> waiting = BackgroundTask.call(cq::take).awaitBlocked();

            strict.faults().overrun(cq);

            assertThatExceptionOfType(VerbsException.class)
                    .isThrownBy(waiting::join)
                    .withMessageContaining("CQ_ERROR");
        }
    }

    /** Listing the ids would allocate at least four bytes for each. */
    @Test
    void aDropDoesNotVisitOtherIds() {
        int ids = 2000;
        QueuePair qp = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable()).qp;
        long amongNone = bytesToDrop(qp);
        for (int i = 0; i < ids; i++) {
            CmId.create(fabric, PortSpace.TCP);
        }
        assertThat(bytesToDrop(qp)).isLessThan(amongNone + 2L * ids);
    }

    private long bytesToDrop(QueuePair qp) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        for (int i = 0; i < 5; i++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            fabric.faults().dropConnection(qp);
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        return least;
    }
}
