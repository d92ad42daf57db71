package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.internal.binding.ExtendedPost;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Frames;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** These need a port on which a sent frame comes back, as the mlx5 model's does. */
@Needs({Capability.RAW_PACKET, Capability.ISOLATED_NETWORK})
class RawPacketTest extends ContractTest {
    private static final int SLOT = 2048;

    private Context context;
    private QueuePairFixture sender;

    @BeforeEach
    void open() {
        context = fabric.open();
        sender = new QueuePairFixture(context.allocatePd(), context.createCq(512))
                .createQueuePair(QueuePairSpec.rawPacket().sendSges(2).inlineBytes(128));
        sender.qp.activate();
    }

    private QueuePairFixture receiver(FlowRule.Builder rule) {
        return receiver(QueuePairSpec.rawPacket(), rule);
    }

    private QueuePairFixture receiver(QueuePairSpec.Builder spec, FlowRule.Builder rule) {
        CompletionQueue cq = context.createCq(
                CompletionQueueSpec.builder(64).flowTags(true).vlanTags(true).build());
        QueuePairFixture side = new QueuePairFixture(context.allocatePd(), cq).createQueuePair(spec);
        side.qp.activate();
        for (int i = 0; i < 16; i++) {
            side.postReceive(i, (long) i * SLOT, SLOT);
        }
        side.qp.createFlow(rule.build());
        return side;
    }

    private static FlowRule.Builder udpTo(int port) {
        return FlowRule.builder().ethernet().ipv4().udp().destinationPort(port);
    }

    private static byte[] frameOf(QueuePairFixture side, Completion arrival) {
        return Frames.readFrame(side, arrival.orThrow().id() * SLOT, arrival.length());
    }

    private static byte[] nextFrame(QueuePairFixture side) throws InterruptedException {
        return frameOf(side, side.takeCompletion());
    }

    private void send(byte[] frame) throws InterruptedException {
        assertThat(sender.postAndWait(Frames.prepareSend(sender, 0, frame))
                        .orThrow()
                        .operation())
                .isEqualTo(Operation.SEND);
    }

    private void makeTsoSender(QueuePairSpec.Builder spec) {
        sender.createQueuePair(spec.sendDepth(4).sendSges(3).inlineBytes(16).tsoHeaderBytes(82))
                .qp
                .activate();
    }

    private static SendRequest withHeaders(SendRequest request, int bytes) {
        return request.tso(MemorySegment.ofArray(new byte[bytes]), 1000);
    }

    private SendRequest tso(int payloadBytes) {
        return new SendRequest()
                .tso(MemorySegment.ofArray(Frames.buildTcpFrame("192.0.2.1", 1, "192.0.2.2", 80, 1000)), 1000)
                .from(sender.memory, 4096, payloadBytes);
    }

    private void assertRefused(SendRequest request, String... words) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sender.qp.post(request))
                .withMessageContainingAll(words);
    }

    @Test
    void aFrameIsSteeredByItsRuleAndOneThatMatchesNoneIsNot() throws Exception {
        QueuePairFixture quotes = receiver(udpTo(5001).tag(11));
        QueuePairFixture trades = receiver(udpTo(5002).tag(0xABCDE));
        byte[] quote = Frames.buildUdpFrame(5001, "a quote");
        byte[] trade = Frames.buildUdpFrame(5002, "a trade");

        // Frames keep their order, so a stray would come before the one that each queue expects.
        send(Frames.buildUdpFrame(5003, "for nobody"));
        send(trade);
        send(quote);

        Completion first = quotes.takeCompletion();
        Completion second = trades.takeCompletion();
        assertThat(frameOf(quotes, first)).isEqualTo(quote);
        assertThat(frameOf(trades, second)).isEqualTo(trade);
        assertThat(List.of(first.flowTag(), second.flowTag())).containsExactly(11, 0xABCDE);
        assertThat(first.toString()).endsWith(" bytes, flow tag 11]");
        assertThatIllegalStateException()
                .isThrownBy(() -> Datagram.of(first, quotes.memory.segment()))
                .withMessageContaining("length()");
        assertThat(quotes.cq.poll()).isEmpty();
        assertThat(trades.cq.poll()).isEmpty();
    }

    @Test
    void inlineAndGatheredFramesArriveWhole() throws Exception {
        QueuePairFixture far = receiver(udpTo(1));
        byte[] frame = Frames.buildUdpFrame(1, "the same in three ways");
        Frames.prepareSend(sender, 0, frame);

        sender.qp.post(
                new SendRequest().inline(MemorySegment.ofArray(frame)),
                new SendRequest().from(sender.memory, 0, 18).and(sender.memory, 18, frame.length - 18),
                new SendRequest().from(sender.memory, 0, 42).and(sender.memory, 42, frame.length - 42));

        assertThat(List.of(nextFrame(far), nextFrame(far), nextFrame(far))).containsOnly(frame);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theDeviceFillsInChecksumsOnlyWhenAskedAndReportsOnThem(boolean extended) throws Exception {
        CompletionQueue cq = context.createCq(
                CompletionQueueSpec.builder(8).extended(extended).build());
        QueuePairFixture far =
                new QueuePairFixture(context.allocatePd(), cq).createQueuePair(QueuePairSpec.rawPacket());
        far.qp.activate();
        far.qp.createFlow(udpTo(1).build());
        SendRequest request = Frames.prepareSend(sender, 0, Frames.buildUdpFrame(1, "checked, at an odd length"));

        for (boolean offload : new boolean[] {true, false}) {
            far.postReceive(0, 0, SLOT);
            sender.postAndWait(request.offloadChecksums(offload)).orThrow();

            Completion arrival = far.takeCompletion();
            assertThat(Frames.hasValidChecksums(frameOf(far, arrival))).isEqualTo(offload);
            assertThat(arrival.hasValidChecksums()).isEqualTo(offload);
            assertThatIllegalStateException().isThrownBy(arrival::flowTag).withMessageContaining("must ask for it");
        }
    }

    @Test
    void aVlanTagMovesToTheCompletionOnlyWhereItIsStripped() throws Exception {
        QueuePairFixture stripping = receiver(QueuePairSpec.rawPacket().stripVlan(true), udpTo(1));
        QueuePairFixture keeping = receiver(udpTo(2));

        send(Frames.insertVlanTag(Frames.buildUdpFrame(1, "stripped"), 0xA123));
        send(Frames.insertVlanTag(Frames.buildUdpFrame(2, "kept"), 0xA123));

        Completion arrival = stripping.takeCompletion();
        assertThat(frameOf(stripping, arrival)).isEqualTo(Frames.buildUdpFrame(1, "stripped"));
        assertThat(arrival.vlanTag()).isEqualTo(0xA123);
        assertThat(nextFrame(keeping)).isEqualTo(Frames.insertVlanTag(Frames.buildUdpFrame(2, "kept"), 0xA123));
    }

    private byte[] storePayload(int seed) {
        byte[] payload = new byte[2500];
        new Random(seed).nextBytes(payload);
        Frames.prepareSend(sender, 4096, payload);
        return payload;
    }

    private static void assertSegments(QueuePairFixture far, byte[] payload) throws InterruptedException {
        for (int from = 0; from < payload.length; from += 1000) {
            Completion arrival = far.takeCompletion();
            byte[] segment = frameOf(far, arrival);
            far.postReceive(arrival.id(), arrival.id() * SLOT, SLOT);
            assertThat(Arrays.copyOfRange(segment, Frames.TCP_PAYLOAD_OFFSET, segment.length))
                    .isEqualTo(Arrays.copyOfRange(payload, from, Math.min(from + 1000, payload.length)));
            assertThat(ByteBuffer.wrap(segment).getInt(Frames.TRANSPORT_OFFSET + 4))
                    .isEqualTo(1000 + from);
            assertThat(Frames.hasValidChecksums(segment)).isTrue();
        }
    }

    /** The rounds take the requests round the send ring more than once. */
    @Test
    void aTsoPayloadArrivesInSegmentsWithTheirOwnSequenceNumbersAndChecksums() throws Exception {
        QueuePairFixture far = receiver(FlowRule.builder().ethernet().ipv4().tcp());
        makeTsoSender(QueuePairSpec.rawPacket());

        for (int round = 0; round < 40; round++) {
            byte[] payload = storePayload(round);
            SendRequest request = round % 3 == 0 ? tso(700).and(sender.memory, 4796, 1800) : tso(2500);

            assertThat(sender.postAndWait(request).orThrow().operation()).isEqualTo(Operation.TSO);
            assertSegments(far, payload);
        }
    }

    /** A queue pair never uses mlx5's builders, so this calls them as it would another provider's. */
    @Test
    @Needs(Capability.MLX5_MODEL)
    void theTsoBuilderSendsTheSameSegments() throws Exception {
        QueuePairFixture far = receiver(FlowRule.builder().ethernet().ipv4().tcp());
        makeTsoSender(QueuePairSpec.rawPacket().extended(Operation.SEND, Operation.TSO));
        byte[] payload = storePayload(1);
        ExtendedPost builders = new ExtendedPost(
                sender.qp.node.fabric.backend,
                Provider.OTHER,
                sender.qp.unsafeNativeHandle().address(),
                QueuePairType.RAW_PACKET.code,
                1 << Opcodes.TSO);
        sender.postAndWait(tso(payload.length)).orThrow();
        assertSegments(far, payload);

        // The slot still holds that request.
        assertThat(builders.post(sender.qp.node.sends.firstSlot)).isZero();

        assertThat(sender.takeCompletion().orThrow().operation()).isEqualTo(Operation.TSO);
        assertSegments(far, payload);
    }

    @Test
    void badTsoRequestsAreRefused() {
        int limit = context.attributes().maxTsoBytes();
        MemoryRegion large = sender.pd.allocate(limit + 1L);
        assertRefused(tso(10), "at most 0", "raise tsoHeaderBytes");
        makeTsoSender(QueuePairSpec.rawPacket());

        assertRefused(withHeaders(tso(10), 83), "83 bytes", "at most 82");
        assertRefused(withHeaders(tso(10), 53), "headers is 53");
        assertRefused(tso(0), "payload is 0");
        assertRefused(tso(1).from(large), "payload is " + (limit + 1), "" + limit);
        assertRefused(tso(1).inline(QueuePairFixture.encodeText("x")), "cannot be inline");
        assertThat(sender.cq.poll()).isEmpty();
    }

    @Test
    @Needs(Capability.MLX5_MODEL)
    void requestsThatWouldLetTsoHeadersWrapRoundTheRingAreRefused() {
        makeTsoSender(QueuePairSpec.rawPacket());

        assertRefused(
                Frames.prepareSend(sender, 0, Frames.buildUdpFrame(1, "plain")), "only tso", "without tsoHeaderBytes");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sender.pd.createQueuePair(QueuePairSpec.rawPacket()
                        .completionQueue(sender.cq)
                        .tsoHeaderBytes(83)
                        .build()))
                .withMessageContainingAll("tsoHeaderBytes is 83", "at most 82");
        assertRefused(withHeaders(tso(10), 67).and(sender.memory, 0, 1), "67 bytes of headers and 2 SGEs");
        assertRefused(tso(10).and(sender.memory, 0, 1).and(sender.memory, 0, 1), "54 bytes of headers and 3 SGEs");
    }

    @Test
    void whatARawQueuePairLacksIsRefusedAndItStaysUsable() throws Exception {
        QueuePairFixture far = receiver(udpTo(1));
        SendRequest frame = Frames.prepareSend(sender, 0, Frames.buildUdpFrame(1, "still works"));

        assertRefused(new SendRequest().write(far.memory.remote(), 0), "cannot do write");
        assertRefused(new SendRequest().sendWithImmediate(1), "cannot do sendWithImmediate");
        assertRefused(new SendRequest().toSrq(1), "toSrq()");
        assertRefused(new SendRequest(), "0 bytes", "at least 18");
        assertRefused(new SendRequest().from(sender.memory, 0, 14).and(sender.memory, 14, 46), "14 bytes");
        assertThatIllegalStateException().isThrownBy(sender.qp::endpoint).withMessageContaining("no endpoint");
        assertThatIllegalStateException()
                .isThrownBy(() -> sender.qp.attachMulticast(Gid.parse("224.0.0.1"), 0))
                .withMessageContaining("createFlow()");

        sender.postAndWait(frame).orThrow();
        assertThat(nextFrame(far)).isEqualTo(Frames.buildUdpFrame(1, "still works"));
    }

    /** The provider would take each of these addresses for a pointer. */
    @Test
    @Needs({Capability.IOVA, Capability.NULL_REGION})
    void aFrameMayEndButNotBeginInMemoryThatTheProcessorCannotReachByItsAddress() throws Exception {
        QueuePairFixture far = receiver(udpTo(1));
        byte[] frame = Frames.buildUdpFrame(1, "from an address of my choice");
        MemoryRegion elsewhere = sender.pd.allocateAt(0x1000, 4096);
        elsewhere.segment().copyFrom(MemorySegment.ofArray(frame));
        MemoryRegion closed = sender.pd.allocate(64);
        SendRequest fromClosed = new SendRequest().from(closed);
        closed.close();

        assertRefused(new SendRequest().from(elsewhere, 0, 60), "cannot begin in", "and()");
        assertRefused(new SendRequest().from(sender.pd.allocateNullRegion(), 0, 60), "cannot begin in");
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> sender.qp.post(fromClosed));

        sender.postAndWait(
                        Frames.prepareSend(sender, 0, Arrays.copyOf(frame, 42)).and(elsewhere, 42, frame.length - 42))
                .orThrow();
        assertThat(nextFrame(far)).isEqualTo(frame);
    }

    @Test
    void closingARegionWaitsForAPostThatMayBeReadingIt() throws Exception {
        MemoryRegion frame = sender.pd.allocate(60);
        sender.postAndWait(new SendRequest().from(frame)).orThrow();
        CountDownLatch closed = new CountDownLatch(1);
        BackgroundTask<Boolean> closing;

        // A post holds this guard while the provider copies the header.
        synchronized (sender.qp.node.sends) {
            closing = BackgroundTask.run(() -> {
                frame.close();
                closed.countDown();
            });
            assertThat(closed.await(NO_EVENT_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS))
                    .isFalse();
        }

        closing.join();
        assertThat(closed.getCount()).isZero();
    }

    @Test
    void aPooledBufferCarriesAFrame() throws Exception {
        QueuePairFixture far = receiver(udpTo(1));
        BufferPool pool = sender.pd.allocatePool(60, 2);
        pool.take();
        PooledBuffer last = pool.take();
        last.segment().copyFrom(MemorySegment.ofArray(Frames.buildUdpFrame(1, "pooled")));

        sender.postAndWait(new SendRequest().from(last)).orThrow();

        assertThat(nextFrame(far)).isEqualTo(Frames.buildUdpFrame(1, "pooled"));
    }

    @Test
    void drainingFlushesItsReceivesAndAResetMakesItNew() throws Exception {
        QueuePairFixture far = receiver(udpTo(1));
        assertThat(far.qp.attributes().state()).isEqualTo(QueuePairState.READY_TO_SEND);

        far.qp.drain(TEST_TIMEOUT);
        assertThat(far.takeCompletion().status()).isEqualTo(CompletionStatus.FLUSHED);
        far.qp.reset();
        far.qp.activate();
        far.postReceive(0, 0, SLOT);

        send(Frames.buildUdpFrame(1, "again"));
        assertThat(nextFrame(far)).isEqualTo(Frames.buildUdpFrame(1, "again"));
    }

    @Test
    @Needs(Capability.MLX5_MODEL)
    void withoutThePrivilegeTheErrorNamesIt() {
        try (ChildProcess child =
                ChildProcess.startMain(List.of("env", "VERBS4J_MODEL_NO_NET_RAW=1"), Unprivileged.class)) {
            assertThat(child.awaitSuccess().lines().filter(line -> line.contains("EPERM")))
                    .hasSize(2)
                    .allMatch(line -> line.contains("needs CAP_NET_RAW; run as root"));
        }
    }

    /** Prints the errors of making each kind of raw queue pair. */
    public static final class Unprivileged {
        private Unprivileged() {}

        public static void main(String[] arguments) {
            try (Fabric fabric = TestFabric.open()) {
                Context context = fabric.open();
                ProtectionDomain pd = context.allocatePd();
                QueuePairSpec spec = QueuePairSpec.rawPacket()
                        .completionQueue(context.createCq(8))
                        .build();
                List<Runnable> attempts = List.of(
                        () -> pd.createQueuePair(spec),
                        () -> pd.createRssQueuePair(List.of(pd.createReceiveWorkQueue(context.createCq(8), 4))));
                for (Runnable attempt : attempts) {
                    try {
                        attempt.run();
                    } catch (VerbsException e) {
                        System.out.println(e.getMessage());
                    }
                }
            }
        }
    }
}
