package io.github.verbs4j.testing;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** A client and a server, connected through the connection manager. */
public record ConnectionFixture(
        QueuePairFixture client, QueuePairFixture server, Connection outgoing, Connection incoming) {
    public static ConnectionFixture open(Fabric fabric) throws Exception {
        return open(fabric, QueuePairSpec.reliable());
    }

    public static ConnectionFixture open(Fabric fabric, QueuePairSpec.Builder spec) throws Exception {
        return open(fabric, TestFabric.getIpv4Address(), spec, ConnParam.DEFAULTS, ConnParam.DEFAULTS);
    }

    public static ConnectionFixture open(
            Fabric fabric,
            InetAddress address,
            QueuePairSpec.Builder spec,
            ConnParam connectParam,
            ConnParam acceptParam)
            throws Exception {
        try (Listener listener = Listener.bind(fabric, new InetSocketAddress(address, 0));
                Connector connector = Connector.resolve(fabric, listener.localAddress())) {
            QueuePairFixture client = new QueuePairFixture(connector.context());
            client.qp = connector.createQueuePair(
                    client.pd, spec.completionQueue(client.cq).build());
            BackgroundTask<Connection> connectTask = BackgroundTask.call(() -> connector.connect(connectParam));
            try (ConnectRequest request = listener.poll(FabricTest.TEST_TIMEOUT).orElseThrow()) {
                QueuePairFixture server = new QueuePairFixture(request.context());
                server.qp = request.createQueuePair(
                        server.pd, spec.completionQueue(server.cq).build());
                Connection incoming = request.accept(acceptParam);
                return new ConnectionFixture(client, server, connectTask.join(), incoming);
            }
        }
    }
}
