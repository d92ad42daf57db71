package io.github.verbs4j.cm;

import static io.github.verbs4j.cm.HandshakeMessage.ACCEPT;
import static io.github.verbs4j.cm.HandshakeMessage.CONNECT;
import static io.github.verbs4j.cm.HandshakeMessage.REJECT;
import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.ISOLATED_NETWORK;
import static io.github.verbs4j.testing.Capability.IWARP;
import static io.github.verbs4j.testing.Capability.RNR_RETRY;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.ShortTimeout;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.DeviceAttributes;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Needs(CONNECTION_MANAGER)
class HandshakeTest extends ContractTest {
    // A rejection's status is a reason code on InfiniBand and RoCE, and a negated errno on iWARP.
    private static final int INVALID_SERVICE_ID = 8;
    private static final int CONSUMER_REJECT = 28;
    private static final int ECONNRESET = 104;
    private static final int ECONNREFUSED = 111;

    private Listener listener;
    private Connector connector;
    private QueuePairFixture client;

    @BeforeEach
    void listen() throws InterruptedException {
        listener = Listener.bind(fabric, new InetSocketAddress(TestFabric.getIpv4Address(), 0));
        newClient();
    }

    private void newClient() throws InterruptedException {
        connector = Connector.resolve(fabric, listener.localAddress());
        client = new QueuePairFixture(connector.context());
        client.qp = connector.createQueuePair(
                client.pd, QueuePairSpec.reliable().completionQueue(client.cq).build());
    }

    private BackgroundTask<Connection> connect(ConnParam.Builder param) {
        Connector connecting = connector;
        return BackgroundTask.call(() -> connecting.connect(param.build()));
    }

    private static QueuePairFixture prepare(ConnectRequest request) {
        QueuePairFixture server = new QueuePairFixture(request.context());
        server.qp = request.createQueuePair(
                server.pd, QueuePairSpec.reliable().completionQueue(server.cq).build());
        return server;
    }

    private static ConnectionException failureOf(BackgroundTask<Connection> attempt) {
        return catchThrowableOfType(ConnectionException.class, attempt::join);
    }

    private static byte[] pattern(int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = (byte) (i + 1);
        }
        return bytes;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aServerPostsReceivesAndThenAcceptsWithOrWithoutParameters(boolean explicit) throws Exception {
        BackgroundTask<Completion> sent = BackgroundTask.call(() -> {
            connector.connect();
            return client.postAndWait(client.prepareSend(0, "first words"));
        });
        try (ConnectRequest request = listener.take()) {
            QueuePairFixture server = prepare(request);
            server.postReceive(1, 0, 64);
            // With no RNR retries, the send succeeds only if the receive was there first.
            try (Connection connection = explicit
                    ? request.accept(ConnParam.builder()
                            .rnrRetry(0)
                            .responderResources(1)
                            .initiatorDepth(1)
                            .build())
                    : request.accept()) {
                assertThat(server.readText(0, server.takeCompletion().orThrow().length()))
                        .isEqualTo("first words");
                assertThat(sent.join().isSuccess()).isTrue();
                assertThat(connection.localAddress()).isEqualTo(listener.localAddress());
                assertThat(connection.peerAddress()).isEqualTo(connector.localAddress());
                // iWARP's handshake carries no queue pair number.
                assertThat(request.peerParam().qpNum()).isEqualTo(IWARP.isPresent() ? 0 : client.qp.number());
            }
        }
    }

    @Test
    void aServerAcceptsWithItsRegionUnlimitedRnrRetriesAndTheDevicesDepths() throws Exception {
        BackgroundTask<Connection> attempt = connect(ConnParam.builder());
        ConnectRequest request = listener.take();
        DeviceAttributes limits = request.context().attributes();
        QueuePairFixture server = prepare(request);
        server.prepareSend(0, "table");
        request.accept(ConnParam.builder()
                .rnrRetry(7)
                .responderResources(limits.maxResponderResources())
                .initiatorDepth(limits.maxInitiatorDepth())
                .privateData(server.memory.remote().toBytes())
                .build());
        request.close();

        client.postAndWait(new SendRequest()
                        .read(RemoteRegion.fromBytes(attempt.join().peerPrivateData()), 0)
                        .into(client.memory, 0, 5))
                .orThrow();
        assertThat(client.readText(0, 5)).isEqualTo("table");
        int depth = Math.min(limits.maxResponderResources(), limits.maxInitiatorDepth());
        assertThat(attempt.join().peerParam().initiatorDepth()).isEqualTo(depth);
        if (RNR_RETRY.isPresent()) {
            Capability.QUEUE_PAIR_QUERY.assume();
            assertThat(client.qp.attributes().rnrRetry()).isEqualTo(7);
            assertThat(client.qp.attributes().initiatorDepth()).isEqualTo(depth);
        }
    }

    @Test
    void aSetUpThatFailsHalfWayRejectsWithDataAndUnwinds() throws Exception {
        List<String> kinds = List.of("pd", "cq", "qp", "mr", "cm_id");
        List<Integer> before = kinds.stream().map(this::countObjects).toList();
        newClient();
        BackgroundTask<Connection> attempt = connect(ConnParam.builder());
        try (ConnectRequest request = listener.take();
                ProtectionDomain pd = request.context().allocatePd();
                CompletionQueue cq = request.context().createCq(16)) {
            request.createQueuePair(
                    pd, QueuePairSpec.reliable().completionQueue(cq).build());
            pd.allocate(4096);
            assertThatExceptionOfType(VerbsException.class).isThrownBy(() -> pd.allocate(1L << 60));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> request.reject(new byte[REJECT.limit() + 1]))
                    .withMessageContainingAll(REJECT.limit() + 1 + " bytes", REJECT.limitText());
            request.reject(pattern(REJECT.limit()));
        }

        ConnectionException failure = failureOf(attempt);
        assertThat(failure.reason()).isEqualTo(ConnectionException.Reason.REJECTED);
        assertThat(failure.status()).isEqualTo(IWARP.isPresent() ? -ECONNRESET : CONSUMER_REJECT);
        assertThat(failure.privateData()).isEqualTo(pattern(REJECT.limit()));
        client.pd.close();
        client.cq.close();
        assertThat(kinds.stream().map(this::countObjects)).containsExactlyElementsOf(before);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 5, Integer.MAX_VALUE})
    void privateDataArrivesUpToItsLimitAndOutlivesTheId(int length) throws Exception {
        byte[] question = pattern(Math.min(length, CONNECT.limit()));
        byte[] answer = pattern(Math.min(length, ACCEPT.limit()));
        BackgroundTask<Connection> attempt = connect(ConnParam.builder().privateData(question));
        ConnectRequest request = listener.take();
        prepare(request);
        request.accept(ConnParam.builder().privateData(answer).build()).close();
        Connection outgoing = attempt.join();
        outgoing.close();

        assertThat(request.peerPrivateData()).isEqualTo(CONNECT.asReceived(question));
        assertThat(outgoing.peerPrivateData()).isEqualTo(ACCEPT.asReceived(answer));
    }

    @Test
    void badParametersAreRefusedAndTheHandshakeCanGoOn() throws Exception {
        int limit = connector.context().attributes().maxInitiatorDepth();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> connector.connect(ConnParam.builder()
                        .privateData(new byte[CONNECT.limit() + 1])
                        .build()))
                .withMessageContainingAll(CONNECT.limit() + 1 + " bytes", CONNECT.limitText());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> connector.connect(
                        ConnParam.builder().initiatorDepth(limit + 1).build()))
                .withMessageContaining("at most " + limit);
        assertThatIllegalStateException()
                .isThrownBy(() -> connector.createQueuePair(client.pd, client.qp.spec()))
                .withMessageContaining("already");
        assertThatIllegalStateException()
                .isThrownBy(() -> client.qp.connect(client.qp.endpoint()))
                .withMessageContaining("belongs to a connection");
        BackgroundTask<Connection> attempt = connect(ConnParam.builder());
        ConnectRequest request = listener.take();
        QueuePairFixture foreign = new QueuePairFixture(fabric.open());
        assertThatIllegalStateException().isThrownBy(request::accept).withMessageContaining("createQueuePair");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> request.createQueuePair(
                        foreign.pd,
                        QueuePairSpec.reliable().completionQueue(foreign.cq).build()))
                .withMessageContaining("context()");
        prepare(request);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> request.accept(ConnParam.builder()
                        .privateData(new byte[ACCEPT.limit() + 1])
                        .build()))
                .withMessageContaining(ACCEPT.limitText());

        Connection incoming = request.accept();
        assertThat(attempt.join().isConnected()).isTrue();
        assertThatIllegalStateException().isThrownBy(request::accept).withMessageContaining("CONNECTED");
        assertThatIllegalStateException().isThrownBy(request::reject).withMessageContaining("CONNECTED");
        assertThat(incoming.isConnected()).isTrue();
    }

    @Test
    void settingsThatOnlyConnectingByHandAppliesAreRefused() throws Exception {
        Connector other = Connector.resolve(fabric, listener.localAddress());
        QueuePairFixture side = new QueuePairFixture(other.context());
        assertThat(List.of(
                        QueuePairSpec.reliable().pkey(0x8001),
                        QueuePairSpec.reliable().serviceLevel(3),
                        QueuePairSpec.reliable().trafficClass(106)))
                .allSatisfy(spec -> assertThatIllegalArgumentException()
                        .isThrownBy(() -> other.createQueuePair(
                                side.pd, spec.completionQueue(side.cq).build()))
                        .withMessageContaining("typeOfService"));
    }

    @Test
    void nobodyListening() {
        listener.close();
        ConnectionException failure = failureOf(connect(ConnParam.builder()));

        assertThat(failure.reason()).isEqualTo(ConnectionException.Reason.NO_LISTENER);
        assertThat(failure)
                .hasMessageContainingAll(
                        "rdma_connect",
                        "ECONNREFUSED",
                        "nobody listens",
                        ":" + listener.localAddress().getPort(),
                        "event REJECTED, status " + (IWARP.isPresent() ? -ECONNREFUSED : INVALID_SERVICE_ID));
        assertThat(client.qp.isOpen()).isFalse();
        connector.close();
    }

    @Test
    @Needs(ISOLATED_NETWORK)
    void noRoute() {

        InetSocketAddress nowhere = new InetSocketAddress(InetAddress.ofLiteral("198.51.100.7"), 7174);
        int ids = countObjects("cm_id");
        ConnectionException failure =
                catchThrowableOfType(ConnectionException.class, () -> Connector.resolve(fabric, nowhere, TEST_TIMEOUT));

        assertThat(failure.reason()).isEqualTo(ConnectionException.Reason.NO_ROUTE);
        assertThat(failure).hasMessageContainingAll("198.51.100.7:7174", "event ADDR_ERROR, status -");
        assertThat(countObjects("cm_id")).isEqualTo(ids);
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> Listener.bind(fabric, nowhere))
                .withMessageContaining("no RDMA device has this address");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Connector.resolve(fabric, InetSocketAddress.createUnresolved("nonesuch", 1)))
                .withMessageContaining("nonesuch");
    }

    @Test
    void anUnansweredConnectTimesOutAndALateAcceptFails() throws Exception {
        ShortTimeout.runWithTimeout(Duration.ofMillis(500), timeout -> {
            listen();
            ConnectionException failure = catchThrowableOfType(
                    ConnectionException.class, () -> connector.connect(ConnParam.DEFAULTS, timeout));
            assertThat(failure.reason()).isEqualTo(ConnectionException.Reason.TIMED_OUT);
            assertThat(failure).hasMessageContaining(timeout.toMillis() + " ms");

            try (ConnectRequest request = listener.poll(timeout).orElseThrow()) {
                assertThatExceptionOfType(ConnectionException.class).isThrownBy(() -> {
                    prepare(request);
                    request.accept();
                });
            }
        });
    }

    @Test
    void aRequestIsRejectedWhenClosedUnansweredOrBeyondTheBacklogOrLeftInAClosingListener() throws Exception {
        BackgroundTask<Connection> unanswered = connect(ConnParam.builder());
        listener.take().close();
        assertThat(failureOf(unanswered).reason()).isEqualTo(ConnectionException.Reason.REJECTED);

        listener = Listener.listen(
                CmId.create(fabric, PortSpace.TCP).bind(new InetSocketAddress(TestFabric.getIpv4Address(), 0)), 1);
        newClient();
        BackgroundTask<Connection> first = connect(ConnParam.builder());
        newClient();
        BackgroundTask<Connection> second = connect(ConnParam.builder());
        // Either may arrive first and take the one place in the backlog.
        Await.waitUntil("one request is refused", () -> first.isDone() || second.isDone());
        BackgroundTask<Connection> refused = first.isDone() ? first : second;
        BackgroundTask<Connection> waiting = refused.equals(first) ? second : first;
        assertThat(failureOf(refused).reason()).isEqualTo(ConnectionException.Reason.REJECTED);
        assertThat(waiting.isDone()).isFalse();
        listener.close();
        assertThat(failureOf(waiting).reason()).isEqualTo(ConnectionException.Reason.REJECTED);
    }

    @Test
    void blockedCallsAnswerInterruptAndClose() throws Exception {
        BackgroundTask<ConnectRequest> interrupted =
                BackgroundTask.call(listener::take).awaitBlocked();
        interrupted.interrupt();
        assertThatExceptionOfType(InterruptedException.class).isThrownBy(interrupted::join);
        assertThat(listener.poll(Duration.ZERO)).isEmpty();

        BackgroundTask<Connection> connecting = connect(ConnParam.builder());
        ConnectRequest held = listener.take();
        connector.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(connecting::join);
        held.close();

        BackgroundTask<ConnectRequest> orphaned =
                BackgroundTask.call(listener::take).awaitBlocked();
        listener.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(orphaned::join);
    }

    @Test
    void aLoopbackListenerIsOnOneDeviceOrRefused() {
        InetSocketAddress loopback = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
        if (TestFabric.isSystem()) {
            assertThatExceptionOfType(VerbsException.class)
                    .isThrownBy(() -> Listener.bind(fabric, loopback))
                    .withMessageContainingAll("127.0.0.1", "no RDMA device has this address");
        } else {
            assertThat(Listener.bind(fabric, loopback).context()).isPresent();
        }
    }

    @Test
    void aPortInUseIsNamed() {
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> Listener.bind(fabric, listener.localAddress()))
                .withMessageContainingAll(
                        "rdma_bind_addr",
                        "EADDRINUSE",
                        ":" + listener.localAddress().getPort());
    }

    @Test
    @Needs(ISOLATED_NETWORK)
    void aWildcardListenerHasNoDeviceButItsRequestsDo() throws Exception {

        Listener wildcard = Listener.bind(fabric, new InetSocketAddress(InetAddress.ofLiteral("0.0.0.0"), 0));
        InetSocketAddress server = new InetSocketAddress(
                TestFabric.getIpv4Address(), wildcard.localAddress().getPort());
        connector = Connector.resolve(
                CmId.create(fabric, PortSpace.TCP).bind(new InetSocketAddress(TestFabric.getIpv4Address(), 0)),
                server,
                TEST_TIMEOUT);
        connector.createQueuePair(client.pd, client.qp.spec());
        BackgroundTask<Connection> attempt = connect(ConnParam.builder());

        ConnectRequest request = wildcard.take();
        assertThat(wildcard.context()).isEmpty();
        assertThat(request.context()).isSameAs(listener.context().orElseThrow());
        assertThat(request.localAddress()).isEqualTo(server);
        request.reject();
        assertThat(failureOf(attempt).privateData()).isEqualTo(REJECT.asReceived());
    }
}
