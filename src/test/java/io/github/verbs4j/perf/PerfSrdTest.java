package io.github.verbs4j.perf;

import static io.github.verbs4j.verbs.Operation.FETCH_AND_ADD;
import static io.github.verbs4j.verbs.Operation.READ;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs on SRD, whose two sides meet over TCP. */
@Needs(Capability.SRD)
class PerfSrdTest extends ContractTest {
    private static Perf.Builder quick(Perf.Builder builder) {
        return builder.queuePairType(QueuePairType.SRD)
                .iterations(40)
                .warmUp(Duration.ZERO)
                .timeout(TEST_TIMEOUT);
    }

    private static ServerSocketChannel listen() throws IOException {
        return ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    @ParameterizedTest
    @CsvSource({
        "false, SEND, SRD, false",
        "false, WRITE, SRD_WRITE, false",
        "false, READ, SRD_READ, false",
        "true, SEND, SRD, false",
        "true, WRITE, SRD_WRITE, false",
        "true, READ, SRD_READ, false",
        "false, SEND, SRD, true",
        "true, SEND, SRD, true",
        "false, READ, SRD_READ, true"
    })
    void everyRequestIsCountedOrTheOperationIsRefused(
            boolean latency, Operation operation, Capability needed, boolean perftest) throws InterruptedException {
        Perf.Builder builder = latency
                ? Perf.latency(operation)
                : Perf.bandwidth(operation).queuePairs(2).sendDepth(8).postList(4);
        Perf perf = quick(builder).perftest(perftest).size(24).build();

        if (needed.isPresent()) {
            assertThat(perf.run(fabric))
                    .singleElement()
                    .extracting(PerfResult::iterations, PerfResult::lost)
                    .containsExactly(latency ? 40L : 80L, 0L);
        } else {
            assertThatThrownBy(() -> perf.run(fabric))
                    .hasMessageEndingWith("has no " + operation + " there; measure sends");
        }
    }

    /** The few receives make the client wait for credits, which come in any order. */
    @Test
    void aServerAndItsClientAgreeOnSendsOfTheLargestSize() throws Exception {
        Perf perf = quick(Perf.bandwidth(SEND))
                .receiveDepth(4)
                .warmUp(Duration.ofMillis(5))
                .build();
        try (ServerSocketChannel listener = listen()) {
            BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> perf.serve(fabric, listener));
            List<PerfResult> results = perf.connect(fabric, (InetSocketAddress) listener.getLocalAddress());

            assertThat(results).isEqualTo(server.join());
            assertThat(results.getFirst().size())
                    .isEqualTo(
                            Math.min(0xFFFF, TestFabric.getPort(fabric.open()).maxMessageBytes()));
        }
    }

    @ParameterizedTest(name = "{1}")
    @CsvSource(
            delimiter = '|',
            value = {
                "6.06~~~~~~~~~~~~ | did not greet as this version of verbs4j perf",
                "verbs4j perf 1/zz | sent a message of 31354 bytes, but the limit is 1024",
                "verbs4j perf 1/~! | disconnected before the run was over",
                "verbs4j perf 1/~\2A\2~~ | sent a message out of turn",
                "verbs4j perf 1/~\2SW | the client has perf protocol version 1, but the server has version 2; run the same"
            })
    void theServerChecksWhatComesOverTcp(String sent, String cause) throws Exception {
        Perf perf = quick(Perf.bandwidth(SEND)).build();
        try (ServerSocketChannel listener = listen();
                Socket client = new Socket(
                        InetAddress.getLoopbackAddress(), listener.socket().getLocalPort())) {
            client.getOutputStream()
                    .write(sent.replace('/', '\n').replace('~', '\0').getBytes(ISO_8859_1));
            client.shutdownOutput();

            assertThatThrownBy(() -> perf.serve(fabric, listener))
                    .isInstanceOf(PerfException.class)
                    .hasMessageContaining(cause);
        }
    }

    @Test
    void whatSrdLacksIsRefused() {
        assertThatThrownBy(() -> quick(Perf.bandwidth(FETCH_AND_ADD))).hasMessageEndingWith("on SRD; use RC");
        assertThatThrownBy(quick(Perf.bandwidth(READ)).direct(true)::build)
                .hasMessageContaining("direct path has no SRD");
        assertThatThrownBy(quick(Perf.bandwidth(READ)).trafficClass(1)::build).hasMessageContaining("no traffic class");
        assertThatThrownBy(quick(Perf.bandwidth(WRITE)).inlineBytes(8)::build)
                .hasMessageContaining("only a send can be inline");
        assertThatThrownBy(() ->
                        quick(Perf.bandwidth(SEND)).cqModeration(2).build().run(fabric))
                .hasMessageStartingWith("the CQ moderation is 2, but SRD on ");
        assertThatThrownBy(
                        () -> quick(Perf.bandwidth(SEND)).size(1 << 16).build().run(fabric))
                .hasMessageStartingWith("the size of a datagram is 65536, but ");
    }

    /** EFA has no RC for the control messages, and wants every datagram signalled. */
    @Test
    void unreliableDatagramsRunOnSuchADeviceToo() throws InterruptedException {
        Perf perf = quick(Perf.bandwidth(SEND))
                .queuePairType(QueuePairType.UD)
                .size(8)
                .build();

        assertThat(perf.run(fabric).getFirst().iterations()).isEqualTo(40);
    }
}
