package io.github.verbs4j.races;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.probe.Gcc;
import io.github.verbs4j.testing.ChildProcess;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The races on the critical, biased path, in JVMs of their own. */
@Tag("long")
class TrapDeviceTest {
    private static final Path RESOURCES = Path.of("src/test/resources/races");

    @TempDir
    static Path folder;

    private static Path library;

    @BeforeAll
    static void build() throws IOException {
        // verbs4j knows a provider by its library's name, so this one is called as mlx5 would be.
        library = folder.resolve("libmlx5-trap.so");
        Gcc.host().run("-O2", "-shared", "-fPIC", "-o", library, "src/test/c/trap_device.c");
        Path guard = Files.copy(RESOURCES.resolve("FlagOnlyGuard.txt"), folder.resolve("QueueGuard.java"));
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(
                                null,
                                null,
                                null,
                                "-proc:none",
                                "-cp",
                                classPath(),
                                guard.toString(),
                                "-d",
                                folder.toString()))
                .isZero();
    }

    @Test
    void noRaceReachesADestroyedObject() {
        try (ChildProcess child = start(classPath(), "2000")) {
            assertThat(child.awaitSuccess()).contains("No crash").doesNotContain("ERROR");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "SEND_AGAINST_QP, (?s)SIGSEGV.*libmlx5-trap",
        "POLL_AGAINST_CQ, (?s)SIGSEGV.*(libmlx5-trap|pthread_mutex)",
        "DATAGRAM_AGAINST_AH, (?s)SIGSEGV.*libmlx5-trap",
        "HAND_OVER, two threads are inside one queue|completed twice"
    })
    void withoutTheGuardTheProcessDies(Race race, String expectedOutput) {
        try (ChildProcess child = start(folder + File.pathSeparator + classPath(), "1000000", race.name())) {
            assertThat(child.awaitExit()).isNotZero();
            assertThat(child.readOutput()).containsPattern(expectedOutput);
        }
    }

    private static ChildProcess start(String classPath, String... arguments) {
        return ChildProcess.startJava(Stream.concat(
                        Stream.of(
                                "@" + RESOURCES.resolve("jvm.options"),
                                "-XX:ErrorFile=" + folder.resolve("crash-%p.log"),
                                "-cp",
                                classPath,
                                TrapRaces.class.getName(),
                                library.toString()),
                        Stream.of(arguments))
                .toArray(String[]::new));
    }

    private static String classPath() {
        return System.getProperty("java.class.path");
    }
}
