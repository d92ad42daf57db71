package io.github.verbs4j.internal.software.wire;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RC;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_ACCESS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_TCP;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Destination;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.ShortTimeout;
import io.github.verbs4j.testing.Sockets;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.PortCounters;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** After each test, a peer that was connected all along must still be served. */
class BadPeerTest extends FabricTest {
    private static final String STALL_SECONDS = "verbs4j.software.stallSeconds";
    private static final int IGNORED = -1;
    private static final int FRAGMENT = Frame.MAX_PAYLOAD_BYTES;

    private record Client(RawPeer peer, QueuePairFixture side, Connection connection) {
        Frame.Request request(int opcode, int nth, MemoryRegion region, int length, int offset) {
            return Frames.request(
                    opcode,
                    side.qp.number(),
                    nth,
                    region.remote().key(),
                    region.remote().address(),
                    length,
                    offset);
        }
    }

    private final List<RawPeer> peers = new ArrayList<>();
    private Listener listener;
    private Client bystander;

    @BeforeEach
    void listen() throws Exception {
        listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        bystander = connectClient();
    }

    @AfterEach
    void theBystanderIsUnharmed() throws IOException {
        System.clearProperty(STALL_SECONDS);
        try {
            assertThat(bystander.side.memory.segment().get(JAVA_BYTE, 0)).isZero();
            assertThat(bystander.peer.outcomeOf(bystander.request(Opcodes.RDMA_WRITE, 0, bystander.side.memory, 1, 0)))
                    .isZero();
            assertThat(bystander.side.memory.segment().get(JAVA_BYTE, 0)).isOne();
        } finally {
            for (RawPeer peer : peers) {
                peer.close();
            }
        }
    }

    private RawPeer dial() throws IOException {
        peers.add(new RawPeer(listener.localAddress()));
        return peers.getLast();
    }

    private Client connectClient() throws Exception {
        return connectClient(new QueuePairFixture(listener.context().orElseThrow()), QueuePairSpec.reliable());
    }

    private Client connectClient(QueuePairFixture side, QueuePairSpec.Builder spec) throws Exception {
        RawPeer peer = dial();
        peer.send(Frames.connect());
        peer.expect(Frame.Pending.class);
        ConnectRequest request = listener.poll(TEST_TIMEOUT).orElseThrow();
        side.qp = request.createQueuePair(side.pd, spec.completionQueue(side.cq).build());
        BackgroundTask<Connection> accepting = BackgroundTask.call(request::accept);
        peer.expect(Frame.Accept.class);
        peer.send(new Frame.Establish());
        return new Client(peer, side, accepting.join());
    }

    @ParameterizedTest
    @CsvSource({
        "another protocol, 474554202f20485454502f312e310d0a",
        "another version, 56344a5700000002",
        "an oversized frame, 56344a57000000010001004d",
        "a negative length, 56344a5700000001ffffffff",
        "an empty frame, 56344a570000000100000000",
        "an unknown type, 56344a57000000010000000163",
        "a short frame, 56344a5700000001000000020100",
        "a frame out of turn, 56344a57000000010000000105"
    })
    void aMalformedStartEndsTheLinkAndReachesNoProgram(String what, String bytes) throws Exception {
        // Otherwise the handshake's timeout would end the link too.
        System.setProperty(STALL_SECONDS, "3600");
        RawPeer peer = dial();
        peer.write(HexFormat.of().parseHex(bytes));
        peer.awaitEnd();
        assertThat(listener.poll(Duration.ZERO)).as(what).isEmpty();
    }

    @Test
    void aFrameOutOfTurnEndsAConnection() throws Exception {
        for (Frame outOfTurn :
                List.of(new Frame.Reply(0, Frame.NO_BYTES), Frames.connect(), new Frame.Accept(0, Frames.params()))) {
            Client client = connectClient();
            client.side.postReceive(1, 0, 8);
            client.peer.send(outOfTurn);
            client.peer.awaitEnd();
            assertThat(client.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
            assertThat(client.side.takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        }
    }

    @Test
    void shortPrivateDataIsPaddedAndOutlivesLaterFrames() throws Exception {
        RawPeer peer = dial();
        peer.send(connectWith(new byte[] {1, 2, 3}));
        peer.expect(Frame.Pending.class);
        // This overwrites the link's read buffer before the program fetches the request.
        peer.send(new Frame.Reject(28, ByteBuffer.allocate(100)));
        peer.awaitEnd();
        assertThat(listener.poll(TEST_TIMEOUT).orElseThrow().peerPrivateData())
                .isEqualTo(Arrays.copyOf(new byte[] {1, 2, 3}, 56));
    }

    @Test
    void privateDataTooLongForARequestEndsTheLinkAndReachesNoProgram() throws Exception {
        System.setProperty(STALL_SECONDS, "3600");
        RawPeer peer = dial();
        peer.send(connectWith(new byte[57]));
        peer.awaitEnd();
        assertThat(listener.poll(Duration.ZERO)).isEmpty();
    }

    private static Frame connectWith(byte[] privateData) {
        HandshakeParams params =
                new HandshakeParams(1, 1, 0, 0, 0, 0, false, false, 0, 0, ByteBuffer.wrap(privateData));
        return new Frame.Connect(RDMA_PS_TCP(), IBV_QPT_RC(), 0, 4000, params);
    }

    @Test
    void aReplyLongerThanItsReadWritesNothing() throws Exception {
        Client client = connectClient();
        client.side.qp.post(new SendRequest().read(new RemoteRegion(0, 8, 1), 0).into(client.side.memory, 0, 8));
        client.peer.expect(Frame.Request.class);
        client.peer.send(new Frame.Reply(0, ByteBuffer.wrap("123456789".getBytes(UTF_8))));
        assertThat(client.side.takeCompletion().isSuccess()).isFalse();
        assertThat(client.side.memory.segment().asSlice(0, 9).toArray(JAVA_BYTE))
                .containsOnly(0);
    }

    @Test
    void knowingEverythingOfAnotherConnectionGivesNoWayIntoIt() throws Exception {
        Client client = connectClient();
        assertThat(client.peer.outcomeOf(bystander.request(Opcodes.RDMA_WRITE, 0, bystander.side.memory, 1, 0)))
                .isEqualTo(IGNORED);
        assertThat(client.peer.outcomeOf(client.request(Opcodes.RDMA_WRITE, 0, bystander.side.memory, 1, 0)))
                .isEqualTo(IBV_WC_REM_ACCESS_ERR());
    }

    @Test
    void aPortListenerGivesAQueuePairOnlyToItsPeersAddressAndOnlyToOneLink() throws Exception {
        QueuePairFixture side = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable());
        InetAddress stated = InetAddress.ofLiteral("127.64.0.1");
        side.qp.connect(Endpoint.builder(Frames.NUMBER)
                .psn(Frames.PSN)
                .gid(Gid.of(stated))
                .build());
        InetAddress portAddress =
                InetAddress.getByAddress(side.qp.endpoint().gid().orElseThrow().toBytes());
        Client byHand = new Client(bystander.peer, side, bystander.connection);
        try (RawPeer stranger = new RawPeer(new Socket(portAddress, 24791, TestFabric.getIpv4Address(), 0));
                RawPeer first = new RawPeer(new Socket(portAddress, 24791, stated, 0));
                RawPeer second = new RawPeer(new Socket(portAddress, 24791, stated, 0))) {
            assertThat(stranger.outcomeOf(byHand.request(Opcodes.RDMA_WRITE, 0, side.memory, 1, 0)))
                    .isEqualTo(IGNORED);
            assertThat(first.outcomeOf(byHand.request(Opcodes.RDMA_WRITE, 0, side.memory, 1, 0)))
                    .isZero();
            assertThat(second.outcomeOf(byHand.request(Opcodes.RDMA_WRITE, 1, side.memory, 1, 0)))
                    .isEqualTo(IGNORED);
            assertThat(second.outcomeOf(bystander.request(Opcodes.RDMA_WRITE, 0, bystander.side.memory, 1, 0)))
                    .isEqualTo(IGNORED);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {Opcodes.RDMA_WRITE, Opcodes.RDMA_READ, Opcodes.SEND})
    void aRegionThatGoesInTheMiddleOfAMessageIsNotTouchedAgain(int opcode) throws Exception {
        Client client = connectClient();
        MemorySegment memory = Arena.ofAuto().allocate(2 * FRAGMENT);
        MemoryRegion region = client.side.pd.register(memory, Access.REMOTE_WRITE, Access.REMOTE_READ);
        client.side.qp.post(new ReceiveRequest().into(region));
        Frame.Request rest = client.request(opcode, 0, region, 2 * FRAGMENT, FRAGMENT);
        assertThat(client.peer.outcomeOf(client.request(opcode, 0, region, 2 * FRAGMENT, 0)))
                .isZero();
        region.close();
        assertThat(client.peer.outcomeOf(rest))
                .isEqualTo(opcode == Opcodes.SEND ? IBV_WC_REM_OP_ERR() : IBV_WC_REM_ACCESS_ERR());
        assertThat(memory.asSlice(FRAGMENT).toArray(JAVA_BYTE)).containsOnly(0);
    }

    @Test
    void aHalfSentMessageKeepsItsSharedReceiveFromOthersAndGivesItBack() throws Exception {
        QueuePairFixture shared = new QueuePairFixture(listener.context().orElseThrow());
        SharedReceiveQueue srq = shared.pd.createSrq(4);
        MemoryRegion buffers = shared.pd.allocate(4 * FRAGMENT, Access.REMOTE_WRITE);
        srq.post(new ReceiveRequest().id(1).into(buffers, 0, 2 * FRAGMENT));
        srq.post(new ReceiveRequest().id(2).into(buffers, 2 * FRAGMENT, 2 * FRAGMENT));
        Client leaver = connectClient(
                new QueuePairFixture(shared.pd, shared.cq),
                QueuePairSpec.reliable().sharedReceiveQueue(srq));
        Client other = connectClient(
                new QueuePairFixture(shared.pd, shared.cq),
                QueuePairSpec.reliable().sharedReceiveQueue(srq));
        assertThat(leaver.peer.outcomeOf(leaver.request(Opcodes.SEND, 0, buffers, 2 * FRAGMENT, 0)))
                .isZero();
        assertThat(other.peer.outcomeOf(other.request(Opcodes.SEND, 0, buffers, 1, 0)))
                .isZero();
        leaver.peer.close();
        assertThat(leaver.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(other.peer.outcomeOf(other.request(Opcodes.SEND, 1, buffers, 1, 0)))
                .isZero();
        assertThat(List.of(
                        shared.takeCompletion().orThrow().id(),
                        shared.takeCompletion().orThrow().id()))
                .containsExactly(2L, 1L);
    }

    @Test
    void aPeerThatAsksBeyondItsWindowAndReadsNothingIsDropped() throws Exception {
        System.setProperty(STALL_SECONDS, "3600");
        Client client = connectClient();
        client.peer.send(IntStream.range(0, 600)
                .mapToObj(nth -> client.request(Opcodes.RDMA_READ, nth, client.side.memory, FRAGMENT, 0))
                .toArray(Frame[]::new));
        assertThat(client.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
    }

    @Test
    void peersThatStallAreDropped() throws Exception {
        ShortTimeout.runWithTimeout(Duration.ofSeconds(3), timeout -> {
            System.setProperty(STALL_SECONDS, String.valueOf(timeout.toSeconds()));
            Client unanswering = connectClient();
            Client midFrame = connectClient();
            RawPeer silent = dial();
            unanswering.side.qp.post(new SendRequest());
            Client unfinished = connectClient();
            MemoryRegion large = unfinished.side.pd.allocate(2L * FRAGMENT, Access.REMOTE_WRITE);
            assertThat(unfinished.peer.outcomeOf(unfinished.request(Opcodes.RDMA_WRITE, 0, large, 2 * FRAGMENT, 0)))
                    .isZero();
            midFrame.peer.write(new byte[] {0, 0, 0, 9, 7});
            try (ServerSocket unaccepting = new ServerSocket(0, 1, TestFabric.getIpv4Address())) {
                Connector connector =
                        Connector.resolve(fabric, (InetSocketAddress) unaccepting.getLocalSocketAddress());
                CmEvents.addQueuePair(connector.id());
                assertThatExceptionOfType(ConnectionException.class)
                        .isThrownBy(() -> connector.connect(ConnParam.DEFAULTS, TEST_TIMEOUT))
                        .withMessageContaining("UNREACHABLE");
            }
            silent.awaitEnd();
            assertThat(unanswering.side.takeCompletion().isSuccess()).isFalse();
            assertThat(unanswering.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
            assertThat(midFrame.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
            assertThat(unfinished.connection.awaitDisconnect(TEST_TIMEOUT)).isTrue();
        });
    }

    @Test
    void silentPeersThatFillTheListenerAreDroppedForOneThatSendsARequest() throws Exception {
        long before = Sockets.countTcpSockets();
        for (int i = 0; i < LinkAcceptor.MAX_LINKS + 50; i++) {
            dial();
        }
        assertThat(connectClient().connection.isConnected()).isTrue();
        int ours = LinkAcceptor.MAX_LINKS + 51;
        // A socket that was closed keeps its descriptor until the selector next runs.
        Await.waitUntilAsserted(
                () -> assertThat(Sockets.countTcpSockets() - before - ours).isLessThan(LinkAcceptor.MAX_LINKS));
    }

    @Test
    void aServerCannotPointDatagramsAwayFromLoopback() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, TestFabric.getIpv4Address())) {
            Connector connector = Connector.resolve(
                    CmId.create(fabric, PortSpace.UDP),
                    (InetSocketAddress) server.getLocalSocketAddress(),
                    TEST_TIMEOUT);
            BackgroundTask<Destination> lookUp =
                    BackgroundTask.call(() -> connector.lookUp(ConnParam.DEFAULTS, TEST_TIMEOUT));
            try (RawPeer peer = new RawPeer(server.accept())) {
                peer.send(new Frame.Accept(0xC6336407, Frames.params()));
                assertThatExceptionOfType(ConnectionException.class).isThrownBy(lookUp::join);
            }
        }
    }

    @Test
    void aClientOfAFullListenerIsToldThatItIsFull() throws Exception {
        CmId full = CmId.create(EventChannel.open(fabric), PortSpace.TCP).bind(CmEvents.getEphemeralAddress());
        full.listen(LinkAcceptor.MAX_LINKS);
        InetSocketAddress address = full.localAddress().orElseThrow();
        for (int i = 0; i < LinkAcceptor.MAX_LINKS; i++) {
            peers.add(new RawPeer(address));
            peers.getLast().send(Frames.connect());
            peers.getLast().expect(Frame.Pending.class);
        }
        try (ChildProcess client =
                ChildProcess.startMain(List.of(), RefusedMain.class, String.valueOf(address.getPort()))) {
            assertThat(client.awaitSuccess()).isEqualTo("TCP REJECTED NO_RESOURCES\nUDP REJECTED NO_RESOURCES\n");
        }
    }

    /** Prints why a connection and a look-up fail. Only another process reaches a listener by a link. */
    static final class RefusedMain {
        private RefusedMain() {}

        public static void main(String[] arguments) {
            InetSocketAddress address =
                    new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]));
            for (PortSpace space : List.of(PortSpace.TCP, PortSpace.UDP)) {
                try (Fabric fabric = Fabric.software()) {
                    ConnectionException refusal = catchThrowableOfType(ConnectionException.class, () -> {
                        Connector connector = Connector.resolve(CmId.create(fabric, space), address, TEST_TIMEOUT);
                        if (space == PortSpace.TCP) {
                            CmEvents.addQueuePair(connector.id());
                            connector.connect();
                        } else {
                            connector.lookUp(ConnParam.DEFAULTS, TEST_TIMEOUT);
                        }
                    });
                    CmEvent.Rejected event = (CmEvent.Rejected) refusal.event().orElseThrow();
                    System.out.println(space + " " + refusal.reason() + " " + event.reason());
                }
            }
        }
    }

    @Test
    void trafficOverALinkIsCounted() throws Exception {
        Client client = connectClient();
        assertThat(client.peer.outcomeOf(client.request(Opcodes.RDMA_WRITE, 0, client.side.memory, 5000, 0)))
                .isZero();
        assertThat(client.peer.outcomeOf(client.request(Opcodes.RDMA_READ, 1, client.side.memory, 300, 0)))
                .isZero();
        client.side.qp.post(client.side.prepareSend(0, "twenty bytes of text").write(new RemoteRegion(0, 20, 1), 0));
        client.side.qp.post(new SendRequest().read(new RemoteRegion(0, 8, 1), 0).into(client.side.memory, 32, 1));
        client.peer.expect(Frame.Request.class);
        client.peer.expect(Frame.Request.class);
        client.peer.send(new Frame.Reply(0, Frame.NO_BYTES), new Frame.Reply(0, ByteBuffer.allocate(1)));
        client.side.takeCompletion().orThrow();
        client.side.takeCompletion().orThrow();

        PortCounters counters = client.side.pd.context().counters(1);
        assertThat(counters.receivedBytes()).hasValue(5001);
        assertThat(counters.sentBytes()).hasValue(320);
    }
}
