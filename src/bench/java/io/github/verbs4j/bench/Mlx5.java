package io.github.verbs4j.bench;

import static java.util.stream.Collectors.joining;

import io.github.verbs4j.testing.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Stream;

/** Compares callers on the real libmlx5, over the model of the card. docs/binding-overhead.md has the method. */
public final class Mlx5 {
    private final Figures figures = new Figures();

    private Mlx5() {}

    /** Takes the number of rounds, a pattern to find in the names of cases or entries, and the folder for the results. */
    public static void main(String[] arguments) throws IOException {
        int rounds = Integer.parseInt(arguments[0]);
        List<Entry> entries = choose(arguments[1]);
        Mlx5 comparison = new Mlx5();
        System.err.println("ns per operation (post + poll), and the ratio to C");
        for (int round = 0; round < rounds; round++) {
            for (Entry entry : entries) {
                report(entry, comparison.run(List.of(), Contest.class, Stream.of(entry)));
            }
        }
        comparison.run(
                List.of("-XX:TieredStopAtLevel=1"),
                Mlx5Allocation.class,
                entries.stream().filter(entry -> entry.caller().isVerbs4j()));

        Path folder = Path.of(arguments[2]);
        comparison.figures.write(folder.resolve("mlx5.json"), rounds);
        Mlx5Report report = new Mlx5Report(comparison.figures);
        System.out.print(report.tables());
        if (report.hasChart()) {
            Files.writeString(folder.resolve("mlx5.svg"), report.chart());
        }
    }

    private static List<Entry> choose(String pattern) {
        try {
            Predicate<String> wanted = Pattern.compile(pattern).asPredicate();
            List<Entry> entries = Entry.all().stream()
                    .filter(entry ->
                            wanted.test(entry.name()) || wanted.test(entry.of().name()))
                    .toList();
            if (!entries.isEmpty()) {
                return entries;
            }
            System.err.printf(
                    "bench: '%s' matches nothing. The cases are %s. An entry is a case and a caller, as in %s.%n",
                    pattern,
                    Case.all().stream().map(Case::name).collect(joining(", ")),
                    Entry.all().stream()
                            .filter(entry -> entry.of().equals(Case.all().getFirst()))
                            .map(Entry::name)
                            .collect(joining(", ")));
        } catch (PatternSyntaxException e) {
            System.err.println("bench: the pattern is not a regular expression: " + e.getMessage());
        }
        System.exit(1);
        return List.of();
    }

    /** Runs a JVM, passes on what it prints, and takes its figures. */
    private Figures run(List<String> flags, Class<?> main, Stream<Entry> entries) throws IOException {
        Path file = Files.createTempFile("verbs4j-bench", ".json");
        List<String> command = new ArrayList<>(flags);
        command.addAll(JavaContender.FLAGS);
        command.addAll(Disni.FLAGS);
        command.add("-D" + Mlx5Library.PROPERTY + "=" + System.getProperty(Mlx5Library.PROPERTY));
        command.addAll(List.of(main.getName(), file.toString()));
        command.addAll(entries.map(Entry::name).toList());
        try (ChildProcess child = ChildProcess.startJava(command.toArray(String[]::new))) {
            int status = child.awaitExit();
            System.err.print(child.readOutput());
            if (status != 0) {
                throw new IOException(command.getLast() + " ended with status " + status);
            }
            Figures found = Figures.read(file);
            figures.addAll(found);
            return found;
        } finally {
            Files.delete(file);
        }
    }

    private static void report(Entry entry, Figures found) {
        StringBuilder line = new StringBuilder(String.format("%-9s", entry.of().name()));
        for (Caller caller : Stream.concat(Stream.of(entry.caller()), entry.caller().rivals().stream())
                .toList()) {
            Entry each = new Entry(entry.of(), caller);
            if (found.has(each.key("ns"))) {
                line.append(String.format(
                        Locale.ROOT,
                        " %15s %6.1f (%5.1f +%5.1f)",
                        caller.key,
                        found.median(each.key("ns")),
                        found.median(each.key("post_ns")),
                        found.median(each.key("poll_ns"))));
            }
            if (found.has(each.ratioTo(Caller.C))) {
                line.append(String.format(Locale.ROOT, " %5.2f", found.median(each.ratioTo(Caller.C))));
            }
        }
        System.err.println(line);
    }
}
