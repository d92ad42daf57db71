package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.NO_COPY;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.io.TempDirFactory;

class MappedFileTest extends ContractTest {
    private static final int OFFSET = 5000;

    private QueuePairFixture side;
    private Path file;

    /** Since Linux 6.5 a device may write only to files that have no disk behind them. */
    static final class InMemory implements TempDirFactory {
        @Override
        public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext test) throws IOException {
            Path shared = Path.of("/dev/shm");
            return Files.isDirectory(shared)
                    ? Files.createTempDirectory(shared, "verbs4j")
                    : Files.createTempDirectory("verbs4j");
        }
    }

    @BeforeEach
    void connectAndWriteTheFile(@TempDir(factory = InMemory.class) Path folder) throws IOException {
        side = new QueuePairFixture(PairFixture.getLoopbackContext(fabric)).createLoopback(QueuePairSpec.reliable());
        file = Files.writeString(folder.resolve("data"), ".".repeat(OFFSET) + "before");
    }

    private String read(MemoryRegion region) throws InterruptedException {
        side.postAndWait(new SendRequest().read(region.remote(), 0).into(side.memory, 0, region.length()))
                .orThrow();
        return side.readText(0, region.length());
    }

    private void change(String text) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.write(ByteBuffer.wrap(text.getBytes(UTF_8)), OFFSET);
        }
    }

    private boolean isMapped() {
        try {
            return Files.readString(Path.of("/proc/self/maps")).contains(file.toString());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void aPeerSeesChangesToARegisteredFile() throws Exception {
        MemoryRegion region = side.pd.registerFile(file, OFFSET, 6, REMOTE_READ, NO_COPY);
        assertThat(read(region)).isEqualTo("before");
        change("after!");

        assertThat(read(region)).isEqualTo("after!");
        assertThat(QueuePairFixture.readText(region.segment())).isEqualTo("after!");
        assertThat(region.isCopy()).isFalse();
        assertThat(region.access()).containsExactly(REMOTE_READ);
    }

    @Test
    void nobodyCanWriteToAFileThatWasRegisteredForReading() throws Exception {
        MemoryRegion region = side.pd.registerFile(file, OFFSET, 6, REMOTE_READ);
        assertThat(region.segment().isReadOnly()).isTrue();
        assertThatIllegalArgumentException().isThrownBy(() -> region.changeAccess(REMOTE_WRITE));
        side.assertRejected(
                side.prepareSend(0, "after!").write(region.remote(), 0), CompletionStatus.REMOTE_ACCESS_ERROR);
        assertThat(Files.readString(file)).endsWith("before");
    }

    @Test
    void aPeersWriteReachesTheFile() throws Exception {
        try (MemoryRegion region = side.pd.registerFile(file, OFFSET, 6, REMOTE_WRITE)) {
            side.writeAndWait(side.prepareSend(0, "after!").write(region.remote(), 0));
        }
        assertThat(Files.readString(file)).hasSize(OFFSET + 6).endsWith(".after!");
    }

    @Test
    void theRegionOwnsTheMappingAndNeedsNoThread() throws Exception {
        Set<Thread> before = pinThreads();
        MemoryRegion region = side.pd.registerFile(file, OFFSET, 6, REMOTE_READ);
        MemorySegment slice = region.segment().asSlice(1);
        MemoryRegion second = side.pd.register(slice, REMOTE_READ);
        assertThat(pinThreads()).isSubsetOf(before);

        region.close();
        assertThatIllegalStateException().isThrownBy(() -> slice.get(JAVA_BYTE, 0));
        assertThat(read(second)).isEqualTo("efore");
        assertThat(isMapped()).isTrue();
        second.close();
        assertThat(isMapped()).isFalse();
    }

    private static Set<Thread> pinThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("verbs4j-arena-pin"))
                .collect(Collectors.toSet());
    }

    @Test
    void aDroppedRegionIsUnmapped() throws Exception {
        side.pd.registerFile(file, 0, 1);
        assertThat(isMapped()).isTrue();
        Await.collectGarbageUntil("the file is unmapped", () -> !isMapped());
    }

    /** Which of the two happens depends on the kernel. */
    @Test
    void aReadOnlyMappingIsACopyExactlyWhenThePeerMissesChanges() throws Exception {
        try (FileChannel channel = FileChannel.open(file)) {
            MemorySegment mapped = channel.map(FileChannel.MapMode.READ_ONLY, OFFSET, 6, Arena.ofAuto());
            MemoryRegion region = side.pd.register(mapped, REMOTE_READ);
            change("after!");
            assertThat(read(region)).isEqualTo(region.isCopy() ? "before" : "after!");
            if (region.isCopy()) {
                assertThatExceptionOfType(VerbsException.class)
                        .isThrownBy(() -> side.pd.register(mapped, REMOTE_READ, NO_COPY))
                        .withMessageContainingAll("NO_COPY", "registerFile");
            } else {
                assertThat(read(side.pd.register(mapped, REMOTE_READ, NO_COPY))).isEqualTo("after!");
            }
        }
    }

    @Test
    void badFilesAndRangesAreRefusedAndTheFileKeepsItsSize() {
        assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> side.pd.registerFile(file, OFFSET, 7, REMOTE_WRITE))
                .withMessageContainingAll("7 bytes at offset 5000", "5006 bytes of " + file);
        assertThatIndexOutOfBoundsException().isThrownBy(() -> side.pd.registerFile(file, -1, 1));
        assertThatIllegalArgumentException().isThrownBy(() -> side.pd.registerFile(file, 0, 0));
        assertThatExceptionOfType(NoSuchFileException.class)
                .isThrownBy(() -> side.pd.registerFile(file.resolveSibling("absent"), 0, 1, REMOTE_WRITE));
        assertThatExceptionOfType(FileSystemException.class)
                .isThrownBy(() -> side.pd.registerFile(file.resolveSibling(""), 0, 1))
                .withMessageContaining("regular file");
        assertThat(file).hasSize(OFFSET + 6);
        assertThat(isMapped()).isFalse();
    }
}
