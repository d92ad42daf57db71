package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.INFINIBAND_HANDSHAKE;
import static io.github.verbs4j.testing.Capability.ISOLATED_NETWORK;
import static io.github.verbs4j.testing.Capability.MULTICAST;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Test;

@Needs({INFINIBAND_HANDSHAKE, Capability.UD})
class DatagramServiceTest extends ContractTest {
    private static QueuePairFixture addQueuePair(CmId id) {
        QueuePairFixture side = new QueuePairFixture(id.context());
        side.qp = id.createQueuePair(
                side.pd, QueuePairSpec.datagram().completionQueue(side.cq).build());
        side.postReceive(1, 0, 100);
        return side;
    }

    private static void send(QueuePairFixture from, Destination to, String text) throws InterruptedException {
        from.postAndWait(
                        from.prepareSend(200, text).to(from.pd.createAh(to.address()), to.queuePairNumber(), to.qkey()))
                .orThrow();
    }

    private static Datagram take(QueuePairFixture side) throws InterruptedException {
        return Datagram.of(side.takeCompletion(), side.memory.segment());
    }

    private Listener listen() {
        return Listener.listen(CmId.create(fabric, PortSpace.UDP).bind(CmEvents.getEphemeralAddress()), 4);
    }

    private Connector resolve(InetSocketAddress service) throws InterruptedException {
        return Connector.resolve(CmId.create(fabric, PortSpace.UDP), service, TEST_TIMEOUT);
    }

    @Test
    void aServiceIsResolvedAndAnswersThroughAnAddressFromTheCompletion() throws Exception {
        EventChannel channel = EventChannel.open(fabric);
        CmId service = CmId.create(channel, PortSpace.UDP)
                .bind(CmEvents.getEphemeralAddress())
                .listen(4);
        CmId id = CmEvents.resolveRoute(
                CmId.create(channel, PortSpace.UDP), service.localAddress().orElseThrow());
        QueuePairFixture client = addQueuePair(id);
        id.connect(ConnParam.builder().privateData(new byte[] {7}).build());
        CmEvent.ConnectRequested request = CmEvents.takeEvent(channel, CmEvent.ConnectRequested.class);
        QueuePairFixture server = addQueuePair(request.id());
        request.id().accept(ConnParam.builder().privateData(new byte[] {9}).build());
        Destination destination =
                CmEvents.takeEvent(channel, CmEvent.ServiceResolved.class).destination();

        assertThat(request.param().privateData()).startsWith(7).hasSize(180);
        assertThat(destination.privateData()).startsWith(9).hasSize(136);
        send(client, destination, "question");
        Datagram question = take(server);
        assertThat(QueuePairFixture.readText(question.payload())).isEqualTo("question");
        AddressHandle back = server.pd.createAh(
                request.id().context().replyAddress(question, request.id().devicePort()));
        server.postAndWait(server.prepareSend(200, "answer")
                        .to(back, question.completion().sourceQueuePairNumber(), destination.qkey()))
                .orThrow();
        assertThat(QueuePairFixture.readText(take(client).payload())).isEqualTo("answer");
    }

    @Test
    void aBlockingLookUpFindsAQueuePairOfTheServersOwn() throws Exception {
        Listener listener = listen();
        QueuePairFixture server =
                new QueuePairFixture(listener.context().orElseThrow()).createQueuePair(QueuePairSpec.datagram());
        server.qp.activate();
        server.postReceive(1, 0, 100);
        Connector connector = resolve(listener.localAddress());
        assertThatIllegalStateException().isThrownBy(connector::connect).withMessageContaining("lookUp");
        BackgroundTask<Destination> lookUp =
                BackgroundTask.call(() -> connector.lookUp(ConnParam.DEFAULTS, TEST_TIMEOUT));

        try (ConnectRequest request = listener.take()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> request.answer(ConnParam.builder()
                            .qpNum(1)
                            .privateData(new byte[137])
                            .build()))
                    .withMessageContaining("at most 136");
            request.answer(ConnParam.builder().qpNum(server.qp.number()).build());
        }

        Destination destination = lookUp.join();
        send(addQueuePair(connector.id()), destination, "found");
        assertThat(QueuePairFixture.readText(take(server).payload())).isEqualTo("found");
    }

    @Test
    void aLookUpIsRejectedOrFindsNobody() throws Exception {
        Listener listener = listen();
        BackgroundTask<Destination> rejected =
                BackgroundTask.call(() -> resolve(listener.localAddress()).lookUp(ConnParam.DEFAULTS, TEST_TIMEOUT));
        listener.take().reject(new byte[] {5});
        ConnectionException refusal = catchThrowableOfType(ConnectionException.class, rejected::join);
        assertThat(refusal.reason()).isEqualTo(ConnectionException.Reason.REJECTED);
        assertThat(refusal.privateData()).startsWith(5);

        listener.close();
        assertThat(catchThrowableOfType(
                                ConnectionException.class,
                                () -> resolve(listener.localAddress()).lookUp(ConnParam.DEFAULTS, TEST_TIMEOUT))
                        .reason())
                .isEqualTo(ConnectionException.Reason.NO_LISTENER);
    }

    @Test
    @Needs({MULTICAST, ISOLATED_NETWORK})
    void membersHearAGroupUntilTheyLeaveAndASendOnlyMemberNever() throws Exception {

        InetAddress group = InetAddress.ofLiteral("239.1.2.3");
        EventChannel channel = EventChannel.open(fabric);
        CmId leaving = CmId.create(channel, PortSpace.UDP).bind(CmEvents.getEphemeralAddress());
        CmId staying = CmId.create(fabric, PortSpace.UDP).bind(CmEvents.getEphemeralAddress());
        CmId sending = CmId.create(fabric, PortSpace.UDP).bind(CmEvents.getEphemeralAddress());
        QueuePairFixture left = addQueuePair(leaving);
        QueuePairFixture stayed = addQueuePair(staying);
        QueuePairFixture sender = addQueuePair(sending);
        leaving.join(group, Membership.FULL);
        CmEvent.MulticastJoined joined = CmEvents.takeEvent(channel, CmEvent.MulticastJoined.class);
        staying.join(group, Membership.FULL).awaitJoin(group, TEST_TIMEOUT);
        Destination destination = sending.join(group, Membership.SEND_ONLY).awaitJoin(group, TEST_TIMEOUT);

        assertThat(joined.group()).isEqualTo(group);
        assertThat(joined.destination().queuePairNumber()).isEqualTo(QueuePair.MULTICAST_NUMBER);
        send(sender, destination, "to all");
        assertThat(List.of(take(left), take(stayed)))
                .allSatisfy(datagram -> assertThat(QueuePairFixture.readText(datagram.payload()))
                        .isEqualTo("to all"));
        leaving.leave(group);
        left.postReceive(2, 0, 100);
        stayed.postReceive(2, 0, 100);
        send(sender, destination, "again");
        assertThat(stayed.takeCompletion().orThrow().id()).isEqualTo(2);
        assertThat(left.cq.poll(NO_EVENT_TIMEOUT)).isEmpty();
        assertThat(sender.cq.poll()).isEmpty();

        stayed.qp.close();
        assertThat(countObjects("qp")).isEqualTo(2);
        assertThatIllegalStateException().isThrownBy(() -> leaving.leave(group)).withMessageContaining("not joined");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> leaving.join(TestFabric.getIpv4Address(), Membership.FULL))
                .withMessageContaining("not a multicast");
    }
}
