package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryTest extends ContractTest {
    private QueuePairFixture side;

    @BeforeEach
    void connectToItself() {
        side = new QueuePairFixture(PairFixture.getLoopbackContext(fabric))
                .createLoopback(QueuePairSpec.reliable().sendSges(2));
    }

    private String read(RemoteRegion remote, long offset, int length) throws InterruptedException {
        side.postAndWait(new SendRequest().read(remote, offset).into(side.memory, 1000, length))
                .orThrow();
        return side.readText(1000, length);
    }

    @Test
    void allocatedMemoryIsZeroedAndItsSlicesThrowAfterClose() {
        MemoryRegion region = side.pd.allocate(100, REMOTE_WRITE);
        MemorySegment slice = region.segment().asSlice(10, 10);
        ByteBuffer buffer = region.segment().asByteBuffer();
        assertThat(region.segment().toArray(JAVA_BYTE)).hasSize(100).containsOnly(0);
        assertThat(region.access()).containsExactlyInAnyOrder(LOCAL_WRITE, REMOTE_WRITE);

        region.close();

        assertThatIllegalStateException().isThrownBy(() -> slice.get(JAVA_BYTE, 0));
        assertThatIllegalStateException().isThrownBy(buffer::get);
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(region::segment);
    }

    @Test
    void aSharedArenaCannotBeClosedWhileAnyOfItIsRegistered() throws Exception {
        Arena arena = Arena.ofShared();
        MemoryRegion first = side.pd.register(arena.allocateFrom("one"), REMOTE_READ);
        MemoryRegion second = side.pd.register(arena.allocateFrom("two"), REMOTE_READ);
        first.close();

        assertThatIllegalStateException().isThrownBy(arena::close);
        assertThat(read(second.remote(), 0, 3)).isEqualTo("two");
        second.close();
        arena.close();
        assertThat(arena.scope().isAlive()).isFalse();
    }

    @Test
    void aDirectBufferStaysAliveWhileRegistered() throws Exception {
        MemoryRegion region = side.pd.register(
                MemorySegment.ofBuffer(ByteBuffer.allocateDirect(1 << 20).put(0, "direct".getBytes(UTF_8))),
                REMOTE_READ);
        GarbageCollection.collectAndWait();
        assertThat(read(region.remote(), 0, 6)).isEqualTo("direct");
    }

    @Test
    void aRegionInsideAnotherOutlivesItHarmlessly() throws Exception {
        MemoryRegion outer = side.pd.allocate(8192);
        MemoryRegion inner = side.pd.register(outer.segment().asSlice(4096), REMOTE_WRITE, REMOTE_READ);
        outer.close();

        side.writeAndWait(side.prepareSend(0, "still here").write(inner.remote(), 0));
        assertThat(read(inner.remote(), 0, 10)).isEqualTo("still here");
    }

    @Test
    void memoryThatCannotBeHeldIsRefusedWithTheRemedy() throws Exception {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.pd.register(MemorySegment.ofArray(new byte[64])))
                .withMessageContainingAll("heap segment of 64 bytes", "allocate()");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.pd.allocate(0))
                .withMessageContainingAll("is 0", "at least 1");
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> side.pd.allocate(1L << 60))
                .withMessageContainingAll("ENOMEM", "" + (1L << 60));
        MemorySegment confined;
        try (Arena arena = Arena.ofConfined()) {
            confined = arena.allocateFrom("confined");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> side.pd.register(confined))
                    .withMessageContaining("Arena.ofShared()");
            try (MemoryRegion region = side.pd.registerUnsafe(confined, REMOTE_READ)) {
                assertThat(read(region.remote(), 0, 8)).isEqualTo("confined");
            }
        }
        assertThatIllegalStateException()
                .isThrownBy(() -> side.pd.register(confined))
                .withMessageContaining("closed");
        assertThatIllegalStateException()
                .isThrownBy(() -> side.pd.allocate(8, LOCAL_WRITE).remote())
                .withMessageContaining("REMOTE_READ");
    }

    @Test
    void aReadOnlyMappedFileServesReadsAndRefusesWriteAccess(@TempDir Path folder) throws Exception {
        Path file = Files.writeString(folder.resolve("data"), "mapped bytes");
        try (FileChannel channel = FileChannel.open(file);
                Arena arena = Arena.ofShared()) {
            MemorySegment mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> side.pd.register(mapped, REMOTE_WRITE))
                    .withMessageContaining("read-only");
            try (MemoryRegion region = side.pd.register(mapped, REMOTE_READ)) {
                assertThat(read(region.remote(), 7, 5)).isEqualTo("bytes");
            }
        }
    }

    @Test
    @Needs(Capability.IOVA)
    void peersUseTheChosenIova() throws Exception {
        MemoryRegion allocated = side.pd.allocateAt(0, 8192, REMOTE_WRITE, REMOTE_READ);
        assertThat(allocated.remote().address()).isZero();
        side.writeAndWait(side.prepareSend(0, "at 5000")
                .write(new RemoteRegion(5000, 7, allocated.remote().key()), 0));
        assertThat(QueuePairFixture.readText(allocated.segment().asSlice(5000, 7)))
                .isEqualTo("at 5000");

        MemorySegment own = Arena.ofAuto().allocate(8192, 4096).asSlice(16);
        own.setString(0, "mine");
        MemoryRegion registered = side.pd.registerAt(0x7000_0010L, own, REMOTE_READ);
        assertThat(read(new RemoteRegion(0x7000_0010L, 4, registered.remote().key()), 0, 4))
                .isEqualTo("mine");
        side.writeAndWait(new SendRequest().write(allocated.remote(), 0).from(registered, 1, 3));
        assertThat(QueuePairFixture.readText(allocated.segment().asSlice(0, 3))).isEqualTo("ine");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.pd.registerAt(0x7000_0000L, own))
                .withMessageContaining("16 bytes into a page");
    }

    /** By default libmlx5 copies so small a message to the receive's address itself, taking an IOVA for a pointer. */
    @Test
    @Needs(Capability.IOVA)
    void aSmallSendArrivesInARegionWithAChosenIova() throws Exception {
        PairFixture pair = PairFixture.open(fabric);
        MemoryRegion inbox = pair.server().pd.allocateAt(0, 4096, Access.LOCAL_WRITE);
        pair.server().qp.post(new ReceiveRequest().into(inbox, 100, 8));
        pair.client().qp.post(pair.client().prepareSend(0, "small"));
        pair.server().takeCompletion().orThrow();
        assertThat(inbox.segment().getString(100)).isEqualTo("small");
    }

    @Test
    void relaxedOrderingIsAcceptedEverywhere() throws Exception {
        MemoryRegion region = side.pd.allocate(64, REMOTE_WRITE, Access.RELAXED_ORDERING);
        side.writeAndWait(side.prepareSend(0, "relaxed").write(region.remote(), 0));
        assertThat(region.segment().getString(0)).isEqualTo("relaxed");
    }

    @Test
    void aLackOfHugePagesSaysHowToFillThePool() {
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> side.pd.allocate(1L << 42, Access.HUGE_PAGES))
                .withMessageContaining("hugepages-2048kB/nr_hugepages");
    }

    @Test
    @Needs(Capability.DISPOSABLE_VM)
    void hugePagesComeFromTheKernelsPool() throws Exception {
        Path pool = Path.of("/sys/kernel/mm/hugepages/hugepages-2048kB");
        Files.writeString(pool.resolve("nr_hugepages"), "2");
        try (MemoryRegion region = side.pd.allocate(3 << 20, REMOTE_WRITE, Access.HUGE_PAGES)) {
            side.writeAndWait(side.prepareSend(0, "huge").write(region.remote(), 2 << 20));
            assertThat(region.segment().getString(2 << 20)).isEqualTo("huge");
            assertThat(Files.readString(pool.resolve("free_hugepages")).strip()).isEqualTo("0");
        }
        assertThat(Files.readString(pool.resolve("free_hugepages")).strip()).isEqualTo("2");
    }

    @Test
    void aDeviceThatCannotReregisterLeavesTheRegionWorking() throws Exception {
        MemoryRegion region = side.pd.allocate(64, REMOTE_READ);
        region.segment().setString(0, "kept");
        try {
            region.changeAccess(REMOTE_READ, REMOTE_WRITE);
            assertThat(region.access()).contains(REMOTE_WRITE);
        } catch (UnsupportedVerbException e) {
            assertThat(region.access()).containsExactly(REMOTE_READ);
        }
        assertThat(read(region.remote(), 0, 4)).isEqualTo("kept");
    }

    @Test
    @Needs(Capability.REREGISTRATION)
    void takingARightAwayRefusesThePeerThatHadIt() throws Exception {
        MemoryRegion region = side.pd.allocate(64, REMOTE_WRITE);
        RemoteRegion before = region.remote();
        side.writeAndWait(side.prepareSend(0, "old").write(before, 0));
        region.changeAccess(REMOTE_READ);

        assertThat(read(region.remote(), 0, 3)).isEqualTo("old");
        side.assertRejected(side.prepareSend(0, "new").write(before, 0), CompletionStatus.REMOTE_ACCESS_ERROR);
        assertThat(region.segment().getString(0)).isEqualTo("old");
    }

    @Test
    @Needs(Capability.REREGISTRATION)
    void aRegionMovesToAnotherDomain() throws Exception {
        ProtectionDomain first = side.pd.context().allocatePd();
        MemoryRegion region = first.allocate(64, REMOTE_WRITE);
        region.changeProtectionDomain(side.pd);
        first.close();

        side.writeAndWait(side.prepareSend(0, "moved").write(region.remote(), 0));
        assertThat(region.segment().getString(0)).isEqualTo("moved");
        side.pd.close();
        assertThat(region.isOpen()).isFalse();
    }

    @Test
    @Needs(Capability.REREGISTRATION)
    void aRegionMovesToOtherMemoryAndFreesItsOwn() throws Exception {
        MemoryRegion region = side.pd.allocate(64, REMOTE_WRITE);
        MemorySegment old = region.segment();
        Arena arena = Arena.ofShared();
        MemorySegment replacement = arena.allocate(128);
        region.changeMemory(replacement);

        side.writeAndWait(side.prepareSend(0, "new").write(region.remote(), 100));
        assertThat(replacement.getString(100)).isEqualTo("new");
        assertThat(old.scope().isAlive()).isFalse();
        assertThatIllegalStateException().isThrownBy(arena::close);
        region.close();
        arena.close();
    }

    @Test
    @Needs(Capability.ON_DEMAND_PAGING)
    void onDemandMemoryCanBePrefetched() throws Exception {
        assertThat(side.pd.context().attributes().onDemandOperations(QueuePairType.RC))
                .contains(OnDemandOperation.WRITE);
        MemoryRegion region = side.pd.allocate(1 << 20, REMOTE_WRITE, Access.ON_DEMAND);
        region.prefetch(4096, 8192, Prefetch.FOR_WRITE);

        side.writeAndWait(side.prepareSend(0, "paged").write(region.remote(), 4096));
        assertThat(region.segment().getString(4096)).isEqualTo("paged");
        assertThatIllegalStateException()
                .isThrownBy(() -> side.memory.prefetch(0, 1, Prefetch.FOR_READ))
                .withMessageContaining("ON_DEMAND");
    }

    @Test
    @Needs(Capability.IMPLICIT_ON_DEMAND)
    void oneRegionReachesMemoryThatWasMappedAfterIt() throws Exception {
        long pinned = fabric.pinnedBytes();
        try (MemoryRegion all = side.pd.registerAddressSpaceUnsafe(Access.LOCAL_WRITE);
                Arena arena = Arena.ofConfined()) {
            MemorySegment source = arena.allocateFrom("anywhere");
            MemorySegment target = arena.allocate(1 << 20);
            all.prefetchAsync(target.address(), target.byteSize(), Prefetch.FOR_WRITE);
            side.writeAndWait(new SendRequest().from(all, source.address(), 8).write(side.memory.remote(), 0));
            side.postAndWait(new SendRequest().read(side.memory.remote(), 0).into(all, target.address() + 9000, 8))
                    .orThrow();
            assertThat(target.getString(9000)).isEqualTo("anywhere");
            assertThat(fabric.pinnedBytes()).isEqualTo(pinned);
        }
    }

    @Test
    @Needs(Capability.NULL_REGION)
    void theNullRegionReadsAsZerosAndDiscardsWrites() throws Exception {
        MemoryRegion nothing = side.pd.allocateNullRegion();
        side.prepareSend(100, "abcdef");
        side.postAndWait(new SendRequest()
                        .read(side.memory.remote(), 100)
                        .into(nothing, 0, 4)
                        .and(side.memory, 0, 2))
                .orThrow();
        side.writeAndWait(new SendRequest().write(side.memory.remote(), 101).from(nothing, 0, 2));

        assertThat(side.readText(0, 2)).isEqualTo("ef");
        assertThat(side.readText(100, 4)).isEqualTo("a\0\0d");
        assertThatIllegalStateException().isThrownBy(nothing::segment);
    }
}
