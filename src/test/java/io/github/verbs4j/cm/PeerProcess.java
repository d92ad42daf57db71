package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.IMMEDIATE_DATA;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.testing.WarmUp;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.WindowType;
import io.github.verbs4j.verbs.XrcDomain;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** The other process of {@link PeerProcessTest}. Each role has a fabric and a listener, whose port it prints. */
final class PeerProcess {
    static final int BYTES = 3 << 20;
    static final int HALF = BYTES / 2;
    static final int ECE_VENDOR = 0x654321;

    enum Role {
        /** Offers its memory, and returns each message, with its length as immediate data if the device has that. */
        ECHO,
        /** Echoes, but posts its first receive only after a while. */
        LATE,
        /** Never posts a receive, and allows no RNR retries. */
        NO_RECEIVE,
        REJECT,
        HANG_UP,
        WINDOW,
        /** Echoes on a queue pair that the request's private data describes. */
        BY_HAND,
        OWN_QUEUE_PAIR,
        XRC,
        DROP,
        PORT_DOWN,
        REMOVE
    }

    private static final Set<Role> SOFTWARE_ONLY = EnumSet.of(Role.XRC, Role.DROP, Role.PORT_DOWN, Role.REMOVE);

    private final Role role;
    private final Fabric fabric;
    private final ConnectRequest request;
    private final QueuePairFixture side;
    private final MemoryRegion memory;

    private PeerProcess(Role role, Fabric fabric, ConnectRequest request) {
        this.role = role;
        this.fabric = fabric;
        this.request = request;
        side = new QueuePairFixture(request.context());
        memory = side.pd.allocate(BYTES, Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC);
    }

    public static void main(String[] arguments) throws Exception {
        WarmUp.loadHandshakeClasses();
        for (Role role : Role.values()) {
            if (TestFabric.isSystem() && SOFTWARE_ONLY.contains(role)) {
                continue;
            }
            Fabric fabric = TestFabric.open();
            Listener listener = role == Role.XRC
                    ? Listener.listen(
                            CmId.createXrc(fabric, QueuePairType.XRC_RECEIVE, CmEvents.getEphemeralAddress()), 4)
                    : Listener.bind(fabric, CmEvents.getEphemeralAddress());
            System.out.println(role + " is on " + listener.localAddress().getPort() + ".");
            Thread.ofPlatform().daemon().start(() -> serveAll(role, fabric, listener));
        }
        // A test that is itself killed must not leave this process behind.
        ProcessHandle.current().parent().orElseThrow().onExit().join();
    }

    private static void serveAll(Role role, Fabric fabric, Listener listener) {
        List<PeerProcess> served = new ArrayList<>();
        try {
            while (true) {
                served.add(new PeerProcess(role, fabric, listener.take()));
                BackgroundTask.run(served.getLast()::serveAndReport);
            }
        } catch (InterruptedException | RuntimeException e) {
            System.out.println(role + " stopped listening: " + e);
        }
    }

    private void serveAndReport() throws InterruptedException {
        try {
            serve();
        } catch (RuntimeException e) {
            System.out.println(role + " ended: " + e);
        }
    }

    private void serve() throws InterruptedException {
        switch (role) {
            case ECHO -> {
                addQueuePair().post(new ReceiveRequest().into(memory, HALF, HALF));
                Connection connection = request.accept(offer().build());
                echo();
                connection.awaitDisconnect();
                System.out.println("port " + connection.peerAddress().getPort() + " disconnected, having said "
                        + request.peerPrivateData()[0]);
            }
            case LATE -> {
                addQueuePair();
                request.accept(offer().build());
                Thread.sleep(FabricTest.NO_EVENT_TIMEOUT);
                side.qp.post(new ReceiveRequest().into(memory, HALF, HALF));
                echo();
            }
            case NO_RECEIVE -> {
                addQueuePair();
                request.accept(offer().rnrRetry(0).build());
            }
            case REJECT -> request.reject(Arrays.copyOf(request.peerPrivateData(), 3));
            case HANG_UP -> {
                addQueuePair();
                request.accept().close();
            }
            case WINDOW -> lendWindow();
            case BY_HAND -> echoByHand();
            case OWN_QUEUE_PAIR -> acceptWithOwnQueuePair();
            case XRC -> echoThroughMemory();
            case DROP, PORT_DOWN, REMOVE -> failAfterOneMessage();
        }
    }

    private QueuePair addQueuePair() {
        side.qp = request.createQueuePair(
                side.pd, QueuePairSpec.reliable().completionQueue(side.cq).build());
        return side.qp;
    }

    private ConnParam.Builder offer() {
        return ConnParam.builder().privateData(memory.remote().toBytes());
    }

    private void echo() throws InterruptedException {
        for (Completion next = side.cq.take(); next.isSuccess(); next = side.cq.take()) {
            if (next.id() == 0) {
                // The client sends again only once it has the whole echo, so the two can share a buffer.
                side.qp.post(new ReceiveRequest().into(memory, HALF, HALF));
                SendRequest echo = new SendRequest().id(1).from(memory, HALF, next.length());
                side.qp.post(IMMEDIATE_DATA.isPresent() ? echo.sendWithImmediate((int) next.length()) : echo);
            }
        }
    }

    private void lendWindow() throws InterruptedException {
        addQueuePair();
        side.postReceive(0, 0, 8);
        side.postReceive(0, 0, 8);
        request.accept();
        // On iWARP the side that connected must send first.
        side.takeCompletion().orThrow();
        MemoryWindow window = side.pd.allocateWindow(WindowType.TYPE_2);
        side.postAndWait(new SendRequest().bind(window, side.memory, 64, 16, Access.REMOTE_WRITE))
                .orThrow();
        side.memory
                .segment()
                .asSlice(100)
                .copyFrom(MemorySegment.ofArray(window.remote().toBytes()));
        side.qp.post(new SendRequest().from(side.memory, 100, RemoteRegion.BYTES));
    }

    static QueuePairSpec.Builder specFor(QueuePairType type, int port) {
        return (type == QueuePairType.RC
                        ? QueuePairSpec.reliable()
                        : type == QueuePairType.UC ? QueuePairSpec.unreliable() : QueuePairSpec.datagram())
                .port(port);
    }

    private void echoByHand() throws InterruptedException {
        byte[] asked = request.peerPrivateData();
        QueuePairType type = QueuePairType.valueOf(new String(asked, Endpoint.BYTES + 1, 2, UTF_8));
        int port = asked[Endpoint.BYTES];
        addQueuePair();
        side.createQueuePair(specFor(type, port));
        if (type == QueuePairType.UD) {
            side.qp.activate();
        } else {
            side.qp.connect(Endpoint.fromBytes(asked));
        }
        side.qp.post(new ReceiveRequest().into(memory, HALF, HALF));
        request.accept(
                ConnParam.builder().privateData(side.qp.endpoint().toBytes()).build());
        if (type != QueuePairType.UD) {
            echo();
            return;
        }
        Datagram question = Datagram.of(side.takeCompletion(), memory.segment().asSlice(HALF));
        AddressHandle back = side.pd.createAh(request.context().replyAddress(question, port));
        side.qp.post(side.prepareSend(0, "re: " + QueuePairFixture.readText(question.payload()))
                .to(back, question.completion().sourceQueuePairNumber(), Endpoint.DEFAULT_QKEY));
    }

    static void bringUp(QueuePair qp, CmId id) {
        for (QueuePairState state :
                List.of(QueuePairState.INIT, QueuePairState.READY_TO_RECEIVE, QueuePairState.READY_TO_SEND)) {
            qp.modify(id.queuePairAttributes(state));
        }
    }

    private void acceptWithOwnQueuePair() {
        CmId id = request.id();
        bringUp(side.createQueuePair(QueuePairSpec.reliable()).qp, id);
        memory.segment().set(JAVA_INT, 0, id.peerEce().options());
        id.offerEce(new Ece(ECE_VENDOR, 0))
                .accept(offer().qpNum(side.qp.number()).build());
    }

    /** An XRC target cannot send, so the message is left where the client can read it. */
    private void echoThroughMemory() throws InterruptedException {
        XrcDomain domain = request.context().openXrcDomain();
        SharedReceiveQueue srq = side.pd.createXrcSrq(domain, side.cq, 4, 1);
        srq.post(new ReceiveRequest().into(memory));
        request.id().createQueuePair(domain);
        request.accept(ConnParam.builder()
                        .privateData(ByteBuffer.allocate(Integer.BYTES + RemoteRegion.BYTES)
                                .putInt(srq.number())
                                .put(memory.remote().toBytes())
                                .array())
                        .build())
                .awaitDisconnect();
    }

    private void failAfterOneMessage() throws InterruptedException {
        addQueuePair();
        side.postReceive(0, 0, 8);
        request.accept(offer().build());
        side.takeCompletion().orThrow();
        switch (role) {
            case DROP -> fabric.faults().dropConnection(side.qp);
            case PORT_DOWN -> fabric.faults().takePortDown(1);
            default -> fabric.faults().removeDevice();
        }
        System.out.println(role + " has happened");
    }
}
