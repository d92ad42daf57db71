package io.github.verbs4j.probe;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** The recording provider and its C driver, compiled once for a whole run. */
final class RecorderBuild implements AutoCloseable {
    private static final Path SOURCES = Path.of("src/test/c").toAbsolutePath();

    final Path library;

    /** Without the functions that came after rdma-core 28. */
    final Path oldLibrary;

    final Path driver;

    private final Path folder;

    private RecorderBuild(Gcc gcc) throws IOException {
        folder = Files.createTempDirectory("verbs4j-recorder");
        library = folder.resolve("librecorder.so");
        oldLibrary = folder.resolve("librecorder-old.so");
        driver = folder.resolve("driver");
        try {
            Path common = folder.resolve("common.o");
            Path recent = SOURCES.resolve("provider/recent.c");
            gcc.run(Stream.concat(
                            Stream.of("-fPIC", "-r", "-o", common),
                            sources("provider").filter(file -> !file.equals(recent)))
                    .toArray());
            // Symbolic, so that its calls stay inside it where the real libibverbs is loaded too.
            gcc.run("-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", library, common, recent);
            gcc.run("-shared", "-Wl,-Bsymbolic", "-o", oldLibrary, common);
            gcc.run(Stream.concat(sources("driver"), Stream.of(library, "-rdynamic", "-ldl", "-o", driver))
                    .toArray());
        } catch (AssertionError notCompiled) {
            close();
            throw notCompiled;
        }
    }

    private static Stream<Path> sources(String part) throws IOException {
        return list(SOURCES.resolve(part)).stream()
                .filter(file -> file.toString().endsWith(".c"));
    }

    private static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.sorted().toList();
        }
    }

    @Override
    public void close() throws IOException {
        for (Path file : list(folder)) {
            Files.delete(file);
        }
        Files.delete(folder);
    }

    /** Hands out the build, which JUnit closes at the end of the run. */
    static final class Resolver implements ParameterResolver {
        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == RecorderBuild.class;
        }

        @Override
        public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
            return context.getRoot()
                    .getStore(ExtensionContext.Namespace.GLOBAL)
                    .getOrComputeIfAbsent(RecorderBuild.class, _ -> {
                        try {
                            return new RecorderBuild(Gcc.newest());
                        } catch (IOException e) {
                            throw new UncheckedIOException(e);
                        }
                    });
        }
    }
}
