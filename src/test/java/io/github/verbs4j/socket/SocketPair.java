package io.github.verbs4j.socket;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.net.InetSocketAddress;

/** The two ends of a connection. Their reads and writes time out instead of hanging. */
record SocketPair(RdmaSocket client, RdmaSocket server) implements AutoCloseable {
    static final SocketSpec DEFAULT = SocketSpec.builder()
            .connectTimeout(FabricTest.TEST_TIMEOUT)
            .closeTimeout(FabricTest.TEST_TIMEOUT)
            .build();

    /** The smallest rings, which wrap and fill soonest. */
    static final SocketSpec SMALL =
            DEFAULT.toBuilder().receiveBufferBytes(4096).sendBufferBytes(4096).build();

    static InetSocketAddress anyPort() {
        return new InetSocketAddress(TestFabric.getIpv4Address(), 0);
    }

    static SocketPair open(Fabric fabric, SocketSpec spec) throws IOException {
        return open(fabric, fabric, spec);
    }

    static SocketPair open(Fabric clients, Fabric servers, SocketSpec spec) throws IOException {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(servers, anyPort(), spec)) {
            RdmaSocket client = RdmaSocket.connect(clients, listener.localAddress(), spec);
            return new SocketPair(patient(client), patient(listener.accept(FabricTest.TEST_TIMEOUT)));
        }
    }

    static RdmaSocket patient(RdmaSocket socket) {
        return socket.readTimeout(FabricTest.TEST_TIMEOUT).writeTimeout(FabricTest.TEST_TIMEOUT);
    }

    @Override
    public void close() {
        client.abort();
        server.abort();
    }
}
