package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.ATOMICS;
import static io.github.verbs4j.testing.Capability.IMMEDIATE_DATA;
import static io.github.verbs4j.testing.Capability.IWARP;
import static io.github.verbs4j.testing.Capability.MANUAL_CONNECTION;
import static io.github.verbs4j.testing.Capability.MEMORY_WINDOWS;
import static io.github.verbs4j.testing.Capability.RNR_RETRY;
import static io.github.verbs4j.testing.Capability.SCATTERED_READ;
import static io.github.verbs4j.testing.Capability.SECOND_PORT;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.cm.PeerProcess.Role;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The contract for connections and transfers, with each end in a process of its own. */
@Tag("contract")
class TwoProcessTest extends PeerProcessTest {
    @Override
    protected Fabric createFabric() {
        return TestFabric.open();
    }

    /** Returns the number of the first or the second active port. */
    private int activePort(int ordinal) {
        if (ordinal == 2) {
            SECOND_PORT.assume();
        }
        return TestFabric.getPorts(fabric.open()).get(ordinal - 1).number();
    }

    /** On iWARP a send or write completes once TCP has its bytes, so a refusal may show only as a disconnect. */
    private static void assertRefused(Completion outcome, Connection connection, CompletionStatus... statuses)
            throws InterruptedException {
        if (IWARP.isPresent()) {
            assertThat(connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
        } else {
            assertThat(outcome.status()).isIn(List.of(statuses));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 65536, 65537, PeerProcess.HALF})
    void messagesOfAnyNumberOfFragmentsComeBack(int length) throws Exception {
        connect(Role.ECHO);
        assertEchoes(length);
    }

    @Test
    void aGatheredWriteIsReadBackBehindItWithoutWaiting() throws Exception {
        RemoteRegion remote = offered(connect(Role.ECHO));
        SendRequest read = new SendRequest().read(remote, 5);
        side.qp.post(
                new SendRequest()
                        .write(remote, 5)
                        .from(big, 0, 100_001)
                        .and(big, 100_001, 900_000)
                        .signaled(false),
                SCATTERED_READ.isPresent()
                        ? read.into(big, PeerProcess.HALF, 70_000).and(big, PeerProcess.HALF + 70_000, 930_001)
                        : read.into(big, PeerProcess.HALF, 1_000_001));
        side.takeCompletion().orThrow();
        assertCameBack(1_000_001);
    }

    @Test
    void aFencedWriteCarriesWhatTheReadBeforeItFetched() throws Exception {
        RemoteRegion remote = offered(connect(Role.ECHO));
        side.postAndWait(side.prepareSend(0, "fetched").write(remote, 0)).orThrow();
        side.qp.post(
                new SendRequest().read(remote, 0).into(side.memory, 100, 7).signaled(false),
                new SendRequest()
                        .write(remote, 50)
                        .from(side.memory, 100, 7)
                        .fence(true)
                        .signaled(false),
                new SendRequest().read(remote, 50).into(side.memory, 200, 7));
        side.takeCompletion().orThrow();
        assertThat(side.readText(200, 7)).isEqualTo("fetched");
    }

    @Test
    @Needs(IMMEDIATE_DATA)
    void aWriteWithImmediateUsesAReceiveOnce() throws Exception {
        RemoteRegion remote = offered(connect(Role.ECHO));
        side.qp.post(new ReceiveRequest().into(big, PeerProcess.HALF, PeerProcess.HALF));
        side.qp.post(new SendRequest()
                .writeWithImmediate(remote, PeerProcess.HALF, 9)
                .from(big, 0, 200_000)
                .signaled(false));
        assertThat(side.takeCompletion().orThrow().length()).isEqualTo(200_000);
        assertCameBack(200_000);
    }

    @Test
    @Needs(ATOMICS)
    void pipelinedAtomicsEachHappenOnceAndInOrder() throws Exception {
        RemoteRegion remote = offered(connect(Role.ECHO));
        for (int i = 0; i < 32; i++) {
            side.qp.post(new SendRequest()
                    .fetchAndAdd(remote, 8, 3)
                    .into(side.memory, 8L * i, 8)
                    .signaled(false));
        }
        side.qp.post(new SendRequest()
                .compareAndSwap(remote, 8, 96, -1)
                .into(side.memory, 256, 8)
                .signaled(false));
        side.postAndWait(new SendRequest().read(remote, 8).into(side.memory, 264, 8))
                .orThrow();
        assertThat(side.memory.segment().asSlice(0, 272).toArray(JAVA_LONG))
                .containsExactly(
                        LongStream.range(0, 34).map(i -> i < 33 ? 3 * i : -1).toArray());
    }

    @Test
    @Needs({RNR_RETRY, ATOMICS})
    void aSendWaitsForALateReceiveAndWhatFollowsItHappensOnce() throws Exception {
        RemoteRegion remote = offered(connect(Role.LATE));
        side.qp.post(new ReceiveRequest().into(big, PeerProcess.HALF, PeerProcess.HALF));
        side.qp.post(
                new SendRequest().from(big, 0, 100_000).signaled(false),
                new SendRequest()
                        .fetchAndAdd(remote, 0, 1)
                        .into(side.memory, 0, 8)
                        .signaled(false),
                new SendRequest().read(remote, 0).into(side.memory, 8, 8));
        side.takeCompletion().orThrow();
        side.takeCompletion().orThrow();
        assertCameBack(100_000);
        assertThat(side.memory.segment().asSlice(0, 16).toArray(JAVA_LONG)).containsExactly(0, 1);
    }

    @Test
    @Needs(RNR_RETRY)
    void rnrRetriesRunOut() throws Exception {
        connect(Role.NO_RECEIVE);
        side.qp.post(new SendRequest(), new SendRequest());
        assertThat(List.of(side.takeCompletion().status(), side.takeCompletion().status()))
                .containsExactly(CompletionStatus.RNR_RETRY_EXCEEDED, CompletionStatus.FLUSHED);
    }

    @Test
    void aMessageTooLongForItsReceiveFails() throws Exception {
        Connection connection = connect(Role.ECHO);
        // The specification has the first, and Soft-RoCE gives the second.
        assertRefused(
                side.postAndWait(new SendRequest().from(big, 0, PeerProcess.HALF + 1)),
                connection,
                CompletionStatus.REMOTE_INVALID_REQUEST,
                CompletionStatus.REMOTE_OPERATION_ERROR);
    }

    @Test
    void aKeyOfAnotherDomainAndAnAddressBeyondTheRegionAreRefused() throws Exception {
        Connection owners = connect(Role.ECHO);
        RemoteRegion first = offered(owners);
        QueuePairFixture owner = side;
        Connection strangers = connect(Role.ECHO);
        assertRefused(
                side.postAndWait(side.prepareSend(0, "x").write(first, 0)),
                strangers,
                CompletionStatus.REMOTE_ACCESS_ERROR);
        assertThat(owners.isConnected()).isTrue();
        RemoteRegion stretched = new RemoteRegion(first.address(), first.length() + 1, first.key());
        assertRefused(
                owner.postAndWait(owner.prepareSend(0, "x").write(stretched, first.length())),
                owners,
                CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    @Test
    @Needs(MEMORY_WINDOWS)
    void aWindowWorksUntilItIsInvalidated() throws Exception {
        Connector connector = prepare(peerProcess, Role.WINDOW);
        side.postReceive(1, 0, 64);
        Connection connection = connector.connect();
        side.qp.post(new SendRequest().signaled(false));
        RemoteRegion window = RemoteRegion.fromBytes(side.memory
                .segment()
                .asSlice(0, side.takeCompletion().orThrow().length())
                .toArray(JAVA_BYTE));
        side.postAndWait(side.prepareSend(0, "x").write(window, 0)).orThrow();
        side.postAndWait(new SendRequest().sendWithInvalidate(window)).orThrow();
        assertRefused(
                side.postAndWait(side.prepareSend(0, "x").write(window, 0)),
                connection,
                CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    @Test
    void aRejectionCarriesData() throws Exception {
        Connector connector = prepare(peerProcess, Role.REJECT);
        ConnectionException failure = catchThrowableOfType(
                ConnectionException.class, () -> connector.connect(saying((byte) 4, (byte) 5, (byte) 6, (byte) 7)));
        assertThat(failure.reason()).isEqualTo(ConnectionException.Reason.REJECTED);
        assertThat(failure.privateData()).isEqualTo(HandshakeMessage.REJECT.asReceived((byte) 4, (byte) 5, (byte) 6));
    }

    @Test
    void eitherSideDisconnectsAndTheOtherHears() throws Exception {
        Connection ours = prepare(peerProcess, Role.ECHO).connect(saying((byte) 42));
        ours.disconnect();
        peerProcess.awaitOutput("port " + ours.localAddress().getPort() + " disconnected, having said 42");

        Connector connector = prepare(peerProcess, Role.HANG_UP);
        side.postReceive(1, 0, 8);
        assertThat(connector.connect().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(side.takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        // A port can have events at any time, as when some program adds an address.
        assertThat(Stream.generate(side.pd.context()::pollEvent)
                        .takeWhile(Optional::isPresent)
                        .map(Optional::orElseThrow))
                .allSatisfy(event -> assertThat(event.queuePair()).isEmpty());
    }

    @ParameterizedTest
    @CsvSource({"RC, 1", "RC, 2", "UC, 1", "UC, 2"})
    @Needs(MANUAL_CONNECTION)
    void queuePairsConnectByHandOnEitherPort(QueuePairType type, int ordinal) throws Exception {
        int port = activePort(ordinal);
        (type == QueuePairType.RC ? Capability.RC : Capability.UC).assume();
        Endpoint peer = meetByHand(peerProcess, type, port);
        side.qp.connect(peer);
        assertEchoes(300_000);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    @Needs(Capability.UD)
    void aDatagramIsAnsweredThroughAnAddressFromItsCompletion(int ordinal) throws Exception {
        int port = activePort(ordinal);
        Endpoint peer = meetByHand(peerProcess, QueuePairType.UD, port);
        side.qp.activate();
        side.postReceive(1, 100, 100);
        side.qp.post(side.prepareSend(0, "hello")
                .to(side.pd.createAh(side.qp.addressOf(peer)), peer.queuePairNumber(), peer.qkey())
                .signaled(false));
        assertThat(QueuePairFixture.readText(
                        Datagram.of(side.takeCompletion(), side.memory.segment().asSlice(100))
                                .payload()))
                .isEqualTo("re: hello");
    }
}
