package io.github.verbs4j.internal.software.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_INIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RESET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_STATE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_REQUEST;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_RESPONSE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_DISCONNECTED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ESTABLISHED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_REJECTED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_TIMEWAIT_EXIT;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_UNREACHABLE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_MAX_RESP_RES;
import static io.github.verbs4j.internal.abi.Abi.RDMA_UDP_QKEY;
import static io.github.verbs4j.internal.software.DeviceState.MAX_READS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_ah_attr;
import io.github.verbs4j.internal.abi.ibv_ece;
import io.github.verbs4j.internal.abi.ibv_global_route;
import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.abi.rdma_cm_id;
import io.github.verbs4j.internal.abi.rdma_conn_param;
import io.github.verbs4j.internal.binding.Transition;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.software.ErrnoException;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.Port;
import io.github.verbs4j.internal.software.PortAddress;
import io.github.verbs4j.internal.software.Responder;
import io.github.verbs4j.internal.software.Route;
import io.github.verbs4j.internal.software.SoftObject;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.cm.SoftId.State;
import io.github.verbs4j.internal.software.wire.HandshakeParams;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** One id's side of a handshake, as on InfiniBand: three messages for a connection, two for a service look-up. */
public final class SoftHandshake implements HandshakePeer {
    static final int REJECT_NO_RESOURCES = 3;
    private static final int REJECT_TIMEOUT = 4;
    private static final int REJECT_NO_LISTENER = 8;
    private static final int REJECT_BY_PEER = 28;
    private static final int REJECT_VENDOR_OPTIONS = 35;

    /** Not one of InfiniBand's reasons: it means that no answer came. */
    private static final int UNANSWERED = 0xFF;

    private static final int LOOK_UP_NO_LISTENER = 1;
    private static final int LOOK_UP_REJECTED = 2;
    private static final int LOOK_UP_NO_RESOURCES = 3;

    final MemorySegment localEce = Memory.onHeap(ibv_ece.sizeof());
    final MemorySegment remoteEce = Memory.onHeap(ibv_ece.sizeof());
    /** Where the peer takes datagrams, once a look-up has been answered. */
    int servicePortAddress = PortAddress.LOCALHOST;

    private final SoftId id;
    private final int psn = ThreadLocalRandom.current().nextInt(1 << 24);
    private @Nullable HandshakePeer peer;
    private @Nullable HandshakeParams ours;
    private @Nullable HandshakeParams theirs;

    /** The queue pair that has been accepted with, until the handshake is over. It may send already. */
    private @Nullable SoftQp earlySender;

    /** The queue pair itself, because its number can pass to another while the connection lasts. */
    private @Nullable SoftQp attached;

    SoftHandshake(SoftId id) {
        this.id = id;
    }

    void connect(MemorySegment param) {
        id.require(State.ROUTE_RESOLVED);
        ours = readParams(param, HandshakeMessage.CONNECT);
        InetSocketAddress destination = requireNonNull(id.remote);
        SoftId listener = PortAddress.ALWAYS_DIAL ? null : CmPortTable.listenerOn(id.space, destination);
        int reason = id.device.faults.isActive(Port.ETHERNET) ? rejectReason(listener, id.type) : UNANSWERED;
        if (listener != null && reason == 0) {
            peer = request(listener, this, destination, id.local, id.typeOfService, ours).handshake;
        } else if (listener == null && reason != UNANSWERED) {
            peer = RemoteHandshakePeer.dial(id, ours);
        }
        // Only now, because a failure to dial leaves the id as it was.
        id.state = State.CONNECTING;
        if (peer == null) {
            rejected(reason, rejection(0, 0));
        }
    }

    /** Reads an {@code rdma_conn_param}, for a request or else for the acceptance of the peer's. */
    private HandshakeParams readParams(MemorySegment param, HandshakeMessage message) {
        SoftQp queuePair = id.queuePair();
        int length = Byte.toUnsignedInt(rdma_conn_param.private_data_len(param));
        return new HandshakeParams(
                queuePair == null ? rdma_conn_param.qp_num(param) : queuePair.handle,
                psn,
                depth(rdma_conn_param.responder_resources(param), theirs == null ? MAX_READS : theirs.initiatorDepth()),
                depth(rdma_conn_param.initiator_depth(param), theirs == null ? MAX_READS : theirs.responderResources()),
                theirs == null ? retries(rdma_conn_param.retry_count(param)) : theirs.retry(),
                retries(rdma_conn_param.rnr_retry_count(param)),
                rdma_conn_param.flow_control(param) != 0,
                queuePair == null ? rdma_conn_param.srq(param) != 0 : queuePair.sharedReceives != null,
                ibv_ece.vendor_id(localEce),
                ibv_ece.options(localEce),
                message.read(
                        id.isForDatagrams(), rdma_conn_param.private_data(param).address(), length));
    }

    /** A depth of 255 asks for as much as is allowed. */
    private static int depth(byte given, int allowed) {
        int depth = Byte.toUnsignedInt(given) == RDMA_MAX_RESP_RES() ? allowed : Byte.toUnsignedInt(given);
        ErrnoException.unlessValid(depth <= MAX_READS);
        return depth;
    }

    private static int retries(byte given) {
        return Math.min(HandshakeParams.MAX_RETRY, Byte.toUnsignedInt(given));
    }

    private ByteBuffer rejection(long data, int length) {
        return HandshakeMessage.REJECT.read(id.isForDatagrams(), data, length);
    }

    /** Why the listener cannot take a request for this type of queue pair, or 0 if it can. */
    static int rejectReason(@Nullable SoftId listener, int type) {
        if (listener != null && !listener.device.faults.isActive(Port.ETHERNET)) {
            return UNANSWERED;
        }
        return listener == null || listener.type != Responder.typeThatAnswers(type) ? REJECT_NO_LISTENER : 0;
    }

    /** Gives a listener a connect request, and returns the new passive id. */
    static SoftId request(
            SoftId listener,
            HandshakePeer from,
            InetSocketAddress local,
            @Nullable InetSocketAddress remote,
            int typeOfService,
            HandshakeParams params) {
        return SoftObject.make(() -> {
            SoftId passive = new SoftId(listener.device, listener.space, listener.type);
            passive.setAddresses(local, remote);
            rdma_cm_id.context(passive.struct, rdma_cm_id.context(listener.struct));
            passive.state = State.REQUESTED;
            passive.typeOfService = typeOfService;
            passive.handshake.recordPeerParams(params);
            listener.raise(
                    new SoftEventChannel.Event(passive, listener, RDMA_CM_EVENT_CONNECT_REQUEST(), 0, params, null));
            // Last, so that undoing a request that found the heap full tells nobody.
            passive.handshake.peer = from;
            listener.unfetchedRequests++;
            return passive;
        });
    }

    private void recordPeerParams(HandshakeParams params) {
        theirs = params;
        ibv_ece.vendor_id(remoteEce, params.eceVendor());
        ibv_ece.options(remoteEce, params.eceOptions());
    }

    void accept(MemorySegment param) {
        id.require(State.REQUESTED);
        ours = readParams(param, HandshakeMessage.ACCEPT);
        if (id.isForDatagrams()) {
            // A look-up is not a connection, so the answer to one that was given up is just lost.
            if (peer != null) {
                peer.accepted(ours, Port.ETHERNET.address);
            }
            end();
            return;
        }
        bringUp();
        id.state = State.ACCEPTED;
        earlySender = attachQueuePair();
        if (earlySender != null) {
            earlySender.sends.awaitPeer();
        }
        requireNonNull(peer).accepted(ours, Port.ETHERNET.address);
    }

    @Override
    public void accepted(HandshakeParams params, int portAddress) {
        if (id.isForDatagrams()) {
            servicePortAddress = portAddress;
            end();
            id.raise(RDMA_CM_EVENT_ESTABLISHED(), 0, params);
        } else {
            recordPeerParams(params);
            id.state = State.RESPONDED;
            id.raise(RDMA_CM_EVENT_CONNECT_RESPONSE(), 0, params);
        }
    }

    /** Attaches our queue pair to the link, and returns it. It is known only by number, so skip one connected elsewhere. */
    private @Nullable SoftQp attachQueuePair() {
        int peerNumber = requireNonNull(theirs).number();
        if (ObjectTable.withHandle(requireNonNull(ours).number()) instanceof SoftQp named
                && named.type == id.type
                && (named.state < IBV_QPS_RTR() || ibv_qp_attr.dest_qp_num(named.attributes) == peerNumber)) {
            requireNonNull(peer).attach(named);
            attached = named;
            named.connectedBy = id;
            return named;
        }
        return null;
    }

    /** Does what librdmacm does on fetching an event, and returns the event that the caller sees. */
    SoftEventChannel.Event onFetch(SoftEventChannel.Event event) {
        if (event.type() == RDMA_CM_EVENT_REJECTED()) {
            failQueuePair();
        }
        if (event.type() != RDMA_CM_EVENT_CONNECT_RESPONSE() || id.queuePair() == null) {
            return event;
        }
        try {
            id.require(State.RESPONDED);
            bringUp();
            establish();
            return SoftEventChannel.Event.of(id, RDMA_CM_EVENT_ESTABLISHED(), 0, event.params());
        } catch (ErrnoException e) {
            failQueuePair();
            return SoftEventChannel.Event.of(id, RDMA_CM_EVENT_CONNECT_ERROR(), -1, null);
        }
    }

    void establish() {
        id.require(State.RESPONDED);
        id.state = State.CONNECTED;
        attachQueuePair();
        requireNonNull(peer).established();
    }

    @Override
    public void established() {
        if (id.state == State.ACCEPTED) {
            notifyEstablished();
        }
    }

    void notifyEstablished() {
        ErrnoException.unless(id.state != State.CONNECTED, Errno.EISCONN);
        id.require(State.ACCEPTED);
        id.state = State.CONNECTED;
        id.raise(RDMA_CM_EVENT_ESTABLISHED(), 0, null);
        stopAwaitingPeer(true);
    }

    private void stopAwaitingPeer(boolean established) {
        SoftQp sender = earlySender;
        earlySender = null;
        if (sender != null) {
            sender.sends.stopAwaitingPeer(established);
        }
    }

    private void bringUp() {
        SoftQp queuePair = id.queuePair();
        if (queuePair != null) {
            advance(queuePair, IBV_QPS_RTS());
        }
    }

    /** Moves a queue pair from init up to a state. Passing through init also renews its access rights. */
    void advance(SoftQp queuePair, int goal) {
        for (int state = IBV_QPS_INIT(); state <= goal; state++) {
            MemorySegment attributes = Memory.onHeap(ibv_qp_attr.sizeof());
            ibv_qp_attr.qp_state(attributes, state);
            queuePair.modify(attributes, describe(attributes));
        }
    }

    /** Does the work of {@code rdma_init_qp_attr}. Like the kernel, it leaves the RNR timer at its longest. */
    int describe(MemorySegment attributes) {
        int state = ibv_qp_attr.qp_state(attributes);
        Transition step =
                state < IBV_QPS_INIT() || state > IBV_QPS_RTS() ? null : Transition.of(id.type, state - 1, state);
        ErrnoException.unlessValid(step != null
                && id.hasDevice()
                && (id.isForDatagrams() || (id.state != State.ENDED && (state == IBV_QPS_INIT() || theirs != null))));
        ibv_qp_attr.port_num(attributes, (byte) Port.ETHERNET.number);
        ibv_qp_attr.qkey(attributes, RDMA_UDP_QKEY());
        ibv_qp_attr.sq_psn(attributes, psn);
        if (theirs != null && !id.isForDatagrams()) {
            // The depths in the acceptance override those in the request.
            HandshakeParams accepted = id.state == State.REQUESTED ? ours : null;
            int served = accepted != null ? accepted.responderResources() : theirs.initiatorDepth();
            int initiated = accepted != null ? accepted.initiatorDepth() : theirs.responderResources();
            // A connection to another process is found by its link, whatever the address says.
            Route.toIpv4(ibv_qp_attr.ah_attr(attributes), PortAddress.LOCALHOST);
            ibv_global_route.traffic_class(ibv_ah_attr.grh(ibv_qp_attr.ah_attr(attributes)), (byte) id.typeOfService);
            ibv_qp_attr.path_mtu(attributes, Port.ETHERNET.mtu);
            ibv_qp_attr.dest_qp_num(attributes, theirs.number());
            ibv_qp_attr.rq_psn(attributes, theirs.psn());
            ibv_qp_attr.max_dest_rd_atomic(attributes, (byte) served);
            ibv_qp_attr.max_rd_atomic(attributes, (byte) initiated);
            ibv_qp_attr.timeout(attributes, (byte) id.ackTimeoutCode);
            ibv_qp_attr.retry_cnt(attributes, (byte) theirs.retry());
            ibv_qp_attr.rnr_retry(attributes, (byte) theirs.rnrRetry());
            ibv_qp_attr.qp_access_flags(
                    attributes,
                    IBV_ACCESS_REMOTE_WRITE()
                            | (served == 0 ? 0 : IBV_ACCESS_REMOTE_READ() | IBV_ACCESS_REMOTE_ATOMIC()));
        }
        return IBV_QP_STATE() | requireNonNull(step).required();
    }

    void reject(boolean forEce, long data, int length) {
        ErrnoException.unlessValid(id.state == State.REQUESTED || id.state == State.RESPONDED);
        ByteBuffer rejection = rejection(data, length);
        if (peer != null) {
            peer.rejected(forEce ? REJECT_VENDOR_OPTIONS : REJECT_BY_PEER, rejection);
        }
        end();
    }

    @Override
    public void rejected(int reason, ByteBuffer data) {
        if (id.state == State.REQUESTED) {
            // As in the kernel, a request gets no events until it has been accepted.
            peer = null;
            id.state = id.isForDatagrams() ? id.state : State.ENDED;
            return;
        }
        end();
        HandshakeParams rejection = new HandshakeParams(0, 0, 0, 0, 0, 0, false, false, 0, 0, data);
        if (reason == UNANSWERED) {
            id.raise(RDMA_CM_EVENT_UNREACHABLE(), -Errno.ETIMEDOUT.code(), null);
        } else if (id.isForDatagrams()) {
            int status = switch (reason) {
                case REJECT_NO_LISTENER -> LOOK_UP_NO_LISTENER;
                case REJECT_NO_RESOURCES -> LOOK_UP_NO_RESOURCES;
                default -> LOOK_UP_REJECTED;
            };
            id.raise(RDMA_CM_EVENT_UNREACHABLE(), status, rejection);
        } else {
            id.raise(RDMA_CM_EVENT_REJECTED(), reason, rejection);
        }
    }

    /** The peer's queue pair is left as it is, until that side disconnects too. */
    public void disconnect() {
        ErrnoException.unlessValid(id.state == State.CONNECTED || id.state == State.ENDED);
        failQueuePair();
        if (peer != null) {
            peer.disconnected();
            disconnected();
        }
    }

    @Override
    public void disconnected() {
        end();
        id.raise(RDMA_CM_EVENT_DISCONNECTED(), 0, null);
        id.raise(RDMA_CM_EVENT_TIMEWAIT_EXIT(), 0, null);
    }

    /** The link to the other process ended without a reject or a disconnect. */
    void linkLost(boolean reachedListener, boolean stalled) {
        if (id.state != State.CONNECTED) {
            rejected(stalled ? UNANSWERED : reachedListener ? REJECT_BY_PEER : REJECT_NO_LISTENER, rejection(0, 0));
        } else {
            disconnected();
        }
    }

    /** The id is being destroyed, or its device removed. On a full heap it keeps its peer, so that a second call tells it. */
    public void abandon() {
        try {
            if (peer != null && id.state == State.CONNECTED) {
                peer.disconnected();
            } else if (peer != null) {
                peer.rejected(id.state == State.CONNECTING ? REJECT_TIMEOUT : REJECT_BY_PEER, rejection(0, 0));
            }
        } catch (RuntimeException e) {
            end();
            throw e;
        }
        end();
    }

    private void end() {
        id.state = State.ENDED;
        peer = null;
        if (attached != null && id.equals(attached.connectedBy)) {
            attached.connectedBy = null;
        }
        attached = null;
        stopAwaitingPeer(false);
    }

    private void failQueuePair() {
        SoftQp queuePair = id.queuePair();
        if (queuePair != null && queuePair.state != IBV_QPS_RESET()) {
            queuePair.moveTo(IBV_QPS_ERR());
        }
    }
}
