import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import java.io.PrintStream;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.BiFunction;

/**
 * An echo over send and receive, with flow control by credits.
 *
 * <p>A send fails or stalls if the peer has no receive posted. So the client starts with {@code WINDOW} credits and
 * spends one on each message, and the server posts a new receive before each echo, which returns the credit. Both
 * sides turn retries off, so a mistake in this scheme would end the run rather than slow it.
 */
@SuppressWarnings("DefaultPackage")
public final class Echo {
    private static final int WINDOW = 8;
    private static final int MESSAGE_BYTES = 256;
    private static final int MESSAGES = 200;
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final ConnParam NO_RETRIES = ConnParam.builder().rnrRetry(0).build();

    private final CompletionQueue sends;
    private final CompletionQueue receives;
    private final MemoryRegion slots;
    private final QueuePair qp;

    private Echo(Context context, BiFunction<ProtectionDomain, QueuePairSpec, QueuePair> queuePairs) {
        ProtectionDomain pd = context.allocatePd();
        sends = context.createCq(WINDOW);
        receives = context.createCq(WINDOW);
        slots = pd.allocate(2 * WINDOW * MESSAGE_BYTES, Access.LOCAL_WRITE);
        qp = queuePairs.apply(
                pd,
                QueuePairSpec.reliable()
                        .sendCompletionQueue(sends)
                        .receiveCompletionQueue(receives)
                        .build());
    }

    public static void main(String[] arguments) throws InterruptedException {
        // Closing the fabric closes all that was made from it.
        try (Fabric fabric = Boolean.getBoolean("software") ? Fabric.software() : Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments) throws InterruptedException {
        if (arguments.length != 3 || !arguments[0].matches("server|client")) {
            throw new IllegalArgumentException("usage: Echo server|client ADDRESS PORT");
        }
        InetSocketAddress address = new InetSocketAddress(arguments[1], Integer.parseInt(arguments[2]));
        if (arguments[0].equals("server")) {
            try (Listener listener = Listener.bind(fabric, address)) {
                out.println("listening on " + arguments[1] + " port "
                        + listener.localAddress().getPort());
                ConnectRequest request = listener.take();
                out.println(
                        "echoed " + new Echo(request.context(), request::createQueuePair).serve(request) + " messages");
            }
        } else {
            Connector connector = Connector.resolve(fabric, address);
            new Echo(connector.context(), connector::createQueuePair).ask(connector);
            out.println("checked " + MESSAGES + " echoes");
        }
    }

    /** Message n arrives in slot n of a ring, and its echo leaves from there. */
    private long serve(ConnectRequest request) throws InterruptedException {
        for (int n = 0; n < WINDOW; n++) {
            qp.post(new ReceiveRequest().into(slots, offset(n), MESSAGE_BYTES));
        }
        try (Connection _ = request.accept(NO_RETRIES)) {
            for (long n = 0; ; n++) {
                Completion message = await(receives);
                if (message.status() == CompletionStatus.FLUSHED) {
                    return n; // The client has disconnected.
                }
                if (n >= WINDOW) {
                    await(sends).orThrow(); // Echo n - WINDOW is out, so the slot for message n + WINDOW is free.
                }
                qp.post(new ReceiveRequest().into(slots, offset(n + WINDOW), MESSAGE_BYTES));
                qp.post(new SendRequest()
                        .from(slots, offset(n), message.orThrow().length()));
            }
        }
    }

    /** Messages leave from the first half of the slots, and their echoes arrive in the second. */
    private void ask(Connector connector) throws InterruptedException {
        try (Connection _ = connector.connect(NO_RETRIES)) {
            int sent = 0;
            for (int echoed = 0; echoed < MESSAGES; echoed++) {
                for (; sent < MESSAGES && sent - echoed < WINDOW; sent++) {
                    slot(sent % WINDOW).fill((byte) sent);
                    qp.post(new ReceiveRequest().into(slots, offset(WINDOW + sent % WINDOW), MESSAGE_BYTES));
                    qp.post(new SendRequest().from(slots, offset(sent % WINDOW), MESSAGE_BYTES));
                }
                await(sends).orThrow();
                if (await(receives).orThrow().length() != MESSAGE_BYTES
                        || slot(echoed % WINDOW).mismatch(slot(WINDOW + echoed % WINDOW)) >= 0) {
                    throw new IllegalStateException("echo " + echoed + " differs from its message");
                }
            }
        }
    }

    private MemorySegment slot(long n) {
        return slots.segment().asSlice(offset(n), MESSAGE_BYTES);
    }

    private static long offset(long n) {
        return n % (2 * WINDOW) * MESSAGE_BYTES;
    }

    private static Completion await(CompletionQueue queue) throws InterruptedException {
        return queue.poll(TIMEOUT).orElseThrow(() -> new IllegalStateException("the peer is silent"));
    }
}
