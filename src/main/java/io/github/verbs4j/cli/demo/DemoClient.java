package io.github.verbs4j.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.cli.common.ProgressLine;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.RemoteRegion;
import java.io.PrintWriter;
import java.lang.foreign.MemorySegment;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** Moves a file through a server's memory, a chunk at a time. The means names the operations of a round trip. */
record DemoClient(MemoryRegion outgoing, MemoryRegion incoming, RoundTrip trip, String means) {
    /** The demo registers three chunks, which must fit a locked-memory limit that is often 8 MiB. */
    static final int CHUNK_BYTES = 512 << 10;

    /** Takes the start of the outgoing region to the server, and brings it back into the incoming one. */
    interface RoundTrip {
        void make(int length) throws InterruptedException;
    }

    static void run(PeerConnection server, InputFile file, PrintWriter out, boolean terminal)
            throws InterruptedException, NoSuchAlgorithmException {
        out.println("connected to " + server);
        server.send("hello from the client".getBytes(UTF_8));
        out.println("client received: " + Text.printable(new String(server.receive(), UTF_8)));
        server.send("where may I write?".getBytes(UTF_8));
        RemoteRegion region = RemoteRegion.fromBytes(server.receive());

        try (MemoryRegion outgoing = server.allocate(CHUNK_BYTES);
                MemoryRegion incoming = server.allocateReadTarget(CHUNK_BYTES)) {
            RoundTrip trip = length -> {
                server.write(outgoing, length, region);
                server.read(region, length, incoming);
            };
            new DemoClient(outgoing, incoming, trip, "RDMA write and back by RDMA read").move(file, out, terminal);
        }
    }

    void move(InputFile file, PrintWriter out, boolean terminal) throws InterruptedException, NoSuchAlgorithmException {
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        long total = 0;
        try (ProgressLine progress = new ProgressLine(out, terminal)) {
            int length = CHUNK_BYTES;
            while (length == CHUNK_BYTES && (length = file.fill(outgoing.segment())) > 0) {
                trip.make(length);
                MemorySegment echoed = incoming.segment().asSlice(0, length);
                long difference = echoed.mismatch(outgoing.segment().asSlice(0, length));
                if (difference >= 0) {
                    throw new CommandFailure(file + " came back changed at byte " + (total + difference));
                }
                digest.update(echoed.asByteBuffer());
                total += length;
                String share = total <= file.expectedBytes() ? " (" + 100 * total / file.expectedBytes() + "%)" : "";
                progress.show((total >> 20) + " MiB" + share);
            }
        }
        out.println("moved " + Text.count(total, "byte") + " of " + file + " by " + means + ", unchanged");
        out.println("SHA-256: " + HexFormat.of().formatHex(digest.digest()));
    }
}
