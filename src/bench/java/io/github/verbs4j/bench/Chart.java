package io.github.verbs4j.bench;

import java.util.List;
import java.util.Locale;

/** Draws the headline figures as bars, in SVG. */
final class Chart {
    /** @param ours whether it is verbs4j's, which stands out */
    record Bar(String label, double nanos, boolean ours) {}

    /** The times of a write in lists of one length. */
    record Group(int length, List<Bar> bars) {}

    private static final int LEFT = 150;
    private static final int WIDEST = 420;
    private static final int ROW = 24;

    private final StringBuilder body = new StringBuilder();
    private int y;

    private Chart() {}

    static String of(List<Group> groups) {
        double scale = WIDEST
                / groups.stream()
                        .flatMap(group -> group.bars.stream())
                        .mapToDouble(Bar::nanos)
                        .max()
                        .orElseThrow();
        Chart chart = new Chart();
        for (Group group : groups) {
            chart.heading((group.length == 1 ? "One at a time" : "Lists of " + group.length)
                    + ": ns per write, posted and polled, on libmlx5 with a modelled card");
            group.bars.forEach(bar -> chart.bar(bar, scale));
        }
        return """
                <svg xmlns="http://www.w3.org/2000/svg" width="640" height="%d" font-family="sans-serif" font-size="13">
                <rect width="100%%" height="100%%" fill="white"/>
                %s</svg>
                """.formatted(chart.y + ROW, chart.body);
    }

    private void heading(String text) {
        y += ROW + 8;
        body.append("<text x=\"10\" y=\"" + y + "\" font-weight=\"bold\">" + text + "</text>\n");
    }

    private void bar(Bar bar, double scale) {
        y += ROW;
        long width = Math.round(bar.nanos * scale);
        body.append(String.format(
                Locale.ROOT,
                """
                <text x="%d" y="%d" text-anchor="end">%s</text>
                <rect x="%d" y="%d" width="%d" height="16" fill="%s"/>
                <text x="%d" y="%d">%.1f</text>
                """,
                LEFT - 8,
                y,
                bar.label,
                LEFT,
                y - 13,
                width,
                bar.ours ? "#0969da" : "#8c959f",
                LEFT + width + 6,
                y,
                bar.nanos));
    }
}
