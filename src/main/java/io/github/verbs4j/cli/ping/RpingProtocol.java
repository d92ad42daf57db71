package io.github.verbs4j.cli.ping;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.verbs.RemoteRegion;
import java.nio.ByteBuffer;

/**
 * The messages of rdma-core's {@code rping}. In a round the client describes its source, which the server reads, and
 * then its sink, into which the server writes the same bytes. The server acknowledges each when it is done with it.
 */
final class RpingProtocol {
    static final int DEFAULT_PORT = 7174;
    static final int DEFAULT_SIZE = 64;
    static final int MAX_SIZE = 65535;
    static final int MESSAGE_BYTES = 16;

    private RpingProtocol() {}

    static byte[] describe(RemoteRegion buffer) {
        return ByteBuffer.allocate(MESSAGE_BYTES)
                .putLong(buffer.address())
                .putInt(buffer.key())
                .putInt(Math.toIntExact(buffer.length()))
                .array();
    }

    static RemoteRegion receiveDescription(PeerConnection client) throws InterruptedException {
        ByteBuffer fields = ByteBuffer.wrap(receive(client));
        long address = fields.getLong();
        int key = fields.getInt();
        long length = Integer.toUnsignedLong(fields.getInt());
        try {
            return new RemoteRegion(address, length, key);
        } catch (IllegalArgumentException e) {
            throw new CommandFailure(client + " described an impossible buffer: " + e.getMessage(), e);
        }
    }

    static void sendAck(PeerConnection client) throws InterruptedException {
        client.send(new byte[MESSAGE_BYTES]);
    }

    /** Takes the next message. The content of an acknowledgement means nothing. */
    static byte[] receive(PeerConnection peer) throws InterruptedException {
        byte[] message = peer.receive();
        if (message.length != MESSAGE_BYTES) {
            throw new CommandFailure(peer + " sent a message of " + Text.count(message.length, "byte")
                    + ", but rping's have " + MESSAGE_BYTES);
        }
        return message;
    }
}
