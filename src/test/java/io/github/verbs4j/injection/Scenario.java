package io.github.verbs4j.injection;

import static io.github.verbs4j.testing.FabricTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.Membership;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.Prefetch;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.WindowType;
import io.github.verbs4j.verbs.XrcDomain;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;

/** Small programs that together make every call that the software device implements. */
enum Scenario {
    QUERIES {
        @Override
        void run(Fabric fabric, ScenarioResources held) {
            fabric.enableForkSupport();
            Context context = held.add(fabric.open());
            context.attributes();
            context.gids(1);
            context.gid(1, 0);
            context.pkey(1, 0);
            context.readClock();
            context.pollEvent();
        }
    },
    MEMORY {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            QueuePairFixture side = held.side(held.add(fabric.open("soft0")));
            held.add(side.pd.allocateNullRegion());
            int zeros = Os.openOrCreate(Path.of("/dev/zero"));
            try {
                held.add(side.pd.registerDmaBuf(zeros, 0, 4096, 0));
            } finally {
                Os.LIBC.close(zeros);
            }
            held.add(side.pd.allocate(4096, Access.ON_DEMAND)).prefetch(0, 4096, Prefetch.FOR_READ);
            MemoryRegion own = held.add(side.pd.register(held.arena().allocate(4096)));
            own.changeMemory(held.arena().allocate(8192));
            held.add(side.createQueuePair(QueuePairSpec.reliable()).qp).connect(side.qp.endpoint());
            for (WindowType type : WindowType.values()) {
                MemoryWindow window = held.add(side.pd.allocateWindow(type));
                side.postAndWait(new SendRequest().bind(window, side.memory, 0, 8, Access.REMOTE_READ))
                        .orThrow();
            }
        }
    },
    RELIABLE {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            Context context = held.add(fabric.open("soft0"));
            QueuePairFixture side = held.side(context);
            CompletionChannel channel = held.add(context.createCompletionChannel());
            CompletionQueue arrivals = held.add(context.createCq(
                    CompletionQueueSpec.builder(8).channel(channel).build()));
            arrivals.resize(16);
            arrivals.moderate(1, Duration.ZERO);
            SharedReceiveQueue srq = held.add(side.pd.createSrq(4));
            srq.resize(8);
            srq.post(new ReceiveRequest().into(side.memory, 100, 8));
            QueuePair peer = held.add(side.pd.createQueuePair(QueuePairSpec.reliable()
                    .completionQueue(arrivals)
                    .sharedReceiveQueue(srq)
                    .build()));
            held.add(side.createQueuePair(QueuePairSpec.reliable().inlineBytes(8)).qp)
                    .connect(peer.endpoint());
            peer.connect(side.qp.endpoint());
            arrivals.arm();
            side.postAndWait(side.prepareSend(0, "reliable")).orThrow();
            channel.poll(TEST_TIMEOUT).orElseThrow().take().orThrow();
            assertThat(side.readText(100, 8)).isEqualTo("reliable");
            assertThat(peer.drain(TEST_TIMEOUT)).isTrue();
            assertThat(peer.state()).isEqualTo(QueuePairState.ERROR);
        }
    },
    EXTENDED {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            Context context = held.add(fabric.open("soft0"));
            QueuePairFixture side = new QueuePairFixture(
                    held.add(context.allocatePd()),
                    held.add(context.createCq(
                            CompletionQueueSpec.builder(8).timestamps(true).build())));
            held.add(side.memory);
            held.add(side.createQueuePair(QueuePairSpec.reliable().extended(Operation.SEND)).qp)
                    .connect(side.qp.endpoint());
            side.postReceive(1, 100, 8);
            side.qp.post(side.prepareSend(0, "extended"));
            for (int left = 2; left > 0; ) {
                left -= side.cq.poll(CompletionView::orThrow, 8, TEST_TIMEOUT);
            }
            assertThat(side.readText(100, 8)).isEqualTo("extended");
        }
    },
    DATAGRAMS {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            Context context = held.add(fabric.open("soft0"));
            QueuePairFixture side = held.side(context);
            held.add(side.createQueuePair(QueuePairSpec.datagram()).qp).activate();
            side.qp.attachMulticast(Gid.parse("ff0e::5"), 0);
            side.postReceive(1, 100, 64);
            AddressHandle self = held.add(side.pd.createAh(side.qp.addressOf(side.qp.endpoint())));
            Completion arrival = side.postAndWait(
                    side.prepareSend(0, "datagram").signaled(false).to(self, side.qp.number(), Endpoint.DEFAULT_QKEY));
            Datagram datagram = Datagram.of(arrival, side.memory.segment().asSlice(100));
            assertThat(QueuePairFixture.readText(datagram.payload())).isEqualTo("datagram");
            context.replyAddress(datagram, 1);
        }
    },
    SRD {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            QueuePairFixture side = held.side(held.add(fabric.open("soft0")));
            held.add(side.createQueuePair(QueuePairSpec.reliableDatagram()).qp).activate();
            side.postReceive(1, 100, 64);
            AddressHandle self = held.add(side.pd.createAh(side.qp.addressOf(side.qp.endpoint())));
            side.postAndWait(side.prepareSend(0, "srd").to(self, side.qp.number(), Endpoint.DEFAULT_QKEY))
                    .orThrow();
            side.takeCompletion().orThrow();
            assertThat(side.readText(100, 3)).isEqualTo("srd");
        }
    },
    XRC {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            Context context = held.add(fabric.open("soft0"));
            QueuePairFixture side = held.side(context);
            XrcDomain domain = held.add(context.openXrcDomain());
            SharedReceiveQueue srq = held.add(side.pd.createXrcSrq(domain, side.cq, 4, 1));
            srq.post(new ReceiveRequest().into(side.memory, 100, 8));
            QueuePair target = held.add(domain.createQueuePair());
            held.add(domain.openQueuePair(target.number()));
            held.add(side.createQueuePair(QueuePairSpec.xrcSend()).qp).connect(target.endpoint());
            target.connect(side.qp.endpoint());
            side.postAndWait(side.prepareSend(0, "xrc").toSrq(srq.number())).orThrow();
            assertThat(side.readText(100, 3)).isEqualTo("xrc");
            held.add(CmId.createXrc(fabric, QueuePairType.XRC_RECEIVE, CmEvents.getEphemeralAddress()));
        }
    },
    ACCEPTING {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            Listener listener = held.add(Listener.bind(fabric, CmEvents.getEphemeralAddress()));
            held.peer(peer -> {
                Connector connector = Connector.resolve(peer, listener.localAddress());
                CmEvents.addQueuePair(connector.id()).postReceive(1, 0, 8);
                connector.connect().awaitDisconnect();
            });
            ConnectRequest request = held.add(listener.poll(TEST_TIMEOUT).orElseThrow());
            QueuePairFixture side = held.sideOf(request.id());
            held.add(request.accept()).id().notifyEstablished();
            side.postAndWait(side.prepareSend(0, "accepted")).orThrow();
        }
    },
    CONNECTING {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            Listener listener = Listener.bind(held.peerFabric(), CmEvents.getEphemeralAddress());
            held.peer(_ -> {
                ConnectRequest request = listener.take();
                CmEvents.addQueuePair(request.id()).postReceive(1, 0, 8);
                request.accept().awaitDisconnect();
            });
            CmId id = held.add(CmId.create(fabric, PortSpace.TCP)).typeOfService(8);
            Connector connector = Connector.resolve(id, listener.localAddress(), TEST_TIMEOUT);
            QueuePairFixture side = held.sideOf(id);
            Connection connection = connector.connect();
            side.postAndWait(side.prepareSend(0, "connect")).orThrow();
            connection.disconnect();
        }
    },
    OWN_QUEUE_PAIR {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            Listener listener = Listener.bind(held.peerFabric(), CmEvents.getEphemeralAddress());
            held.peer(_ -> {
                ConnectRequest request = listener.take();
                CmEvents.addQueuePair(request.id());
                request.accept();
            });
            EventChannel channel = held.add(EventChannel.open(fabric));
            CmId id = CmEvents.resolveRoute(held.add(CmId.create(channel, PortSpace.TCP)), listener.localAddress());
            QueuePair own = held.add(held.side(id.context()).createQueuePair(QueuePairSpec.reliable()).qp);
            id.offerEce(new Ece(1, 1))
                    .connect(ConnParam.builder().qpNum(own.number()).build());
            CmEvents.takeEvent(channel, CmEvent.ConnectResponse.class);
            for (QueuePairState state :
                    List.of(QueuePairState.INIT, QueuePairState.READY_TO_RECEIVE, QueuePairState.READY_TO_SEND)) {
                own.modify(id.queuePairAttributes(state));
            }
            id.establish();
        }
    },
    REJECTING {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            EventChannel channel = held.add(EventChannel.open(fabric));
            CmId listener = held.add(CmId.create(fabric, PortSpace.TCP))
                    .bind(CmEvents.getEphemeralAddress())
                    .listen(2)
                    .migrate(channel);
            for (BiConsumer<CmId, byte[]> refusal : List.<BiConsumer<CmId, byte[]>>of(CmId::reject, CmId::rejectEce)) {
                held.peer(peer -> {
                    Connector connector =
                            Connector.resolve(peer, listener.localAddress().orElseThrow());
                    CmEvents.addQueuePair(connector.id());
                    connector.connect();
                });
                CmId request = held.add(CmEvents.takeEvent(channel, CmEvent.ConnectRequested.class)
                        .id());
                request.peerEce();
                QueuePairFixture side = held.side(request.context());
                held.add(request.createQueuePair(
                        side.pd,
                        QueuePairSpec.reliable()
                                .completionQueue(side.cq)
                                .extended(Operation.SEND)
                                .build()));
                refusal.accept(request, new byte[] {1});
            }
        }
    },
    MULTICAST {
        @Override
        void run(Fabric fabric, ScenarioResources held) throws InterruptedException {
            CmId id = held.add(CmId.create(fabric, PortSpace.UDP)).bind(CmEvents.getEphemeralAddress());
            QueuePairFixture side = held.side(id.context());
            held.add(id.createQueuePair(
                    side.pd, QueuePairSpec.datagram().completionQueue(side.cq).build()));
            InetAddress group = InetAddress.ofLiteral("239.1.2.3");
            id.join(group, Membership.FULL).awaitJoin(group, TEST_TIMEOUT);
            id.leave(group).join(group, Membership.FULL).awaitJoin(group, TEST_TIMEOUT);
        }
    };

    abstract void run(Fabric fabric, ScenarioResources held) throws InterruptedException;
}
