package io.github.verbs4j.perf;

import static io.github.verbs4j.tools.MessageLink.EMPTY;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.PendingConnection;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.tools.MessageChannel;
import io.github.verbs4j.tools.MessageLink;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import java.net.InetSocketAddress;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Carries the messages that compare settings, start and stop passes, and report failure. It is for one thread.
 * The server answers every message, so no send needs an RNR retry.
 */
final class ControlChannel implements AutoCloseable {
    static final byte VERSION = 2;

    /**
     * Identifies the program, over TCP and in private data. It does not change with {@link #VERSION}, so that a peer
     * of any version accepts the connection and reaches {@link #compareVersions}.
     */
    static final byte[] PROTOCOL_ID = "verbs4j perf 1\n".getBytes(US_ASCII);

    /** Without the last byte, a server of version 1 would not answer the heartbeat that has the version. */
    static final byte[] CONNECT_DATA = "verbs4j perf 1\n\1".getBytes(US_ASCII);

    static final Duration POLL_INTERVAL = Duration.ofMillis(100);
    static final MessageChannel.Capacity CAPACITY = new MessageChannel.Capacity(1024, 15);
    private static final long HEARTBEAT_NANOS = Duration.ofMillis(250).toNanos();
    private static final Duration FAILURE_GRACE = Duration.ofSeconds(1);

    /** The first byte of a message. */
    enum Kind {
        SETTINGS('S'),
        MEMORY('M'),
        ENDPOINT('E'),
        START('G'),
        STOP('H'),
        RESULT('R'),
        ALIVE('A'),
        FAILED('F');

        final byte code;

        Kind(char code) {
            this.code = (byte) code;
        }
    }

    final MessageLink link;
    final boolean client;
    /** The device and port that the run uses. */
    final Context context;

    final int port;
    /** Empty unless the connection manager created the link. */
    final Optional<Connection> connection;
    /** Empty if the two sides were connected out-of-band in one process. */
    final Optional<InetSocketAddress> peerAddress;

    private final Duration timeout;
    private long lastHeard = System.nanoTime();
    private long lastHeartbeat = System.nanoTime();
    private boolean broken;

    ControlChannel(MessageChannel channel, Duration timeout) {
        link = channel;
        client = channel.client;
        context = channel.domain.context();
        port = channel.devicePort;
        connection = channel.connection();
        peerAddress = connection.map(Connection::peerAddress);
        this.timeout = timeout;
    }

    ControlChannel(TcpLink tcp, Context context, int port) throws InterruptedException {
        link = new TcpControlLink(tcp);
        client = tcp.client;
        this.context = context;
        this.port = port;
        connection = Optional.empty();
        peerAddress = Optional.of(tcp.peer);
        timeout = tcp.timeout;
    }

    static ControlChannel establish(PendingConnection pending, byte[] privateData, Duration timeout)
            throws InterruptedException {
        return new ControlChannel(MessageChannel.establish(pending, CAPACITY, privateData, timeout), timeout);
    }

    static boolean startsWith(byte[] data, byte[] prefix) {
        return data.length >= prefix.length && Arrays.equals(data, 0, prefix.length, prefix, 0, prefix.length);
    }

    /** The rest of a message as text, with anything that could start a line or control a terminal escaped. */
    static String printable(ByteBuffer message) {
        StringBuilder text = new StringBuilder();
        while (message.hasRemaining()) {
            byte next = message.get();
            text.append(next >= ' ' && next <= '~' ? Character.toString(next) : "\\x%02x".formatted(next));
        }
        return text.toString();
    }

    /**
     * The first exchange. The version is the body of a heartbeat, which a peer of version 1 answers with no body or does
     * not send. That peer then prints the message of this side's exception, so the message names the roles.
     */
    void compareVersions() throws InterruptedException {
        if (client) {
            send(Kind.ALIVE, new byte[] {VERSION});
        }
        ByteBuffer message = pollMessage(timeout).orElseThrow(this::timedOut);
        int peerVersion = message.remaining() > 1 && message.get() == Kind.ALIVE.code ? message.get() & 0xFF : 1;
        if (peerVersion != VERSION) {
            throw new PerfException("the client has perf protocol version " + (client ? VERSION : peerVersion)
                    + ", but the server has version " + (client ? peerVersion : VERSION)
                    + "; run the same release of verbs4j on both sides");
        }
        if (!client) {
            send(Kind.ALIVE, new byte[] {VERSION});
        }
    }

    /** Sends a message and receives the same kind. The client sends first, as iWARP requires. */
    <T> T exchange(Kind kind, byte[] body, Function<ByteBuffer, T> parser) throws InterruptedException {
        if (client) {
            send(kind, body);
            return receive(kind, parser);
        }
        T theirs = receive(kind, parser);
        send(kind, body);
        return theirs;
    }

    void send(Kind kind, byte[] body) throws InterruptedException {
        CompletionStatus status = transmit(kind, body);
        if (status != CompletionStatus.SUCCESS) {
            // A failure that the peer reported before it left is the better explanation.
            checkForPeerFailure();
            throw connectionLost(status);
        }
    }

    private CompletionStatus transmit(Kind kind, byte[] body) throws InterruptedException {
        // If the wait is interrupted, this request still fills the send queue, and nothing more can be sent.
        broken = true;
        CompletionStatus status = link.send(message(kind, body), timeout).orElseThrow(this::timedOut);
        broken = status != CompletionStatus.SUCCESS;
        return status;
    }

    private static byte[] message(Kind kind, byte[] body) {
        int length = Math.min(body.length, CAPACITY.messageBytes() - 1);
        return ByteBuffer.allocate(1 + length)
                .put(kind.code)
                .put(body, 0, length)
                .array();
    }

    /** Gives the client its credit back. If this fails the client has left, which the next receive reports. */
    void acknowledge() throws InterruptedException {
        transmit(Kind.ALIVE, EMPTY);
    }

    /** Sends the client's heartbeat if one is due and the last was answered. Throws if that is overdue. */
    void sendHeartbeat() throws InterruptedException {
        long waited = System.nanoTime() - lastHeartbeat;
        check(Duration.ZERO);
        if (!link.isAnswered()) {
            if (waited > timeout.toNanos()) {
                throw timedOut();
            }
        } else if (waited > HEARTBEAT_NANOS) {
            send(Kind.ALIVE, EMPTY);
            lastHeartbeat = System.nanoTime();
        }
    }

    <T> T receive(Kind kind, Function<ByteBuffer, T> parser) throws InterruptedException {
        return poll(kind, timeout, parser).orElseThrow(this::timedOut);
    }

    /** Waits a while for a message of one kind. Heartbeats are skipped, and do not prolong the wait. */
    <T> Optional<T> poll(Kind kind, Duration limit, Function<ByteBuffer, T> parser) throws InterruptedException {
        return next(kind, limit).map(message -> {
            try {
                return parser.apply(message);
            } catch (IllegalArgumentException | BufferUnderflowException e) {
                throw new PerfException(
                        this + " sent a malformed " + kind + " message: "
                                + Objects.requireNonNullElse(e.getMessage(), "it is too short"),
                        e);
            }
        });
    }

    /** Throws if, within the limit, the peer fails, disconnects or sends anything but a heartbeat. */
    void check(Duration limit) throws InterruptedException {
        next(null, limit);
    }

    /** Waits briefly for the peer to report a failure or disconnect, and throws that if it does. */
    void checkForPeerFailure() throws InterruptedException {
        check(FAILURE_GRACE);
    }

    private Optional<ByteBuffer> next(@Nullable Kind expected, Duration limit) throws InterruptedException {
        Deadline deadline = Deadline.after(limit);
        do {
            ByteBuffer message = pollMessage(Duration.ofNanos(Math.max(0, deadline.remainingNanos())))
                    .orElse(null);
            if (message == null) {
                break;
            }
            byte code = message.hasRemaining() ? message.get() : 0;
            if (expected != null && code == expected.code) {
                return Optional.of(message);
            }
            if (code != Kind.ALIVE.code) {
                throw new PerfException(this + " sent a message out of turn, of kind " + Byte.toUnsignedInt(code));
            }
            if (!client && !broken) {
                acknowledge();
            }
        } while (!deadline.hasExpired());
        return Optional.empty();
    }

    /** Returns the next message, including its kind. Throws if the link has ended or the peer reports a failure. */
    private Optional<ByteBuffer> pollMessage(Duration limit) throws InterruptedException {
        return link.poll(limit).map(arrival -> {
            if (arrival.status() != CompletionStatus.SUCCESS) {
                throw connectionLost(arrival.status());
            }
            lastHeard = System.nanoTime();
            ByteBuffer message = arrival.message();
            if (message.hasRemaining() && message.get(0) == Kind.FAILED.code) {
                broken = true;
                throw new PerfException(this + " stopped: " + printable(message.position(1)));
            }
            return message;
        });
    }

    void requireHeartbeat() {
        if (System.nanoTime() - lastHeard > timeout.toNanos()) {
            throw timedOut();
        }
    }

    /** Tells the peer why this side stops, if the connection still works. */
    void reportFailure(String reason) {
        try {
            if (!broken) {
                link.sendLast(message(Kind.FAILED, reason.getBytes(US_ASCII)), FAILURE_GRACE);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (IllegalStateException closedOrDisconnected) {
            // The peer sees the disconnection instead.
        }
    }

    private PerfException timedOut() {
        return new PerfException(this + " was silent for " + SharedSettings.seconds(timeout));
    }

    private PerfException connectionLost(CompletionStatus status) {
        broken = true;
        return new PerfException(
                status == CompletionStatus.FLUSHED
                        ? this + " disconnected before the run was over"
                        : "the connection to " + this + " failed with " + status + ": " + status.description());
    }

    @Override
    public void close() {
        link.close();
    }

    @Override
    public String toString() {
        return (client ? "the server" : "the client")
                + peerAddress
                        .map(each -> " at " + each.getAddress().getHostAddress())
                        .orElse(" in this process");
    }
}
