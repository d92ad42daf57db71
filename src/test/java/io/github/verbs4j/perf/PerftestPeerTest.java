package io.github.verbs4j.perf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Operation;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A server in perftest's protocol, against a client that sends bad bytes or none. */
class PerftestPeerTest extends FabricTest {
    private static final Perf PERF = Perf.bandwidth(Operation.WRITE)
            .perftest(true)
            .size(64)
            .warmUp(Duration.ZERO)
            .devicePort(2)
            .timeout(TEST_TIMEOUT)
            .build();
    private static final String KEYS = "0007:0001:000011:000005:00000009:0000000000001000:00000000\0";
    private static final String TERMS = terms("6.29", 4096, 64, "3\0");

    private static String terms(String version, int page, int cacheLine, String mtu) {
        byte[] sizes = ByteBuffer.allocate(8).putInt(page).putInt(cacheLine).array();
        return version + "\0".repeat(16 - version.length()) + new String(sizes, ISO_8859_1) + mtu;
    }

    private static String wholeRun(long size, long iterations, double peak, double mean, double millionsPerSecond) {
        byte[] report = ByteBuffer.allocate(40)
                .putLong(size)
                .putLong(iterations)
                .putDouble(peak)
                .putDouble(mean)
                .putDouble(millionsPerSecond)
                .array();
        return TERMS + KEYS.repeat(4) + new String(report, ISO_8859_1) + KEYS + "done\0";
    }

    /** The client writes everything at once, and stays connected unless it leaves. */
    private List<PerfResult> serve(Perf perf, String script, boolean leaves) throws Exception {
        try (ServerSocketChannel listener = listen();
                SocketChannel client = SocketChannel.open(listener.getLocalAddress())) {
            client.write(ByteBuffer.wrap(script.getBytes(ISO_8859_1)));
            if (leaves) {
                client.shutdownOutput();
            }
            return perf.serve(fabric, listener, _ -> {});
        }
    }

    private static ServerSocketChannel listen() throws IOException {
        return ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    private void assertRefused(String script, String message) {
        assertThatThrownBy(() -> serve(PERF, script, true))
                .isInstanceOf(PerfException.class)
                .hasMessageContaining(message)
                .hasMessageMatching("[ -~]*");
    }

    @Test
    void aReportInGigabitsGivesTheSameResult() throws Exception {
        PerfResult result =
                serve(PERF, wholeRun(64, 1000, 1.536, 1.024, 2), false).getFirst();

        assertThat(result.elapsed()).isEqualTo(Duration.ofNanos(500_000));
        assertThat(result.bytesPerSecond()).isCloseTo(128e6, within(1.0));
        assertThat(result.peakBytesPerSecond()).isCloseTo(192e6, within(1.0));
    }

    @Test
    void badTermsAreRefusedAndEscaped() {
        assertRefused("GET /\033[2J HTTP/1.1\r\n", "is not perftest: it gave \"GET /\\x1b[2J HTTP/1\"");
        assertRefused(terms("5.60", 4096, 64, "3\0"), "is perftest 5.60, but must be 5.70 or later");
        assertRefused(terms("6.06", 1 << 30, 64, "3\0"), "a page of 1073741824 bytes");
        assertRefused(terms("6.06", -1, 64, "3\0"), "a page of -1 bytes");
        assertRefused(terms("6.06", 4096, 100, "3\0"), "a cache line of 100 bytes");
        assertRefused(terms("6.06", 4096, 64, "6\0"), "\"6\\x00\" as its MTU code");
    }

    @Test
    void badKeysAreRefusedAndEscaped() {
        assertRefused(TERMS + KEYS.replace("0007", "-\n07"), "malformed keys: \"-\\x0a07:");
        assertRefused(TERMS + "f".repeat(500), "malformed keys");
        assertRefused(TERMS + KEYS.replace("0007", "0000"), "unusable keys");
        assertRefused(
                TERMS + KEYS.replace("0000000000001000", "ffffffffffffffff"), "pass the end of the address space");
    }

    @Test
    void badReportsAreRefused() {
        assertRefused(wholeRun(-1, 10, 1, 1, 1), "its size is -1");
        assertRefused(wholeRun(4097, 10, 1, 1, 1), "must be from 1 to 4096");
        assertRefused(wholeRun(64, -10, 1, 1, -1), "unusable report");
        assertRefused(wholeRun(64, 10, 1, 1, Double.NaN), "unusable report");
        assertRefused(wholeRun(64, 10, 1, 0, 1), "unusable report");
        assertRefused(wholeRun(64, 10, 0, 0, 0), "cannot measure its processor's clock");
    }

    @Test
    void aClientMayLeaveAtAnyStep() {
        String script = wholeRun(64, 10, 1, 1, 1);
        for (int length = 0; length < script.length() - "done\0".length(); length += 13) {
            assertRefused(script.substring(0, length), "disconnected before the run was over");
        }
    }

    @Test
    void eachKindOfWaitTimesOut() {
        Perf writes = PERF.toBuilder().timeout(Duration.ofSeconds(1)).build();
        Perf sends = Perf.bandwidth(Operation.SEND)
                .perftest(true)
                .warmUp(Duration.ZERO)
                .devicePort(2)
                .timeout(Duration.ofSeconds(1))
                .build();
        var inASwap = BackgroundTask.call(() -> serve(writes, TERMS + "00", false));
        var inOneSidedTraffic = BackgroundTask.call(() -> serve(writes, TERMS + KEYS.repeat(3), false));
        var inALoop = BackgroundTask.call(() -> serve(sends, TERMS + KEYS.repeat(4), false));

        assertThatThrownBy(inASwap::join).hasMessageContaining("was silent for 1 s");
        assertThatThrownBy(inOneSidedTraffic::join).hasMessageContaining("did not finish within 1 s");
        assertThatThrownBy(inALoop::join).hasMessageContaining("stood still for 1 s");
    }

    @Test
    void waitsForAPeerCanBeInterrupted() throws IOException {
        try (ServerSocketChannel unvisited = listen();
                ServerSocketChannel silent = listen()) {
            for (BackgroundTask<List<PerfResult>> side : List.of(
                    BackgroundTask.call(() -> PERF.serve(fabric, unvisited, _ -> {})),
                    BackgroundTask.call(() -> PERF.connect(fabric, (InetSocketAddress) silent.getLocalAddress())))) {
                side.interrupt();
                assertThatThrownBy(side::join).isInstanceOf(InterruptedException.class);
            }
        }
    }

    @Test
    void eachProtocolRefusesTheOthersListener() throws IOException {
        try (ServerSocketChannel tcp = listen();
                Listener rdma = Listener.bindLocal(fabric)) {
            assertThatThrownBy(() -> PERF.serve(rdma)).hasMessageContaining("call serve with a ServerSocketChannel");
            assertThatThrownBy(() -> PERF.toBuilder().perftest(false).build().serve(fabric, tcp, _ -> {}))
                    .hasMessageContaining("turn perftest on");
        }
    }
}
