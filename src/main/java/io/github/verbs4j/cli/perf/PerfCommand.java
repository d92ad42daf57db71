package io.github.verbs4j.cli.perf;

import io.github.verbs4j.cli.common.AddressSyntax;
import io.github.verbs4j.cli.common.ChosenFabric;
import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.GlobalOptions;
import io.github.verbs4j.cli.common.ProgressLine;
import io.github.verbs4j.cli.common.SizeSyntax;
import io.github.verbs4j.cli.common.Subcommand;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.perf.Perf;
import io.github.verbs4j.perf.PerfResult;
import io.github.verbs4j.tools.CreditWindow;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.tools.SourceAddress;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.Transport;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

/** Turns perftest's flags into a {@link Perf}, and runs a side of it or both. */
@Command(
        name = "perf",
        sortOptions = false,
        description = "Measure bandwidth or latency: as a client, as a server, or by default as both.")
public final class PerfCommand extends Subcommand implements Callable<Integer> {
    private static final int DEFAULT_PORT = 18515;
    private static final int MAX_PORT = 0xFFFF;

    @Parameters(index = "0", paramLabel = "send|write|read|atomic", description = "The operation to measure.")
    String operation = "";

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "ADDRESS[:PORT]",
            description = "The server to connect to. The default port is " + DEFAULT_PORT + ".")
    @Nullable
    String server;

    @Option(
            names = "--listen",
            paramLabel = "ADDRESS[:PORT]",
            description = "Serve one client that has the same settings, and then end.")
    @Nullable
    String listen;

    @Option(
            names = {"-p", "--port"},
            paramLabel = "PORT",
            description = "The port, if the address has none.")
    @Nullable
    Integer port;

    @Option(
            names = "--perftest",
            description = "Speak the protocol of ib_write_bw and its siblings, so that one can be the peer.")
    boolean perftest;

    @Option(
            names = "--direct",
            description = "Prefer the direct path, on which Java itself drives an mlx5 card's rings.")
    boolean direct;

    @Option(names = "--latency", description = "Measure latency instead of bandwidth.")
    boolean latency;

    @Option(
            names = {"-s", "--size"},
            paramLabel = "BYTES",
            converter = SizeSyntax.class,
            description = "The bytes in a message. The default is 64KiB, or 2 for latency.")
    Optional<Long> size = Optional.empty();

    @Option(
            names = {"-a", "--all"},
            description = "Measure each power of two from 2 bytes to 8MiB.")
    boolean allSizes;

    @Option(
            names = {"-n", "--iters"},
            paramLabel = "N",
            description = "Requests to time on each queue pair. The default is 1000, or 5000 for write bandwidth.")
    Optional<Long> iterations = Optional.empty();

    @Option(
            names = {"-D", "--duration"},
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "Time each size for this long instead.")
    Optional<Duration> duration = Optional.empty();

    @Option(
            names = "--warm-up",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "Run untimed first. The default is 1; later sizes get a tenth of it.")
    Optional<Duration> warmUp = Optional.empty();

    @Option(
            names = {"-t", "--tx-depth"},
            paramLabel = "N",
            description = "Requests outstanding on a queue pair. The default is 128.")
    Optional<Integer> sendDepth = Optional.empty();

    @Option(
            names = {"-r", "--rx-depth"},
            paramLabel = "N",
            description = "Receives posted on a queue pair. The default is 512.")
    Optional<Integer> receiveDepth = Optional.empty();

    @Option(
            names = {"-l", "--post-list", "--post_list"},
            paramLabel = "N",
            description = "Requests in one post. The default is 1.")
    Optional<Integer> postList = Optional.empty();

    @Option(
            names = {"-Q", "--cq-mod"},
            paramLabel = "N",
            description = "Signal one request in N. The default is the post list, or else 100, or 1 above 8KiB.")
    Optional<Integer> cqModeration = Optional.empty();

    @Option(
            names = {"-I", "--inline-size", "--inline_size"},
            paramLabel = "BYTES",
            converter = SizeSyntax.class,
            description = "Send messages of up to this size inline. The default is 0, or perftest's with --perftest.")
    Optional<Long> inlineBytes = Optional.empty();

    @Option(
            names = {"-q", "--qp"},
            paramLabel = "N",
            description = "How many queue pairs. The default is 1.")
    int queuePairs = 1;

    @Option(
            names = {"-c", "--connection"},
            paramLabel = "RC|UC|UD|SRD",
            description = "The transport. The default is RC.")
    String transport = "RC";

    @Option(
            names = {"-A", "--atomic-type", "--atomic_type"},
            paramLabel = "TYPE",
            description = "FETCH_AND_ADD, which is the default, or CMP_AND_SWAP.")
    Optional<String> atomicType = Optional.empty();

    @Option(
            names = {"-m", "--mtu"},
            paramLabel = "BYTES",
            converter = SizeSyntax.class,
            description = "The largest MTU to offer. The default is the port's.")
    Optional<Long> mtu = Optional.empty();

    @Option(
            names = {"-S", "--sl"},
            paramLabel = "N",
            description = "The service level. The default is 0.")
    int serviceLevel;

    @Option(names = "--tclass", paramLabel = "N", description = "The traffic class. The default is 0.")
    int trafficClass;

    @Option(
            names = {"-e", "--events"},
            description = "Sleep for completions instead of spinning.")
    boolean events;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "How long the peer may be silent. The default is 30.")
    Optional<Duration> timeout = Optional.empty();

    @Option(
            names = {"--report-gbits", "--report_gbits"},
            description = "Give the table's bandwidth in Gb/s instead of MiB/s.")
    boolean gigabits;

    @Option(names = "--json", description = "Print one JSON object, and everything else on stderr.")
    boolean json;

    @Override
    public Integer call() throws InterruptedException {
        Perf perf = checkUsage(this::toPerf);
        InetSocketAddress address = checkUsage(this::toAddress).orElse(null);
        GlobalOptions root = root();
        PrintWriter statusOut = json ? commandLine().getErr() : root.out;
        try (ChosenFabric chosen = root.openFabric(statusOut);
                ProgressLine progress = new ProgressLine(statusOut, root.terminal && listen == null)) {
            requireNotEfa(perf, chosen.fabric());
            noteCutList(perf, statusOut);
            PerfTable table =
                    new PerfTable(perf, listen != null, chosen.isSoftware(), gigabits, statusOut, progress, !json);
            List<PerfResult> results = address == null
                    ? perf.run(chosen.fabric(), table)
                    : runSide(perf, chosen, address, table, statusOut);
            table.printPath(results);
            if (json) {
                root.out.println(PerfJson.format(perf, chosen.isSoftware(), table.deviceName, results));
            }
        }
        return 0;
    }

    private Optional<InetSocketAddress> toAddress() {
        Optional<String> text = Optional.ofNullable(listen == null ? server : listen);
        int defaultPort = port == null ? DEFAULT_PORT : Require.range("the port", port, 0, MAX_PORT);
        require(port == null || text.isPresent(), "--port needs an ADDRESS to connect to or --listen ADDRESS");
        Optional<InetSocketAddress> address = text.map(each -> parseAddress(each, defaultPort, listen != null));
        int actualPort = address.map(InetSocketAddress::getPort).orElse(defaultPort);
        require(
                port == null || actualPort == port,
                "the address has the port " + actualPort + ", but --port is " + port + "; give only one");
        return address;
    }

    /** Otherwise the first failure would be that EFA has no connection manager, which does not name the way round. */
    private void requireNotEfa(Perf perf, Fabric fabric) {
        if ((perf.queuePairType() != QueuePairType.RC && perf.queuePairType() != QueuePairType.UC)
                || fabric.devices().stream().noneMatch(device -> device.transport() == Transport.UNSPECIFIED)) {
            return;
        }
        List<DeviceChoice.Port> ports = root().deviceChoice().ports(fabric);
        if (!ports.isEmpty()
                && ports.stream()
                        .allMatch(each -> each.hasSrd() && each.device().transport() == Transport.UNSPECIFIED)) {
            throw new CommandFailure(
                    ports.getFirst().device().name() + " has no " + perf.queuePairType() + " queue pairs"
                            + (operation.equals("atomic")
                                    ? " and no atomic operations; measure reads, and give -c SRD"
                                    : "; give -c SRD"));
        }
    }

    private static void noteCutList(Perf perf, PrintWriter statusOut) {
        int longest = new CreditWindow(perf.receiveDepth()).longestList();
        if (perf.operation() == Operation.SEND
                && !perf.perftest()
                && PerfTable.isReliable(perf)
                && perf.postList() > longest) {
            statusOut.println("note: credits cut each list to " + longest
                    + " requests; for whole lists give both sides --rx-depth " + 2L * perf.postList());
        }
    }

    private List<PerfResult> runSide(
            Perf perf, ChosenFabric chosen, InetSocketAddress address, PerfTable table, PrintWriter statusOut)
            throws InterruptedException {
        if (perf.perftest() || perf.queuePairType() == QueuePairType.SRD) {
            return listen == null
                    ? perf.connect(chosen.fabric(), address, table)
                    : serveOverTcp(perf, chosen.fabric(), address, table, statusOut);
        }
        try {
            return listen == null
                    ? perf.connect(chosen.fabric(), address, table)
                    : serve(perf, chosen.fabric(), address, table, statusOut);
        } catch (VerbsException e) {
            RuntimeException failure =
                    chosen.explain(e, "perf between two processes", "perf with no address or with --perftest");
            if (failure instanceof ConnectionException refused
                    && refused.reason() == ConnectionException.Reason.NO_LISTENER) {
                throw new CommandFailure(
                        e.getMessage() + "; start the server first, and give --perftest to both sides or to neither",
                        e);
            }
            throw failure;
        }
    }

    private List<PerfResult> serve(
            Perf perf, Fabric fabric, InetSocketAddress address, PerfTable table, PrintWriter statusOut)
            throws InterruptedException {
        try (Listener listener = SourceAddress.listen(fabric, root().deviceChoice(), address)) {
            statusOut.println("listening on " + AddressSyntax.format(listener.localAddress()));
            return perf.serve(listener, table.closeAtStart(listener::close));
        }
    }

    private static List<PerfResult> serveOverTcp(
            Perf perf, Fabric fabric, InetSocketAddress address, PerfTable table, PrintWriter statusOut)
            throws InterruptedException {
        try (ServerSocketChannel listener = ServerSocketChannel.open()) {
            int bound = listener.bind(address).socket().getLocalPort();
            statusOut.println(
                    "listening on " + AddressSyntax.format(new InetSocketAddress(address.getAddress(), bound)));
            return perf.serve(fabric, listener, table.closeAtStart(listener));
        } catch (IOException e) {
            throw new CommandFailure("cannot listen on " + AddressSyntax.format(address) + ": " + e.getMessage(), e);
        }
    }

    private Perf toPerf() {
        require(server == null || listen == null, "give an ADDRESS to connect to or --listen ADDRESS, not both");
        require(iterations.isEmpty() || duration.isEmpty(), "give --iters or --duration, not both");
        long inlineSize = inlineBytes.orElse(0L);
        require(inlineSize <= Integer.MAX_VALUE, "the inline size is " + inlineSize + ", which no device allows");
        Perf.Builder builder = latency ? Perf.latency(toOperation()) : Perf.bandwidth(toOperation());
        builder.queuePairType(toTransport())
                .allSizes(allSizes)
                .perftest(perftest)
                .direct(direct)
                .serviceLevel(serviceLevel)
                .trafficClass(trafficClass)
                .queuePairs(queuePairs)
                .events(events);
        inlineBytes.ifPresent(bytes -> builder.inlineBytes(bytes.intValue()));
        mtu.ifPresent(bytes -> builder.mtu(toMtu(bytes)));
        size.ifPresent(builder::size);
        iterations.ifPresent(builder::iterations);
        duration.ifPresent(builder::duration);
        warmUp.ifPresent(builder::warmUp);
        sendDepth.ifPresent(builder::sendDepth);
        receiveDepth.ifPresent(builder::receiveDepth);
        postList.ifPresent(builder::postList);
        cqModeration.ifPresent(builder::cqModeration);
        timeout.ifPresent(builder::timeout);
        DeviceChoice choice = root().deviceChoice();
        choice.device().ifPresent(builder::device);
        choice.port().ifPresent(builder::devicePort);
        choice.gidIndex().ifPresent(builder::gidIndex);
        return builder.build();
    }

    private Operation toOperation() {
        Operation chosen = switch (operation) {
            case "send" -> Operation.SEND;
            case "write" -> Operation.WRITE;
            case "read" -> Operation.READ;
            case "atomic" ->
                switch (atomicType.orElse("FETCH_AND_ADD").toUpperCase(Locale.ROOT)) {
                    case "FETCH_AND_ADD" -> Operation.FETCH_AND_ADD;
                    case "CMP_AND_SWAP" -> Operation.COMPARE_AND_SWAP;
                    default ->
                        throw new IllegalArgumentException(
                                "\"" + atomicType.orElseThrow() + "\" is not FETCH_AND_ADD or CMP_AND_SWAP");
                };
            default -> throw new IllegalArgumentException("\"" + operation + "\" is not send, write, read or atomic");
        };
        require(atomicType.isEmpty() || operation.equals("atomic"), "--atomic-type is for perf atomic");
        return chosen;
    }

    private QueuePairType toTransport() {
        return switch (transport.toUpperCase(Locale.ROOT)) {
            case "RC" -> QueuePairType.RC;
            case "UC" -> QueuePairType.UC;
            case "UD" -> QueuePairType.UD;
            case "SRD" -> QueuePairType.SRD;
            default -> throw new IllegalArgumentException("\"" + transport + "\" is not RC, UC, UD or SRD");
        };
    }

    private static Mtu toMtu(long bytes) {
        return Stream.of(Mtu.values())
                .filter(each -> bytes > 0 && each.bytes() == bytes)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "the MTU is " + bytes + ", but must be 256, 512, 1024, 2048 or 4096"));
    }

    static final class Seconds implements ITypeConverter<Duration> {
        @Override
        public Duration convert(String text) {
            if (!text.matches("\\d{1,18}(\\.\\d{1,9})?")) {
                throw new TypeConversionException("\"" + text + "\" is not a number of seconds, such as 5 or 0.5");
            }
            return Duration.parse("PT" + text + "S");
        }
    }
}
