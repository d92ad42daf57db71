import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.FlowRule;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.Inet4Address;
import java.net.NetworkInterface;
import java.net.StandardProtocolFamily;
import java.nio.ByteOrder;
import java.nio.channels.DatagramChannel;
import java.time.Duration;
import java.time.Instant;

/**
 * Receives a UDP multicast feed past the kernel, and prints the time at which the card saw each datagram.
 *
 * <pre>
 * java --enable-native-access=ALL-UNNAMED -cp target/verbs4j-cli.jar examples/MulticastFeed.java \
 *     INTERFACE GROUP PORT COUNT
 * </pre>
 *
 * <p>It needs {@code CAP_NET_RAW}. With several cards, name the interface's own with {@code -Dverbs4j.device}. It gives
 * up after a minute of silence.
 */
@SuppressWarnings("DefaultPackage")
public final class MulticastFeed implements CompletionHandler {
    private static final int DEPTH = 256;
    /** Room for a jumbo frame, since a frame that is too long for its receive fails the queue pair. */
    private static final int SLOT_BYTES = 9216;

    private static final int ETHERNET_BYTES = 14;
    private static final int UDP_BYTES = 8;
    private static final ValueLayout.OfShort NETWORK_SHORT =
            ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private final QueuePair qp;
    private final MemoryRegion slots;
    private final PrintStream out;
    private final ReceiveRequest receive = new ReceiveRequest();
    private int received;

    private MulticastFeed(QueuePair qp, MemoryRegion slots, PrintStream out) {
        this.qp = qp;
        this.slots = slots;
        this.out = out;
        for (int slot = 0; slot < DEPTH; slot++) {
            post(slot);
        }
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        try (Fabric fabric = Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments)
            throws IOException, InterruptedException {
        if (arguments.length != 4) {
            throw new IllegalArgumentException("usage: MulticastFeed INTERFACE GROUP PORT COUNT");
        }
        NetworkInterface device = NetworkInterface.getByName(arguments[0]);
        if (device == null) {
            throw new IllegalArgumentException("there is no interface " + arguments[0] + " with an address");
        }
        Inet4Address group = Inet4Address.ofLiteral(arguments[1]);
        FlowRule rule = FlowRule.builder()
                .ethernet()
                .ipv4()
                .destination(arguments[1])
                .udp()
                .destinationPort(Integer.parseInt(arguments[2]))
                .build();
        int count = Integer.parseInt(arguments[3]);

        try (Context context = fabric.open();
                DatagramChannel membership = DatagramChannel.open(StandardProtocolFamily.INET)) {
            ProtectionDomain pd = context.allocatePd();
            CompletionQueue cq = context.createCq(
                    CompletionQueueSpec.builder(DEPTH).wallClock(true).build());
            // With any VLAN tag stripped, the IP header is always in the same place.
            QueuePair qp = pd.createQueuePair(QueuePairSpec.rawPacket()
                    .completionQueue(cq)
                    .receiveDepth(DEPTH)
                    .stripVlan(true)
                    .build());
            qp.activate();
            MulticastFeed feed = new MulticastFeed(qp, pd.allocate((long) DEPTH * SLOT_BYTES, Access.LOCAL_WRITE), out);
            qp.createFlow(rule);
            // The rule tells only the card. This socket has the kernel ask the switch for the group, and reads nothing.
            membership.join(group, device);
            out.println("joined " + group.getHostAddress());

            while (feed.received < count) {
                if (cq.poll(feed, count - feed.received, TIMEOUT) == 0) {
                    throw new IllegalStateException("nothing came for " + TIMEOUT.toSeconds() + " seconds");
                }
            }
        }
    }

    @Override
    public void onCompletion(CompletionView completion) {
        long slot = completion.orThrow().id();
        int bytes = payloadBytes(slots.segment().asSlice(slot * SLOT_BYTES, completion.length()));
        if (bytes >= 0) {
            received++;
            out.println(bytes + " bytes at " + Instant.EPOCH.plusNanos(completion.wallClockNanos()));
        }
        post(slot);
    }

    /** Negative for a fragment, or if the headers claim more than came. A short frame is padded, so UDP's length counts. */
    private static int payloadBytes(MemorySegment frame) {
        long udp = ETHERNET_BYTES + 4L * (frame.get(ValueLayout.JAVA_BYTE, ETHERNET_BYTES) & 0xF);
        if (udp + UDP_BYTES > frame.byteSize()) {
            return -1;
        }
        int length = Short.toUnsignedInt(frame.get(NETWORK_SHORT, udp + 4));
        return udp + length > frame.byteSize() ? -1 : length - UDP_BYTES;
    }

    private void post(long slot) {
        qp.post(receive.id(slot).into(slots, slot * SLOT_BYTES, SLOT_BYTES));
    }
}
