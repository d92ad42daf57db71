package io.github.verbs4j.tools;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.PendingConnection;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Small messages over a reliable connection, for one thread, with one request outstanding at a time. Timeouts and
 * failed completions are returned, so that each caller can word its own error.
 *
 * <p>A message never finds its peer without a receive, which on iWARP would end the connection. Sending one takes a
 * credit, and receiving one gives a credit. The client starts with a window of them and the server with none. So the
 * client sends first, as iWARP also requires, and the server answers each message once. Nothing is added to the
 * messages, so the peer can be any program that takes turns, such as rping.
 */
public final class MessageChannel implements MessageLink {
    private static final Duration DISCONNECT_CHECK_INTERVAL = Duration.ofMillis(200);

    /** The longest message, and how many of the client's can be unanswered. */
    public record Capacity(int messageBytes, int window) {}

    /** Both ends of a channel within one process. */
    public record Ends(MessageChannel client, MessageChannel server) implements AutoCloseable {
        @Override
        public void close() {
            try (server) {
                client.close();
            }
        }
    }

    public final boolean client;
    public final int devicePort;
    public final ProtectionDomain domain;
    public final QueuePair pair;

    private final CloseStack resources = new CloseStack();
    private final Capacity capacity;
    private final CompletionQueue sendCompletions;
    private final CompletionQueue receiveCompletions;
    private final MemoryRegion sendBuffer;
    private final MemoryRegion receiveSlots;
    /** Stands in for the connection manager's disconnection on a channel that was connected by hand. */
    private final CountDownLatch peerClosed = new CountDownLatch(1);

    private @Nullable Connection connection;
    private int credits;
    private boolean maySend;

    private MessageChannel(
            Capacity capacity,
            boolean client,
            Context context,
            int port,
            BiFunction<ProtectionDomain, QueuePairSpec.Builder, QueuePair> createQueuePair) {
        this.capacity = capacity;
        this.client = client;
        devicePort = port;
        credits = client ? capacity.window : 0;
        maySend = client;
        // One receive beyond the window is for the peer's sendLast.
        int receives = capacity.window + 1;
        try {
            domain = resources.add(context.allocatePd(), ProtectionDomain::close);
            sendCompletions = resources.add(context.createCq(2), CompletionQueue::close);
            receiveCompletions = resources.add(context.createCq(receives), CompletionQueue::close);
            sendBuffer = domain.allocate(capacity.messageBytes);
            receiveSlots = domain.allocate((long) receives * capacity.messageBytes, Access.LOCAL_WRITE);
            pair = createQueuePair.apply(
                    domain,
                    QueuePairSpec.reliable()
                            .sendCompletionQueue(sendCompletions)
                            .receiveCompletionQueue(receiveCompletions)
                            // One spare place each, as a provider may show a completion before it has freed the place.
                            .sendDepth(2)
                            .receiveDepth(receives + 1));
            // The peer may send as soon as it is connected, so the receives come first.
            for (int slot = 0; slot < receives; slot++) {
                postReceive(slot);
            }
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, resources::close);
        }
    }

    /** Disables RNR retries, so that an error in flow control fails on every device as it would on iWARP. */
    public static ConnParam toConnParam(byte[] privateData) {
        return ConnParam.builder().rnrRetry(0).privateData(privateData).build();
    }

    /** Connects as the client if {@code pending} is a {@link Connector}, and otherwise accepts as the server. */
    public static MessageChannel establish(
            PendingConnection pending, Capacity capacity, byte[] privateData, Duration timeout)
            throws InterruptedException {
        MessageChannel channel = new MessageChannel(
                capacity,
                pending instanceof Connector,
                pending.context(),
                pending.id().devicePort(),
                (domain, spec) -> pending.createQueuePair(domain, spec.build()));
        try {
            Connection connection = switch (pending) {
                case Connector connector -> connector.connect(toConnParam(privateData), timeout);
                case ConnectRequest request -> request.accept(toConnParam(privateData), timeout);
            };
            channel.connection = channel.resources.add(connection, Connection::close);
            return channel;
        } catch (InterruptedException | RuntimeException e) {
            try (channel) {
                throw e;
            }
        }
    }

    /** The choice must name a port. */
    static Ends connectByHand(Context context, DeviceChoice choice, Capacity capacity) {
        MessageChannel client = null;
        MessageChannel server = null;
        try {
            client = unconnected(capacity, true, context, choice);
            server = unconnected(capacity, false, context, choice);
            client.connectTo(server);
            server.connectTo(client);
            return new Ends(client, server);
        } catch (RuntimeException e) {
            try (MessageChannel _ = client;
                    MessageChannel _ = server) {
                throw e;
            }
        }
    }

    private static MessageChannel unconnected(Capacity capacity, boolean client, Context context, DeviceChoice choice) {
        return new MessageChannel(capacity, client, context, choice.port().orElseThrow(), (domain, spec) -> {
            QueuePair pair = domain.createQueuePair(choice.applyTo(spec).build());
            pair.modify(QueuePairAttributes.toInit(pair).build());
            return pair;
        });
    }

    private void connectTo(MessageChannel peer) {
        pair.connect(peer.pair.endpoint());
        resources.add(peer, MessageChannel::onPeerClosed);
    }

    /** Flushes the receives, as a disconnection does, so that a wait for a message ends. */
    private void onPeerClosed() {
        peerClosed.countDown();
        try {
            pair.modify(
                    QueuePairAttributes.builder().state(QueuePairState.ERROR).build());
        } catch (ClosedResourceException closedFirst) {
            // Nobody waits on it any more.
        }
    }

    /** Returns the connection manager's connection, or nothing if the channel was connected by hand. */
    public Optional<Connection> connection() {
        return Optional.ofNullable(connection);
    }

    @Override
    public boolean isAnswered() {
        return credits == capacity.window;
    }

    /**
     * Sends a message, as {@link #execute} does any request.
     *
     * @throws IllegalStateException if there is no credit
     */
    @Override
    public Optional<CompletionStatus> send(byte[] message, Duration timeout) throws InterruptedException {

        if (credits == 0) {
            throw new IllegalStateException("the peer may have no receive for a message; wait for one from it");
        }
        credits--;
        return transmit(message, timeout);
    }

    /** Sends one last message with no credit. It is dropped on a server whose client has not sent yet. */
    @Override
    public void sendLast(byte[] message, Duration timeout) throws InterruptedException {
        if (maySend) {
            maySend = false;
            transmit(message, timeout);
        }
    }

    private Optional<CompletionStatus> transmit(byte[] message, Duration timeout) throws InterruptedException {
        sendBuffer.segment().copyFrom(MemorySegment.ofArray(message));
        return execute(new SendRequest().from(sendBuffer, 0, message.length), timeout);
    }

    /** Posts a request and waits for its status. After a timeout or a failure the channel must be closed. */
    public Optional<CompletionStatus> execute(SendRequest request, Duration timeout) throws InterruptedException {
        if (!postUnlessFailed(() -> pair.post(request))) {
            return Optional.of(CompletionStatus.FLUSHED);
        }
        Deadline deadline = Deadline.after(timeout);
        do {
            // siw never completes a request that was posted after the connection ended.
            boolean ended = connection != null && connection.awaitDisconnect(Duration.ZERO);
            Optional<Completion> completion = sendCompletions.poll(DISCONNECT_CHECK_INTERVAL);
            if (completion.isPresent() || ended) {
                return Optional.of(completion.map(Completion::status).orElse(CompletionStatus.FLUSHED));
            }
        } while (!deadline.hasExpired());
        return Optional.empty();
    }

    /** Most devices flush what is posted to a failed queue pair. Where they cannot, the post is refused instead. */
    private boolean postUnlessFailed(Runnable post) {
        try {
            post.run();
            return true;
        } catch (IllegalStateException e) {
            if (!pair.isOpen() || connection == null || connection.isConnected()) {
                throw e;
            }
            return false;
        }
    }

    @Override
    public Optional<Arrival> poll(Duration timeout) throws InterruptedException {
        return receiveCompletions
                .poll(timeout)
                .map(receive -> new Arrival(
                        receive.status(), ByteBuffer.wrap(receive.isSuccess() ? takeMessage(receive) : EMPTY)));
    }

    /** Copies a received message out of its slot, and posts the slot again. */
    private byte[] takeMessage(Completion receive) {
        byte[] message = receiveSlots
                .segment()
                .asSlice(receive.id() * capacity.messageBytes, receive.length())
                .toArray(JAVA_BYTE);
        // If the connection has ended, the flush of another receive says so.
        postUnlessFailed(() -> postReceive(receive.id()));
        credits = Math.min(credits + 1, capacity.window);
        maySend = true;
        return message;
    }

    private void postReceive(long slot) {
        pair.post(
                new ReceiveRequest().id(slot).into(receiveSlots, slot * capacity.messageBytes, capacity.messageBytes));
    }

    @Override
    public boolean awaitDisconnect(Duration timeout) throws InterruptedException {
        return connection != null
                ? connection.awaitDisconnect(timeout)
                : peerClosed.await(timeout.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public void close() {
        resources.close();
    }
}
