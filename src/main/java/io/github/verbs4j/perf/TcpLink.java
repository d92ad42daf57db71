package io.github.verbs4j.perf;

import io.github.verbs4j.internal.util.Deadline;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A TCP connection to the other side, for one thread. Each wait has a limit and can be interrupted. */
final class TcpLink implements AutoCloseable {
    /** The longest message of either protocol fits. */
    private static final int INPUT_BYTES = 2048;

    final Duration timeout;
    final InetSocketAddress peer;
    final boolean client;

    private final SocketChannel channel;
    private final Selector selector;

    /** What has come and has not been taken. */
    private final ByteBuffer input = ByteBuffer.allocate(INPUT_BYTES);

    private boolean ended;

    /** Connects the channel if {@code server} is not null, and closes it on failure. */
    private TcpLink(SocketChannel channel, @Nullable InetSocketAddress server, Duration timeout) throws IOException {
        this.channel = channel;
        this.timeout = timeout;
        client = server != null;
        try {
            if (server != null) {
                channel.socket().connect(server, Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE));
            }
            peer = (InetSocketAddress) channel.getRemoteAddress();
            channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
            selector = Selector.open();
        } catch (IOException | RuntimeException e) {
            try (channel) {
                throw e;
            }
        }
    }

    static TcpLink connect(Perf perf, InetSocketAddress server) throws InterruptedException {
        PerfSettings.require(!server.isUnresolved(), "the host \"" + server.getHostString() + "\" is unresolved");
        try {
            return new TcpLink(SocketChannel.open(), server, perf.timeout());
        } catch (IOException e) {
            throwIfInterrupted();
            throw new PerfException(
                    "cannot reach a " + (perf.perftest() ? "perftest " : "") + "server at "
                            + server.getAddress().getHostAddress() + ", TCP port "
                            + server.getPort() + ": " + e.getMessage() + "; start it first, "
                            + (perf.perftest()
                                    ? "without -R or -z" + PerftestTerms.BOTH_OR_NEITHER
                                    : "with the same transport"),
                    e);
        }
    }

    static TcpLink accept(ServerSocketChannel listener, Duration timeout) throws InterruptedException {
        PerfSettings.require(listener.isBlocking(), "the listener is non-blocking; call configureBlocking(true)");
        try {
            return new TcpLink(listener.accept(), null, timeout);
        } catch (IOException e) {
            throwIfInterrupted();
            throw new PerfException("cannot accept a client: " + e, e);
        }
    }

    private static void throwIfInterrupted() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }

    /** Writes in one piece, since perftest reads only once. Returns false if the peer has gone. */
    boolean write(byte[] bytes) throws InterruptedException {
        ByteBuffer output = ByteBuffer.wrap(bytes);
        Deadline deadline = Deadline.after(timeout);
        try {
            channel.write(output);
            while (output.hasRemaining()) {
                if (!await(SelectionKey.OP_WRITE, deadline)) {
                    throw new PerfException(this + " read nothing for " + SharedSettings.seconds(timeout));
                }
                channel.write(output);
            }
            return true;
        } catch (IOException gone) {
            return false;
        }
    }

    /** Waits until this many bytes can be taken. Returns false if the peer closes its side, or the limit passes. */
    boolean awaitInput(int bytes, Deadline deadline) throws InterruptedException {
        do {
            read();
        } while (input.position() < bytes && !ended && await(SelectionKey.OP_READ, deadline));
        return input.position() >= bytes;
    }

    /** Returns an unsigned byte that has come, and leaves it to be taken. */
    int peek(int index) {
        return Byte.toUnsignedInt(input.get(index));
    }

    byte[] take(int length) {
        byte[] bytes = new byte[length];
        input.flip().get(bytes).compact();
        return bytes;
    }

    /** Returns false once the limit has passed. */
    private boolean await(int operation, Deadline deadline) throws InterruptedException {
        long remainingNanos = deadline.remainingNanos();
        if (remainingNanos <= 0) {
            return false;
        }
        try {
            channel.register(selector, operation);
            selector.select(_ -> {}, TimeUnit.NANOSECONDS.toMillis(remainingNanos) + 1);
        } catch (IOException e) {
            throw new PerfException("cannot wait for " + this + ": " + e, e);
        }
        throwIfInterrupted();
        return true;
    }

    private void read() {
        try {
            ended |= channel.read(input) < 0;
        } catch (IOException reset) {
            ended = true;
        }
    }

    /** Whether any byte can be taken. Does not wait. */
    boolean hasInput() {
        read();
        return input.position() > 0;
    }

    /** Whether the peer has closed its side. Does not wait. */
    boolean hasEnded() {
        read();
        return ended;
    }

    /** Closes this side, and waits until the peer has closed its own or has sent this many bytes. */
    void finish(int bytes) throws InterruptedException {
        try {
            channel.shutdownOutput();
        } catch (IOException alreadyGone) {
            return;
        }
        awaitInput(bytes, Deadline.after(timeout));
    }

    @Override
    public void close() {
        try (channel) {
            selector.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public String toString() {
        return (client ? "the server at " : "the client at ")
                + peer.getAddress().getHostAddress();
    }
}
