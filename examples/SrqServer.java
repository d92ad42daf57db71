import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import java.io.PrintStream;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/**
 * A server with a virtual thread for each client, and one shared receive queue for them all.
 *
 * <p>A client sends numbers, and after each gets its running total back. An empty message says goodbye. One thread
 * takes every receive and passes it to the client's own thread.
 *
 * <p>A send must find a receive: on iWARP the connection ends otherwise. A client has one message in flight at most, so
 * the queue has a receive for each, up to a limit. Beyond that, or if a client does not wait for its answer, the others rely
 * on retries. So on iWARP a shared queue must trust its clients.
 */
@SuppressWarnings("DefaultPackage")
public final class SrqServer {
    private static final int MAX_BUFFERS = 4096;
    private static final int ROUNDS = 10;
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final Map<Integer, BlockingQueue<OptionalLong>> mailboxes = new ConcurrentHashMap<>();
    private final ProtectionDomain pd;
    private final CompletionQueue receives;
    private final SharedReceiveQueue srq;
    private final MemoryRegion buffers;

    private SrqServer(Context context, int depth) {
        pd = context.allocatePd();
        receives = context.createCq(depth);
        srq = pd.createSrq(depth);
        buffers = pd.allocate((long) depth * Long.BYTES, Access.LOCAL_WRITE);
        LongStream.range(0, depth).forEach(this::postReceive);
    }

    public static void main(String[] arguments) throws InterruptedException, ExecutionException {
        // Closing the fabric closes all that was made from it.
        try (Fabric fabric = Boolean.getBoolean("software") ? Fabric.software() : Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments)
            throws InterruptedException, ExecutionException {
        if (arguments.length != 4 || !arguments[0].matches("server|client")) {
            throw new IllegalArgumentException("usage: SrqServer server|client ADDRESS PORT CLIENTS");
        }
        InetSocketAddress address = new InetSocketAddress(arguments[1], Integer.parseInt(arguments[2]));
        int clients = Integer.parseInt(arguments[3]);
        if (arguments[0].equals("server")) {
            try (Listener listener = Listener.bind(fabric, address)) {
                Context context = listener.context()
                        .orElseThrow(() ->
                                new IllegalArgumentException("a shared queue is on one device: give its address"));
                out.println("listening on " + arguments[1] + " port "
                        + listener.localAddress().getPort());
                new SrqServer(context, Math.clamp(clients, 1, MAX_BUFFERS)).serve(listener, clients, out);
            }
        } else {
            try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
                Callable<Long> client = () -> ask(fabric, address);
                for (Future<Long> total : threads.invokeAll(Collections.nCopies(clients, client))) {
                    out.println("total " + total.get());
                }
            }
        }
    }

    private void serve(Listener listener, int clients, PrintStream out) throws InterruptedException {
        Thread dispatcher = Thread.ofVirtual().start(this::dispatch);
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < clients; i++) {
                ConnectRequest request = listener.take();
                threads.execute(() -> {
                    try (request) {
                        out.println("served a total of " + converse(request));
                    } catch (InterruptedException | RuntimeException e) {
                        out.println("dropped a client: " + e.getMessage()); // The others carry on.
                    }
                });
            }
        } finally {
            dispatcher.interrupt();
            dispatcher.join();
        }
    }

    private void dispatch() {
        try {
            while (true) {
                Completion message = receives.take();
                OptionalLong number = message.isSuccess() && message.length() == Long.BYTES
                        ? OptionalLong.of(buffers.segment().getAtIndex(JAVA_LONG, message.id()))
                        : OptionalLong.empty();
                // The buffer goes back before the client can be answered, and so before it can send again.
                postReceive(message.id());
                BlockingQueue<OptionalLong> mailbox = mailboxes.get(message.queuePairNumber());
                if (mailbox != null) {
                    // A client that does not wait for its answer loses messages, and cannot stall this thread.
                    mailbox.offer(number);
                }
            }
        } catch (InterruptedException stopped) {
            // Every client has been served.
        }
    }

    private void postReceive(long buffer) {
        srq.post(new ReceiveRequest().id(buffer).into(buffers, buffer * Long.BYTES, Long.BYTES));
    }

    private long converse(ConnectRequest request) throws InterruptedException {
        try (CompletionQueue sends = request.context().createCq(1)) {
            QueuePair qp = request.createQueuePair(
                    pd,
                    spec(sends)
                            .receiveCompletionQueue(receives)
                            .sharedReceiveQueue(srq)
                            .build());
            BlockingQueue<OptionalLong> mailbox = new ArrayBlockingQueue<>(1);
            mailboxes.put(qp.number(), mailbox);
            try (Connection _ = request.accept()) {
                for (long total = 0; ; ) {
                    OptionalLong number = mailbox.poll(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
                    if (number == null) {
                        throw new IllegalStateException("it is silent");
                    }
                    if (number.isEmpty()) {
                        return total;
                    }
                    total += number.getAsLong();
                    send(qp, sends, total);
                }
            } finally {
                mailboxes.remove(qp.number(), mailbox);
            }
        }
    }

    private static long ask(Fabric fabric, InetSocketAddress server) throws InterruptedException {
        try (Connector connector = Connector.resolve(fabric, server);
                ProtectionDomain pd = connector.context().allocatePd();
                CompletionQueue sends = connector.context().createCq(1);
                CompletionQueue answers = connector.context().createCq(1)) {
            QueuePair qp = connector.createQueuePair(
                    pd, spec(sends).receiveCompletionQueue(answers).build());
            MemoryRegion total = pd.allocate(Long.BYTES, Access.LOCAL_WRITE);
            Connection connection = connector.connect();
            for (int number = 1; number <= ROUNDS; number++) {
                qp.post(new ReceiveRequest().into(total));
                send(qp, sends, number);
                answers.poll(TIMEOUT).orElseThrow().orThrow();
            }
            qp.post(new SendRequest().empty());
            connection.awaitDisconnect(TIMEOUT);
            return total.segment().get(JAVA_LONG, 0);
        }
    }

    private static QueuePairSpec.Builder spec(CompletionQueue sends) {
        return QueuePairSpec.reliable()
                .sendCompletionQueue(sends)
                .sendDepth(1)
                .receiveDepth(1)
                .inlineBytes(Long.BYTES);
    }

    private static void send(QueuePair qp, CompletionQueue sends, long number) throws InterruptedException {
        qp.post(new SendRequest().inline(MemorySegment.ofArray(new long[] {number})));
        sends.poll(TIMEOUT).orElseThrow().orThrow();
    }
}
