package io.github.verbs4j.perf;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class PerfDatagramTest extends FabricTest {
    /** irdma's query leaves the address empty, so the source GID must come from elsewhere. */
    @Test
    void datagramsNeedNoQueryOfTheControlQueuePair() throws Exception {
        Perf perf = Perf.latency(Operation.SEND)
                .queuePairType(QueuePairType.UD)
                .iterations(5)
                .warmUp(Duration.ZERO)
                .build();
        try (Fabric other = Fabric.software()) {
            Listener listener = Listener.bindLocal(other);
            BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> perf.serve(listener));
            try (ControlChannel control = ControlChannel.establish(
                    Connector.resolve(fabric, listener.localAddress()), ControlChannel.CONNECT_DATA, TEST_TIMEOUT)) {
                fabric.faults().failCall("ibv_query_qp", 1, "EOPNOTSUPP");

                assertThat(new PerfClient(perf, control, _ -> {}).run(null)).hasSize(1);
                assertThat(fabric.faults().pendingCalls()).containsExactly("ibv_query_qp");
            }
            server.join();
        }
    }
}
