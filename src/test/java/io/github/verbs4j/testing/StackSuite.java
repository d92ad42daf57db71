package io.github.verbs4j.testing;

import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.FabricUnavailableException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * The runner of {@code bin/stack-test}. It runs the tests tagged contract, and those tagged kernel if the device has a
 * kernel driver. It fails if there is no device, or if no test passed.
 */
public final class StackSuite implements TestExecutionListener {
    private int passedCount;
    private int failedCount;
    private final Map<String, Integer> skipCountsByReason = new TreeMap<>();
    private long startNanos;

    private StackSuite() {}

    public static void main(String[] arguments) {
        try (Fabric fabric = TestFabric.open()) {
            System.out.println("Linux " + System.getProperty("os.version") + ", Java "
                    + Runtime.version().feature() + ", stack " + TestFabric.getBackendName() + ", device "
                    + fabric.open().device().name());
        } catch (FabricUnavailableException e) {
            System.out.println(e.getMessage());
            System.exit(1);
        }
        System.out.println("Missing capabilities: "
                + Stream.of(Capability.values())
                        .filter(capability -> !capability.isPresent())
                        .toList());
        List<String> tags = Capability.KERNEL_DRIVER.isPresent() ? List.of("contract", "kernel") : List.of("contract");
        if (TestFabric.isSystem() && Capability.CONNECTION_MANAGER.isPresent()) {
            TestFabric.retainRdmacmPd();
        }
        Pattern namePattern = Pattern.compile(arguments.length == 0 ? "" : arguments[0]);
        PostDiscoveryFilter nameFilter = test -> FilterResult.includedIf(
                namePattern.matcher(getTestName(test.getSource())).find());
        StackSuite suite = new StackSuite();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(DiscoverySelectors.selectPackage("io.github.verbs4j"))
                                .filters(
                                        ClassNameFilter.includeClassNamePatterns(".*Test"),
                                        TagFilter.includeTags(tags),
                                        nameFilter)
                                .build(),
                        suite);
        suite.skipCountsByReason.forEach((reason, count) -> System.out.printf("%4d skipped: %s%n", count, reason));
        int skippedCount = suite.skipCountsByReason.values().stream()
                .mapToInt(Integer::intValue)
                .sum();
        System.out.println(
                suite.passedCount + " passed, " + suite.failedCount + " failed, " + skippedCount + " skipped");
        System.exit(suite.passedCount > 0 && suite.failedCount == 0 ? 0 : 1);
    }

    private static String getTestName(Optional<TestSource> source) {
        return source.orElse(null) instanceof MethodSource method
                ? method.getJavaClass().getSimpleName() + "." + method.getMethodName()
                : "";
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        startNanos = System.nanoTime();
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (!test.isTest() && result.getStatus() == TestExecutionResult.Status.SUCCESSFUL) {
            return;
        }
        String name = getTestName(test.getSource())
                + (test.getDisplayName().endsWith(")") ? "" : " " + test.getDisplayName());
        switch (result.getStatus()) {
            case SUCCESSFUL -> {
                passedCount++;
                System.out.printf("ok      %s (%.1f s)%n", name, (System.nanoTime() - startNanos) / 1e9);
            }
            case ABORTED ->
                recordSkip(
                        name, result.getThrowable().map(Throwable::getMessage).orElse(""));
            case FAILED -> {
                failedCount++;
                System.out.println("FAILED  " + name);
                result.getThrowable().ifPresent(StackSuite::printFailure);
            }
        }
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        recordSkip(test.getDisplayName(), reason);
    }

    private void recordSkip(String name, String reason) {
        skipCountsByReason.merge(reason, 1, Integer::sum);
        System.out.println("skipped " + name + ": " + reason);
    }

    private static void printFailure(Throwable failure) {
        StringWriter trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        trace.toString()
                .lines()
                .filter(line -> !line.startsWith("\tat ") || line.contains("verbs4j"))
                .forEach(System.out::println);
    }
}
