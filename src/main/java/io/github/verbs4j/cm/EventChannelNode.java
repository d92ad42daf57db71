package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;
import static io.github.verbs4j.internal.abi.Abi.RAI_PASSIVE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_REQUEST;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.Abi;
import io.github.verbs4j.internal.abi.rdma_addrinfo;
import io.github.verbs4j.internal.abi.rdma_cm_event;
import io.github.verbs4j.internal.abi.rdma_event_channel;
import io.github.verbs4j.internal.abi.sockaddr;
import io.github.verbs4j.internal.abi.sockaddr_in;
import io.github.verbs4j.internal.abi.sockaddr_in6;
import io.github.verbs4j.internal.events.EventPump;
import io.github.verbs4j.internal.events.EventSource;
import io.github.verbs4j.internal.events.Reactor;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.os.ServiceThreads;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ResourceKind;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.ResourceNode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_event_channel}. It copies and acknowledges each event at once, and passes the copy to its id. */
final class EventChannelNode extends ResourceNode implements EventSource {
    /** {@code listener} is set for a connect request. */
    record Delivery(CmIdNode id, @Nullable CmIdNode listener, RawEvent event) {}

    final IdRegistry registry;
    final EventPump pump;
    final Signal signal = new Signal();

    /** False for the fabric's own channel, whose events nobody takes. */
    private final boolean usersOwn;

    private final Queue<Delivery> unread = new ConcurrentLinkedQueue<>();

    // The event that the pump is moving.
    private final MemorySegment fetched = Arena.ofAuto().allocate(Abi.C_POINTER);
    private @Nullable CmIdNode incoming;
    private @Nullable Delivery copied;

    private EventChannelNode(IdRegistry registry, MemorySegment struct, boolean usersOwn) {
        super(registry.fabric, ResourceKind.EVENT_CHANNEL, struct, "an event channel of " + registry.fabric);
        this.registry = registry;
        this.usersOwn = usersOwn;
        pump = newPump(Reactor.CONNECTION_EVENTS, rdma_event_channel.fd(struct), this);
        dependOn(fabric);
    }

    /** The fabric must be in use. */
    static EventChannelNode create(IdRegistry registry, boolean usersOwn) {
        FabricNode fabric = registry.fabric;
        return Creation.of(
                List.of(fabric),
                fabric.cm::createEventChannel,
                fabric.cm::destroyEventChannel,
                struct -> new EventChannelNode(registry, struct, usersOwn));
    }

    @Override
    public void stopped() {
        signal.raise();
        for (Node dependent : descendants()) {
            if (dependent instanceof CmIdNode id) {
                if (pump.hasFailed()) {
                    id.fail(new ConnectionEnd(ConnectionEnd.Reason.DEVICE_FAILED, "its events can no longer be read"));
                }
                id.signal.raise();
            }
        }
    }

    /** The channel must be in use. */
    CmIdNode createId(PortSpace space) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment id = arena.allocate(Abi.C_POINTER);
            return Creation.of(
                    List.of(this),
                    () -> {
                        fabric.cm.createId(struct(), id, MemorySegment.NULL, space.code);
                        return id.get(Abi.C_POINTER, 0);
                    },
                    fabric.cm::destroyId,
                    struct -> new CmIdNode(this, struct, space.type, CmId.State.IDLE, null));
        }
    }

    /**
     * Only {@code rdma_create_ep} can choose a type. Asked for a passive endpoint, it does no more than bind, so the id
     * can still connect. The channel must be in use.
     */
    CmIdNode createXrcId(QueuePairType type, InetSocketAddress local) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment info = rdma_addrinfo.allocate(arena);
            MemorySegment source = SocketAddresses.allocate(arena, local);
            rdma_addrinfo.ai_flags(info, RAI_PASSIVE());
            rdma_addrinfo.ai_family(info, sockaddr.sa_family(source));
            rdma_addrinfo.ai_qp_type(info, type == QueuePairType.XRC_SEND ? IBV_QPT_XRC_SEND() : IBV_QPT_XRC_RECV());
            rdma_addrinfo.ai_port_space(info, PortSpace.IB.code);
            rdma_addrinfo.ai_src_addr(info, source);
            rdma_addrinfo.ai_src_len(info, (int)
                    (local.getAddress() instanceof Inet6Address ? sockaddr_in6.sizeof() : sockaddr_in.sizeof()));
            MemorySegment result = arena.allocate(Abi.C_POINTER);
            return Creation.of(
                    List.of(this),
                    () -> {
                        fabric.cm.createEp(result, info, MemorySegment.NULL, MemorySegment.NULL);
                        return result.get(Abi.C_POINTER, 0);
                    },
                    fabric.cm::destroyId,
                    id -> {
                        fabric.cm.migrateId(id, struct());
                        return new CmIdNode(this, id, type, CmId.State.BOUND, null);
                    });
        }
    }

    @Override
    public boolean fetch() {
        return fabric.cm.getCmEvent(struct(), fetched);
    }

    /** Ids enter the registry before they can have events, and leave it once their last is acknowledged. */
    @Override
    public void copy() {
        MemorySegment struct = fetched.get(Abi.C_POINTER, 0);
        boolean request = rdma_cm_event.event(struct) == RDMA_CM_EVENT_CONNECT_REQUEST();
        MemorySegment id = rdma_cm_event.id(struct);
        CmIdNode known = requireNonNull(registry.ids.get((request ? rdma_cm_event.listen_id(struct) : id).address()));
        RawEvent event = RawEvent.read(struct, known.type == QueuePairType.UD, known.groups::withToken);
        if (!request) {
            copied = new Delivery(known, null, event);
            return;
        }
        // A second run must not give the id a second node.
        if (incoming == null) {
            incoming = new CmIdNode(
                    this, id, known.type, CmId.State.REQUESTED, known.binding().local());
        }
        incoming.peerParam = event.param();
        copied = new Delivery(incoming, known, event);
        incoming = null;
    }

    @Override
    public void acknowledge() {
        fabric.cm.ackCmEvent(fetched.get(Abi.C_POINTER, 0));
    }

    /** Still under the pump's lock, so that a post that waits for that finds the queue pair ready. */
    @Override
    public void settle() {
        Delivery next = requireNonNull(copied);
        if (next.event.type() == RawEvent.Type.ESTABLISHED) {
            copied = new Delivery(next.id, null, next.id.queuePair.established(next.event));
        }
    }

    @Override
    public void deliver() {
        Delivery next = requireNonNull(copied);
        try {
            if (next.listener == null) {
                next.id.onEvent(next.event);
            } else if (!next.listener.offer(next)) {
                next.id.close();
            }
        } catch (VerbsException e) {
            // One id's failure must not stop the channel.
            ServiceThreads.report("Handling " + next.event.type() + " for " + next.id + " failed", e);
        }
        copied = null;
    }

    /** Under the lock of the id, or of its listener. The caller raises the signal. */
    void add(Delivery delivery) {
        if (usersOwn) {
            unread.add(delivery);
        }
    }

    /** Under the id's lock: removes an id's unread events, and those for requests to it. */
    List<Delivery> withdraw(CmIdNode id) {
        Predicate<Delivery> concerns = delivery -> id.equals(delivery.id) || id.equals(delivery.listener);
        List<Delivery> found = unread.stream().filter(concerns).toList();
        // A reader may take one meanwhile, and then it is not ours to move.
        return found.stream().filter(unread::remove).toList();
    }

    @Nullable
    Delivery next() {
        return unread.poll();
    }

    @Override
    public boolean isUsersOwn() {
        return usersOwn;
    }

    @Override
    protected void beginClosing() {
        pump.acknowledgeFetched();
        pump.stop();
    }

    @Override
    protected void destroy() {
        fabric.cm.destroyEventChannel(struct());
    }

    /** The handle may outlive a close by the fabric, and must not keep the ids and their attachments. */
    @Override
    protected void afterDestroy() {
        if (handle() instanceof EventChannel channel) {
            channel.ids.clear();
        }
    }
}
