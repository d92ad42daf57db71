package io.github.verbs4j.tools;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.PortState;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.Transport;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import io.github.verbs4j.verbs.VerbsException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** A way for this process to connect to itself: by the connection manager if that works, and otherwise by hand. */
public sealed interface Loopback extends AutoCloseable {
    /**
     * Finds a way on a port that fits the choice.
     *
     * @throws IllegalArgumentException if no port fits
     * @throws UnsupportedVerbException if the device has no RC
     * @throws IllegalStateException if no port is active, or the device is iWARP and has no connection manager
     */
    static Loopback open(Fabric fabric, DeviceChoice choice) {
        List<DeviceChoice.Port> ports = choice.findActivePorts(fabric);
        String reason;
        try {
            Listener listener = SourceAddress.listenLocally(fabric, choice);
            Managed managed = new Managed(listener, choice);
            if (managed.context().port(listener.id().devicePort()).state() == PortState.ACTIVE) {
                return managed;
            }
            managed.close();
            reason = "no active port has an IP address";
        } catch (VerbsException | IllegalArgumentException e) {
            reason = String.valueOf(e.getMessage());
        }
        RuntimeException first = null;
        for (DeviceChoice.Port port : ports) {
            try {
                return ByHand.open(fabric, port, choice, reason);
            } catch (VerbsException | IllegalStateException e) {
                first = first == null ? e : first;
            }
        }
        throw requireNonNull(first);
    }

    Context context();

    MessageChannel.Ends connect(MessageChannel.Capacity capacity, Duration timeout) throws InterruptedException;

    @Override
    void close();

    /** By the connection manager. */
    record Managed(Listener listener, DeviceChoice choice) implements Loopback {
        @Override
        public Context context() {
            return listener.context().orElseThrow();
        }

        @Override
        public MessageChannel.Ends connect(MessageChannel.Capacity capacity, Duration timeout)
                throws InterruptedException {
            ServerThread<MessageChannel> server = new ServerThread<>("verbs4j-accept", () -> {
                try (ConnectRequest request = listener.take()) {
                    return MessageChannel.establish(request, capacity, MessageChannel.EMPTY, timeout);
                }
            });
            MessageChannel client = null;
            try (server;
                    Connector connector =
                            SourceAddress.resolve(context().fabric(), choice, listener.localAddress(), timeout)) {
                client = MessageChannel.establish(connector, capacity, MessageChannel.EMPTY, timeout);
                return new MessageChannel.Ends(client, server.result.get());
            } catch (ExecutionException | InterruptedException | RuntimeException e) {
                try (MessageChannel _ = client;
                        MessageChannel _ =
                                server.result.state() == Future.State.SUCCESS ? server.result.resultNow() : null) {
                    switch (e) {
                        case InterruptedException interrupt -> throw interrupt;
                        case ConnectionException rejection ->
                            throw server.getFailure().orElse(rejection);
                        case RuntimeException failure -> throw failure;
                        default -> throw server.getFailure().orElseGet(() -> new IllegalStateException(e.getCause()));
                    }
                }
            }
        }

        @Override
        public void close() {
            listener.close();
        }
    }

    /** By hand, on the one port that the choice names. The reason says why not by the connection manager. */
    record ByHand(Context context, DeviceChoice choice, String reason) implements Loopback {
        private static ByHand open(Fabric fabric, DeviceChoice.Port port, DeviceChoice choice, String reason) {
            String name = port.device().name();
            if (port.device().transport() == Transport.IWARP) {
                throw new IllegalStateException(
                        name + " is iWARP, which connects only through the connection manager, and " + reason);
            }
            Context context = fabric.open(name);
            try {
                requireReliableConnections(context, port.hasSrd());
                return new ByHand(context, choice.on(port), reason);
            } catch (RuntimeException e) {
                throw CloseStack.undoAfter(e, context::close);
            }
        }

        private static void requireReliableConnections(Context context, boolean hasSrd) {
            try {
                DeviceChoice.probeQueuePair(
                        context, QueuePairSpec.reliable().sendDepth(1).receiveDepth(1));
            } catch (UnsupportedVerbException e) {
                throw new UnsupportedVerbException(
                        e.call(),
                        e.errno(),
                        context.device().name() + " has no RC queue pairs, which this needs; use "
                                + (hasSrd ? "SRD, " : "") + "another device or the software fabric");
            }
        }

        @Override
        public MessageChannel.Ends connect(MessageChannel.Capacity capacity, Duration timeout) {
            return MessageChannel.connectByHand(context, choice, capacity);
        }

        @Override
        public void close() {
            context.close();
        }
    }
}
