package io.github.verbs4j.bench;

import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** A socket on the software fabric, and a loopback TCP socket under the same code. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
public class StreamBenchmark {
    @Param({"rdma", "tcp"})
    public String transport;

    /** The size of a message. */
    @Param("64")
    public int bytes;

    /** What a second thread does at the far end: {@code echo}, {@code discard}, or {@code none} for no such thread. */
    @Param("echo")
    public String peer;

    private Fabric fabric;
    private ByteChannel near;
    private ByteChannel far;
    private MemorySegment source;
    private MemorySegment target;
    private ByteBuffer nearBuffer;
    private ByteBuffer farBuffer;
    private FutureTask<?> served;

    @Setup
    public void open() throws IOException {
        source = Arena.ofAuto().allocate(bytes, 4096).fill((byte) 1);
        target = Arena.ofAuto().allocate(bytes, 4096);
        nearBuffer = source.asByteBuffer();
        farBuffer = target.asByteBuffer();
        fabric = Fabric.software();
        InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        if (transport.equals("rdma")) {
            try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, anyPort)) {
                near = RdmaSocket.connect(fabric, listener.localAddress());
                far = listener.accept();
            }
        } else {
            try (ServerSocketChannel listener = ServerSocketChannel.open().bind(anyPort)) {
                near = SocketChannel.open(listener.getLocalAddress())
                        .setOption(StandardSocketOptions.TCP_NODELAY, true);
                far = listener.accept().setOption(StandardSocketOptions.TCP_NODELAY, true);
            }
        }
        boolean echo = peer.equals("echo");
        served = new FutureTask<>(() -> {
            while (!peer.equals("none") && receive(far, farBuffer)) {
                if (echo) {
                    send(far, farBuffer);
                }
            }
            return null;
        });
        Thread.ofPlatform().daemon().start(served);
    }

    @TearDown
    public void close() throws Exception {
        near.close();
        served.get();
        far.close();
        fabric.close();
    }

    @Benchmark
    public boolean roundTrip() throws IOException {
        send(near, nearBuffer);
        return receive(near, nearBuffer);
    }

    /** One thread plays both ends, which spares TCP every wake-up. */
    @Benchmark
    public boolean roundTripAlone() throws IOException {
        send(near, nearBuffer);
        receive(far, farBuffer);
        send(far, farBuffer);
        return receive(near, nearBuffer);
    }

    @Benchmark
    public void oneWay() throws IOException {
        send(near, nearBuffer);
    }

    /** Between the same two buffers as {@link #oneWay}. */
    @Benchmark
    public void copy() {
        MemorySegment.copy(source, 0, target, 0, bytes);
    }

    private static void send(ByteChannel channel, ByteBuffer message) throws IOException {
        for (message.clear(); message.hasRemaining(); ) {
            channel.write(message);
        }
    }

    private static boolean receive(ByteChannel channel, ByteBuffer message) throws IOException {
        for (message.clear(); message.hasRemaining(); ) {
            if (channel.read(message) < 0) {
                return false;
            }
        }
        return true;
    }
}
