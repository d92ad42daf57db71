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
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.net.Inet6Address;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Queue pairs brought up without the connection manager. */
@Needs({Capability.MANUAL_CONNECTION, Capability.RC})
class ManualBringUpTest extends ContractTest {
    private Context context;
    private QueuePairFixture left;
    private QueuePairFixture right;

    @BeforeEach
    void open() {
        context = fabric.open();
        left = new QueuePairFixture(context);
        right = new QueuePairFixture(fabric.open());
    }

    private void assertCarries(String text) throws InterruptedException {
        right.postReceive(1, 0, 4096);
        left.postAndWait(left.prepareSend(0, text)).orThrow();
        assertThat(right.readText(0, right.takeCompletion().orThrow().length())).isEqualTo(text);
    }

    @ParameterizedTest
    @EnumSource(names = {"RC", "UC"})
    void connectedQueuePairsComeUpOnEveryPortFromExchangedBytesWithAChosenMtu(QueuePairType type) throws Exception {
        if (type == QueuePairType.UC) {
            Capability.UC.assume();
        }
        for (PortAttributes port : TestFabric.getPorts(context)) {
            QueuePairSpec.Builder spec = (type == QueuePairType.RC
                            ? QueuePairSpec.reliable()
                            : QueuePairSpec.unreliable())
                    .port(port.number());
            Map<QueuePair, byte[]> peers = Map.of(
                    left.createQueuePair(spec).qp,
                    right.createQueuePair(spec).qp.endpoint().toBytes(),
                    right.qp,
                    left.qp.endpoint().toBytes());
            peers.forEach((qp, peer) -> {
                qp.modify(QueuePairAttributes.toInit(qp).build());
                qp.modify(QueuePairAttributes.toReadyToReceive(qp, Endpoint.fromBytes(peer))
                        .pathMtu(Mtu.MTU_256)
                        .build());
                qp.modify(QueuePairAttributes.toReadyToSend(qp).build());
            });

            Capability.QUEUE_PAIR_QUERY.assume();
            QueuePairAttributes attributes = left.qp.attributes();
            assertThat(attributes.state()).isEqualTo(QueuePairState.READY_TO_SEND);
            assertThat(attributes.pathMtu()).isEqualTo(Mtu.MTU_256);
            assertThat(attributes.peerQueuePairNumber()).isEqualTo(right.qp.number());
            assertThat(attributes.address().gid().isPresent())
                    .isEqualTo(port.linkLayer() == LinkLayer.ETHERNET || port.requiresGid());
            assertCarries("longer than one packet ".repeat(40));
        }
    }

    @Test
    @Needs(Capability.IPV4_GID)
    void defaultsPassOverTheLinkLocalGid() throws Exception {
        List<GidEntry> table = context.gids(TestFabric.getPort(context).number());
        assertThat(table.getFirst().gid().toString()).startsWith("fe80:");
        left.createQueuePair(QueuePairSpec.reliable()).connectTo(right.createQueuePair(QueuePairSpec.reliable()));

        Gid chosen = left.qp.endpoint().gid().orElseThrow();
        assertThat(chosen.toString()).startsWith("::ffff:");
        assertThat(table)
                .filteredOn(entry -> entry.type() == GidType.ROCE_V2)
                .extracting(GidEntry::gid)
                .contains(chosen);
        assertCarries("IPv4");
    }

    @Test
    @Needs(Capability.IPV6_GID)
    void aChosenGidIsUsed() throws Exception {
        GidEntry ipv6 = TestFabric.findGid(context, Inet6Address.class).orElseThrow();
        QueuePairSpec.Builder spec = QueuePairSpec.reliable().gidIndex(ipv6.index());
        left.createQueuePair(spec).connectTo(right.createQueuePair(spec));

        Capability.QUERIED_ADDRESS.assume();
        assertThat(left.qp.attributes().address().gid()).contains(ipv6.gid());
        assertCarries("IPv6");
    }

    @Test
    @Needs(Capability.INFINIBAND)
    void aLidAloneIsEnoughOnInfiniband() throws Exception {
        PortAttributes port = TestFabric.getPorts(context).stream()
                .filter(each -> each.linkLayer() == LinkLayer.INFINIBAND)
                .findFirst()
                .orElseThrow();
        QueuePairSpec.Builder spec = QueuePairSpec.reliable().port(port.number());
        Endpoint whole = right.createQueuePair(spec).qp.endpoint();
        Endpoint lidOnly = Endpoint.builder(whole.queuePairNumber())
                .lid(whole.lid())
                .psn(whole.psn())
                .mtu(whole.mtu())
                .build();
        right.qp.connect(left.createQueuePair(spec).qp.endpoint());
        assertThat(whole.lid()).isEqualTo(port.lid());
        if (port.requiresGid()) {
            // So it is with a virtual function, whose LID is shared.
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> left.qp.connect(lidOnly))
                    .withMessageContaining("GID");
            return;
        }
        left.qp.connect(lidOnly);

        Capability.QUERIED_ADDRESS.assume();
        assertThat(left.qp.attributes().address().lid()).isEqualTo(port.lid());
        assertThat(left.qp.attributes().address().gid()).isEmpty();
        assertCarries("by LID");
    }

    @Test
    @Needs(Capability.ROCE)
    void aLidAloneIsRefusedOnEthernet() throws Exception {
        left.createQueuePair(QueuePairSpec.reliable());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> left.qp.connect(Endpoint.builder(99).lid(7).build()))
                .withMessageContainingAll("Ethernet", "GID");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> left.pd.createAh(AddressVector.builder()
                        .port(TestFabric.getPort(context).number())
                        .lid(7)
                        .build()))
                .withMessageContainingAll("lid 7", "Ethernet");

        left.connectTo(right.createQueuePair(QueuePairSpec.reliable()));
        assertCarries("still usable");
    }

    @Test
    void aRefusedModifyNamesWhatIsMissingOrForbidden() {
        QueuePair qp = left.createQueuePair(QueuePairSpec.reliable()).qp;
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> qp.modify(QueuePairAttributes.builder()
                        .state(QueuePairState.INIT)
                        .port(1)
                        .qkey(5)
                        .build()))
                .withMessageContainingAll(
                        "ibv_modify_qp",
                        "EINVAL",
                        "RESET to INIT on RC also requires access, pkeyIndex and forbids qkey");
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(
                        () -> qp.modify(QueuePairAttributes.toReadyToSend(qp).build()))
                .withMessageContaining("no transition from RESET to READY_TO_SEND");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> qp.modify(QueuePairAttributes.toReadyToSend(qp)
                        .initiatorDepth(255)
                        .build()))
                .withMessageContaining("at most " + context.attributes().maxInitiatorDepth());
    }

    @Test
    void postsAreRefusedUntilTheStateAllowsThem() throws Exception {
        left.createQueuePair(QueuePairSpec.reliable());
        right.createQueuePair(QueuePairSpec.reliable());
        assertThatIllegalStateException()
                .isThrownBy(() -> right.postReceive(1, 0, 8))
                .withMessageContaining("RESET");
        right.qp.modify(QueuePairAttributes.toInit(right.qp).build());
        right.postReceive(9, 0, 8);
        assertThatIllegalStateException()
                .isThrownBy(() -> right.qp.post(new SendRequest()))
                .withMessageContaining("not ready to send");

        left.connectTo(right);
        left.postAndWait(left.prepareSend(0, "early")).orThrow();
        assertThat(right.takeCompletion().id()).isEqualTo(9);
        assertThatIllegalStateException()
                .isThrownBy(() -> left.connectTo(right))
                .withMessageContaining("reset()");
    }

    @Test
    @Needs(Capability.UC)
    void anUnreliableConnectionWritesButRefusesReadsAndAtomics() throws Exception {
        left.createQueuePair(QueuePairSpec.unreliable()).connectTo(right.createQueuePair(QueuePairSpec.unreliable()));
        RemoteRegion remote = right.memory.remote();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> left.qp.post(new SendRequest().read(remote, 0).into(left.memory, 0, 8)))
                .withMessageContainingAll("UC", "cannot do read");
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        left.qp.post(new SendRequest().fetchAndAdd(remote, 0, 1).into(left.memory, 0, 8)))
                .withMessageContaining("cannot do fetchAndAdd");

        right.qp.post(new ReceiveRequest());
        left.postAndWait(left.prepareSend(0, "written").writeWithImmediate(remote, 0, 1))
                .orThrow();
        assertThat(right.readText(0, right.takeCompletion().length())).isEqualTo("written");
    }

    @Test
    void aDrainedQueuePairIsResetAndUsedAgain() throws Exception {
        left.createQueuePair(QueuePairSpec.reliable()).connectTo(right.createQueuePair(QueuePairSpec.reliable()));
        assertCarries("first life");
        right.postReceive(5, 0, 8);
        right.qp.drain(TEST_TIMEOUT);
        assertThat(right.takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);

        left.qp.reset();
        right.qp.reset();
        assertThat(right.qp.state()).isEqualTo(QueuePairState.RESET);
        assertThatIllegalStateException().isThrownBy(() -> left.qp.post(new SendRequest()));
        left.connectTo(right);
        assertCarries("second life");
    }

    @Test
    @Needs(Capability.SEND_QUEUE_DRAIN)
    void aDrainedSendQueueHoldsNewSendsUntilItResumes() throws Exception {
        left.createQueuePair(QueuePairSpec.reliable()).connectTo(right.createQueuePair(QueuePairSpec.reliable()));
        left.qp.modify(QueuePairAttributes.builder()
                .state(QueuePairState.SEND_QUEUE_DRAINED)
                .notifyWhenDrained(true)
                .build());
        AsyncEvent event = context.pollEvent(TEST_TIMEOUT).orElseThrow();
        assertThat(event.type()).isEqualTo(AsyncEventType.SEND_QUEUE_DRAINED);
        assertThat(event.queuePair()).containsSame(left.qp);
        Capability.QUEUE_PAIR_QUERY.assume();
        assertThat(left.qp.attributes().isDraining()).isFalse();

        left.qp.post(left.prepareSend(0, "held").write(right.memory.remote(), 0));
        assertThat(left.cq.poll(NO_EVENT_TIMEOUT)).isEmpty();
        left.qp.modify(QueuePairAttributes.builder()
                .state(QueuePairState.READY_TO_SEND)
                .build());
        if (Deviation.SQD_RESUMES_AT_NEXT_POST.applies()) {
            left.qp.post(new SendRequest().write(right.memory.remote(), 8).from(left.memory, 0, 1));
        }
        left.takeCompletion().orThrow();
        assertThat(right.readText(0, 4)).isEqualTo("held");
    }

    @Test
    void aPeerThatIsGoneFailsTheSendAfterTheRetries() throws Exception {
        left.createQueuePair(QueuePairSpec.reliable()).connectTo(right.createQueuePair(QueuePairSpec.reliable()));
        right.qp.close();
        left.qp.post(new SendRequest().id(1), new SendRequest().id(2).signaled(false));

        assertThat(left.takeCompletion().status()).isEqualTo(CompletionStatus.RETRY_EXCEEDED);
        assertThat(left.takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
    }

    @Test
    void limitedRnrRetriesRunOutAndTimersReadBack() throws Exception {
        QueuePair qp = left.createQueuePair(QueuePairSpec.reliable()).qp;
        right.createQueuePair(QueuePairSpec.reliable()).qp.connect(qp.endpoint());
        qp.modify(QueuePairAttributes.toInit(qp).build());
        qp.modify(QueuePairAttributes.toReadyToReceive(qp, right.qp.endpoint())
                .minRnrTimer(Duration.ofMillis(5))
                .build());
        qp.modify(QueuePairAttributes.toReadyToSend(qp)
                .rnrRetry(2)
                .ackTimeout(Duration.ofSeconds(1))
                .build());

        Capability.QUEUE_PAIR_QUERY.assume();
        assertThat(qp.attributes().minRnrTimerCode()).isEqualTo(18);
        assertThat(qp.attributes().ackTimeoutCode()).isEqualTo(18);
        assertThat(left.postAndWait(new SendRequest()).status()).isEqualTo(CompletionStatus.RNR_RETRY_EXCEEDED);
    }
}
