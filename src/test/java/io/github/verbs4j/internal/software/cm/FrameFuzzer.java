package io.github.verbs4j.internal.software.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_DRIVER;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.Port;
import io.github.verbs4j.internal.software.PortAddress;
import io.github.verbs4j.internal.software.remote.InboundLinks;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.FrameReader;
import io.github.verbs4j.internal.software.wire.Frames;
import io.github.verbs4j.internal.software.wire.PeerLink;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plays any bytes as a peer, through the parser and all that lies behind it, over a link with no socket. The peer may
 * lose its link, but must cause no other exception, and reach no memory but the region that it was given.
 *
 * <p>The first byte says what the link is. Queue pair numbers, keys and addresses in frames are taken as relative to
 * the right ones, which are random, so that zeros get past the checks.
 */
public final class FrameFuzzer {
    private static final byte NEW_LINK = 0;
    private static final byte CONNECTION = 1;
    private static final byte PORT_LISTENER = 2;
    private static final int GUARD_BYTES = 4096;
    private static final int REGION_BYTES = 2 * Frame.MAX_PAYLOAD_BYTES;
    private static final byte GUARD = 0x5A;

    private static @Nullable FrameFuzzer instance;

    private final EventChannel channel;
    private final CmId listener;
    private final ProtectionDomain pd;
    private final MemorySegment memory =
            Arena.ofAuto().allocate(REGION_BYTES + 2 * GUARD_BYTES, Long.BYTES).fill(GUARD);
    private final MemorySegment intact = Arena.ofAuto().allocate(GUARD_BYTES).fill(GUARD);
    private final MemoryRegion region;
    private final QueuePair datagrams;
    private int srdNumber;

    FrameFuzzer(Fabric fabric) {
        channel = EventChannel.open(fabric);
        listener = CmId.create(channel, PortSpace.TCP)
                .bind(CmEvents.getEphemeralAddress())
                .listen(8);
        pd = listener.context().allocatePd();
        region = pd.register(
                memory.asSlice(GUARD_BYTES, REGION_BYTES),
                Access.REMOTE_WRITE,
                Access.REMOTE_READ,
                Access.REMOTE_ATOMIC);
        datagrams = pd.createQueuePair(QueuePairSpec.datagram()
                .completionQueue(listener.context().createCq(1))
                .build());
        // This keeps the port listening, which would otherwise open and close with each input.
        datagrams.activate();
    }

    /** Jazzer's entry. */
    public static void fuzzerTestOneInput(byte[] input) throws InterruptedException {
        if (instance == null) {
            instance = new FrameFuzzer(Fabric.software());
        }
        instance.play(input);
    }

    /** Writes the seeds into a folder. */
    public static void main(String[] arguments) throws IOException {
        List<byte[]> seeds = seeds();
        for (int i = 0; i < seeds.size(); i++) {
            Files.write(Path.of(arguments[0], "seed-" + i), seeds.get(i));
        }
    }

    /** Inputs that break no rule. */
    static List<byte[]> seeds() {
        List<Frame> requests = new ArrayList<>();
        for (int opcode : new int[] {
            Opcodes.RDMA_WRITE,
            Opcodes.SEND,
            Opcodes.RDMA_READ,
            Opcodes.ATOMIC_FETCH_AND_ADD,
            Opcodes.ATOMIC_CMP_AND_SWP,
            Opcodes.ATOMIC_WRITE,
            Opcodes.RDMA_WRITE_WITH_IMM,
            Opcodes.SEND_WITH_INV
        }) {
            requests.add(
                    Frames.request(opcode, 0, requests.size(), 0, requests.isEmpty() ? REGION_BYTES - 8 : 0, 8, 0));
        }
        int longer = Frame.MAX_PAYLOAD_BYTES + 1;
        return List.of(
                input(NEW_LINK, List.of(Frames.connect(), new Frame.Reject(28, Frame.NO_BYTES))),
                input(CONNECTION, requests),
                input(
                        CONNECTION,
                        List.of(
                                new Frame.Reply(0, ByteBuffer.allocate(8)),
                                new Frame.Reply(0, Frame.NO_BYTES),
                                new Frame.Disconnect())),
                input(
                        CONNECTION,
                        List.of(
                                Frames.request(Opcodes.RDMA_READ, 0, 0, 0, 0, longer, 0),
                                Frames.request(Opcodes.RDMA_READ, 0, 0, 0, 0, longer, longer - 1))),
                input(
                        CONNECTION,
                        List.of(
                                Frames.request(Opcodes.SEND, 0, 0, 0, 0, longer, 0),
                                Frames.request(Opcodes.SEND, 0, 0, 0, 0, longer, longer - 1))),
                input(PORT_LISTENER, requests),
                input(
                        PORT_LISTENER,
                        List.of(
                                srd(Opcodes.SEND, 0),
                                srd(Opcodes.RDMA_READ, 0),
                                srd(Opcodes.RDMA_WRITE_WITH_IMM, REGION_BYTES - 8))),
                input(
                        PORT_LISTENER,
                        List.of(new Frame.Datagram(
                                true,
                                false,
                                9,
                                0,
                                Endpoint.DEFAULT_QKEY,
                                0,
                                0,
                                0,
                                0,
                                ByteBuffer.allocate(40),
                                ByteBuffer.allocate(8)))));
    }

    private static Frame srd(int opcode, long address) {
        ByteBuffer payload = ByteBuffer.allocate(opcode == Opcodes.RDMA_READ ? 0 : 8);
        return new Frame.Request(
                IBV_QPT_DRIVER(), opcode, false, 9, 0, Endpoint.DEFAULT_QKEY, 0, 0, 0, address, 0, 0, 8, 0, 8, payload);
    }

    private static byte[] input(byte kind, List<Frame> frames) {
        byte[] stream = Frames.stream(frames);
        return ByteBuffer.allocate(1 + stream.length).put(kind).put(stream).array();
    }

    /** Returns whether the peer kept its link. */
    boolean play(byte[] input) throws InterruptedException {
        if (input.length == 0) {
            return true;
        }
        byte[] stream = Arrays.copyOfRange(input, 1, input.length);
        try (CompletionQueue cq = pd.context().createCq(16)) {
            return switch (Math.floorMod(input[0], 3)) {
                case NEW_LINK -> {
                    StubLink link = new StubLink(listener.localAddress().orElseThrow());
                    yield feed(stream, link, new RemoteHandshakePeer(link), 0, 0);
                }
                case CONNECTION -> playConnection(stream, cq);
                default -> playPortListener(stream, cq);
            };
        } finally {
            for (Optional<CmEvent> event = channel.poll(); event.isPresent(); event = channel.poll()) {
                event.orElseThrow().id().close();
            }
            Stream.generate(pd.context()::pollEvent)
                    .takeWhile(Optional::isPresent)
                    .forEach(_ -> {});
            assertThat(memory.asSlice(0, GUARD_BYTES).mismatch(intact))
                    .as("the first change before the region")
                    .isEqualTo(-1);
            assertThat(memory.asSlice(GUARD_BYTES + REGION_BYTES).mismatch(intact))
                    .as("the first change after the region")
                    .isEqualTo(-1);
        }
    }

    private boolean playConnection(byte[] stream, CompletionQueue cq) throws InterruptedException {
        StubLink link = new StubLink(listener.localAddress().orElseThrow());
        RemoteHandshakePeer handler = new RemoteHandshakePeer(link);
        synchronized (ObjectTable.LOCK) {
            handler.receive(Frames.connect());
        }
        try (CmId id =
                CmEvents.takeEvent(channel, CmEvent.ConnectRequested.class).id()) {
            QueuePair qp = id.createQueuePair(
                    pd, QueuePairSpec.reliable().completionQueue(cq).build());
            postReceives(qp);
            id.accept(ConnParam.DEFAULTS);
            synchronized (ObjectTable.LOCK) {
                handler.receive(new Frame.Establish());
            }
            CmEvents.takeEvent(channel, CmEvent.Established.class);
            qp.post(
                    new SendRequest().read(new RemoteRegion(0, 8, 1), 0).into(region, REGION_BYTES - 8, 8),
                    new SendRequest());
            return feed(stream, link, handler, qp.number(), 0);
        }
    }

    /** Nothing is sent from here, so the peer's port is never dialled. */
    private boolean playPortListener(byte[] stream, CompletionQueue cq) {
        InetSocketAddress peer = PortAddress.socketAddress(Port.ETHERNET.address ^ 1);
        QueuePair connected =
                pd.createQueuePair(QueuePairSpec.reliable().completionQueue(cq).build());
        connected.connect(Endpoint.builder(Frames.NUMBER)
                .psn(Frames.PSN)
                .gid(Gid.of(peer.getAddress()))
                .build());
        postReceives(connected);
        QueuePair unconnected =
                pd.createQueuePair(QueuePairSpec.datagram().completionQueue(cq).build());
        unconnected.activate();
        postReceives(unconnected);
        QueuePair srd = pd.createQueuePair(
                QueuePairSpec.reliableDatagram().completionQueue(cq).build());
        srd.activate();
        postReceives(srd);
        srdNumber = srd.number();
        StubLink link = new StubLink(peer);
        return feed(stream, link, InboundLinks.handler(Port.ETHERNET, link), connected.number(), unconnected.number());
    }

    private void postReceives(QueuePair qp) {
        qp.post(new ReceiveRequest().into(region));
        qp.post(new ReceiveRequest().into(region, REGION_BYTES - 48, 48));
        qp.post(new ReceiveRequest().into(region, REGION_BYTES - 8, 8));
    }

    private boolean feed(byte[] stream, StubLink link, PeerLink.Handler handler, int connected, int unconnected) {
        RemoteRegion remote = region.remote();
        synchronized (ObjectTable.LOCK) {
            try {
                Frames.feed(new FrameReader(), stream, stream.length, frame -> {
                    if (!link.closed) {
                        handler.receive(rebase(frame, remote, connected, unconnected));
                    }
                });
                return true;
            } catch (ProtocolViolation violation) {
                return false;
            } finally {
                if (!link.closed) {
                    handler.lost(PeerLink.Loss.CLOSED);
                }
            }
        }
    }

    private Frame rebase(Frame frame, RemoteRegion region, int connected, int unconnected) {
        return switch (frame) {
            case Frame.Request r ->
                new Frame.Request(
                        r.queuePairType(),
                        r.opcode(),
                        r.solicited(),
                        r.source(),
                        r.destination() + (r.queuePairType() == IBV_QPT_DRIVER() ? srdNumber : connected),
                        r.psn(),
                        r.srq(),
                        r.word(),
                        r.key() + region.key(),
                        r.address() + region.address(),
                        r.compareOrAdd(),
                        r.swap(),
                        r.length(),
                        r.offset(),
                        r.bytes(),
                        r.payload());
            case Frame.Datagram d ->
                new Frame.Datagram(
                        d.immediate(),
                        d.solicited(),
                        d.source(),
                        d.destination() + unconnected,
                        d.qkey(),
                        d.word(),
                        d.sourceLid(),
                        d.pathBits(),
                        d.serviceLevel(),
                        d.header(),
                        d.payload());
            default -> frame;
        };
    }

    /** The last eight bytes of the region, which most seeds write. */
    long lastWord() {
        return region.segment().get(JAVA_LONG, REGION_BYTES - 8);
    }

    /** A link with no socket, and one address for both ends. */
    static final class StubLink implements PeerLink {
        private final InetSocketAddress address;
        boolean closed;

        StubLink(InetSocketAddress address) {
            this.address = address;
        }

        @Override
        public InetSocketAddress localAddress() {
            return address;
        }

        @Override
        public InetSocketAddress peerAddress() {
            return address;
        }

        @Override
        public boolean offer(Frame frame) {
            return true;
        }

        @Override
        public void flush() {}

        @Override
        public void send(Frame frame) {}

        @Override
        public void markInUse() {}

        @Override
        public void close() {
            closed = true;
        }
    }
}
