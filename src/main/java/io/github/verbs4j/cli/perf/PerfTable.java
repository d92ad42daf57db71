package io.github.verbs4j.cli.perf;

import io.github.verbs4j.cli.common.AddressSyntax;
import io.github.verbs4j.cli.common.ProgressLine;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.perf.Perf;
import io.github.verbs4j.perf.PerfObserver;
import io.github.verbs4j.perf.PerfResult;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import java.io.Closeable;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;

/** Shows a run as it goes, in perftest's columns. */
final class PerfTable implements PerfObserver {
    private static final double MIB = 1 << 20;
    private static final double GIGABIT_BYTES = 1e9 / Byte.SIZE;

    private final Perf perf;
    private final boolean software;
    private final PrintWriter out;
    private final ProgressLine progress;
    private final boolean hasFigures;
    private final boolean showsRows;
    private final List<Column> columns = new ArrayList<>();
    private Closeable listener = () -> {};

    /** The device of a run that has started. */
    String deviceName = "";

    private record Column(String title, int decimals, ToDoubleFunction<PerfResult> value) {}

    PerfTable(
            Perf perf,
            boolean serves,
            boolean software,
            boolean gigabits,
            PrintWriter out,
            ProgressLine progress,
            boolean showsRows) {
        this.perf = perf;
        this.software = software;
        this.out = out;
        this.progress = progress;
        hasFigures = !(serves && perf.perftest() && perf.isLatency())
                || perf.operation() == Operation.SEND
                || perf.operation() == Operation.WRITE;
        this.showsRows = showsRows && hasFigures;
        columns.add(new Column("#bytes", 0, PerfResult::size));
        columns.add(new Column("#iterations", 0, PerfResult::iterations));
        if (perf.isLatency()) {
            addMicros("t_min", PerfResult.Latency::minNanos);
            addMicros("t_max", PerfResult.Latency::maxNanos);
            addMicros("t_typical", PerfResult.Latency::medianNanos);
            addMicros("t_avg", PerfResult.Latency::meanNanos);
            addMicros("t_stdev", PerfResult.Latency::standardDeviationNanos);
            addMicros("99%", PerfResult.Latency::p99Nanos);
            addMicros("99.9%", PerfResult.Latency::p999Nanos);
            return;
        }
        String unit = gigabits ? "[Gb/sec]" : "[MiB/sec]";
        double scale = gigabits ? GIGABIT_BYTES : MIB;
        columns.add(new Column("BW peak" + unit, 2, result -> result.peakBytesPerSecond() / scale));
        columns.add(new Column("BW average" + unit, 2, result -> result.bytesPerSecond() / scale));
        columns.add(new Column("MsgRate[Mpps]", 6, result -> result.messagesPerSecond() / 1e6));
        // perftest does not tell a client what was lost.
        if (perf.operation() == Operation.SEND && !isReliable(perf) && (serves || !perf.perftest())) {
            columns.add(new Column("#lost", 0, PerfResult::lost));
        }
    }

    static boolean isReliable(Perf perf) {
        return perf.queuePairType() == QueuePairType.RC || perf.queuePairType() == QueuePairType.SRD;
    }

    /** Ends the table with the path that this side took, which is the same at every size. */
    void printPath(List<PerfResult> results) {
        if (!results.isEmpty()) {
            out.println("data path: "
                    + results.getLast()
                            .whyNotDirect()
                            .map(reason -> "classic, because " + reason)
                            .orElse("direct"));
        }
    }

    private void addMicros(String title, ToDoubleFunction<PerfResult.Latency> nanos) {
        columns.add(new Column(
                title + "[usec]",
                2,
                result -> nanos.applyAsDouble(result.latency().orElseThrow()) / 1e3));
    }

    /** A warning for a device that is not hardware. Soft-RoCE and Soft-iWARP are recognised only by their usual names. */
    static Optional<String> caveat(boolean software, String device) {
        return software || device.startsWith("rxe") || device.startsWith("siw")
                ? Optional.of(device + " is software, so these figures are not the speed of RDMA hardware")
                : Optional.empty();
    }

    /** Closes a server's listener once a client has connected, so that a second is rejected and does not wait. */
    PerfTable closeAtStart(Closeable listener) {
        this.listener = listener;
        return this;
    }

    @Override
    public void onStart(Device device, InetSocketAddress peer) {
        try {
            listener.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        deviceName = device.name();
        out.println("device: " + device.name());
        out.println(peer.getPort() == 0 ? "connected by hand" : "connected to " + AddressSyntax.format(peer));
        out.println("settings: " + perf);
        caveat(software, device.name()).ifPresent(caveat -> out.println("note: " + caveat));
        if (!hasFigures) {
            out.println("note: only the client has figures in this test");
        }
        if (showsRows) {
            printLine(Column::title);
        }
    }

    @Override
    public void onProgress(long size, long iterations, double fraction) {
        progress.show(Text.count(size, "byte") + ": "
                + (fraction == 0
                        ? "warming up"
                        : Text.count(iterations, "iteration") + " (" + (int) (100 * fraction) + "%)"));
    }

    @Override
    public void onResult(PerfResult result) {
        progress.erase();
        if (showsRows) {
            printLine(column ->
                    String.format(Locale.ROOT, "%." + column.decimals + "f", column.value.applyAsDouble(result)));
        }
    }

    private void printLine(Function<Column, String> cell) {
        out.println(columns.stream()
                .map(column -> {
                    String text = cell.apply(column);
                    return " ".repeat(Math.max(0, Math.max(10, column.title.length()) - text.length())) + text;
                })
                .collect(Collectors.joining("  ")));
    }
}
