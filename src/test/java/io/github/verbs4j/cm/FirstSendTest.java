package io.github.verbs4j.cm;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.QueuePairSpec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A queue pair sends as soon as librdmacm has made it ready, whichever events its user has yet to take. */
@Needs(Capability.CONNECTION_MANAGER)
class FirstSendTest extends ContractTest {
    private EventChannel channel;
    private QueuePairFixture client;
    private Connector connector;

    @BeforeEach
    void resolve() throws Exception {
        channel = EventChannel.open(fabric);
        CmId listener = CmId.create(channel, PortSpace.TCP)
                .bind(CmEvents.getEphemeralAddress())
                .listen(8);
        connector = Connector.resolve(fabric, listener.localAddress().orElseThrow());
        client = new QueuePairFixture(connector.context());
        client.qp = connector.createQueuePair(
                client.pd, QueuePairSpec.reliable().completionQueue(client.cq).build());
        client.postReceive(1, 0, 64);
    }

    @Test
    void aServerGreetsBeforeItHasTakenEstablished() throws Exception {
        BackgroundTask<Connection> connecting = BackgroundTask.call(connector::connect);
        CmId id = CmEvents.takeEvent(channel, CmEvent.ConnectRequested.class).id();
        QueuePairFixture server = CmEvents.addQueuePair(id);
        server.postReceive(2, 100, 64);
        id.accept(ConnParam.DEFAULTS);
        server.qp.post(server.prepareSend(0, "hello").signaled(false));

        connecting.join();
        if (Capability.IWARP.isPresent()) {
            // An iWARP server may hold its sends until the client has sent.
            client.qp.post(client.prepareSend(100, "hi").signaled(false));
        }
        assertThat(client.readText(0, client.takeCompletion().orThrow().length()))
                .isEqualTo("hello");
    }

    @Test
    void aServerAnswersARequestThatOvertookEstablished() throws Exception {
        BackgroundTask<Completion> asking = BackgroundTask.call(() -> {
            connector.connect();
            client.qp.post(client.prepareSend(100, "ping").signaled(false));
            return client.takeCompletion().orThrow();
        });
        CmId id = CmEvents.takeEvent(channel, CmEvent.ConnectRequested.class).id();
        QueuePairFixture server = CmEvents.addQueuePair(id);
        server.postReceive(2, 100, 64);
        id.accept(ConnParam.DEFAULTS);

        assertThat(server.readText(100, server.takeCompletion().orThrow().length()))
                .isEqualTo("ping");
        server.qp.post(server.prepareSend(0, "pong").signaled(false));
        assertThat(client.readText(0, asking.join().length())).isEqualTo("pong");
    }
}
