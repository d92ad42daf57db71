package io.github.verbs4j.netty;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.socket.internal.Acceptor;
import io.github.verbs4j.socket.internal.Stream;
import io.github.verbs4j.verbs.Fabric;
import io.netty.channel.AbstractServerChannel;
import io.netty.channel.EventLoop;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import org.jspecify.annotations.Nullable;

/**
 * A Netty channel that accepts {@link RdmaSocketChannel}s, to use in place of {@code NioServerSocketChannel}
 * ({@code rlisten} and {@code raccept}).
 *
 * {@snippet :
 * new ServerBootstrap().group(loops).channelFactory(() -> new RdmaServerSocketChannel(fabric))
 * }
 *
 * <p>A connection has its pinned buffers before it is accepted. So {@code SO_RCVBUF} and {@code SO_SNDBUF} are options of
 * this channel, and a child refuses them.
 *
 * <p>Thread-safe, as every Netty channel is, and at home on an event loop of any kind. It listens until it is closed, or its
 * event loop shuts down, or its device or fabric is gone. The channels that it has accepted live on.
 */
public final class RdmaServerSocketChannel extends AbstractServerChannel implements ServerSocketChannel {
    private final Fabric fabric;
    private final ServerChannelSettings settings = new ServerChannelSettings(this);
    private final LoopSignal ready = new LoopSignal(this, this::onReady, this::doClose);
    private final LoopShutdownWatch loopShutdown = new LoopShutdownWatch(this::closeNow);

    private volatile @Nullable Acceptor acceptor;
    private volatile @Nullable InetSocketAddress local;
    private volatile boolean open = true;

    /** Whether connections are to be accepted when they come. Turning auto-read off clears it, from any thread. */
    private volatile boolean interested;

    /** Makes a channel that is not bound. It takes nothing from the fabric until it binds. */
    public RdmaServerSocketChannel(Fabric fabric) {
        this.fabric = requireNonNull(fabric, "fabric");
    }

    @Override
    public ServerSocketChannelConfig config() {
        return settings;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && acceptor != null;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return null;
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return true;
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return local;
    }

    @Override
    @SuppressWarnings("deprecation") // Netty 4.1 has only this form.
    protected void doRegister() {
        loopShutdown.start(eventLoop());
        if (interested) {
            // It comes from another loop.
            ready.raise();
        }
    }

    @Override
    protected void doDeregister() {
        loopShutdown.stop();
    }

    @Override
    protected void doBind(SocketAddress address) throws IOException {
        if (acceptor != null) {
            throw new AlreadyBoundException();
        }
        Acceptor bound =
                Acceptor.bind(fabric, RdmaSocketChannel.inet(address), settings.getBacklog(), settings.streamOptions());
        bound.observe(ready::raise);
        local = bound.localAddress();
        acceptor = bound;
        watchForConnections();
    }

    @Override
    protected void doBeginRead() {
        interested = true;
        watchForConnections();
    }

    @Override
    protected void doClose() {
        open = false;
        Acceptor current = acceptor;
        if (current != null) {
            current.close();
        }
    }

    void onAutoReadCleared() {
        interested = false;
    }

    private void watchForConnections() {
        if (interested && isActive() && requireNonNull(acceptor).watch()) {
            ready.raise();
        }
    }

    private void onReady() {
        if (interested
                && isActive()
                && isRegistered()
                && requireNonNull(acceptor).watch()) {
            accept(requireNonNull(acceptor));
            watchForConnections();
        }
    }

    @SuppressWarnings("deprecation") // Netty's own Unsafe returns the deprecated type.
    private void accept(Acceptor current) {
        RecvByteBufAllocator.Handle batch = unsafe().recvBufAllocHandle();
        batch.reset(settings);
        if (!settings.isAutoRead()) {
            interested = false;
        }
        IOException failure = null;
        try {
            do {
                Stream stream = current.accept();
                if (stream == null) {
                    break;
                }
                batch.incMessagesRead(1);
                pipeline().fireChannelRead(new RdmaSocketChannel(this, fabric, stream));
            } while (open && batch.continueReading());
        } catch (IOException e) {
            failure = e;
        }
        batch.readComplete();
        pipeline().fireChannelReadComplete();
        if (failure != null) {
            pipeline().fireExceptionCaught(failure);
            if (!current.isListening()) {
                closeNow();
            }
        }
    }

    private void closeNow() {
        unsafe().close(unsafe().voidPromise());
    }
}
