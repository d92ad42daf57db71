package io.github.verbs4j.internal.software.wire;

import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.internal.os.ServiceThreads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A link over a non-blocking TCP socket. Callers write to it themselves, and the event loop's thread reads. */
final class SocketLink implements PeerLink {
    private final LinkEventLoop eventLoop;
    private final SocketChannel channel;
    private final InetSocketAddress localAddress;
    private final InetSocketAddress peerAddress;
    private final SelectionKey key;
    private final FrameReader reader = new FrameReader();
    private final FrameWriter writer = new FrameWriter();
    private final Watchdog watchdog = new Watchdog();

    /** Null once the link is closing. */
    private @Nullable Handler handler;

    private boolean receiving;
    private boolean writable = true;

    /** Set during each write. If it stays set, an Error has left a partial frame, or the channel's lock held. */
    private boolean broken;

    SocketLink(
            LinkEventLoop eventLoop,
            SocketChannel channel,
            InetSocketAddress peerAddress,
            Function<PeerLink, Handler> handlerFactory)
            throws IOException {
        this.eventLoop = eventLoop;
        this.channel = channel;
        this.peerAddress = peerAddress;
        localAddress = (InetSocketAddress) channel.getLocalAddress();
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        key = eventLoop.register(channel, channel.isConnected() ? SelectionKey.OP_READ : SelectionKey.OP_CONNECT, this);
        handler = handlerFactory.apply(this);
    }

    @Override
    public InetSocketAddress localAddress() {
        return localAddress;
    }

    @Override
    public InetSocketAddress peerAddress() {
        return peerAddress;
    }

    @Override
    public boolean offer(Frame frame) {
        if (!writer.hasRoomFor(frame)) {
            write();
        }
        boolean fits = writer.hasRoomFor(frame);
        if (fits) {
            add(frame);
        }
        return fits;
    }

    @Override
    public void send(Frame frame) {
        add(frame);
        flush();
    }

    private void add(Frame frame) {
        if (!broken) {
            broken = true;
            writer.add(frame);
            broken = false;
        }
    }

    @Override
    public void flush() {
        // The answers to a batch of frames go out together.
        if (!receiving) {
            write();
        }
    }

    private void write() {
        if (broken || !channel.isConnected()) {
            return;
        }
        broken = true;
        try {
            if (writable && !writer.isEmpty() && writer.writeTo(channel)) {
                watchdog.wrote();
            }
            if (writable && handler == null && writer.isEmpty()) {
                // Closing outright would reset the connection if the peer were still sending.
                channel.shutdownOutput();
                writable = false;
            }
        } catch (IOException e) {
            // The peer's last frames may still be unread. The reader will find the end after them.
            writable = false;
        }
        if (!writable) {
            writer.clear();
        }
        broken = false;
        eventLoop.watch(key, SelectionKey.OP_READ | (writer.isEmpty() ? 0 : SelectionKey.OP_WRITE));
    }

    @Override
    public void markInUse() {
        watchdog.markInUse();
    }

    boolean isInUse() {
        return watchdog.isInUse();
    }

    boolean isOpen() {
        return channel.isOpen();
    }

    @Override
    public void close() {
        handler = null;
        flush();
    }

    /** Does what the socket is ready for. Whatever goes wrong ends this link alone. */
    void serve() {
        try {
            if (broken) {
                lose(Loss.CLOSED);
            } else if (channel.finishConnect()) {
                read();
                write();
            }
        } catch (IOException e) {
            lose(Loss.CLOSED);
        } catch (ProtocolViolation violation) {
            lose(Loss.VIOLATION);
            Log.LOGGER.debug("The software fabric dropped {}: {}", peerAddress, violation.getMessage());
        } catch (RuntimeException | VirtualMachineError e) {
            lose(Loss.CLOSED);
            ServiceThreads.report("The software fabric dropped " + peerAddress, e);
        }
    }

    private void read() throws IOException {
        if (channel.read(reader.space()) < 0) {
            lose(Loss.CLOSED);
            return;
        }
        receiving = true;
        try {
            reader.drain(this::receive);
        } finally {
            receiving = false;
        }
    }

    private void receive(Frame frame) {
        if (handler != null) {
            watchdog.heard();
            handler.receive(frame);
        }
    }

    void tick() {
        if (broken) {
            lose(Loss.CLOSED);
        } else if (watchdog.tick(
                handler == null || reader.isInsideFrame() || handler.awaitsPeer(), !writer.isEmpty())) {
            lose(Loss.STALLED);
        }
    }

    /** Ends an accepted link for which the listener has no room. */
    void turnAway() {
        try {
            if (handler != null) {
                handler.turnAway();
            }
        } finally {
            lose(Loss.CLOSED);
        }
    }

    void lose(Loss loss) {
        Handler last = handler;
        handler = null;
        if (broken) {
            // Closing takes the channel's locks, so it may never return.
            key.cancel();
            ServiceThreads.factory("verbs4j-software-close")
                    .newThread(() -> LinkEventLoop.discard(channel))
                    .start();
        } else {
            LinkEventLoop.discard(channel);
        }
        if (last != null) {
            last.lost(loss);
        }
    }
}
