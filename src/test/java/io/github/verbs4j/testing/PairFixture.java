package io.github.verbs4j.testing;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;

/**
 * Two RC queue pairs, for a test that is independent of how they were connected. It uses the connection manager if
 * available, and otherwise connects them out-of-band. On iWARP the client must send first.
 */
public record PairFixture(QueuePairFixture client, QueuePairFixture server) {
    public static PairFixture open(Fabric fabric) {
        return open(fabric, QueuePairSpec.reliable());
    }

    public static PairFixture open(Fabric fabric, QueuePairSpec.Builder spec) {
        Context context = getConnectionContext(fabric);
        return connect(new QueuePairFixture(context), spec, new QueuePairFixture(context), spec);
    }

    /** Returns the connection manager's own context, or a new one if there is no connection manager. */
    public static Context getConnectionContext(Fabric fabric) {
        if (!Capability.CONNECTION_MANAGER.isPresent()) {
            return fabric.open();
        }
        try (CmId id = CmId.create(fabric, PortSpace.TCP)) {
            return id.bind(CmEvents.getEphemeralAddress()).context();
        }
    }

    /** Returns a new context, or the connection manager's if the device cannot connect queue pairs out-of-band. */
    public static Context getLoopbackContext(Fabric fabric) {
        return Capability.MANUAL_CONNECTION.isPresent() ? fabric.open() : getConnectionContext(fabric);
    }

    /**
     * Creates a queue pair on each fixture, and connects the two: through the connection manager if they are on its
     * context, and otherwise out-of-band.
     */
    public static PairFixture connect(
            QueuePairFixture client,
            QueuePairSpec.Builder clientSpec,
            QueuePairFixture server,
            QueuePairSpec.Builder serverSpec) {
        Capability.RC.assume();
        Fabric fabric = client.pd.context().fabric();
        if (!Capability.CONNECTION_MANAGER.isPresent() || !client.pd.context().equals(getConnectionContext(fabric))) {
            Capability.MANUAL_CONNECTION.assume();
            client.createQueuePair(clientSpec).connectTo(server.createQueuePair(serverSpec));
            return new PairFixture(client, server);
        }
        try (Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
                Connector connector = Connector.resolve(fabric, listener.localAddress())) {
            client.qp = connector.createQueuePair(
                    client.pd, clientSpec.completionQueue(client.cq).build());
            BackgroundTask<Connection> connectTask = BackgroundTask.call(connector::connect);
            try (ConnectRequest request = listener.poll(FabricTest.TEST_TIMEOUT).orElseThrow()) {
                server.qp = request.createQueuePair(
                        server.pd, serverSpec.completionQueue(server.cq).build());
                request.accept();
                connectTask.join();
            }
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new AssertionError("failed to connect the queue pairs through the connection manager", e);
        }
        if (Capability.IWARP.isPresent()) {
            client.peerMemory = server.memory.remote();
            server.peerMemory = client.memory.remote();
        }
        return new PairFixture(client, server);
    }
}
