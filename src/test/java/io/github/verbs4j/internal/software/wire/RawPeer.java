package io.github.verbs4j.internal.software.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.FabricTest;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.List;

/** A plain socket that plays a software fabric, well or badly. */
final class RawPeer implements AutoCloseable {
    private final Socket socket;
    private final DataInputStream in;
    private boolean preambleWritten;
    private boolean preambleRead;

    RawPeer(InetSocketAddress server) throws IOException {
        this(new Socket(server.getAddress(), server.getPort()));
    }

    RawPeer(Socket socket) throws IOException {
        this.socket = socket;
        socket.setSoTimeout((int) FabricTest.TEST_TIMEOUT.toMillis());
        in = new DataInputStream(socket.getInputStream());
    }

    void write(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    void send(Frame... frames) throws IOException {
        write(preambleWritten ? Frames.bytes(List.of(frames)) : Frames.stream(List.of(frames)));
        preambleWritten = true;
    }

    <T extends Frame> T expect(Class<T> kind) throws IOException {
        if (!preambleRead) {
            assertThat(in.readLong()).isEqualTo(FrameFormat.PREAMBLE);
            preambleRead = true;
        }
        return kind.cast(FrameFormat.read(ByteBuffer.wrap(in.readNBytes(in.readInt()))));
    }

    int outcomeOf(Frame.Request request) throws IOException {
        send(request);
        return expect(Frame.Reply.class).outcome();
    }

    /** Fails with a timeout unless the other side ends the connection. */
    void awaitEnd() throws IOException {
        try {
            in.transferTo(OutputStream.nullOutputStream());
        } catch (SocketException reset) {
            // That is an end too.
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
