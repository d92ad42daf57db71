package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.NO_COPY;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What follows when the device refuses memory. An injected EFAULT stands for a kernel that cannot pin a mapping. */
class RefusedRegistrationTest extends FabricTest {
    private ProtectionDomain pd;
    private Path file;

    @BeforeEach
    void writeTheFile(@TempDir Path folder) throws IOException {
        pd = fabric.open().allocatePd();
        file = Files.writeString(folder.resolve("data"), "..before");
    }

    private void refuseToPin(int times) {
        for (int nth = 1; nth <= times; nth++) {
            fabric.faults().failCall("ibv_reg_mr", nth, "EFAULT");
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {64, 1L << 32})
    void anInjectedShortageDoesNotBlameTheLockedMemoryLimit(long bytes) {
        fabric.faults().failCall("ibv_reg_mr", 1, "ENOMEM");
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> pd.allocate(bytes))
                .withMessageContaining("ENOMEM")
                .withMessageNotContainingAny("ulimit", "locked");
    }

    @Test
    void aWritableMappingStandsInForAReadOnlyOne() throws IOException {
        refuseToPin(1);
        MemoryRegion region = pd.registerFile(file, 2, 6, REMOTE_READ, NO_COPY);
        Files.writeString(file, "..after!", StandardOpenOption.WRITE);

        assertThat(QueuePairFixture.readText(region.segment())).isEqualTo("after!");
        assertThat(region.segment().isReadOnly()).isTrue();
        assertThat(region.isCopy()).isFalse();
    }

    @Test
    void aCopyComesLastAndOutlivesTheFilesBytes() throws IOException {
        refuseToPin(2);
        MemoryRegion region = pd.registerFile(file, 2, 6, REMOTE_READ);
        Files.writeString(file, "");

        assertThat(QueuePairFixture.readText(region.segment())).isEqualTo("before");
        assertThat(region.segment().isReadOnly()).isTrue();
        assertThat(region.isCopy()).isTrue();
        assertThat(region.toString()).contains("a copy");

        region.changeMemory(Arena.ofAuto().allocate(8));
        assertThat(region.isCopy()).isFalse();
    }

    @Test
    void aForbiddenCopyLeavesNothingMapped() throws IOException {
        refuseToPin(2);
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> pd.registerFile(file, 2, 6, REMOTE_READ, NO_COPY))
                .withMessageContainingAll("EFAULT", "NO_COPY", file.toString());
        refuseToPin(1);
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> pd.registerFile(file, 2, 6, REMOTE_WRITE))
                .withMessageContaining("tmpfs");
        assertThat(Path.of("/proc/self/maps")).content().doesNotContain(file.toString());
    }

    @Test
    void theCallersOwnMappingIsCopiedUnlessThatIsForbiddenOrItsBytesAreGone() throws IOException {
        try (FileChannel channel = FileChannel.open(file);
                Arena arena = Arena.ofShared()) {
            MemorySegment mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, 8, arena);
            refuseToPin(1);
            try (MemoryRegion region = pd.register(mapped)) {
                assertThat(region.isCopy()).isTrue();
            }
            refuseToPin(1);
            assertThatExceptionOfType(VerbsException.class)
                    .isThrownBy(() -> pd.register(mapped, NO_COPY))
                    .withMessageContaining("NO_COPY");

            Files.writeString(file, "");
            refuseToPin(1);
            assertThatExceptionOfType(VerbsException.class)
                    .isThrownBy(() -> pd.register(mapped))
                    .withMessageContaining("truncated");
        }
    }
}
