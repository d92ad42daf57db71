package io.github.verbs4j.cli;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.FabricChoice;
import io.github.verbs4j.cli.common.Subcommand;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.verbs.FabricUnavailableException;
import java.io.Console;
import java.io.PrintWriter;
import java.util.Objects;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;

/** Runs a command, and turns every failure into one line and an exit status. */
public final class Main {
    public static final int FAILED = 1;
    public static final int BAD_USAGE = 2;

    private Main() {}

    /** Runs the command that the arguments name, and exits. */
    public static void main(String[] arguments) {
        // JDK 22 to 24 would give the terminal to JLine, which is slow, and jshell could not have it.
        System.getProperties().putIfAbsent("jdk.console", "java.base");
        // Left to look for a provider, Log4j would complain on stderr that there is none.
        System.getProperties().putIfAbsent("log4j.provider", "org.apache.logging.log4j.simple.internal.SimpleProvider");
        System.exit(run(
                new PrintWriter(System.out, true, System.out.charset()),
                new PrintWriter(System.err, true, System.err.charset()),
                isTerminal(),
                arguments));
    }

    @SuppressWarnings("SystemConsoleNull") // From JDK 25 it is null again when there is no terminal.
    private static boolean isTerminal() {
        Console console = System.console();
        return console != null && console.isTerminal();
    }

    static int run(PrintWriter out, PrintWriter err, boolean terminal, String... arguments) {
        CommandLine commandLine = new CommandLine(new RootCommand(out, terminal))
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setColorScheme(CommandLine.Help.defaultColorScheme(
                        terminal ? CommandLine.Help.Ansi.AUTO : CommandLine.Help.Ansi.OFF))
                .registerConverter(FabricChoice.class, FabricChoice::parse)
                .setParameterExceptionHandler((failure, _) -> report(err, failure, BAD_USAGE))
                .setExecutionExceptionHandler((failure, _, _) -> report(err, failure, FAILED));
        try {
            int status = commandLine.execute(arguments);
            return out.checkError() && status == 0
                    ? report(err, new CommandFailure("cannot write to standard output"), FAILED)
                    : status;
        } catch (VirtualMachineError | LinkageError failure) {
            return report(err, failure, FAILED);
        }
    }

    private static int report(PrintWriter err, Throwable failure, int status) {
        err.println("verbs4j: " + Text.printable(describe(failure)));
        err.flush();
        return status;
    }

    /** An unknown option comes before any other complaint, since it shifts the arguments that follow it. */
    private static Optional<String> findUnknownOption(CommandLine command) {
        return Optional.ofNullable(command.getParent())
                .flatMap(Main::findUnknownOption)
                .or(() -> command.getUnmatchedArguments().stream()
                        .filter(argument -> argument.startsWith("-"))
                        .findFirst()
                        .map(option -> Subcommand.describeUnknownOption(command, option)));
    }

    private static String describe(Throwable failure) {
        return switch (failure) {
            // The exception's own message advises a Java call.
            case FabricUnavailableException e -> e.availability().description();
            case ParameterException e -> findUnknownOption(e.getCommandLine()).orElse(String.valueOf(e.getMessage()));
            case Error e -> e.toString();
            default -> Objects.requireNonNullElse(failure.getMessage(), failure.toString());
        };
    }
}
