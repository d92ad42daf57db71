import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.netty.RdmaServerSocketChannel;
import io.github.verbs4j.netty.RdmaSocketChannel;
import io.github.verbs4j.verbs.Fabric;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.arrow.flight.BackpressureStrategy;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Arrow Flight over gRPC over RDMA. The server streams a table of squares to one client, which checks every row.
 *
 * <p>Only the two channel factories are particular to RDMA. Arrow needs the JVM options
 * {@code --add-opens=java.base/java.nio=ALL-UNNAMED} and {@code -Dio.netty.noUnsafe=false}.
 */
@SuppressWarnings("DefaultPackage")
public final class FlightTable {
    private static final int BATCH_ROWS = 65_536;
    private static final Schema SCHEMA = new Schema(List.of(Field.notNullable("square", new ArrowType.Int(64, true))));

    private FlightTable() {}

    public static void main(String[] arguments) throws Exception {
        try (Fabric fabric = Boolean.getBoolean("software") ? Fabric.software() : Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments) throws Exception {
        if (!String.join(" ", arguments).matches("server \\S+ \\d+|client \\S+ \\d+ \\d+")) {
            throw new IllegalArgumentException("usage: FlightTable server ADDRESS PORT | client ADDRESS PORT ROWS");
        }
        int port = Integer.parseInt(arguments[2]);
        EventLoopGroup loops = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
        try (BufferAllocator allocator = new RootAllocator()) {
            if (arguments[0].equals("server")) {
                serve(fabric, loops, allocator, arguments[1], port, out);
            } else {
                long rows = fetch(fabric, loops, allocator, new InetSocketAddress(arguments[1], port), arguments[3]);
                out.println("checked " + rows + " rows");
            }
        } finally {
            loops.shutdownGracefully(0, 30, TimeUnit.SECONDS).sync();
        }
    }

    private static void serve(
            Fabric fabric, EventLoopGroup loops, BufferAllocator allocator, String host, int port, PrintStream out)
            throws Exception {
        Consumer<NettyServerBuilder> overRdma = grpc -> grpc.channelFactory(() -> new RdmaServerSocketChannel(fabric))
                .bossEventLoopGroup(loops)
                .workerEventLoopGroup(loops);
        Squares squares = new Squares(allocator);
        try (FlightServer server = FlightServer.builder(allocator, Location.forGrpcInsecure(host, port), squares)
                .transportHint("grpc.builderConsumer", overRdma)
                .build()
                .start()) {
            out.println("listening on " + host + " port " + server.getPort());
            squares.served.await();
            server.shutdown();
            server.awaitTermination();
        }
    }

    private static long fetch(
            Fabric fabric, EventLoopGroup loops, BufferAllocator allocator, InetSocketAddress server, String rows)
            throws Exception {
        ManagedChannel overRdma = NettyChannelBuilder.forAddress(server)
                .channelFactory(() -> new RdmaSocketChannel(fabric), InetSocketAddress.class)
                .eventLoopGroup(loops)
                .usePlaintext()
                .build();
        try (FlightClient client = FlightGrpcUtils.createFlightClient(allocator, overRdma);
                FlightStream stream = client.getStream(new Ticket(rows.getBytes(UTF_8)))) {
            long row = 0;
            while (stream.next()) {
                BigIntVector column = (BigIntVector) stream.getRoot().getVector("square");
                for (int i = 0; i < column.getValueCount(); i++, row++) {
                    if (column.get(i) != row * row) {
                        throw new IllegalStateException("row " + row + " holds " + column.get(i));
                    }
                }
            }
            return row;
        }
    }

    /** Answers a ticket, which is a number of rows, with that many squares. */
    private static final class Squares extends NoOpFlightProducer {
        final CountDownLatch served = new CountDownLatch(1);
        private final BufferAllocator allocator;

        Squares(BufferAllocator allocator) {
            this.allocator = allocator;
        }

        @Override
        public void getStream(CallContext context, Ticket ticket, ServerStreamListener client) {
            long rows = Long.parseLong(new String(ticket.getBytes(), UTF_8));
            BackpressureStrategy pace = new BackpressureStrategy.CallbackBackpressureStrategy();
            pace.register(client);
            // gRPC tells of room on the thread that called this method, so the waiting is done on another.
            Thread.startVirtualThread(() -> {
                try (VectorSchemaRoot batch = VectorSchemaRoot.create(SCHEMA, allocator)) {
                    client.start(batch);
                    for (long first = 0;
                            first < rows && pace.waitForListener(0) == BackpressureStrategy.WaitResult.READY;
                            first += BATCH_ROWS) {
                        fill(batch, first, (int) Math.min(BATCH_ROWS, rows - first));
                        client.putNext();
                    }
                    client.completed();
                } catch (RuntimeException e) {
                    client.error(e);
                }
                served.countDown();
            });
        }

        private static void fill(VectorSchemaRoot batch, long first, int count) {
            BigIntVector column = (BigIntVector) batch.getVector("square");
            column.allocateNew(count);
            for (int i = 0; i < count; i++) {
                column.set(i, (first + i) * (first + i));
            }
            batch.setRowCount(count);
        }
    }
}
