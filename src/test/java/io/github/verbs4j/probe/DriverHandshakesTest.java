package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import io.github.verbs4j.verbs.VerbsException;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Connections on devices that no stack of CI has. The recording provider acts as each driver's source says. */
class DriverHandshakesTest extends RecordedCmTest {
    private QueuePair connect(ConnParam param) throws InterruptedException {
        openChannel();
        Connector connector = Connector.resolve(fabric, SERVER);
        useDeviceOf(connector.id());
        QueuePair qp = connector.createQueuePair(
                pd,
                QueuePairSpec.reliable()
                        .completionQueue(cq)
                        .sendDepth(8)
                        .receiveDepth(8)
                        .build());
        connector.connect(param);
        return qp;
    }

    private SendRequest readInto(Access access) {
        return new SendRequest().read(REMOTE, 0).into(pd.allocate(64, access));
    }

    @Test
    void manaConnectsWithNoQueryAndNoFurtherModify() throws Exception {
        loadAs("libmana-rdmav34.so");
        set("query_qp_result", Errno.EOPNOTSUPP.code());
        QueuePair qp = connect(ConnParam.DEFAULTS);
        qp.post(readInto(Access.LOCAL_WRITE));
        assertThat(recorder.functions()).contains("post_send").doesNotContain("ibv_modify_qp");
        assertThat(qp.state()).isEqualTo(QueuePairState.READY_TO_SEND);
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(qp::attributes)
                .withMessageContaining("state()");
    }

    @ParameterizedTest
    @CsvSource({"libirdma-rdmav34.so", "libcxgb4-rdmav34.so"})
    void anIwarpDeviceWhoseQueryIsEmptyReadsToTheNegotiatedDepth(String provider) throws Exception {
        loadAs(provider);
        set("iwarp", 1);
        set("empty_query", 1);
        QueuePair qp = connect(ConnParam.builder().initiatorDepth(3).build());
        qp.post(readInto(Access.REMOTE_WRITE));
        assertThat(recorder.functions()).contains("post_send");
        assertThat(qp.attributes().initiatorDepth()).isEqualTo(3);
        assertThat(qp.state()).isEqualTo(QueuePairState.READY_TO_SEND);
    }

    @Test
    void aConnectionThatAskedForNoReadsRefusesThem() throws Exception {
        set("iwarp", 1);
        QueuePair qp = connect(ConnParam.builder().initiatorDepth(0).build());
        assertThatIllegalStateException()
                .isThrownBy(() -> qp.post(readInto(Access.REMOTE_WRITE)))
                .withMessageContaining("initiatorDepth of 0");
    }

    @Test
    void anIwarpCardReadsOnlyIntoARegionWithRemoteWrite() throws Exception {
        set("iwarp", 1);
        QueuePair qp = connect(ConnParam.DEFAULTS);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> qp.post(readInto(Access.LOCAL_WRITE)))
                .withMessageContainingAll("iWARP", "REMOTE_WRITE");
        assertThat(recorder.functions()).doesNotContain("post_send");
    }

    @ParameterizedTest
    @CsvSource({"ECONNREFUSED, NO_LISTENER", "ECONNRESET, REJECTED", "ETIMEDOUT, TIMED_OUT", "EHOSTUNREACH, TIMED_OUT"})
    void tcpsErrorsFromAnIwarpConnectAreFailedConnections(Errno errno, ConnectionException.Reason reason) {
        set("iwarp", 1);
        set("connect_errno", errno.code());
        assertThatExceptionOfType(ConnectionException.class)
                .isThrownBy(() -> connect(ConnParam.DEFAULTS))
                .extracting(ConnectionException::reason)
                .isEqualTo(reason);
    }

    @Test
    void aFreePortIsSoughtAgainIfTcpHasTheKernelsChoice() {
        set("ports_in_use", 3);
        openChannel();
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> Listener.bind(fabric, LOCAL))
                .withMessageContaining("TCP");
        assertThat(Listener.bind(fabric, new InetSocketAddress(LOCAL.getAddress(), 0))
                        .isOpen())
                .isTrue();
        assertThat(linesOf("rdma_listen")).hasSize(4);
        assertThat(linesOf("rdma_destroy_id")).hasSize(3);
    }

    /** The environment is the process's, so this also shows that the variable is put back. */
    @Test
    void onMlx5ScatteringIsOffOnlyWhileAConnectionsQueuePairIsMade() throws Exception {
        loadAs("libmlx5-rdmav34.so");
        set("log_scatter", 1);
        connect(ConnParam.DEFAULTS);
        assertThat(linesOf("scatter")).containsExactly("scatter 0");
        fabric.close();

        loadAs("libother.so");
        set("log_scatter", 1);
        connect(ConnParam.DEFAULTS);
        assertThat(linesOf("scatter"))
                .containsExactly("scatter " + System.getenv().getOrDefault("MLX5_SCATTER_TO_CQE", "unset"));
    }
}
