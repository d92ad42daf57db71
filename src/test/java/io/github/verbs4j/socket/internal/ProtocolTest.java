package io.github.verbs4j.socket.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.socket.TestBytes;
import io.github.verbs4j.verbs.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** The protocol with no device: against damaged conversations, and against itself with every delay that a device may add. */
class ProtocolTest {
    private static final List<byte[]> SEEDS = ProtocolFuzzer.seeds();

    @Example
    void theHandshakeHasTheLayoutOfRsConnData() throws ProtocolException {
        Hello hello = new Hello(
                ByteOrder.BIG_ENDIAN,
                0x8180,
                new RemoteRegion(0x1112131415161718L, 32, 0x21222324),
                new RemoteRegion(0x3132333435363738L, 0xF1525354L, 0x41424344));
        byte[] bytes = HexFormat.of()
                .parseHex("0101818000000000" + "11121314151617182122232400000002" + "313233343536373841424344f1525354");
        assertThat(hello.toBytes()).isEqualTo(bytes);
        assertThat(Hello.parse(bytes)).isEqualTo(hello);
    }

    @Example
    void theFuzzersSeedsAreHonestAndMoveData() throws ProtocolException {
        for (byte[] seed : SEEDS) {
            assertThat(ProtocolFuzzer.play(seed)).isEqualTo(4 * 128 + 4 * 100);
        }
    }

    /** {@link ProtocolFuzzer} holds the assertions. */
    @Property(tries = 3000, seed = "1")
    void damageGivesAtMostAProtocolError(@ForAll boolean iwarp, @ForAll long damage) {
        byte[] input = SEEDS.get(iwarp ? 1 : 0).clone();
        Random random = new Random(damage);
        for (int left = random.nextInt(1, 4); left > 0; left--) {
            input[random.nextInt(input.length)] += (byte) (random.nextBoolean() ? 1 : random.nextInt());
        }
        ProtocolFuzzer.fuzzerTestOneInput(input);
    }

    @Property(tries = 100, seed = "2")
    void honestPeersDeliverEverythingUnderAnySchedule(@ForAll boolean iwarp, @ForAll long schedule)
            throws ProtocolException {
        Random random = new Random(schedule);
        converse(iwarp, random, 10_000, 1 << random.nextInt(10));
    }

    @Example
    void dataBeyondTheCreditsIsRefused() throws ProtocolException {
        Side side = new Side(false, new Random(4), 0, 1);
        side.connect(side);
        for (int i = 0; i < Inbound.CREDITS; i++) {
            side.protocol.onMessage(1, 1);
        }
        assertThatThrownBy(() -> side.protocol.onMessage(1, 1))
                .hasMessage("it sent data message 129 with credit for 128");
    }

    @Example
    void theCreditCounterWraps() throws ProtocolException {
        assertThat(converse(false, new Random(3), 400_000, 1)).isGreaterThan(1 << 16);
    }

    /** Returns the lesser count of data messages. */
    private static long converse(boolean iwarp, Random random, int bytes, int longestWrite) throws ProtocolException {
        Side one = new Side(iwarp, random, bytes, longestWrite);
        Side other = new Side(iwarp, random, bytes, longestWrite);
        one.connect(other);
        other.connect(one);
        for (long steps = 0; !one.isDone() || !other.isDone(); steps++) {
            if (steps > 200L * bytes) {
                throw new AssertionError("stuck after " + one.read + " and " + other.read + " bytes");
            }
            (random.nextBoolean() ? one : other).step();
        }
        return Math.min(one.protocol.out.messagesSent(), other.protocol.out.messagesSent());
    }

    /** A program and its device. A request is placed, completes, and is polled by the peer, each at a time of its own. */
    private static final class Side implements Wire {
        private record Request(long id, Runnable placement, int message, int length) {}

        private final boolean iwarp;
        private final Random random;
        private final int total;
        private final int longestWrite;
        private final MemorySegment receiveRing;
        private final MemorySegment sendRing;
        private final MemorySegment table = MemorySegment.ofArray(new long[4]);
        private final Deque<Request> posted = new ArrayDeque<>();
        private final Deque<Request> placed = new ArrayDeque<>();
        private final Deque<Request> arrived = new ArrayDeque<>();
        private final int[] weights;

        private Side peer;
        private Protocol protocol;
        private int written;
        private int read;

        Side(boolean iwarp, Random random, int total, int longestWrite) {
            this.iwarp = iwarp;
            this.random = random;
            this.total = total;
            this.longestWrite = longestWrite;
            receiveRing = MemorySegment.ofArray(new byte[64 * random.nextInt(1, 40)]);
            sendRing = MemorySegment.ofArray(new byte[64 * random.nextInt(1, 40)]);
            // Some steps come far more often than others, which fills one queue or another.
            weights = random.ints(12, 0, 5).toArray();
        }

        void connect(Side other) {
            peer = other;
            Hello hello = new Hello(
                    ByteOrder.nativeOrder(),
                    Inbound.CREDITS,
                    new RemoteRegion(0, 32, 0),
                    new RemoteRegion(0, other.receiveRing.byteSize() / 2, 0));
            protocol = new Protocol(this, new Ring(receiveRing), new Ring(sendRing), table, hello);
        }

        boolean isDone() {
            return read == total && protocol.peerWritesNoMore();
        }

        void step() throws ProtocolException {
            int choice = random.nextInt(5 + weights.length);
            switch (choice < 5 ? choice : weights[choice - 5]) {
                case 0 -> write();
                case 1 -> read();
                case 2 -> place();
                case 3 -> complete();
                default -> poll();
            }
            protocol.flush();
            if (posted.size() + placed.size() > DEPTH) {
                throw new AssertionError("the send queue overflowed");
            }
        }

        private void write() {
            byte[] bytes = TestBytes.bytes(1, written, Math.min(total - written, 1 + random.nextInt(longestWrite)));
            written += protocol.out.write(bytes, 0, bytes.length);
            if (written == total) {
                protocol.shutDown();
            }
        }

        private void read() {
            byte[] bytes = new byte[random.nextInt(1, 300)];
            int count = protocol.in.read(bytes, 0, bytes.length);
            TestBytes.check(1, read, bytes, count);
            read += count;
        }

        private void place() {
            Request request = posted.poll();
            if (request != null) {
                request.placement.run();
                placed.add(request);
                peer.arrived.add(request);
                if (peer.arrived.size() > QueuePairWire.RECEIVES_NEEDED) {
                    throw new AssertionError("a message found no receive");
                }
            }
        }

        private void complete() {
            if (placed.stream().anyMatch(request -> request.id != UNSIGNALED)) {
                Request request;
                do {
                    request = placed.remove();
                } while (request.id == UNSIGNALED);
                protocol.onCompleted(request.id);
            }
        }

        private void poll() throws ProtocolException {
            for (Request request = arrived.poll(); request != null; request = arrived.poll()) {
                protocol.onMessage(request.message, iwarp ? Protocol.UNKNOWN_LENGTH : request.length);
            }
        }

        @Override
        public void sendData(long id, int ringOffset, int length, RemoteRegion grant, long grantOffset) {
            Runnable copy = () ->
                    MemorySegment.copy(sendRing, ringOffset, peer.receiveRing, grant.address() + grantOffset, length);
            posted.add(new Request(id, copy, length, length));
        }

        @Override
        public void sendGrant(long id, int message, long slot, int ringOffset, int length) {
            Runnable fill = () -> {
                peer.table.set(JAVA_LONG, slot * Grant.BYTES + Grant.ADDRESS, ringOffset);
                peer.table.set(JAVA_INT, slot * Grant.BYTES + Grant.LENGTH, length);
            };
            posted.add(new Request(id, fill, message, Grant.BYTES));
        }

        @Override
        public void sendMessage(long id, int message) {
            posted.add(new Request(id, () -> {}, message, 0));
        }

        @Override
        public void sendProbe(long id) {
            throw new AssertionError("nobody asked for a probe");
        }
    }
}
