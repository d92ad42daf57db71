package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Frames;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** These need a port on which a sent frame comes back, as the mlx5 model's does. */
@Needs({Capability.RAW_PACKET, Capability.ISOLATED_NETWORK})
class ReceiveSideScalingTest extends ContractTest {
    private static final int SLOT = 128;
    private static final HashField[] TCP_FLOW = {
        HashField.SOURCE_IPV4, HashField.DESTINATION_IPV4, HashField.SOURCE_TCP_PORT, HashField.DESTINATION_TCP_PORT
    };

    private Context context;
    private QueuePairFixture sender;
    private QueuePairFixture receiver;

    @BeforeEach
    void open() {
        context = fabric.open();
        sender = new QueuePairFixture(context.allocatePd(), context.createCq(512))
                .createQueuePair(QueuePairSpec.rawPacket());
        sender.qp.activate();
        receiver = new QueuePairFixture(
                context.allocatePd(),
                context.createCq(CompletionQueueSpec.builder(128).vlanTags(true).build()));
    }

    private List<ReceiveWorkQueue> queues(int count) {
        return queues(count, false);
    }

    /** Each queue has two receives, whose id is the queue's index. */
    private List<ReceiveWorkQueue> queues(int count, boolean stripVlan) {
        List<ReceiveWorkQueue> queues = new ArrayList<>();
        for (long i = 0; i < count; i++) {
            ReceiveRequest receive = new ReceiveRequest().id(i).into(receiver.memory, i * SLOT, SLOT);
            queues.add(receiver.pd.createReceiveWorkQueue(receiver.cq, 4, 1, stripVlan));
            queues.getLast().post(receive, receive);
        }
        return queues;
    }

    private static QueuePair steered(QueuePair spreader) {
        spreader.createFlow(FlowRule.builder().ethernet().ipv4().build());
        return spreader;
    }

    private long queueOf(byte[] frame) throws InterruptedException {
        sender.postAndWait(Frames.prepareSend(sender, 0, frame)).orThrow();
        long queue = receiver.takeCompletion().orThrow().id();
        assertThat(Frames.readFrame(receiver, queue * SLOT, frame.length)).isEqualTo(frame);
        return queue;
    }

    /** The hashes are those of Microsoft's verification suite. A table for a count that is no power of two has 256 entries. */
    @ParameterizedTest
    @CsvSource({"8, true", "8, false", "7, true"})
    void framesGoWhereTheToeplitzHashSends(int count, boolean withPorts) throws Exception {
        steered(receiver.pd.createRssQueuePair(queues(count), Arrays.copyOf(TCP_FLOW, withPorts ? 4 : 2)));

        assertThat(queueOf(Frames.buildTcpFrame("66.9.149.187", 2794, "161.142.100.80", 1766, 0)))
                .isEqualTo(((withPorts ? 0x51ccc178 : 0x323e8fc2) & 0xFF) % count);
        assertThat(queueOf(Frames.buildTcpFrame("199.92.111.2", 14230, "65.69.140.83", 4739, 0)))
                .isEqualTo(((withPorts ? 0xc626b0ea : 0xd718262a) & 0xFF) % count);
        assertThat(queueOf(Frames.buildTcpFrame("38.27.205.30", 48228, "209.142.163.6", 2217, 0)))
                .isEqualTo(((withPorts ? 0xafc7327f : 0x82989176) & 0xFF) % count);
    }

    @Test
    void aKeyOfZerosSendsEverythingToTheFirstQueue() throws Exception {
        steered(receiver.pd.createRssQueuePair(queues(8), new byte[40], TCP_FLOW));

        assertThat(queueOf(Frames.buildTcpFrame("38.27.205.30", 48228, "209.142.163.6", 2217, 0)))
                .isZero();
    }

    @Test
    void aWorkQueueStripsVlanTagsAndFlushesWhenDrained() throws Exception {
        List<ReceiveWorkQueue> only = queues(1, true);
        steered(receiver.pd.createRssQueuePair(only));
        byte[] frame = Frames.buildUdpFrame(1, "tagged");

        sender.postAndWait(Frames.prepareSend(sender, 0, Frames.insertVlanTag(frame, 77)))
                .orThrow();
        Completion arrival = receiver.takeCompletion().orThrow();
        assertThat(arrival.vlanTag()).isEqualTo(77);
        assertThat(Frames.readFrame(receiver, 0, arrival.length())).isEqualTo(frame);

        only.getFirst().drain();
        assertThat(receiver.takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
    }

    @Test
    void aFullWorkQueueSaysSo() {
        ReceiveWorkQueue queue = receiver.pd.createReceiveWorkQueue(receiver.cq, 4);
        ReceiveRequest receive = new ReceiveRequest().into(receiver.memory, 0, SLOT);

        assertThat(queue.depth()).isEqualTo(4);
        assertThat(IntStream.range(0, 5).mapToObj(_ -> queue.tryPost(receive)))
                .containsExactly(true, true, true, true, false);
        assertThatExceptionOfType(QueueFullException.class).isThrownBy(() -> queue.post(receive));
    }

    @Test
    void badInputIsRefusedBeforeAnythingIsMade() {
        List<ReceiveWorkQueue> two = queues(2);
        ProtectionDomain pd = receiver.pd;

        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.createRssQueuePair(List.of(), TCP_FLOW))
                .withMessageContaining("no work queues");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.createRssQueuePair(two))
                .withMessageContaining("name a HashField");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.createRssQueuePair(two, new byte[16], TCP_FLOW))
                .withMessageContainingAll("16 bytes", "40");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.createRssQueuePair(two, HashField.SOURCE_IPV4, HashField.DESTINATION_IPV6))
                .withMessageContaining("both IPV4 and IPV6");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.createRssQueuePair(two, HashField.SOURCE_TCP_PORT, HashField.SOURCE_UDP_PORT))
                .withMessageContaining("both TCP and UDP");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sender.pd.createRssQueuePair(two, TCP_FLOW))
                .withMessageContaining("does not belong");
        two.getLast().close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> pd.createRssQueuePair(two, TCP_FLOW));
        assertThat(List.of(countObjects("qp"), countObjects("table"))).containsExactly(1, 0);
    }

    @Test
    void theSpreadingQueuePairTakesNoPosts() {
        QueuePair spreader = receiver.pd.createRssQueuePair(queues(1));

        assertThat(spreader.state()).isEqualTo(QueuePairState.READY_TO_RECEIVE);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> spreader.post(new SendRequest().from(receiver.memory, 0, 60)))
                .withMessageContaining("that has a send queue");
        assertThatIllegalStateException()
                .isThrownBy(() -> spreader.post(new ReceiveRequest()))
                .withMessageContaining("its work queues");
    }

    @Test
    void activatingDoesNothingAndDrainingPointsToTheWorkQueues() throws Exception {
        QueuePair spreader = steered(receiver.pd.createRssQueuePair(queues(1)));

        spreader.activate();
        assertThatIllegalStateException().isThrownBy(spreader::reset).withMessageContaining("its work queues");
        assertThatIllegalStateException()
                .isThrownBy(() -> spreader.drain(TEST_TIMEOUT))
                .withMessageContaining("its work queues");
        assertThat(queueOf(Frames.buildUdpFrame(1, "still steered"))).isZero();
        assertThat(context.attributes().capabilities()).contains(DeviceCapability.RSS, DeviceCapability.TSO);
    }

    /** The model never fails a work queue, so this hands over the event as the pump would. */
    @Test
    void aWaitEndsOnceEveryWorkQueueOfItsQueueHasHadAFatalError() {
        List<ReceiveWorkQueue> two = queues(2);

        two.getFirst().node.onEvent(AsyncEventType.WORK_QUEUE_FATAL);
        assertThat(receiver.cq.poll()).isEmpty();
        two.getLast().node.onEvent(AsyncEventType.WORK_QUEUE_FATAL);
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(receiver::takeCompletion)
                .withMessageContainingAll("WQ", "fatal error");

        two.forEach(ReceiveWorkQueue::close);
        assertThat(receiver.cq.poll()).isEmpty();
    }

    @Test
    void aWorkQueueChecksItsSizes() {
        ProtectionDomain pd = receiver.pd;

        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.createReceiveWorkQueue(receiver.cq, 0))
                .withMessageContaining("depth is 0");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.createReceiveWorkQueue(receiver.cq, 4, 9999, false))
                .withMessageContaining("sges is 9999");
        assertThat(pd.createReceiveWorkQueue(receiver.cq, 4, 2, false)
                        .tryPost(new ReceiveRequest()
                                .into(receiver.memory, 0, 42)
                                .and(receiver.memory, 64, 64)))
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource({"queuePair, 2", "workQueue, 1", "completionQueue, 0", "domain, 0"})
    void closingAnyPartClosesWhatDependsOnIt(String first, int queuesLeft) {
        List<ReceiveWorkQueue> two = queues(2);
        QueuePair spreader = receiver.pd.createRssQueuePair(two, TCP_FLOW);
        PacketFlow flow =
                spreader.createFlow(FlowRule.builder().ethernet().ipv4().build());
        assertThat(List.of(countObjects("qp"), countObjects("table"), countObjects("wq")))
                .containsExactly(2, 1, 2);

        RdmaResource closed = switch (first) {
            case "queuePair" -> spreader;
            case "workQueue" -> two.getLast();
            case "completionQueue" -> receiver.cq;
            default -> receiver.pd;
        };
        closed.close();

        assertThat(List.of(spreader.isOpen(), flow.isOpen())).containsOnly(false);
        assertThat(two.stream().filter(ReceiveWorkQueue::isOpen)).hasSize(queuesLeft);
        assertThat(List.of(countObjects("qp"), countObjects("table"), countObjects("wq")))
                .containsExactly(1, 0, queuesLeft);
    }

    @Test
    void droppedQueuesGoOnReceivingUntilTheirDomainIsDroppedToo() throws Exception {
        steered(receiver.pd.createRssQueuePair(queues(1)));
        receiver.pd.createReceiveWorkQueue(receiver.cq, 4);

        Await.collectGarbageUntil("the unused work queue goes", () -> countObjects("wq") == 1);
        assertThat(queueOf(Frames.buildUdpFrame(1, "still steered"))).isZero();

        receiver = sender;
        Await.collectGarbageUntil(
                "the rest goes", () -> countObjects("wq") + countObjects("table") == 0 && countObjects("qp") == 1);
    }
}
