package io.github.verbs4j.socket;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.socket.internal.CloseHook;
import io.github.verbs4j.socket.internal.Stream;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.time.Duration;
import java.util.Objects;

/**
 * A connected byte stream with flow control, the counterpart of an rsocket ({@code rconnect}, {@code rrecv} and {@code
 * rsend}). Bytes are copied through pinned buffers, so reads and writes take any memory.
 *
 * {@snippet :
 * try (RdmaSocket socket = RdmaSocket.connect(fabric, address)) {
 *     socket.outputStream().write(request);
 *     socket.shutdownOutput();
 *     byte[] reply = socket.inputStream().readAllBytes();
 * }
 * }
 *
 * <table class="striped">
 * <caption>What reads and writes throw</caption>
 * <tr><th>Exception<th>When
 * <tr><td>{@link java.net.SocketException}<td>The peer aborted, died or vanished, or the device failed. Reads first give
 *     what had arrived. A write also throws it once the peer has closed.
 * <tr><td>{@link java.net.ProtocolException}<td>The peer broke the protocol
 * <tr><td>{@link SocketTimeoutException}<td>A timeout passed. The socket is still usable.
 * <tr><td>{@link java.nio.channels.ClosedChannelException}<td>The socket is closed. Interrupting a thread that waits in
 *     a read or write aborts it.
 * </table>
 *
 * <p>Thread-safe: one thread can read while another writes, and further ones wait their turn. No wait pins a virtual
 * thread's carrier. Close every socket, even one that has failed. One that is dropped, or whose fabric closes, is aborted.
 */
public final class RdmaSocket implements ByteChannel {
    final Stream stream;

    private final Direction reads;
    private final Direction writes;
    private final Signal changes = new Signal();
    private final InputStream input = new Input();
    private final OutputStream output = new Output();
    private final CloseHook dropped;

    RdmaSocket(Fabric fabric, Stream stream, SocketSpec spec) {
        this.stream = stream;
        reads = new Direction(stream, Stream.READABLE);
        writes = new Direction(stream, Stream.WRITABLE);
        reads.timeout(spec.readTimeout());
        writes.timeout(spec.writeTimeout());
        observe(stream, reads.signal, writes.signal, changes);
        dropped = CloseHook.afterDropping(fabric, this, stream::isOpen, stream::abort);
    }

    /** Static, so that the stream does not keep the socket reachable. */
    private static void observe(Stream stream, Signal readable, Signal writable, Signal other) {
        stream.observe(states -> {
            if ((states & Stream.READABLE) != 0) {
                readable.raise();
            }
            if ((states & Stream.WRITABLE) != 0) {
                writable.raise();
            }
            if ((states & (Stream.CONNECTED | Stream.CLOSED)) != 0) {
                other.raise();
            }
        });
    }

    /**
     * As {@link #connect(Fabric, InetSocketAddress, SocketSpec)}, with the default settings.
     *
     * @throws IOException if the connection cannot be made
     */
    public static RdmaSocket connect(Fabric fabric, InetSocketAddress address) throws IOException {
        return connect(fabric, address, SocketSpec.DEFAULTS);
    }

    /**
     * Connects to an {@link RdmaServerSocket}, or to any listening rsocket. The address decides which device is used.
     *
     * @throws java.net.ConnectException if nobody listens there, or the peer refuses
     * @throws java.net.NoRouteToHostException if no RDMA device reaches the address
     * @throws java.net.UnknownHostException if the address is unresolved
     * @throws SocketTimeoutException if the connect timeout passes
     * @throws java.net.ProtocolException if the peer answers in another protocol
     * @throws java.nio.channels.ClosedByInterruptException if the thread is interrupted
     * @throws IOException if the connection cannot be made
     */
    public static RdmaSocket connect(Fabric fabric, InetSocketAddress address, SocketSpec spec) throws IOException {
        return finishConnect(fabric, Stream.connect(fabric, address, null, spec.options), spec);
    }

    /**
     * As {@link #connect(Fabric, InetSocketAddress, SocketSpec)}, from a local address, which chooses among several
     * devices that reach the peer. Its port may be 0.
     *
     * @throws java.net.BindException if the local port is taken, or no RDMA device has the local address
     * @throws IOException if the connection cannot be made
     */
    public static RdmaSocket connect(Fabric fabric, InetSocketAddress peer, InetSocketAddress local, SocketSpec spec)
            throws IOException {
        return finishConnect(fabric, Stream.connect(fabric, peer, requireNonNull(local), spec.options), spec);
    }

    private static RdmaSocket finishConnect(Fabric fabric, Stream stream, SocketSpec spec) throws IOException {
        Signal changes = new Signal();
        stream.observe(_ -> changes.raise());
        try {
            if (!await(stream, changes, Stream.CONNECTED)) {
                throw Direction.interrupted(stream::abort);
            }
            stream.finishConnect();
            return new RdmaSocket(fabric, stream, spec);
        } catch (IOException | RuntimeException | Error e) {
            stream.abort();
            await(stream, changes, Stream.CLOSED);
            throw e;
        }
    }

    /** Returns false if the thread is interrupted, which it stays. The stream itself keeps the time. */
    private static boolean await(Stream stream, Signal changes, int state) {
        try {
            changes.awaitValue(Deadline.NEVER, () -> stream.watch(state) == 0 ? null : stream);
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /**
     * Waits for at least one byte, unless the buffer is full. Returns the count, or -1 at the end of the stream.
     *
     * @throws IOException if the socket is closed, or its connection has failed
     */
    @Override
    public int read(ByteBuffer target) throws IOException {
        if (target.isReadOnly()) {
            throw new IllegalArgumentException("the buffer is read-only, so nothing can be read into it");
        }
        int count = readInto(target, target.position(), target.remaining());
        target.position(target.position() + Math.max(0, count));
        return count;
    }

    /**
     * As {@link #read(ByteBuffer)}, from the start of a segment.
     *
     * @throws IOException if the socket is closed, or its connection has failed
     */
    public long read(MemorySegment target) throws IOException {
        return read(target, 0, target.byteSize());
    }

    /**
     * As {@link #read(ByteBuffer)}, into a range of a segment.
     *
     * @throws IOException if the socket is closed, or its connection has failed
     */
    public long read(MemorySegment target, long offset, long length) throws IOException {
        if (target.isReadOnly()) {
            throw new IllegalArgumentException("the segment is read-only, so nothing can be read into it");
        }
        return readInto(target, Objects.checkFromIndexSize(offset, length, target.byteSize()), length);
    }

    private int readInto(Object target, long offset, long length) throws IOException {
        if (length == 0) {
            return Math.max(0, stream.readInto(target, offset, 0));
        }
        reads.enter();
        try {
            return reads.transfer(target, offset, length);
        } finally {
            reads.owner = 0;
            reads.wakeWaiters();
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Writes all the buffer's remaining bytes, waiting for room as needed, and returns their count. They are sent at once,
     * with no flush. After an exception, the buffer's position shows how many were taken.
     *
     * @throws IOException if the socket is closed, or its connection has failed
     */
    @Override
    public int write(ByteBuffer source) throws IOException {
        int length = source.remaining();
        writeFrom(source, source.position(), length);
        return length;
    }

    /**
     * Writes a whole segment, as {@link #write(MemorySegment, long, long)} does.
     *
     * @throws IOException if the socket is closed, or its connection has failed
     */
    public long write(MemorySegment source) throws IOException {
        return write(source, 0, source.byteSize());
    }

    /**
     * Writes all of a range of a segment, waiting for room as needed, and returns its length.
     *
     * @throws SocketTimeoutException if the write timeout passes. Its {@code bytesTransferred} counts the bytes that were
     *     taken, up to {@link Integer#MAX_VALUE}.
     * @throws IOException if the socket is closed, or its connection has failed
     */
    public long write(MemorySegment source, long offset, long length) throws IOException {
        writeFrom(source, Objects.checkFromIndexSize(offset, length, source.byteSize()), length);
        return length;
    }

    private void writeFrom(Object source, long offset, long length) throws IOException {
        if (length == 0) {
            stream.writeFrom(source, offset, 0);
            return;
        }
        long done = 0;
        writes.enter();
        try {
            while (done < length) {
                done += writes.transfer(source, offset + done, length - done);
            }
        } catch (SocketTimeoutException e) {
            e.bytesTransferred = (int) Math.min(done, Integer.MAX_VALUE);
            throw e;
        } finally {
            writes.owner = 0;
            writes.wakeWaiters();
            if (source instanceof ByteBuffer buffer) {
                buffer.position((int) (offset + done));
            }
            Reference.reachabilityFence(this);
        }
    }

    /** Returns a view for reading. Closing it closes the socket. */
    public InputStream inputStream() {
        return input;
    }

    /** Returns a view for writing. Each write is a message, so buffer small ones. Closing it closes the socket. */
    public OutputStream outputStream() {
        return output;
    }

    /** Sets how long later reads wait for a byte ({@code SO_TIMEOUT}). Zero is for ever. */
    public RdmaSocket readTimeout(Duration timeout) {
        reads.timeout(timeout);
        return this;
    }

    /** Returns how long a read waits for a byte, or zero for ever. */
    public Duration readTimeout() {
        return reads.timeout();
    }

    /** Sets how long later writes wait while the peer takes nothing. Zero is for ever. */
    public RdmaSocket writeTimeout(Duration timeout) {
        writes.timeout(timeout);
        return this;
    }

    /** Returns how long a write waits while the peer takes nothing, or zero for ever. */
    public Duration writeTimeout() {
        return writes.timeout();
    }

    /**
     * Has the peer find the end of the stream after what was written ({@code rshutdown}). Reading goes on, and writes
     * throw. It does not wait, so only {@link #close} makes it safe to exit. Repeatable.
     *
     * @throws IOException if the socket is closed, or its connection has failed
     */
    public void shutdownOutput() throws IOException {
        stream.shutdownOutput();
    }

    /**
     * Makes reads give the end of the stream, and discards what has arrived and what comes later. The peer is not told.
     * Repeatable.
     *
     * @throws IOException if the socket is closed, or its connection has failed
     */
    public void shutdownInput() throws IOException {
        stream.shutdownInput();
    }

    /** Returns this side's address and port. */
    public InetSocketAddress localAddress() {
        return requireNonNull(stream.localAddress());
    }

    /** Returns the peer's address and port. */
    public InetSocketAddress peerAddress() {
        return stream.remoteAddress();
    }

    /** Returns true until this side closes or aborts, whatever the peer has done. */
    @Override
    public boolean isOpen() {
        return stream.isOpen();
    }

    /**
     * Delivers what was written and the end of the stream, and frees the socket ({@code rclose}). No kernel carries on
     * after the JVM exits, so this waits until the peer's device has the bytes, though not until they are read. On an
     * interrupted thread it returns at once, and the delivery goes on behind it. Repeatable.
     *
     * <p>As with TCP, bytes for a peer that has closed are dropped without an error. On iWARP it is certain only that the
     * local device has the bytes: the close waits up to 2 seconds for the peer to hang up, and then returns normally.
     *
     * @throws IOException if a failure, the close timeout or an abort may have lost written bytes or the end of the
     *     stream, and no earlier call has said so. The socket is closed all the same.
     */
    @Override
    public void close() throws IOException {
        dropped.cancel();
        stream.close();
        if (await(stream, changes, Stream.CLOSED)) {
            stream.finishClose();
        }
    }

    /**
     * Frees the socket at once, and cuts short a close in progress. Written bytes may be lost. Unless it has found the end
     * of the stream already, the peer sees a reset, so it cannot take a part for the whole. Repeatable.
     */
    public void abort() {
        dropped.cancel();
        stream.abort();
        await(stream, changes, Stream.CLOSED);
    }

    @Override
    public String toString() {
        return "RdmaSocket[" + stream + "]";
    }

    private final class Input extends InputStream {
        @Override
        public int read() throws IOException {
            reads.enter();
            try {
                return reads.transfer(reads.oneByte, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(reads.oneByte[0]);
            } finally {
                reads.owner = 0;
                reads.wakeWaiters();
                Reference.reachabilityFence(this);
            }
        }

        @Override
        public int read(byte[] target, int offset, int length) throws IOException {
            return readInto(target, Objects.checkFromIndexSize(offset, length, target.length), length);
        }

        @Override
        public int available() throws IOException {
            return stream.available();
        }

        @Override
        public void close() throws IOException {
            RdmaSocket.this.close();
        }
    }

    private final class Output extends OutputStream {
        @Override
        public void write(int value) throws IOException {
            writes.enter();
            try {
                writes.oneByte[0] = (byte) value;
                writes.transfer(writes.oneByte, 0, 1);
            } finally {
                writes.owner = 0;
                writes.wakeWaiters();
                Reference.reachabilityFence(this);
            }
        }

        @Override
        public void write(byte[] source, int offset, int length) throws IOException {
            writeFrom(source, Objects.checkFromIndexSize(offset, length, source.length), length);
        }

        @Override
        public void close() throws IOException {
            RdmaSocket.this.close();
        }
    }
}
