package io.github.verbs4j.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.cli.common.SrdPair;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.tools.Loopback;
import io.github.verbs4j.tools.MessageChannel;
import io.github.verbs4j.tools.ServerThread;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.io.PrintWriter;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;

/** How the demo's two sides reach each other: by RC, or on a machine without that by SRD. */
sealed interface DemoLink {
    Duration TIMEOUT = Duration.ofSeconds(30);

    /** Adds what it opens to {@code resources}. Throws as {@link Loopback#open} does. */
    static DemoLink open(Fabric fabric, DeviceChoice choice, CloseStack resources) {
        try {
            return new OverRc(resources.add(Loopback.open(fabric, choice), Loopback::close));
        } catch (UnsupportedVerbException noRc) {
            DeviceChoice.Port port = choice.ports(fabric).stream()
                    .filter(each -> each.isActive() && each.hasSrd())
                    .findFirst()
                    .orElseThrow(() -> noRc);
            try {
                return new OverSrd(resources.add(SrdPair.open(fabric, port, choice, TIMEOUT), SrdPair::close));
            } catch (UnsupportedVerbException noSrd) {
                noRc.addSuppressed(noSrd);
                throw noRc;
            }
        }
    }

    Context context();

    void run(InputFile file, PrintWriter out, boolean terminal) throws InterruptedException, NoSuchAlgorithmException;

    record OverRc(Loopback loopback) implements DemoLink {
        @Override
        public Context context() {
            return loopback.context();
        }

        @Override
        public void run(InputFile file, PrintWriter out, boolean terminal)
                throws InterruptedException, NoSuchAlgorithmException {
            if (loopback instanceof Loopback.ByHand byHand) {
                out.println("note: connecting by hand on " + byHand.choice() + ", because " + byHand.reason());
            }
            MessageChannel.Ends ends = loopback.connect(PeerConnection.CAPACITY, TIMEOUT);
            ServerThread<?> server = new ServerThread<>("demo-server", () -> {
                DemoServer.serve(new PeerConnection(ends.server(), TIMEOUT), out);
                return true;
            });
            try (server;
                    PeerConnection connection = new PeerConnection(ends.client(), TIMEOUT)) {
                DemoClient.run(connection, file, out, terminal);
            } catch (PeerConnection.Disconnected symptom) {
                throw server.getFailure()
                        .map(failure -> new CommandFailure("the server failed: " + failure.getMessage(), symptom))
                        .orElse(symptom);
            }
        }
    }

    record OverSrd(SrdPair pair) implements DemoLink {
        @Override
        public Context context() {
            return pair.context;
        }

        @Override
        public void run(InputFile file, PrintWriter out, boolean terminal)
                throws InterruptedException, NoSuchAlgorithmException {
            out.println("note: using SRD, because " + context().device().name() + " has no RC");
            out.println("server received: " + greet("hello from the client", true));
            out.println("client received: " + greet("hello from the server", false));
            SrdPair.RoundTrip trip = pair.new RoundTrip(DemoClient.CHUNK_BYTES);
            String means = SrdPair.describe(pair.pushesBy) + " and back by " + SrdPair.describe(pair.pullsBy);
            new DemoClient(trip.outgoing, trip.incoming, trip::transfer, means).move(file, out, terminal);
        }

        private String greet(String greeting, boolean toServer) throws InterruptedException {
            return Text.printable(new String(pair.carry(greeting.getBytes(UTF_8), toServer), UTF_8));
        }
    }
}
