package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BufferPoolTest extends ContractTest {
    private static void assertClosed(String word, ThrowingCallable... uses) {
        for (ThrowingCallable use : uses) {
            assertThatExceptionOfType(ClosedResourceException.class)
                    .isThrownBy(use)
                    .withMessageContaining(word);
        }
    }

    private static PooledBuffer secondBufferOf(ProtectionDomain pd) throws InterruptedException {
        BufferPool pool = pd.allocatePool(100, 2, REMOTE_READ, REMOTE_WRITE);
        pool.take();
        return pool.take();
    }

    @Test
    void requestsTakeBuffersAndPeersReachThem() throws Exception {
        PairFixture pair =
                PairFixture.open(fabric, QueuePairSpec.reliable().sendSges(2).receiveSges(2));
        PooledBuffer outgoing = secondBufferOf(pair.client().pd);
        PooledBuffer incoming = secondBufferOf(pair.server().pd);
        outgoing.byteBuffer().put("one two".getBytes(UTF_8));

        pair.server().qp.post(new ReceiveRequest().into(incoming, 3, 3).and(incoming, 0, 3));
        pair.client()
                .postAndWait(new SendRequest().from(outgoing, 0, 3).and(outgoing, 4, 3))
                .orThrow();
        pair.server().takeCompletion().orThrow();
        assertThat(incoming.segment().getString(0)).isEqualTo("twoone");

        pair.client()
                .postAndWait(new SendRequest().read(incoming.remote(), 0).into(outgoing))
                .orThrow();
        assertThat(outgoing.segment().getString(0)).isEqualTo("twoone");
        assertThatIndexOutOfBoundsException().isThrownBy(() -> new SendRequest().from(outgoing, 1, 100));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pair.client().qp.post(new SendRequest().from(incoming)))
                .withMessageContaining("does not belong");
    }

    @Test
    void oneRequestAlternatesBetweenBuffersAndRegions() throws Exception {
        QueuePairFixture side =
                new QueuePairFixture(PairFixture.getLoopbackContext(fabric)).createLoopback(QueuePairSpec.reliable());
        BufferPool pool = side.pd.allocatePool(1, 2);
        PooledBuffer first = pool.take();
        PooledBuffer second = pool.take();
        first.byteBuffer().put((byte) 'a');
        second.byteBuffer().put((byte) 'b');
        side.prepareSend(100, "c");
        RemoteRegion target = side.memory.remote();
        SendRequest request = new SendRequest();

        side.postAndWait(request.write(target, 0).from(first)).orThrow();
        side.postAndWait(request.write(target, 1).from(second)).orThrow();
        side.postAndWait(request.write(target, 2).from(side.memory, 100, 1)).orThrow();
        side.writeAndWait(request.write(target, 3).from(first));
        assertThat(side.readText(0, 4)).isEqualTo("abca");
    }

    @Test
    void aReleasedBufferThrowsEvenWhenItsMemoryHasANewUser() throws Exception {
        QueuePairFixture side = new QueuePairFixture(PairFixture.getLoopbackContext(fabric))
                .createLoopback(QueuePairSpec.reliable().sendSges(2));
        BufferPool pool = side.pd.allocatePool(64, 1, REMOTE_WRITE);
        PooledBuffer buffer = pool.take();
        SendRequest gathered = side.prepareSend(0, "x").and(buffer, 0, 1);
        ReceiveRequest receive = new ReceiveRequest().into(buffer);
        // Once posted, this one takes the fastest path.
        SendRequest repeated = new SendRequest().write(side.memory.remote(), 0).from(buffer);
        side.postAndWait(repeated).orThrow();
        buffer.close();
        PooledBuffer next = pool.take();

        assertClosed(
                "released",
                () -> side.qp.post(repeated),
                () -> side.qp.post(gathered),
                () -> side.qp.post(receive),
                () -> repeated.from(buffer),
                buffer::segment,
                buffer::byteBuffer,
                buffer::remote,
                buffer::close);
        assertThat(pool.available()).isZero();
        side.postAndWait(repeated.from(next)).orThrow();
    }

    @Test
    void buffersAreAlignedSlicesOfOneRegion() throws Exception {
        BufferPool pool = fabric.open().allocatePd().allocatePool(100, 3, REMOTE_READ);
        List<RemoteRegion> all =
                List.of(pool.take().remote(), pool.take().remote(), pool.take().remote());
        RemoteRegion first = all.getFirst();

        assertThat(first.address() % 64).isZero();
        assertThat(all.stream())
                .containsExactlyElementsOf(Stream.of(0, 128, 256)
                        .map(offset -> new RemoteRegion(first.address() + offset, 100, first.key()))
                        .toList());
    }

    @Test
    void anEmptyPoolMakesItsCallersWait() throws Exception {
        BufferPool pool = fabric.open().allocatePd().allocatePool(64, 1);
        PooledBuffer only = pool.poll(Duration.ZERO).orElseThrow();
        assertThat(pool.poll(Duration.ofMillis(1))).isEmpty();

        BackgroundTask<PooledBuffer> interrupted =
                BackgroundTask.call(pool::take).awaitBlocked();
        BackgroundTask<PooledBuffer> patient =
                BackgroundTask.call(Thread.ofVirtual(), pool::take).awaitBlocked();
        interrupted.interrupt();
        assertThatExceptionOfType(InterruptedException.class).isThrownBy(interrupted::join);
        only.close();
        patient.join().close();
        assertThat(pool.available()).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void closingEndsEveryWaitAndEveryBuffer(boolean throughTheDomain) throws Exception {
        ProtectionDomain pd = fabric.open().allocatePd();
        BufferPool pool = pd.allocatePool(64, 1);
        PooledBuffer buffer = pool.take();
        MemorySegment memory = buffer.segment();
        List<BackgroundTask<?>> waiters = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            waiters.add(BackgroundTask.call(pool::take).awaitBlocked());
            waiters.add(BackgroundTask.call(() -> pool.poll(TEST_TIMEOUT)).awaitBlocked());
        }

        (throughTheDomain ? pd : pool).close();
        waiters.forEach(waiter -> assertClosed("closed", waiter::join));
        assertClosed("closed", pool::take, buffer::segment, () -> new SendRequest().from(buffer));
        assertThatIllegalStateException().isThrownBy(() -> memory.get(JAVA_LONG, 0));
        assertThat(pool.isOpen()).isFalse();
        buffer.close();
    }

    @Test
    void aRequestThatNamesABufferOfAClosedPoolIsRefused() throws Exception {
        QueuePairFixture side =
                new QueuePairFixture(PairFixture.getLoopbackContext(fabric)).createLoopback(QueuePairSpec.reliable());
        BufferPool pool = side.pd.allocatePool(64, 1);
        SendRequest request = new SendRequest().write(side.memory.remote(), 0).from(pool.take());
        side.postAndWait(request).orThrow();
        pool.close();
        assertClosed("closed", () -> side.qp.post(request));
    }

    @Test
    void noTwoThreadsHaveOneBuffer() throws Exception {
        BufferPool pool = fabric.open().allocatePd().allocatePool(8, 3);
        List<BackgroundTask<Boolean>> users = new ArrayList<>();
        for (long user = 0; user < 6; user++) {
            long mark = user;
            users.add(BackgroundTask.run(() -> {
                for (int i = 0; i < 200; i++) {
                    try (PooledBuffer buffer = pool.take()) {
                        buffer.segment().set(JAVA_LONG, 0, mark);
                        LockSupport.parkNanos(1);
                        assertThat(buffer.segment().get(JAVA_LONG, 0)).isEqualTo(mark);
                    }
                }
            }));
        }
        for (BackgroundTask<Boolean> user : users) {
            user.join();
        }
        assertThat(pool.available()).isEqualTo(3);
    }

    @Test
    void badSizesAreRefused() {
        ProtectionDomain pd = fabric.open().allocatePd();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.allocatePool(0, 1, LOCAL_WRITE))
                .withMessageContaining("bufferBytes is 0");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> pd.allocatePool(1, -1))
                .withMessageContaining("count is -1");
    }
}
