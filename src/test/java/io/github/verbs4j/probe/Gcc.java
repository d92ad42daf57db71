package io.github.verbs4j.probe;

import io.github.verbs4j.internal.os.Platform;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.Tools;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The C compiler for one target. Asking for one that is absent skips the test. */
public final class Gcc {
    /** A function as the compiler reads it. A variadic one has {@code ...} as its last parameter. */
    record Declaration(String file, String name, String result, List<String> parameters) {}

    /** The oldest release of rdma-core that the C programs of the tests compile against. */
    private static final int BASELINE_RELEASE = 44;

    private static final Pattern AUX_INFO =
            Pattern.compile("/\\* (.+):\\d+:\\w+ \\*/ (?:extern|static) ([^(]*?)(\\w+) \\((.*?)\\);");

    private static @Nullable Path newestHeaders;

    private final List<String> command = new ArrayList<>();

    private Gcc(String... start) {
        command.addAll(List.of(start));
        command.addAll(List.of("-Wall", "-Wextra", "-Werror"));
    }

    public static Gcc host() {
        Tools.requireCompiler();
        Tools.requirePrerequisite(
                installedRelease() >= BASELINE_RELEASE, "the headers are older than rdma-core " + BASELINE_RELEASE);
        return new Gcc("gcc");
    }

    /** For checks of what the installed library computes, which differs in later releases. */
    static void requireBaselineHeaders() {
        Tools.requireCompiler();
        Tools.requirePrerequisite(
                installedRelease() == BASELINE_RELEASE, "the headers are not those of rdma-core " + BASELINE_RELEASE);
    }

    /** The headers carry no version, but the library is named like libibverbs.so.1.14.44.0. */
    private static int installedRelease() {
        try {
            Path library = Path.of(ChildProcess.run("gcc", "-print-file-name=libibverbs.so")
                            .strip())
                    .toRealPath();
            return Integer.parseInt(library.getFileName().toString().split("\\.", -1)[4]);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The folder of the headers that jextract read, which are conda-forge's. */
    static synchronized Path newestHeaders() {
        if (newestHeaders == null) {
            try (ChildProcess script = ChildProcess.start("jextract/headers")) {
                Tools.requirePrerequisite(
                        script.awaitExit() == 0, "rdma-core's newest headers are missing: " + script.readOutput());
                newestHeaders =
                        Path.of(script.readOutput().strip().lines().toList().getLast());
            }
        }
        return newestHeaders;
    }

    /** A compiler that reads {@link #newestHeaders}, which are the same on every processor. */
    static Gcc of(Platform target) {
        String compiler =
                target == Platform.current() ? "gcc" : target.name().toLowerCase(Locale.ROOT) + "-linux-gnu-gcc";
        Tools.requireProgram(compiler);
        return new Gcc(compiler, "-isystem", newestHeaders().toString());
    }

    static Gcc newest() {
        return of(Platform.current());
    }

    public void run(Object... arguments) {
        ChildProcess.run(commandWith(arguments));
    }

    /** What the compiler says against a source text; empty if it accepts it. */
    String complaints(String source, Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("assertions.c"), source);
        try (ChildProcess child =
                ChildProcess.start(commandWith("-fsyntax-only", "-fno-diagnostics-show-caret", file))) {
            int status = child.awaitExit();
            return status == 0 ? child.readOutput() : "exit status " + status + "\n" + child.readOutput();
        }
    }

    /** Every function that a source text and its headers declare or define. */
    List<Declaration> declarations(String source, Path folder) throws IOException {
        Path listing = folder.resolve("declarations.txt");
        run("-fsyntax-only", "-aux-info", listing, Files.writeString(folder.resolve("declarations.c"), source));
        return AUX_INFO.matcher(Files.readString(listing))
                .results()
                .map(match -> new Declaration(
                        match.group(1),
                        match.group(3),
                        match.group(2).strip(),
                        match.group(4).equals("void")
                                ? List.of()
                                : List.of(match.group(4).split(", "))))
                .toList();
    }

    /** The function-like macros that one header defines. */
    List<String> macros(Path header) {
        List<String> names = new ArrayList<>();
        boolean inHeader = false;
        for (String line : ChildProcess.run(commandWith("-E", "-dD", "-x", "c", "-include", header, "/dev/null"))
                .lines()
                .toList()) {
            if (line.startsWith("# ")) {
                inHeader = line.contains("\"" + header + "\"");
            } else if (inHeader && line.matches("#define \\w+\\(.*")) {
                names.add(line.substring("#define ".length(), line.indexOf('(')));
            }
        }
        return names;
    }

    private String[] commandWith(Object... arguments) {
        return Stream.concat(command.stream(), Stream.of(arguments).map(String::valueOf))
                .toArray(String[]::new);
    }
}
