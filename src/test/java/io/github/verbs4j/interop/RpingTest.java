package io.github.verbs4j.interop;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.Fabric;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Stock rping exits with 0 even when a transfer fails, so these tests count the rounds that it prints. */
@Tag("kernel")
@Needs(CONNECTION_MANAGER)
class RpingTest {
    private static final int ROUNDS = 25;

    @BeforeEach
    void requireRping() {
        Tools.requireProgram("rping");
    }

    @ParameterizedTest
    @CsvSource({"IPv4, 64", "IPv6, 64", "IPv4, 5000"})
    void stockClientVerifiesEveryRound(String family, int size) {
        InetAddress host = address(family);
        try (Invocation server = Invocation.start("ping", "--listen", new InetSocketAddress(host, 0));
                ChildProcess client = rping("-c", host, server.awaitPort(), size, "-V", "-C", String.valueOf(ROUNDS))) {
            assertThat(client.awaitSuccess().lines())
                    .noneMatch(line -> line.contains("mismatch"))
                    .filteredOn(line -> line.startsWith("ping data: rdma-ping-"))
                    .hasSize(ROUNDS);
            assertThat(server.awaitSuccess()).contains("\n" + ROUNDS + " rounds served");
        }
    }

    @ParameterizedTest
    @CsvSource({"IPv4, 64", "IPv6, 64", "IPv4, 5000"})
    void stockServerEchoesEveryRound(String family, int size) {
        InetSocketAddress address = freePort(address(family));
        try (ChildProcess server = rping("-s", address.getAddress(), address.getPort(), size)) {
            // rping does not say when it listens.
            AtomicReference<Invocation> client = new AtomicReference<>();
            Await.waitUntil("rping listens", () -> {
                client.set(Invocation.start("ping", address, "--count", ROUNDS, "--size", size));
                return client.get().awaitExit() == 0 || !client.get().err().contains("nobody listens");
            });

            assertThat(client.get().awaitSuccess()).contains("\n" + ROUNDS + " rounds of " + size + " bytes verified");
            assertThat(server.awaitSuccess().lines())
                    .filteredOn(line -> line.contains("server ping data: verbs4j-ping-"))
                    .hasSize(ROUNDS);
        }
    }

    private static InetAddress address(String family) {
        return family.equals("IPv4") ? TestFabric.getIpv4Address() : TestFabric.getIpv6Address();
    }

    private static InetSocketAddress freePort(InetAddress host) {
        try (Fabric fabric = TestFabric.open();
                Listener listener = Listener.bind(fabric, new InetSocketAddress(host, 0))) {
            return listener.localAddress();
        }
    }

    private static ChildProcess rping(String role, InetAddress host, int port, int size, String... more) {
        // The C library takes a scope on link-local addresses only.
        String address = host.getHostAddress().replaceFirst("%.*", "");
        return ChildProcess.start(Stream.concat(
                        Stream.of("rping", role, "-v", "-a", address, "-p", "" + port, "-S", "" + size),
                        Stream.of(more))
                .toArray(String[]::new));
    }
}
