package io.github.verbs4j.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Needs(Capability.CONNECTION_MANAGER)
class BlockServerTest extends ContractTest {
    /** More blocks than the client has buffers, and a short one at the end. */
    private static final int BYTES = 20 * (64 << 10) + 123;

    private Path original;
    private Path copy;

    @BeforeEach
    void writeTheFile(@TempDir Path folder) throws IOException {
        byte[] bytes = new byte[BYTES];
        new Random(1).nextBytes(bytes);
        original = Files.write(folder.resolve("original"), bytes);
        copy = folder.resolve("copy");
    }

    private static Example start(Fabric fabric, String role, int port, Path file) {
        return new Example(
                "BlockServer", fabric, role, TestFabric.getIpv4Address().getHostAddress(), "" + port, file.toString());
    }

    private void fetchFrom(int port) throws Exception {
        assertThat(start(fabric, "client", port, copy).awaitOutput()).isEqualTo("saved " + BYTES + " bytes\n");
        assertThat(Files.mismatch(original, copy)).isEqualTo(-1);
    }

    @Test
    void theClientSavesEveryByte() throws Exception {
        Example server = start(fabric, "server", 0, original);
        fetchFrom(server.awaitPort());
        assertThat(server.awaitOutput()).endsWith("\nserved 21 blocks\n");
    }

    @Test
    @Tag("long")
    void theServerCanBeAnotherProcess() throws Exception {
        try (ChildProcess server = ChildProcess.startMain(List.of(), BlockServerTest.class, original.toString())) {
            fetchFrom(Integer.parseInt(server.awaitOutput("port (\\d+)\\.").group(1)));
            assertThat(server.awaitSuccess()).contains("served 21 blocks");
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (Fabric fabric = TestFabric.open()) {
            Example server = start(fabric, "server", 0, Path.of(arguments[0]));
            System.out.println("port " + server.awaitPort() + ".");
            System.out.print(server.awaitOutput());
        }
    }
}
