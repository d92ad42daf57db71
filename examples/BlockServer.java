import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.BufferPool;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.PooledBuffer;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.Transfers;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Serves a file in blocks to one client, which saves a copy.
 *
 * <p>The client asks on a socket where each block is. It then reads the block straight from the server's page cache, on
 * a second connection, so the server's processor never touches the data. The pool limits how many reads are under way.
 */
@SuppressWarnings("DefaultPackage")
public final class BlockServer {
    private static final int BLOCK_BYTES = 64 << 10;
    private static final int READS_AT_ONCE = 8;
    private static final int GOODBYE = -1;
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private BlockServer() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        try (Fabric fabric = Boolean.getBoolean("software") ? Fabric.software() : Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments)
            throws IOException, InterruptedException {
        if (arguments.length != 4 || !arguments[0].matches("server|client")) {
            throw new IllegalArgumentException("usage: BlockServer server|client ADDRESS PORT FILE");
        }
        InetSocketAddress address = new InetSocketAddress(arguments[1], Integer.parseInt(arguments[2]));
        if (arguments[0].equals("server")) {
            serve(fabric, address, Path.of(arguments[3]), out);
        } else {
            fetch(fabric, address, Path.of(arguments[3]), out);
        }
    }

    private static void serve(Fabric fabric, InetSocketAddress address, Path file, PrintStream out)
            throws IOException, InterruptedException {
        long size = Files.size(file);
        try (RdmaServerSocket server = RdmaServerSocket.bind(fabric, address);
                Listener data = Listener.bind(fabric, new InetSocketAddress(address.getAddress(), 0))) {
            out.println("listening on " + address.getHostString() + " port "
                    + server.localAddress().getPort());
            try (RdmaSocket socket = server.accept()) {
                new DataOutputStream(socket.outputStream())
                        .writeInt(data.localAddress().getPort());
                try (ConnectRequest request = data.poll(TIMEOUT).orElseThrow();
                        ProtectionDomain pd = request.context().allocatePd();
                        Transfers _ = Transfers.create(pd, request::createQueuePair);
                        Connection _ = request.accept()) {
                    RemoteRegion whole =
                            pd.registerFile(file, 0, size, Access.REMOTE_READ).remote();
                    out.println("served " + answer(socket, whole) + " blocks");
                }
            }
        }
    }

    /** Tells the client how many blocks there are, and then where each one is that it asks for. */
    private static int answer(RdmaSocket socket, RemoteRegion file) throws IOException {
        DataInputStream requests = new DataInputStream(socket.inputStream());
        DataOutputStream replies = new DataOutputStream(socket.outputStream());
        replies.writeInt(Math.toIntExact(Math.ceilDiv(file.length(), BLOCK_BYTES)));
        int served = 0;
        for (int number = requests.readInt(); number != GOODBYE; number = requests.readInt()) {
            long start = (long) number * BLOCK_BYTES;
            replies.write(file.slice(start, Math.min(BLOCK_BYTES, file.length() - start))
                    .toBytes());
            served++;
        }
        return served;
    }

    private static void fetch(Fabric fabric, InetSocketAddress address, Path file, PrintStream out)
            throws IOException, InterruptedException {
        try (FileChannel copy = FileChannel.open(file, CREATE_NEW, WRITE);
                RdmaSocket socket = RdmaSocket.connect(fabric, address)) {
            int dataPort = new DataInputStream(socket.inputStream()).readInt();
            try (Connector connector =
                            Connector.resolve(fabric, new InetSocketAddress(address.getAddress(), dataPort));
                    ProtectionDomain pd = connector.context().allocatePd();
                    Transfers transfers = Transfers.create(pd, connector::createQueuePair);
                    Connection _ = connector.connect()) {
                // On iWARP the target of a read needs REMOTE_WRITE. Elsewhere LOCAL_WRITE is enough.
                ask(socket, transfers, pd.allocatePool(BLOCK_BYTES, READS_AT_ONCE, Access.REMOTE_WRITE), copy);
                out.println("saved " + copy.size() + " bytes");
            }
        }
    }

    private static void ask(RdmaSocket socket, Transfers transfers, BufferPool pool, FileChannel copy)
            throws IOException, InterruptedException {
        DataOutputStream requests = new DataOutputStream(socket.outputStream());
        DataInputStream replies = new DataInputStream(socket.inputStream());
        int blocks = replies.readInt();
        CompletableFuture<?> allSaved = CompletableFuture.allOf();
        for (int number = 0; number < blocks; number++) {
            requests.writeInt(number);
            RemoteRegion block = RemoteRegion.fromBytes(replies.readNBytes(RemoteRegion.BYTES));
            long start = (long) number * BLOCK_BYTES;
            PooledBuffer buffer = pool.take();
            CompletableFuture<?> saved = transfers
                    .read(block, buffer, 0)
                    .thenRun(() -> save(buffer.byteBuffer().limit((int) block.length()), copy, start))
                    .whenComplete((_, _) -> buffer.close());
            allSaved = CompletableFuture.allOf(allSaved, saved);
        }
        allSaved.join();
        requests.writeInt(GOODBYE);
    }

    private static void save(ByteBuffer block, FileChannel copy, long start) {
        try {
            while (block.hasRemaining()) {
                copy.write(block, start + block.position());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
