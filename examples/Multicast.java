import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.Destination;
import io.github.verbs4j.cm.Membership;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.verbs.Access;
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
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * Either side of {@code mckey}: ten datagrams to a multicast group.
 *
 * <pre>
 * java --enable-native-access=ALL-UNNAMED -cp target/verbs4j-cli.jar examples/Multicast.java \
 *     sender|receiver LOCAL_ADDRESS GROUP
 * </pre>
 *
 * <p>The local address chooses the RDMA interface, and on RoCE v2 the group must be IPv4. Nothing is sent twice, so
 * start the receivers first. They wait for a minute.
 */
@SuppressWarnings("DefaultPackage")
public final class Multicast {
    private static final int MESSAGES = 10;
    private static final int MESSAGE_BYTES = 100;
    private static final int SLOT_BYTES = Datagram.HEADER_BYTES + MESSAGE_BYTES;
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private Multicast() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (Fabric fabric = Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments) throws InterruptedException {
        if (arguments.length != 3 || !arguments[0].matches("sender|receiver")) {
            throw new IllegalArgumentException("usage: Multicast sender|receiver LOCAL_ADDRESS GROUP");
        }
        InetAddress group = InetAddress.ofLiteral(arguments[2]);

        try (CmId id = CmId.create(fabric, PortSpace.UDP)) {
            id.bind(new InetSocketAddress(arguments[1], 0));
            try (CompletionQueue cq = id.context().createCq(MESSAGES);
                    ProtectionDomain pd = id.context().allocatePd()) {
                // Joining attaches the id's queue pair to the group, so the queue pair comes first.
                QueuePair qp = id.createQueuePair(
                        pd, QueuePairSpec.datagram().completionQueue(cq).build());
                if (arguments[0].equals("sender")) {
                    Destination members = id.join(group, Membership.SEND_ONLY).awaitJoin(group, TIMEOUT);
                    send(pd, qp, cq, members);
                    out.println("sent " + MESSAGES + " messages");
                } else {
                    postReceives(pd, qp);
                    id.join(group, Membership.FULL).awaitJoin(group, TIMEOUT);
                    out.println("joined " + group.getHostAddress());
                    long bytes = 0;
                    for (int i = 0; i < MESSAGES; i++) {
                        bytes += await(cq).datagramLength();
                    }
                    out.println("received " + MESSAGES + " messages, with " + bytes + " bytes");
                }
            }
        }
    }

    private static void send(ProtectionDomain pd, QueuePair qp, CompletionQueue cq, Destination members)
            throws InterruptedException {
        SendRequest request = new SendRequest()
                .from(pd.allocate(MESSAGE_BYTES))
                .to(pd.createAh(members.address()), members.queuePairNumber(), members.qkey());
        for (int i = 0; i < MESSAGES; i++) {
            qp.post(request);
            await(cq);
        }
    }

    /** A datagram that finds no receive is dropped, so there is one for each. */
    private static void postReceives(ProtectionDomain pd, QueuePair qp) {
        MemoryRegion incoming = pd.allocate(MESSAGES * SLOT_BYTES, Access.LOCAL_WRITE);
        for (long offset = 0; offset < incoming.length(); offset += SLOT_BYTES) {
            qp.post(new ReceiveRequest().into(incoming, offset, SLOT_BYTES));
        }
    }

    private static Completion await(CompletionQueue queue) throws InterruptedException {
        return queue.poll(TIMEOUT)
                .orElseThrow(() -> new IllegalStateException("nobody sends, or a datagram was lost"))
                .orThrow();
    }
}
