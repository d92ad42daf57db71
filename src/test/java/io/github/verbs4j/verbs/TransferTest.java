package io.github.verbs4j.verbs;

import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Deviation;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends, writes and reads on a reliable connection. */
class TransferTest extends ContractTest {
    private QueuePairFixture client;
    private QueuePairFixture server;

    @BeforeEach
    void connect() {
        PairFixture link = PairFixture.open(
                fabric,
                QueuePairSpec.reliable()
                        .sendDepth(15)
                        .receiveDepth(15)
                        .sendSges(3)
                        .receiveSges(3)
                        .inlineBytes(64));
        client = link.client();
        server = link.server();
    }

    @Test
    void aSendFillsThePeersReceive() throws Exception {
        server.postReceive(7, 100, 50);
        Completion sent =
                client.postAndWait(client.prepareSend(0, "hello").id(3)).orThrow();
        Completion received = server.takeCompletion().orThrow();

        assertThat(sent.id()).isEqualTo(3);
        assertThat(sent.operation()).isEqualTo(Operation.SEND);
        assertThat(received.id()).isEqualTo(7);
        assertThat(received.operation()).isEqualTo(Operation.RECEIVE);
        assertThat(received.queuePairNumber()).isEqualTo(server.qp.number());
        assertThat(received.hasImmediate()).isFalse();
        assertThat(server.readText(100, received.length())).isEqualTo("hello");
        assertThat(received).hasToString("Completion[id 7, RECEIVE of 5 bytes, QP " + server.qp.number() + "]");
    }

    @Test
    void whatIsWrittenCanBeReadBack() throws Exception {
        byte[] data = new byte[20_000];
        new Random(1).nextBytes(data);
        client.memory.segment().copyFrom(MemorySegment.ofArray(data));
        RemoteRegion remote = server.memory.remote();

        assertThat(client.postAndWait(new SendRequest().write(remote, 333).from(client.memory, 0, data.length))
                        .operation())
                .isEqualTo(Operation.WRITE);
        Completion read =
                client.postAndWait(new SendRequest().read(remote, 333).into(client.memory, 30_000, data.length));

        assertThat(read.operation()).isEqualTo(Operation.READ);
        assertThat(read.length()).isEqualTo(data.length);
        assertThat(server.memory.segment().asSlice(333, data.length).toArray(JAVA_BYTE))
                .isEqualTo(data);
        assertThat(client.memory.segment().asSlice(30_000, data.length).toArray(JAVA_BYTE))
                .isEqualTo(data);
        assertThat(server.cq.poll()).isEmpty();
    }

    @Test
    @Needs(Capability.IMMEDIATE_DATA)
    void immediateDataTravelsWithSendsAndWrites() throws Exception {
        server.postReceive(1, 0, 16);
        server.qp.post(new ReceiveRequest().id(2));
        client.postAndWait(client.prepareSend(0, "ab")
                        .sendWithImmediate(0x89ABCDEF)
                        .solicited(true))
                .orThrow();
        client.postAndWait(client.prepareSend(0, "xyz").writeWithImmediate(server.memory.remote(), 64, -2))
                .orThrow();

        assertThat(server.takeCompletion().immediate()).isEqualTo(0x89ABCDEF);
        Completion write = server.takeCompletion();
        assertThat(write.operation()).isEqualTo(Operation.RECEIVE_WRITE_IMMEDIATE);
        assertThat(write.immediate()).isEqualTo(-2);
        assertThat(write.length()).isEqualTo(3);
        assertThat(server.readText(64, 3)).isEqualTo("xyz");
    }

    @Test
    void anEmptySendNeedsNoBuffers() throws Exception {
        server.qp.post(new ReceiveRequest());
        client.postAndWait(new SendRequest()).orThrow();
        assertThat(server.takeCompletion().length()).isZero();
    }

    @Test
    void inlineBytesAreCopiedByThePost() throws Exception {
        MemorySegment heap = QueuePairFixture.encodeText("--inline");
        // A late receive makes sure that the message leaves after the bytes have changed.
        boolean late = Capability.RNR_RETRY.isPresent();
        if (!late) {
            server.postReceive(1, 0, 64);
        }
        client.qp.post(new SendRequest().inline(heap, 2, 6));
        heap.fill((byte) '?');
        if (late) {
            server.postReceive(1, 0, 64);
        }

        assertThat(server.readText(0, server.takeCompletion().length())).isEqualTo("inline");
    }

    @Test
    void listsGatherAndScatter() throws Exception {
        server.qp.post(new ReceiveRequest()
                .into(server.memory, 0, 2)
                .and(server.memory, 10, 0)
                .and(server.memory, 20, 5)
                .and(server.memory, 40, 9));
        client.prepareSend(500, "cdef");
        client.prepareSend(900, "ghi");
        client.postAndWait(
                        client.prepareSend(0, "ab").and(client.memory, 500, 4).and(client.memory, 900, 3))
                .orThrow();

        assertThat(server.takeCompletion().length()).isEqualTo(9);
        assertThat(List.of(server.readText(0, 2), server.readText(20, 5), server.readText(40, 2)))
                .containsExactly("ab", "cdefg", "hi");
    }

    @Test
    void onlySignalledRequestsOfAListComplete() throws Exception {
        SendRequest[] list = new SendRequest[10];
        for (int round = 0; round < 5; round++) {
            for (int i = 0; i < list.length; i++) {
                list[i] = client.prepareSend(i, "" + (char) ('a' + i + round))
                        .write(server.memory.remote(), i)
                        .id(i)
                        .signaled(i == 9);
            }
            client.qp.post(list);
            assertThat(client.takeCompletion().orThrow().id()).isEqualTo(9);
        }
        client.awaitPlacement();
        assertThat(server.readText(0, 10)).isEqualTo("efghijklmn");
        assertThat(client.cq.poll()).isEmpty();
    }

    @Test
    void signalAllCompletesUnsignalledRequests() throws Exception {
        PairFixture.connect(client, QueuePairSpec.reliable().signalAll(true), server, QueuePairSpec.reliable());
        SendRequest unsignalled = client.prepareSend(0, "x")
                .write(server.memory.remote(), 0)
                .signaled(false)
                .id(8);
        assertThat(client.postAndWait(unsignalled).orThrow().id()).isEqualTo(8);
    }

    @Test
    void anEmptySendQueueTakesExactlyItsDepthFromOneList() throws Exception {
        int depth = client.qp.spec().sendDepth();
        SendRequest[] list = IntStream.rangeClosed(0, depth)
                .mapToObj(i -> client.prepareSend(0, "x")
                        .write(server.memory.remote(), i)
                        .id(i))
                .toArray(SendRequest[]::new);

        assertThat(client.qp.tryPost(list, 0, list.length)).isEqualTo(depth);
        for (int i = 0; i < depth; i++) {
            assertThat(client.takeCompletion().orThrow().id()).isEqualTo(i);
        }
        client.awaitPlacement();
        assertThat(server.memory.segment().getString(0)).isEqualTo("x".repeat(depth));
    }

    @Test
    @Needs(Capability.RNR_RETRY)
    void aListThatOverfillsTheSendQueueReportsHowManyItTook() throws Exception {
        // With no receive posted, the first send holds up all the others.
        int depth = client.qp.spec().sendDepth();
        SendRequest[] list = IntStream.range(0, depth + 5)
                .mapToObj(i -> new SendRequest().id(i))
                .toArray(SendRequest[]::new);

        assertThat(client.qp.tryPost(list, 0, 4)).isEqualTo(4);
        assertThat(catchThrowableOfType(QueueFullException.class, () -> client.qp.post(list)))
                .hasMessageContaining("depth " + depth)
                .extracting(QueueFullException::accepted)
                .isEqualTo(depth - 4);
        assertThat(client.qp.tryPost(list[0])).isFalse();

        for (int i = 0; i < depth; i++) {
            server.qp.post(new ReceiveRequest());
            server.takeCompletion().orThrow();
            assertThat(client.takeCompletion().orThrow().id()).isEqualTo(i < 4 ? i : i - 4);
        }
        assertThat(client.qp.tryPost(list[0])).isTrue();
    }

    @Test
    void aFullReceiveQueueIsAResult() {
        int depth = server.qp.spec().receiveDepth();
        ReceiveRequest[] list =
                Stream.generate(ReceiveRequest::new).limit(depth + 1).toArray(ReceiveRequest[]::new);

        assertThat(server.qp.tryPost(list, 0, list.length)).isEqualTo(depth);
        assertThat(server.qp.tryPost(list[0])).isFalse();
        assertThatExceptionOfType(QueueFullException.class).isThrownBy(() -> server.qp.post(list[0]));
    }

    @Test
    void badRequestsAreRefusedAndNothingOfTheirListIsPosted() throws Exception {
        RemoteRegion remote = server.memory.remote();
        SendRequest good = client.prepareSend(0, "no").write(remote, 0);
        SendRequest manySges = new SendRequest();
        for (int i = 0; i <= client.qp.spec().sendSges(); i++) {
            manySges.and(client.memory, i, 1);
        }
        int inline = client.qp.spec().inlineBytes();
        MemoryRegion readOnly = client.pd.allocate(16);
        MemoryRegion closed = client.pd.allocate(16);
        SendRequest stale = new SendRequest().from(closed);
        closed.close();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.qp.post(good, manySges))
                .withMessageContainingAll(
                        (client.qp.spec().sendSges() + 1) + " SGEs",
                        "at most " + client.qp.spec().sendSges());
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        client.qp.post(good, new SendRequest().inline(MemorySegment.ofArray(new byte[inline + 1]))))
                .withMessageContainingAll((inline + 1) + " inline bytes", "at most " + inline);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.qp.post(
                        good, new SendRequest().read(remote, 0).inline(QueuePairFixture.encodeText("x"))))
                .withMessageContaining("cannot be inline");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.qp.post(good, new SendRequest().from(server.memory)))
                .withMessageContaining("does not belong");
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        client.qp.post(good, new SendRequest().read(remote, 0).into(readOnly)))
                .withMessageContaining("LOCAL_WRITE");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.qp.post(new ReceiveRequest().into(readOnly)))
                .withMessageContaining("LOCAL_WRITE");
        assertThatExceptionOfType(IndexOutOfBoundsException.class)
                .isThrownBy(() -> client.qp.post(
                        good,
                        new SendRequest()
                                .write(remote, QueuePairFixture.REGION_BYTES - 4)
                                .from(client.memory, 0, 5)))
                .withMessageContainingAll("5 bytes", "4 bytes");
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> client.qp.post(good, stale));

        assertThat(client.postAndWait(new SendRequest()
                                .read(remote, 0)
                                .into(client.memory, 8, 2)
                                .id(5))
                        .orThrow()
                        .id())
                .isEqualTo(5);
        assertThat(client.readText(8, 2)).isEqualTo("\0\0");
    }

    @Test
    void inlineBytesFromAClosedArenaThrow() {
        SendRequest request = new SendRequest();
        try (Arena arena = Arena.ofConfined()) {
            request.inline(arena.allocate(8));
        }
        assertThatIllegalStateException().isThrownBy(() -> client.qp.post(request));
    }

    @Test
    void aRangeOutsideItsRegionThrowsAtOnce() {
        long[][] ranges = {
            {-1, 1},
            {0, -1},
            {QueuePairFixture.REGION_BYTES, 1},
            {1, QueuePairFixture.REGION_BYTES},
            {Long.MAX_VALUE, 2},
            {2, Long.MAX_VALUE}
        };
        for (long[] range : ranges) {
            assertThatExceptionOfType(IndexOutOfBoundsException.class)
                    .isThrownBy(() -> new SendRequest().from(client.memory, range[0], range[1]))
                    .withMessageContainingAll(
                            range[1] + " bytes at offset " + range[0], QueuePairFixture.REGION_BYTES + " bytes");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"key", "range", "rights", "domain", "closed"})
    void theDeviceRefusesRemoteAccessThatWasNotGranted(String fault) throws Exception {
        MemoryRegion target = (fault.equals("domain") ? client.pd : server.pd)
                .allocate(4096, fault.equals("rights") ? REMOTE_READ : REMOTE_WRITE);
        RemoteRegion real = target.remote();
        RemoteRegion claimed = new RemoteRegion(
                real.address() + (fault.equals("range") ? 4094 : 0), 4096, real.key() ^ (fault.equals("key") ? 1 : 0));
        if (fault.equals("closed")) {
            target.close();
        }

        SendRequest write = client.prepareSend(0, "evil").write(claimed, 0).signaled(false);

        if (Capability.IWARP.isPresent()) {
            client.assertDisconnects(write);
        } else {
            Completion completion = client.postAndWait(write);
            assertThat(completion.status()).isEqualTo(CompletionStatus.REMOTE_ACCESS_ERROR);
            assertThatExceptionOfType(FailedCompletionException.class)
                    .isThrownBy(completion::orThrow)
                    .withMessageContaining("remote key");
        }
        Await.waitUntil("the queue pair has failed", () -> client.qp.state() == QueuePairState.ERROR);
        if (target.isOpen()) {
            assertThat(target.segment().toArray(JAVA_BYTE)).containsOnly(0);
        }
    }

    @Test
    void aReadThatWasNotGrantedFailsAndFetchesNothing() throws Exception {
        MemoryRegion writeOnly = server.pd.allocate(64, REMOTE_WRITE);
        writeOnly.segment().setString(0, "secret");

        Completion read =
                client.postAndWait(new SendRequest().read(writeOnly.remote(), 0).into(client.memory, 0, 6));
        assertThat(read.isSuccess()).isFalse();
        if (!Capability.IWARP.isPresent()) {
            assertThat(read.status()).isEqualTo(CompletionStatus.REMOTE_ACCESS_ERROR);
        }
        assertThat(client.readText(0, 6)).isEqualTo("\0".repeat(6));
    }

    @Test
    void aPeersViolationIsAnEventOnTheRespondersQueuePair() throws Exception {
        RemoteRegion readOnly = server.pd.allocate(64, REMOTE_READ).remote();
        client.assertRejected(client.prepareSend(0, "x").write(readOnly, 0), CompletionStatus.REMOTE_ACCESS_ERROR);
        if (!Deviation.NO_ACCESS_ERROR_EVENT.applies()) {
            // On iWARP the requester, which shares the context, can have an event too.
            AsyncEvent event;
            do {
                event = server.pd.context().pollEvent(TEST_TIMEOUT).orElseThrow();
            } while (!event.queuePair().equals(Optional.of(server.qp))
                    || event.type() == AsyncEventType.COMMUNICATION_ESTABLISHED);
            assertThat(event.type()).isEqualTo(AsyncEventType.QP_ACCESS_ERROR);
        }
    }

    /** Sends to a receive that cannot take the message, and checks what both ends report. */
    private void assertBothEndsFail(SendRequest send, CompletionStatus ofSender, CompletionStatus ofReceiver)
            throws InterruptedException {
        if (Deviation.RECEIVE_ERROR_STATUS.applies() && !Capability.IWARP.isPresent()) {
            assertThat(client.postAndWait(send).isSuccess()).isFalse();
        } else {
            client.assertRejected(send, ofSender);
        }
        Completion received = server.takeCompletion();
        assertThat(received.isSuccess()).isFalse();
        // An iWARP card may report the fault as an event, and flush the receive.
        if (!Deviation.RECEIVE_ERROR_STATUS.applies() && !Capability.IWARP.isPresent()) {
            assertThat(received.status()).isEqualTo(ofReceiver);
        }
    }

    @Test
    void aSendLongerThanTheReceiveFailsBothSides() throws Exception {
        server.postReceive(1, 0, 4);
        assertBothEndsFail(
                client.prepareSend(0, "too long"),
                CompletionStatus.REMOTE_INVALID_REQUEST,
                CompletionStatus.LOCAL_LENGTH_ERROR);
        assertThat(server.readText(4, 4)).isEqualTo("\0\0\0\0");
    }

    @Test
    void aReceiveWhoseRegionWasClosedFailsWithoutTouchingIt() throws Exception {
        MemorySegment memory = Arena.ofAuto().allocate(64);
        try (MemoryRegion region = server.pd.register(memory, LOCAL_WRITE)) {
            server.qp.post(new ReceiveRequest().into(region));
        }

        assertBothEndsFail(
                client.prepareSend(0, "late"),
                CompletionStatus.REMOTE_OPERATION_ERROR,
                CompletionStatus.LOCAL_PROTECTION_ERROR);
        assertThat(memory.toArray(JAVA_BYTE)).containsOnly(0);
    }

    @Test
    void aFailedQueuePairFlushesEveryReceiveAndHidesUndefinedFields() throws Exception {
        for (int id = 0; id < 8; id++) {
            server.postReceive(id, 0, 8);
        }
        assertThat(server.qp.drain(TEST_TIMEOUT)).isTrue();

        for (int id = 0; id < 8; id++) {
            Completion flushed = server.takeCompletion();
            String vendorError =
                    flushed.vendorError() == 0 ? "" : ", vendor error 0x%x".formatted(flushed.vendorError());
            assertThat(flushed)
                    .hasToString(
                            "Completion[id " + id + ", FLUSHED" + vendorError + ", QP " + server.qp.number() + "]");
            assertThat(flushed.hasImmediate()).isFalse();
            assertThatIllegalStateException().isThrownBy(flushed::operation);
            assertThatIllegalStateException().isThrownBy(flushed::length);
        }
    }

    @Test
    @Needs(Capability.RNR_RETRY)
    void aLateReceiveCostsTheShortRnrTimerAndNotTheConnectionManagers() throws Exception {
        Capability.QUEUE_PAIR_QUERY.assume();
        assertThat(List.of(client, server))
                .allSatisfy(
                        side -> assertThat(side.qp.attributes().minRnrTimer()).isEqualTo(Duration.ofNanos(640_000)));
        client.qp.post(client.prepareSend(0, "early"));
        assertThat(client.cq.poll(Duration.ofMillis(10))).isEmpty();
        server.postReceive(1, 0, 8);

        assertThat(client.takeCompletion().isSuccess()).isTrue();
        assertThat(server.readText(0, server.takeCompletion().length())).isEqualTo("early");
    }

    @Test
    @Needs(Capability.IWARP)
    void aSendThatFindsNoReceiveEndsAnIwarpConnection() throws Exception {
        client.assertDisconnects(client.prepareSend(0, "early"));
    }

    /** A queue keeps its slots linked from one post to the next. */
    @Test
    void listsOfChangingLengthsAndKindsPostExactlyTheirOwnRequests() throws Exception {
        RemoteRegion remote = server.memory.remote();
        SendRequest[] list = Stream.generate(SendRequest::new).limit(9).toArray(SendRequest[]::new);
        Random random = new Random(7);
        client.prepareSend(0, "abcdefgh");
        long id = 0;
        for (int round = 0; round < 200; round++) {
            int count = random.nextInt(list.length + 1);
            for (int i = 0; i < count; i++) {
                SendRequest request = list[i].id(id + i).write(remote, 100 + 8 * i);
                switch (random.nextInt(6)) {
                    case 0 -> request.inline(QueuePairFixture.encodeText("abcdefgh"));
                    case 1 -> request.from(client.memory, 0, 3).and(client.memory, 3, 5);
                    default -> request.from(client.memory, 0, 8);
                }
            }
            server.memory.segment().asSlice(100).fill((byte) 0);
            assertThat(count == 1 ? (client.qp.tryPost(list[0]) ? 1 : 0) : client.qp.tryPost(list, 0, count))
                    .isEqualTo(count);
            for (int i = 0; i < count; i++) {
                assertThat(client.takeCompletion().orThrow().id()).isEqualTo(id++);
            }
            client.awaitPlacement();
            assertThat(server.memory.segment().getString(100)).isEqualTo("abcdefgh".repeat(count));
        }
        assertThat(client.cq.poll(NO_EVENT_TIMEOUT)).isEmpty();
    }

    @Test
    void aBufferGivenForTheWrongDirectionIsRefused() {
        RemoteRegion remote = server.memory.remote();
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> client.qp.post(new SendRequest().write(remote, 0).into(client.memory)))
                .withMessageContaining("from()");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.qp.post(new SendRequest().into(client.memory)))
                .withMessageContaining("ReceiveRequest");
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        client.qp.post(new SendRequest().from(client.memory).read(remote, 0)))
                .withMessageContaining("into()");
    }
}
