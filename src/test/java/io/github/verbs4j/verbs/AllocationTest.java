package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

class AllocationTest extends FabricTest {
    private static final int OPERATIONS = 20_000;

    private long completions;

    @Test
    void postingAndPollingAllocateNothingOnceWarm() {
        Context context = fabric.open();
        QueuePairFixture connected = new QueuePairFixture(context)
                .createQueuePair(QueuePairSpec.reliable().inlineBytes(8));
        connected.qp.connect(connected.qp.endpoint());
        QueuePairFixture datagrams =
                new QueuePairFixture(connected.pd, connected.cq).createQueuePair(QueuePairSpec.datagram());
        datagrams.qp.activate();
        AddressHandle self = datagrams.pd.createAh(datagrams.qp.addressOf(datagrams.qp.endpoint()));
        RemoteRegion remote = connected.memory.remote();
        MemorySegment heap = QueuePairFixture.encodeText("inline");
        SendRequest[] list = {new SendRequest(), new SendRequest()};
        SendRequest datagram = new SendRequest();
        ReceiveRequest receive = new ReceiveRequest();
        CompletionHandler handler =
                completion -> completions += completion.orThrow().isSuccess() ? 1 : 0;
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

        // Rounds allocate until the code is linked and compiled, which takes longer on a busy machine.
        Callable<Long> measureAllocatedBytes = () -> {
            completions = 0;
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < OPERATIONS; i++) {
                connected.qp.post(receive.id(i).into(connected.memory, i, 64));
                datagrams.qp.post(receive.into(datagrams.memory, i, 64));
                list[0].write(remote, i).from(connected.memory, 0, 8);
                list[1].sendWithImmediate(i).inline(heap);
                connected.qp.post(list);
                datagrams.qp.post(
                        datagram.from(datagrams.memory, 0, 8).to(self, datagrams.qp.number(), Endpoint.DEFAULT_QKEY));
                connected.cq.poll(handler, 16);
            }
            long allocatedBytes = threads.getCurrentThreadAllocatedBytes() - before;
            assertThat(completions).isEqualTo(5L * OPERATIONS);
            return allocatedBytes;
        };
        Await.configure("one round allocates 0 bytes")
                .until(measureAllocatedBytes, allocatedBytes -> allocatedBytes == 0);
    }
}
