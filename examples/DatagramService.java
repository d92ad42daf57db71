import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.Destination;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Either side of {@code udaddy}: a client looks up a datagram service, and ten datagrams go each way. It is written in
 * the event style.
 *
 * <pre>
 * java --enable-native-access=ALL-UNNAMED -cp target/verbs4j-cli.jar examples/DatagramService.java \
 *     server|client ADDRESS [PORT]
 * </pre>
 *
 * <p>The address is the server's, on an RDMA interface. The stock tool knows only the default port.
 */
@SuppressWarnings("DefaultPackage")
public final class DatagramService implements AutoCloseable {
    private static final int MESSAGES = 10;
    private static final int MESSAGE_BYTES = 100;
    private static final int SLOT_BYTES = Datagram.HEADER_BYTES + MESSAGE_BYTES;
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final CmId id;
    private final CompletionQueue sends;
    private final CompletionQueue receives;
    private final ProtectionDomain pd;
    private final MemoryRegion incoming;
    private final QueuePair qp;

    private DatagramService(CmId id) {
        this.id = id;
        sends = id.context().createCq(MESSAGES);
        receives = id.context().createCq(MESSAGES);
        pd = id.context().allocatePd();
        incoming = pd.allocate(MESSAGES * SLOT_BYTES, Access.LOCAL_WRITE);
        qp = id.createQueuePair(
                pd,
                QueuePairSpec.datagram()
                        .sendCompletionQueue(sends)
                        .receiveCompletionQueue(receives)
                        .build());
        // A datagram that finds no receive is dropped.
        for (long offset = 0; offset < incoming.length(); offset += SLOT_BYTES) {
            qp.post(new ReceiveRequest().into(incoming, offset, SLOT_BYTES));
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        try (Fabric fabric = Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments) throws InterruptedException {
        if (arguments.length < 2 || arguments.length > 3 || !arguments[0].matches("server|client")) {
            throw new IllegalArgumentException("usage: DatagramService server|client ADDRESS [PORT]");
        }
        boolean server = arguments[0].equals("server");
        InetSocketAddress address =
                new InetSocketAddress(arguments[1], arguments.length > 2 ? Integer.parseInt(arguments[2]) : 7174);

        try (EventChannel channel = EventChannel.open(fabric)) {
            CmId own = CmId.create(channel, PortSpace.UDP);
            if (server) {
                int port =
                        own.bind(address).listen(1).localAddress().orElseThrow().getPort();
                out.println("listening on " + address.getHostString() + " port " + port);
            } else {
                own.resolveAddress(address, TIMEOUT);
            }
            List<Completion> received = exchange(channel, own, server);
            out.println("sent " + MESSAGES + " and received " + received.size() + " messages, with "
                    + received.stream().mapToLong(Completion::datagramLength).sum() + " bytes received");
        }
    }

    private static List<Completion> exchange(EventChannel channel, CmId own, boolean server)
            throws InterruptedException {
        try {
            while (true) {
                CmEvent event = server
                        ? channel.take()
                        : channel.poll(TIMEOUT).orElseThrow(() -> new IllegalStateException("the server is silent"));
                switch (event) {
                    case CmEvent.AddressResolved(CmId id) -> id.resolveRoute(TIMEOUT);
                    case CmEvent.RouteResolved(CmId id) ->
                        id.attach(new DatagramService(id)).connect(ConnParam.DEFAULTS);
                    case CmEvent.ServiceResolved(CmId id, Destination service) -> {
                        return id.attachment(DatagramService.class)
                                .orElseThrow()
                                .ask(service);
                    }
                    case CmEvent.ConnectRequested request -> {
                        return serve(request.id());
                    }
                    default -> throw new IllegalStateException("cannot go on after " + event);
                }
            }
        } finally {
            own.attachment(DatagramService.class).ifPresent(DatagramService::close);
        }
    }

    private List<Completion> ask(Destination service) throws InterruptedException {
        send(pd.createAh(service.address()), service.queuePairNumber(), service.qkey());
        return receive();
    }

    /** A look-up tells the server nothing of the client's queue pair, but a datagram does. */
    private static List<Completion> serve(CmId id) throws InterruptedException {
        try (DatagramService side = new DatagramService(id)) {
            id.accept(ConnParam.DEFAULTS);
            List<Completion> received = side.receive();
            // Receives complete in the order of posting, so the first datagram begins the region.
            Datagram first = Datagram.of(received.getFirst(), side.incoming.segment());
            AddressHandle back = side.pd.createAh(id.context().replyAddress(first, id.devicePort()));
            side.send(
                    back,
                    first.completion().sourceQueuePairNumber(),
                    side.qp.attributes().qkey());
            return received;
        }
    }

    private void send(AddressHandle route, int queuePairNumber, int qkey) throws InterruptedException {
        // udaddy's server replies to the queue pair number in the immediate data.
        SendRequest request = new SendRequest()
                .sendWithImmediate(qp.number())
                .from(pd.allocate(MESSAGE_BYTES))
                .to(route, queuePairNumber, qkey);
        for (int i = 0; i < MESSAGES; i++) {
            qp.post(request);
            await(sends);
        }
    }

    private List<Completion> receive() throws InterruptedException {
        List<Completion> received = new ArrayList<>();
        while (received.size() < MESSAGES) {
            received.add(await(receives));
        }
        return received;
    }

    private static Completion await(CompletionQueue queue) throws InterruptedException {
        return queue.poll(TIMEOUT)
                .orElseThrow(() -> new IllegalStateException("the peer is silent, or a datagram was lost"))
                .orThrow();
    }

    @Override
    public void close() {
        id.close();
        pd.close();
        receives.close();
        sends.close();
    }
}
