package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

@Needs(Capability.UD)
class DatagramTest extends ContractTest {
    private Context context;
    private int defaultPort;
    private QueuePairFixture sender;
    private QueuePairFixture receiver;

    @BeforeEach
    void open() {
        context = fabric.open();
        defaultPort = TestFabric.getPort(context).number();
        sender = active(new QueuePairFixture(context), defaultPort);
        receiver = active(new QueuePairFixture(context), defaultPort);
    }

    private static QueuePairFixture active(QueuePairFixture side, int port) {
        side.createQueuePair(QueuePairSpec.datagram().port(port).inlineBytes(32))
                .qp
                .activate();
        return side;
    }

    private static SendRequest to(SendRequest request, AddressHandle handle, QueuePairFixture target) {
        return request.to(handle, target.qp.number(), Endpoint.DEFAULT_QKEY);
    }

    private AddressHandle handleFor(QueuePairFixture target) {
        return sender.pd.createAh(sender.qp.addressOf(target.qp.endpoint()));
    }

    private boolean isEfa() {
        return context.device().transport() == Transport.UNSPECIFIED;
    }

    private AddressVector addressOfSender(Datagram datagram, PortAttributes port) {
        if (!isEfa()) {
            return context.replyAddress(datagram, port.number());
        }
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> context.replyAddress(datagram, port.number()))
                .withMessageContaining("endpoint()");
        return receiver.qp.addressOf(sender.qp.endpoint());
    }

    private static Datagram take(QueuePairFixture side) throws InterruptedException {
        return Datagram.of(side.takeCompletion(), side.memory.segment());
    }

    @Test
    void aDatagramIsAnsweredThroughAnAddressFromItsCompletionOnEveryPort() throws Exception {
        for (PortAttributes port : TestFabric.getPorts(context)) {
            active(sender, port.number()).postReceive(1, 0, 100);
            active(receiver, port.number()).postReceive(1, 0, 100);
            sender.postAndWait(to(sender.prepareSend(200, "ping"), handleFor(receiver), receiver))
                    .orThrow();

            Datagram request = take(receiver);
            assertThat(QueuePairFixture.readText(request.payload())).isEqualTo("ping");
            assertThat(request.completion().datagramLength()).isEqualTo(4);
            assertThat(request.completion().length()).isEqualTo(44);
            assertThat(request.header().isPresent()).isEqualTo(port.requiresGid());
            AddressHandle back = receiver.pd.createAh(addressOfSender(request, port));
            receiver.postAndWait(receiver.prepareSend(200, "pong")
                            .to(back, request.completion().sourceQueuePairNumber(), Endpoint.DEFAULT_QKEY))
                    .orThrow();
            assertThat(QueuePairFixture.readText(take(sender).payload())).isEqualTo("pong");
        }
    }

    @Test
    @Needs(Capability.IPV6_GID)
    void anIpv6RouteReachesTheHeader() throws Exception {
        Gid gid = TestFabric.findGid(context, Inet6Address.class).orElseThrow().gid();
        receiver.postReceive(1, 0, 100);
        sender.postAndWait(to(
                        sender.prepareSend(200, "v6"),
                        sender.pd.createAh(AddressVector.builder()
                                .port(defaultPort)
                                .gid(gid)
                                .hopLimit(9)
                                .trafficClass(0x20)
                                .flowLabel(0x12345)
                                .build()),
                        receiver))
                .orThrow();

        AddressVector back = context.replyAddress(take(receiver), defaultPort);
        assertThat(back.gid()).contains(gid);
        // On RoCE the kernel replaces the hop limit with its route's.
        assertThat(back.hopLimit()).isIn(9, 64);
        assertThat(back.trafficClass()).isEqualTo(0x20);
    }

    @Test
    void handlesAreCachedByAddressAndReplacedWhenThePeerMoves() throws Exception {
        Map<AddressVector, AddressHandle> cache = new HashMap<>();
        for (PortAttributes port : TestFabric.getPorts(context)) {
            active(sender, port.number());
            active(receiver, port.number());
            for (int round = 0; round < 8; round++) {
                int level = round % 2;
                int pathBits = (round / 2) % (1 << port.lidMaskBits());
                AddressVector address = sender.qp.addressOf(receiver.qp.endpoint()).toBuilder()
                        .serviceLevel(level)
                        .sourcePathBits(pathBits)
                        .build();
                receiver.postReceive(round, 0, 100);
                sender.postAndWait(to(
                                sender.prepareSend(0, "hop"),
                                cache.computeIfAbsent(address, sender.pd::createAh),
                                receiver))
                        .orThrow();
                Completion arrival = receiver.takeCompletion().orThrow();
                if (port.linkLayer() == LinkLayer.INFINIBAND) {
                    assertThat(arrival.serviceLevel()).isEqualTo(level);
                    assertThat(arrival.sourceLid()).isEqualTo(port.lid() + pathBits);
                }
            }
            assertThat(cache).hasSize(Math.min(8, 2 << port.lidMaskBits()));
            cache.values().forEach(AddressHandle::close);
            cache.clear();
        }
    }

    @Test
    @Needs(Capability.IPV4_GID)
    void aFailedHandlePrintsItsAttributes() {
        int unused = IntStream.range(0, context.port(defaultPort).gidTableLength())
                .filter(index -> context.gid(defaultPort, index).isEmpty())
                .findFirst()
                .orElseThrow();
        AddressVector unusedSource = AddressVector.builder()
                .port(defaultPort)
                .gid(TestFabric.findGid(context, Inet4Address.class)
                        .orElseThrow()
                        .gid())
                .sourceGidIndex(unused)
                .serviceLevel(3)
                .build();
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> sender.pd.createAh(unusedSource))
                .withMessageContainingAll("ibv_create_ah", "sourceGidIndex " + unused, "serviceLevel 3");
    }

    @Test
    void onlyAnInfinibandPortHasASubnetManagerToAddress() {
        assertThat(TestFabric.getPorts(context)).allSatisfy(port -> {
            Optional<AddressHandle> handle = port.subnetManager().map(sender.pd::createAh);
            assertThat(handle.isPresent()).isEqualTo(port.linkLayer() == LinkLayer.INFINIBAND);
            handle.ifPresent(found -> assertThat(
                            List.of(found.address().lid(), found.address().port()))
                    .containsExactly(port.subnetManagerLid(), port.number()));
        });
    }

    @Test
    void oneListOfInlineSendsRotatesOverQueuePairsAndHandles() throws Exception {
        List<QueuePairFixture> targets = List.of(receiver, active(new QueuePairFixture(context), defaultPort));
        List<AddressHandle> handles = targets.stream().map(this::handleFor).toList();
        List<QueuePair> queuePairs = List.of(sender.qp, active(sender, defaultPort).qp);
        SendRequest[] list = Stream.generate(SendRequest::new).limit(8).toArray(SendRequest[]::new);
        for (int round = 0; round < 4; round++) {
            for (int i = 0; i < list.length; i++) {
                targets.get(i % 2).postReceive(i, 64L * i, 64);
                to(list[i], handles.get(i % 2), targets.get(i % 2))
                        .sendWithImmediate(round * 8 + i)
                        .inline(QueuePairFixture.encodeText("m" + i))
                        .signaled(i == 7 || isEfa());
            }
            queuePairs.get(round % 2).post(list);
            for (int signalled = isEfa() ? list.length : 1; signalled > 0; signalled--) {
                assertThat(sender.takeCompletion().orThrow().queuePairNumber())
                        .isEqualTo(queuePairs.get(round % 2).number());
            }
            for (int i = 0; i < list.length; i++) {
                QueuePairFixture target = targets.get(i % 2);
                Completion arrival = target.takeCompletion();
                assertThat(arrival.immediate()).isEqualTo(round * 8 + i);
                assertThat(QueuePairFixture.readText(
                                Datagram.of(arrival, target.memory.segment().asSlice(64L * i))
                                        .payload()))
                        .isEqualTo("m" + i);
            }
        }
        assertThat(sender.cq.poll()).isEmpty();
    }

    @Test
    void badDatagramsAreRefusedAndTheQueueStaysUsable() throws Exception {
        AddressHandle handle = handleFor(receiver);
        AddressHandle closed = handleFor(receiver);
        closed.close();
        int mtu = context.port(defaultPort).activeMtu().bytes();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> sender.qp.post(new SendRequest()))
                .withMessageContaining("needs a destination");
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        sender.qp.post(to(new SendRequest().from(sender.memory, 0, mtu + 1), handle, receiver)))
                .withMessageContainingAll((mtu + 1) + " bytes", "MTU of " + mtu);
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        sender.qp.post(to(new SendRequest().write(receiver.memory.remote(), 0), handle, receiver)))
                .withMessageContaining("cannot do write");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> receiver.qp.post(to(new SendRequest(), handle, sender)))
                .withMessageContaining("does not belong");
        assertThatExceptionOfType(ClosedResourceException.class)
                .isThrownBy(() -> sender.qp.post(to(new SendRequest(), closed, receiver)));

        receiver.postReceive(1, 0, mtu + Datagram.HEADER_BYTES);
        sender.postAndWait(to(new SendRequest().from(sender.memory, 0, mtu), handle, receiver))
                .orThrow();
        assertThat(take(receiver).payload().byteSize()).isEqualTo(mtu);
    }

    @Test
    void aWrongQkeyIsDroppedInSilence() throws Exception {
        receiver.postReceive(1, 0, 100);
        AddressHandle handle = handleFor(receiver);
        sender.postAndWait(sender.prepareSend(0, "wrong").to(handle, receiver.qp.number(), 77))
                .orThrow();
        sender.postAndWait(to(sender.prepareSend(0, "right"), handle, receiver)).orThrow();
        assertThat(QueuePairFixture.readText(take(receiver).payload())).isEqualTo("right");
    }

    @Test
    @Needs({Capability.MULTICAST, Capability.IPV4_GID, Capability.ISOLATED_NETWORK})
    void attachedQueuePairsHearTheGroupUntilDetachedOrClosed() throws Exception {
        // Every IPv4 interface is in this group, so no IGMP join is needed.
        Gid group = Gid.parse("224.0.0.1");
        QueuePairFixture other = active(new QueuePairFixture(context), defaultPort);
        SendRequest send = sender.prepareSend(0, "all")
                .to(
                        sender.pd.createAh(AddressVector.builder()
                                .port(defaultPort)
                                .gid(group)
                                .build()),
                        QueuePair.MULTICAST_NUMBER,
                        Endpoint.DEFAULT_QKEY);
        for (QueuePairFixture member : List.of(receiver, other)) {
            member.qp.attachMulticast(group, 0);
            member.postReceive(1, 0, 100);
        }
        sender.postAndWait(send).orThrow();
        assertThat(List.of(take(receiver), take(other)))
                .allSatisfy(datagram -> assertThat(QueuePairFixture.readText(datagram.payload()))
                        .isEqualTo("all"));

        receiver.qp.detachMulticast(group, 0);
        receiver.postReceive(2, 0, 100);
        other.postReceive(2, 0, 100);
        sender.postAndWait(send).orThrow();
        assertThat(other.takeCompletion().orThrow().id()).isEqualTo(2);
        assertThat(receiver.cq.poll(NO_EVENT_TIMEOUT)).isEmpty();
        other.qp.close();
        assertThat(countObjects("qp")).isEqualTo(2);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> receiver.qp.detachMulticast(group, 0))
                .withMessageContaining("not attached");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> receiver.qp.attachMulticast(Gid.parse("::1"), 0))
                .withMessageContaining("not a multicast");
    }
}
