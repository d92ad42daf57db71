package io.github.verbs4j.cli.ping;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.RemoteRegion;

/** The server's side of {@link RpingProtocol}. */
final class PingServer {
    private PingServer() {}

    /** Echoes until the client disconnects between two rounds, and returns how many there were. */
    static long serve(PeerConnection client, int maxSize) throws InterruptedException {
        try (MemoryRegion buffer = client.allocateReadTarget(maxSize)) {
            for (long rounds = 0; ; rounds++) {
                RemoteRegion source;
                try {
                    source = RpingProtocol.receiveDescription(client);
                } catch (PeerConnection.Disconnected finished) {
                    return rounds;
                }
                echo(client, source, buffer);
                try {
                    RpingProtocol.sendAck(client);
                } catch (PeerConnection.Disconnected finished) {
                    // The client may leave as soon as it has the message, before this send completes.
                    return rounds + 1;
                }
            }
        }
    }

    private static void echo(PeerConnection client, RemoteRegion source, MemoryRegion buffer)
            throws InterruptedException {
        long length = source.length();
        if (length == 0 || length > buffer.length()) {
            throw new CommandFailure(
                    client + " offered " + length + " bytes, but this server takes from 1 to " + buffer.length());
        }
        client.read(source, length, buffer);
        RpingProtocol.sendAck(client);
        RemoteRegion sink = RpingProtocol.receiveDescription(client);
        if (sink.length() < length) {
            throw new CommandFailure(client + " offered " + length + " bytes, but has room for " + sink.length());
        }
        client.write(buffer, length, sink);
    }
}
