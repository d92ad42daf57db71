package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Frames;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What a device makes of each part of a rule. Frames arrive in order, so one that must not arrive is followed by one that
 * must. It needs a port that hears its own frames.
 */
@Needs({Capability.RAW_PACKET, Capability.MLX5_MODEL})
class FlowTest extends ContractTest {
    private static final byte[] FIRST = Frames.buildUdpFrame(5000, "first");
    private static final byte[] LAST = Frames.buildUdpFrame(6000, "last");

    private Context context;
    private QueuePairFixture sender;
    private QueuePairFixture receiver;

    @BeforeEach
    void open() {
        context = fabric.open();
        sender = side();
        receiver = side();
    }

    private QueuePairFixture side() {
        QueuePairFixture side = new QueuePairFixture(context.allocatePd(), context.createCq(512))
                .createQueuePair(QueuePairSpec.rawPacket());
        side.qp.activate();
        for (int slot = 1; slot <= 4; slot++) {
            side.postReceive(slot * 2048L, slot * 2048L, 2048);
        }
        return side;
    }

    private void send(byte[]... frames) throws InterruptedException {
        for (byte[] frame : frames) {
            sender.postAndWait(Frames.prepareSend(sender, 0, frame)).orThrow();
        }
    }

    private static byte[] next(QueuePairFixture side) throws InterruptedException {
        Completion arrival = side.takeCompletion().orThrow();
        return Frames.readFrame(side, arrival.id(), arrival.length());
    }

    private static FlowRule.Builder port(int port) {
        return FlowRule.builder().ipv4().udp().destinationPort(port);
    }

    static Stream<Arguments> nearMisses() {
        byte[] tcp = Arrays.copyOf(Frames.buildTcpFrame("192.0.2.1", 40_000, "192.0.2.2", 5000, 1), 60);
        return Stream.of(
                Arguments.of(
                        FlowRule.builder().ethernet().destination("01:00:5e:00:00:00/25"),
                        FIRST,
                        from("192.0.2.1", "239.1.2.3")),
                Arguments.of(
                        FlowRule.builder().ethernet().vlan(100),
                        Frames.insertVlanTag(FIRST, 101),
                        Frames.insertVlanTag(FIRST, 0xA000 | 100)),
                Arguments.of(
                        FlowRule.builder().ethernet().vlan(0xA000, 0xE000),
                        Frames.insertVlanTag(FIRST, 0x8000),
                        Frames.insertVlanTag(FIRST, 0xA007)),
                Arguments.of(
                        FlowRule.builder().ipv4().source("192.0.2.130/25"),
                        from("192.0.2.127", "192.0.2.2"),
                        from("192.0.2.128", "192.0.2.2")),
                Arguments.of(
                        FlowRule.builder().ipv4().destination("192.0.2.9"),
                        from("192.0.2.9", "192.0.2.2"),
                        from("192.0.2.2", "192.0.2.9")),
                Arguments.of(
                        FlowRule.builder().ipv6().destination("fd00::/64").udp(),
                        ipv6("fd00:0:0:1::1"),
                        ipv6("fd00::1")),
                Arguments.of(
                        FlowRule.builder().udp().destinationPort(5003, 0xFFF8),
                        Frames.buildUdpFrame(5008, "miss"),
                        Frames.buildUdpFrame(5007, "hit")),
                Arguments.of(FlowRule.builder().ipv4().tcp().sourcePort(40_000), FIRST, tcp));
    }

    private static byte[] from(String source, String destination) {
        return Frames.buildUdpFrame(source, 1, destination, 2, "long enough for Ethernet");
    }

    /** An empty UDP datagram. */
    private static byte[] ipv6(String destination) {
        return ByteBuffer.allocate(62)
                .put(HexFormat.of().parseHex("02000000000202000000000186dd6000000000081140"))
                .put(Gid.parse("fd00::9").toBytes())
                .put(Gid.parse(destination).toBytes())
                .put(HexFormat.of().parseHex("000100020008"))
                .array();
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("nearMisses")
    void aRuleTakesItsFrameAndNotANearMiss(FlowRule.Builder rule, byte[] miss, byte[] hit) throws Exception {
        receiver.qp.createFlow(rule.build());
        send(miss, hit);
        assertThat(next(receiver)).isEqualTo(hit);
    }

    @Test
    void aClosedFlowSteersNoMore() throws Exception {
        receiver.qp.createFlow(port(6000).build());
        try (PacketFlow _ = receiver.qp.createFlow(port(5000).build())) {
            send(FIRST);
            assertThat(next(receiver)).isEqualTo(FIRST);
        }
        send(FIRST, LAST);
        assertThat(next(receiver)).isEqualTo(LAST);
    }

    @Test
    void droppedFramesAreCountedAndReachNoLaterRule() throws Exception {
        FlowCounters counters = context.createFlowCounters();
        receiver.qp.createFlow(FlowRule.builder().udp().priority(1).build());
        receiver.qp.createFlow(port(5000).drop(true).count(counters).build());
        receiver.qp.createFlow(port(6000).count(counters).build());
        send(FIRST, FIRST, LAST);
        assertThat(next(receiver)).isEqualTo(LAST);
        assertThat(counters.read()).isEqualTo(new FlowCounters.Reading(3, 2L * FIRST.length + LAST.length));
    }

    @Test
    void countersCanBeReadBeforeTheirFirstFlowAndAfterTheirLast() throws Exception {
        FlowCounters counters = context.createFlowCounters();
        assertThat(counters.read()).isEqualTo(new FlowCounters.Reading(0, 0));

        receiver.qp.createFlow(port(5000).count(counters).build());
        send(FIRST);
        assertThat(next(receiver)).isEqualTo(FIRST);
        receiver.qp.close();

        assertThat(counters.read()).isEqualTo(new FlowCounters.Reading(1, FIRST.length));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLaterRuleGetsOnlyWhatIsPassedOn(boolean passOn) throws Exception {
        QueuePairFixture later = side();
        later.qp.createFlow(FlowRule.builder().udp().priority(1).build());
        receiver.qp.createFlow(port(5000).passOn(passOn).build());
        send(FIRST, LAST);
        assertThat(next(receiver)).isEqualTo(FIRST);
        assertThat(next(later)).isEqualTo(passOn ? FIRST : LAST);
    }

    @Test
    void aSnifferGetsCopies() throws Exception {
        QueuePairFixture capture = side();
        capture.qp.createFlow(FlowRule.sniffer());
        receiver.qp.createFlow(port(5000).build());
        send(FIRST);
        assertThat(next(receiver)).isEqualTo(FIRST);
        assertThat(next(capture)).isEqualTo(FIRST);
    }

    @Test
    void theDriversRefusalsAreExplained() {
        receiver.qp.createFlow(port(5000).tag(1).build());
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> sender.qp.createFlow(port(5000).tag(2).build()))
                .withMessageContaining("another flow matches the same frames");
        receiver.qp.createFlow(port(1).priority(15).build());
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> receiver.qp.createFlow(port(1).priority(16).build()))
                .withMessageContaining("no priority 16");
    }
}
