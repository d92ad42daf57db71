package io.github.verbs4j.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Deviation;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairType;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The MTU, the service level and the traffic class, as the device reports them once either protocol has connected. */
@Needs({Capability.MANUAL_CONNECTION, Capability.QUERIED_ADDRESS})
class PerfPathTest extends ContractTest {
    private Perf.Builder plain(boolean perftest) {
        Perf.Builder builder = Perf.latency(Operation.SEND)
                .perftest(perftest)
                .inlineBytes(0)
                .receiveDepth(4)
                .iterations(5)
                .warmUp(Duration.ZERO)
                .timeout(TEST_TIMEOUT);
        // On InfiniBand only packets with a GID have a traffic class.
        return Capability.ROCE.isPresent() ? builder : builder.gidIndex(0);
    }

    private static Perf withPath(Perf.Builder builder) {
        return builder.mtu(Mtu.MTU_512).serviceLevel(3).trafficClass(96).build();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theyReachTheQueuePairOfTheSideThatHasThem(boolean perftest) throws Exception {
        List<QueuePairAttributes> sides = connect(
                        withPath(plain(perftest)), plain(perftest).build())
                .stream()
                .map(queues -> queues.pairs[0].attributes())
                .toList();

        assertThat(sides).extracting(QueuePairAttributes::pathMtu).containsOnly(Mtu.MTU_512);
        assertThat(sides).extracting(side -> side.address().trafficClass()).containsExactly(96, 0);
        assertThat(sides)
                .extracting(side -> side.address().serviceLevel())
                .containsExactly(Deviation.NO_SERVICE_LEVEL.applies() ? 0 : 3, 0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void bothSidesKnowTheLesserMtu(boolean perftest) throws Exception {
        assertThat(connect(plain(perftest).mtu(Mtu.MTU_1024).build(), withPath(plain(perftest))))
                .extracting(queues -> queues.mtu)
                .containsOnly(Mtu.MTU_512);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Needs(Capability.UD)
    void theyReachTheAddressHandleOfDatagrams(boolean perftest) throws Exception {
        Perf perf = withPath(plain(perftest).queuePairType(QueuePairType.UD));

        assertThat(connect(perf, perf))
                .extracting(queues -> queues.route.handle().address())
                .extracting(AddressVector::serviceLevel, AddressVector::trafficClass)
                .containsOnly(tuple(3, 96));
    }

    @Test
    void aRunThatMetThroughTheConnectionManagerConnectsByHandForThem() throws InterruptedException {
        assertThat(withPath(plain(false)).run(fabric).getFirst().iterations()).isEqualTo(5);
    }

    /** Returns the client's queues and the server's, which close with the fabric. */
    private List<DataQueues> connect(Perf client, Perf server) throws Exception {
        try (ServerSocketChannel listener =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                TcpLink outgoing = TcpLink.connect(client, (InetSocketAddress) listener.getLocalAddress());
                TcpLink incoming = TcpLink.accept(listener, TEST_TIMEOUT)) {
            BackgroundTask<DataQueues> served = BackgroundTask.call(() -> connect(server, incoming));
            return List.of(connect(client, outgoing), served.join());
        }
    }

    private DataQueues connect(Perf perf, TcpLink link) throws InterruptedException {
        Context context = fabric.open();
        PortAttributes port = TestFabric.getPort(context);
        if (perf.perftest()) {
            return new PerftestHandshake(perf, context, port, new PerftestLink(link), new CloseStack()).queues;
        }
        ControlChannel control = new ControlChannel(link, context, port.number());
        return PerfSession.connectQueues(perf, control, new CloseStack(), (_, _) -> {
            throw new AssertionError("the connection manager would choose the path");
        });
    }
}
