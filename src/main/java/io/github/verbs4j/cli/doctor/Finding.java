package io.github.verbs4j.cli.doctor;

import io.github.verbs4j.cli.common.Text;
import java.io.PrintWriter;
import java.util.List;

/** One line of the doctor's report. A warning or failure has a remedy, which may take several lines. */
record Finding(Level level, String subject, String detail, List<String> remedy) {
    enum Level {
        OK,
        WARNING,
        FAILED
    }

    static Finding ok(String subject, String detail) {
        return new Finding(Level.OK, subject, detail, List.of());
    }

    static Finding warning(String subject, String detail, String... remedy) {
        return new Finding(Level.WARNING, subject, detail, List.of(remedy));
    }

    static Finding failure(String subject, String detail, String... remedy) {
        return new Finding(Level.FAILED, subject, detail, List.of(remedy));
    }

    Finding asWarning() {
        return level == Level.FAILED ? new Finding(Level.WARNING, subject, detail, remedy) : this;
    }

    void print(PrintWriter out) {
        out.printf("%-8s%s%n", level == Level.OK ? "ok" : level, Text.printable(subject + ": " + detail));
        remedy.forEach(line -> out.printf("%-10s%s%n", "", Text.printable(line)));
    }
}
