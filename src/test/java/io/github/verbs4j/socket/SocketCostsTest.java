package io.github.verbs4j.socket;

import static io.github.verbs4j.socket.SocketPair.DEFAULT;
import static io.github.verbs4j.socket.SocketPair.SMALL;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.FabricTest;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What sockets cost in allocation and in threads. */
class SocketCostsTest extends FabricTest {
    private static final int STREAMS = 1000;
    private static final int STREAM_BYTES = 20_000;

    /** Each round wraps the rings several times, so grants and credits are part of what is measured. */
    @Test
    void readsAndWritesThatNeedNotWaitAllocateNothing() throws IOException {
        try (SocketPair pair = SocketPair.open(fabric, DEFAULT)) {
            MemorySegment segment = Arena.ofAuto().allocate(1000);
            ByteBuffer direct = ByteBuffer.allocateDirect(1000);
            ByteBuffer heap = ByteBuffer.allocate(1000);
            byte[] array = new byte[1000];
            RdmaSocket from = pair.client();
            RdmaSocket to = pair.server();
            ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

            // Rounds allocate until the code is linked, or if they meet the completion thread at a lock.
            Callable<Long> measureAllocatedBytes = () -> {
                long moved = 0;
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < 500; i++) {
                    from.write(segment);
                    from.write(direct.clear());
                    from.write(heap.clear());
                    from.outputStream().write(array);
                    from.outputStream().write(1);
                    moved += to.read(segment) + to.read(direct.clear()) + to.read(heap.clear());
                    moved += to.inputStream().read(array) + to.inputStream().read();
                }
                long allocatedBytes = threads.getCurrentThreadAllocatedBytes() - before;
                assertThat(moved).isEqualTo(500 * 4001);
                return allocatedBytes;
            };
            Await.configure("one round allocates 0 bytes")
                    .until(measureAllocatedBytes, allocatedBytes -> allocatedBytes == 0);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theSharedThreadsEndWithTheLastSocketOrWithTheFabric(boolean closeFabric) throws IOException {
        Set<Thread> earlier = streamThreads();
        SocketPair one = SocketPair.open(fabric, SMALL);
        SocketPair other = SocketPair.open(fabric, SMALL);
        one.close();
        Set<Thread> started = streamThreads();
        started.removeAll(earlier);
        assertThat(started).hasSize(2).allMatch(Thread::isDaemon);
        if (closeFabric) {
            fabric.close();
        } else {
            other.close();
        }
        Await.waitUntil("the threads end", () -> started.stream().noneMatch(Thread::isAlive));
        other.close();
    }

    /** No client sends until all are connected, and none closes until all have had their echo. */
    @Test
    @Tag("long")
    void aThousandStreamsRunAtOnceOnVirtualThreads() throws Exception {
        Set<Thread> earlier = streamThreads();
        CountDownLatch connected = new CountDownLatch(STREAMS);
        CountDownLatch echoed = new CountDownLatch(STREAMS);
        List<Future<?>> tasks = new ArrayList<>();
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort(), SMALL)) {
            for (int i = 0; i < STREAMS; i++) {
                int seed = i;
                tasks.add(threads.submit(() -> {
                    try (RdmaSocket socket =
                            SocketPair.patient(RdmaSocket.connect(fabric, listener.localAddress(), SMALL))) {
                        meet(connected);
                        Future<?> writer = threads.submit(
                                () -> socket.write(ByteBuffer.wrap(TestBytes.bytes(seed, 0, STREAM_BYTES))));
                        byte[] echo = socket.inputStream().readNBytes(STREAM_BYTES);
                        TestBytes.check(seed, 0, echo, STREAM_BYTES);
                        meet(echoed);
                        return writer.get();
                    }
                }));
            }
            for (int i = 0; i < STREAMS; i++) {
                RdmaSocket socket = SocketPair.patient(listener.accept(TEST_TIMEOUT));
                if (i == STREAMS - 1) {
                    assertThat(streamThreads())
                            .filteredOn(each -> !earlier.contains(each))
                            .hasSize(2);
                }
                tasks.add(threads.submit(() -> {
                    try (socket) {
                        return (int) socket.inputStream().transferTo(socket.outputStream());
                    }
                }));
            }
            for (Future<?> task : tasks) {
                assertThat(task.get(2 * TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS))
                        .isEqualTo(STREAM_BYTES);
            }
        } finally {
            threads.shutdownNow();
        }
        assertThat(fabric.resources()).isEmpty();
    }

    private static void meet(CountDownLatch everyone) throws InterruptedException {
        everyone.countDown();
        assertThat(everyone.await(TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS)).isTrue();
    }

    private static Set<Thread> streamThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("verbs4j-stream-"))
                .collect(Collectors.toCollection(HashSet::new));
    }
}
