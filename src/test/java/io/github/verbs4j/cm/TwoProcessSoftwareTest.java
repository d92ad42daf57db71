package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.cm.PeerProcess.Role;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What only the software fabric does between processes. */
class TwoProcessSoftwareTest extends PeerProcessTest {
    @Test
    void aPortIsTakenForOtherProcessesAndServesOnlyItsOwnSpace() throws Exception {
        InetSocketAddress taken = addressOf(peerProcess, Role.ECHO);
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> Listener.bind(fabric, taken))
                .withMessageContaining("EADDRINUSE");
        Connector connector = Connector.resolve(CmId.create(fabric, PortSpace.UDP), taken, TEST_TIMEOUT);
        assertThat(catchThrowableOfType(
                                ConnectionException.class, () -> connector.lookUp(ConnParam.DEFAULTS, TEST_TIMEOUT))
                        .reason())
                .isEqualTo(ConnectionException.Reason.NO_LISTENER);
    }

    @Test
    void ownQueuePairsConnectAndExchangeOptions() throws Exception {
        EventChannel channel = EventChannel.open(fabric);
        CmId id =
                CmEvents.resolveRoute(CmId.create(channel, PortSpace.TCP), addressOf(peerProcess, Role.OWN_QUEUE_PAIR));
        side = new QueuePairFixture(id.context()).createQueuePair(QueuePairSpec.reliable());
        id.offerEce(new Ece(1, 77))
                .connect(ConnParam.builder().qpNum(side.qp.number()).build());
        RemoteRegion remote = RemoteRegion.fromBytes(CmEvents.takeEvent(channel, CmEvent.ConnectResponse.class)
                .param()
                .privateData());
        PeerProcess.bringUp(side.qp, id);
        id.establish();
        side.postAndWait(new SendRequest().read(remote, 0).into(side.memory, 0, 4))
                .orThrow();
        assertThat(side.memory.segment().get(JAVA_INT, 0)).isEqualTo(77);
        assertThat(id.peerEce().vendorId()).isEqualTo(PeerProcess.ECE_VENDOR);
    }

    @Test
    void xrcReachesASharedQueueByItsNumber() throws Exception {
        byte[] answer = prepare(
                        Connector.resolve(
                                CmId.createXrc(fabric, QueuePairType.XRC_SEND, CmEvents.getEphemeralAddress()),
                                addressOf(peerProcess, Role.XRC),
                                TEST_TIMEOUT),
                        QueuePairSpec.xrcSend())
                .connect()
                .peerPrivateData();
        int srq = ByteBuffer.wrap(answer).getInt();
        side.postAndWait(new SendRequest().from(big, 0, 150_000).toSrq(srq)).orThrow();
        side.postAndWait(new SendRequest()
                        .read(RemoteRegion.fromBytes(answer, Integer.BYTES), 0)
                        .into(big, PeerProcess.HALF, 150_000)
                        .toSrq(srq))
                .orThrow();
        assertCameBack(150_000);
    }

    private Connection connectAndCause(Role fault) throws InterruptedException {
        Connection connection = connect(fault);
        side.postAndWait(new SendRequest()).orThrow();
        peerProcess.awaitOutput(fault + " has happened");
        return connection;
    }

    @ParameterizedTest
    @EnumSource(names = {"DROP", "REMOVE"})
    void aDroppedConnectionOrARemovedDeviceDisconnectsThePeer(Role fault) throws Exception {
        assertThat(connectAndCause(fault).awaitDisconnect(TEST_TIMEOUT)).isTrue();
    }

    @Test
    void aPortThatIsDownAnswersNeitherRequestsNorConnections() throws Exception {
        RemoteRegion remote = offered(connectAndCause(Role.PORT_DOWN));
        assertThat(side.postAndWait(side.prepareSend(0, "x").write(remote, 0)).status())
                .isEqualTo(CompletionStatus.RETRY_EXCEEDED);
        assertThatExceptionOfType(ConnectionException.class)
                .isThrownBy(() -> connect(Role.PORT_DOWN))
                .withMessageContaining("UNREACHABLE");
    }

    @Test
    void theDeathOfTheProcessFailsWhatWasUnderWay() throws Exception {
        Connection connection;
        QueuePairFixture connected;
        try (ChildProcess killed = startPeerProcess()) {
            connection = prepare(killed, Role.NO_RECEIVE).connect();
            connected = side;
            connected.postReceive(1, 0, 8);
            Endpoint peer = meetByHand(killed, QueuePairType.RC, 1);
            side.qp.connect(peer);
            assertEchoes(8);
        }
        assertThat(connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(connected.takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertThat(connected.pd.context().pollEvent(TEST_TIMEOUT).orElseThrow().type())
                .isEqualTo(AsyncEventType.QP_FATAL);
        assertThat(side.postAndWait(new SendRequest()).status()).isEqualTo(CompletionStatus.RETRY_EXCEEDED);
    }
}
