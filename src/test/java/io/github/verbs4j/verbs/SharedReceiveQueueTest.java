package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Deviation;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

@Needs({Capability.SRQ, Capability.RC})
class SharedReceiveQueueTest extends ContractTest {
    private Context context;
    private QueuePairFixture server;
    private SharedReceiveQueue srq;

    @BeforeEach
    void open() {
        context = PairFixture.getLoopbackContext(fabric);
        server = new QueuePairFixture(context);
        srq = server.pd.createSrq(7);
    }

    /** Returns a client; the server's newest queue pair is its peer. */
    private QueuePairFixture connect() {
        return PairFixture.connect(
                        new QueuePairFixture(context),
                        QueuePairSpec.reliable(),
                        server,
                        QueuePairSpec.reliable().sharedReceiveQueue(srq))
                .client();
    }

    private void post(int count) {
        srq.post(IntStream.range(0, count)
                .mapToObj(i -> new ReceiveRequest().id(i).into(server.memory, 16L * i, 16))
                .toArray(ReceiveRequest[]::new));
    }

    private void assertLimit(int expected) {
        if (Capability.SRQ_QUERY.isPresent()) {
            assertThat(srq.limit()).isEqualTo(expected);
        }
    }

    @Test
    void severalQueuePairsFillOneQueueAndTheCompletionSaysWhich() throws Exception {
        post(3);
        for (int i = 0; i < 3; i++) {
            QueuePairFixture client = connect();
            client.postAndWait(client.prepareSend(0, "client " + i)).orThrow();
            Completion arrival = server.takeCompletion().orThrow();
            assertThat(arrival.queuePairNumber()).isEqualTo(server.qp.number());
            assertThat(server.readText(16 * arrival.id(), arrival.length())).isEqualTo("client " + i);
        }
        assertThatIllegalStateException()
                .isThrownBy(() -> server.postReceive(1, 0, 8))
                .withMessageContaining("shared receive queue");
    }

    @Test
    void fallingBelowTheLimitRaisesOneEventForThatQueue() throws Exception {
        QueuePairFixture client = connect();
        post(4);
        srq.armLimit(3);
        assertLimit(3);
        BackgroundTask<AsyncEvent> waiter =
                BackgroundTask.call(context::takeEvent).awaitBlocked();
        for (int i = 0; i < 4; i++) {
            client.postAndWait(new SendRequest()).orThrow();
        }

        AsyncEvent event = waiter.join();
        assertThat(event.type()).isEqualTo(AsyncEventType.SRQ_LIMIT_REACHED);
        assertThat(event.sharedReceiveQueue()).containsSame(srq);
        assertThat(event.queuePair()).isEmpty();
        assertLimit(0);
        assertThat(context.pollEvent(NO_EVENT_TIMEOUT)).isEmpty();
        srq.close();
        assertThat(event.toString()).contains("SRQ_LIMIT_REACHED", "closed");
    }

    @Test
    void theQueueTakesExactlyItsDepth() {
        post(srq.depth());
        assertThat(srq.tryPost(new ReceiveRequest())).isFalse();
    }

    @Test
    @Needs(Capability.SRQ_RESIZE)
    void aFullQueueGrowsAndKeepsItsReceives() throws Exception {
        int before = srq.depth();
        post(before);
        srq.resize(100);
        assertThat(srq.depth()).isGreaterThanOrEqualTo(100);
        post(100 - before);

        QueuePairFixture client = connect();
        client.postAndWait(client.prepareSend(0, "kept")).orThrow();
        assertThat(server.readText(0, server.takeCompletion().orThrow().length()))
                .isEqualTo("kept");
    }

    @Test
    void drainingOneQueuePairIsBoundedAndLeavesTheReceivesToTheOthers() throws Exception {
        post(2);
        connect();
        if (Deviation.NO_LAST_REQUEST_EVENT.applies()) {
            // Only the bound is promised.
            server.qp.drain(NO_EVENT_TIMEOUT);
        } else {
            assertThat(server.qp.drain(TEST_TIMEOUT)).isTrue();
        }
        assertThat(server.qp.state()).isEqualTo(QueuePairState.ERROR);
        server.qp.close();

        connect().postAndWait(new SendRequest()).orThrow();
        assertThat(server.takeCompletion().orThrow().operation()).isEqualTo(Operation.RECEIVE);
    }

    @Test
    void closingTheQueueClosesItsQueuePairsAndBadUsesAreRefused() {
        connect();
        QueuePairFixture stranger = new QueuePairFixture(context);
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> stranger.createQueuePair(QueuePairSpec.reliable().sharedReceiveQueue(srq)))
                .withMessageContaining("does not belong");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> server.pd.createSrq(1, 999))
                .withMessageContaining("at most " + context.attributes().maxSrqSges());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> srq.armLimit(srq.depth() + 1))
                .withMessageContaining("from 0 to " + srq.depth());
        assertThatIllegalStateException().isThrownBy(srq::number).withMessageContaining("createXrcSrq");

        srq.close();
        assertThat(server.qp.isOpen()).isFalse();
    }

    @Test
    void aWaitForEventsEndsOnClose() {
        Context own = fabric.open();
        BackgroundTask<AsyncEvent> waiter = BackgroundTask.call(own::takeEvent).awaitBlocked();
        own.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(waiter::join);
    }
}
