package io.github.verbs4j.probe;

import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDRINFO_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDRINFO_RESOLVED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDR_CHANGE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_DEVICE_REMOVAL;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_MULTICAST_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_REJECTED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_UNREACHABLE;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.ConnectionException.Reason;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.Membership;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.cm.RejectReason;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ShortTimeout;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Events that neither software device produces. The base class checks that each is acknowledged once. */
class CmEventsTest extends RecordedCmTest {
    private static final InetAddress GROUP = InetAddress.ofLiteral("233.252.0.1");
    private static final int TIMED_OUT = -Errno.ETIMEDOUT.code();

    @Test
    void anAddressChangeAndAnUnknownEventLeaveAConnectionUp() throws InterruptedException {
        CmId id = connectingId();
        assertThat(nextEvent()).isEqualTo(new CmEvent.Established(id, FROM_PEER));
        newCalls();
        recorder.raise(id, RDMA_CM_EVENT_ADDR_CHANGE(), 0);
        recorder.raise(id, 99, -77);
        assertThat(nextEvent()).isEqualTo(new CmEvent.AddressChanged(id));
        assertThat(nextEvent()).isEqualTo(new CmEvent.Unknown(id, 99, -77));
        assertThat(id.state()).isEqualTo(CmId.State.CONNECTED);
        assertThat(newCalls()).isEmpty();
    }

    @Test
    void theNewestEventsHaveTypesAndLeaveAConnectionUp() throws InterruptedException {
        CmId id = connectingId();
        assertThat(nextEvent()).isInstanceOf(CmEvent.Established.class);
        newCalls();
        id.postEvent(-5, 0x8877665544332211L);
        recorder.raise(id, RDMA_CM_EVENT_ADDRINFO_RESOLVED(), 0);
        recorder.raise(id, RDMA_CM_EVENT_ADDRINFO_ERROR(), TIMED_OUT);
        assertThat(nextEvent()).isEqualTo(new CmEvent.User(id, -5, 0x8877665544332211L));
        assertThat(nextEvent()).isEqualTo(new CmEvent.AddressInfoResolved(id));
        assertThat(nextEvent()).isEqualTo(new CmEvent.AddressInfoError(id, TIMED_OUT));
        assertThat(id.state()).isEqualTo(CmId.State.CONNECTED);
        assertThat(newCalls()).containsExactly("rdma_write_cm_event id1 type=18 status=-5 argument=0x8877665544332211");
    }

    @Test
    void aUserEventNeedsAChannelAndAKernelThatKnowsIt() {
        openChannel();
        assertThatIllegalStateException()
                .isThrownBy(() -> CmId.create(fabric, PortSpace.TCP).postEvent(0, 0))
                .withMessageContaining("has no EventChannel");
        set("write_event_errno", Errno.EINVAL.code());
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> CmId.create(events, PortSpace.TCP).postEvent(0, 0))
                .withMessageContaining("this kernel has no user events");
    }

    @Test
    void deviceRemovalEndsAConnection() throws InterruptedException {
        CmId id = connectingId();
        assertThat(nextEvent()).isInstanceOf(CmEvent.Established.class);
        newCalls();
        recorder.raise(id, RDMA_CM_EVENT_DEVICE_REMOVAL(), 0);
        assertThat(nextEvent()).isEqualTo(new CmEvent.DeviceRemoved(id));
        assertThat(id.state()).isEqualTo(CmId.State.DISCONNECTED);
        id.close();
        assertThat(newCalls())
                .containsExactly(
                        "rdma_disconnect id1", "rdma_destroy_qp id1", "ibv_destroy_qp qp1", "rdma_destroy_id id1");
    }

    @Test
    void deviceRemovalWakesAListenerAndFailsLaterWaits() {
        openChannel();
        Listener listener = Listener.bind(fabric, LOCAL);
        BackgroundTask<ConnectRequest> waiting =
                BackgroundTask.call(listener::take).awaitBlocked();
        recorder.raise(listener.id(), RDMA_CM_EVENT_DEVICE_REMOVAL(), 0);
        ConnectionException failure = failureOf(waiting::join);
        assertThat(failure.reason()).isEqualTo(Reason.DEVICE_REMOVED);
        assertThat(failure.event()).contains(new CmEvent.DeviceRemoved(listener.id()));
        assertThat(failureOf(() -> listener.poll(Duration.ZERO)).reason()).isEqualTo(Reason.DEVICE_REMOVED);
    }

    @Test
    void aRouteErrorLetsTheIdTryAgain() throws InterruptedException {
        openChannel();
        set("route_failures", 1);
        CmId id = CmId.create(events, PortSpace.TCP).resolveAddress(SERVER, TEST_TIMEOUT);
        assertThat(nextEvent()).isEqualTo(new CmEvent.AddressResolved(id));
        id.resolveRoute(TEST_TIMEOUT);
        assertThat(nextEvent()).isEqualTo(new CmEvent.RouteError(id, TIMED_OUT));
        id.resolveRoute(TEST_TIMEOUT);
        assertThat(nextEvent()).isEqualTo(new CmEvent.RouteResolved(id));
    }

    @Test
    void aConnectErrorFailsTheId() throws InterruptedException {
        answerWith(RDMA_CM_EVENT_CONNECT_ERROR(), -Errno.EINVAL.code());
        CmId id = connectingId();
        assertThat(nextEvent()).isEqualTo(new CmEvent.ConnectError(id, -Errno.EINVAL.code()));
        assertThat(id.state()).isEqualTo(CmId.State.FAILED);
    }

    @Test
    void anUnreachablePeerFailsTheId() throws InterruptedException {
        answerWith(RDMA_CM_EVENT_UNREACHABLE(), TIMED_OUT);
        CmId id = connectingId();
        assertThat(nextEvent()).isEqualTo(new CmEvent.Unreachable(id, TIMED_OUT));
        assertThat(id.state()).isEqualTo(CmId.State.FAILED);
    }

    static Stream<Object[]> brokenHandshakes() {
        return Stream.of(
                new Object[] {RDMA_CM_EVENT_CONNECT_ERROR(), -Errno.EINVAL.code(), Reason.FAILED},
                new Object[] {RDMA_CM_EVENT_UNREACHABLE(), TIMED_OUT, Reason.TIMED_OUT},
                new Object[] {RDMA_CM_EVENT_DEVICE_REMOVAL(), 0, Reason.DEVICE_REMOVED});
    }

    @ParameterizedTest
    @MethodSource("brokenHandshakes")
    void aBrokenHandshakeThrowsAndClosesTheConnector(int event, int status, Reason reason) throws InterruptedException {
        answerWith(event, status);
        Connector connector = readyConnector();
        ConnectionException failure = failureOf(connector::connect);
        assertThat(failure.reason()).isEqualTo(reason);
        assertThat(failure.status()).isEqualTo(status);
        assertThat(failure.errno()).isEqualTo(-status);
        assertThat(failure).hasMessageContaining("192.0.2.2:18515");
        assertThat(newCalls()).endsWith("rdma_destroy_qp id1", "ibv_destroy_qp qp1", "rdma_destroy_id id1");
    }

    @ParameterizedTest
    @CsvSource({"ECONNREFUSED, NO_LISTENER, NO_LISTENER", "ECONNRESET, BY_PEER, REJECTED", "EINVAL, OTHER, REJECTED"})
    void iwarpRejectsWithANegatedErrno(Errno errno, RejectReason rejection, Reason reason) throws InterruptedException {
        set("iwarp", 1);
        answerWith(RDMA_CM_EVENT_REJECTED(), -errno.code());
        Connector connector = readyConnector();
        ConnectionException failure = failureOf(connector::connect);
        assertThat(failure.reason()).isEqualTo(reason);
        assertThat(failure.errno()).isEqualTo(errno.code());
        assertThat(failure.event().orElseThrow()).isInstanceOfSatisfying(CmEvent.Rejected.class, rejected -> {
            assertThat(rejected.reason()).isEqualTo(rejection);
            assertThat(rejected.status()).isEqualTo(-errno.code());
        });
        assertThat(failure.privateData()).isEmpty();
    }

    @Test
    void anIwarpRejectionCarriesItsData() throws InterruptedException {
        set("iwarp", 1);
        set("reject_data", 1);
        answerWith(RDMA_CM_EVENT_REJECTED(), -Errno.ECONNRESET.code());
        assertThat(failureOf(readyConnector()::connect).privateData()).isEqualTo(FROM_PEER.privateData());
    }

    @Test
    void aDroppedMembershipNamesItsGroup() throws InterruptedException {
        openChannel();
        CmId id = boundId(PortSpace.UDP).join(InetAddress.ofLiteral("233.252.0.2"), Membership.FULL);
        assertThat(nextEvent()).isInstanceOf(CmEvent.MulticastJoined.class);
        id.join(GROUP, Membership.SEND_ONLY);
        assertThat(nextEvent()).isInstanceOfSatisfying(CmEvent.MulticastJoined.class, joined -> {
            assertThat(joined.group()).isEqualTo(GROUP);
            assertThat(joined.destination().address().lid()).isEqualTo(0xC001);
            assertThat(joined.destination().qkey()).isEqualTo(0x01234567);
        });
        recorder.raise(id, RDMA_CM_EVENT_MULTICAST_ERROR(), -Errno.ENETDOWN.code());
        assertThat(nextEvent()).isEqualTo(new CmEvent.MulticastError(id, GROUP, -Errno.ENETDOWN.code()));
        id.leave(GROUP);
        assertThat(newCalls())
                .endsWith(
                        "rdma_join_multicast_ex id1 233.252.0.2:0 mask=0x3 flags=0",
                        "rdma_join_multicast_ex id1 233.252.0.1:0 mask=0x3 flags=1",
                        "rdma_leave_multicast id1 233.252.0.1:0");
    }

    @Test
    void aFailedJoinThrowsFromItsWait() {
        openChannel();
        set("join_status", TIMED_OUT);
        CmId id = boundId(PortSpace.UDP).join(GROUP, Membership.FULL);
        assertThat(failureOf(() -> id.awaitJoin(GROUP, TEST_TIMEOUT)).event())
                .contains(new CmEvent.MulticastError(id, GROUP, TIMED_OUT));
    }

    @Test
    void resolvingRepeatsEachStepThatTimesOut() throws InterruptedException {
        openChannel();
        set("address_failures", 2);
        set("route_failures", 3);
        assertThat(Connector.resolve(fabric, SERVER, TEST_TIMEOUT).id().state()).isEqualTo(CmId.State.ROUTE_RESOLVED);
        assertThat(linesOf("rdma_resolve_addr")).hasSize(3);
        assertThat(linesOf("rdma_resolve_route")).hasSize(4);
    }

    @ParameterizedTest
    @CsvSource({"address_failures, rdma_resolve_addr", "route_failures, rdma_resolve_route"})
    void resolvingEndsAtItsTimeout(String failures, String function) throws Exception {
        openChannel();
        set(failures, Long.MAX_VALUE);
        ShortTimeout.runWithTimeout(Duration.ofSeconds(1), timeout -> {
            int attemptsBefore = linesOf(function).size();
            long start = System.nanoTime();
            ConnectionException failure = failureOf(() -> Connector.resolve(fabric, SERVER, timeout));
            // The upper bound stays below the default timeout of 30 seconds.
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isBetween(timeout, timeout.plusSeconds(9));
            assertThat(failure.errno()).isEqualTo(Errno.ETIMEDOUT.code());
            assertThat(failure).hasMessageContaining(function);
            assertThat(linesOf(function)).hasSizeGreaterThan(attemptsBefore + 1);
            assertThat(newCalls()).endsWith("rdma_destroy_id id1");
        });
    }

    @ParameterizedTest
    @CsvSource({"address_failures, rdma_resolve_addr", "route_failures, rdma_resolve_route"})
    void resolvingDoesNotRepeatOtherFailures(String failures, String function) {
        openChannel();
        set(failures, 1);
        set("resolve_status", -Errno.EHOSTUNREACH.code());
        ConnectionException failure = failureOf(() -> Connector.resolve(fabric, SERVER, TEST_TIMEOUT));
        assertThat(failure.reason()).isEqualTo(Reason.NO_ROUTE);
        assertThat(failure.errno()).isEqualTo(Errno.EHOSTUNREACH.code());
        assertThat(linesOf(function)).hasSize(1);
    }

    private void answerWith(int event, int status) {
        set("handshake_event", event);
        set("handshake_status", status);
    }

    private static ConnectionException failureOf(BackgroundTask.Action action) {
        return assertThatExceptionOfType(ConnectionException.class)
                .isThrownBy(action::run)
                .actual();
    }

    private Connector readyConnector() throws InterruptedException {
        openChannel();
        Connector connector = Connector.resolve(fabric, SERVER);
        useDeviceOf(connector.id());
        connector.createQueuePair(
                pd, QueuePairSpec.reliable().completionQueue(cq).build());
        return connector;
    }

    /** The answer to its request is the next event. */
    private CmId connectingId() throws InterruptedException {
        return readyConnector().id().migrate(events).connect(ConnParam.DEFAULTS);
    }
}
