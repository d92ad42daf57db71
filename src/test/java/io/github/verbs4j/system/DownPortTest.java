package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.DISPOSABLE_VM;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.PortState;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("kernel")
@Needs(DISPOSABLE_VM)
class DownPortTest {
    private static final String SPARE = "spare0";
    private static final String SPARE_ADDRESS = "203.0.113.1";

    /** In a JVM of its own, because librdmacm keeps open each device that it has used. */
    @Test
    void automaticChoicesPassOverAPortThatIsDown() throws Exception {
        InetAddress address = TestFabric.getIpv4Address();
        String link = NetworkInterface.getByInetAddress(address).getName();
        KernelResources resources = new KernelResources();
        // Later tests need the guest's IPv6 address.
        Files.writeString(Path.of("/proc/sys/net/ipv6/conf", link, "keep_addr_on_down"), "1");
        try (GuestDevice _ = new GuestDevice(SPARE, SPARE_ADDRESS);
                ChildProcess child =
                        ChildProcess.startMain(List.of(), ChoiceMain.class, address.getHostAddress(), SPARE_ADDRESS)) {
            assertThat(child.awaitSuccess()).isEqualTo("chose the live one twice\n");
        } finally {
            ChildProcess.run("ip", "link", "set", link, "up");
            discardPortEvents();
        }
        resources.awaitRestored();
    }

    /** librdmacm's context outlives this test, and the next one would find them. */
    private static void discardPortEvents() throws InterruptedException {
        try (Fabric fabric = TestFabric.open()) {
            Context shared = PairFixture.getConnectionContext(fabric);
            while (shared.pollEvent(FabricTest.NO_EVENT_TIMEOUT).isPresent()) {
                // Each poll takes one.
            }
        }
    }

    /** Takes down each of two interfaces in turn, so that one of the turns has the dead port first in any list. */
    static final class ChoiceMain {
        private ChoiceMain() {}

        public static void main(String[] addresses) throws Exception {
            for (String text : addresses) {
                InetAddress address = InetAddress.ofLiteral(text);
                String link = NetworkInterface.getByInetAddress(address).getName();
                try (Fabric fabric = Fabric.system()) {
                    Context dead = contextOf(fabric, address);
                    set(link, "down", dead, PortState.DOWN);
                    assertThat(contextOf(fabric, address))
                            .as("the kernel still binds the address")
                            .isSameAs(dead);

                    assertThat(fabric.open().device()).isNotEqualTo(dead.device());
                    try (Listener listener = Listener.bindLocal(fabric)) {
                        assertThat(listener.context().orElseThrow().device()).isNotEqualTo(dead.device());
                    }
                    set(link, "up", dead, PortState.ACTIVE);
                }
            }
            System.out.println("chose the live one twice");
        }

        private static Context contextOf(Fabric fabric, InetAddress address) {
            try (CmId id = CmId.create(fabric, PortSpace.TCP)) {
                return id.bind(new InetSocketAddress(address, 0)).context();
            }
        }

        private static void set(String link, String direction, Context context, PortState expected) {
            ChildProcess.run("ip", "link", "set", link, direction);
            Await.waitUntil(link + " is " + direction, () -> context.port(1).state() == expected);
        }
    }
}
