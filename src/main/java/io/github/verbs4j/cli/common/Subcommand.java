package io.github.verbs4j.cli.common;

import static java.util.Objects.requireNonNull;

import java.net.InetSocketAddress;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.TypeConversionException;

/** Gives a command access to the shared options and to the parser. */
public abstract class Subcommand {
    @CommandLine.Spec
    @Nullable
    CommandSpec spec;

    protected final CommandLine commandLine() {
        return requireNonNull(spec).commandLine();
    }

    protected final GlobalOptions root() {
        return commandLine().getParent().getCommand();
    }

    /** Reads an address only after parsing, so that the value of an unknown option is never looked up as a host. */
    protected final InetSocketAddress parseAddress(@Nullable String text, int defaultPort, boolean listens) {
        require(!requireNonNull(text).startsWith("-"), describeUnknownOption(commandLine(), text));
        InetSocketAddress address = checkUsage(() -> AddressSyntax.parse(text, defaultPort));
        require(listens || address.getPort() != 0, "the port is 0, but a server's is from 1 to 65535");
        return address;
    }

    public static String describeUnknownOption(CommandLine command, String option) {
        return "unknown option " + option + "; see `" + command.getCommandSpec().qualifiedName() + " --help`";
    }

    /** Runs a check or conversion of the arguments, and reports its failure with the exit status for bad usage. */
    protected final <T> T checkUsage(Supplier<T> check) {
        try {
            return check.get();
        } catch (IllegalArgumentException | IllegalStateException | TypeConversionException e) {
            throw new CommandLine.ParameterException(commandLine(), e.getMessage(), e);
        }
    }

    /** Refuses the arguments, with the exit status for bad usage, unless the condition holds. */
    protected final void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new CommandLine.ParameterException(commandLine(), otherwise);
        }
    }
}
