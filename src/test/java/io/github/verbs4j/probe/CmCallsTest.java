package io.github.verbs4j.probe;

import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Checks the arguments of librdmacm calls whose effects a software device does not show. */
class CmCallsTest extends RecordedCmTest {
    @Test
    void eachOptionHasTheSizeThatTheKernelWants() {
        openChannel();
        CmId.create(events, PortSpace.TCP)
                .typeOfService(184)
                .reuseAddress(true)
                .ipv6Only(false)
                .ackTimeout(Duration.ofSeconds(1));
        assertThat(newCalls())
                .containsExactly(
                        "rdma_create_id events1 user=NULL RDMA_PS_TCP",
                        "rdma_set_option id1 RDMA_OPTION_ID RDMA_OPTION_ID_TOS value=184 bytes=1",
                        "rdma_set_option id1 RDMA_OPTION_ID RDMA_OPTION_ID_REUSEADDR value=1 bytes=4",
                        "rdma_set_option id1 RDMA_OPTION_ID RDMA_OPTION_ID_AFONLY value=0 bytes=4",
                        "rdma_set_option id1 RDMA_OPTION_ID RDMA_OPTION_ID_ACK_TIMEOUT value=18 bytes=1");
    }

    @Test
    void eceOptionsAreReadOfferedAndRejected() throws InterruptedException {
        openChannel();
        CmId request = requestTo(boundId(PortSpace.TCP));
        newCalls();
        assertThat(request.peerEce()).isEqualTo(new Ece(0x15B3, 0x80000007));
        request.offerEce(new Ece(0xABCDEF, 0x90000001)).rejectEce(new byte[] {7, -8});
        assertThat(newCalls())
                .containsExactly(
                        "rdma_get_remote_ece id2",
                        "rdma_set_local_ece id2 vendor=0xabcdef options=0x90000001 mask=0",
                        "rdma_reject_ece id2 data=07f8");
    }

    @Test
    void notifyingToleratesOnlyAConnectionThatIsUpAlready() throws InterruptedException {
        openChannel();
        CmId request = requestTo(boundId(PortSpace.TCP))
                .accept(ConnParam.builder().qpNum(17).build());
        request.notifyEstablished();
        assertThat(linesOf("rdma_notify")).containsExactly("rdma_notify id2 IBV_EVENT_COMM_EST");
        assertThat(nextEvent()).isInstanceOf(CmEvent.Established.class);

        set("notify_errno", Errno.EISCONN.code());
        request.notifyEstablished();
        set("notify_errno", Errno.EINVAL.code());
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(request::notifyEstablished)
                .withMessageContaining("rdma_notify");
    }

    @Test
    void readsAndWritesOnAConnectionTakeLists() throws InterruptedException {
        openChannel();
        Connector connector = Connector.resolve(fabric, SERVER);
        useDeviceOf(connector.id());
        region = pd.register(recorder.memory().asSlice(0, 4096), LOCAL_WRITE);
        QueuePair queuePair = connector.createQueuePair(
                pd, QueuePairSpec.reliable().completionQueue(cq).sendSges(2).build());
        connector.connect();
        queuePair.post(
                new SendRequest().id(1).read(REMOTE, 16).into(region, 0, 3).and(region, 100, 5),
                new SendRequest().id(2).write(REMOTE, 32).from(region, 200, 7).and(region, 300, 9));
        assertThat(linesOf("post_send"))
                .containsExactly(
                        "post_send qp1 [0] id=0x1 opcode=4 flags=0x2 remote=0x7f0000001010"
                                + " rkey=0xf00dcafe - sges=[(memory+0 3 0x1101)(memory+100 5 0x1101)]",
                        "post_send qp1 [1] id=0x2 opcode=0 flags=0x2 remote=0x7f0000001020"
                                + " rkey=0xf00dcafe - sges=[(memory+200 7 0x1101)(memory+300 9 0x1101)]");
    }
}
