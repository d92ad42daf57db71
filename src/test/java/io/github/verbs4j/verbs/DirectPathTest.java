package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A queue that prefers the direct path behaves alike on every stack, whichever path it gets. */
class DirectPathTest extends ContractTest {
    private Context context;
    private ProtectionDomain pd;
    private CompletionQueue cq;

    @BeforeEach
    void open() {
        context = PairFixture.getLoopbackContext(fabric);
        pd = context.allocatePd();
        cq = queue(true);
    }

    private CompletionQueue queue(boolean direct) {
        return context.createCq(CompletionQueueSpec.builder(127).direct(direct).build());
    }

    private static void assertLeftOut(String what, ThrowingCallable call) {
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(call)
                .withMessageContainingAll("direct(true) leaves out", what);
    }

    @Test
    void aQueueSaysWhichPathItHasAndWhy() {
        if (!TestFabric.isHardware()) {
            assertThat(cq.whyNotDirect().orElse("direct"))
                    .endsWith(Capability.MLX5_MODEL.isPresent() ? "direct" : "is not an mlx5 device");
        }
        assertThat(cq.isDirect()).isEqualTo(cq.whyNotDirect().isEmpty());
        assertThat(queue(false).isDirect()).isFalse();
        assertThat(queue(false).whyNotDirect().orElseThrow()).contains("does not ask for direct(true)");
    }

    @Test
    void resizingAndExtendedPollsAreRefused() {
        assertLeftOut("resizing", () -> cq.resize(256));
        CompletionQueueSpec spec = CompletionQueueSpec.builder(4).direct(true).build();
        assertLeftOut(
                "extended",
                () -> context.createCq(spec.toBuilder().extended(true).build()));
        assertLeftOut(
                "timestamps",
                () -> context.createCq(spec.toBuilder().timestamps(true).build()));
        assertThat(context.createCq(spec.toBuilder().singleThreaded(true).build())
                        .isDirect())
                .isEqualTo(cq.isDirect());
    }

    @Test
    void otherTypesOfQueuePairAreRefused() {
        assertLeftOut(
                "XRC_SEND",
                () -> pd.createQueuePair(
                        QueuePairSpec.xrcSend().completionQueue(cq).build()));
    }

    @Test
    @Needs({Capability.RC, Capability.MEMORY_WINDOWS})
    void requestsThatAreLeftOutAreRefusedAndTheQueuePairGoesOn() throws Exception {
        QueuePairFixture side = new QueuePairFixture(pd, cq).createLoopback(QueuePairSpec.reliable());
        MemoryWindow window = pd.allocateWindow(WindowType.TYPE_2);
        assertLeftOut(
                "bind()", () -> side.qp.post(new SendRequest().bind(window, side.memory, 0, 8, Access.REMOTE_READ)));
        assertLeftOut("invalidate()", () -> side.qp.post(new SendRequest().invalidate(window)));
        SendRequest write =
                side.prepareSend(0, "bytes").write(side.memory.remote(), 64).id(7);
        assertLeftOut(
                "atomicWrite()", () -> side.qp.post(write, new SendRequest().atomicWrite(side.memory.remote(), 0, 1)));

        assertThat(side.writeAndWait(write.id(8)).id()).isEqualTo(8);
        assertThat(side.readText(64, 5)).isEqualTo("bytes");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    @Needs(Capability.UD)
    void eitherHalfOfAQueuePairCanBeDirect(boolean sends) throws Exception {
        CompletionQueue sendCq = sends ? cq : queue(false);
        CompletionQueue receiveCq = sends ? queue(false) : cq;
        QueuePairFixture side = new QueuePairFixture(pd, sendCq);
        side.qp = pd.createQueuePair(QueuePairSpec.datagram()
                .sendCompletionQueue(sendCq)
                .receiveCompletionQueue(receiveCq)
                .build());
        side.qp.activate();
        AddressHandle self = pd.createAh(side.qp.addressOf(side.qp.endpoint()));
        side.postReceive(1, 1024, 128);

        side.postAndWait(side.prepareSend(0, "half").to(self, side.qp.number(), Endpoint.DEFAULT_QKEY))
                .orThrow();
        assertThat(receiveCq.poll(TEST_TIMEOUT).orElseThrow().orThrow().id()).isEqualTo(1);
        assertThat(side.readText(1024 + Datagram.HEADER_BYTES, 4)).isEqualTo("half");
    }

    @Test
    @Needs({Capability.SRQ, Capability.MANUAL_CONNECTION})
    void aSharedQueueKeepsItsEarlyReceivesAndServesOneKindOfQueue() throws Exception {
        SharedReceiveQueue srq = pd.createSrq(7);
        srq.post(new ReceiveRequest().id(10), new ReceiveRequest().id(11));
        QueuePairFixture side = new QueuePairFixture(pd, cq)
                .createLoopback(QueuePairSpec.reliable().sharedReceiveQueue(srq));
        for (long id = 10; id < 40; id++) {
            srq.post(new ReceiveRequest().id(id + 2));
            side.qp.post(new SendRequest().id(-1));
            assertThat(List.of(
                            side.takeCompletion().orThrow().id(),
                            side.takeCompletion().orThrow().id()))
                    .containsExactlyInAnyOrder(-1L, id);
        }

        QueuePairSpec other = QueuePairSpec.reliable()
                .sharedReceiveQueue(srq)
                .completionQueue(queue(false))
                .build();
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> pd.createQueuePair(other))
                .withMessageContaining("already serves a completion queue with direct(true)");
        assertThatExceptionOfType(UnsupportedVerbException.class).isThrownBy(() -> srq.resize(64));
        assertThat(countObjects("qp")).isOne();
    }

    @Test
    @Needs({Capability.SRQ, Capability.MANUAL_CONNECTION})
    void aSharedQueueReusesEntriesPastOneThatIsNotYetPolled() throws Exception {
        SharedReceiveQueue srq = pd.createSrq(7);
        QueuePairFixture slow = new QueuePairFixture(pd, cq)
                .createLoopback(QueuePairSpec.reliable().sharedReceiveQueue(srq));
        QueuePairFixture quick = new QueuePairFixture(pd, queue(true))
                .createLoopback(QueuePairSpec.reliable().sharedReceiveQueue(srq));
        long posted = 0;
        while (posted < srq.depth()) {
            srq.post(new ReceiveRequest().id(posted++).into(slow.memory, 1024, 8));
        }
        slow.qp.post(slow.prepareSend(0, "first").signaled(false));
        Await.waitUntil("the message arrives", () -> slow.readText(1024, 5).equals("first"));

        for (long id = 1; id < 40; id++) {
            quick.qp.post(new SendRequest().id(-1));
            assertThat(List.of(
                            quick.takeCompletion().orThrow().id(),
                            quick.takeCompletion().orThrow().id()))
                    .containsExactlyInAnyOrder(-1L, id);
            srq.post(new ReceiveRequest().id(posted++));
        }
        assertThat(slow.takeCompletion().orThrow().id()).isZero();
    }

    @Test
    @Needs(Capability.RC)
    void aListIsRefusedWholeForAMistakeThatLiesBeyondTheFreeRoom() throws Exception {
        QueuePairFixture side = new QueuePairFixture(pd, cq)
                .createLoopback(QueuePairSpec.reliable().sendDepth(4).receiveDepth(4));
        MemoryRegion closed = pd.allocate(8, Access.LOCAL_WRITE);
        SendRequest write = new SendRequest().write(side.memory.remote(), 0).signaled(false);
        SendRequest[] sends = {write, write, new SendRequest().from(closed)};
        ReceiveRequest[] receives = {new ReceiveRequest(), new ReceiveRequest(), new ReceiveRequest().into(closed)};
        closed.close();
        for (int i = 1; i < side.qp.spec().sendDepth(); i++) {
            side.qp.post(write);
        }
        for (int i = 1; i < side.qp.spec().receiveDepth(); i++) {
            side.qp.post(receives[0]);
        }

        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> side.qp.post(sends));
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> side.qp.post(receives));
        assertThat(side.qp.tryPost(write)).isTrue();
        assertThat(side.qp.tryPost(receives[0])).isTrue();
    }

    @Test
    @Needs(Capability.MLX5_MODEL)
    void aContextTakesOnlySoManyRegistersAndLaterQueuePairsShareOne() throws Exception {
        QueuePairSpec spec = QueuePairSpec.reliable().completionQueue(cq).build();
        for (int i = 0; i < DirectPath.OWN_REGISTERS; i++) {
            pd.createQueuePair(spec);
        }
        List<BackgroundTask<Boolean>> writers = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            QueuePairFixture side = new QueuePairFixture(pd, queue(true)).createLoopback(QueuePairSpec.reliable());
            writers.add(BackgroundTask.call(() ->
                    side.writeAndWait(side.prepareSend(0, "late").write(side.memory.remote(), 64))
                                    .isSuccess()
                            && side.readText(64, 4).equals("late")));
        }

        for (BackgroundTask<Boolean> writer : writers) {
            assertThat(writer.join()).isTrue();
        }
        assertThat(context.node.descendants())
                .filteredOn(ThreadDomainNode.class::isInstance)
                .as("with the spares of three queues")
                .hasSize(DirectPath.OWN_REGISTERS + 3);
    }

    /** libmlx5 does this, so the direct path must. Other providers keep such completions. */
    @ParameterizedTest
    @ValueSource(strings = {"direct close", "direct reset", "classic close", "classic reset"})
    @Needs(Capability.MLX5_MODEL)
    void aQueuePairTakesItsCompletionsAlongAndFreesItsSharedReceives(String how) throws Exception {
        CompletionQueue queue = context.createCq(
                CompletionQueueSpec.builder(31).direct(how.startsWith("direct")).build());
        SharedReceiveQueue srq = pd.createSrq(7);
        QueuePairFixture stays = new QueuePairFixture(pd, queue)
                .createLoopback(QueuePairSpec.reliable().sharedReceiveQueue(srq));
        // Enough rounds for the gap to fall across the end of the ring.
        for (int round = 0; round < 12; round++) {
            QueuePairFixture goes = new QueuePairFixture(pd, queue)
                    .createLoopback(QueuePairSpec.reliable().sharedReceiveQueue(srq));
            for (int i = 0; i < 7; i++) {
                srq.post(new ReceiveRequest().id(100 + i).into(stays.memory, 1024, 8));
            }
            for (int i = 0; i < 7; i++) {
                String text = round + "/" + i;
                QueuePairFixture sender = i % 2 == 0 ? goes : stays;
                sender.qp.post(sender.prepareSend(0, text).id(i));
                Await.waitUntil(
                        "the message arrives",
                        () -> stays.readText(1024, text.length()).equals(text));
            }
            if (how.endsWith("close")) {
                goes.qp.close();
            } else {
                goes.qp.reset();
            }

            List<Long> ids = new ArrayList<>();
            queue.poll(completion -> ids.add(completion.orThrow().id()), 64);
            assertThat(ids).containsExactly(101L, 1L, 103L, 3L, 105L, 5L);
        }
    }
}
