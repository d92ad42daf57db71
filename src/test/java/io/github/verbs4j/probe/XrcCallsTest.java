package io.github.verbs4j.probe;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_MIN_RNR_TIMER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_STATE;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.XrcDomain;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

/** What librdmacm is given for each end of an XRC connection. */
class XrcCallsTest extends RecordedCmTest {
    private static final String NO_DESTINATION = " destination=NULL/0 route=0 connect=0 next=NULL pd=NULL qp=NULL";

    @Test
    void anEndpointIsPassiveAndMovesToAChannel() {
        openChannel();
        CmId id = CmId.createXrc(fabric, QueuePairType.XRC_RECEIVE, LOCAL)
                .migrate(events)
                .listen(5);
        assertThat(newCalls())
                .containsExactly(
                        "rdma_create_event_channel",
                        "rdma_create_ep flags=RAI_PASSIVE AF_INET type=" + IBV_QPT_XRC_RECV()
                                + " RDMA_PS_IB source=192.0.2.1:7471/16" + NO_DESTINATION,
                        "rdma_migrate_id id1 events2",
                        "rdma_migrate_id id1 events1",
                        "rdma_listen id1 backlog=0");
        assertThat(id.localAddress()).contains(LOCAL);
        assertThat(id.devicePort()).isEqualTo(2);
    }

    @Test
    void aSendingEndpointTakesAnIpv6Source() {
        openChannel();
        InetSocketAddress local = new InetSocketAddress(InetAddress.ofLiteral("2001:db8::7"), 50000);
        CmId id = CmId.createXrc(fabric, QueuePairType.XRC_SEND, local);
        assertThat(linesOf("rdma_create_ep"))
                .containsExactly("rdma_create_ep flags=RAI_PASSIVE AF_INET6 type=" + IBV_QPT_XRC_SEND()
                        + " RDMA_PS_IB source=[2001:db8::7]:50000/28" + NO_DESTINATION);
        assertThat(id.localAddress()).contains(local);
    }

    @Test
    void anEndpointThatCannotMoveIsDestroyed() {
        openChannel();
        set("migrate_errno", Errno.ENOMEM.code());
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> CmId.createXrc(fabric, QueuePairType.XRC_SEND, LOCAL))
                .withMessageContaining("rdma_migrate_id");
        assertThat(newCalls()).endsWith("rdma_migrate_id id1 events2", "rdma_destroy_id id1");
    }

    @Test
    void theReceivingEndAcceptsWithTheNumberOfItsSharedQueue() throws InterruptedException {
        CmId request = takeRequest();
        assertThat(request.peerAddress()).contains(new InetSocketAddress(InetAddress.ofLiteral("192.0.2.9"), 40000));
        XrcDomain domain = context.openXrcDomain();
        SharedReceiveQueue queue = pd.createXrcSrq(domain, cq, 40, 2);
        assertThat(newCalls())
                .contains(
                        "create_srq_ex context1 user=NULL depth=40 sges=2 limit=0 mask=0xf type=1 pd=pd1 xrcd=xrcd1 cq=cq1");

        QueuePair target = request.createQueuePair(domain);
        assertThat(newCalls())
                .containsExactly(
                        "rdma_create_qp_ex id2",
                        "create_qp_ex context1 type=" + IBV_QPT_XRC_RECV() + " user=NULL send_cq=NULL recv_cq=NULL"
                                + " srq=NULL depths=0,0 sges=0,0 inline=0 signal_all=0 mask=0x2 pd=NULL xrcd=xrcd1"
                                + " operations=0");

        request.accept(ConnParam.builder()
                .privateData(ByteBuffer.allocate(Integer.BYTES)
                        .putInt(queue.number())
                        .array())
                .responderResources(11)
                .initiatorDepth(0)
                .flowControl(false)
                .retry(2)
                .rnrRetry(4)
                .build());
        assertThat(nextEvent()).isEqualTo(new CmEvent.Established(request, FROM_PEER));
        assertThat(linesOf("rdma_accept"))
                .containsExactly(
                        "rdma_accept id2 data=00abc001 responder=11 initiator=0 flow=0 retry=2 rnr_retry=4 srq=0 qp=0");
        assertThat(linesOf("ibv_modify_qp"))
                .singleElement()
                .asString()
                .startsWith("ibv_modify_qp qp1 mask=0x%x state=%d "
                        .formatted(IBV_QP_STATE() | IBV_QP_MIN_RNR_TIMER(), IBV_QPS_RTS()));

        newCalls();
        request.close();
        assertThat(target.isOpen()).isFalse();
        domain.close();
        assertThat(newCalls())
                .containsExactly(
                        "rdma_disconnect id2",
                        "rdma_destroy_qp id2",
                        "ibv_destroy_qp qp1",
                        "rdma_destroy_id id2",
                        "ibv_destroy_srq srq1",
                        "close_xrcd xrcd1");
    }

    @Test
    void closingTheFabricDestroysEachObjectBeforeWhatItUses() throws InterruptedException {
        CmId request = takeRequest();
        XrcDomain domain = context.openXrcDomain();
        SharedReceiveQueue queue = pd.createXrcSrq(domain, cq, 40, 2);
        request.createQueuePair(domain);
        request.accept(ConnParam.DEFAULTS);
        assertThat(nextEvent()).isInstanceOf(CmEvent.Established.class);
        newCalls();

        fabric.close();
        assertThat(queue.isOpen()).isFalse();
        assertThat(newCalls())
                .doesNotHaveDuplicates()
                .containsSubsequence(
                        "rdma_disconnect id2",
                        "rdma_destroy_qp id2",
                        "rdma_destroy_id id2",
                        "rdma_destroy_event_channel events1")
                .containsSubsequence("rdma_destroy_id id1", "rdma_destroy_event_channel events1")
                .containsSubsequence("rdma_destroy_qp id2", "close_xrcd xrcd1")
                .containsSubsequence("ibv_destroy_srq srq1", "close_xrcd xrcd1")
                .containsSubsequence("ibv_destroy_srq srq1", "ibv_destroy_cq cq1")
                .containsSubsequence("ibv_destroy_srq srq1", "ibv_dealloc_pd pd1")
                .doesNotContain("ibv_close_device context1");
        // The list keeps librdmacm from closing the context under the domain.
        assertThat(recorder.log())
                .containsSubsequence(
                        "rdma_get_devices", "ibv_alloc_pd context1", "ibv_dealloc_pd pd1", "rdma_free_devices list1");
    }

    @Test
    void aSharedTargetIsAcceptedByItsNumberAndOutlivesTheId() throws InterruptedException {
        CmId request = takeRequest();
        QueuePair shared = context.openXrcDomain(folder.resolve("domain")).openQueuePair(0xC0FFEE);
        newCalls();
        assertThatIllegalStateException()
                .isThrownBy(() -> request.accept(ConnParam.DEFAULTS))
                .withMessageContaining("qpNum");

        request.accept(ConnParam.builder().qpNum(shared.number()).srq(true).build());
        assertThat(nextEvent()).isEqualTo(new CmEvent.Established(request, FROM_PEER));
        request.close();
        assertThat(newCalls())
                .containsExactly(
                        "rdma_accept id2 data=NULL responder=255 initiator=255 flow=1 retry=6 rnr_retry=7 srq=1 qp=0xc0ffee",
                        "rdma_destroy_id id2");
        assertThat(shared.isOpen()).isTrue();
    }

    @Test
    void theSendingEndPostsToTheQueueThatTheServerNamed() throws InterruptedException {
        openChannel();
        CmId id = CmId.createXrc(fabric, QueuePairType.XRC_SEND, LOCAL);
        newCalls();
        Connector connector = Connector.resolve(id, SERVER, TEST_TIMEOUT);
        assertThat(newCalls())
                .containsExactly(
                        "rdma_resolve_addr id1 source=NULL peer=192.0.2.2:18515 timeout=positive",
                        "rdma_resolve_route id1 timeout=positive");
        useDeviceOf(id);
        region = pd.register(recorder.memory().asSlice(0, 4096), LOCAL_WRITE);
        newCalls();

        // With a receive depth and no receive CQ, librdmacm would make a CQ of its own.
        QueuePair sender = connector.createQueuePair(
                pd,
                QueuePairSpec.xrcSend()
                        .completionQueue(cq)
                        .sendDepth(30)
                        .sendSges(3)
                        .inlineBytes(48)
                        .build());
        assertThat(newCalls())
                .containsExactly(
                        "rdma_create_qp id1",
                        "ibv_create_qp pd1 type=" + IBV_QPT_XRC_SEND() + " user=NULL send_cq=cq1 recv_cq=NULL srq=NULL"
                                + " depths=30,0 sges=3,0 inline=48 signal_all=0");

        Connection connection = connector.connect(ConnParam.builder()
                .privateData(new byte[] {1, -2, 3})
                .responderResources(0)
                .initiatorDepth(12)
                .retry(5)
                .rnrRetry(3)
                .build());
        assertThat(newCalls())
                .containsExactly(
                        "rdma_connect id1 data=01fe03 responder=0 initiator=12 flow=1 retry=5 rnr_retry=3 srq=0 qp=0");
        assertThat(connection.peerParam()).isEqualTo(FROM_PEER);

        sender.post(new SendRequest()
                .from(region, 8, 16)
                .toSrq(ByteBuffer.wrap(connection.peerPrivateData()).getInt()));
        assertThat(newCalls())
                .singleElement()
                .asString()
                .startsWith("post_send qp1 [0]")
                .endsWith(" srq=0xfedc01 sges=[(memory+8 16 0x1101)]");

        connection.close();
        assertThat(newCalls())
                .containsExactly(
                        "rdma_disconnect id1", "rdma_destroy_qp id1", "ibv_destroy_qp qp1", "rdma_destroy_id id1");
    }

    /** The listener is id1 in the log, and the request id2. */
    private CmId takeRequest() throws InterruptedException {
        openChannel();
        CmId request = requestTo(
                CmId.createXrc(fabric, QueuePairType.XRC_RECEIVE, LOCAL).migrate(events));
        useDeviceOf(request);
        return request;
    }
}
