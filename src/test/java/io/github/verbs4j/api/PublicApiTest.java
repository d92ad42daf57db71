package io.github.verbs4j.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Compares the exported API and the commands' options with their snapshot in api.txt. */
class PublicApiTest {
    private static final Path SNAPSHOT = Path.of("api.txt");

    @Test
    void apiMatchesSnapshot() throws Exception {
        List<String> actual = List.copyOf(Signatures.current());
        Files.write(Files.createDirectories(Path.of("target")).resolve(SNAPSHOT), actual);
        List<String> expected = Files.readAllLines(SNAPSHOT);

        assertThat(expected.stream().filter(line -> !actual.contains(line)))
                .as("removed signatures; if deliberate, add the upgrade step to CHANGELOG.md"
                        + " and copy target/api.txt over api.txt")
                .isEmpty();
        assertThat(actual.stream().filter(line -> !expected.contains(line)))
                .as("added signatures; if deliberate, copy target/api.txt over api.txt")
                .isEmpty();
    }
}
