package io.github.verbs4j.bench;

import static io.github.verbs4j.bench.Caller.C;

import io.github.verbs4j.bench.Case.Work;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/** The figures of {@link Mlx5} as Markdown tables and as a chart. What was not measured is left out. */
final class Mlx5Report {
    /** @param cell gives a case's cell, or "" */
    private record Column(String heading, Function<Case, String> cell) {}

    private static final List<Case> CHARTED = List.of(new Case(Work.WRITE, 1), new Case(Work.WRITE, 32));

    private static final Case IDIOM = new Case(Work.IDIOM, 1);

    private final Figures figures;

    Mlx5Report(Figures figures) {
        this.figures = figures;
    }

    String tables() {
        Column extendedRatio = new Column(
                "verbs4j's ratio to it",
                each -> format("%.2f", new Entry(each, Caller.EXTENDED).ratioTo(Caller.C_EXTENDED)));
        return table(
                        timeOf(C),
                        timeOf(Caller.DIRECT),
                        timeOf(Caller.CLASSIC),
                        timeOf(Caller.JNI),
                        timeOf(Caller.DISNI),
                        timeOf(Caller.RINGS))
                + table(timeOf(Caller.EXTENDED), timeOf(Caller.C_EXTENDED), extendedRatio)
                + table(timeOf(Caller.THREAD_DOMAIN), timeOf(Caller.SINGLE_THREADED))
                + formatAllocationTable("Most bytes allocated per operation", this::formatHighestAllocation)
                + formatAllocationTable(
                        "Bytes allocated per write with a new request and `take()`", this::formatIdiomAllocation);
    }

    private Column timeOf(Caller caller) {
        return new Column(caller.label, each -> {
            Entry entry = new Entry(each, caller);
            return format("%.1f", entry.key("ns")) + format(" (%.2f)", entry.ratioTo(C));
        });
    }

    private String format(String format, String key) {
        return figures.has(key) ? String.format(Locale.ROOT, format, figures.median(key)) : "";
    }

    private static String table(Column... all) {
        List<Column> columns = Stream.of(all)
                .filter(column -> Case.all().stream().map(column.cell).anyMatch(cell -> !cell.isEmpty()))
                .toList();
        if (columns.isEmpty()) {
            return "";
        }
        StringBuilder table = new StringBuilder("\n");
        table.append(row("Case", columns.stream().map(Column::heading).toList()));
        table.append("|---".repeat(columns.size() + 1)).append("|\n");
        for (Case each : Case.all()) {
            List<String> cells =
                    columns.stream().map(column -> column.cell.apply(each)).toList();
            if (!cells.stream().allMatch(String::isEmpty)) {
                table.append(row(each.label(), cells));
            }
        }
        return table.toString();
    }

    private static String row(String first, List<String> cells) {
        return "| " + first + " | " + String.join(" | ", cells) + " |\n";
    }

    /** {@code formatCell} takes a caller and the name of a figure. */
    private static String formatAllocationTable(String heading, BiFunction<Caller, String, String> formatCell) {
        StringBuilder rows = new StringBuilder();
        for (Caller caller : Caller.values()) {
            List<String> cells = List.of(formatCell.apply(caller, "bytes"), formatCell.apply(caller, "bytes_c1"));
            if (!cells.getFirst().isEmpty()) {
                rows.append(row(caller.label, cells));
            }
        }
        return rows.isEmpty() ? "" : "\n| " + heading + " | With C2 | With C1 alone |\n|---|---|---|\n" + rows;
    }

    private String formatIdiomAllocation(Caller caller, String figure) {
        return format("%.0f", new Entry(IDIOM, caller).key(figure));
    }

    /** Returns the maximum over the cases that reuse their requests, with the case's name unless it is 0. */
    private String formatHighestAllocation(Caller caller, String figure) {
        double most = -1;
        String cell = "";
        for (Case each : Case.all()) {
            String key = new Entry(each, caller).key(figure);
            if (!each.equals(IDIOM) && figures.has(key) && figures.median(key) > most) {
                most = figures.median(key);
                cell = most == 0 ? "0" : format("%.2f", key) + " in " + each.name();
            }
        }
        return cell;
    }

    boolean hasChart() {
        return CHARTED.stream().allMatch(each -> figures.has(new Entry(each, C).key("ns")));
    }

    String chart() {
        List<Chart.Group> groups = new ArrayList<>();
        for (Case each : CHARTED) {
            List<Chart.Bar> bars = Stream.of(Caller.RINGS, Caller.DIRECT, C, Caller.CLASSIC, Caller.JNI, Caller.DISNI)
                    .map(caller -> new Entry(each, caller))
                    .filter(entry -> figures.has(entry.key("ns")))
                    .map(entry -> new Chart.Bar(
                            entry.caller().label,
                            figures.median(entry.key("ns")),
                            entry.caller().isVerbs4j()))
                    .toList();
            groups.add(new Chart.Group(each.length(), bars));
        }
        return Chart.of(groups);
    }
}
