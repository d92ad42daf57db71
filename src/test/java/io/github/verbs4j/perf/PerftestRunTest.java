package io.github.verbs4j.perf;

import static io.github.verbs4j.verbs.Operation.READ;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** perftest's protocol with verbs4j on both sides, on the software fabric. */
class PerftestRunTest extends FabricTest {
    private record Sides(BackgroundTask<List<PerfResult>> server, BackgroundTask<List<PerfResult>> client) {}

    private static Perf.Builder quick(Perf.Builder builder) {
        return builder.perftest(true).iterations(300).warmUp(Duration.ZERO).timeout(TEST_TIMEOUT);
    }

    private Sides start(Perf.Builder server, Perf.Builder client) throws IOException {
        ServerSocketChannel listener =
                ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        InetSocketAddress address = (InetSocketAddress) listener.getLocalAddress();
        return new Sides(
                BackgroundTask.call(() -> {
                    try (listener) {
                        return server.build().serve(fabric, listener, _ -> {});
                    }
                }),
                BackgroundTask.call(() -> client.build().connect(fabric, address)));
    }

    @ParameterizedTest
    @CsvSource({
        "false, SEND, RC, 3",
        "false, SEND, UD, 2",
        "false, WRITE, UC, 2",
        "false, READ, RC, 2",
        "false, COMPARE_AND_SWAP, RC, 2",
        "true, SEND, RC, 1",
        "true, SEND, UD, 1",
        "true, WRITE, RC, 1",
        "true, READ, RC, 1",
        "true, FETCH_AND_ADD, RC, 1"
    })
    void bothSidesCountEveryRequest(boolean latency, Operation operation, QueuePairType transport, int pairs)
            throws Exception {
        Perf.Builder settings = quick(latency ? Perf.latency(operation) : Perf.bandwidth(operation))
                .queuePairType(transport)
                .queuePairs(pairs)
                .size(8);
        Sides sides = start(settings, settings);

        List<PerfResult> results = new ArrayList<>(sides.client.join());
        results.addAll(sides.server.join());
        assertThat(results)
                .hasSize(latency && Perf.bandwidth(operation).build().settings.isReadOrAtomic() ? 1 : 2)
                .allSatisfy(result -> {
                    assertThat(List.of(result.size(), result.iterations(), result.lost()))
                            .containsExactly(8L, 300L * pairs, 0L);
                    assertThat(result.latency().isPresent()).isEqualTo(latency);
                });
    }

    @Test
    void theLesserMtuEndsTheSizesOfDatagrams() throws Exception {
        Perf.Builder settings = quick(Perf.latency(SEND))
                .iterations(5)
                .queuePairType(QueuePairType.UD)
                .allSizes(true);
        Sides sides = start(settings.build().toBuilder().mtu(Mtu.MTU_512), settings);

        assertThat(sides.client.join())
                .hasSize(9)
                .last()
                .extracting(PerfResult::size)
                .isEqualTo(512L);
        assertThat(sides.server.join()).hasSize(9);
    }

    @Test
    void writeLatencyRunsAtAllSizesWithNoBarrier() throws InterruptedException {
        assertThat(quick(Perf.latency(WRITE))
                        .iterations(5)
                        .allSizes(true)
                        .build()
                        .run(fabric))
                .hasSize(23);
    }

    @Test
    void aWarmUpSendsNothingThatThePeerCounts() throws Exception {
        Sides sides = start(
                quick(Perf.bandwidth(SEND)).size(8),
                quick(Perf.bandwidth(SEND)).size(8).warmUp(Duration.ofMillis(10)));

        assertThat(sides.server.join().getFirst().iterations()).isEqualTo(300);
        assertThat(sides.client.join().getFirst().iterations()).isEqualTo(300);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void infinibandWorksByLidOrByGid(int trafficClass) throws InterruptedException {
        Perf.Builder settings = quick(Perf.latency(READ))
                .duration(Duration.ofMillis(1))
                .devicePort(2)
                .trafficClass(trafficClass);
        if (trafficClass != 0) {
            assertThatThrownBy(() -> settings.build().run(fabric)).hasMessageContaining("only packets with a GID");
            settings.gidIndex(0);
        }
        assertThat(settings.build().run(fabric).getFirst().iterations()).isGreaterThanOrEqualTo(5);
    }

    @Test
    void aDifferenceIsNamedByTheSideThatSeesIt() throws Exception {
        assertServerSays(
                quick(Perf.bandwidth(SEND)).size(8).iterations(10),
                quick(Perf.bandwidth(SEND)).size(8).iterations(11),
                "sent more than the 10 messages");
        assertServerSays(
                quick(Perf.bandwidth(SEND)).size(8).iterations(10),
                quick(Perf.bandwidth(SEND)).size(8).iterations(9),
                "after 9 of the 10 messages");
        assertServerSays(
                quick(Perf.bandwidth(WRITE)).queuePairs(2),
                quick(Perf.bandwidth(WRITE)),
                "fewer queue pairs than the 2 here");
        assertServerSays(
                quick(Perf.bandwidth(WRITE)), quick(Perf.bandwidth(WRITE)).queuePairs(2), "more than the 1 here");
        assertServerSays(
                quick(Perf.bandwidth(WRITE)).devicePort(2),
                quick(Perf.bandwidth(WRITE)).devicePort(2).gidIndex(0),
                "gave a GID, and this side uses none");
    }

    @Test
    void aWriteLatencyServerNoticesAClientThatStopsEarly() throws Exception {
        Sides sides = start(
                quick(Perf.latency(WRITE)).iterations(9),
                quick(Perf.latency(WRITE)).iterations(5));

        assertThatThrownBy(sides.server::join).hasMessageContaining("disconnected before the run was over");
        assertThat(sides.client.join()).hasSize(1);
    }

    private void assertServerSays(Perf.Builder server, Perf.Builder client, String message) throws Exception {
        Sides sides = start(server, client);
        assertThatThrownBy(sides.server::join).isInstanceOf(PerfException.class).hasMessageContaining(message);
        assertThatThrownBy(sides.client::join).isInstanceOf(PerfException.class).hasMessageContaining("the server at");
    }

    @Test
    void anMtuAboveThePortsIsRefused() {
        assertThatThrownBy(() -> quick(Perf.bandwidth(WRITE))
                        .devicePort(2)
                        .mtu(Mtu.MTU_4096)
                        .build()
                        .run(fabric))
                .hasMessage("the MTU is 4096, but port 2 of soft0 allows at most 2048");
    }

    /** On UC, because the software device allocates when it retries an RC send that found no receive. */
    @ParameterizedTest
    @CsvSource({"false, SEND", "false, WRITE", "true, WRITE"})
    void theLoopsAllocateNothingAndAnInterruptEndsThem(boolean latency, Operation operation) {
        Perf perf = quick(latency ? Perf.latency(operation) : Perf.bandwidth(operation))
                .size(8)
                .queuePairType(QueuePairType.UC)
                .iterations(100_000_000)
                .build();
        AtomicLong done = new AtomicLong();
        BackgroundTask<List<PerfResult>> run = BackgroundTask.call(() -> perf.run(fabric, new PerfObserver() {
            @Override
            public void onProgress(long size, long iterations, double fraction) {
                done.set(iterations);
            }

            @Override
            public void onResult(PerfResult result) {}
        }));
        try {
            Await.waitUntil("the run starts", () -> done.get() > 0);
            long[] loops = Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().matches("verbs4j-perf-(client|server)"))
                    .mapToLong(Thread::threadId)
                    .toArray();
            assertThat(loops).isNotEmpty();
            ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
            Await.waitUntil("the loops advance and allocate nothing", () -> {
                long[] before = threads.getThreadAllocatedBytes(loops);
                for (int i = 0; i < 2; i++) {
                    long seen = done.get();
                    Await.waitUntil("the run advances", () -> done.get() > seen);
                }
                return Arrays.equals(before, threads.getThreadAllocatedBytes(loops));
            });
        } finally {
            run.interrupt();
            assertThatThrownBy(run::join).isInstanceOf(InterruptedException.class);
        }
    }
}
