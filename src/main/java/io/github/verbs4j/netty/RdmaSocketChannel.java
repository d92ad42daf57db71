package io.github.verbs4j.netty;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.socket.internal.Stream;
import io.github.verbs4j.verbs.Fabric;
import io.netty.buffer.ByteBuf;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.channel.FileRegion;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.netty.util.concurrent.PromiseCombiner;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.NotYetConnectedException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A Netty channel for a byte stream over RDMA, to use in place of {@code NioSocketChannel} ({@code rconnect}). Its peer is
 * another such channel, an {@link io.github.verbs4j.socket.RdmaSocket}, or any other rsocket.
 *
 * {@snippet :
 * new Bootstrap().group(loops).channelFactory(() -> new RdmaSocketChannel(fabric))
 * }
 *
 * <p>Thread-safe, as every Netty channel is, and at home on an event loop of any kind. It holds its connection and its
 * pinned buffers until it is closed, or its event loop shuts down, or its fabric closes.
 *
 * <p>No kernel goes on sending for a process that has ended. So the future of a close completes only when what was written
 * has been delivered, and it fails if bytes may be lost. Wait for it, or for the event loop's end, before you close the
 * fabric. With {@code SO_LINGER} at zero, a close resets the connection at once.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Netty's promises return themselves.
public final class RdmaSocketChannel extends AbstractChannel implements SocketChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

    private final Fabric fabric;
    private final ChannelSettings settings = new ChannelSettings(this);
    private final InboundPath inbound = new InboundPath(this);
    private final LoopSignal ready = new LoopSignal(this, this::onReady, this::abort);
    private final LoopShutdownWatch loopShutdown = new LoopShutdownWatch(this::onLoopShutdown);

    private volatile @Nullable Stream stream;
    private volatile @Nullable InetSocketAddress local;
    private volatile boolean open = true;
    private volatile boolean connected;

    // Only for the event loop.
    private @Nullable ChannelPromise connecting;
    private boolean awaitingRoom;
    private @Nullable DrainingClose closing;

    /** Makes a channel that is not connected. It takes nothing from the fabric until it connects. */
    public RdmaSocketChannel(Fabric fabric) {
        super(null);
        this.fabric = requireNonNull(fabric, "fabric");
    }

    RdmaSocketChannel(RdmaServerSocketChannel parent, Fabric fabric, Stream accepted) {
        super(parent);
        this.fabric = fabric;
        adopt(accepted);
        local = accepted.localAddress();
        connected = true;
    }

    private void adopt(Stream adopted) {
        stream = adopted;
        adopted.observe(_ -> ready.raise());
    }

    @Override
    public @Nullable ServerSocketChannel parent() {
        return (ServerSocketChannel) super.parent();
    }

    @Override
    public SocketChannelConfig config() {
        return settings;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && connected;
    }

    // Netty would remember the first answer, but a connect fills in a bound address's port.
    @Override
    public @Nullable InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return connected ? requireNonNull(stream).remoteAddress() : null;
    }

    @Override
    public boolean isInputShutdown() {
        return !isActive() || inbound.isShutDown();
    }

    @Override
    public boolean isOutputShutdown() {
        return !isActive() || unsafe().outboundBuffer() == null;
    }

    @Override
    public boolean isShutdown() {
        return isInputShutdown() && isOutputShutdown();
    }

    @Override
    public ChannelFuture shutdownInput() {
        return shutdownInput(newPromise());
    }

    @Override
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        runOnLoop(() -> {
            try {
                inbound.shutDown(activeStream());
                promise.trySuccess();
            } catch (IOException | NotYetConnectedException e) {
                promise.tryFailure(e);
            }
        });
        return promise;
    }

    @Override
    public ChannelFuture shutdownOutput() {
        return shutdownOutput(newPromise());
    }

    @Override
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        runOnLoop(() -> ((Operations) unsafe()).shutdownOutput(promise));
        return promise;
    }

    @Override
    public ChannelFuture shutdown() {
        return shutdown(newPromise());
    }

    @Override
    public ChannelFuture shutdown(ChannelPromise promise) {
        runOnLoop(() -> {
            PromiseCombiner both = new PromiseCombiner(eventLoop());
            both.addAll(shutdownOutput(), shutdownInput());
            both.finish(promise);
        });
        return promise;
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new Operations();
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return true;
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return localAddress();
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return remoteAddress();
    }

    @Override
    @SuppressWarnings("deprecation") // Netty 4.1 has only this form.
    protected void doRegister() {
        loopShutdown.start(eventLoop());
        if (connecting != null || awaitingRoom || inbound.wantsBytes()) {
            // It comes from another loop.
            ready.raise();
        }
    }

    @Override
    protected void doDeregister() {
        loopShutdown.stop();
    }

    /** The connect does the binding, since the device and its buffers depend on both addresses. */
    @Override
    protected void doBind(SocketAddress address) {
        if (local != null || stream != null) {
            throw new AlreadyBoundException();
        }
        local = inet(address);
    }

    static InetSocketAddress inet(SocketAddress address) {
        if (address instanceof InetSocketAddress inet) {
            return inet;
        }
        throw new IllegalArgumentException("the address " + address + " is a "
                + address.getClass().getName() + ", but an RDMA channel needs an InetSocketAddress");
    }

    @Override
    protected void doBeginRead() {
        inbound.request();
        if (!inbound.isReading()) {
            watchForBytes();
        }
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        if (message instanceof ByteBuf || message instanceof FileRegion) {
            return message;
        }
        throw new UnsupportedOperationException("the message is a "
                + message.getClass().getName() + ", but must be a ByteBuf or a FileRegion; add an encoder");
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer messages) throws Exception {
        Stream current = activeStream();
        try {
            awaitingRoom = !OutboundPath.write(this, messages, current);
        } catch (IOException e) {
            // Throwing closes the channel. A peer that has hung up may have said why, so its bytes go first.
            // With AUTO_CLOSE off it only shuts the output down, which loses nothing.
            boolean ended = config().isAutoClose() && current.watch(Stream.ENDED) != 0;
            if (ended && inbound.wantsBytes()) {
                awaitingRoom = true;
            } else if (ended && !inbound.isShutDown() && current.available() > 0) {
                // Counted, because a failed write's listener may flush another.
                for (int left = messages.size(); left > 0; left--) {
                    messages.remove(e);
                }
                awaitingRoom = !messages.isEmpty();
            } else {
                throw e;
            }
        }
        if (awaitingRoom && current.watch(Stream.WRITABLE) != 0) {
            ready.raise();
        }
    }

    @Override
    protected void doShutdownOutput() throws IOException {
        activeStream().shutdownOutput();
    }

    @Override
    protected void doDisconnect() throws IOException {
        doClose();
    }

    @Override
    protected void doClose() throws IOException {
        // A forcible close comes straight here, and does not wait.
        startClose();
        if (closing != null) {
            closing.requireNothingLost();
        }
    }

    /** Null until a connect begins. */
    @Nullable
    Stream stream() {
        return stream;
    }

    void onAutoReadCleared() {
        if (isRegistered()) {
            runOnLoop(inbound::cancelRequest);
        }
    }

    private void runOnLoop(Runnable task) {
        if (eventLoop().inEventLoop()) {
            task.run();
        } else {
            eventLoop().execute(task);
        }
    }

    private Stream activeStream() throws ClosedChannelException {
        if (!open) {
            throw new ClosedChannelException();
        }
        if (!connected) {
            throw new NotYetConnectedException();
        }
        return requireNonNull(stream);
    }

    /** Does all that the stream's state allows. Each step may close the channel, through a handler. */
    private void onReady() {
        Stream current = requireNonNull(stream);
        if (closing != null) {
            closing.proceed();
        }
        if (!isRegistered()) {
            return;
        }
        if (connecting != null && current.watch(Stream.CONNECTED) != 0) {
            finishConnect(current, connecting);
        }
        if (inbound.wantsBytes() && current.watch(Stream.READABLE) != 0) {
            inbound.read(current);
            watchForBytes();
        }
        if (open && config().isAutoClose() && inbound.isShutDown() && current.watch(Stream.ENDED) != 0) {
            inbound.closeIfReset(current);
        }
        if (awaitingRoom && open && current.watch(Stream.WRITABLE) != 0) {
            awaitingRoom = false;
            ((Operations) unsafe()).flush0();
        }
    }

    private void watchForBytes() {
        if (inbound.wantsBytes() && requireNonNull(stream).watch(Stream.READABLE) != 0) {
            ready.raise();
        }
    }

    private void startConnect(SocketAddress remote, @Nullable SocketAddress from, ChannelPromise promise) {
        if (stream != null) {
            promise.tryFailure(connected ? new AlreadyConnectedException() : new ConnectionPendingException());
            return;
        }
        try {
            if (from != null) {
                doBind(from);
            }
            adopt(Stream.connect(fabric, inet(remote), local, settings.streamOptions()));
        } catch (IOException | RuntimeException e) {
            failConnect(promise, e);
            return;
        }
        connecting = promise;
        if (!promise.isVoid()) {
            promise.addListener(_ -> {
                if (promise.isCancelled()) {
                    closeNow();
                }
            });
        }
        ready.raise();
    }

    private void finishConnect(Stream current, ChannelPromise promise) {
        connecting = null;
        try {
            current.finishConnect();
        } catch (SocketTimeoutException e) {
            failConnect(promise, new ConnectTimeoutException("connection timed out: " + e.getMessage()));
            return;
        } catch (IOException e) {
            failConnect(promise, e);
            return;
        }
        local = current.localAddress();
        connected = true;
        // If it was cancelled meanwhile, its listener closes the channel.
        promise.trySuccess();
        // Also if a listener has closed the channel, since that will give a channelInactive.
        pipeline().fireChannelActive();
        watchForBytes();
    }

    private void failConnect(ChannelPromise promise, Exception cause) {
        promise.tryFailure(cause);
        closeNow();
    }

    void closeNow() {
        unsafe().close(unsafe().voidPromise());
    }

    private void startClose() {
        open = false;
        Stream current = stream;
        if (current != null && closing == null) {
            closing = new DrainingClose(current, settings.getSoLinger());
        }
        ChannelPromise promise = connecting;
        connecting = null;
        if (promise != null) {
            promise.tryFailure(new ClosedChannelException());
        }
    }

    private void abort() {
        requireNonNull(stream).abort();
    }

    private void onLoopShutdown() {
        closeNow();
        if (closing != null) {
            closing.finishBeforeEndOf(eventLoop());
        }
    }

    private final class Operations extends AbstractUnsafe {
        @Override
        public void connect(SocketAddress remote, @Nullable SocketAddress from, ChannelPromise promise) {
            if (!promise.isDone() && ensureOpen(promise)) {
                startConnect(remote, from, promise);
            }
        }

        @Override
        protected void flush0() {
            if (!awaitingRoom) {
                super.flush0();
            }
        }

        /** Netty hands the rest of its close to the executor that this returns. */
        @Override
        protected @Nullable Executor prepareToClose() {
            startClose();
            DrainingClose started = closing;
            return started == null ? null : rest -> started.then(eventLoop(), rest);
        }
    }
}
