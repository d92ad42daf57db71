package io.github.verbs4j.perf;

import static io.github.verbs4j.verbs.Operation.READ;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;

import io.github.verbs4j.cm.PendingConnection;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.Transport;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One side's memory and queue pairs for the measured traffic, in either protocol. The protocol connects them. */
final class DataQueues {
    /** Where datagrams go: one peer, with a queue pair for each of ours. */
    record Route(AddressHandle handle, List<Endpoint> endpoints) {}

    final boolean client;
    // Null if every request uses the start of one buffer.
    final @Nullable BufferLayout layout;
    final CompletionQueue completions;
    final MemoryRegion source;
    // Where bytes arrive. On the server of a read or atomic run, it is the memory that the client accesses.
    final MemoryRegion destination;
    final QueuePair[] pairs;
    // The peer's memory, for each queue pair.
    final RemoteRegion[] targets;

    // The message sizes of the run, once they are agreed with the peer.
    List<Long> sizes = List.of();

    @Nullable
    Route route;

    // Null if the connection manager chose it.
    @Nullable
    Mtu mtu;

    private final Perf perf;
    private final ProtectionDomain domain;
    private final QueuePairSpec.Builder spec;
    private final ReceiveRequest receive;
    private final long[] receivesPosted;

    /** Allocates the memory and the completion queue, for messages of up to {@code maxSize} bytes. */
    DataQueues(
            Perf perf,
            Context context,
            boolean client,
            long maxSize,
            @Nullable BufferLayout layout,
            CloseStack resources) {
        this.perf = perf;
        this.client = client;
        this.layout = layout;
        domain = resources.add(context.allocatePd(), ProtectionDomain::close);
        CompletionQueueSpec.Builder cqSpec = CompletionQueueSpec.builder(Math.toIntExact(capacity(perf, client)));
        completions =
                resources.add(context.createCq(cqSpec.direct(perf.direct()).build()), CompletionQueue::close);

        long bytes = layout == null ? maxSize : layout.regionBytes(perf.queuePairs());
        long headerBytes = layout == null && perf.queuePairType() == QueuePairType.UD ? Datagram.HEADER_BYTES : 0;
        // Reads and atomics have only a destination. Sends and writes go to the server, and in a ping-pong also back.
        source = allocate(perf.settings.isPingPong() || (client && !perf.settings.isReadOrAtomic()) ? bytes : 1);
        destination = perf.settings.isPingPong() || perf.settings.isReadOrAtomic() || !client
                ? allocate(
                        bytes + headerBytes, destinationAccess(context.device().transport()))
                : domain.allocate(1, Access.LOCAL_WRITE);
        receive = new ReceiveRequest().into(destination);
        spec = spec(perf, client).completionQueue(completions);
        pairs = new QueuePair[perf.queuePairs()];
        targets = new RemoteRegion[pairs.length];
        receivesPosted = new long[pairs.length];
    }

    /** In perftest's protocol the memory has relaxed ordering, as in the stock tools. */
    private MemoryRegion allocate(long bytes, Access... access) {
        Stream<Access> ordering = perf.perftest() ? Stream.of(Access.RELAXED_ORDERING) : Stream.empty();
        return domain.allocate(bytes, Stream.concat(Stream.of(access), ordering).toArray(Access[]::new));
    }

    private Access destinationAccess(Transport transport) {
        return switch (perf.operation()) {
            case SEND -> Access.LOCAL_WRITE;
            case WRITE -> Access.REMOTE_WRITE;
            // On iWARP the response to a read arrives as a write.
            case READ ->
                !client ? Access.REMOTE_READ : transport == Transport.IWARP ? Access.REMOTE_WRITE : Access.LOCAL_WRITE;
            default -> client ? Access.LOCAL_WRITE : Access.REMOTE_ATOMIC;
        };
    }

    static List<Long> agreedSizes(Perf perf, int datagramBytes, Object peer) {
        List<Long> sizes = perf.settings.sizes(datagramBytes);
        if (perf.settings.sendsDatagrams() && sizes.getLast() > datagramBytes) {
            throw new IllegalArgumentException("the size of a datagram is " + sizes.getLast()
                    + ", but the MTU agreed with " + peer + " allows at most " + datagramBytes);
        }
        return sizes;
    }

    /** Whether the peer's requests name this side's memory. */
    static boolean isRemoteTarget(Perf perf, boolean client) {
        return perf.operation() != Operation.SEND && (!client || perf.settings.isPingPong());
    }

    static QueuePairSpec.Builder spec(Perf perf, boolean client) {
        QueuePairSpec.Builder spec = switch (perf.queuePairType()) {
            case UD -> QueuePairSpec.datagram();
            case SRD -> QueuePairSpec.reliableDatagram();
            case UC -> QueuePairSpec.unreliable();
            default -> QueuePairSpec.reliable();
        };
        return spec.sendDepth(sends(perf, client))
                .receiveDepth(Math.max(1, receives(perf, client)))
                .inlineBytes(perf.inlineBytes())
                .serviceLevel(perf.serviceLevel())
                .trafficClass(perf.trafficClass());
    }

    /** The completion queue needs room for every request, since a failure completes unsignalled ones too. */
    static long capacity(Perf perf, boolean client) {
        return perf.queuePairs() * ((long) sends(perf, client) + receives(perf, client));
    }

    private static int sends(Perf perf, boolean client) {
        if (client) {
            return perf.sendDepth();
        }
        return SendCredits.areNeeded(perf)
                ? SendCredits.maxGrants(perf)
                : perf.settings.isPingPong() ? ResponderLoop.DEPTH : 1;
    }

    private static int receives(Perf perf, boolean client) {
        if (client && SendCredits.areNeeded(perf)) {
            return SendCredits.maxGrants(perf);
        }
        return perf.operation() == Operation.SEND && (!client || perf.isLatency()) ? perf.receiveDepth() : 0;
    }

    /** Creates a queue pair on a connection manager id, and posts its receives. */
    void createPair(int index, PendingConnection pending) {
        pairs[index] = pending.createQueuePair(domain, spec.build());
        fillReceiveQueue(index);
    }

    /** Creates all the queue pairs, for {@link #connectPairs} to connect out-of-band. */
    void createPairs(int port, OptionalInt gidIndex) {
        gidIndex.ifPresent(spec::gidIndex);
        Arrays.setAll(pairs, _ -> domain.createQueuePair(spec.port(port).build()));
    }

    /** Connects each queue pair to the endpoint with its index, and posts its receives. */
    void connectPairs(List<Endpoint> peers, Mtu agreedMtu) {
        mtu = agreedMtu;
        for (int i = 0; i < pairs.length; i++) {
            if (perf.settings.isConnectionless()) {
                pairs[i].activate();
            } else {
                pairs[i].connect(peers.get(i));
            }
            fillReceiveQueue(i);
        }
        if (perf.settings.isConnectionless()) {
            route = new Route(domain.createAh(pairs[0].addressOf(peers.getFirst())), peers);
        }
    }

    private void fillReceiveQueue(int pair) {
        for (int i = receives(perf, client); i > 0; i--) {
            postReceive(pair);
        }
    }

    /** The id of a receive is the complement of its queue pair's index, so it is negative. */
    void postReceive(int pair) {
        if (layout != null) {
            long number = perf.isLatency() ? 0 : receivesPosted[pair]++;
            receive.into(destination, layout.receiveStart(pair, number), layout.receiveBytes());
        }
        pairs[pair].post(receive.id(~pair));
    }
}
