package io.github.verbs4j.cli.common;

import io.github.verbs4j.internal.util.Deadline;
import java.io.PrintWriter;
import java.time.Duration;

/** A line that is redrawn during a transfer and erased after it. It stays silent unless there is a terminal. */
public final class ProgressLine implements AutoCloseable {
    private static final Duration REDRAW_INTERVAL = Duration.ofMillis(100);

    private final PrintWriter out;
    private final boolean terminal;
    private Deadline nextRedraw = Deadline.after(Duration.ZERO);
    private int width;

    public ProgressLine(PrintWriter out, boolean terminal) {
        this.out = out;
        this.terminal = terminal;
    }

    public void show(String line) {
        if (!terminal || !nextRedraw.hasExpired()) {
            return;
        }
        nextRedraw = Deadline.after(REDRAW_INTERVAL);
        width = Math.max(width, line.length());
        out.print("\r" + line + " ".repeat(width - line.length()));
        out.flush();
    }

    @Override
    public void close() {
        erase();
    }

    public void erase() {
        if (width > 0) {
            out.print("\r" + " ".repeat(width) + "\r");
            out.flush();
            width = 0;
        }
    }
}
