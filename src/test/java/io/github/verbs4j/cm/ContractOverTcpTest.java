package io.github.verbs4j.cm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Sockets;
import io.github.verbs4j.verbs.Fabric;
import java.io.PrintWriter;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/**
 * Runs the contract tests that move data in a JVM whose fabric dials even its own listeners and queue pairs. Both ends
 * are in that JVM, since the tests hold both, but each knows the other only by frames on a socket.
 */
@Tag("long")
class ContractOverTcpTest {
    private static final String SUITES =
            ".*\\.(Connection|Handshake|EventStyle|ServerPatterns|DatagramService|XrcConnection"
                    + "|Transfer|AtomicsAndWindows|ManualBringUp|Datagram|SharedReceiveQueue|ExtendedApi|Xrc|SoftSrd)Test";

    @Test
    void theContractHolds() {
        try (ChildProcess suite = ChildProcess.startJava(
                "-XX:TieredStopAtLevel=1",
                "-Dverbs4j.software.alwaysDial=true",
                "-Dverbs4j.software.stallSeconds=" + FabricTest.TEST_TIMEOUT.toSeconds(),
                ContractOverTcpTest.class.getName())) {
            assertThat(suite.awaitSuccess()).containsPattern("\\d{3} passed");
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (Fabric fabric = Fabric.software()) {
            long before = Sockets.countTcpSockets();
            ConnectionFixture link = ConnectionFixture.open(fabric);
            Await.waitUntil("a connection is two sockets", () -> Sockets.countTcpSockets() == before + 2);
            link.outgoing().close();
        }
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(
                                        DiscoverySelectors.selectPackage("io.github.verbs4j.cm"),
                                        DiscoverySelectors.selectPackage("io.github.verbs4j.internal.software"),
                                        DiscoverySelectors.selectPackage("io.github.verbs4j.verbs"))
                                .filters(ClassNameFilter.includeClassNamePatterns(SUITES))
                                .build(),
                        listener);
        TestExecutionSummary summary = listener.getSummary();
        summary.printFailuresTo(new PrintWriter(System.out, true, UTF_8), 12);
        System.out.println(summary.getTestsSucceededCount() + " passed");
        System.exit(summary.getTotalFailureCount() == 0 ? 0 : 1);
    }
}
