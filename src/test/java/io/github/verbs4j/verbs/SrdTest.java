package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing here relies on the order in which requests arrive or complete. */
@Needs(Capability.SRD)
class SrdTest extends ContractTest {
    private Context context;
    private QueuePairFixture near;
    private QueuePairFixture far;
    private AddressHandle route;

    @BeforeEach
    void open() {
        context = fabric.open();
        near = active(
                new QueuePairFixture(context.allocatePd(), context.createCq(512)), QueuePairSpec.reliableDatagram());
        far = active(
                new QueuePairFixture(context.allocatePd(), context.createCq(512)), QueuePairSpec.reliableDatagram());
        route = near.pd.createAh(near.qp.addressOf(far.qp.endpoint()));
        // EFA answers a read or a write only if it has a way back.
        far.pd.createAh(far.qp.addressOf(near.qp.endpoint()));
    }

    private static QueuePairFixture active(QueuePairFixture side, QueuePairSpec.Builder spec) {
        side.createQueuePair(spec.inlineBytes(32).sendSges(2)).qp.activate();
        return side;
    }

    private SendRequest toFar(SendRequest request) {
        return request.to(route, far.qp.endpoint());
    }

    private static byte[] fill(QueuePairFixture side, long offset, int length) {
        byte[] bytes = new byte[length];
        new Random(31 * offset + length).nextBytes(bytes);
        MemorySegment.copy(bytes, 0, side.memory.segment(), JAVA_BYTE, offset, length);
        return bytes;
    }

    private static byte[] bytesAt(QueuePairFixture side, long offset, long length) {
        return side.memory.segment().asSlice(offset, length).toArray(JAVA_BYTE);
    }

    private static List<Completion> take(QueuePairFixture side, int count) throws InterruptedException {
        List<Completion> taken = new ArrayList<>();
        while (taken.size() < count) {
            taken.add(side.takeCompletion().orThrow());
        }
        return taken;
    }

    private void assertRefused(SendRequest request, String... words) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> near.qp.post(request))
                .withMessageContainingAll(words);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void everyMessageOfAListArrivesOnceWithItsBytesAndNoHeader(boolean extended) throws Exception {
        if (extended) {
            active(near, QueuePairSpec.reliableDatagram().extended(Operation.SEND));
        }
        int count = 16;
        List<byte[]> sent = new ArrayList<>();
        SendRequest[] list = new SendRequest[count];
        for (int i = 0; i < count; i++) {
            sent.add(fill(near, 4096L * i, 1 + 273 * i));
            far.postReceive(i, 4096L * i, 4096);
            list[i] = toFar(new SendRequest().id(i).sendWithImmediate(i).from(near.memory, 4096L * i, 1 + 273 * i));
        }

        near.qp.post(list);

        List<Integer> all = IntStream.range(0, count).boxed().toList();
        assertThat(take(near, count)).map(each -> (int) each.id()).containsExactlyInAnyOrderElementsOf(all);
        List<Completion> arrivals = take(far, count);
        assertThat(arrivals).map(Completion::immediate).containsExactlyInAnyOrderElementsOf(all);
        assertThat(arrivals).allSatisfy(arrival -> {
            assertThat(bytesAt(far, 4096 * arrival.id(), arrival.length())).isEqualTo(sent.get(arrival.immediate()));
            assertThat(arrival.sourceQueuePairNumber()).isEqualTo(near.qp.number());
            assertThat(arrival.hasRouteHeader()).isFalse();
        });
    }

    @Test
    void oneQueuePairSendsInlineAndGatheredBytesToTwoPeers() throws Exception {
        QueuePairFixture other = active(
                new QueuePairFixture(context.allocatePd(), context.createCq(512)), QueuePairSpec.reliableDatagram());
        far.postReceive(1, 0, 100);
        other.postReceive(1, 0, 100);
        near.prepareSend(50, "ered");

        near.qp.post(
                toFar(new SendRequest().inline(QueuePairFixture.encodeText("inline"))),
                near.prepareSend(0, "gath")
                        .and(near.memory, 50, 4)
                        .to(route, other.qp.number(), Endpoint.DEFAULT_QKEY));

        take(near, 2);
        assertThat(far.readText(0, far.takeCompletion().orThrow().length())).isEqualTo("inline");
        assertThat(other.readText(0, other.takeCompletion().orThrow().length())).isEqualTo("gathered");
    }

    @Test
    @Needs(Capability.SRD_READ)
    void aReadFetchesMoreThanAMessageCouldCarry() throws Exception {
        byte[] expected = fill(far, 100, 60_000);

        Completion done = near.postAndWait(
                toFar(new SendRequest().id(7).read(far.memory.remote(), 100).into(near.memory, 8, expected.length)));

        assertThat(done.orThrow().id()).isEqualTo(7);
        assertThat(done.length()).isZero();
        assertThat(bytesAt(near, 8, expected.length)).isEqualTo(expected);
        assertThat(bytesAt(near, 8 + expected.length, 8)).containsOnly(0);
    }

    @Test
    @Needs(Capability.SRD_WRITE)
    void aWriteLandsAndOneWithImmediateDataUsesUpAReceive() throws Exception {
        byte[] plain = fill(near, 0, 40_000);
        byte[] announced = fill(near, 40_000, 20_000);
        RemoteRegion target = far.memory.remote();
        far.qp.post(new ReceiveRequest().id(5));

        near.qp.post(
                toFar(new SendRequest().write(target, 16).from(near.memory, 0, plain.length)),
                toFar(new SendRequest()
                        .writeWithImmediate(target, 41_000, 0xCAFE)
                        .from(near.memory, 40_000, announced.length)));

        assertThat(take(near, 2)).map(Completion::operation).containsOnly(Operation.WRITE);
        Completion notice = far.takeCompletion().orThrow();
        assertThat(notice.id()).isEqualTo(5);
        assertThat(notice.operation()).isEqualTo(Operation.RECEIVE_WRITE_IMMEDIATE);
        assertThat(notice.immediate()).isEqualTo(0xCAFE);
        assertThat(notice.length()).isEqualTo(announced.length);
        assertThat(bytesAt(far, 16, plain.length)).isEqualTo(plain);
        assertThat(bytesAt(far, 41_000, announced.length)).isEqualTo(announced);
    }

    @Test
    @Needs(Capability.SRD_READ)
    void sendsAndReadsShareAListAndAReusedRequest() throws Exception {
        far.prepareSend(1000, "fetched");
        far.postReceive(1, 0, 100);
        SendRequest reused =
                toFar(new SendRequest().read(far.memory.remote(), 1000).into(near.memory, 500, 7));

        near.qp.post(toFar(near.prepareSend(0, "first")), reused);
        take(near, 2);
        assertThat(far.readText(0, far.takeCompletion().orThrow().length())).isEqualTo("first");

        far.postReceive(2, 0, 100);
        near.postAndWait(reused.send().from(near.memory, 500, 7)).orThrow();
        assertThat(far.readText(0, far.takeCompletion().orThrow().length())).isEqualTo("fetched");
    }

    @Test
    @Needs(Capability.SRD_READ)
    void aReadOfAClosedRegionFails() throws Exception {
        RemoteRegion gone = far.memory.remote();
        far.memory.close();

        Completion done = near.postAndWait(toFar(new SendRequest().read(gone, 0).into(near.memory, 0, 8)));

        // An older libefa has no status for the device's code of a bad remote address, which is 7.
        boolean untranslated = Capability.EFA_MODEL.isPresent() && done.status() == CompletionStatus.GENERAL_ERROR;
        assertThat(untranslated ? done.vendorError() : done.status())
                .isEqualTo(untranslated ? 7 : CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    @Test
    void whatSrdLacksIsRefusedAndTheQueueStaysUsable() throws Exception {
        RemoteRegion target = far.memory.remote();
        long limit = Math.min(TestFabric.getPort(context).maxMessageBytes(), 0xFFFF);
        AddressHandle closed = near.pd.createAh(route.address());
        closed.close();

        assertRefused(new SendRequest(), "needs a destination");
        assertRefused(toFar(new SendRequest().from(near.memory, 0, limit + 1)), limit + 1 + " bytes", "of " + limit);
        assertRefused(
                toFar(new SendRequest().fetchAndAdd(target, 0, 1)),
                "cannot do fetchAndAdd",
                "a send that asks the peer");
        assertRefused(toFar(new SendRequest().flush(target, FlushPlacement.GLOBAL)), "cannot do flush");
        assertRefused(toFar(new SendRequest().tso(QueuePairFixture.encodeText("h"), 1)), "cannot do tso", "raw packet");
        assertRefused(toFar(new SendRequest().offloadChecksums(true)), "offloadChecksums()");
        assertRefused(toFar(new SendRequest().signaled(false)), "only signalled");
        assertRefused(toFar(new SendRequest().fence(true)), "no fence");
        assertRefused(toFar(new SendRequest().solicited(true)), "no solicited");
        assertThatExceptionOfType(ClosedResourceException.class)
                .isThrownBy(() -> near.qp.post(new SendRequest().to(closed, far.qp.number(), Endpoint.DEFAULT_QKEY)));
        assertThatIllegalStateException()
                .isThrownBy(() -> near.qp.attachMulticast(Gid.parse("224.0.0.1"), 0))
                .withMessageContaining("use a UD queue pair");

        byte[] longest = fill(near, 0, (int) limit);
        far.postReceive(1, 0, limit);
        near.postAndWait(toFar(new SendRequest().from(near.memory, 0, limit))).orThrow();
        assertThat(bytesAt(far, 0, far.takeCompletion().orThrow().length())).isEqualTo(longest);
    }

    @Test
    @Needs(Capability.SRD_WRITE)
    void anInlineWriteIsRefused() {
        assertRefused(
                toFar(new SendRequest().write(far.memory.remote(), 0).inline(QueuePairFixture.encodeText("x"))),
                "inline bytes only in a send");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aMessageIsNotTakenForAUdDatagram(boolean sharesQueueWithUd) throws Exception {
        if (sharesQueueWithUd) {
            far.pd.createQueuePair(
                    QueuePairSpec.datagram().completionQueue(far.cq).build());
        }
        far.postReceive(1, 0, 200);
        near.postAndWait(toFar(new SendRequest().from(near.memory, 0, 100))).orThrow();
        Completion arrival = far.takeCompletion();

        assertThat(arrival.length()).isEqualTo(100);
        assertThatIllegalStateException().isThrownBy(arrival::datagramLength).withMessageContaining("length()");
        assertThatIllegalStateException()
                .isThrownBy(() -> context.replyAddress(Datagram.of(arrival, far.memory.segment()), 1))
                .withMessageContaining("only UD");
    }

    @Test
    @Needs(Capability.SRD_READ)
    void anEmptyReadOrWriteIsRefusedAndAnEmptySendIsNot() throws Exception {
        RemoteRegion target = far.memory.remote();
        SendRequest read = toFar(new SendRequest().read(target, 0).into(near.memory, 0, 1));
        near.postAndWait(read).orThrow();

        assertRefused(read.into(near.memory, 0, 0), "read has 0 bytes", "sendWithImmediate");
        assertRefused(read.empty(), "read has 0 bytes");
        if (Capability.SRD_WRITE.isPresent()) {
            assertRefused(toFar(new SendRequest().writeWithImmediate(target, 0, 1)), "has 0 bytes");
        }
        far.postReceive(1, 0, 8);
        near.postAndWait(toFar(new SendRequest().sendWithImmediate(5))).orThrow();
        assertThat(far.takeCompletion().immediate()).isEqualTo(5);
    }

    @Test
    @Needs(Capability.EFA_MODEL)
    void whatOnlyEfaRefusesNamesARemedyThatWorksThere() throws Exception {
        assertRefused(new SendRequest().to(route, 0x10000 + far.qp.number(), Endpoint.DEFAULT_QKEY), "at most 65535");
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> near.pd.allocate(64, Access.REMOTE_ATOMIC))
                .withMessageContaining("leave out REMOTE_ATOMIC");

        near.qp.drain(TEST_TIMEOUT);
        assertThatIllegalStateException()
                .isThrownBy(() -> near.qp.post(toFar(new SendRequest())))
                .withMessageContaining("close it and make a new one");
        assertThatIllegalStateException()
                .isThrownBy(() -> near.postReceive(1, 0, 8))
                .withMessageContaining("replace a drained one");

        active(near, QueuePairSpec.datagram());
        assertRefused(new SendRequest().read(far.memory.remote(), 0), "use an SRD queue pair");
    }

    @Test
    void itHasNoPeerAndSendsOnceActivated() throws Exception {
        assertThat(near.qp.state()).isEqualTo(QueuePairState.READY_TO_SEND);
        assertThat(near.qp.attributes().qkey()).isEqualTo(Endpoint.DEFAULT_QKEY);
        near.createQueuePair(near.qp.spec().toBuilder());
        assertThatIllegalStateException()
                .isThrownBy(() -> near.qp.post(toFar(new SendRequest())))
                .withMessageContaining("not ready to send");
        assertThatIllegalStateException()
                .isThrownBy(() -> near.qp.connect(far.qp.endpoint()))
                .withMessageContaining("call activate()");

        near.qp.activate();

        far.postReceive(1, 0, 100);
        near.postAndWait(toFar(near.prepareSend(0, "again"))).orThrow();
        assertThat(far.readText(0, far.takeCompletion().orThrow().length())).isEqualTo("again");
    }

    @Test
    void completionsThatAClosedQueuePairLeftAreNotCreditedToTheNext() throws Exception {
        QueuePair bystander = near.qp;
        for (int round = 0; round < 3; round++) {
            active(near, QueuePairSpec.reliableDatagram());
            far.postReceive(1, 0, 100);
            far.postReceive(2, 100, 100);
            near.qp.post(toFar(near.prepareSend(0, "left").id(100)));
            bystander.post(toFar(near.prepareSend(0, "left").id(200)));
            take(far, 2);
            near.qp.close();

            active(near, QueuePairSpec.reliableDatagram());
            far.postReceive(3, 0, 100);
            near.qp.post(toFar(near.prepareSend(0, "next").id(300)));

            assertThat(far.readText(0, far.takeCompletion().orThrow().length())).isEqualTo("next");
            List<Long> ids = new ArrayList<>();
            while (!ids.containsAll(List.of(200L, 300L))) {
                ids.add(near.takeCompletion().orThrow().id());
            }
            // Some devices keep a closed queue pair's completions, and some drop them.
            assertThat(ids).doesNotHaveDuplicates().isSubsetOf(100L, 200L, 300L);
            near.qp.close();
        }
    }

    @Test
    void anActiveQueuePairRefusesAResetAndGoesOn() throws Exception {
        far.postReceive(1, 0, 100);
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(far.qp::reset)
                .withMessageContaining("close it and make a new one");

        near.postAndWait(toFar(near.prepareSend(0, "after"))).orThrow();
        assertThat(far.takeCompletion().orThrow().id()).isEqualTo(1);
    }

    @Test
    void withNoRnrRetriesASendThatFindsNoReceiveFails() throws Exception {
        near.createQueuePair(near.qp.spec().toBuilder());
        near.qp.modify(QueuePairAttributes.toInit(near.qp).build());
        near.qp.modify(QueuePairAttributes.builder()
                .state(QueuePairState.READY_TO_RECEIVE)
                .build());
        near.qp.modify(QueuePairAttributes.toReadyToSend(near.qp).rnrRetry(0).build());

        assertThat(near.postAndWait(toFar(near.prepareSend(0, "early"))).status())
                .isEqualTo(CompletionStatus.RNR_RETRY_EXCEEDED);
    }
}
