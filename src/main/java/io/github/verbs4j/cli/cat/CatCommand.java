package io.github.verbs4j.cli.cat;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.cli.common.AddressSyntax;
import io.github.verbs4j.cli.common.ChosenFabric;
import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.Subcommand;
import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.socket.SocketSpec;
import io.github.verbs4j.tools.SourceAddress;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Sets up either side of a netcat over RDMA. Standard output is the peer's, so all else goes to standard error. */
@Command(name = "cat", description = "Send standard input to a peer, and write what it sends to standard output.")
public final class CatCommand extends Subcommand implements Callable<Integer> {
    /** That of librdmacm's socket tools. */
    private static final int DEFAULT_PORT = 7471;

    private static final SocketSpec SPEC =
            SocketSpec.builder().keepAlive(Duration.ofSeconds(10)).backlog(1).build();

    @Parameters(
            index = "0",
            arity = "0..1",
            paramLabel = "ADDRESS[:PORT]",
            description = "The peer to connect to. The default port is " + DEFAULT_PORT + ".")
    @Nullable
    String server;

    @Option(
            names = {"-l", "--listen"},
            paramLabel = "ADDRESS[:PORT]",
            description = "Wait for one peer instead.")
    @Nullable
    String listen;

    @Parameters(index = "1", arity = "0..1", paramLabel = "PORT", description = "The port, where netcat takes it.")
    @Nullable
    String port;

    @Override
    public Integer call() throws IOException, InterruptedException {
        // After --listen ADDRESS, a port is the first parameter.
        boolean listensOnPort = listen != null && port == null && server != null && server.matches("\\d+");
        require(
                (server == null) != (listen == null) || listensOnPort,
                "give either an ADDRESS to connect to or --listen ADDRESS");
        String host = requireNonNull(listen == null ? server : listen);
        InetSocketAddress address =
                parseAddress(withPort(host, listensOnPort ? server : port), DEFAULT_PORT, listen != null);
        CatRelay.requireInput();
        PrintWriter err = commandLine().getErr();
        try (ChosenFabric chosen = root().openFabric(err)) {
            RdmaSocket socket = open(chosen, address, err);
            try {
                err.println("connected to " + AddressSyntax.format(socket.peerAddress()));
                new CatRelay(socket, err).run();
            } finally {
                // After a failure the peer must not take what it has for the whole.
                socket.abort();
            }
        }
        return 0;
    }

    private String withPort(String host, @Nullable String separatePort) {
        if (separatePort == null) {
            return host;
        }
        require(!host.matches("([^:]*|\\[.*]):[^:]*"), "give the port once, and not also " + separatePort);
        return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + separatePort;
    }

    private RdmaSocket open(ChosenFabric chosen, InetSocketAddress address, PrintWriter err) throws IOException {
        try {
            return listen == null ? connect(chosen.fabric(), address) : accept(chosen.fabric(), address, err);
        } catch (VerbsException e) {
            throw chosen.explain(e, "cat", "`verbs4j demo`");
        } catch (IOException e) {
            if (e.getCause() instanceof VerbsException cause
                    && chosen.explain(cause, "cat", "`verbs4j demo`") instanceof CommandFailure explained) {
                throw explained;
            }
            if (chosen.isSoftware() && (e instanceof ConnectException || e instanceof NoRouteToHostException)) {
                throw new CommandFailure(e.getMessage() + "; " + ChosenFabric.SOFTWARE_SCOPE_NOTE, e);
            }
            throw e;
        }
    }

    private RdmaSocket connect(Fabric fabric, InetSocketAddress address) throws IOException {
        Optional<InetSocketAddress> source = SourceAddress.toConnectFrom(fabric, root().deviceChoice(), address);
        return source.isPresent()
                ? RdmaSocket.connect(fabric, address, source.get(), SPEC)
                : RdmaSocket.connect(fabric, address, SPEC);
    }

    /** Stops listening once it has a peer, so that a second one is refused and does not wait. */
    private RdmaSocket accept(Fabric fabric, InetSocketAddress address, PrintWriter err) throws IOException {
        InetSocketAddress local = SourceAddress.toListenOn(fabric, root().deviceChoice(), address);
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, local, SPEC)) {
            err.println("listening on " + AddressSyntax.format(listener.localAddress()));
            return listener.accept();
        }
    }
}
