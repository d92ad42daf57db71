package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Memory whose behaviour only the software device makes certain, or that no other stack of CI can provide. */
class SoftwareMemoryTest extends FabricTest {
    private QueuePairFixture side;

    @BeforeEach
    void connectToItself() {
        side = new QueuePairFixture(fabric.open())
                .createQueuePair(QueuePairSpec.reliable().sendSges(2));
        side.qp.connect(side.qp.endpoint());
    }

    @Test
    void offsetsBeyondFourGibibytesWork() throws Exception {
        long far = (5L << 30) + 123;
        MemoryRegion region = side.pd.allocate(6L << 30, REMOTE_WRITE);
        side.postAndWait(side.prepareSend(0, "far")
                        .write(RemoteRegion.fromBytes(region.remote().toBytes()), far))
                .orThrow();
        side.postAndWait(new SendRequest().write(side.memory.remote(), 100).from(region, far, 3))
                .orThrow();

        assertThat(side.readText(100, 3)).isEqualTo("far");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new SendRequest().from(region))
                .withMessageContainingAll("" + (6L << 30), "" + (1L << 31));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.qp.post(new SendRequest().from(region, 0, 1L << 31)))
                .withMessageContaining("port's limit");
    }

    @Test
    void changedAccessRevokesTheOldKey() throws Exception {
        MemoryRegion region = side.pd.allocate(64, REMOTE_READ);
        RemoteRegion before = region.remote();
        region.changeAccess(REMOTE_WRITE);

        side.postAndWait(side.prepareSend(0, "now").write(region.remote(), 0)).orThrow();
        assertThat(region.segment().getString(0)).isEqualTo("now");
        assertThat(side.postAndWait(side.prepareSend(0, "old").write(before, 0)).status())
                .isEqualTo(CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    @Test
    void aRegionThatTheDeviceFailsToChangeIsClosed() throws Exception {
        MemoryWindow window = side.pd.allocateWindow(WindowType.TYPE_1);
        side.postAndWait(new SendRequest().bind(window, side.memory, 0, 64, REMOTE_READ))
                .orThrow();

        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> side.memory.changeAccess(REMOTE_READ))
                .withMessageContainingAll("EBUSY", "closed");
        assertThat(side.memory.isOpen()).isFalse();
        assertThat(countObjects("mr")).isZero();
    }

    @Test
    void aDescriptorsMemoryIsReachedByItsIova(@TempDir Path folder) throws Exception {
        Path file = Files.write(folder.resolve("buffer"), new byte[8192]);
        Files.write(file, "shared".getBytes(UTF_8), StandardOpenOption.APPEND);
        int fd = Os.openOrCreate(file);
        MemoryRegion region = side.pd.registerDmaBuf(fd, 8192, 6, 0x10000, REMOTE_READ);
        Os.LIBC.close(fd);

        side.postAndWait(new SendRequest().read(region.remote(), 0).into(side.memory, 0, 6))
                .orThrow();
        assertThat(region.remote().address()).isEqualTo(0x10000);
        assertThat(side.readText(0, 6)).isEqualTo("shared");
    }
}
