package io.github.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cli.common.AddressSyntax;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.TestFabric;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetSocketAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One run of the command line, on a thread of this process. Closing interrupts it. */
public final class Invocation implements AutoCloseable {
    private static final Pattern LISTENING = Pattern.compile("listening on \\S+:(\\d+)\n");

    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();
    private final BackgroundTask<Integer> status;

    private Invocation(boolean terminal, String... arguments) {
        status = BackgroundTask.call(() -> Main.run(new PrintWriter(out), new PrintWriter(err), terminal, arguments));
    }

    /** Starts a command on the fabric under test. */
    public static Invocation start(Object... arguments) {
        return new Invocation(false, onTestFabric(arguments));
    }

    public static Invocation onTerminal(Object... arguments) {
        return new Invocation(true, onTestFabric(arguments));
    }

    public static Invocation verbatim(String... arguments) {
        return new Invocation(false, arguments);
    }

    private static String[] onTestFabric(Object... arguments) {
        return Stream.concat(Stream.of("--fabric", TestFabric.isSystem() ? "system" : "software"), Stream.of(arguments))
                .map(argument -> argument instanceof InetSocketAddress address
                        ? AddressSyntax.format(address)
                        : argument.toString())
                .toArray(String[]::new);
    }

    /** Waits until a server listens, and returns its port. */
    public int awaitPort() {
        Await.waitUntil("the server listens", () -> LISTENING.matcher(out()).find() || !err().isEmpty());
        Matcher line = LISTENING.matcher(out());
        assertThat(line.find()).as("listening, after %s", err).isTrue();
        return Integer.parseInt(line.group(1));
    }

    public int awaitExit() {
        try {
            return status.join();
        } catch (Exception e) {
            throw new AssertionError("the command printed: " + out + err, e);
        }
    }

    /** Returns the output of a command that must succeed without a word on stderr. */
    public String awaitSuccess() {
        int exit = awaitExit();
        assertThat(err()).isEmpty();
        assertThat(exit).isZero();
        return out();
    }

    /** Returns the one line of a command that must fail. */
    public String awaitFailure(int expectedStatus) {
        assertThat(awaitExit()).as("exit status, after %s%s", out, err).isEqualTo(expectedStatus);
        assertThat(err()).startsWith("verbs4j: ").hasLineCount(1).doesNotContain("Exception");
        return err();
    }

    public String out() {
        return out.toString();
    }

    public String err() {
        return err.toString();
    }

    @Override
    public void close() {
        status.interrupt();
        awaitExit();
    }
}
