package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.INFINIBAND_HANDSHAKE;
import static io.github.verbs4j.testing.Capability.IPV6;
import static io.github.verbs4j.testing.Capability.ISOLATED_NETWORK;
import static io.github.verbs4j.testing.Capability.IWARP;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.LinkLayer;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.VerbsException;
import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

@Needs(CONNECTION_MANAGER)
class EventStyleTest extends ContractTest {
    private EventChannel servers;
    private EventChannel clients;
    private CmId listener;
    private InetSocketAddress address;

    @BeforeEach
    void listen() {
        servers = EventChannel.open(fabric);
        clients = EventChannel.open(fabric);
        listener = CmId.create(servers, PortSpace.TCP)
                .bind(CmEvents.getEphemeralAddress())
                .listen(8);
        address = listener.localAddress().orElseThrow();
    }

    private boolean isOnEthernet() {
        return listener.context().port(listener.devicePort()).linkLayer() == LinkLayer.ETHERNET;
    }

    private CmId resolved() throws InterruptedException {
        return CmEvents.resolveRoute(CmId.create(clients, PortSpace.TCP), address);
    }

    /** Asks for a connection with a queue pair that the id does not own. */
    private CmId connectOwnQueuePair() throws InterruptedException {
        CmId id = resolved();
        QueuePair own = new QueuePairFixture(id.context()).createQueuePair(QueuePairSpec.reliable()).qp;
        return id.connect(ConnParam.builder().qpNum(own.number()).build());
    }

    private static void assertCarries(QueuePairFixture from, QueuePairFixture to, String text)
            throws InterruptedException {
        to.postReceive(1, 0, 64);
        from.postAndWait(from.prepareSend(100, text)).orThrow();
        assertThat(to.readText(0, to.takeCompletion().orThrow().length())).isEqualTo(text);
    }

    @Test
    void aNonBlockingLoopKeepsConnectionsPendingUntilEstablished() throws Exception {
        BackgroundTask<List<Connection>> connecting = BackgroundTask.call(() -> {
            List<Connection> made = new ArrayList<>();
            for (int i = 0; i < 3; i++) {
                Connector connector = Connector.resolve(fabric, address);
                QueuePairFixture client = CmEvents.addQueuePair(connector.id());
                made.add(connector.connect());
                client.postAndWait(client.prepareSend(0, "client " + i)).orThrow();
            }
            return made;
        });
        List<WeakReference<CmId>> pending = new ArrayList<>();
        List<QueuePairFixture> established = new ArrayList<>();
        Await.collectGarbageUntil("three are established", () -> {
            // Only the channel keeps a pending id and its attachment.
            switch (servers.poll().orElse(null)) {
                case CmEvent.ConnectRequested(CmId id, CmId from, ConnParam _)
                when from.equals(listener) -> {
                    QueuePairFixture side = CmEvents.addQueuePair(id);
                    side.postReceive(1, 0, 64);
                    pending.add(new WeakReference<>(id.attach(side).accept(ConnParam.DEFAULTS)));
                }
                case CmEvent.Established(CmId id, ConnParam _) ->
                    established.add(id.attachment(QueuePairFixture.class).orElseThrow());
                case null, default -> {}
            }
            return established.size() == 3;
        });

        assertThat(connecting.join()).hasSameSizeAs(pending);
        for (int i = 0; i < 3; i++) {
            assertThat(established
                            .get(i)
                            .readText(0, established.get(i).takeCompletion().length()))
                    .isEqualTo("client " + i);
        }
    }

    @Test
    void bothSidesConnectAtOnceOnOneChannelAndOneAttemptIsDropped() throws Exception {
        CmId second = CmId.create(servers, PortSpace.TCP)
                .bind(CmEvents.getEphemeralAddress())
                .listen(8);
        CmId kept = CmEvents.resolveRoute(CmId.create(servers, PortSpace.TCP), address);
        CmId dropped = CmEvents.resolveRoute(
                CmId.create(servers, PortSpace.TCP), second.localAddress().orElseThrow());
        for (CmId id : List.of(kept, dropped)) {
            id.attach(CmEvents.addQueuePair(id)).connect(ConnParam.DEFAULTS);
        }

        List<QueuePairFixture> ends = new ArrayList<>();
        while (ends.size() < 2 || dropped.isOpen()) {
            switch (servers.poll(TEST_TIMEOUT).orElseThrow()) {
                case CmEvent.ConnectRequested request
                when request.listener().equals(listener) ->
                    request.id().attach(CmEvents.addQueuePair(request.id())).accept(ConnParam.DEFAULTS);
                case CmEvent.ConnectRequested request ->
                    request.id().reject(new byte[] {42}).close();
                case CmEvent.Established event ->
                    ends.add(event.id().attachment(QueuePairFixture.class).orElseThrow());
                case CmEvent.Rejected event -> {
                    event.id().close();
                    assertThat(event.reason()).isEqualTo(RejectReason.BY_PEER);
                    assertThat(event.param().privateData()).startsWith(42);
                }
                case CmEvent other -> throw new AssertionError(other);
            }
        }
        assertThat(kept.state()).isEqualTo(CmId.State.CONNECTED);
        QueuePairFixture client = kept.attachment(QueuePairFixture.class).orElseThrow();
        assertThat(ends.remove(client)).isTrue();
        assertCarries(client, ends.getFirst(), "to myself");
    }

    @Test
    @Needs({IPV6, Capability.SRQ})
    void listenersOnSeveralAddressesMoveToOneChannelAndShareADomainAndASharedQueue() throws Exception {
        assertThat(CmId.contexts(fabric)).contains(listener.context());
        QueuePairFixture shared = new QueuePairFixture(listener.context());
        SharedReceiveQueue srq = shared.pd.createSrq(4);
        for (InetAddress local : List.of(TestFabric.getIpv4Address(), TestFabric.getIpv6Address())) {
            Listener blocking = Listener.bind(fabric, new InetSocketAddress(local, 0));
            CmId client = CmEvents.resolveRoute(CmId.create(clients, PortSpace.TCP), blocking.localAddress());
            QueuePairFixture sender = CmEvents.addQueuePair(client);
            client.connect(ConnParam.DEFAULTS);
            // By now the request is probably waiting, and must move with its listener.
            Thread.sleep(NO_EVENT_TIMEOUT);
            blocking.id().migrate(servers);

            CmId incoming =
                    CmEvents.takeEvent(servers, CmEvent.ConnectRequested.class).id();
            incoming.createQueuePair(
                    shared.pd,
                    QueuePairSpec.reliable()
                            .completionQueue(shared.cq)
                            .sharedReceiveQueue(srq)
                            .build());
            srq.post(new ReceiveRequest().into(shared.memory));
            incoming.accept(ConnParam.DEFAULTS);
            assertThat(CmEvents.takeEvent(clients, CmEvent.Established.class)
                            .param()
                            .srq())
                    .as("the peer's SRQ is announced, which iWARP cannot do")
                    .isEqualTo(INFINIBAND_HANDSHAKE.isPresent());
            assertThat(CmEvents.takeEvent(servers, CmEvent.Established.class).id())
                    .isSameAs(incoming);
            sender.postAndWait(sender.prepareSend(0, local.toString())).orThrow();
            assertThat(shared.readText(0, shared.takeCompletion().length())).isEqualTo(local.toString());
            assertThat(incoming.peerAddress()).isEqualTo(client.localAddress());
        }
    }

    @Test
    void resolutionIsRetriedAndCancelledAndTheTypeOfServiceAndTimeoutReachTheQueuePair() throws Exception {
        CmId cancelled = CmId.create(clients, PortSpace.TCP).resolveAddress(address, TEST_TIMEOUT);
        cancelled.close();
        CmId id = CmId.create(clients, PortSpace.TCP).typeOfService(0x20).ackTimeout(Duration.ofSeconds(1));
        if (ISOLATED_NETWORK.isPresent()) {
            id.resolveAddress(new InetSocketAddress(InetAddress.ofLiteral("198.51.100.7"), 1), TEST_TIMEOUT);
            assertThat(CmEvents.takeEvent(clients, CmEvent.AddressError.class).status())
                    .isNegative();
        }
        QueuePairFixture client = CmEvents.addQueuePair(CmEvents.resolveRoute(id, address));
        id.connect(ConnParam.DEFAULTS);
        CmId incoming =
                CmEvents.takeEvent(servers, CmEvent.ConnectRequested.class).id();
        QueuePairFixture server = CmEvents.addQueuePair(incoming);
        incoming.accept(ConnParam.DEFAULTS);
        CmEvents.takeEvent(clients, CmEvent.Established.class);
        CmEvents.takeEvent(servers, CmEvent.Established.class);

        // iWARP leaves both to TCP, and on InfiniBand the subnet manager maps the type of service as it likes.
        if (INFINIBAND_HANDSHAKE.isPresent()) {
            Capability.QUEUE_PAIR_QUERY.assume();
            assertThat(client.qp.attributes().ackTimeoutCode()).isEqualTo(18);
            if (isOnEthernet()) {
                Capability.QUERIED_ADDRESS.assume();
                assertThat(client.qp.attributes().address().trafficClass()).isEqualTo(0x20);
            }
        }
        assertCarries(client, server, "resolved");
    }

    @Test
    @Needs(INFINIBAND_HANDSHAKE)
    void ownQueuePairsAreBroughtUpFromTheIdsAttributesAndUsedAgain() throws Exception {
        Context context = listener.context();
        QueuePairFixture client = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        QueuePairFixture server = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        for (int life = 0; life < 2; life++) {
            CmId outgoing = resolved().offerEce(new Ece(0x123456, 5));
            client.qp.modify(outgoing.queuePairAttributes(QueuePairState.INIT));
            client.postReceive(life, 0, 64);
            outgoing.connect(
                    ConnParam.builder().qpNum(client.qp.number()).srq(life == 1).build());
            CmEvent.ConnectRequested request = CmEvents.takeEvent(servers, CmEvent.ConnectRequested.class);
            assertThat(request.param().srq()).isEqualTo(life == 1);
            assertThat(request.id().peerEce().vendorId()).isEqualTo(0x123456);
            bringUp(server.qp, request.id())
                    .accept(ConnParam.builder().qpNum(server.qp.number()).build());
            bringUp(
                            client.qp,
                            CmEvents.takeEvent(clients, CmEvent.ConnectResponse.class)
                                    .id())
                    .establish();
            CmEvents.takeEvent(servers, CmEvent.Established.class);

            server.postAndWait(server.prepareSend(0, "life " + life)).orThrow();
            assertThat(client.readText(0, client.takeCompletion().length())).isEqualTo("life " + life);
            client.postAndWait(new SendRequest().read(server.memory.remote(), 0).into(client.memory, 50, 4))
                    .orThrow();
            outgoing.disconnect();
            CmEvents.takeEvent(servers, CmEvent.Disconnected.class).id().close();
            CmEvents.takeEvent(clients, CmEvent.Disconnected.class);
            assertThat(CmEvents.takeEvent(clients, CmEvent.TimeWaitExit.class).id())
                    .isSameAs(outgoing);
            outgoing.close();
            client.qp.reset();
            server.qp.reset();
        }
    }

    private static CmId bringUp(QueuePair qp, CmId id) {
        qp.modify(id.queuePairAttributes(QueuePairState.INIT));
        qp.modify(id.queuePairAttributes(QueuePairState.READY_TO_RECEIVE).toBuilder()
                .minRnrTimerCode(12)
                .build());
        qp.modify(id.queuePairAttributes(QueuePairState.READY_TO_SEND));
        return id;
    }

    @Test
    @Needs(INFINIBAND_HANDSHAKE)
    void notifyingCompletesAnAcceptThatTheClientHasNotConfirmed() throws Exception {
        resolved().connect(ConnParam.builder().qpNum(1234).build());
        CmId incoming =
                CmEvents.takeEvent(servers, CmEvent.ConnectRequested.class).id();
        CmEvents.addQueuePair(incoming);
        incoming.accept(ConnParam.DEFAULTS);
        assertThat(servers.poll(NO_EVENT_TIMEOUT)).isEmpty();

        incoming.notifyEstablished();
        assertThat(CmEvents.takeEvent(servers, CmEvent.Established.class)
                        .param()
                        .qpNum())
                .isEqualTo(1234);
        assertThat(incoming.notifyEstablished().state()).isEqualTo(CmId.State.CONNECTED);
    }

    @Test
    void connectingAfterTheQueuePairHasClosedSaysSo() throws Exception {
        CmId id = resolved();
        CmEvents.addQueuePair(id).qp.close();

        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> id.connect(ConnParam.DEFAULTS));
    }

    @Test
    void rejectionsHaveNamedReasons() throws Exception {
        connectOwnQueuePair();
        CmEvents.takeEvent(servers, CmEvent.ConnectRequested.class).id().rejectEce(new byte[] {1});
        // iWARP's rejection has no room for a reason.
        assertThat(CmEvents.takeEvent(clients, CmEvent.Rejected.class).reason())
                .isEqualTo(IWARP.isPresent() ? RejectReason.BY_PEER : RejectReason.VENDOR_OPTIONS);

        listener.close();
        connectOwnQueuePair();
        assertThat(CmEvents.takeEvent(clients, CmEvent.Rejected.class).reason()).isEqualTo(RejectReason.NO_LISTENER);
    }

    @Test
    @Needs(INFINIBAND_HANDSHAKE)
    void aClientThatVanishesAfterTheAcceptLeavesNoWaiterAndNoId() throws Exception {
        CmId outgoing = resolved().connect(ConnParam.builder().qpNum(1234).build());
        Listener blocking = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        CmId second = CmEvents.resolveRoute(CmId.create(clients, PortSpace.TCP), blocking.localAddress())
                .connect(ConnParam.builder().qpNum(1235).build());
        ConnectRequest request = blocking.take();
        CmEvents.addQueuePair(request.id());
        BackgroundTask<Connection> accepting = BackgroundTask.call(request::accept);
        assertThat(CmEvents.takeEvent(clients, CmEvent.ConnectResponse.class).id())
                .isSameAs(second);
        second.close();
        assertThatExceptionOfType(ConnectionException.class).isThrownBy(accepting::join);

        servers.close();
        assertThat(CmEvents.takeEvent(clients, CmEvent.Rejected.class).id()).isSameAs(outgoing);
        clients.close();
        blocking.close();
        assertThat(countObjects("cm_id")).isZero();
        assertThat(countObjects("qp")).isZero();
    }

    @Test
    void aCallInTheWrongStateNamesTheState() throws Exception {
        CmId fresh = CmId.create(clients, PortSpace.TCP);
        QueuePairFixture side = new QueuePairFixture(listener.context());
        QueuePairSpec spec = QueuePairSpec.reliable().completionQueue(side.cq).build();
        assertThat(List.<Runnable>of(
                        () -> fresh.resolveRoute(TEST_TIMEOUT),
                        () -> fresh.connect(ConnParam.DEFAULTS),
                        () -> fresh.createQueuePair(side.pd, spec),
                        () -> fresh.accept(ConnParam.DEFAULTS),
                        () -> fresh.reject(new byte[0]),
                        () -> fresh.listen(1),
                        fresh::establish,
                        fresh::disconnect,
                        fresh::context,
                        fresh::notifyEstablished,
                        () -> fresh.queuePairAttributes(QueuePairState.INIT)))
                .allSatisfy(call ->
                        assertThatIllegalStateException().isThrownBy(call::run).withMessageContaining("state IDLE"));
        assertThatIllegalStateException()
                .isThrownBy(() -> listener.reuseAddress(true))
                .withMessageContaining("state LISTENING");
        assertThatIllegalStateException()
                .isThrownBy(() -> resolved().connect(ConnParam.DEFAULTS))
                .withMessageContaining("no queue pair");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> resolved()
                        .createQueuePair(
                                side.pd,
                                QueuePairSpec.datagram()
                                        .completionQueue(side.cq)
                                        .build()))
                .withMessageContaining("type RC, not UD");
        try (Fabric other = Fabric.software()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> fresh.migrate(EventChannel.open(other)))
                    .withMessageContaining("another fabric");
        }
    }

    @Test
    void portSpacesAreApartAndAddressesAreSharedOnlyOnRequest() {
        for (PortSpace space : List.of(PortSpace.UDP, PortSpace.IB)) {
            assertThat(CmId.create(clients, space).bind(address).localAddress()).contains(address);
        }
        CmId overInfiniband = CmId.create(clients, PortSpace.IPOIB);
        if (isOnEthernet()) {
            assertThatExceptionOfType(VerbsException.class).isThrownBy(() -> overInfiniband.bind(address));
        } else {
            assertThat(overInfiniband.bind(address).localAddress()).contains(address);
        }
        InetSocketAddress shared = CmId.create(clients, PortSpace.TCP)
                .reuseAddress(true)
                .bind(CmEvents.getEphemeralAddress())
                .localAddress()
                .orElseThrow();
        assertThat(CmId.create(clients, PortSpace.TCP)
                        .reuseAddress(true)
                        .bind(shared)
                        .devicePort())
                .isEqualTo(listener.devicePort());
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> CmId.create(clients, PortSpace.TCP).bind(shared))
                .withMessageContaining("EADDRINUSE");

        InetSocketAddress wildcard = new InetSocketAddress(InetAddress.ofLiteral("::"), address.getPort());
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() ->
                        CmId.create(clients, PortSpace.TCP).ipv6Only(false).bind(wildcard))
                .withMessageContainingAll("EADDRNOTAVAIL", "another id has this port");
        assertThat(CmId.create(clients, PortSpace.TCP)
                        .ipv6Only(true)
                        .bind(wildcard)
                        .state())
                .isEqualTo(CmId.State.BOUND);
    }

    @Test
    void aWaitForEventsAnswersInterruptAndClose() {
        BackgroundTask<CmEvent> interrupted = BackgroundTask.call(servers::take).awaitBlocked();
        BackgroundTask<CmEvent> orphaned =
                BackgroundTask.call(Thread.ofVirtual(), servers::take).awaitBlocked();
        interrupted.interrupt();
        assertThatExceptionOfType(InterruptedException.class).isThrownBy(interrupted::join);
        assertThat(servers.fileDescriptor()).isPositive();
        servers.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(orphaned::join);
        assertThat(listener.isOpen()).isFalse();
    }
}
