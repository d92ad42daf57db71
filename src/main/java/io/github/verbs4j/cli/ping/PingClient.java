package io.github.verbs4j.cli.ping;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.MemoryRegion;
import java.lang.foreign.MemorySegment;

/** The client's side of {@link RpingProtocol}. */
final class PingClient {
    private static final byte NEVER_SENT = (byte) 0xFF;
    private static final int LETTERS = 26;

    private PingClient() {}

    /** Runs the rounds, and checks each one's bytes. */
    static void ping(PeerConnection server, long count, int size) throws InterruptedException {
        try (MemoryRegion source = server.allocate(size, Access.REMOTE_READ);
                MemoryRegion sink = server.allocate(size, Access.REMOTE_WRITE)) {
            for (long round = 0; round < count; round++) {
                source.segment().copyFrom(MemorySegment.ofArray(payload(round, size)));
                sink.segment().fill(NEVER_SENT);
                advertise(server, source);
                advertise(server, sink);
                long difference = source.segment().mismatch(sink.segment());
                if (difference >= 0) {
                    throw new CommandFailure(
                            "round " + (round + 1) + " came back from " + server + " changed at byte " + difference);
                }
            }
        }
    }

    private static void advertise(PeerConnection server, MemoryRegion buffer) throws InterruptedException {
        server.send(RpingProtocol.describe(buffer.remote()));
        RpingProtocol.receive(server);
    }

    /** Text that differs in every round. Only its last byte is NUL, because stock rping echoes up to the first. */
    private static byte[] payload(long round, int size) {
        byte[] label = ("verbs4j-ping-" + round + ": ").getBytes(US_ASCII);
        byte[] payload = new byte[size];
        for (int i = 0; i < size - 1; i++) {
            payload[i] = i < label.length ? label[i] : (byte) ('a' + (round + i) % LETTERS);
        }
        return payload;
    }
}
