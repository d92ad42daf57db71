package io.github.verbs4j.internal.software.wire;

import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.internal.os.ServiceThreads;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolFamily;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Opens listening sockets and links, and serves them all from one daemon thread with a selector. */
public final class LinkEventLoop {
    private static final long TICK_NANOS = Watchdog.TICK_MILLIS * 1_000_000L;

    private static @Nullable LinkEventLoop shared;

    private final Object lock;
    private final Selector selector;
    private final Thread thread;
    private long lastTick = System.nanoTime();
    private final List<SelectionKey> ready = new ArrayList<>();

    /**
     * The process's event loop, which ends when it has no socket left. Every caller passes the same lock, and holds it
     * until it has given the loop a socket.
     */
    public static LinkEventLoop shared(Object lock) throws IOException {
        if (shared == null) {
            shared = new LinkEventLoop(lock);
        }
        return shared;
    }

    private LinkEventLoop(Object lock) throws IOException {
        this.lock = lock;
        selector = Selector.open();
        try {
            thread = ServiceThreads.start("verbs4j-software-wire", this::serveAll);
        } catch (OutOfMemoryError e) {
            discard(selector);
            throw e;
        }
    }

    /** Returns a socket that holds a port without listening on it. {@link #listen} can still use the port. */
    public static SocketChannel reserve(InetSocketAddress address) throws IOException {
        SocketChannel channel;
        try {
            channel = SocketChannel.open(familyOf(address));
        } catch (UnsupportedOperationException e) {
            throw new IOException("this machine has no IPv6", e);
        }
        try {
            return channel.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(address);
        } catch (IOException e) {
            discard(channel);
            throw e;
        }
    }

    /** Left to choose, Java would turn the IPv4 wildcard into the one for both families. */
    private static ProtocolFamily familyOf(InetSocketAddress address) {
        return address.getAddress() instanceof Inet4Address
                ? StandardProtocolFamily.INET
                : StandardProtocolFamily.INET6;
    }

    public LinkAcceptor listen(InetSocketAddress address, Function<PeerLink, PeerLink.Handler> handlerFactory)
            throws IOException {
        ServerSocketChannel channel = ServerSocketChannel.open(familyOf(address));
        try {
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true)
                    .bind(address, LinkAcceptor.MAX_LINKS)
                    .configureBlocking(false);
            return new LinkAcceptor(this, channel, handlerFactory);
        } catch (IOException e) {
            discard(channel);
            throw e;
        }
    }

    /** Starts to connect. Frames may be sent at once. */
    public PeerLink dial(InetAddress source, InetSocketAddress destination, PeerLink.Handler handler)
            throws IOException {
        JvmErrors.probeStack();
        SocketChannel channel = reserve(new InetSocketAddress(source, 0));
        try {
            channel.configureBlocking(false);
            // On loopback this finishes at once, so the first frame gets out even if the process then exits.
            if (!channel.connect(destination)) {
                channel.finishConnect();
            }
            SocketLink link = new SocketLink(this, channel, destination, _ -> handler);
            link.markInUse();
            return link;
        } catch (IOException e) {
            discard(channel);
            throw e;
        }
    }

    public static void discard(@Nullable Closeable socket) {
        try {
            if (socket != null) {
                socket.close();
            }
        } catch (IOException e) {
            // Linux releases the descriptor whatever close reports.
        }
    }

    SelectionKey register(SelectableChannel channel, int interest, Object owner) throws IOException {
        SelectionKey key = channel.register(selector, interest, owner);
        wake();
        return key;
    }

    void watch(SelectionKey key, int interest) {
        if (key.isValid() && key.interestOps() != interest) {
            key.interestOps(interest);
            wake();
        }
    }

    private void wake() {
        if (!Thread.currentThread().equals(thread)) {
            selector.wakeup();
        }
    }

    /**
     * Java releases a closed socket's descriptor only at the next selection, so this makes one. The loop's thread
     * leaves the selector when woken, and cannot enter it again without the lock, which the caller holds.
     */
    void releaseClosedSockets() {
        if (!selector.isOpen()) {
            return;
        }
        try {
            selector.wakeup();
            selector.selectNow(_ -> {});
        } catch (IOException e) {
            // The thread's own selection will release them.
        }
        selector.wakeup();
    }

    /** Returns false when the thread is no longer needed. */
    @SuppressWarnings("StaticGuardedByInstance") // Every loop has the same lock.
    private boolean serveAll() {
        if (!selector.isOpen()) {
            return false;
        }
        // An interrupt would end every selection at once.
        Thread.interrupted();
        ready.clear();
        try {
            selector.select(ready::add, Watchdog.TICK_MILLIS);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        synchronized (lock) {
            ready.forEach(LinkEventLoop::serve);
            if (System.nanoTime() - lastTick >= TICK_NANOS) {
                lastTick = System.nanoTime();
                List.copyOf(selector.keys()).forEach(LinkEventLoop::tick);
            }
            if (selector.keys().isEmpty()) {
                shared = null;
                discard(selector);
            }
        }
        return true;
    }

    private static void serve(SelectionKey key) {
        if (key.isValid() && key.attachment() instanceof SocketLink link) {
            link.serve();
        } else if (key.isValid() && key.attachment() instanceof LinkAcceptor acceptor) {
            acceptor.serve();
        }
    }

    private static void tick(SelectionKey key) {
        if (key.isValid() && key.attachment() instanceof SocketLink link) {
            link.tick();
        } else if (key.isValid() && key.attachment() instanceof LinkAcceptor acceptor) {
            acceptor.tick();
        }
    }
}
