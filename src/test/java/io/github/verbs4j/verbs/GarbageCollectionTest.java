package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the collector releases, when, and what it must leave alone. */
class GarbageCollectionTest extends ContractTest {
    private static final Map<ResourceKind, String> NATIVE_NAMES = Map.of(
            ResourceKind.PROTECTION_DOMAIN, "pd",
            ResourceKind.COMPLETION_QUEUE, "cq",
            ResourceKind.QUEUE_PAIR, "qp",
            ResourceKind.SHARED_RECEIVE_QUEUE, "srq",
            ResourceKind.ADDRESS_HANDLE, "ah",
            ResourceKind.MEMORY_REGION, "mr",
            ResourceKind.CM_ID, "cm_id");

    private Context context;

    @SuppressWarnings("UnusedVariable") // Keeps handles reachable until a test drops them.
    private Object held;

    @BeforeEach
    void open() {
        context = fabric.open();
    }

    private long known(ResourceKind kind) {
        return fabric.resources().stream().filter(each -> each.kind() == kind).count();
    }

    /** Only the software device counts address handles: the kernel lists none, and a provider may make them itself. */
    private long existing(ResourceKind kind) {
        return TestFabric.isSystem() && kind == ResourceKind.ADDRESS_HANDLE
                ? known(kind)
                : countObjects(NATIVE_NAMES.get(kind));
    }

    private static Capability needOf(ResourceKind kind) {
        return switch (kind) {
            case SHARED_RECEIVE_QUEUE -> Capability.SRQ;
            case ADDRESS_HANDLE -> Capability.UD;
            case CM_ID -> Capability.CONNECTION_MANAGER;
            default -> Capability.RC;
        };
    }

    private Object make(ResourceKind kind, QueuePairFixture side) {
        return switch (kind) {
            case PROTECTION_DOMAIN -> context.allocatePd();
            case COMPLETION_QUEUE -> context.createCq(4);
            case QUEUE_PAIR ->
                side.pd.createQueuePair(
                        QueuePairSpec.reliable().completionQueue(side.cq).build());
            case SHARED_RECEIVE_QUEUE -> side.pd.createSrq(4);
            case ADDRESS_HANDLE -> side.pd.createAh(side.qp.addressOf(side.qp.endpoint()));
            case MEMORY_REGION -> side.pd.allocate(4096);
            case CM_ID -> CmId.create(fabric, PortSpace.TCP).bind(CmEvents.getEphemeralAddress());
            default -> throw new IllegalArgumentException(kind.name());
        };
    }

    @ParameterizedTest
    @EnumSource(
            names = {
                "PROTECTION_DOMAIN",
                "COMPLETION_QUEUE",
                "QUEUE_PAIR",
                "SHARED_RECEIVE_QUEUE",
                "ADDRESS_HANDLE",
                "MEMORY_REGION",
                "CM_ID"
            })
    void droppingItDestroysTheNativeObjectAndNothingElse(ResourceKind kind) {
        needOf(kind).assume();
        QueuePairFixture side = new QueuePairFixture(context)
                .createQueuePair(
                        kind == ResourceKind.ADDRESS_HANDLE ? QueuePairSpec.datagram() : QueuePairSpec.reliable());
        List<String> others =
                fabric.resources().stream().map(ResourceInfo::name).toList();
        long before = existing(kind);
        held = make(kind, side);
        assertThat(existing(kind)).isEqualTo(before + 1);

        held = null;
        Await.collectGarbageUntil(
                kind + " is released", () -> fabric.resources().size() == others.size());
        assertThat(existing(kind)).isEqualTo(before);
        assertThat(fabric.resources()).extracting(ResourceInfo::name).isEqualTo(others);
        assertThat(side.qp.state()).isEqualTo(QueuePairState.RESET);
    }

    /** The device refuses to destroy what is in use, and what it refuses stays listed. */
    @Test
    void droppingEverythingAtOnceDestroysItInALegalOrder() throws Exception {
        held = PairFixture.open(fabric);
        QueuePairFixture side = new QueuePairFixture(context);
        QueuePairSpec.Builder spec = Capability.UD.isPresent() ? QueuePairSpec.datagram() : QueuePairSpec.reliable();
        side.createQueuePair(Capability.SRQ.isPresent() ? spec.sharedReceiveQueue(side.pd.createSrq(4)) : spec);
        if (Capability.UD.isPresent()) {
            side.qp.activate();
            side.postAndWait(new SendRequest()
                            .to((AddressHandle) make(ResourceKind.ADDRESS_HANDLE, side), side.qp.number(), 1))
                    .orThrow();
        }
        assertThat(NATIVE_NAMES.keySet())
                .filteredOn(kind -> needOf(kind).isPresent())
                .allMatch(kind -> known(kind) > 0);
        assertThat(side.qp.isOpen()).isTrue();

        side = null;
        spec = null;
        held = null;
        Await.collectGarbageUntil(
                "only the context is left", () -> fabric.resources().size() == 1);
        assertThat(NATIVE_NAMES.keySet())
                .allSatisfy(kind -> assertThat(existing(kind)).as(kind.name()).isZero());
    }

    @Test
    void memoryWithAReceiveOutstandingSurvivesItsHandleAndItsArena() throws Exception {
        PairFixture pair = PairFixture.open(fabric);
        QueuePairFixture sender = pair.client();
        QueuePairFixture receiver = pair.server();
        MemorySegment memory = Arena.ofAuto().allocate(1 << 20);
        MemorySegment unowned = MemorySegment.ofAddress(memory.address()).reinterpret(8);
        WeakReference<MemorySegment.Scope> owner = new WeakReference<>(memory.scope());
        MemoryRegion region = receiver.pd.register(memory, Access.LOCAL_WRITE);
        WeakReference<MemoryRegion> handle = new WeakReference<>(region);
        receiver.qp.post(new ReceiveRequest().into(region));
        region = null;
        memory = null;

        GarbageCollection.collectAndWait();
        assertThat(handle.refersTo(null)).isTrue();
        assertThat(owner.refersTo(null)).isFalse();
        sender.postAndWait(sender.prepareSend(0, "survives")).orThrow();
        assertThat(receiver.takeCompletion().orThrow().length()).isEqualTo(8);
        assertThat(QueuePairFixture.readText(unowned)).isEqualTo("survives");

        receiver.qp.close();
        Await.collectGarbageUntil("the memory goes with the last queue", () -> owner.refersTo(null));
    }

    @Test
    void memoryThatAPeerIsReadingSurvivesItsHandle() throws Exception {
        PairFixture pair = PairFixture.open(fabric);
        QueuePairFixture reader = pair.client();
        QueuePairFixture owner = pair.server();
        MemoryRegion region = owner.pd.allocate(1 << 16, Access.REMOTE_READ);
        region.segment().setString(0, "survives");
        SendRequest read = new SendRequest().read(region.remote(), 0).into(reader.memory);
        WeakReference<MemoryRegion> handle = new WeakReference<>(region);
        region = null;

        BackgroundTask<Boolean> collector = BackgroundTask.run(GarbageCollection::collectAndWait);
        for (int after = 0, reads = 0; after < 3 && reads < 1_000_000; reads++) {
            reader.memory.segment().fill((byte) 0);
            reader.postAndWait(read).orThrow();
            assertThat(reader.readText(0, 8)).isEqualTo("survives");
            after += handle.refersTo(null) ? 1 : 0;
        }
        collector.join();
        assertThat(handle.refersTo(null)).isTrue();
        reader.postAndWait(read).orThrow();
        assertThat(owner.qp.isOpen()).isTrue();
    }

    @Test
    @Needs(Capability.UD)
    void anAddressHandleThatARequestNamedStaysUntilItsDomainHasNoQueues() throws Exception {
        QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.datagram());
        side.qp.activate();
        side.postAndWait(new SendRequest()
                        .to((AddressHandle) make(ResourceKind.ADDRESS_HANDLE, side), side.qp.number(), 1))
                .orThrow();
        GarbageCollection.collectAndWait();
        assertThat(existing(ResourceKind.ADDRESS_HANDLE)).isEqualTo(1);
        side.qp.close();
        assertThat(existing(ResourceKind.ADDRESS_HANDLE)).isZero();
    }

    @Test
    void aRegisteredSliceOfAllocatedMemoryKeepsThePagesButNotTheDomain() throws Exception {
        QueuePairFixture side =
                new QueuePairFixture(PairFixture.getLoopbackContext(fabric)).createLoopback(QueuePairSpec.reliable());
        MemoryRegion whole = side.pd.allocate(8192);
        MemorySegment slice = whole.segment().asSlice(4096);
        slice.setString(0, "shared");
        MemoryRegion part = side.pd.register(slice, Access.REMOTE_READ);
        whole.close();
        assertThat(slice.scope().isAlive()).isFalse();
        side.postAndWait(new SendRequest().read(part.remote(), 0).into(side.memory, 0, 6))
                .orThrow();
        assertThat(side.readText(0, 6)).isEqualTo("shared");

        side.pd.close();
        ProtectionDomain dropped = context.allocatePd();
        dropped.register(dropped.allocate(4096).segment());
        dropped = null;
        Await.collectGarbageUntil("the domain goes", () -> known(ResourceKind.PROTECTION_DOMAIN) == 0);
    }

    @Test
    void theFabricListsWhatExistsAndWhatIsPinned() {
        ProtectionDomain pd = context.allocatePd();
        CompletionQueue cq = context.createCq(1);
        long page = Os.pageBytes();
        MemoryRegion small = pd.allocate(1);
        MemoryRegion straddling =
                pd.register(Arena.ofAuto().allocate(2 * page, page).asSlice(page - 1, 2));
        assertThat(fabric.resources())
                .extracting(ResourceInfo::kind)
                .containsExactly(
                        ResourceKind.CONTEXT,
                        ResourceKind.PROTECTION_DOMAIN,
                        ResourceKind.COMPLETION_QUEUE,
                        ResourceKind.MEMORY_REGION,
                        ResourceKind.MEMORY_REGION);
        assertThat(fabric.pinnedBytes()).isEqualTo(3 * page);
        small.close();
        assertThat(fabric.pinnedBytes()).isEqualTo(2 * page);
        straddling.close();
        cq.close();
        context.close();
        assertThat(fabric.resources()).isEmpty();
    }
}
