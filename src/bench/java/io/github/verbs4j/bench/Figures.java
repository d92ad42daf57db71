package io.github.verbs4j.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Named figures, each the median of its rounds, in the order in which they first came. */
final class Figures {
    private final Map<String, List<Double>> samples = new LinkedHashMap<>();

    void add(String name, double value) {
        samples.computeIfAbsent(name, _ -> new ArrayList<>()).add(value);
    }

    boolean has(String name) {
        return samples.containsKey(name);
    }

    double median(String name) {
        double[] sorted = samples.get(name).stream()
                .mapToDouble(Double::doubleValue)
                .sorted()
                .toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    /** Adds each of the others as one more sample. */
    void addAll(Figures others) {
        others.samples.keySet().forEach(name -> add(name, others.median(name)));
    }

    /** Takes the figures of a file that {@link #write} made. */
    static Figures read(Path file) throws IOException {
        Figures figures = new Figures();
        Pattern.compile("\"(\\w+)\": (-?\\d+\\.\\d+)")
                .matcher(Files.readString(file))
                .results()
                .forEach(figure -> figures.add(figure.group(1), Double.parseDouble(figure.group(2))));
        return figures;
    }

    /** Writes them to a file, and prints that. */
    void publish(Path file, int rounds) throws IOException {
        write(file, rounds);
        System.out.print(Files.readString(file));
    }

    /** Writes them as JSON. */
    void write(Path file, int rounds) throws IOException {
        StringBuilder json = new StringBuilder("{\n");
        for (String name : samples.keySet()) {
            json.append(String.format(Locale.ROOT, "  \"%s\": %.2f,%n", name, median(name)));
        }
        json.append("  \"rounds\": " + rounds + ",\n  \"java\": \"" + Runtime.version() + "\"\n}\n");
        Files.writeString(file, json);
    }
}
