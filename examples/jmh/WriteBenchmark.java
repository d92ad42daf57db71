package jmh;

import io.github.verbs4j.perf.Perf;
import io.github.verbs4j.perf.PerfResult;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * A JMH benchmark of your own code on verbs4j: here, an RDMA write that is posted and polled. JMH refuses the default
 * package. Add {@code -p fabricName=system} to use a real device; the software one says nothing about hardware. It
 * connects by hand, which iWARP cannot do.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(value = 1, jvmArgsAppend = "--enable-native-access=ALL-UNNAMED")
public class WriteBenchmark {
    @Param("software")
    public String fabricName;

    @Param({"64", "4096"})
    public int size;

    private final CompletionHandler check = completion -> completion.orThrow();
    private Fabric fabric;
    private CompletionQueue cq;
    private QueuePair qp;
    private SendRequest write;

    @Setup
    public void connect() throws InterruptedException {
        fabric = fabricName.equals("system") ? Fabric.system() : Fabric.software();

        // What the same device does under perf's loop, as a baseline for the figure that JMH gives.
        Perf baseline = Perf.bandwidth(Operation.WRITE)
                .size(size)
                .sendDepth(1)
                .warmUp(Duration.ofMillis(200))
                .build();
        PerfResult result = baseline.run(fabric).getFirst();
        System.out.printf(
                "perf on %s: %.0f ns for each write of %d bytes%n",
                result.device(), 1e9 / result.messagesPerSecond(), size);

        Context context = fabric.open();
        ProtectionDomain pd = context.allocatePd();
        cq = context.createCq(128);
        qp = pd.createQueuePair(QueuePairSpec.reliable().completionQueue(cq).build());
        qp.connect(qp.endpoint());
        MemoryRegion target = pd.allocate(size, Access.REMOTE_WRITE);
        write = new SendRequest().write(target.remote(), 0).from(pd.allocate(size));
    }

    @Benchmark
    public void writeAndPoll() {
        qp.post(write);
        while (cq.poll(check, 1) == 0) {
            Thread.onSpinWait();
        }
    }

    @TearDown
    public void close() {
        fabric.close();
    }
}
