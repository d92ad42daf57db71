package io.github.verbs4j.perf;

import static io.github.verbs4j.verbs.Operation.READ;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Needs(Capability.RC)
class PerfRunTest extends ContractTest {
    private static final Duration BRIEF = Duration.ofMillis(20);

    @AfterEach
    void aRunLeavesNothingBehind() {
        for (String kind : List.of("pd", "cq", "qp")) {
            assertThat(countObjects(kind)).as(kind).isZero();
        }
        Await.waitUntil(
                "the run's threads end", () -> threads("verbs4j-perf").findAny().isEmpty());
    }

    @ParameterizedTest
    @CsvSource({
        "SEND, RC, false",
        "SEND, RC, true",
        "SEND, UC, false",
        "SEND, UD, true",
        "WRITE, RC, false",
        "WRITE, UC, true",
        "READ, RC, true",
        "FETCH_AND_ADD, RC, false",
        "COMPARE_AND_SWAP, RC, false"
    })
    void bandwidthCountsEveryQueuePairsRequests(Operation operation, QueuePairType transport, boolean events)
            throws Exception {
        assumeSupport(operation, transport);
        PerfResult result = only(Perf.bandwidth(operation)
                .queuePairType(transport)
                .events(events)
                .size(8)
                .queuePairs(2)
                .sendDepth(16)
                .cqModeration(5)
                .iterations(103)
                .warmUp(Duration.ZERO));
        assertThat(result.size()).isEqualTo(8);
        assertThat(result.iterations()).isEqualTo(206);
        assertThat(result.lost()).isZero();
        assertThat(result.latency()).isEmpty();
        assertThat(result.peakBytesPerSecond()).isGreaterThanOrEqualTo(result.bytesPerSecond());
    }

    @ParameterizedTest
    @CsvSource({
        "SEND, RC, false",
        "SEND, UC, true",
        "SEND, UD, false",
        "WRITE, RC, false",
        "WRITE, UC, false",
        "READ, RC, true",
        "FETCH_AND_ADD, RC, false"
    })
    void latencyGivesOrderedPercentiles(Operation operation, QueuePairType transport, boolean events) throws Exception {
        assumeSupport(operation, transport);
        // More than a write's marker byte can count.
        int iterations = operation == WRITE ? 300 : 50;
        PerfResult result = only(Perf.latency(operation)
                .queuePairType(transport)
                .events(events)
                .iterations(iterations)
                .warmUp(BRIEF));
        PerfResult.Latency latency = result.latency().orElseThrow();
        assertThat(result.iterations()).isEqualTo(iterations);
        assertThat(result.lost()).isZero();
        assertThat(List.of(
                        0.5,
                        latency.minNanos(),
                        latency.medianNanos(),
                        latency.p99Nanos(),
                        latency.p999Nanos(),
                        latency.maxNanos()))
                .isSorted();
        // The round trips lie inside the elapsed time, and a send or write counts as half of one.
        double roundTrips = latency.meanNanos()
                * iterations
                * (Perf.bandwidth(operation).build().settings.isReadOrAtomic() ? 1 : 2);
        assertThat(roundTrips).isLessThan(1.01 * (double) result.elapsed().toNanos());
    }

    @ParameterizedTest
    @CsvSource({"1, 7", "4, 2", "16, 16"})
    void aDurationEndsOnASignalledRequest(int postList, int moderation) throws Exception {
        PerfResult result = only(Perf.bandwidth(SEND)
                .size(16)
                .inlineBytes(16)
                .sendDepth(16)
                .receiveDepth(32)
                .postList(postList)
                .cqModeration(moderation)
                .queuePairs(3)
                .warmUp(BRIEF)
                .duration(BRIEF));
        assertThat(result.elapsed()).isGreaterThanOrEqualTo(BRIEF);
        assertThat(result.lost()).isZero();
    }

    @Test
    @Needs(Capability.UD)
    void allSizesOfDatagramsEndAtTheMtu() throws Exception {
        List<PerfResult> seen = new ArrayList<>();
        List<PerfResult> results = Perf.latency(SEND)
                .queuePairType(QueuePairType.UD)
                .receiveDepth(1)
                .allSizes(true)
                .iterations(3)
                .warmUp(Duration.ZERO)
                .build()
                .run(fabric, seen::add);
        assertThat(results).isEqualTo(seen).extracting(PerfResult::size).startsWith(2L, 4L, 8L);
        try (Context context = fabric.open()) {
            assertThat(results.getLast().size())
                    .isEqualTo(TestFabric.getPort(context).activeMtu().bytes());
        }
    }

    @Test
    @Needs(Capability.CONNECTION_MANAGER)
    void aServerReportsItsClientsResultsAndCanServeAgain() throws Exception {
        Perf perf = Perf.latency(READ).iterations(5).warmUp(Duration.ZERO).build();
        try (Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress())) {
            for (int i = 0; i < 2; i++) {
                BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> perf.serve(listener));
                assertThat(perf.connect(fabric, listener.localAddress()))
                        .hasSize(1)
                        .isEqualTo(server.join());
            }
        }
    }

    @Test
    @Needs(Capability.CONNECTION_MANAGER)
    void differentSettingsFailBothSides() {
        try (Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress())) {
            BackgroundTask<List<PerfResult>> server = BackgroundTask.call(
                    () -> Perf.bandwidth(WRITE).size(64).build().serve(listener));
            Perf other = Perf.bandwidth(WRITE).size(1 << 30).queuePairs(2).build();
            assertThatThrownBy(() -> other.connect(fabric, listener.localAddress()))
                    .isInstanceOf(PerfException.class)
                    .hasMessageContaining(
                            "size 64 there and size 1073741824 here, queue pairs 1 there and queue pairs 2 here;");
            assertThatThrownBy(server::join)
                    .isInstanceOf(PerfException.class)
                    .hasMessageContaining("size 1073741824 there and size 64 here");
        }
    }

    @Test
    void aDevicesLimitsAreNamedBeforeTheRun() {
        Context context = fabric.open();
        int pairs = context.attributes().maxCqCapacity() / 4096 + 1;
        Map<String, Perf.Builder> cases = new HashMap<>(Map.of(
                "the send depth is 100000000, but",
                Perf.bandwidth(WRITE).sendDepth(100_000_000),
                "the receive depth is 100000000, but",
                Perf.bandwidth(SEND).receiveDepth(100_000_000),
                "the depth of all queue pairs together is " + pairs * 4096L + ", but",
                Perf.bandwidth(WRITE).queuePairs(pairs).sendDepth(4096),
                "inlineBytes is 60000, but",
                Perf.bandwidth(WRITE).inlineBytes(60_000)));
        if (Capability.UD.isPresent()) {
            cases.put(
                    "the size of a datagram is 8192, but the MTU",
                    Perf.bandwidth(SEND).queuePairType(QueuePairType.UD).size(8192));
        }
        long maxMessageBytes = TestFabric.getPort(context).maxMessageBytes();
        if (maxMessageBytes > 0 && maxMessageBytes < 1L << 31) {
            cases.put("the size is 2147483648, but", Perf.bandwidth(READ).size(1L << 31));
        }
        cases.forEach((cause, builder) -> {
            assertThatThrownBy(() -> builder.build().run(fabric))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageStartingWith(cause)
                    .hasMessageContaining("allows at most");
            if (Capability.CONNECTION_MANAGER.isPresent()) {
                try (Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress())) {
                    assertThatThrownBy(() -> builder.build().serve(listener)).hasMessageStartingWith(cause);
                }
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"true, true, WRITE, RC", "false, true, SEND, RC", "true, false, SEND, RC", "false, false, WRITE, UC"})
    @Needs(Capability.CONNECTION_MANAGER)
    void anInterruptEndsBothSides(boolean ofClient, boolean latency, Operation operation, QueuePairType transport)
            throws Exception {
        assumeSupport(operation, transport);
        Perf perf = endless((latency ? Perf.latency(operation) : Perf.bandwidth(operation)).queuePairType(transport));
        Samples samples = new Samples();
        try (Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress())) {
            BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> perf.serve(listener));
            BackgroundTask<List<PerfResult>> client =
                    BackgroundTask.call(() -> perf.connect(fabric, listener.localAddress(), samples));
            samples.awaitAdvance();
            (ofClient ? client : server).interrupt();
            assertThatThrownBy((ofClient ? client : server)::join).isInstanceOf(InterruptedException.class);
            assertThatThrownBy((ofClient ? server : client)::join)
                    .isInstanceOf(PerfException.class)
                    .hasMessageMatching(
                            "the (client|server) at \\S+ (stopped: it was interrupted|disconnected before the run was over)");
        }
    }

    @Test
    @Needs(Capability.CONNECTION_MANAGER)
    void aServerThatLosesItsFabricEndsTheClient() throws Exception {
        Perf perf = endless(Perf.latency(WRITE));
        Samples samples = new Samples();
        BackgroundTask<List<PerfResult>> server;
        BackgroundTask<List<PerfResult>> client;
        try (Fabric other = createFabric()) {
            Listener listener = Listener.bind(other, CmEvents.getEphemeralAddress());
            server = BackgroundTask.call(() -> perf.serve(listener));
            client = BackgroundTask.call(() -> perf.connect(fabric, listener.localAddress(), samples));
            samples.awaitAdvance();
        }
        assertThatThrownBy(client::join).isInstanceOf(PerfException.class).hasMessageContaining("the server at");
        assertThatThrownBy(server::join).isInstanceOfAny(ClosedResourceException.class, PerfException.class);
    }

    @Test
    void anObserversExceptionEndsTheRun() {
        Perf perf =
                Perf.bandwidth(SEND).size(2).iterations(1).warmUp(Duration.ZERO).build();
        RuntimeException failure = new IllegalStateException("enough");
        assertThatThrownBy(() -> perf.run(fabric, _ -> {
                    throw failure;
                }))
                .isSameAs(failure);
    }

    @ParameterizedTest
    @CsvSource({"false, SEND, UC", "false, SEND, RC", "true, SEND, RC", "true, WRITE, RC"})
    void theTimedLoopsAllocateNothing(boolean latency, Operation operation, QueuePairType transport) throws Exception {
        assumeSupport(operation, transport);
        Perf perf = endless((latency ? Perf.latency(operation) : Perf.bandwidth(operation)).queuePairType(transport));
        Samples samples = new Samples();
        BackgroundTask<List<PerfResult>> run = BackgroundTask.call(() -> perf.run(fabric, samples));
        try {
            samples.awaitAdvance();
            long[] loops = Stream.concat(threads("verbs4j-perf-client"), threads("verbs4j-perf-server"))
                    .mapToLong(Thread::threadId)
                    .toArray();
            assertThat(loops).hasSize(2);
            ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
            // The first requests link and compile, which allocates.
            Await.waitUntil("the loops advance and allocate nothing", () -> {
                long[] before = threads.getThreadAllocatedBytes(loops);
                samples.awaitAdvance();
                samples.awaitAdvance();
                return Arrays.equals(before, threads.getThreadAllocatedBytes(loops));
            });
        } finally {
            run.interrupt();
            assertThatThrownBy(run::join).isInstanceOf(InterruptedException.class);
        }
    }

    private static void assumeSupport(Operation operation, QueuePairType transport) {
        Capability.valueOf(transport.name()).assume();
        if (Perf.bandwidth(operation).build().settings.isAtomic()) {
            Capability.ATOMICS.assume();
        }
    }

    private PerfResult only(Perf.Builder builder) throws InterruptedException {
        List<PerfResult> results = builder.build().run(fabric);
        assertThat(results).hasSize(1);
        return results.getFirst();
    }

    private static Perf endless(Perf.Builder builder) {
        return builder.size(8)
                .warmUp(Duration.ZERO)
                .duration(Duration.ofMinutes(2))
                .build();
    }

    private static Stream<Thread> threads(String prefix) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith(prefix));
    }

    private static final class Samples implements PerfObserver {
        private volatile long done;

        @Override
        public void onProgress(long size, long iterations, double fraction) {
            assertThat(fraction).isBetween(0.0, 1.0);
            done = iterations;
        }

        @Override
        public void onResult(PerfResult result) {}

        void awaitAdvance() {
            long before = done;
            Await.waitUntil("the run advances", () -> done > before);
        }
    }
}
