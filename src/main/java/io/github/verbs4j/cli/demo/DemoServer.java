package io.github.verbs4j.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.MemoryRegion;
import java.io.PrintWriter;

/** Greets one client and lends it a region. The transfer itself needs no code on this side. */
final class DemoServer {
    private DemoServer() {}

    static void serve(PeerConnection client, PrintWriter out) throws InterruptedException {
        try (client;
                MemoryRegion region =
                        client.allocate(DemoClient.CHUNK_BYTES, Access.REMOTE_WRITE, Access.REMOTE_READ)) {
            out.println("server received: " + Text.printable(new String(client.receive(), UTF_8)));
            client.send("hello from the server".getBytes(UTF_8));
            // Each message answers one, so the client always has a receive for it.
            client.receive();
            client.send(region.remote().toBytes());
            client.awaitDisconnect();
        } catch (PeerConnection.Disconnected e) {
            // The client reports why it left, and may have everything it needs.
        }
    }
}
