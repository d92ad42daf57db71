package io.github.verbs4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Tools;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;

/** A command on a pseudo-terminal, which util-linux's {@code script} provides. */
public final class Terminal implements AutoCloseable {
    private static final Pattern ESCAPES = Pattern.compile("\u001b(\\[[0-9;?]*[A-Za-z]|[=>])|\r");

    private final Path screen;
    private final Process process;
    private int seen;

    public Terminal(Path folder, String... command) throws IOException {
        Tools.requireProgram("script");
        screen = folder.resolve("screen.txt");
        String line = Stream.of(command)
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
        ProcessBuilder builder =
                new ProcessBuilder("script", "-qefc", "stty cols 200 rows 50; exec " + line, "/dev/null");
        builder.environment().putAll(Map.of("TERM", "xterm", "SHELL", "/bin/sh"));
        process = builder.redirectErrorStream(true)
                .redirectOutput(screen.toFile())
                .start();
    }

    public void type(String keys) throws IOException {
        process.getOutputStream().write(keys.getBytes(UTF_8));
        process.getOutputStream().flush();
    }

    /** Waits for a text, and returns what has been shown since the last wait, up to the end of that text. */
    public String await(String text) {
        try {
            Await.waitUntil("the terminal shows " + text, () -> shown().indexOf(text, seen) >= 0);
        } catch (ConditionTimeoutException e) {
            throw new AssertionError("no \"" + text + "\" at the end of:\n" + shown(), e);
        }
        int start = seen;
        seen = shown().indexOf(text, seen) + text.length();
        return shown().substring(start, seen);
    }

    public int awaitExit() {
        Await.waitUntil("the command ends", () -> !process.isAlive());
        return process.exitValue();
    }

    private String shown() {
        try {
            return ESCAPES.matcher(new String(Files.readAllBytes(screen), UTF_8))
                    .replaceAll("");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
    }
}
