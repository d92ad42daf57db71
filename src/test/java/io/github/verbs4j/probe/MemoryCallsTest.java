package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.internal.abi.Abi;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.DeviceMemory;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.Prefetch;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.WindowType;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Regions and windows, against driver/memory.c. */
class MemoryCallsTest extends RecordedTest {
    @BeforeEach
    void openDevice() {
        open();
    }

    @Test
    void registrationFlags() {
        MemorySegment range = memory.asSlice(8, 100);
        pd.register(range, Access.REMOTE_READ, Access.RELAXED_ORDERING).close();
        pd.register(range, Access.ON_DEMAND, Access.HUGE_PAGES).close();
        pd.register(range, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC).close();
        assertSameAsC();
    }

    @Test
    void theComparisonNoticesOneWrongFlag() {
        MemorySegment range = memory.asSlice(8, 100);
        pd.register(range, Access.REMOTE_READ).close();
        pd.register(range, Access.ON_DEMAND, Access.HUGE_PAGES).close();
        pd.register(range, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC).close();
        assertThatThrownBy(() -> assertSameAsC("registrationFlags"))
                .isInstanceOf(AssertionError.class)
                .hasMessageContaining("access=0x100004");
    }

    @Test
    void chosenIova() {
        try (MemoryRegion chosen = pd.registerAt(0xFFFF000000000008L, memory.asSlice(8, 100), Access.LOCAL_WRITE)) {
            receiveInto(chosen);
        }
        assertSameAsC();
    }

    @Test
    void dmaBuf() {
        try (MemoryRegion buffer = pd.registerDmaBuf(
                77, 0x100000040L, 0x200000000L, 0x500000040L, Access.LOCAL_WRITE, Access.REMOTE_READ)) {
            saw("rkey", buffer.remote().key());
            receiveInto(buffer);
        }
        assertSameAsC();
    }

    @Test
    void nullRegion() {
        try (MemoryRegion sink = pd.allocateNullRegion()) {
            receiveInto(sink);
        }
        assertSameAsC();
    }

    @Test
    void prefetchAdvice() {
        try (MemoryRegion paged = pd.register(memory.asSlice(0, 8192), Access.LOCAL_WRITE, Access.ON_DEMAND)) {
            paged.prefetch(4096, 1000, Prefetch.FOR_READ);
            paged.prefetch(4096, 1000, Prefetch.FOR_WRITE);
            paged.prefetch(4096, 1000, Prefetch.PRESENT_ONLY);
        }
        assertSameAsC();
    }

    @Test
    void implicitRegion() {
        try (MemoryRegion all = pd.registerAddressSpaceUnsafe(Access.LOCAL_WRITE)) {
            all.prefetchAsync(memory.address() + 4096, 1000, Prefetch.FOR_WRITE);
            try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable())) {
                queuePair.post(new ReceiveRequest().into(all, memory.address() + 5, 10));
            }
            assertThat(all.access()).containsOnly(Access.LOCAL_WRITE, Access.ON_DEMAND);
            assertThat(fabric.pinnedBytes()).isEqualTo(Os.pageBytes());
            assertThatIllegalStateException().isThrownBy(all::segment);
            assertThatExceptionOfType(UnsupportedVerbException.class).isThrownBy(() -> all.changeMemory(memory));
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.registerAddressSpaceUnsafe(Access.HUGE_PAGES))
                .withMessageContaining("leave out HUGE_PAGES");
        assertSameAsC();
    }

    @Test
    void flushRights() {
        pd.register(memory.asSlice(0, 100), Access.FLUSH_GLOBAL).close();
        try (MemoryRegion durable = pd.register(memory.asSlice(0, 100), Access.FLUSH_PERSISTENT)) {
            saw("rkey", durable.remote().key());
        }
        assertSameAsC();
    }

    @Test
    void deviceMemory() throws IOException {
        Path descriptor;
        try (DeviceMemory onBoard = context.allocateDeviceMemory(256)) {
            onBoard.write(12, QueuePairFixture.encodeText("on board"));
            long[] word = new long[1];
            onBoard.read(248, MemorySegment.ofArray(word));
            saw("word", word[0]);
            MemoryRegion part = pd.registerDeviceMemory(onBoard, 64, 128, Access.REMOTE_ATOMIC);
            saw("rkey", part.remote().key());
            receiveInto(part);
            int exported = onBoard.dmaBufDescriptor();
            assertThat(onBoard.dmaBufDescriptor()).isEqualTo(exported);
            descriptor = Path.of("/proc/self/fd/" + exported);
            assertThat(target(descriptor)).contains("recorder-dma-buf");
        }
        assertThat(target(descriptor)).doesNotContain("recorder-dma-buf");
        assertSameAsC();
    }

    /** Another thread may have been given a closed descriptor's number. */
    private static String target(Path descriptor) throws IOException {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (NoSuchFileException closed) {
            return "";
        }
    }

    @Test
    void misuseOfDeviceMemoryNeverReachesTheProvider() {
        DeviceMemory onBoard = context.allocateDeviceMemory(256);
        MemoryRegion part = pd.registerDeviceMemory(onBoard, 0, 256);
        ProtectionDomain foreign = fabric.open("recorder0").allocatePd();
        MemorySegment eight = memory.asSlice(0, 8);
        List<String> before = recorder.log();
        for (long offset : new long[] {-4, 252, 256, Long.MAX_VALUE - 3}) {
            assertThatIndexOutOfBoundsException()
                    .isThrownBy(() -> onBoard.write(offset, eight))
                    .withMessageContainingAll("8 bytes at offset " + offset, "256 bytes");
            assertThatIndexOutOfBoundsException().isThrownBy(() -> onBoard.read(offset, eight));
            assertThatIndexOutOfBoundsException().isThrownBy(() -> pd.registerDeviceMemory(onBoard, offset, 8));
        }
        assertRefused("is 2, but must be a multiple of 4", () -> onBoard.write(2, eight));
        assertRefused("is 7, but must be a multiple of 4", () -> onBoard.read(0, eight.asSlice(1)));
        assertRefused("read-only", () -> onBoard.read(0, eight.asReadOnly()));
        assertRefused("at least 1", () -> context.allocateDeviceMemory(0));
        assertRefused("is 6, but must be a multiple of 4", () -> context.allocateDeviceMemory(6));
        assertRefused("allows at most 131072", () -> context.allocateDeviceMemory(131076));
        assertRefused("at least 1", () -> pd.registerDeviceMemory(onBoard, 0, 0));
        assertRefused("cannot have [WINDOW_BIND]", () -> pd.registerDeviceMemory(onBoard, 0, 8, Access.WINDOW_BIND));
        assertRefused("another context", () -> foreign.registerDeviceMemory(onBoard, 0, 8));
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> part.changeAccess(Access.REMOTE_READ));
        assertThat(recorder.log()).isEqualTo(before);
    }

    private static void assertRefused(String cause, ThrowingCallable misuse) {
        assertThatIllegalArgumentException().isThrownBy(misuse).withMessageContaining(cause);
    }

    @Test
    void reregistration() {
        region.changeAccess(Access.LOCAL_WRITE, Access.REMOTE_READ);
        saw("rkey", region.remote().key());
        region.changeMemory(memory.asSlice(8192, 300));
        receiveInto(region);
        try (ProtectionDomain other = context.allocatePd()) {
            region.changeProtectionDomain(other);
            saw("lkey", region.localKey());
        }
        assertSameAsC();
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, -2}) // IBV_REREG_MR_ERR_INPUT and _DONT_FORK_NEW
    void theOldRegionStandsAfterAnEarlyFailure(int code) {
        set("rereg_result", code);
        int key = region.localKey();
        Arena arena = Arena.ofShared();
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> region.changeMemory(arena.allocate(300)))
                .withMessageContainingAll("ibv_rereg_mr", "EINVAL");
        arena.close();
        assertThat(region.length()).isEqualTo(4096);
        assertThat(region.localKey()).isEqualTo(key);
        receiveInto(region);
        assertThat(recorder.log()).anyMatch(line -> line.startsWith("post_recv") && line.contains("(memory+5 10 "));
    }

    @Test
    void theNewRegionStandsWhenOnlyForkBookkeepingFailed() {
        set("rereg_result", Abi.IBV_REREG_MR_ERR_DO_FORK_OLD());
        int key = region.localKey();
        region.changeMemory(memory.asSlice(8192, 300));
        assertThat(region.length()).isEqualTo(300);
        assertThat(region.localKey()).isNotEqualTo(key);
    }

    @ParameterizedTest
    @ValueSource(ints = {-4, -5}) // IBV_REREG_MR_ERR_CMD and _CMD_AND_DO_FORK_NEW
    void aFailedCommandDeregistersTheRegion(int code) {
        set("rereg_result", code);
        Arena arena = Arena.ofShared();
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> region.changeMemory(arena.allocate(300)))
                .withMessageContaining("has been closed");
        arena.close();
        assertThat(region.isOpen()).isFalse();
        assertThat(recorder.functions()).endsWith("ibv_rereg_mr", "ibv_dereg_mr");
    }

    @Test
    void aProviderWithoutReregistrationLeavesTheRegionAlone() {
        set("rereg_result", Abi.IBV_REREG_MR_ERR_CMD());
        set("rereg_errno", Errno.EOPNOTSUPP.code());
        assertThatExceptionOfType(UnsupportedVerbException.class)
                .isThrownBy(() -> region.changeAccess(Access.REMOTE_READ));
        assertThat(region.isOpen()).isTrue();
        assertThat(region.access()).containsOnly(Access.LOCAL_WRITE, Access.WINDOW_BIND);
    }

    @Test
    void type1Window() {
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable());
                MemoryWindow window = pd.allocateWindow(WindowType.TYPE_1)) {
            queuePair.post(new SendRequest().id(9).fence(true).bind(window, region, 64, 128, Access.REMOTE_WRITE));
            saw("rkey", window.remote().key());
        }
        assertSameAsC();
    }

    @Test
    void type2Window() {
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable());
                MemoryWindow window = pd.allocateWindow(WindowType.TYPE_2)) {
            queuePair.post(new SendRequest().id(1).bind(window, region, 64, 128, Access.REMOTE_READ));
            saw("rkey", window.remote().key());
            queuePair.post(new SendRequest().id(2).invalidate(window));
        }
        assertSameAsC();
    }

    /** Shows which address and key the binding uses for a region. */
    private void receiveInto(MemoryRegion target) {
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable())) {
            queuePair.post(new ReceiveRequest().into(target, 5, 10));
        }
    }
}
