package io.github.verbs4j.internal.software;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.verbs.SoftwareDeviceSpec;
import java.io.PrintWriter;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs the examples' tests in a JVM where the system property makes every software fabric strict, and in its children. */
class StrictExamplesTest {
    @Test
    void theExamplesPass() {
        try (ChildProcess suite = ChildProcess.startMain(
                List.of("env", "JDK_JAVA_OPTIONS=-Dverbs4j.software.strict=true"), StrictExamplesTest.class)) {
            assertThat(suite.awaitSuccess()).contains("strict by default: true").containsPattern("\\d\\d passed");
        }
    }

    public static void main(String[] arguments) {
        System.setProperty("verbs4j.test.fabric", "software");
        System.out.println(
                "strict by default: " + SoftwareDeviceSpec.builder().build().strict());
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(
                                        DiscoverySelectors.selectPackage("io.github.verbs4j.interop"),
                                        DiscoverySelectors.selectClass("FaultInjectionTest"))
                                .filters(ClassNameFilter.includeClassNamePatterns(
                                        ".*ExamplesTest", "FaultInjectionTest"))
                                .build(),
                        listener);
        TestExecutionSummary summary = listener.getSummary();
        summary.printFailuresTo(new PrintWriter(System.out, true, UTF_8), 12);
        System.out.println(summary.getTestsSucceededCount() + " passed");
        System.exit(summary.getTotalFailureCount() == 0 ? 0 : 1);
    }
}
