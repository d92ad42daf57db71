package io.github.verbs4j.cli.common;

import io.github.verbs4j.cm.PendingConnection;
import io.github.verbs4j.tools.MessageChannel;
import io.github.verbs4j.tools.MessageLink;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.Transport;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;

/** The connection of ping and demo. Each operation blocks until it completes, fails or times out. */
public final class PeerConnection implements AutoCloseable {
    /** The two sides take turns, and the client goes first. */
    public static final MessageChannel.Capacity CAPACITY = new MessageChannel.Capacity(256, 1);

    private final MessageChannel channel;
    private final Duration timeout;
    private final String name;

    /** The other side ended the connection. */
    public static final class Disconnected extends CommandFailure {
        private static final long serialVersionUID = 1L;

        Disconnected(String peer) {
            super(peer + " disconnected before the exchange was over");
        }
    }

    public PeerConnection(MessageChannel channel, Duration timeout) {
        this.channel = channel;
        this.timeout = timeout;
        name = channel.connection()
                .map(connection -> AddressSyntax.format(connection.peerAddress()))
                .orElse((channel.client ? "the server" : "the client") + " in this process");
    }

    public static PeerConnection establish(PendingConnection pending, Duration timeout) throws InterruptedException {
        return new PeerConnection(MessageChannel.establish(pending, CAPACITY, MessageLink.EMPTY, timeout), timeout);
    }

    public MemoryRegion allocate(long bytes, Access... access) {
        return channel.domain.allocate(bytes, access);
    }

    /** On iWARP the response to a read arrives as a write, and needs that right. */
    public MemoryRegion allocateReadTarget(long bytes) {
        boolean iwarp = channel.domain.context().device().transport() == Transport.IWARP;
        return allocate(bytes, iwarp ? Access.REMOTE_WRITE : Access.LOCAL_WRITE);
    }

    public void send(byte[] message) throws InterruptedException {
        requireSuccess("a send to", channel.send(message, timeout));
    }

    @SuppressWarnings("ByteBufferBackingArray") // The channel wraps a whole array.
    public byte[] receive() throws InterruptedException {
        Optional<MessageLink.Arrival> arrival = channel.poll(timeout);
        requireSuccess("a receive from", arrival.map(MessageLink.Arrival::status));
        return arrival.orElseThrow().message().array();
    }

    public void write(MemoryRegion source, long length, RemoteRegion target) throws InterruptedException {
        SendRequest write = new SendRequest().write(target, 0).from(source, 0, length);
        requireSuccess("an RDMA write to", channel.execute(write, timeout));
    }

    public void read(RemoteRegion source, long length, MemoryRegion target) throws InterruptedException {
        SendRequest read = new SendRequest().read(source, 0).into(target, 0, length);
        requireSuccess("an RDMA read from", channel.execute(read, timeout));
    }

    public void awaitDisconnect() throws InterruptedException {
        while (!channel.awaitDisconnect(timeout)) {
            // A transfer by RDMA can take any time, and this side hears nothing of it.
        }
    }

    private void requireSuccess(String action, Optional<CompletionStatus> outcome) throws InterruptedException {
        CompletionStatus status = outcome.orElseThrow(
                () -> new CommandFailure(name + " was silent for " + Text.count(timeout.toSeconds(), "second")));
        if (status == CompletionStatus.SUCCESS) {
            return;
        }
        if (hasFatalEvent()) {
            throw new CommandFailure("the connection to " + name + " broke; its process may have ended");
        }
        // Requests can be flushed before the event for the disconnection arrives.
        if (status == CompletionStatus.FLUSHED && channel.awaitDisconnect(timeout)) {
            throw new Disconnected(name);
        }
        throw new CommandFailure(action + " " + name + " failed with " + status + ": " + status.description());
    }

    /** Whether the device failed the queue pair, as the software fabric does when a peer goes without disconnecting. */
    private boolean hasFatalEvent() {
        Context context = channel.domain.context();
        return Stream.generate(context::pollEvent)
                .takeWhile(Optional::isPresent)
                .map(Optional::orElseThrow)
                .anyMatch(event -> event.type() == AsyncEventType.QP_FATAL
                        && event.queuePair().equals(Optional.of(channel.pair)));
    }

    @Override
    public void close() {
        channel.close();
    }

    @Override
    public String toString() {
        return name;
    }
}
