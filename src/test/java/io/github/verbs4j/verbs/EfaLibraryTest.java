package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What libefa would get wrong, or needs of its caller, were it not for verbs4j. */
@Needs(Capability.SRD)
class EfaLibraryTest extends ContractTest {
    private Context context;
    private QueuePairFixture near;
    private QueuePairFixture far;
    private AddressHandle route;

    @BeforeEach
    void open() {
        context = fabric.open();
        near = active(
                context.allocatePd(),
                context.createCq(CompletionQueueSpec.builder(256).extended(true).build()));
        far = active(context.allocatePd(), context.createCq(256));
        route = near.pd.createAh(near.qp.addressOf(far.qp.endpoint()));
    }

    private static QueuePairFixture active(ProtectionDomain pd, CompletionQueue cq) {
        QueuePairFixture side = new QueuePairFixture(pd, cq).createQueuePair(QueuePairSpec.reliableDatagram());
        side.qp.activate();
        return side;
    }

    private SendRequest toFar(SendRequest request) {
        return request.to(route, far.qp.number(), Endpoint.DEFAULT_QKEY);
    }

    /** Returns once the sender's completion is in its queue. */
    private void send(QueuePairFixture sender, long id) throws InterruptedException {
        far.postReceive(0, 0, 100);
        sender.qp.post(toFar(sender.prepareSend(0, "bytes").id(id)));
        far.takeCompletion().orThrow();
        // The model answers a query only once it has finished the send.
        assertThat(sender.qp.state()).isEqualTo(QueuePairState.READY_TO_SEND);
    }

    @Test
    @Needs(Capability.EFA_MODEL)
    void anExtendedPollThatMeetsAClosedQueuePairsCompletionKeepsTheOthersIds() throws Exception {
        QueuePairFixture closed = active(near.pd, near.cq);
        send(near, 1);
        send(closed, 99);
        closed.qp.close();
        List<Long> ids = new ArrayList<>();
        CompletionHandler keep = completion -> ids.add(completion.orThrow().id());
        near.cq.poll(keep, 16);

        for (long id = 2; id <= 5; id++) {
            send(near, id);
        }
        near.cq.poll(keep, 16);
        assertThat(ids).containsExactly(1L, 2L, 3L, 4L, 5L);
    }

    @ParameterizedTest
    @ValueSource(ints = {1 << 16, (1 << 16) + 4, 1 << 20})
    void aReceiveOfMoreThanSixteenBitsTakesAMessage(int bytes) throws Exception {
        MemoryRegion large = far.pd.allocate(bytes, Access.LOCAL_WRITE);
        far.qp.post(new ReceiveRequest().into(large));

        near.postAndWait(toFar(near.prepareSend(0, "a message"))).orThrow();
        assertThat(QueuePairFixture.readText(large.segment()
                        .asSlice(0, far.takeCompletion().orThrow().length())))
                .isEqualTo("a message");
    }

    @Test
    @Needs(Capability.SRD_READ)
    void theCleanerSparesTheHandleByWhichATargetAnswersReads() throws Exception {
        far.pd.createAh(far.qp.addressOf(near.qp.endpoint()));
        far.prepareSend(0, "answer");
        GarbageCollection.collectAndWait();

        assertThat(countObjects("ah")).isEqualTo(2);
        near.postAndWait(toFar(new SendRequest().read(far.memory.remote(), 0).into(near.memory, 0, 6)))
                .orThrow();
        assertThat(near.readText(0, 6)).isEqualTo("answer");
    }

    @Test
    @Needs(Capability.EFA_MODEL)
    void anActiveDatagramQueuePairRefusesAReset() {
        QueuePair qp = near.pd.createQueuePair(
                QueuePairSpec.datagram().completionQueue(near.cq).build());
        qp.reset();
        qp.activate();

        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(qp::reset)
                .withMessageContaining("make a new one");
    }
}
