package io.github.verbs4j.mlx5;

import io.github.verbs4j.probe.Gcc;
import java.nio.file.Path;

/** The C programs that test the models. */
final class ModelChecks {
    private static final Path SOURCES = Path.of("src/test/c/model/checks");

    private ModelChecks() {}

    /** Returns the program's path. */
    static String compile(String source, Path folder) {
        Path program = folder.resolve("check");
        Path fixture = SOURCES.resolve("fixture.c");
        Gcc.host().run("-o", program, SOURCES.resolve(source), fixture, "-libverbs", "-lmlx5", "-lefa");
        return program.toString();
    }
}
