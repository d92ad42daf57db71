package io.github.verbs4j.generator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The second stage needs no jextract, so every build checks that its committed output is current and unedited. */
class CallGeneratorTest {
    private static final Path HEADER = Path.of("jextract/verbs4j.h");
    private static final Path GENERATED = Path.of("jextract/generated");

    @TempDir
    Path folder;

    @Test
    void theCommittedCallsAreWhatTheDeclarationsGive() throws IOException {
        Map<String, String> sources = CallGenerator.sources(HEADER, GENERATED);
        try (Stream<Path> files = Files.list(GENERATED.resolve("io/github/verbs4j/internal/calls"))) {
            assertThat(files)
                    .as("run jextract/generate")
                    .hasSize(sources.size())
                    .allSatisfy(file -> assertThat(file)
                            .hasContent(sources.get(file.getFileName().toString())));
        }
    }

    @Test
    void aDeclarationOfAnotherFormIsRefused() throws IOException {
        Path header = Files.writeString(folder.resolve("wrong.h"), "CALL(libibverbs) int ibv_fork_init(void);");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> CallGenerator.sources(header, GENERATED))
                .withMessageContainingAll("ibv_fork_init", "CALL(HOME, FAILURE)");
    }

    @Test
    void anUnknownKindOfFailureIsRefused() throws IOException {
        Path header =
                Files.writeString(folder.resolve("wrong.h"), "CALL(libibverbs, ERRNO) int (*ibv_fork_init_fn)(void);");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> CallGenerator.sources(header, GENERATED))
                .withMessageContainingAll("ibv_fork_init", "ERRNO");
    }
}
