package io.github.verbs4j.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.ShortTimeout;
import io.github.verbs4j.tools.MessageLink;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Operation;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Through the connection manager perf turns RNR retries off, so a send that finds no receive fails these runs. */
@Needs(Capability.RC)
class PerfCreditsTest extends ContractTest {
    private static final Perf PERF = Perf.bandwidth(Operation.SEND)
            .size(8)
            .sendDepth(16)
            .receiveDepth(4)
            .iterations(40)
            .warmUp(Duration.ZERO)
            .build();

    @ParameterizedTest
    @CsvSource({"1, 1, false", "7, 1, true", "9, 16, false", "32, 16, true"})
    void sendsNeverOutrunTheReceives(int receiveDepth, int postList, boolean events) throws Exception {
        Perf perf = PERF.toBuilder()
                .sendDepth(64)
                .receiveDepth(receiveDepth)
                .postList(postList)
                .queuePairs(2)
                .events(events)
                .iterations(70)
                .warmUp(Duration.ofMillis(10))
                .build();

        PerfResult result = perf.run(fabric).getFirst();

        assertThat(result.iterations()).isEqualTo(140);
        assertThat(result.lost()).isZero();
    }

    @Test
    @Needs({Capability.CONNECTION_MANAGER, Capability.RNR_RETRY})
    void theServerAsksForNoRetries() throws Exception {
        Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> PERF.serve(listener));
        try (ControlChannel control = connect(listener, ControlChannel.CONNECT_DATA)) {
            assertThat(control.connection.orElseThrow().peerParam().rnrRetry()).isZero();
        }
        assertThatThrownBy(server::join).isInstanceOf(PerfException.class);
    }

    @Test
    @Needs(Capability.CONNECTION_MANAGER)
    void aFrozenServerGetsOneHeartbeatAndTheClientGivesUp() throws Exception {
        ShortTimeout.runWithTimeout(Duration.ofSeconds(2), timeout -> {
            Perf perf = Perf.latency(Operation.READ)
                    .events(true)
                    .warmUp(Duration.ZERO)
                    .duration(TEST_TIMEOUT)
                    .timeout(timeout)
                    .build();
            Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
            byte[] acceptData = Arrays.copyOf(ControlChannel.PROTOCOL_ID, PerfServer.ACCEPT_DATA_BYTES);
            BackgroundTask<List<PerfResult>> client =
                    BackgroundTask.call(() -> perf.connect(fabric, listener.localAddress()));
            try (ControlChannel server = ControlChannel.establish(listener.take(), acceptData, TEST_TIMEOUT);
                    CloseStack resources = new CloseStack()) {
                SharedSettings.compareWithPeer(perf, server);
                var _ = PerfSession.connectQueues(perf, server, resources, (queues, index) -> {
                    ConnectRequest request = listener.take();
                    queues.createPair(index, request);
                    return request.accept();
                });
                server.exchange(ControlChannel.Kind.START, MessageLink.EMPTY, message -> message);

                assertThatThrownBy(client::join).hasMessageEndingWith("was silent for " + timeout.toSeconds() + " s");
                CompletionQueue receives = server.connection
                        .orElseThrow()
                        .queuePair()
                        .spec()
                        .receiveCompletionQueue()
                        .orElseThrow();
                // The heartbeat and the report of the failure, and then the flush.
                assertThat(List.of(receives.take(), receives.take(), receives.take()))
                        .extracting(Completion::isSuccess)
                        .containsExactly(true, true, false);
            }
        });
    }

    private ControlChannel connect(Listener listener, byte[] privateData) throws InterruptedException {
        return ControlChannel.establish(Connector.resolve(fabric, listener.localAddress()), privateData, TEST_TIMEOUT);
    }
}
