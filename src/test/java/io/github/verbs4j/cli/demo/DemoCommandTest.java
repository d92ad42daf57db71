package io.github.verbs4j.cli.demo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cli.Main;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DemoCommandTest extends ContractTest {
    private static final int CHUNK = DemoClient.CHUNK_BYTES;

    @TempDir
    Path folder;

    @BeforeEach
    void needRcOrSrd() {
        if (!Capability.SRD.isPresent()) {
            Capability.RC.assume();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK + 17})
    void printsTheDigestOfTheFile(int size) throws Exception {
        Path file = randomFile(size);

        assertThat(Invocation.start("demo", file).awaitSuccess())
                .containsSubsequence(
                        "device: ",
                        "server received: hello from the client",
                        "client received: hello from the server",
                        "moved " + size + " byte",
                        "SHA-256: " + sha256(file))
                .doesNotContain("\r");
    }

    @Test
    void movesItsOwnCodeByDefault() throws Exception {
        assertThat(InputFile.runningJar()).isNotEmptyFile();
        assertThat(Invocation.start("demo").awaitSuccess()).contains("SHA-256: " + sha256(InputFile.runningJar()));
    }

    @Test
    @Needs(Capability.RC)
    void connectsByHandOnlyWhereItMust() {
        assertThat(Invocation.start("demo").awaitSuccess().contains("connecting by hand"))
                .isEqualTo(!Capability.CONNECTION_MANAGER.isPresent());
    }

    @Test
    void readsAPipe() throws Exception {
        Tools.requireProgram("mkfifo");
        Path file = randomFile(CHUNK + 100);
        Path pipe = folder.resolve("pipe");
        ChildProcess.run("mkfifo", pipe.toString());
        BackgroundTask<Path> writer = BackgroundTask.call(() -> Files.write(pipe, Files.readAllBytes(file)));

        assertThat(Invocation.start("demo", pipe).awaitSuccess()).contains("SHA-256: " + sha256(file));
        writer.join();
    }

    @Test
    void showsProgressOnATerminalAndErasesIt() throws Exception {
        assertThat(Invocation.onTerminal("demo", randomFile(2 * CHUNK)).awaitSuccess())
                .contains("MiB (50%)\r", " \rmoved ");
    }

    @Test
    void aMissingFileGetsOneLine() {
        assertThat(Invocation.start("demo", folder.resolve("absent")).awaitFailure(Main.FAILED))
                .contains("absent\": no such file");
    }

    @Test
    void aDirectoryGetsOneLine() {
        assertThat(Invocation.start("demo", folder).awaitFailure(Main.FAILED))
                .contains(folder + "\": it is a directory");
    }

    @Test
    void anUnreadableFileGetsOneLine() throws Exception {
        Path file = Files.setPosixFilePermissions(randomFile(1), Set.of());
        assumeFalse(Files.isReadable(file), "this user can read any file");

        assertThat(Invocation.start("demo", file).awaitFailure(Main.FAILED)).contains("permission denied");
    }

    private Path randomFile(int size) throws IOException {
        byte[] bytes = new byte[size];
        new SplittableRandom(size).nextBytes(bytes);
        return Files.write(folder.resolve("file"), bytes);
    }

    private static String sha256(Path file) throws Exception {
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(Files.readAllBytes(file)));
    }
}
