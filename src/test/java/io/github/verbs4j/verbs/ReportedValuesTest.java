package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What verbs4j reports is true of the device, also where a provider rounds a value or leaves it unwritten. */
class ReportedValuesTest extends ContractTest {
    @Test
    void aSuccessShowsNothingOfAnEarlierFailure() throws Exception {
        Context context = PairFixture.getLoopbackContext(fabric);
        QueuePairFixture failing = new QueuePairFixture(context).createLoopback(QueuePairSpec.reliable());
        failing.postReceive(1, 0, 8);
        failing.qp.drain(TEST_TIMEOUT);
        List<String> seen = new ArrayList<>();
        awaitOne(failing.cq, completion -> seen.add(completion.status().name()));

        QueuePairFixture sound = new QueuePairFixture(failing.pd, failing.cq).createLoopback(QueuePairSpec.reliable());
        sound.qp.post(new SendRequest().write(sound.memory.remote(), 64).from(sound.memory, 0, 8));
        awaitOne(sound.cq, completion -> seen.add(completion.status() + " " + completion.vendorError()));
        assertThat(seen).containsExactly("FLUSHED", "SUCCESS 0");
    }

    /** Polling into a handler reuses one record, which a copy of the completion would hide. */
    private static void awaitOne(CompletionQueue cq, CompletionHandler handler) {
        Await.waitUntil("a completion comes", () -> cq.poll(handler, 1) == 1);
    }

    @Test
    void aQueuePairTakesExactlyTheReceivesThatItsSpecSays() {
        QueuePairFixture side = new QueuePairFixture(PairFixture.getLoopbackContext(fabric))
                .createLoopback(QueuePairSpec.reliable().receiveDepth(64));
        ReceiveRequest request = new ReceiveRequest().into(side.memory, 0, 8);
        int taken = 0;
        while (taken < 1024 && side.qp.tryPost(request)) {
            taken++;
        }
        assertThat(taken).isGreaterThanOrEqualTo(64).isEqualTo(side.qp.spec().receiveDepth());
    }

    @Test
    void noUnusedGidIsListed() {
        Context context = fabric.open();
        assertThat(context.gids(TestFabric.getPort(context).number()))
                .isNotEmpty()
                .extracting(GidEntry::gid)
                .doesNotContain(Gid.parse("fe80::"), Gid.parse("::"));
    }

    @Test
    @Needs({Capability.MLX5_MODEL, Capability.INFINIBAND})
    void anUnusedInfinibandGidCannotBeChosen() {
        QueuePairFixture side = new QueuePairFixture(fabric.open())
                .createQueuePair(QueuePairSpec.reliable().gidIndex(1));
        assertThatIllegalArgumentException().isThrownBy(side.qp::endpoint).withMessageContaining("unused");
    }

    /** libmlx5 budgets four blocks for each request, so the limit that the device reports cannot be had. */
    @Test
    @Needs(Capability.MLX5_MODEL)
    void aSendDepthThatIsRefusedNamesTheLargestThatWorks() {
        Context context = fabric.open();
        ProtectionDomain pd = context.allocatePd();
        int reported = context.attributes().maxQueueDepth();
        QueuePairSpec.Builder spec = QueuePairSpec.reliable().completionQueue(context.createCq(2 * reported));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.createQueuePair(spec.sendDepth(reported).build()))
                .withMessageContaining("sendDepth is " + reported + ", but mlx5_0 allows at most " + reported / 4);
        assertThat(pd.createQueuePair(spec.sendDepth(reported / 4).build())
                        .spec()
                        .sendDepth())
                .isEqualTo(reported / 4);
    }

    @Test
    @Needs(Capability.MANUAL_CONNECTION)
    void aDiscardedStepDoesNotChangeTheNext() {
        QueuePair qp = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable()).qp;
        Endpoint peer = qp.endpoint().toBuilder().responderResources(4).build();
        Endpoint other = peer.toBuilder().responderResources(2).build();
        assertThat(QueuePairAttributes.toReadyToSend(qp, other).build().initiatorDepth())
                .isEqualTo(2);

        qp.modify(QueuePairAttributes.toInit(qp).build());
        qp.modify(QueuePairAttributes.toReadyToReceive(qp, peer).build());
        QueuePairAttributes.toReadyToReceive(qp, other).build();
        qp.modify(QueuePairAttributes.toReadyToSend(qp).build());
        Capability.QUEUE_PAIR_QUERY.assume();
        assertThat(qp.attributes().initiatorDepth()).isEqualTo(4);
    }

    @Test
    @Needs(Capability.MANUAL_CONNECTION)
    void stepsThatAreAllBuiltBeforeAnyIsAppliedStillFollowThePeer() {
        QueuePair qp = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable()).qp;
        Endpoint peer = qp.endpoint().toBuilder().responderResources(4).build();
        Stream.of(
                        QueuePairAttributes.toInit(qp),
                        QueuePairAttributes.toReadyToReceive(qp, peer),
                        QueuePairAttributes.toReadyToSend(qp))
                .map(QueuePairAttributes.Builder::build)
                .toList()
                .forEach(qp::modify);
        Capability.QUEUE_PAIR_QUERY.assume();
        assertThat(qp.attributes().initiatorDepth()).isEqualTo(4);
    }
}
