package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.Random;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Small regions share mappings, and nothing else. */
class SmallRegionsTest extends ContractTest {
    @Test
    void closingEveryOtherRegionAddsNoMappings() throws IOException {
        closeEveryOther(fabric, 512);
    }

    /** In a JVM of its own, because fork support must precede every registration of the process. */
    @Test
    @Needs(Capability.KERNEL_DRIVER)
    void forkSupportAddsNoMappingsEither() {
        try (ChildProcess child = ChildProcess.startMain(List.of(), SmallRegionsTest.class)) {
            child.awaitSuccess();
        }
    }

    public static void main(String[] arguments) throws IOException {
        try (Fabric fabric = TestFabric.open()) {
            fabric.enableForkSupport();
            closeEveryOther(fabric, 512);
        }
    }

    static void closeEveryOther(Fabric fabric, int count) throws IOException {
        ProtectionDomain pd = fabric.open().allocatePd();
        List<MemoryRegion> kept = new ArrayList<>();
        List<MemoryRegion> closed = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            (i % 2 == 0 ? kept : closed).add(pd.allocate(64));
        }
        Collections.shuffle(closed, new Random(1));
        closed.forEach(MemoryRegion::close);

        assertThat(mappingsBeneath(kept)).isBetween(1L, count / 16L);
        assertThat(fabric.pinnedBytes()).isEqualTo(kept.size() * Os.pageBytes());
    }

    private static long mappingsBeneath(List<MemoryRegion> regions) throws IOException {
        NavigableSet<Long> addresses = new TreeSet<>();
        regions.forEach(region -> addresses.add(region.segment().address()));
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .map(line -> line.split("[- ]", 3))
                .filter(range -> {
                    Long first = addresses.ceiling(Long.parseUnsignedLong(range[0], 16));
                    return first != null && first < Long.parseUnsignedLong(range[1], 16);
                })
                .count();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4096, 4097, 100_000, 1 << 20})
    void reusedMemoryIsZeroAndItsNeighbourIsUntouched(int bytes) {
        ProtectionDomain pd = fabric.open().allocatePd();
        MemorySegment neighbour = pd.allocate(bytes).segment().fill((byte) 7);
        for (int i = 0; i < 3; i++) {
            try (MemoryRegion region = pd.allocate(bytes)) {
                assertThat(region.segment().address() % Os.pageBytes()).isZero();
                assertThat(region.segment().mismatch(MemorySegment.ofArray(new byte[bytes])))
                        .isEqualTo(-1);
                region.segment().fill((byte) -1);
            }
        }
        assertThat(neighbour.mismatch(MemorySegment.ofArray(new byte[bytes]).fill((byte) 7)))
                .isEqualTo(-1);
    }

    @Test
    void memoryThatASecondRegionCoversIsNotHandedOutAgain() {
        ProtectionDomain pd = fabric.open().allocatePd();
        MemoryRegion first = pd.allocate(64);
        long address = first.segment().address();
        pd.register(first.segment());
        first.close();
        for (int i = 0; i < 128; i++) {
            assertThat(pd.allocate(64).segment().address()).isNotEqualTo(address);
        }
    }

    @Test
    void aKeyDoesNotReachTheNextRegion() throws Exception {
        QueuePairFixture side =
                new QueuePairFixture(PairFixture.getLoopbackContext(fabric)).createLoopback(QueuePairSpec.reliable());
        RemoteRegion lent = side.pd.allocate(4096, REMOTE_WRITE).remote();
        MemoryRegion next = side.pd.allocate(4096, REMOTE_WRITE);

        side.assertRejected(
                side.prepareSend(0, "x").write(new RemoteRegion(next.remote().address(), 1, lent.key()), 0),
                CompletionStatus.REMOTE_ACCESS_ERROR);
        assertThat(next.segment().get(JAVA_BYTE, 0)).isZero();
    }
}
