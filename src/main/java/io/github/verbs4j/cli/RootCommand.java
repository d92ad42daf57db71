package io.github.verbs4j.cli;

import io.github.verbs4j.cli.cat.CatCommand;
import io.github.verbs4j.cli.common.GlobalOptions;
import io.github.verbs4j.cli.demo.DemoCommand;
import io.github.verbs4j.cli.doctor.DoctorCommand;
import io.github.verbs4j.cli.perf.PerfCommand;
import io.github.verbs4j.cli.ping.PingCommand;
import java.io.PrintWriter;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;

/** The list of commands. */
@Command(
        name = "verbs4j",
        description = "RDMA from Java, on the machine's devices or on a software one.",
        scope = CommandLine.ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        versionProvider = RootCommand.Version.class,
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {
            DoctorCommand.class,
            DevicesCommand.class,
            DemoCommand.class,
            PingCommand.class,
            CatCommand.class,
            PerfCommand.class,
            JshellCommand.class
        })
final class RootCommand extends GlobalOptions implements Runnable {
    RootCommand(PrintWriter out, boolean terminal) {
        super(out, terminal);
    }

    @Override
    public void run() {
        CommandLine commandLine = new CommandLine(this);
        throw new ParameterException(
                commandLine,
                "give a command: "
                        + String.join(", ", commandLine.getSubcommands().keySet()) + "; see --help");
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Main.class.getPackage().getImplementationVersion();
            return new String[] {"verbs4j " + (version == null ? "(not packaged)" : version)};
        }
    }
}
