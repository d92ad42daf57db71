package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.XrcDomain;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Soft-RoCE has no XRC. */
class XrcConnectionTest extends FabricTest {
    private Listener listener;
    private XrcDomain domain;
    private QueuePairFixture server;
    private SharedReceiveQueue srq;

    @BeforeEach
    void listen() {
        listener =
                Listener.listen(CmId.createXrc(fabric, QueuePairType.XRC_RECEIVE, CmEvents.getEphemeralAddress()), 4);
        server = new QueuePairFixture(listener.id().context());
        domain = listener.id().context().openXrcDomain();
        srq = server.pd.createXrcSrq(domain, server.cq, 4, 1);
        srq.post(new ReceiveRequest().into(server.memory));
    }

    /** Any program of this machine may have that port, and then the test starts again on another pair. */
    private Listener listenOnNextPort() {
        for (int triesLeft = 20; ; triesLeft--) {
            InetSocketAddress next = new InetSocketAddress(
                    TestFabric.getIpv4Address(), listener.localAddress().getPort() % 65535 + 1);
            try {
                return Listener.listen(CmId.create(fabric, PortSpace.UDP).bind(next), 4);
            } catch (VerbsException taken) {
                if (triesLeft == 0) {
                    throw taken;
                }
                listen();
            }
        }
    }

    private ConnParam.Builder withSrqNumber() {
        return ConnParam.builder()
                .privateData(ByteBuffer.allocate(4).putInt(srq.number()).array());
    }

    /** Connects, and sends to the queue whose number is in the bytes. */
    private BackgroundTask<Connection> send(String text, Function<Connection, byte[]> srqNumber) {
        return BackgroundTask.call(() -> {
            Connector connector = Connector.resolve(
                    CmId.createXrc(fabric, QueuePairType.XRC_SEND, CmEvents.getEphemeralAddress()),
                    listener.localAddress(),
                    TEST_TIMEOUT);
            QueuePairFixture client = new QueuePairFixture(connector.context());
            client.qp = connector.createQueuePair(
                    client.pd,
                    QueuePairSpec.xrcSend().completionQueue(client.cq).build());
            Connection connection = connector.connect();
            client.postAndWait(client.prepareSend(0, text)
                            .toSrq(ByteBuffer.wrap(srqNumber.apply(connection)).getInt()))
                    .orThrow();
            return connection;
        });
    }

    @Test
    void clientsLookTheSrqNumberUpThroughADatagramServiceOnTheNextPort() throws Exception {
        Listener directory = listenOnNextPort();
        InetSocketAddress next = directory.localAddress();
        BackgroundTask<Destination> lookUp =
                BackgroundTask.call(() -> Connector.resolve(CmId.create(fabric, PortSpace.UDP), next, TEST_TIMEOUT)
                        .lookUp(ConnParam.DEFAULTS, TEST_TIMEOUT));
        try (ConnectRequest request = directory.take()) {
            request.answer(withSrqNumber().qpNum(1).build());
        }
        byte[] number = lookUp.join().privateData();

        BackgroundTask<Connection> client = send("looked up", _ -> number);
        ConnectRequest request = listener.take();
        request.id().createQueuePair(domain);
        Connection connection = request.accept();
        assertThat(server.readText(0, server.takeCompletion().length())).isEqualTo("looked up");
        client.join().close();
        assertThat(connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
    }

    @Test
    void aSharedTargetIsAcceptedByItsNumberWithTheSrqNumberInPrivateData() throws Exception {
        QueuePair created = domain.createQueuePair();
        QueuePair target = domain.openQueuePair(created.number());
        created.close();
        BackgroundTask<Connection> client = send("shared target", Connection::peerPrivateData);
        CmId id = listener.take().id();
        target.modify(id.queuePairAttributes(QueuePairState.INIT));
        target.modify(id.queuePairAttributes(QueuePairState.READY_TO_RECEIVE));
        id.accept(withSrqNumber().qpNum(target.number()).build());

        assertThat(client.join().peerParam().qpNum()).isEqualTo(target.number());
        assertThat(server.readText(0, server.takeCompletion().length())).isEqualTo("shared target");
        assertThat(id.queuePair()).isEmpty();
    }
}
