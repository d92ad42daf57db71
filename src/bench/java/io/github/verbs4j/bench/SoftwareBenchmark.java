package io.github.verbs4j.bench;

import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The software fabric, beside the nearest thing that needs no RDMA. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
public class SoftwareBenchmark {
    private static final int LARGE = 1 << 20;
    private static final int SMALL = 64;

    private final CompletionHandler check = CompletionView::orThrow;
    private final ByteBuffer message = ByteBuffer.allocateDirect(SMALL);
    private Fabric fabric;
    private QueuePairFixture near;
    private QueuePairFixture far;
    private MemorySegment source;
    private MemorySegment target;
    private SendRequest write;
    private SendRequest ping;
    private SendRequest pong;
    private ReceiveRequest nearInbox;
    private ReceiveRequest farInbox;
    private SocketChannel client;
    private SocketChannel server;

    @Setup
    public void open() throws IOException {
        fabric = Fabric.software();
        Context context = fabric.open();
        near = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        far = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        near.connectTo(far);
        MemoryRegion from = near.pd.allocate(LARGE);
        MemoryRegion to = far.pd.allocate(LARGE, Access.REMOTE_WRITE);
        source = from.segment().fill((byte) 1);
        target = to.segment();
        write = new SendRequest().write(to.remote(), 0).from(from);
        ping = new SendRequest().from(near.memory, 0, SMALL);
        pong = new SendRequest().from(far.memory, 0, SMALL);
        nearInbox = new ReceiveRequest().into(near.memory);
        farInbox = new ReceiveRequest().into(far.memory);
        try (ServerSocketChannel listener =
                ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
            client = SocketChannel.open(listener.getLocalAddress()).setOption(StandardSocketOptions.TCP_NODELAY, true);
            server = listener.accept().setOption(StandardSocketOptions.TCP_NODELAY, true);
        }
    }

    @TearDown
    public void close() throws IOException {
        fabric.close();
        client.close();
        server.close();
    }

    private void await(QueuePairFixture side, int completions) {
        for (int left = completions; left > 0; ) {
            left -= side.cq.poll(check, left);
        }
    }

    @Benchmark
    public void largeWrite() {
        near.qp.post(write);
        await(near, 1);
    }

    @Benchmark
    public void largeCopy() {
        MemorySegment.copy(source, 0, target, 0, LARGE);
    }

    @Benchmark
    public void roundTrip() {
        far.qp.post(farInbox);
        near.qp.post(nearInbox);
        near.qp.post(ping);
        await(far, 1);
        far.qp.post(pong);
        await(near, 2);
        await(far, 1);
    }

    /** One thread plays both ends here too, which spares TCP every wake-up. */
    @Benchmark
    public void tcpRoundTrip() throws IOException {
        pass(client, server);
        pass(server, client);
    }

    private void pass(SocketChannel from, SocketChannel to) throws IOException {
        for (message.clear(); message.hasRemaining(); ) {
            from.write(message);
        }
        for (message.clear(); message.hasRemaining(); ) {
            to.read(message);
        }
    }
}
