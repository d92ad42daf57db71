package io.github.verbs4j.interop;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Fabric;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

@Needs(CONNECTION_MANAGER)
class RpcExampleTest extends ContractTest {
    @Test
    void clientsShareTheCountsAndOneThatStallsOrDiesHarmsNoOther() throws Exception {
        String host = TestFabric.getIpv4Address().getHostAddress();
        Example server = new Example("RpcService", fabric, "server", host, "0");
        int port = server.awaitPort();

        RdmaSocket stalled = RdmaSocket.connect(fabric, new InetSocketAddress(TestFabric.getIpv4Address(), port));
        stalled.outputStream().write(0);
        assertThat(new Example("RpcService", fabric, "client", host, "" + port, "to", "bé", "to").awaitOutput())
                .isEqualTo("to 1\nbé 1\nto 2\n");
        stalled.abort();
        assertThat(new Example("RpcService", fabric, "client", host, "" + port, "bé").awaitOutput())
                .isEqualTo("bé 2\n");

        fabric.close();
        assertThat(server.awaitOutput()).contains("cannot accept: the socket's fabric is closed");
    }

    @Test
    void aClientThatHadToBeRefusedDoesNotEndTheService() throws Exception {
        try (Fabric servers = Fabric.software();
                Fabric clients = Fabric.software()) {
            String port = "" + new Example("RpcService", servers, "server", Example.HOST, "0").awaitPort();
            servers.faults().failCall("ibv_alloc_pd", 1, "ENOMEM");
            assertThatThrownBy(new Example("RpcService", clients, "client", Example.HOST, port, "a")::awaitOutput)
                    .hasMessageStartingWith("Connection refused");
            assertThat(new Example("RpcService", clients, "client", Example.HOST, port, "a").awaitOutput())
                    .isEqualTo("a 1\n");
        }
    }

    @Test
    void withoutAnAddressItGivesItsUsage() {
        assertThatThrownBy(new Example("RpcService", fabric, "server")::awaitOutput)
                .hasMessageStartingWith("usage: RpcService");
    }
}
