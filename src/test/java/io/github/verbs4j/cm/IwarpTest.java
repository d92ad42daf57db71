package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.IWARP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import io.github.verbs4j.verbs.VerbsException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What iWARP does in its own way, and the errors for what it cannot do. */
@Needs({IWARP, CONNECTION_MANAGER})
class IwarpTest extends ContractTest {
    private EventChannel servers;
    private EventChannel clients;
    private InetSocketAddress address;

    @BeforeEach
    void listen() {
        servers = EventChannel.open(fabric);
        clients = EventChannel.open(fabric);
        Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        address = listener.localAddress();
        listener.id().migrate(servers);
    }

    private CmId resolved() throws InterruptedException {
        return CmEvents.resolveRoute(CmId.create(clients, PortSpace.TCP), address);
    }

    private static QueuePairFixture ownQueuePair(CmId id) {
        QueuePairFixture side = new QueuePairFixture(id.context()).createQueuePair(QueuePairSpec.reliable());
        side.qp.modify(id.queuePairAttributes(QueuePairState.INIT));
        return side;
    }

    private static ConnParam naming(QueuePairFixture own) {
        return ConnParam.builder().qpNum(own.qp.number()).build();
    }

    @Test
    void ownQueuePairsAreMadeReadyByTheDriverWithNoResponseToConfirm() throws Exception {
        CmId outgoing = resolved();
        QueuePairFixture client = ownQueuePair(outgoing);
        client.postReceive(1, 0, 64);
        outgoing.connect(naming(client));
        CmId incoming =
                CmEvents.takeEvent(servers, CmEvent.ConnectRequested.class).id();
        QueuePairFixture server = ownQueuePair(incoming);
        server.postReceive(2, 0, 64);
        incoming.accept(naming(server));
        CmEvents.takeEvent(clients, CmEvent.Established.class);
        CmEvents.takeEvent(servers, CmEvent.Established.class);

        client.postAndWait(client.prepareSend(100, "question")).orThrow();
        assertThat(server.readText(0, server.takeCompletion().orThrow().length()))
                .isEqualTo("question");
        server.postAndWait(server.prepareSend(100, "answer")).orThrow();
        assertThat(client.readText(0, client.takeCompletion().orThrow().length()))
                .isEqualTo("answer");

        outgoing.disconnect();
        CmEvents.takeEvent(servers, CmEvent.Disconnected.class);
        CmEvents.takeEvent(clients, CmEvent.Disconnected.class);
        assertThat(clients.poll(NO_EVENT_TIMEOUT)).as("a time-wait exit").isEmpty();
    }

    @Test
    void aQueuePairNumberMustBeOneOfTheDevices() throws Exception {
        CmId outgoing = resolved();

        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        outgoing.connect(ConnParam.builder().qpNum(0xFFFFF0).build()))
                .withMessageContaining("qpNum");
    }

    @Test
    void aSendThatFindsNoReceiveEndsTheConnection() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        link.client().qp.post(link.client().prepareSend(0, "early"));

        assertThat(link.incoming().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(link.outgoing().awaitDisconnect(TEST_TIMEOUT)).isTrue();
    }

    @Test
    void aReadIntoMoreBuffersThanTheDeviceFillsIsRefused() throws Exception {
        int limit = fabric.open().attributes().maxReadSges();
        ConnectionFixture link =
                ConnectionFixture.open(fabric, QueuePairSpec.reliable().sendSges(limit + 1));
        SendRequest read =
                new SendRequest().read(link.server().memory.remote(), 0).into(link.client().memory, 0, 8);
        for (int i = 1; i <= limit; i++) {
            read.and(link.client().memory, 8L * i, 8);
        }

        assertThatIllegalArgumentException()
                .isThrownBy(() -> link.client().qp.post(read))
                .withMessageContainingAll(String.valueOf(limit), String.valueOf(limit + 1));
    }

    @Test
    void aPortThatTcpHasIsNamedAsTcps() throws Exception {
        try (ServerSocket socket = new ServerSocket(0, 1, TestFabric.getIpv4Address())) {
            InetSocketAddress taken = new InetSocketAddress(TestFabric.getIpv4Address(), socket.getLocalPort());

            assertThatExceptionOfType(VerbsException.class)
                    .isThrownBy(() -> Listener.bind(fabric, taken))
                    .withMessageContainingAll("EADDRINUSE", "TCP", ":" + taken.getPort());
        }
    }

    @Test
    void connectingByHandNamesTheConnectionManager() {
        QueuePair qp = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable()).qp;
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> qp.connect(qp.endpoint()))
                .withMessageContainingAll("iWARP", "Connector");
    }

    /** libsiw fails for good at the 145th page of rings, unless one ring spans it. */
    @Test
    void aContextTakesHundredsOfQueues() {
        Context context = fabric.open();
        assertThat(Stream.generate(() -> context.createCq(1)).limit(300)).allMatch(CompletionQueue::isOpen);
    }

    @Test
    void datagramServicesAreUnsupported() {
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> CmId.create(fabric, PortSpace.UDP)
                        .bind(CmEvents.getEphemeralAddress())
                        .listen(1))
                .withMessageContaining("iWARP");
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> Connector.resolve(CmId.create(fabric, PortSpace.UDP), address, TEST_TIMEOUT)
                        .lookUp(ConnParam.DEFAULTS, TEST_TIMEOUT))
                .withMessageContaining("iWARP");
    }
}
