package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The tables of docs/coverage.md. */
record CoveragePage(List<Bound> bound, List<LeftOut> leftOut) {
    private static final Pattern CODE = Pattern.compile("`([^`]+)`");
    private static final Pattern EVIDENCE = Pattern.compile("(.+): `(\\w+)\\.(\\w+)`");

    record Bound(List<String> functions, List<String> methods, List<Evidence> tests) {}

    record LeftOut(List<String> functions, String reason) {}

    record Evidence(String place, String testClass, String testMethod) {}

    static CoveragePage read() throws IOException {
        List<Bound> bound = new ArrayList<>();
        List<LeftOut> leftOut = new ArrayList<>();
        for (String line : Files.readAllLines(Path.of("docs/coverage.md"))) {
            if (line.startsWith("| `")) {
                List<String> cells = Stream.of(line.substring(1).split("\\|"))
                        .map(String::strip)
                        .toList();
                if (cells.size() == 2) {
                    leftOut.add(new LeftOut(names(cells.get(0)), cells.get(1)));
                } else {
                    bound.add(new Bound(
                            names(cells.get(0)),
                            names(cells.get(1)),
                            Stream.of(cells.get(2).split("<br>"))
                                    .map(CoveragePage::evidence)
                                    .toList()));
                }
            }
        }
        return new CoveragePage(bound, leftOut);
    }

    private static List<String> names(String cell) {
        List<String> names =
                CODE.matcher(cell).results().map(match -> match.group(1)).toList();
        assertThat(names).as("the names in \"%s\"", cell).isNotEmpty();
        return names;
    }

    private static Evidence evidence(String text) {
        Matcher parts = EVIDENCE.matcher(text);
        assertThat(parts.matches()).as("\"%s\" is a place and a test", text).isTrue();
        return new Evidence(parts.group(1), parts.group(2), parts.group(3));
    }

    List<String> functions() {
        return Stream.concat(
                        bound.stream().map(Bound::functions), leftOut.stream().map(LeftOut::functions))
                .flatMap(List::stream)
                .toList();
    }
}
