package io.github.verbs4j.verbs;

import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Deviation;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ExtendedApiTest extends ContractTest {
    private Context context;
    private QueuePairFixture left;
    private QueuePairFixture right;

    @BeforeEach
    void open() {
        context = PairFixture.getLoopbackContext(fabric);
        CompletionQueueSpec spec = CompletionQueueSpec.builder(128)
                .extended(Capability.EXTENDED_CQ.isPresent())
                .build();
        left = new QueuePairFixture(context.allocatePd(), context.createCq(spec));
        right = new QueuePairFixture(context.allocatePd(), context.createCq(spec));
    }

    @Test
    @Needs({Capability.EXTENDED_QP, Capability.EXTENDED_CQ, Capability.IMMEDIATE_DATA})
    void sendsAndWritesOfEveryShapeArrive() throws Exception {
        QueuePairSpec.Builder spec =
                QueuePairSpec.reliable().sendSges(2).inlineBytes(16).extended(Operation.SEND, Operation.WRITE);
        PairFixture.connect(left, spec, right, spec);
        IntStream.range(0, 4).forEach(i -> right.postReceive(i, 16L * i, 16));
        left.prepareSend(50, "wo");
        left.postAndWait(left.prepareSend(0, "t").and(left.memory, 50, 2)).orThrow();
        left.qp.post(
                new SendRequest()
                        .sendWithImmediate(0x89ABCDEF)
                        .inline(QueuePairFixture.encodeText("inline"))
                        .signaled(false),
                new SendRequest().signaled(false),
                left.prepareSend(100, "far").writeWithImmediate(right.memory.remote(), 500, 5));
        left.takeCompletion().orThrow();

        List<Completion> arrivals = new ArrayList<>();
        while (arrivals.size() < 4) {
            assertThat(right.cq.poll(view -> arrivals.add(view.copy()), 16, TEST_TIMEOUT))
                    .isPositive();
        }
        assertThat(arrivals).extracting(Completion::length).containsExactly(3L, 6L, 0L, 3L);
        assertThat(List.of(right.readText(0, 3), right.readText(16, 6), right.readText(500, 3)))
                .containsExactly("two", "inline", "far");
        assertThat(List.of(arrivals.get(1).immediate(), arrivals.get(3).immediate()))
                .containsExactly(0x89ABCDEF, 5);
        assertThat(right.cq.poll()).isEmpty();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> left.qp.post(new SendRequest().read(right.memory.remote(), 0)))
                .withMessageContaining("not created for read");
    }

    @Test
    @Needs({Capability.EXTENDED_QP, Capability.RNR_RETRY})
    void aListThatDoesNotFitIsRefusedWhole() throws Exception {
        // With no receive posted, the first send holds up all the others.
        PairFixture.connect(
                left, QueuePairSpec.reliable().sendDepth(7).extended(Operation.SEND), right, QueuePairSpec.reliable());
        int depth = left.qp.spec().sendDepth();
        SendRequest[] list = Stream.generate(SendRequest::new).limit(depth).toArray(SendRequest[]::new);

        assertThat(left.qp.tryPost(list, 0, 2)).isEqualTo(2);
        if (Deviation.PARTIAL_LIST_POST.applies()) {
            assertThat(left.qp.tryPost(list, 0, depth)).isEqualTo(depth - 2);
        } else {
            assertThat(left.qp.tryPost(list, 0, depth)).isZero();
            assertThat(left.qp.tryPost(list, 0, depth - 2)).isEqualTo(depth - 2);
        }
        assertThat(left.qp.tryPost(list[0])).isFalse();
    }

    @Test
    @Needs({Capability.EXTENDED_QP, Capability.EXTENDED_CQ, Capability.UD})
    void datagramsKeepTheirSource() throws Exception {
        left.createQueuePair(QueuePairSpec.datagram().extended(Operation.SEND))
                .qp
                .activate();
        right.createQueuePair(QueuePairSpec.datagram()).qp.activate();
        right.postReceive(1, 0, 100);
        Endpoint peer = right.qp.endpoint();
        left.postAndWait(left.prepareSend(0, "ud")
                        .to(left.pd.createAh(left.qp.addressOf(peer)), peer.queuePairNumber(), peer.qkey()))
                .orThrow();

        Datagram datagram = Datagram.of(right.takeCompletion(), right.memory.segment());
        assertThat(QueuePairFixture.readText(datagram.payload())).isEqualTo("ud");
        assertThat(datagram.completion().sourceQueuePairNumber()).isEqualTo(left.qp.number());
        assertThat(List.of(
                        datagram.completion().sourceLid(),
                        datagram.completion().serviceLevel(),
                        datagram.completion().destinationPathBits()))
                .containsExactly(TestFabric.getPort(context).lid(), 0, 0);
    }

    @Test
    @Needs({Capability.EXTENDED_QP, Capability.CONNECTION_MANAGER})
    void aConnectionCanHaveAnExtendedQueuePair() throws Exception {
        PairFixture link = PairFixture.open(fabric, QueuePairSpec.reliable().extended(Operation.WRITE, Operation.READ));
        link.client()
                .writeAndWait(link.client()
                        .prepareSend(0, "managed")
                        .write(link.server().memory.remote(), 0));
        assertThat(link.server().readText(0, 7)).isEqualTo("managed");
    }

    @Test
    void whatTheDeviceLacksIsATypedError() {
        DeviceAttributes device = context.attributes();
        assertSupportedOnlyIf(
                device.timestampMask() != 0,
                () -> context.createCq(
                        CompletionQueueSpec.builder(4).timestamps(true).build()));
        assertSupportedOnlyIf(device.timestampMask() != 0, context::readClock);
        assertSupportedOnlyIf(device.maxModerationCount() != 0, () -> left.cq.moderate(2, Duration.ofMillis(1)));
        assertSupportedOnlyIf(device.hasOnDemandPaging(), () -> left.pd.allocate(64, Access.ON_DEMAND));
        assertSupportedOnlyIf(device.capabilities().contains(DeviceCapability.XRC), context::openXrcDomain);
        assertSupportedOnlyIf(
                device.capabilities().contains(DeviceCapability.XRC),
                () -> left.createQueuePair(QueuePairSpec.xrcSend()));
    }

    private static void assertSupportedOnlyIf(boolean supported, Runnable use) {
        if (supported) {
            use.run();
        } else {
            assertThatExceptionOfType(UnsupportedVerbException.class).isThrownBy(use::run);
        }
    }

    @Test
    void anOverrunIsReportedForThatQueue() throws Exception {
        CompletionQueue cq = context.createCq(2);
        // A device's ring can hold more than the capacity that it reports.
        int count = 2 * (cq.capacity() + 1);
        QueuePairFixture small = new QueuePairFixture(left.pd, cq)
                .createLoopback(QueuePairSpec.reliable().sendDepth(count));
        small.qp.post(Stream.generate(() -> small.prepareSend(0, "x").write(small.memory.remote(), 1))
                .limit(count)
                .toArray(SendRequest[]::new));

        AsyncEvent event = context.pollEvent(TEST_TIMEOUT).orElseThrow();
        if (event.type() == AsyncEventType.QP_FATAL) {
            // The overrun fails the queue pair too, and the two events have no fixed order.
            event = context.pollEvent(TEST_TIMEOUT).orElseThrow();
        }
        assertThat(event.type()).isEqualTo(AsyncEventType.CQ_ERROR);
        assertThat(event.completionQueue()).containsSame(cq);
    }

    @Test
    @Needs({Capability.EXTENDED_CQ, Capability.MANUAL_CONNECTION})
    void aQueuePairWithOneExtendedAndOneClassicQueueWorksAndCloses() throws Exception {
        QueuePairFixture side = new QueuePairFixture(fabric.open());
        CompletionQueue arrivals = side.pd
                .context()
                .createCq(CompletionQueueSpec.builder(4).extended(true).build());
        side.qp = side.pd.createQueuePair(QueuePairSpec.reliable()
                .sendCompletionQueue(side.cq)
                .receiveCompletionQueue(arrivals)
                .build());
        side.qp.connect(side.qp.endpoint());
        side.postReceive(1, 100, 8);
        side.postAndWait(side.prepareSend(0, "mixed")).orThrow();
        assertThat(arrivals.take().orThrow().length()).isEqualTo(5);
        arrivals.close();
        assertThat(countObjects("qp")).isZero();
    }

    @Test
    @Needs(Capability.TIMESTAMPS)
    void completionsAreStampedBetweenTwoClockReadings() throws Exception {
        QueuePairFixture side = new QueuePairFixture(
                        left.pd,
                        context.createCq(
                                CompletionQueueSpec.builder(4).timestamps(true).build()))
                .createLoopback(QueuePairSpec.reliable());
        SendRequest write = side.prepareSend(0, "x").write(side.memory.remote(), 1);
        long before = context.readClock();
        Completion completion = side.postAndWait(write).orThrow();

        assertThat(completion.timestamp()).isBetween(before, context.readClock());
        assertThatIllegalStateException()
                .isThrownBy(left.createLoopback(QueuePairSpec.reliable()).postAndWait(write)::timestamp)
                .withMessageContaining("CompletionQueueSpec");
    }
}
