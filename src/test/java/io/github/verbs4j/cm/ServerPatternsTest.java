package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.INFINIBAND_HANDSHAKE;
import static io.github.verbs4j.testing.Capability.IWARP;
import static io.github.verbs4j.testing.Capability.MANUAL_CONNECTION;
import static io.github.verbs4j.testing.Capability.RNR_RETRY;
import static io.github.verbs4j.testing.Capability.SEND_QUEUE_DRAIN;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.AsyncEvent;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairMap;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ServerPatternsTest extends ContractTest {
    private static final int SLOT = 16;

    /** The server's view of one connection. */
    private record Client(Connection connection, int number) {}

    /** A sender that has ended this early has failed, and its failure says more than a timeout would. */
    private static ConnectRequest nextRequest(
            Listener listener, Duration timeout, List<BackgroundTask<Connection>> senders) throws Exception {
        for (long waits = timeout.dividedBy(NO_EVENT_TIMEOUT); waits > 0; waits--) {
            Optional<ConnectRequest> request = listener.poll(NO_EVENT_TIMEOUT);
            if (request.isPresent()) {
                return request.get();
            }
            for (BackgroundTask<Connection> sender : senders) {
                if (sender.isDone()) {
                    sender.join();
                }
            }
        }
        throw new AssertionError("no request came");
    }

    @Test
    @Needs({CONNECTION_MANAGER, Capability.SRQ})
    void oneSharedQueueServesManyConnectionsOnVirtualThreads() throws Exception {
        int connections = TestFabric.isSystem() ? 100 : 1000;
        int messagesEach = 3;
        // With fewer receives than messages, some senders must retry.
        int slots = RNR_RETRY.isPresent() ? 128 : connections * messagesEach;
        Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        Context context = listener.context().orElseThrow();
        QueuePairFixture server = new QueuePairFixture(context.allocatePd(), context.createCq(2 * slots));
        SharedReceiveQueue srq = server.pd.createSrq(slots);
        IntStream.range(0, slots)
                .forEach(slot -> srq.post(new ReceiveRequest().id(slot).into(server.memory, (long) slot * SLOT, SLOT)));
        QueuePairSpec shared = QueuePairSpec.reliable()
                .sendDepth(1)
                .completionQueue(server.cq)
                .sharedReceiveQueue(srq)
                .build();
        QueuePairMap<Client> clients = new QueuePairMap<>();
        ProtectionDomain clientDomain = context.allocatePd();
        CountDownLatch allAccepted = new CountDownLatch(connections);
        int threadsBefore = ManagementFactory.getThreadMXBean().getThreadCount();
        Duration slow = TEST_TIMEOUT.multipliedBy(4);
        // An iWARP driver gives a handshake only seconds, which a long queue of them could use up.
        Semaphore handshakes = new Semaphore(IWARP.isPresent() ? 4 : connections);

        List<BackgroundTask<Connection>> senders = IntStream.range(0, connections)
                .mapToObj(number -> BackgroundTask.call(Thread.ofVirtual(), () -> {
                    handshakes.acquire();
                    Connector connector = Connector.resolve(fabric, listener.localAddress(), slow);
                    CompletionQueue sent = context.createCq(4);
                    QueuePair qp = connector.createQueuePair(
                            clientDomain,
                            QueuePairSpec.reliable()
                                    .sendDepth(2)
                                    .receiveDepth(1)
                                    .inlineBytes(SLOT)
                                    .completionQueue(sent)
                                    .build());
                    Connection connection = connector.connect(
                            ConnParam.builder()
                                    .privateData(ByteBuffer.allocate(4)
                                            .putInt(number)
                                            .array())
                                    .build(),
                            slow);
                    handshakes.release();
                    allAccepted.await();
                    for (int message = 0; message < messagesEach; message++) {
                        qp.post(new SendRequest().inline(QueuePairFixture.encodeText(number + ":" + message)));
                        sent.take().orThrow();
                    }
                    return connection;
                }))
                .toList();
        List<BackgroundTask<Boolean>> acceptors = new ArrayList<>();
        for (int i = 0; i < connections; i++) {
            ConnectRequest request = nextRequest(listener, slow, senders);
            acceptors.add(BackgroundTask.call(Thread.ofVirtual(), () -> {
                QueuePair qp = request.createQueuePair(server.pd, shared);
                clients.put(
                        qp,
                        new Client(
                                request.accept(ConnParam.DEFAULTS, slow),
                                ByteBuffer.wrap(request.peerPrivateData()).getInt()));
                allAccepted.countDown();
                return true;
            }));
        }
        for (BackgroundTask<Boolean> acceptor : acceptors) {
            acceptor.join();
        }
        assertThat(ManagementFactory.getThreadMXBean().getThreadCount() - threadsBefore)
                .isLessThan(8 + Runtime.getRuntime().availableProcessors());

        int[] heard = new int[connections];
        for (int i = 0; i < connections * messagesEach; i++) {
            Completion arrival = server.takeCompletion().orThrow();
            int number = clients.get(arrival.queuePairNumber()).number();
            assertThat(server.readText(arrival.id() * SLOT, arrival.length()))
                    .isEqualTo(number + ":" + heard[number]++);
            srq.post(new ReceiveRequest().id(arrival.id()).into(server.memory, arrival.id() * SLOT, SLOT));
        }
        for (BackgroundTask<Connection> sender : senders) {
            assertThat(sender.join().isConnected()).isTrue();
        }
        assertThat(heard).containsOnly(messagesEach);
    }

    @Test
    @Needs(Capability.RC)
    void aQueuePairMapForgetsWhatIsRemoved() {
        QueuePairFixture side = new QueuePairFixture(fabric.open());
        QueuePair first = side.createQueuePair(QueuePairSpec.reliable()).qp;
        QueuePair second = side.createQueuePair(QueuePairSpec.reliable()).qp;
        QueuePairMap<String> map = new QueuePairMap<>();
        map.put(first, "old");
        map.put(first, "first");
        map.put(second, "second");
        map.remove(first);
        map.remove(first);
        assertThat(IntStream.of(first.number(), second.number(), -1, 1 << 24).mapToObj(map::get))
                .containsExactly(null, "second", null, null);
    }

    @Test
    @Needs({CONNECTION_MANAGER, RNR_RETRY})
    void afterABlockingAcceptTheRnrTimerIsLowered() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        link.server()
                .qp
                .modify(QueuePairAttributes.builder()
                        .state(QueuePairState.READY_TO_SEND)
                        .minRnrTimer(Duration.ofNanos(10_000))
                        .build());
        link.client().qp.post(link.client().prepareSend(0, "soon"));
        link.server().postReceive(1, 0, 8);

        assertThat(link.server().readText(0, link.server().takeCompletion().length()))
                .isEqualTo("soon");
        Capability.QUEUE_PAIR_QUERY.assume();
        assertThat(link.server().qp.attributes().minRnrTimerCode()).isEqualTo(1);
    }

    @Test
    @Needs({INFINIBAND_HANDSHAKE, SEND_QUEUE_DRAIN})
    void oneThreadServesConnectionCompletionAndAsyncEventsOfTwoDevicesAndStopsPromptly() throws Exception {
        try (Fabric second = Fabric.software();
                EventSelector selector = new EventSelector()) {
            EventChannel events = EventChannel.open(fabric);
            CmId listener = CmId.create(events, PortSpace.TCP)
                    .bind(CmEvents.getEphemeralAddress())
                    .listen(1);
            List<QueuePairFixture> sides = new ArrayList<>();
            selector.add(events);
            for (Context context : List.of(listener.context(), second.open())) {
                CompletionChannel channel = context.createCompletionChannel();
                QueuePairFixture side = new QueuePairFixture(
                                context.allocatePd(),
                                context.createCq(CompletionQueueSpec.builder(8)
                                        .channel(channel)
                                        .build()))
                        .createQueuePair(QueuePairSpec.reliable());
                side.qp.connect(side.qp.endpoint());
                side.cq.arm();
                selector.add(channel).add(context);
                sides.add(side);
            }
            BlockingQueue<Object> served = new LinkedBlockingQueue<>();
            BackgroundTask<Boolean> loop = BackgroundTask.run(() -> {
                        for (Optional<Selection> next = selector.select(); next.isPresent(); next = selector.select()) {
                            served.add(
                                    switch (next.get()) {
                                        case Selection.Cm(CmEvent event) -> event.getClass();
                                        case Selection.Completions(CompletionQueue queue) ->
                                            queue.poll().orElseThrow().id();
                                        case Selection.Async(Context _, AsyncEvent event) ->
                                            event.queuePair().orElseThrow();
                                    });
                        }
                    })
                    .awaitBlocked();

            Connector.resolve(fabric, listener.localAddress().orElseThrow())
                    .id()
                    .connect(ConnParam.builder().qpNum(1234).build());
            assertThat(served.take()).isEqualTo(CmEvent.ConnectRequested.class);
            for (QueuePairFixture side : sides) {
                side.qp.post(
                        side.prepareSend(0, "x").write(side.memory.remote(), 1).id(77));
                assertThat(served.take()).isEqualTo(77L);
                side.qp.modify(QueuePairAttributes.builder()
                        .state(QueuePairState.SEND_QUEUE_DRAINED)
                        .notifyWhenDrained(true)
                        .build());
                assertThat(served.take()).isSameAs(side.qp);
            }
            selector.wakeUp();
            loop.join();

            sides.getLast().pd.context().close();
            selector.remove(events);
            assertThat(selector.select(NO_EVENT_TIMEOUT)).isEmpty();
            assertThat(selector.toString()).doesNotContain("closed", "EventChannel");
            BackgroundTask<Optional<Selection>> orphaned =
                    BackgroundTask.call(selector::select).awaitBlocked();
            selector.close();
            assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(orphaned::join);
        }
    }

    @Test
    @Needs({Capability.RC, MANUAL_CONNECTION})
    void connectionDataAndTheAnswerTravelOverAPlainSocket() throws Exception {
        Context context = fabric.open();
        QueuePairFixture client = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        QueuePairFixture server = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket listening = new ServerSocket(0, 2, loopback)) {
            for (boolean accepted : List.of(false, true)) {
                try (Socket outgoing = new Socket(loopback, listening.getLocalPort());
                        Socket incoming = listening.accept()) {
                    outgoing.getOutputStream().write(client.qp.endpoint().toBytes());
                    Endpoint asking =
                            Endpoint.fromBytes(incoming.getInputStream().readNBytes(Endpoint.BYTES));
                    if (accepted) {
                        server.qp.connect(asking);
                        incoming.getOutputStream().write(server.qp.endpoint().toBytes());
                    }
                    incoming.shutdownOutput();
                    byte[] answer = outgoing.getInputStream().readAllBytes();
                    if (answer.length > 0) {
                        client.qp.connect(Endpoint.fromBytes(answer));
                    }
                    assertThat(client.qp.state())
                            .isEqualTo(accepted ? QueuePairState.READY_TO_SEND : QueuePairState.RESET);
                }
            }
        }
        client.postAndWait(client.prepareSend(0, "by socket").write(server.memory.remote(), 0))
                .orThrow();
        assertThat(server.readText(0, 9)).isEqualTo("by socket");
    }

    /** Soft-RoCE cannot make the queue pairs, but the kernel's connection manager takes the ids. */
    @Test
    @Needs(INFINIBAND_HANDSHAKE)
    void xrcIdsListenAndCarryARequest() throws Exception {
        Listener listener =
                Listener.listen(CmId.createXrc(fabric, QueuePairType.XRC_RECEIVE, CmEvents.getEphemeralAddress()), 1);
        CmId client = Connector.resolve(
                        CmId.createXrc(fabric, QueuePairType.XRC_SEND, CmEvents.getEphemeralAddress()),
                        listener.localAddress(),
                        TEST_TIMEOUT)
                .id();
        client.connect(
                ConnParam.builder().qpNum(1234).privateData(new byte[] {3}).build());

        ConnectRequest request = listener.poll(TEST_TIMEOUT).orElseThrow();
        assertThat(request.peerPrivateData()).startsWith(3);
        assertThat(request.id().toString()).contains("XRC_RECEIVE");
    }
}
