import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import java.io.EOFException;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Either side of {@code ibv_rc_pingpong}: a reliable connection made by hand, with addresses exchanged over TCP.
 *
 * <pre>
 * java --enable-native-access=ALL-UNNAMED -cp target/verbs4j-cli.jar examples/RcPingPong.java \
 *     server|client [ADDRESS [PORT [ITERATIONS]]]
 * </pre>
 *
 * <p>Give the stock tool the same number of iterations, and with {@code -g} the index of a GID that this side reaches.
 */
@SuppressWarnings("DefaultPackage")
public final class RcPingPong {
    private static final int MESSAGE_BYTES = 4096;
    private static final int RECORD_BYTES = 52;
    private static final byte[] DONE = "done\0".getBytes(US_ASCII);
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private RcPingPong() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        try (Fabric fabric = Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments)
            throws IOException, InterruptedException {
        if (arguments.length == 0 || arguments.length > 4 || !arguments[0].matches("server|client")) {
            throw new IllegalArgumentException("usage: RcPingPong server|client [ADDRESS [PORT [ITERATIONS]]]");
        }
        boolean client = arguments[0].equals("client");
        InetSocketAddress address = new InetSocketAddress(
                arguments.length > 1 ? arguments[1] : "127.0.0.1",
                arguments.length > 2 ? Integer.parseInt(arguments[2]) : 18515);
        int iterations = arguments.length > 3 ? Integer.parseInt(arguments[3]) : 1000;

        try (Context context = fabric.open();
                ProtectionDomain pd = context.allocatePd();
                CompletionQueue sends = context.createCq(1);
                CompletionQueue receives = context.createCq(1);
                MemoryRegion outgoing = pd.allocate(MESSAGE_BYTES);
                MemoryRegion incoming = pd.allocate(MESSAGE_BYTES, Access.LOCAL_WRITE);
                QueuePair qp = pd.createQueuePair(QueuePairSpec.reliable()
                        .sendCompletionQueue(sends)
                        .receiveCompletionQueue(receives)
                        .build())) {
            ReceiveRequest receive = new ReceiveRequest().into(incoming);
            qp.modify(QueuePairAttributes.toInit(qp).build());
            qp.post(receive);

            try (Socket socket = client ? connect(address) : accept(address, out)) {
                socket.setSoTimeout((int) TIMEOUT.toMillis());
                if (client) {
                    socket.getOutputStream().write(format(qp.endpoint()));
                    qp.connect(parse(read(socket, RECORD_BYTES)));
                    socket.getOutputStream().write(DONE);
                } else {
                    // The client sends as soon as it has this side's record, so be ready first.
                    qp.connect(parse(read(socket, RECORD_BYTES)));
                    socket.getOutputStream().write(format(qp.endpoint()));
                    read(socket, DONE.length);
                }
            }

            SendRequest send = new SendRequest().from(outgoing);
            int sent = 0;
            int received = 0;
            long bytes = 0;
            for (boolean myTurn = client; sent < iterations || received < iterations; myTurn = !myTurn) {
                if (myTurn) {
                    qp.post(send);
                    await(sends);
                    sent++;
                } else {
                    bytes += await(receives).length();
                    received++;
                    qp.post(receive);
                }
            }
            out.println(context.device().name() + ": sent " + sent + " and received " + received + " messages, with "
                    + bytes + " bytes received");
        }
    }

    private static Completion await(CompletionQueue queue) throws InterruptedException {
        return queue.poll(TIMEOUT)
                .orElseThrow(() -> new IllegalStateException("the peer is silent"))
                .orThrow();
    }

    private static Socket connect(InetSocketAddress address) throws IOException {
        Socket socket = new Socket();
        socket.connect(address, (int) TIMEOUT.toMillis());
        return socket;
    }

    private static Socket accept(InetSocketAddress address, PrintStream out) throws IOException {
        try (ServerSocket server = new ServerSocket()) {
            server.bind(address);
            out.println("listening on " + address.getHostString() + " port " + server.getLocalPort());
            return server.accept();
        }
    }

    private static byte[] read(Socket socket, int length) throws IOException {
        byte[] bytes = socket.getInputStream().readNBytes(length);
        if (bytes.length < length) {
            throw new EOFException("the peer closed its socket early");
        }
        return bytes;
    }

    /** The stock tool's record is LID:QPN:PSN:GID in hexadecimal, and a NUL. */
    private static byte[] format(Endpoint local) {
        String gid = HexFormat.of().formatHex(local.gid().orElseThrow().toBytes());
        return "%04x:%06x:%06x:%s\0"
                .formatted(local.lid(), local.queuePairNumber(), local.psn(), gid)
                .getBytes(US_ASCII);
    }

    private static Endpoint parse(byte[] record) throws IOException {
        Matcher fields = Pattern.compile("(\\p{XDigit}{4}):(\\p{XDigit}{6}):(\\p{XDigit}{6}):(\\p{XDigit}{32})\0")
                .matcher(new String(record, US_ASCII));
        if (!fields.matches()) {
            throw new IOException("the peer's record is not LID:QPN:PSN:GID");
        }
        return Endpoint.builder(HexFormat.fromHexDigits(fields.group(2)))
                .lid(HexFormat.fromHexDigits(fields.group(1)))
                .psn(HexFormat.fromHexDigits(fields.group(3)))
                .gid(Gid.fromBytes(HexFormat.of().parseHex(fields.group(4))))
                .build();
    }
}
