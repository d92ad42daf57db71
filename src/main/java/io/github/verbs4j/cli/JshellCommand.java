package io.github.verbs4j.cli;

import io.github.verbs4j.cli.common.ChosenFabric;
import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.Subcommand;
import io.github.verbs4j.internal.util.Preferences;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.Callable;
import jdk.jshell.tool.JavaShellToolBuilder;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** Runs the JDK's shell in this JVM, which has the library and native access already. */
@Command(name = "jshell", description = "Start jshell with verbs4j imported and a variable named fabric.")
final class JshellCommand extends Subcommand implements Callable<Integer> {
    private static final String IMPORTS = """
            import io.github.verbs4j.cm.*;
            import io.github.verbs4j.perf.*;
            import io.github.verbs4j.verbs.*;
            import java.lang.foreign.*;
            import java.time.*;
            import static io.github.verbs4j.verbs.Access.*;
            import static java.lang.foreign.ValueLayout.*;
            """;

    @Parameters(arity = "0..1", paramLabel = "SCRIPT", description = "Snippets to run before the first prompt.")
    @Nullable
    Path script;

    @Override
    public Integer call() throws Exception {
        if (ModuleLayer.boot().findModule("jdk.jshell").isEmpty()) {
            throw new CommandFailure(
                    "the Java in " + System.getProperty("java.home") + " has no jshell; use a full JDK");
        }
        if (script != null && (Files.isDirectory(script) || !Files.isReadable(script))) {
            throw new CommandFailure(
                    "cannot read the script " + script + (Files.exists(script) ? "" : ": there is no such file"));
        }
        boolean software;
        try (ChosenFabric chosen = root().openFabric(root().out)) {
            software = chosen.isSoftware();
            makeDefault(root().deviceChoice(), chosen.fabric());
        }
        Path startup = Files.createTempFile("verbs4j-", ".jsh");
        startup.toFile().deleteOnExit();
        Files.writeString(startup, IMPORTS + "Fabric fabric = Fabric." + (software ? "software" : "system") + "();\n");

        // Local execution answers Ctrl-C with an interrupt. The default throws an error into whatever is running,
        // which can leave a lock broken.
        List<String> arguments = new ArrayList<>(
                List.of("--execution", "local", "--startup", "DEFAULT", "--startup", startup.toString()));
        arguments.addAll(List.of("--class-path", System.getProperty("java.class.path")));
        if (script != null) {
            arguments.add(script.toAbsolutePath().toString());
        }
        return Shell.start(arguments);
    }

    /** The snippets run in this JVM, where these properties guide every automatic choice. */
    private static void makeDefault(DeviceChoice choice, Fabric fabric) {
        if (choice.isAutomatic()) {
            return;
        }
        System.setProperty(Preferences.DEVICE, choice.devices(fabric).getFirst().name());
        choice.port().ifPresent(port -> System.setProperty(Preferences.PORT, String.valueOf(port)));
        choice.gidIndex().ifPresent(index -> System.setProperty(Preferences.GID_INDEX, String.valueOf(index)));
    }

    /** A class of its own, so that the other commands load on a Java without jshell. */
    private static final class Shell {
        static int start(List<String> arguments) throws Exception {
            JavaShellToolBuilder shell = JavaShellToolBuilder.builder();
            // History goes to the JDK's preferences, which log on making their folder, and on failing to.
            try {
                Files.createDirectories(Path.of(
                        System.getProperty("java.util.prefs.userRoot", System.getProperty("user.home")),
                        ".java",
                        ".userPrefs"));
            } catch (IOException noHome) {
                shell.persistence(new HashMap<>());
            }
            return shell.start(arguments.toArray(String[]::new));
        }
    }
}
