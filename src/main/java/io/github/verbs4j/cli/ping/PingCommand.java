package io.github.verbs4j.cli.ping;

import io.github.verbs4j.cli.common.AddressSyntax;
import io.github.verbs4j.cli.common.ChosenFabric;
import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.cli.common.SizeSyntax;
import io.github.verbs4j.cli.common.Subcommand;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.tools.SourceAddress;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.VerbsException;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Sets up either side of a ping. */
@Command(name = "ping", description = "Be the client or the server of rping's protocol.")
public final class PingCommand extends Subcommand implements Callable<Integer> {
    private static final long DEFAULT_COUNT = 10;

    @Parameters(
            arity = "0..1",
            paramLabel = "ADDRESS[:PORT]",
            description = "The server to ping. The default port is " + RpingProtocol.DEFAULT_PORT + ".")
    @Nullable
    String server;

    @Option(names = "--listen", paramLabel = "ADDRESS[:PORT]", description = "Serve one client, and then end.")
    @Nullable
    String listen;

    @Option(
            names = "--count",
            paramLabel = "N",
            description = "How many rounds the client plays. The default is " + DEFAULT_COUNT + ".")
    Optional<Long> count = Optional.empty();

    @Option(
            names = "--size",
            converter = SizeSyntax.class,
            paramLabel = "BYTES",
            description = "The bytes in a client's round, by default " + RpingProtocol.DEFAULT_SIZE
                    + ", or the most that a server takes, by default " + RpingProtocol.MAX_SIZE + ".")
    Optional<Long> size = Optional.empty();

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "How long the peer may be silent. The default is ${DEFAULT-VALUE}.")
    int timeoutSeconds = 30;

    @Override
    public Integer call() throws InterruptedException {
        require((server == null) != (listen == null), "give either an ADDRESS to ping or --listen ADDRESS");
        require(listen == null || count.isEmpty(), "--count is for the client; a server ends when its client does");
        long rounds = checkUsage(() -> Require.range("--count", count.orElse(DEFAULT_COUNT), 1, Long.MAX_VALUE));
        long defaultSize = listen == null ? RpingProtocol.DEFAULT_SIZE : RpingProtocol.MAX_SIZE;
        int bytes =
                checkUsage(() -> (int) Require.range("--size", size.orElse(defaultSize), 1, RpingProtocol.MAX_SIZE));
        Duration timeout =
                Duration.ofSeconds(checkUsage(() -> Require.range("--timeout", timeoutSeconds, 1, Integer.MAX_VALUE)));
        InetSocketAddress address =
                parseAddress(listen == null ? server : listen, RpingProtocol.DEFAULT_PORT, listen != null);
        try (ChosenFabric chosen = root().openFabric(root().out)) {
            try {
                if (listen != null) {
                    serve(chosen, address, bytes, timeout);
                } else {
                    ping(chosen, address, rounds, bytes, timeout);
                }
            } catch (VerbsException e) {
                throw chosen.explain(e, "ping", "`verbs4j demo`");
            }
        }
        return 0;
    }

    private void serve(ChosenFabric chosen, InetSocketAddress address, int maxBytes, Duration timeout)
            throws InterruptedException {
        PrintWriter out = root().out;
        try (ConnectRequest request = awaitClient(chosen, address, out);
                PeerConnection client = PeerConnection.establish(request, timeout)) {
            out.println(
                    "serving " + client + " on " + request.context().device().name());
            long rounds = PingServer.serve(client, maxBytes);
            out.println(Text.count(rounds, "round") + " served");
        }
    }

    /** Stops listening once it has a client, so that a second one is refused and does not wait. */
    private ConnectRequest awaitClient(ChosenFabric chosen, InetSocketAddress address, PrintWriter out)
            throws InterruptedException {
        try (Listener listener = SourceAddress.listen(chosen.fabric(), root().deviceChoice(), address)) {
            out.println("device: "
                    + listener.context()
                            .map(context -> context.device().name())
                            .orElseGet(() -> anyDevice(chosen.fabric())));
            if (chosen.isSoftware()) {
                out.println("note: " + ChosenFabric.SOFTWARE_SCOPE_NOTE + ", so give the client --fabric software too");
            }
            out.println("listening on " + AddressSyntax.format(listener.localAddress()));
            return listener.take();
        }
    }

    private static String anyDevice(Fabric fabric) {
        return fabric.devices().stream()
                .map(Device::name)
                .collect(Collectors.joining(", ", "any of ", ", because the address is not one device's"));
    }

    private void ping(ChosenFabric chosen, InetSocketAddress address, long rounds, int bytes, Duration timeout)
            throws InterruptedException {
        PrintWriter out = root().out;
        try (Connector connector = SourceAddress.resolve(chosen.fabric(), root().deviceChoice(), address, timeout)) {
            out.println("device: " + connector.context().device().name());
            try (PeerConnection peer = PeerConnection.establish(connector, timeout)) {
                out.println("connected to " + peer);
                PingClient.ping(peer, rounds, bytes);
                out.println(Text.count(rounds, "round") + " of " + Text.count(bytes, "byte") + " verified");
            }
        } catch (ConnectionException e) {
            boolean foundNobody = e.reason() == ConnectionException.Reason.NO_LISTENER
                    || e.reason() == ConnectionException.Reason.NO_ROUTE;
            throw chosen.isSoftware() && foundNobody
                    ? new CommandFailure(e.getMessage() + "; " + ChosenFabric.SOFTWARE_SCOPE_NOTE, e)
                    : e;
        }
    }
}
