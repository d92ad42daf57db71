package io.github.verbs4j.cli.common;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.DeviceCapability;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Set;

/**
 * A client and a server on two SRD queue pairs of one port, for demo and doctor on EFA. One thread drives both, and each
 * operation returns once it is complete. Older devices and libraries lack writes, or reads too, so sends stand in.
 */
public final class SrdPair implements AutoCloseable {
    private static final int DEPTH = 16;
    private static final int MOST_PIECE_BYTES = 8192;

    public final Context context;

    /** How a {@link RoundTrip} moves bytes to the server, and back. */
    public final Operation pushesBy;

    public final Operation pullsBy;

    private final Duration timeout;
    private final int pieceBytes;
    private final End client;
    private final End server;

    private SrdPair(Context context, DeviceChoice.Port port, DeviceChoice choice, Duration timeout) {
        this.context = context;
        this.timeout = timeout;
        Set<DeviceCapability> has = context.attributes().capabilities();
        pushesBy = has.contains(DeviceCapability.SRD_WRITE) ? Operation.WRITE : Operation.SEND;
        pullsBy = has.contains(DeviceCapability.SRD_READ) ? Operation.READ : Operation.SEND;
        pieceBytes = Math.clamp(port.attributes().maxMessageBytes(), 1, MOST_PIECE_BYTES);
        QueuePairSpec.Builder spec = choice.on(port)
                .applyTo(QueuePairSpec.reliableDatagram())
                .sendDepth(DEPTH)
                .receiveDepth(DEPTH);
        client = new End(spec);
        server = new End(spec);
    }

    public static SrdPair open(Fabric fabric, DeviceChoice.Port port, DeviceChoice choice, Duration timeout) {
        Context context = fabric.open(port.device().name());
        try {
            return new SrdPair(context, port, choice, timeout);
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, context::close);
        }
    }

    public static String describe(Operation operation) {
        return operation == Operation.SEND ? "sends" : operation == Operation.WRITE ? "RDMA write" : "RDMA read";
    }

    /** Sends a message to the server or else to the client, and returns what arrived. */
    public byte[] carry(byte[] message, boolean toServer) throws InterruptedException {
        End from = toServer ? client : server;
        MemorySegment arrived = MemorySegment.ofArray(new byte[message.length]);
        try (MemoryRegion source = from.domain.allocate(message.length)) {
            source.segment().copyFrom(MemorySegment.ofArray(message));
            send(from, source, toServer ? server : client, arrived);
        }
        return arrived.toArray(JAVA_BYTE);
    }

    /** SRD keeps no order, so each piece says in its immediate data where it belongs. */
    private void send(End from, MemoryRegion source, End to, MemorySegment target) throws InterruptedException {
        for (long offset = 0; offset < target.byteSize(); ) {
            int pieces = 0;
            for (; pieces < DEPTH && offset < target.byteSize(); pieces++, offset += pieceBytes) {
                long slot = (long) pieces * pieceBytes;
                to.pair.post(new ReceiveRequest().id(slot).into(to.slots, slot, pieceBytes));
                long bytes = Math.min(pieceBytes, target.byteSize() - offset);
                from.post(new SendRequest().sendWithImmediate((int) offset).from(source, offset, bytes), to);
            }
            for (int i = 0; i < pieces; i++) {
                from.await();
            }
            for (int i = 0; i < pieces; i++) {
                Completion piece = to.await();
                MemorySegment.copy(to.slots.segment(), piece.id(), target, piece.immediate(), piece.length());
            }
        }
    }

    @Override
    public void close() {
        context.close();
    }

    /** Two regions on the client and one on the server, which close with the pair. */
    public final class RoundTrip {
        public final MemoryRegion outgoing;
        public final MemoryRegion incoming;
        private final MemoryRegion exposed;

        public RoundTrip(long bytes) {
            // EFA rejects an access flag that it does not support.
            Access write = pushesBy == Operation.WRITE ? Access.REMOTE_WRITE : Access.LOCAL_WRITE;
            Access read = pullsBy == Operation.READ ? Access.REMOTE_READ : Access.LOCAL_WRITE;
            outgoing = client.domain.allocate(bytes, Access.LOCAL_WRITE);
            exposed = server.domain.allocate(bytes, Access.LOCAL_WRITE, write, read);
            incoming = client.domain.allocate(bytes, Access.LOCAL_WRITE);
        }

        /** Moves the first {@code length} bytes of {@link #outgoing} to the server, and back into {@link #incoming}. */
        public void transfer(long length) throws InterruptedException {
            if (pushesBy == Operation.SEND) {
                send(client, outgoing, server, exposed.segment().asSlice(0, length));
            } else {
                client.post(new SendRequest().write(exposed.remote(), 0).from(outgoing, 0, length), server);
                client.await();
            }
            if (pullsBy == Operation.SEND) {
                send(server, exposed, client, incoming.segment().asSlice(0, length));
            } else {
                client.post(new SendRequest().read(exposed.remote(), 0).into(incoming, 0, length), server);
                client.await();
            }
        }
    }

    private final class End {
        final ProtectionDomain domain = context.allocatePd();
        final CompletionQueue completions = context.createCq(2 * DEPTH);
        final MemoryRegion slots = domain.allocate((long) DEPTH * pieceBytes, Access.LOCAL_WRITE);
        final QueuePair pair;
        final Endpoint endpoint;

        /** Leads to the port, and so to both ends. The target of a read or a write needs it as well as the sender. */
        final AddressHandle handle;

        End(QueuePairSpec.Builder spec) {
            pair = domain.createQueuePair(spec.completionQueue(completions).build());
            pair.activate();
            endpoint = pair.endpoint();
            handle = domain.createAh(pair.addressOf(endpoint));
        }

        void post(SendRequest request, End to) {
            pair.post(request.to(handle, to.endpoint.queuePairNumber(), to.endpoint.qkey()));
        }

        Completion await() throws InterruptedException {
            Completion completion = completions
                    .poll(timeout)
                    .orElseThrow(() -> new CommandFailure(
                            "an SRD request did not complete within " + Text.count(timeout.toSeconds(), "second")));
            if (!completion.isSuccess()) {
                throw new CommandFailure("an SRD request failed with " + completion.status() + ": "
                        + completion.status().description());
            }
            return completion;
        }
    }
}
