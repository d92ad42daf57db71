package io.github.verbs4j.jvm;

import static io.github.verbs4j.testing.FabricTest.NO_EVENT_TIMEOUT;
import static io.github.verbs4j.testing.FabricTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.EventSelector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.BufferPool;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.PooledBuffer;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.Transfers;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Short programs that together make every kind of call, each under a {@link Shortage}. Each closes what it makes. */
public enum Calls {
    OPENING {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            Fabric fabric = add(made, s.sweep(TestFabric::open));
            assertThat(s.sweep(fabric::devices)).isNotEmpty();
            Context opened = add(made, s.sweep(fabric::open));
            s.sweep(opened::ports);
            s.sweep(opened::attributes);
            s.sweep(() -> opened.gids(1));
            s.sweep(opened::pollEvent);
            add(made, s.sweep(() -> opened.createCq(4)));
            assertThat(s.sweep(fabric::resources)).hasSizeGreaterThanOrEqualTo(2);
            // Closing the fabric from here takes its queue and context along.
            s.run(fabric::close);
        }
    },
    MEMORY {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            Arena arena = Arena.ofShared();
            made.push(arena);
            MemorySegment own = arena.allocate(4096);
            ProtectionDomain pd = add(made, s.sweep(context::allocatePd));
            MemoryRegion allocated = add(made, s.sweep(() -> pd.allocate(4096, Access.REMOTE_READ)));
            assertThat(s.sweep(allocated::remote).length()).isEqualTo(4096);
            add(made, s.sweep(() -> pd.register(own)));
            add(made, s.sweep(() -> pd.register(Arena.ofAuto().allocate(64))));
            if (Capability.SRQ.isPresent()) {
                add(made, s.sweep(() -> pd.createSrq(4)));
            }
        }
    },
    FILES_POOLS_AND_FUTURES(Capability.RC, Capability.MANUAL_CONNECTION) {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            Path file = Files.writeString(Files.createTempFile("verbs4j", ".txt"), "in a file");
            made.push(() -> Files.delete(file));
            ProtectionDomain pd = add(made, context.allocatePd());
            RemoteRegion source = add(made, s.sweep(() -> pd.registerFile(file, 0, 9, Access.REMOTE_READ)))
                    .remote();
            BufferPool pool = add(made, s.sweep(() -> pd.allocatePool(64, 4, Access.LOCAL_WRITE)));
            PooledBuffer buffer = s.sweep(pool::take);
            Transfers transfers = add(made, Transfers.create(pd, ProtectionDomain::createQueuePair));
            transfers.queuePair().connect(transfers.queuePair().endpoint());
            // An Error may fail the transfers, but must not leave one unfinished.
            boolean arrived = s.sweep(() -> transfers.read(source, buffer, 0))
                    .handle((_, failure) -> failure == null)
                    .get(TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
            if (arrived || s.errors() == 0) {
                assertThat(buffer.segment().getString(0)).isEqualTo("in a file");
            }
            s.run(() -> releaseIfTaken(buffer));
            assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(buffer::segment);
        }
    },
    TRANSFERS(Capability.RC) {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            ProtectionDomain pd = add(made, context.allocatePd());
            CompletionQueueSpec spec = CompletionQueueSpec.builder(512)
                    .direct(CompletionQueues.DIRECT)
                    .build();
            CompletionQueue cq = add(made, s.sweep(() -> context.createCq(spec)));
            transfer(s, new QueuePairFixture(pd, cq).createLoopback(QueuePairSpec.reliable()));
        }
    },
    EXTENDED_TRANSFERS(Capability.EXTENDED_CQ, Capability.EXTENDED_QP) {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            CompletionQueueSpec spec =
                    CompletionQueueSpec.builder(512).extended(true).build();
            ProtectionDomain pd = add(made, context.allocatePd());
            CompletionQueue cq = add(made, s.sweep(() -> context.createCq(spec)));
            transfer(
                    s,
                    new QueuePairFixture(pd, cq)
                            .createLoopback(QueuePairSpec.reliable().extended(Operation.WRITE)));
        }
    },
    DATAGRAMS(Capability.UD) {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            ProtectionDomain pd = add(made, context.allocatePd());
            CompletionQueue cq = add(made, context.createCq(16));
            QueuePairSpec spec = QueuePairSpec.datagram().completionQueue(cq).build();
            QueuePair qp = add(made, s.sweep(() -> pd.createQueuePair(spec)));
            s.run(qp::activate);
            assertThat(s.sweep(qp::state)).isEqualTo(QueuePairState.READY_TO_SEND);
            AddressVector self = s.sweep(() -> qp.addressOf(qp.endpoint()));
            add(made, s.sweep(() -> pd.createAh(self)));
            // EFA, which has no RC, refuses a reset.
            if (Capability.RC.isPresent()) {
                s.run(qp::reset);
            }
        }
    },
    RELIABLE_DATAGRAMS(Capability.SRD_READ) {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            QueuePairFixture side =
                    new QueuePairFixture(add(made, context.allocatePd()), add(made, context.createCq(512)));
            QueuePairSpec spec =
                    QueuePairSpec.reliableDatagram().completionQueue(side.cq).build();
            side.qp = add(made, s.sweep(() -> side.pd.createQueuePair(spec)));
            side.qp.activate();
            Endpoint self = side.qp.endpoint();
            side.prepareSend(0, "survived");
            SendRequest read = new SendRequest()
                    .read(side.memory.remote(), 0)
                    .into(side.memory, 8, 8)
                    .to(side.pd.createAh(side.qp.addressOf(self)), self.queuePairNumber(), self.qkey());
            s.sweep(() -> side.qp.tryPost(read));
            s.sweep(() -> side.cq.poll(CompletionView::orThrow, 1));
            postWhenThereIsRoom(side, read.id(7).into(side.memory, 16, 8));
            while (side.takeCompletion().orThrow().id() != 7) {
                // Those of the sweeps may come first.
            }
            assertThat(side.readText(16, 8)).isEqualTo("survived");
        }
    },
    WAITS(Capability.RC) {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            CompletionChannel channel = add(made, context.createCompletionChannel());
            CompletionQueue cq = context.createCq(
                    CompletionQueueSpec.builder(16).channel(channel).build());
            QueuePairFixture side =
                    new QueuePairFixture(add(made, context.allocatePd()), cq).createLoopback(QueuePairSpec.reliable());
            EventSelector selector = add(made, new EventSelector());
            Duration brief = Duration.ofNanos(1);
            assertThat(s.sweep(() -> cq.poll(brief))).isEmpty();
            assertThat(s.sweep(() -> channel.poll(brief))).isEmpty();
            s.run(cq::arm);
            side.qp.post(new SendRequest().write(side.memory.remote(), 8).from(side.memory, 0, 8));
            // The thread that sweeps reads the notification itself. If it left that unacknowledged, closing would hang.
            s.sweep(channel::poll);
            s.sweep(() -> selector.add(channel));
            s.sweep(() -> selector.select(brief));
            assertThat(side.takeCompletion().isSuccess()).isTrue();
        }
    },
    CONNECTING(Capability.CONNECTION_MANAGER) {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            Fabric fabric = context.fabric();
            InetSocketAddress any = CmEvents.getEphemeralAddress();
            Listener listener = add(made, s.sweep(() -> Listener.bind(fabric, any)));
            EventChannel channel = add(made, EventChannel.open(fabric));
            CmId id = add(made, s.sweep(() -> CmId.create(channel, PortSpace.TCP)));
            CmEvents.resolveRoute(id, listener.localAddress());
            ProtectionDomain pd = add(made, id.context().allocatePd());
            QueuePairSpec spec = QueuePairSpec.reliable()
                    .completionQueue(add(made, id.context().createCq(16)))
                    .build();
            s.sweep(() -> id.createQueuePair(pd, spec));
            s.sweep(() -> id.connect(ConnParam.DEFAULTS));
            // siw gives a server ten seconds to answer, which a sweep could exceed.
            Shortage server = Capability.IWARP.isPresent() ? Shortage.none() : s;
            // A poll that runs out of heap may lose its request, and so must not wait for long.
            Optional<ConnectRequest> request = server.sweep(() -> listener.poll(NO_EVENT_TIMEOUT));
            if (request.isEmpty() && s.mayLoseResources()) {
                return;
            }
            CmId accepted = add(
                            made,
                            request.isPresent()
                                    ? request.get()
                                    : listener.poll(TEST_TIMEOUT).orElseThrow())
                    .id();
            accepted.createQueuePair(pd, spec);
            server.sweep(() -> accepted.accept(ConnParam.DEFAULTS));
            s.sweep(() -> channel.poll(NO_EVENT_TIMEOUT));
            if (id.state() == CmId.State.CONNECTING) {
                channel.poll(s.mayLoseResources() ? NO_EVENT_TIMEOUT : TEST_TIMEOUT);
            }
            s.sweep(id::disconnect);
            s.run(accepted::close);
        }
    },
    SOCKETS(Capability.CONNECTION_MANAGER) {
        @Override
        void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception {
            RdmaServerSocket listener =
                    add(made, RdmaServerSocket.bind(context.fabric(), CmEvents.getEphemeralAddress()));
            RdmaSocket client = RdmaSocket.connect(context.fabric(), listener.localAddress());
            made.push(client::abort);
            RdmaSocket server = listener.accept(TEST_TIMEOUT).readTimeout(TEST_TIMEOUT);
            made.push(server::abort);
            byte[] bytes = {7};
            try {
                s.run(() -> client.outputStream().write(bytes));
                s.sweep(() -> server.inputStream().available());
                s.run(client::shutdownOutput);
                assertThat(s.sweep(() -> server.inputStream().read())).isIn(7, -1);
            } catch (IOException reset) {
                assertThat(s.errors()).as("errors before %s", reset).isPositive();
            }
            // An abort waits for a thread of the library, which cannot run while a sweep keeps the heap full.
            (s.mayLoseResources() ? Shortage.none() : s).run(client::abort);
        }
    };

    /** More than a thread needs to earn a queue's bias. */
    private static final int BIASING_CALLS = 200;

    @SuppressWarnings("ImmutableEnumChecker") // List.of makes it immutable.
    private final List<Capability> needs;

    Calls(Capability... needs) {
        this.needs = List.of(needs);
    }

    abstract void run(Context context, Shortage s, Deque<AutoCloseable> made) throws Exception;

    /**
     * Runs it, if the device has what it needs. A call that ran out of heap may have taken effect or leaked a resource,
     * so then a later call may be refused. Any other exception is a fault.
     */
    public final void run(Context context, Shortage shortage) throws Exception {
        if (!needs.stream().allMatch(Capability::isPresent)) {
            return;
        }
        Deque<AutoCloseable> made = new ArrayDeque<>();
        allowingRefusal(shortage, () -> run(context, shortage, made));
        for (AutoCloseable resource : made) {
            allowingRefusal(
                    shortage,
                    resource instanceof RdmaResource ours ? () -> shortage.run(ours::close) : resource::close);
        }
    }

    private static void allowingRefusal(Shortage shortage, BackgroundTask.Action calls) throws Exception {
        try {
            calls.run();
        } catch (VerbsException | IllegalStateException refused) {
            if (!shortage.mayLoseResources()) {
                throw refused;
            }
            System.out.println("refused after a full heap: " + refused);
        }
    }

    static void releaseIfTaken(PooledBuffer buffer) {
        try {
            buffer.close();
        } catch (ClosedResourceException alreadyReleased) {
            // An earlier attempt took effect before its Error.
        }
    }

    private static <T extends AutoCloseable> T add(Deque<AutoCloseable> made, T resource) {
        made.push(resource);
        return resource;
    }

    /** A post that ended in an Error may have taken effect, so a sweep can fill the queue. */
    static void postWhenThereIsRoom(QueuePairFixture side, SendRequest request) throws InterruptedException {
        while (!side.qp.tryPost(request)) {
            side.takeCompletion().orThrow();
        }
    }

    /** Posts and polls under the lock, and then under a bias, which the caller's thread must afterwards withdraw. */
    private static void transfer(Shortage s, QueuePairFixture side) throws Exception {
        SendRequest write = new SendRequest().write(side.memory.remote(), 8).from(side.memory, 0, 8);
        SendRequest[] list = {write, write};
        ReceiveRequest receive = new ReceiveRequest().into(side.memory);
        CompletionHandler handler = CompletionView::orThrow;
        for (int round = 0; round < 2; round++) {
            s.sweep(() -> side.qp.tryPost(write));
            s.sweep(() -> side.qp.tryPost(list, 0, list.length));
            s.sweep(() -> side.qp.tryPost(receive));
            s.sweep(() -> side.cq.poll(handler, 2));
            s.withRoom(() -> {
                for (int i = 0; i < BIASING_CALLS; i++) {
                    postWhenThereIsRoom(side, write);
                    side.cq.poll(handler, 64, TEST_TIMEOUT);
                }
            });
        }
        s.sweep(() -> side.qp.tryPost(write));
        s.sweep(() -> side.cq.poll(handler, 1));
        side.prepareSend(0, "survived");
        postWhenThereIsRoom(side, write.id(7));
        while (side.takeCompletion().orThrow().id() != 7) {
            // Those of the sweeps come first.
        }
        side.awaitPlacement();
        assertThat(side.readText(8, 8)).isEqualTo("survived");
    }
}
