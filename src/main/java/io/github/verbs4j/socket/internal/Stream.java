package io.github.verbs4j.socket.internal;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.internal.util.IpAddresses;
import io.github.verbs4j.socket.internal.StreamState.Operation;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.time.Duration;
import java.util.Objects;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A byte stream whose methods never wait. When one cannot go on, {@link #watch} asks for a call to the {@linkplain
 * #observe observer} once it can. Every stream must be closed or aborted, even one that has failed.
 *
 * <p>Thread-safe. Whoever reads or writes polls the completion queue too, so a busy stream involves no other thread. The
 * fabric's completion thread polls only for a stream that is being watched, or that nobody has polled for a while.
 */
public final class Stream {
    /** The handshake is over, one way or the other. Call {@link #finishConnect}. */
    public static final int CONNECTED = 1;

    /** A read will give bytes or the end of the stream, or throw. */
    public static final int READABLE = 2;

    /** A write will take bytes, or throw. */
    public static final int WRITABLE = 4;

    /** The peer has closed, or the connection has failed. What had arrived can still be read. */
    public static final int ENDED = 8;

    /** A close or an abort is complete. Call {@link #finishClose}. */
    public static final int CLOSED = 16;

    // Linked with the class, since a call may come on a nearly full stack.
    private static final Operation<IOException> READ = Stream::readLocked;
    private static final Operation<IOException> WRITE = Stream::writeLocked;
    private static final Operation<IOException> GATHER = Stream::gatherLocked;
    private static final Operation<IOException> COUNT_AVAILABLE = Stream::countAvailableLocked;
    private static final Operation<IOException> SHUT_DOWN_OUTPUT = Stream::shutDownOutputLocked;
    private static final Operation<RuntimeException> WATCH = (state, _, states, _) -> state.watch((int) states);

    private final StreamState state;
    private final InetSocketAddress remote;

    Stream(StreamLoop loop, CmId id, InetSocketAddress remote, StreamOptions options) {
        this.remote = remote;
        state = new StreamState(loop, id, IpAddresses.format(remote), options);
    }

    /** Starts to connect, from a local address if one is given. Watch for {@link #CONNECTED}. */
    public static Stream connect(
            Fabric fabric, InetSocketAddress remote, @Nullable InetSocketAddress local, StreamOptions options)
            throws IOException {
        return StreamConnection.connect(fabric, remote, local, options);
    }

    StreamConnection connection() {
        return state.connection;
    }

    /**
     * Sets what is told of the states that {@link #watch} asked for. It is called with no lock held, on a shared thread
     * or inside any call on the stream. It must return at once, and throw nothing.
     */
    public void observe(IntConsumer onReady) {
        state.observer = onReady;
    }

    /**
     * Returns those of some states that hold now. If none does, the observer is called once for each of them, when it
     * does. All but {@link #CLOSED} hold once the stream has failed, or a close has begun.
     */
    public int watch(int states) {
        return state.callLocked(WATCH, this, states, 0);
    }

    /** Returns false while the handshake goes on, and throws if it failed. */
    public boolean finishConnect() throws IOException {
        return state.callLocked((locked, _, _, _) -> locked.finishConnect() ? 1 : 0, this, 0, 0) != 0;
    }

    /** Returns the bytes read, which may be none, or -1 at the end of the stream. */
    public int read(ByteBuffer target) throws IOException {
        if (target.isReadOnly()) {
            throw new ReadOnlyBufferException();
        }
        int count = readInto(target, target.position(), target.remaining());
        target.position(target.position() + Math.max(0, count));
        return count;
    }

    /**
     * As {@link #read(ByteBuffer)}, for a range that is known to lie in a {@code byte[]}, a {@code MemorySegment}, or a
     * {@code ByteBuffer}, whose position it leaves alone.
     */
    public int readInto(Object target, long offset, long length) throws IOException {
        return state.callLocked(READ, target, offset, length);
    }

    private static int readLocked(StreamState state, Object target, long offset, long length) throws IOException {
        Link link = state.connected();
        if (state.inputShutDown) {
            return -1;
        }
        if (link.protocol.in.available() < length) {
            state.pollForUser(link);
        }
        int count = link.read(target, offset, length);
        if (count > 0 || length == 0) {
            return count;
        }
        if (link.protocol.peerWritesNoMore()) {
            return -1;
        }
        state.throwIfFailed();
        return 0;
    }

    /** Returns how many bytes a read would give. */
    public int available() throws IOException {
        return state.callLocked(COUNT_AVAILABLE, this, 0, 0);
    }

    private static int countAvailableLocked(StreamState state, Object buffer, long offset, long length)
            throws IOException {
        Link link = state.connected();
        state.pollForUser(link);
        return link.protocol.in.available();
    }

    /** Returns the bytes taken, which may be none. They are sent with no further call. */
    public int write(ByteBuffer source) throws IOException {
        int count = writeFrom(source, source.position(), source.remaining());
        source.position(source.position() + count);
        return count;
    }

    /** As {@link #write(ByteBuffer)}, for several buffers in turn. Small ones go in one message. */
    public int write(ByteBuffer[] sources, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, sources.length);
        return state.callLocked(GATHER, sources, offset, length);
    }

    private static int gatherLocked(StreamState state, Object sources, long offset, long length) throws IOException {
        Link link = requireWritable(state, Long.MAX_VALUE);
        int total = 0;
        for (int i = (int) offset; i < offset + length && link.protocol.out.room() > 0; i++) {
            ByteBuffer source = ((ByteBuffer[]) sources)[i];
            int count = link.write(source, source.position(), source.remaining());
            source.position(source.position() + count);
            total += count;
        }
        link.flush();
        return total;
    }

    /** As {@link #write(ByteBuffer)}, for the ranges of {@link #readInto}. */
    public int writeFrom(Object source, long offset, long length) throws IOException {
        return state.callLocked(WRITE, source, offset, length);
    }

    private static int writeLocked(StreamState state, Object source, long offset, long length) throws IOException {
        Link link = requireWritable(state, length);
        int count = link.write(source, offset, length);
        link.flush();
        return count;
    }

    private static Link requireWritable(StreamState state, long bytes) throws IOException {
        Link link = state.connected();
        if (state.outputShutDown) {
            throw new SocketException("Socket output is shut down");
        }
        if (!link.protocol.canSend(bytes)) {
            state.pollForUser(link);
        }
        if (link.protocol.peerHasClosed()) {
            throw new SocketException("Broken pipe: " + state.peer + " has closed the connection");
        }
        state.throwIfFailed();
        return link;
    }

    /** Throws if the connection has failed, and not because the peer closed it in good order. */
    public void throwIfReset() throws IOException {
        state.runLocked(() -> {
            if (!state.connected().protocol.peerHasClosed()) {
                state.throwIfFailed();
            }
        });
    }

    /** Has the peer find the end of the stream after what was written. Repeatable. */
    public void shutdownOutput() throws IOException {
        state.callLocked(SHUT_DOWN_OUTPUT, this, 0, 0);
    }

    private static int shutDownOutputLocked(StreamState state, Object buffer, long offset, long length)
            throws IOException {
        Link link = state.connected();
        if (!state.outputShutDown && !link.protocol.peerHasClosed()) {
            state.throwIfFailed();
        }
        state.outputShutDown = true;
        link.protocol.shutDown();
        link.flush();
        return 0;
    }

    /** Makes reads give the end of the stream, and discards what arrives. The peer is not told. Repeatable. */
    public void shutdownInput() throws IOException {
        state.runLocked(() -> {
            state.connected().discardInput();
            state.inputShutDown = true;
        });
    }

    /** Changes how often the stream checks that the peer is there. Zero is never. */
    public void keepAlive(Duration interval) {
        StreamOptions.requireTimeout("keepAlive", interval);
        state.runLocked(() -> state.keepAlive(interval));
    }

    /** Starts to deliver what was written, and then to free the stream. Watch for {@link #CLOSED}. Repeatable. */
    public void close() {
        state.runLocked(state::close);
    }

    /** Frees the stream without telling the peer, which sees a reset. It cuts a close short. Watch for {@link #CLOSED}. */
    public void abort() {
        state.runLocked(state::abort);
    }

    /** Returns false until the stream is {@link #CLOSED}. Throws, once, if its close may have lost written bytes or the end. */
    public boolean finishClose() throws IOException {
        return state.callLocked((locked, _, _, _) -> locked.finishClose() ? 1 : 0, this, 0, 0) != 0;
    }

    /** True until {@link #close} or {@link #abort}, whatever has become of the connection. */
    public boolean isOpen() {
        return state.isOpen();
    }

    /** Null until the stream is bound, or its peer's address has been resolved. */
    public @Nullable InetSocketAddress localAddress() {
        return state.connection.localAddress();
    }

    public InetSocketAddress remoteAddress() {
        return remote;
    }

    /** The receive ring's size, or zero until the stream is connected. */
    public int receiveBytes() {
        return state.receiveBytes;
    }

    /** The send ring's size, or zero until the stream is connected. */
    public int sendBytes() {
        return state.sendBytes;
    }

    /** How many data messages an open stream has sent. Tests use it to show that the credit counter has wrapped. */
    long messagesSent() throws IOException {
        synchronized (state) {
            return state.connected().protocol.out.messagesSent();
        }
    }

    @Override
    public String toString() {
        InetSocketAddress local = localAddress();
        return (local == null ? "" : IpAddresses.format(local) + " ") + "to " + state.peer
                + (isOpen() ? "" : ", closed");
    }
}
