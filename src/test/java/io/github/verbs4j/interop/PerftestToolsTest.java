package io.github.verbs4j.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.github.verbs4j.perf.Perf;
import io.github.verbs4j.perf.PerfException;
import io.github.verbs4j.perf.PerfResult;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@link Perf} as the client and the server of each stock tool of perftest, whose output is checked too. */
@Tag("kernel")
@Needs({Capability.KERNEL_DRIVER, Capability.MANUAL_CONNECTION, Capability.ATOMICS, Capability.UC, Capability.UD})
class PerftestToolsTest extends ContractTest {
    private static final InetAddress HOST = InetAddress.ofLiteral("127.0.0.1");
    private static final int ITERATIONS = 20;

    @ParameterizedTest
    @ValueSource(
            strings = {"send_bw", "write_bw", "read_bw", "atomic_bw", "send_lat", "write_lat", "read_lat", "atomic_lat"
            })
    void eachToolIsServerAndClient(String test) throws Exception {
        int size = test.startsWith("atomic") ? 8 : 100;
        Perf perf = builder(test).size(size).build();
        inBothRoles(test, perf, size == 8 ? "" : "-s " + size, List.of((long) size));
    }

    /** The requests go round each queue pair's page, so a wrong layout would pass the end of the tool's memory. */
    @Test
    void queuePairsListsAndPathSettingsWork() throws Exception {
        Perf perf = builder("write_bw")
                .size(1500)
                .queuePairs(3)
                .postList(4)
                .mtu(Mtu.MTU_512)
                .serviceLevel(1)
                .trafficClass(32)
                .build();
        assertThat(inBothRoles("write_bw", perf, "-s 1500 -q 3 -l 4", List.of(1500L)))
                .allSatisfy(output -> assertThat(output).containsPattern("Mtu +: 512\\[B]"));
    }

    /** The least MTU keeps the sizes few. */
    @Test
    void datagramsOfAllSizesWork() throws Exception {
        Perf perf = builder("send_bw")
                .queuePairType(QueuePairType.UD)
                .allSizes(true)
                .queuePairs(2)
                .mtu(Mtu.MTU_256)
                .build();
        inBothRoles("send_bw", perf, "-c UD -a -q 2", List.of(2L, 4L, 8L, 16L, 32L, 64L, 128L, 256L));
    }

    @Test
    void theMarkerOfAWriteWrapsAsPerftestsDoes() throws Exception {
        Perf perf = builder("write_lat")
                .queuePairType(QueuePairType.UC)
                .iterations(260)
                .build();
        asClient("write_lat", perf, "-c UC", List.of(2L));
    }

    private static Perf.Builder builder(String test) {
        Operation operation = test.startsWith("atomic")
                ? Operation.FETCH_AND_ADD
                : Operation.valueOf(test.substring(0, test.indexOf('_')).toUpperCase(Locale.ROOT));
        return (test.endsWith("lat") ? Perf.latency(operation) : Perf.bandwidth(operation))
                .perftest(true)
                .iterations(ITERATIONS)
                .warmUp(Duration.ZERO)
                .timeout(TEST_TIMEOUT);
    }

    private List<String> inBothRoles(String test, Perf perf, String options, List<Long> sizes) throws Exception {
        return List.of(asClient(test, perf, options, sizes), asServer(test, perf, options, sizes));
    }

    private String asClient(String test, Perf perf, String options, List<Long> sizes) throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, HOST)) {
            port = free.getLocalPort();
        }
        try (ChildProcess server = start(test, perf, options + " --source_ip " + HOST.getHostAddress(), port)) {
            List<PerfResult> results = connectOnceListening(perf, port, server);
            String output = server.awaitSuccess();
            assertCounts(perf, results, sizes);
            if (!hasSilentServer(perf)) {
                assertRows(perf, output, sizes);
            }
            if (!perf.isLatency() && perf.operation() != Operation.SEND) {
                assertThat(figure(output, 3)).isCloseTo(results.getLast().bytesPerSecond() / (1 << 20), within(0.006));
                assertThat(figure(output, 4)).isCloseTo(results.getLast().messagesPerSecond() / 1e6, within(1e-6));
            }
            return output;
        }
    }

    /** The tool does not say when it listens, and would take a probe for its one client. */
    private List<PerfResult> connectOnceListening(Perf perf, int port, ChildProcess server) {
        try {
            return Await.configure("the tool listens")
                    .pollInterval(Duration.ofMillis(200))
                    .ignoreExceptionsMatching(
                            e -> e instanceof PerfException && e.getCause() instanceof ConnectException)
                    .until(() -> perf.connect(fabric, new InetSocketAddress(HOST, port)), Objects::nonNull);
        } catch (PerfException | ConditionTimeoutException e) {
            throw new AssertionError("the tool printed: " + server.readOutput(), e);
        }
    }

    private String asServer(String test, Perf perf, String options, List<Long> sizes) throws Exception {
        try (ServerSocketChannel listener = ServerSocketChannel.open().bind(new InetSocketAddress(HOST, 0));
                ChildProcess client = start(
                        test,
                        perf,
                        options + " " + HOST.getHostAddress(),
                        listener.socket().getLocalPort())) {
            BackgroundTask<List<PerfResult>> server = BackgroundTask.call(() -> perf.serve(fabric, listener, _ -> {}));
            String output = client.awaitSuccess();
            assertRows(perf, output, sizes);
            boolean reports = !perf.isLatency() && perf.operation() != Operation.SEND;
            if (reports && output.contains("Correlation coefficient")) {
                // On a busy machine the tool fails to measure its clock, and then reports a rate of zero.
                assertThatThrownBy(server::join).hasMessageContaining("cannot measure its processor's clock");
                return output;
            }
            List<PerfResult> results = server.join();
            assertCounts(perf, results, hasSilentServer(perf) ? List.of() : sizes);
            if (reports) {
                assertThat(results.getLast().bytesPerSecond() / (1 << 20)).isCloseTo(figure(output, 3), within(0.006));
                assertThat(results.getLast().messagesPerSecond() / 1e6).isCloseTo(figure(output, 4), within(1e-6));
            }
            return output;
        }
    }

    private static boolean hasSilentServer(Perf perf) {
        return perf.isLatency() && perf.operation() != Operation.SEND && perf.operation() != Operation.WRITE;
    }

    private static long total(Perf perf) {
        return perf.iterations().orElseThrow() * perf.queuePairs();
    }

    private static void assertCounts(Perf perf, List<PerfResult> results, List<Long> sizes) {
        assertThat(results).extracting(PerfResult::size).isEqualTo(sizes);
        assertThat(results).allSatisfy(result -> {
            assertThat(result.iterations()).isEqualTo(total(perf));
            assertThat(result.lost()).isZero();
            assertThat(result.latency().isPresent()).isEqualTo(perf.isLatency());
        });
    }

    private static void assertRows(Perf perf, String output, List<Long> sizes) {
        sizes.forEach(size -> assertThat(output).containsPattern("\n " + size + " +" + total(perf) + "\\s"));
    }

    /** A column of the tool's first row of results. */
    private static double figure(String output, int column) {
        String row = output.lines()
                .filter(line -> line.matches(" \\d+ +\\d+\\s.*"))
                .findFirst()
                .orElseThrow();
        return Double.parseDouble(row.strip().split("\\s+", -1)[column]);
    }

    private ChildProcess start(String test, Perf perf, String options, int port) {
        Tools.requireProgram("ib_" + test);
        try (Context context = fabric.open()) {
            String command = "ib_%s -F -d %s -i %d -p %d -n %d %s"
                    .formatted(
                            test,
                            context.device().name(),
                            TestFabric.getPort(context).number(),
                            port,
                            perf.iterations().orElseThrow(),
                            options);
            return ChildProcess.start(command.split(" +"));
        }
    }
}
