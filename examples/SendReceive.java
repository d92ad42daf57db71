import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * Either {@code rdma_server} or {@code rdma_client}: one message each way over a connection, in the blocking style.
 *
 * <pre>
 * java --enable-native-access=ALL-UNNAMED -cp target/verbs4j-cli.jar examples/SendReceive.java \
 *     server|client ADDRESS [PORT]
 * </pre>
 *
 * <p>The address is the server's, on an RDMA interface.
 */
@SuppressWarnings("DefaultPackage")
public final class SendReceive {
    private static final int MESSAGE_BYTES = 16;
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private SendReceive() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (Fabric fabric = Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments) throws InterruptedException {
        if (arguments.length < 2 || arguments.length > 3 || !arguments[0].matches("server|client")) {
            throw new IllegalArgumentException("usage: SendReceive server|client ADDRESS [PORT]");
        }
        InetSocketAddress address =
                new InetSocketAddress(arguments[1], arguments.length > 2 ? Integer.parseInt(arguments[2]) : 7471);
        Completion received = arguments[0].equals("server") ? serve(fabric, address, out) : ask(fabric, address);
        out.println("sent " + MESSAGE_BYTES + " bytes and received " + received.length());
    }

    private static Completion serve(Fabric fabric, InetSocketAddress address, PrintStream out)
            throws InterruptedException {
        try (Listener listener = Listener.bind(fabric, address)) {
            out.println("listening on " + address.getHostString() + " port "
                    + listener.localAddress().getPort());
            try (ConnectRequest request = listener.take();
                    CompletionQueue sends = request.context().createCq(1);
                    CompletionQueue receives = request.context().createCq(1);
                    ProtectionDomain pd = request.context().allocatePd()) {
                // The client sends as soon as it is accepted, so the receive comes first.
                postReceive(pd, request.createQueuePair(pd, spec(sends, receives)));
                try (Connection connection = request.accept()) {
                    Completion question = await(receives);
                    connection.queuePair().post(new SendRequest().from(pd.allocate(MESSAGE_BYTES)));
                    await(sends);
                    return question;
                }
            }
        }
    }

    private static Completion ask(Fabric fabric, InetSocketAddress server) throws InterruptedException {
        try (Connector connector = Connector.resolve(fabric, server);
                CompletionQueue sends = connector.context().createCq(1);
                CompletionQueue receives = connector.context().createCq(1);
                ProtectionDomain pd = connector.context().allocatePd()) {
            postReceive(pd, connector.createQueuePair(pd, spec(sends, receives)));
            try (Connection connection = connector.connect()) {
                connection.queuePair().post(new SendRequest().from(pd.allocate(MESSAGE_BYTES)));
                await(sends);
                return await(receives);
            }
        }
    }

    private static QueuePairSpec spec(CompletionQueue sends, CompletionQueue receives) {
        return QueuePairSpec.reliable()
                .sendCompletionQueue(sends)
                .receiveCompletionQueue(receives)
                .build();
    }

    /** The region lasts until its domain is closed. */
    private static void postReceive(ProtectionDomain pd, QueuePair qp) {
        qp.post(new ReceiveRequest().into(pd.allocate(MESSAGE_BYTES, Access.LOCAL_WRITE)));
    }

    private static Completion await(CompletionQueue queue) throws InterruptedException {
        return queue.poll(TIMEOUT)
                .orElseThrow(() -> new IllegalStateException("the peer is silent"))
                .orThrow();
    }
}
