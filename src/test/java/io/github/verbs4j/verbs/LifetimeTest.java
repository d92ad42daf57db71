package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class LifetimeTest extends ContractTest {
    private static final List<String> KINDS = List.of("pd", "cq", "qp", "mr");

    private Context context;

    @BeforeEach
    void open() {
        context = PairFixture.getLoopbackContext(fabric);
    }

    private List<AutoCloseable> resources() {
        QueuePairFixture side = new QueuePairFixture(context).createLoopback(QueuePairSpec.reliable());
        side.postReceive(1, 0, 8);
        return new ArrayList<>(List.of(side.pd, side.cq, side.qp, side.memory));
    }

    private static int countInLoopback(String kind) {
        return kind.equals("qp") && !Capability.MANUAL_CONNECTION.isPresent() ? 2 : 1;
    }

    private boolean nothingIsLeft() {
        return KINDS.stream().allMatch(kind -> countObjects(kind) == 0);
    }

    /** A second destroy, or one in a wrong order, would make close throw. */
    @Test
    void allTwentyFourOrdersWorkTwiceOver() throws Exception {
        for (int order = 0; order < 24; order++) {
            List<AutoCloseable> remaining = resources();
            if (order == 0) {
                assertThat(KINDS)
                        .allSatisfy(kind -> assertThat(countObjects(kind)).isEqualTo(countInLoopback(kind)));
            }
            for (int digits = order; !remaining.isEmpty(); ) {
                int choices = remaining.size();
                AutoCloseable next = remaining.remove(digits % choices);
                digits /= choices;
                next.close();
                next.close();
            }
        }
        assertThat(nothingIsLeft()).isTrue();
    }

    @Test
    void closingAllAtOnceWorks() throws Exception {
        for (int round = 0; round < 20; round++) {
            CyclicBarrier start = new CyclicBarrier(8);
            List<BackgroundTask<Boolean>> closers = resources().stream()
                    .flatMap(resource -> Stream.of(resource, resource))
                    .map(resource -> BackgroundTask.run(() -> {
                        start.await();
                        resource.close();
                    }))
                    .toList();
            for (BackgroundTask<Boolean> closer : closers) {
                closer.join();
            }
        }
        assertThat(nothingIsLeft()).isTrue();
    }

    @Test
    void theCollectorReleasesWhatIsDropped() {
        List<AutoCloseable> resources = resources();
        assertThat(countObjects("qp")).isEqualTo(countInLoopback("qp"));
        resources.clear();
        Await.collectGarbageUntil("everything is released", this::nothingIsLeft);
        assertThat(context.isOpen()).isTrue();
    }

    @Test
    void aDroppedRegionAndQueuePairServeThePeerWhileTheirDomainIsReachable() throws Exception {
        QueuePairFixture reader = new QueuePairFixture(context);
        QueuePairFixture owner = new QueuePairFixture(context);
        PairFixture.connect(reader, QueuePairSpec.reliable(), owner, QueuePairSpec.reliable());
        owner.prepareSend(0, "survives");
        owner.postReceive(1, 100, 8);
        RemoteRegion remote = owner.memory.remote();
        ProtectionDomain domain = owner.pd;
        WeakReference<Object> dropped = new WeakReference<>(owner.memory);
        domain.allocate(64);
        owner = null;

        Await.collectGarbageUntil(
                "the region that nobody could name goes", () -> dropped.refersTo(null) && countObjects("mr") == 2);
        reader.postAndWait(reader.prepareSend(0, "received")).orThrow();
        reader.postAndWait(new SendRequest().read(remote, 0).into(reader.memory, 0, 108))
                .orThrow();
        assertThat(reader.readText(0, 8) + reader.readText(100, 8)).isEqualTo("survivesreceived");
        domain.close();
        Await.collectGarbageUntil(
                "the rest goes", () -> countObjects("mr") == 1 && countObjects("qp") == 1 && countObjects("cq") == 1);
        assertThat(reader.qp.isOpen()).isTrue();
    }

    @Test
    @Needs(Capability.UD)
    void aDroppedDatagramQueuePairStillReceives() throws Exception {
        QueuePairFixture receiver = new QueuePairFixture(context).createQueuePair(QueuePairSpec.datagram());
        QueuePairFixture sender = new QueuePairFixture(context).createQueuePair(QueuePairSpec.datagram());
        receiver.qp.activate();
        sender.qp.activate();
        receiver.postReceive(1, 0, 64);
        Endpoint published = receiver.qp.endpoint();
        receiver.qp = null;
        GarbageCollection.collectAndWait();

        sender.postAndWait(new SendRequest()
                        .to(
                                sender.pd.createAh(sender.qp.addressOf(published)),
                                published.queuePairNumber(),
                                published.qkey()))
                .orThrow();
        assertThat(receiver.takeCompletion().datagramLength()).isZero();
    }

    @Test
    @Needs(Capability.SRQ)
    void aDroppedDomainWithAConnectedSharedReceiveQueueIsCollected() {
        QueuePairFixture side = new QueuePairFixture(context);
        side.createLoopback(QueuePairSpec.reliable().sharedReceiveQueue(side.pd.createSrq(4)));
        assertThat(countObjects("srq")).isEqualTo(1);
        side = null;
        Await.collectGarbageUntil("everything is released", () -> countObjects("srq") == 0 && nothingIsLeft());
    }

    @Test
    @Needs(Capability.RC)
    void closingAContextRacesWithCreation() throws Exception {
        for (int round = 0; round < (TestFabric.isVm() ? 10 : 500); round++) {
            QueuePairFixture side = new QueuePairFixture(fabric.open());
            CountDownLatch started = new CountDownLatch(1);
            BackgroundTask<Boolean> creator = BackgroundTask.run(() -> {
                for (long start = System.nanoTime(); System.nanoTime() - start < TEST_TIMEOUT.toNanos(); ) {
                    side.pd.allocate(4096).close();
                    side.createQueuePair(QueuePairSpec.reliable()).qp.close();
                    started.countDown();
                }
            });
            started.await();
            side.pd.context().close();
            assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(creator::join);
        }
        assertThat(nothingIsLeft()).isTrue();
    }

    @Test
    void aSliceKeepsItsDroppedRegionAlive() {
        MemorySegment slice = context.allocatePd().allocate(4096).segment().asSlice(8, 8);
        GarbageCollection.collectAndWait();

        assertThat(countObjects("mr")).isEqualTo(1);
        slice.set(JAVA_LONG, 0, 42);
        assertThat(slice.get(JAVA_LONG, 0)).isEqualTo(42);
    }

    @Test
    @Needs(Capability.RC)
    void everyUseAfterCloseThrowsAndNamesTheResource() {
        QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        fabric.close();

        assertThat(List.<Runnable>of(
                        fabric::devices,
                        context::allocatePd,
                        context::attributes,
                        () -> side.pd.allocate(8),
                        side.cq::poll,
                        side.qp::state,
                        side.qp::endpoint,
                        () -> side.qp.post(new SendRequest()),
                        () -> side.qp.post(new ReceiveRequest()),
                        side.memory::remote))
                .allSatisfy(use -> assertThatExceptionOfType(ClosedResourceException.class)
                        .isThrownBy(use::run)
                        .withMessageEndingWith(" is closed"));
        assertThat(List.of(fabric, context, side.pd, side.cq, side.qp, side.memory))
                .allSatisfy(resource -> assertThat(resource.toString()).contains("closed"));
    }

    @Test
    void closeRacesWithAThreadThatPostsAndPolls() throws Exception {
        for (int round = 0; round < 10; round++) {
            QueuePairFixture side = new QueuePairFixture(context).createLoopback(QueuePairSpec.reliable());
            SendRequest write = side.prepareSend(0, "race").write(side.memory.remote(), 8);
            AtomicInteger completed = new AtomicInteger();
            BackgroundTask<Boolean> worker = BackgroundTask.run(() -> {
                for (long start = System.nanoTime(); System.nanoTime() - start < TEST_TIMEOUT.toNanos(); ) {
                    side.qp.tryPost(write);
                    side.cq.poll(_ -> completed.incrementAndGet(), 16);
                }
            });
            Await.waitUntil("the worker is busy", () -> completed.get() > 200);
            (round % 2 == 0 ? side.cq : side.pd).close();
            assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(worker::join);
        }
    }
}
