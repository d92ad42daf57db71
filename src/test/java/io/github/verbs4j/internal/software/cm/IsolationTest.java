package io.github.verbs4j.internal.software.cm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.software.wire.Frames;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.Sockets;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.VerbsException;
import java.lang.foreign.Arena;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What the software fabric shows of itself to the rest of the machine. */
class IsolationTest extends FabricTest {
    /** Links of earlier tests may still be closing, so the count can only be held to not rising. */
    @Test
    void queuePairsOfOneProcessOpenNoSocket() throws Exception {
        long before = Sockets.countTcpSockets();
        QueuePairFixture here = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable());
        QueuePairFixture there = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable());
        here.connectTo(there);
        here.postAndWait(here.prepareSend(0, "x").write(there.memory.remote(), 0))
                .orThrow();
        ConnectionFixture link = ConnectionFixture.open(fabric);
        assertThat(Sockets.countTcpSockets()).isLessThanOrEqualTo(before);
        assertThat(link.outgoing().isConnected()).isTrue();
    }

    @Test
    void aListenerHoldsItsTcpAddressAloneAndOnlyUntilTheLastPortSpaceReleasesIt() throws Exception {
        Listener connections = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        InetSocketAddress address = connections.localAddress();
        Listener services = Listener.listen(CmId.create(fabric, PortSpace.UDP).bind(address), 1);
        new ServerSocket(address.getPort(), 1, InetAddress.ofLiteral("127.0.0.2")).close();
        connections.close();
        assertThatExceptionOfType(BindException.class)
                .isThrownBy(() -> new ServerSocket(address.getPort(), 1, address.getAddress()).close());
        services.close();
        try (ServerSocket other = new ServerSocket(address.getPort(), 1, address.getAddress())) {
            assertThatExceptionOfType(VerbsException.class)
                    .isThrownBy(() -> Listener.bind(fabric, (InetSocketAddress) other.getLocalSocketAddress()))
                    .withMessageContaining("EADDRINUSE");
        }
    }

    @Test
    void aRequestFromAnotherMachineIsRefused() {
        RemoteHandshakePeer handler = new RemoteHandshakePeer(
                new FrameFuzzer.StubLink(new InetSocketAddress(InetAddress.ofLiteral("198.51.100.7"), 1)));
        assertThatThrownBy(() -> handler.receive(Frames.connect()))
                .isInstanceOf(ProtocolViolation.class)
                .hasMessageContaining("another machine");
    }

    @Test
    void everyBitOfAKeyVariesFromOneRegionToTheNextAndEachKeyStillWorks() throws Exception {
        QueuePairFixture side = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable());
        side.qp.connect(side.qp.endpoint());
        List<MemoryRegion> kept = Stream.generate(
                        () -> side.pd.register(Arena.ofAuto().allocate(8), Access.REMOTE_WRITE))
                .limit(600)
                .toList();
        for (int bit = 0; bit < Integer.SIZE; bit++) {
            int mask = 1 << bit;
            // Fair coins leave these bounds less than once in 10^14 runs.
            assertThat(IntStream.range(1, kept.size())
                            .filter(i -> ((kept.get(i).remote().key()
                                                    ^ kept.get(i - 1).remote().key())
                                            & mask)
                                    != 0)
                            .count())
                    .isBetween(190L, 410L);
        }
        for (MemoryRegion region : kept) {
            side.postAndWait(side.prepareSend(0, "x").write(region.remote(), 0)).orThrow();
        }
    }
}
