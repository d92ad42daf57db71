package io.github.verbs4j.internal.software.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_INIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDR_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDR_RESOLVED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_DEVICE_REMOVAL;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_MULTICAST_JOIN;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ROUTE_RESOLVED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_OPTION_ID_ACK_TIMEOUT;
import static io.github.verbs4j.internal.abi.Abi.RDMA_OPTION_ID_REUSEADDR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_OPTION_ID_TOS;
import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_IPOIB;
import static io.github.verbs4j.internal.abi.Abi.RDMA_UDP_QKEY;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_ah_attr;
import io.github.verbs4j.internal.abi.ibv_global_route;
import io.github.verbs4j.internal.abi.ibv_qp;
import io.github.verbs4j.internal.abi.rdma_addr;
import io.github.verbs4j.internal.abi.rdma_cm_id;
import io.github.verbs4j.internal.abi.rdma_ib_addr;
import io.github.verbs4j.internal.abi.rdma_route;
import io.github.verbs4j.internal.abi.rdma_ud_param;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.internal.software.Datagrams;
import io.github.verbs4j.internal.software.DeviceState;
import io.github.verbs4j.internal.software.ErrnoException;
import io.github.verbs4j.internal.software.Port;
import io.github.verbs4j.internal.software.PortAddress;
import io.github.verbs4j.internal.software.Route;
import io.github.verbs4j.internal.software.SoftObject;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.wire.HandshakeParams;
import java.lang.foreign.MemorySegment;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_cm_id}: its channel, addresses, options, queue pair and groups. */
public final class SoftId extends SoftObject {
    public enum State {
        IDLE,
        BOUND,
        LISTENING,
        ADDRESS_RESOLVED,
        ROUTE_RESOLVED,
        CONNECTING,
        RESPONDED,
        REQUESTED,
        ACCEPTED,
        CONNECTED,
        ENDED
    }

    /** A multicast membership. The token is the caller's context pointer. */
    record Group(InetAddress address, boolean receives, long token) {
        MemorySegment gid() {
            return gidOf(address);
        }

        void describe(MemorySegment param) {
            Route.toIpv4(rdma_ud_param.ah_attr(param), PortAddress.LOCALHOST);
            ibv_global_route.dgid(ibv_ah_attr.grh(rdma_ud_param.ah_attr(param))).copyFrom(gid());
            rdma_ud_param.private_data(param, MemorySegment.ofAddress(token));
            rdma_ud_param.qp_num(param, Datagrams.MULTICAST_NUMBER);
            rdma_ud_param.qkey(param, RDMA_UDP_QKEY());
        }
    }

    final int space;
    final int type;
    public final SoftHandshake handshake = new SoftHandshake(this);
    public State state = State.IDLE;
    boolean reusesAddress;
    boolean isIpv6Only;
    int typeOfService;
    int unfetchedRequests;
    int ackTimeoutCode = 14;

    @Nullable
    InetSocketAddress local;

    @Nullable
    InetSocketAddress remote;

    private final Map<InetAddress, Group> groups = new HashMap<>();
    private final Set<InetAddress> attached = new HashSet<>();
    /** Null for a request that has not been fetched, for a new endpoint, and once the id has been released. */
    private @Nullable SoftEventChannel channel;

    private @Nullable SoftObject queuePair;
    private boolean holdsTcpPort;

    SoftId(DeviceState device, int space, int type) {
        super(device, rdma_cm_id.sizeof());
        this.space = space;
        this.type = type;
        rdma_cm_id.ps(struct, space);
        rdma_cm_id.qp_type(struct, type);
    }

    boolean isForDatagrams() {
        return type == IBV_QPT_UD();
    }

    boolean isListening() {
        return state == State.LISTENING;
    }

    public boolean hasDevice() {
        return rdma_cm_id.verbs(struct).address() != 0;
    }

    @Nullable
    SoftQp queuePair() {
        return queuePair == null ? null : SoftQp.at(queuePair.address);
    }

    void require(State expected) {
        ErrnoException.unlessValid(state == expected);
    }

    /** An id with no channel gets no events. A peer can still know of a destroyed id, whose channel may be gone. */
    void raise(SoftEventChannel.Event event) {
        if (channel != null) {
            channel.events.add(event);
        }
    }

    void raise(int event, int status, @Nullable HandshakeParams params) {
        raise(SoftEventChannel.Event.of(this, event, status, params));
    }

    public void announceRemoval() {
        raise(RDMA_CM_EVENT_DEVICE_REMOVAL(), 0, null);
    }

    /** The id changes channels last, so that a full heap leaves it on one that counts it, with no event elsewhere. */
    void migrate(SoftEventChannel target) {
        SoftEventChannel source = channel;
        use(target);
        List<SoftEventChannel.Event> unread;
        try {
            rdma_cm_id.channel(struct, target.struct);
            unread = source == null
                    ? List.of()
                    : source.events.discard(event -> event.owner().equals(this));
        } catch (OutOfMemoryError full) {
            stopUsing(target);
            throw full;
        }
        channel = target;
        if (source != null) {
            stopUsing(source);
        }
        for (int i = 0; i < unread.size(); i++) {
            raise(unread.get(i));
        }
    }

    void setOption(int option, MemorySegment value, long bytes) {
        boolean narrow = option == RDMA_OPTION_ID_TOS() || option == RDMA_OPTION_ID_ACK_TIMEOUT();
        ErrnoException.unlessValid(bytes == (narrow ? 1 : Integer.BYTES));
        int given = narrow ? Byte.toUnsignedInt(value.get(JAVA_BYTE, 0)) : value.get(JAVA_INT, 0);
        if (option == RDMA_OPTION_ID_TOS()) {
            typeOfService = given;
        } else if (option == RDMA_OPTION_ID_ACK_TIMEOUT()) {
            ErrnoException.unlessValid(!isForDatagrams());
            ackTimeoutCode = given;
        } else if (option == RDMA_OPTION_ID_REUSEADDR()) {
            reusesAddress = given != 0;
        } else {
            isIpv6Only = given != 0;
        }
    }

    void setAddresses(InetSocketAddress source, @Nullable InetSocketAddress destination) {
        local = source;
        remote = destination;
        MemorySegment addresses = rdma_route.addr(rdma_cm_id.route(struct));
        SocketAddresses.write(rdma_addr.src_storage(addresses), source);
        if (destination != null) {
            SocketAddresses.write(rdma_addr.dst_storage(addresses), destination);
        }
        if (!source.getAddress().isAnyLocalAddress()) {
            rdma_cm_id.verbs(struct, device.cmContext().struct);
            rdma_cm_id.port_num(struct, (byte) Port.ETHERNET.number);
            MemorySegment gids = rdma_addr.addr(addresses);
            rdma_ib_addr.sgid(gids, gidOf(source.getAddress()));
            if (destination != null) {
                rdma_ib_addr.dgid(gids, gidOf(destination.getAddress()));
            }
            rdma_ib_addr.pkey(gids, Port.DEFAULT_PKEY);
        }
    }

    /** On RoCE a GID is an IP address. */
    private static MemorySegment gidOf(InetAddress address) {
        byte[] bytes = address.getAddress();
        return MemorySegment.ofArray(bytes.length == Port.GID_BYTES ? bytes : Port.mapIpv4(bytes, 0));
    }

    void bind(InetSocketAddress wanted) {
        bind(wanted, true);
    }

    /** A port that was bound only in order to connect needs no socket. */
    private void bind(InetSocketAddress wanted, boolean onTcp) {
        require(State.IDLE);
        // IP addresses are on the Ethernet port, which has no IP over InfiniBand.
        ErrnoException.unlessValid(
                space != RDMA_PS_IPOIB() || wanted.getAddress().isAnyLocalAddress());
        if (!wanted.getAddress().isAnyLocalAddress()) {
            // Opening the context can fail, so do it before the port is taken.
            device.cmContext();
        }
        setAddresses(CmPortTable.bind(this, wanted, onTcp), null);
        holdsTcpPort = onTcp;
        state = State.BOUND;
    }

    void listen() {
        require(State.BOUND);
        CmPortTable.requireFree(this, requireNonNull(local), false);
        TcpPorts.listen(this, local);
        holdsTcpPort = true;
        state = State.LISTENING;
    }

    void resolveAddress(InetSocketAddress destination) {
        InetAddress target = destination.getAddress();
        boolean ipv4 = target instanceof Inet4Address;
        if (state == State.IDLE) {
            bind(new InetSocketAddress(InetAddress.ofLiteral(ipv4 ? "0.0.0.0" : "::"), 0), false);
        }
        require(State.BOUND);
        InetSocketAddress bound = requireNonNull(local);
        ErrnoException.unlessValid(bound.getAddress().getClass() == target.getClass());
        if (!device.faults.isActive(Port.ETHERNET) || (!CmPortTable.isLocal(target) && !target.isMulticastAddress())) {
            raise(RDMA_CM_EVENT_ADDR_ERROR(), -Errno.ENETUNREACH.code(), null);
            return;
        }
        InetAddress loopback = InetAddress.ofLiteral(ipv4 ? "127.0.0.1" : "::1");
        InetAddress reached = target.isAnyLocalAddress() ? loopback : target;
        InetAddress source = !bound.getAddress().isAnyLocalAddress()
                ? bound.getAddress()
                : target.isMulticastAddress() ? loopback : reached;
        setAddresses(
                new InetSocketAddress(source, bound.getPort()), new InetSocketAddress(reached, destination.getPort()));
        state = State.ADDRESS_RESOLVED;
        raise(RDMA_CM_EVENT_ADDR_RESOLVED(), 0, null);
    }

    void resolveRoute() {
        require(State.ADDRESS_RESOLVED);
        state = State.ROUTE_RESOLVED;
        raise(RDMA_CM_EVENT_ROUTE_RESOLVED(), 0, null);
    }

    void adoptQueuePair(Supplier<SoftObject> factory) {
        ErrnoException.unlessValid(queuePair == null && hasDevice());
        SoftObject created = make(factory);
        try {
            SoftQp made = SoftQp.at(created.address);
            ErrnoException.unlessValid(made.type == type
                    && ibv_qp.context(created.struct).address()
                            == rdma_cm_id.verbs(struct).address());
            handshake.advance(made, isForDatagrams() ? IBV_QPS_RTS() : IBV_QPS_INIT());
        } catch (ErrnoException | OutOfMemoryError e) {
            created.destroy();
            throw e;
        }
        queuePair = created;
        rdma_cm_id.qp(struct, created.struct);
        rdma_cm_id.pd(struct, ibv_qp.pd(created.struct));
    }

    void destroyQueuePair() {
        requireNonNull(queuePair).destroy();
        queuePair = null;
        rdma_cm_id.qp(struct, MemorySegment.NULL);
        rdma_cm_id.pd(struct, MemorySegment.NULL);
    }

    /** As on RoCE v2, groups are IPv4. */
    void join(InetAddress address, boolean receives, long token) {
        ErrnoException.unlessValid(isForDatagrams()
                && hasDevice()
                && address instanceof Inet4Address
                && (state == State.BOUND || state == State.ADDRESS_RESOLVED));
        Group group = new Group(address, receives, token);
        groups.put(address, group);
        raise(new SoftEventChannel.Event(this, null, RDMA_CM_EVENT_MULTICAST_JOIN(), 0, null, group));
    }

    void attach(Group group) {
        SoftQp member = queuePair();
        if (member != null && group.receives) {
            Datagrams.attach(member, group.gid());
            attached.add(group.address);
        }
    }

    void leave(InetAddress address) {
        Group group = groups.remove(address);
        if (group == null) {
            throw new ErrnoException(Errno.EADDRNOTAVAIL);
        }
        requireNonNull(channel).events.discard(event -> event.id().equals(this) && group.equals(event.group()));
        SoftQp member = queuePair();
        // As in librdmacm, it is no failure if the program has detached the queue pair itself.
        if (attached.remove(address) && member != null) {
            Datagrams.detach(member, group.gid());
        }
    }

    @Override
    protected void release() {
        attempt(handshake::abandon);
        if (holdsTcpPort) {
            attempt(() -> TcpPorts.release(this));
        }
        if (local != null) {
            CmPortTable.unbind(this, local.getPort());
        }
        if (channel != null) {
            for (SoftEventChannel.Event unread :
                    channel.events.discard(event -> event.owner().equals(this))) {
                if (unread.listener() != null) {
                    attempt(unread.id()::destroy);
                }
            }
            channel = null;
        }
    }
}
