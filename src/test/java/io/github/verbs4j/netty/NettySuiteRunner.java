package io.github.verbs4j.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.BackgroundTask;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Map;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/**
 * Runs a class of {@link NettySuite} under a launcher of its own. That can turn off Netty's timeouts, which are as short as
 * three seconds, and would fail on a busy machine.
 */
final class NettySuiteRunner {
    /** Classes, and single methods, of Netty's socket package that do not run. */
    static final Map<String, String> LEFT_OUT = Map.ofEntries(
            Map.entry("SocketConnectionAttemptTest", "It dials an outside address."),
            Map.entry("ServerSocketSuspendTest", "Its peer is a TCP socket, and Netty disables it."),
            Map.entry("SocketChannelEOFTest", "Its peer is a TCP socket."),
            Map.entry("SocketShutdownOutputBySelfTest", "Its peer is a TCP socket."),
            Map.entry(
                    "SocketShutdownOutputByPeerTest", "Its peer is a TCP socket. Its tests run with an `RdmaSocket`."),
            Map.entry("SocketSslLargeCertificateTest", "It makes its own NIO channels."),
            Map.entry("SocketSslClientRenegotiateTest", "It needs a native OpenSSL that renegotiates."),
            Map.entry("readMustBePendingUntilChannelIsActive", "Its server is a NIO channel."),
            Map.entry(
                    "testAllDataReadEventTriggeredAfterHalfClosure",
                    "It wants the end of the stream without a read. Netty skips it for NIO too."));

    private static final ThreadLocal<Loops> LOOPS = new ThreadLocal<>();

    static {
        // Only a class that is left out dials this, but its default is an outside address.
        System.setProperty("io.netty.testsuite.badHost", "127.0.0.1");
    }

    private NettySuiteRunner() {}

    static Loops loops() {
        return LOOPS.get();
    }

    /** Runs the methods whose names match, and fails unless there are some and all pass. */
    static void run(Loops loops, Class<?> suite, String methods) throws Exception {
        PostDiscoveryFilter wanted =
                test -> FilterResult.includedIf(!(test.getSource().orElse(null) instanceof MethodSource method)
                        || (method.getMethodName().matches(methods) && !LEFT_OUT.containsKey(method.getMethodName())));
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        // On another thread, since many of these tests ignore the interrupt that would end a hang.
        BackgroundTask.run(() -> {
                    LOOPS.set(loops);
                    LauncherFactory.create()
                            .execute(
                                    LauncherDiscoveryRequestBuilder.request()
                                            .selectors(DiscoverySelectors.selectClass(suite))
                                            .filters(wanted, EngineFilter.includeEngines("junit-jupiter"))
                                            .configurationParameter("junit.jupiter.execution.timeout.mode", "disabled")
                                            .build(),
                                    listener);
                })
                .join();
        TestExecutionSummary summary = listener.getSummary();
        StringWriter failures = new StringWriter();
        summary.printFailuresTo(new PrintWriter(failures), 12);
        assertThat(summary.getTotalFailureCount()).as(failures.toString()).isZero();
        assertThat(summary.getTestsSucceededCount())
                .as("the cases of %s that passed, of all", suite.getSimpleName())
                .isPositive()
                .isEqualTo(summary.getTestsFoundCount());
    }
}
