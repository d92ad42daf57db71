package io.github.verbs4j.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;

/** A process that a test started. Its stdout and stderr go to one file, and {@link #close} kills it. */
public final class ChildProcess implements AutoCloseable {
    /** Longer than any wait inside a child, so that a child can report its own hang. */
    private static final Duration PROCESS_TIMEOUT = FabricTest.TEST_TIMEOUT.multipliedBy(4);

    private static final Duration OUTPUT_POLL_INTERVAL = Duration.ofMillis(100);

    private final List<String> command;
    private final Path outputFile;
    private final Process process;

    private ChildProcess(List<String> command) {
        this.command = command;
        try {
            outputFile = Files.createTempFile("verbs4j-child", ".txt");
            process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(outputFile.toFile())
                    .start();
            process.getOutputStream().close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static ChildProcess start(String... command) {
        return new ChildProcess(List.of(command));
    }

    /** Starts a JVM like this one, with the same class path. */
    public static ChildProcess startJava(String... arguments) {
        return new ChildProcess(buildJavaCommand(List.of(arguments)));
    }

    /**
     * Runs {@code mainClass} on the fabric under test. {@code launcher} is a command prefix such as {@code prlimit}, or
     * empty.
     */
    public static ChildProcess startMain(List<String> launcher, Class<?> mainClass, String... arguments) {
        List<String> options = new ArrayList<>(List.of(
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                // Without these the JVM opens files at unpredictable times.
                "-XX:-UsePerfData",
                "-XX:-UseContainerSupport",
                "-XX:ErrorFile=" + System.getProperty("java.io.tmpdir") + "/verbs4j-crash-%p.log",
                "-Dverbs4j.test.fabric=" + TestFabric.getName(),
                "-Dverbs4j.test.guest=" + TestFabric.isVm()));
        // A child must test the same device as its parent.
        Stream.of("verbs4j.device", "verbs4j.port", "verbs4j.gidIndex", "verbs4j.test.stack", "verbs4j.test.seed")
                .filter(name -> System.getProperty(name) != null)
                .forEach(name -> options.add("-D" + name + "=" + System.getProperty(name)));
        options.add(mainClass.getName());
        options.addAll(List.of(arguments));
        return new ChildProcess(Stream.concat(launcher.stream(), buildJavaCommand(options).stream())
                .toList());
    }

    private static List<String> buildJavaCommand(List<String> arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path")));
        command.addAll(arguments);
        return command;
    }

    /** Runs a command that must succeed, and returns its output. */
    public static String run(String... command) {
        try (ChildProcess child = start(command)) {
            return child.awaitSuccess();
        }
    }

    public String awaitSuccess() {
        int status = awaitExit();
        assertThat(status)
                .as("exit status of %s, which printed:%n%s", command, readOutput())
                .isZero();
        return readOutput();
    }

    public int awaitExit() {
        try {
            assertThat(process.waitFor(PROCESS_TIMEOUT.toSeconds(), TimeUnit.SECONDS))
                    .as(
                            "%s exited within the timeout of %d s; output:%n%s",
                            command, PROCESS_TIMEOUT.toSeconds(), readOutput())
                    .isTrue();
            return process.exitValue();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** Waits until the output contains a match of {@code regex}. Fails as soon as the process exits without one. */
    public MatchResult awaitOutput(String regex) {
        Pattern pattern = Pattern.compile(regex);
        try {
            Await.configure("output matches " + regex)
                    .atMost(PROCESS_TIMEOUT)
                    .pollInterval(OUTPUT_POLL_INTERVAL)
                    .until(() ->
                            !process.isAlive() || pattern.matcher(readOutput()).find());
        } catch (ConditionTimeoutException e) {
            throw new AssertionError(
                    "%s printed no match of \"%s\" within the timeout of %d s; output:%n%s"
                            .formatted(command, regex, PROCESS_TIMEOUT.toSeconds(), readOutput()),
                    e);
        }
        String output = readOutput();
        return pattern.matcher(output)
                .results()
                .findFirst()
                .orElseThrow(
                        () -> new AssertionError("%s exited with status %d and printed no match of \"%s\"; output:%n%s"
                                .formatted(command, process.exitValue(), regex, output)));
    }

    /** Sends SIGKILL, and does not wait. */
    public void kill() {
        process.destroyForcibly();
    }

    public String readOutput() {
        try {
            return new String(Files.readAllBytes(outputFile), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
        try {
            Files.deleteIfExists(outputFile);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
