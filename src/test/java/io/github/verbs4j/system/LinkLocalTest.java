package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.ISOLATED_NETWORK;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.VerbsException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A link-local address is of no use without its scope, which the kernel leaves out of a request. */
@Tag("kernel")
@Needs({CONNECTION_MANAGER, ISOLATED_NETWORK})
class LinkLocalTest extends FabricTest {

    @Override
    protected Fabric createFabric() {
        return TestFabric.open();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anAcceptedConnectionsAddressesHaveTheirScope(boolean wildcard) throws Exception {
        NetworkInterface link = NetworkInterface.getByInetAddress(TestFabric.getIpv4Address());
        InetAddress scoped = link.inetAddresses()
                .filter(InetAddress::isLinkLocalAddress)
                .findFirst()
                .orElseThrow();
        // The kernel holds a new address back while it looks for a duplicate.
        Await.waitUntil("the device has the address", () -> canBind(scoped));
        Listener listener =
                Listener.bind(fabric, new InetSocketAddress(wildcard ? InetAddress.ofLiteral("::") : scoped, 0));
        Connector connector = Connector.resolve(
                fabric, new InetSocketAddress(scoped, listener.localAddress().getPort()));
        CmEvents.addQueuePair(connector.id());
        BackgroundTask<Connection> connecting = BackgroundTask.call(connector::connect);
        ConnectRequest request = listener.poll(TEST_TIMEOUT).orElseThrow();
        List<InetSocketAddress> addresses = new ArrayList<>(List.of(request.localAddress(), request.peerAddress()));
        CmEvents.addQueuePair(request.id());
        for (Connection end : List.of(request.accept(), connecting.join())) {
            addresses.addAll(List.of(end.localAddress(), end.peerAddress()));
        }

        assertThat(addresses)
                .extracting(address -> ((Inet6Address) address.getAddress()).getScopeId())
                .containsOnly(link.getIndex());
    }

    private boolean canBind(InetAddress address) {
        try (CmId id = CmId.create(fabric, PortSpace.TCP)) {
            id.bind(new InetSocketAddress(address, 0));
            return true;
        } catch (VerbsException notYet) {
            return false;
        }
    }
}
