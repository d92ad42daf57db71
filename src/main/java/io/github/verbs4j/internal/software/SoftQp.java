package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_LAST_WQE_REACHED;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_SQ_DRAINED;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RESET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_DRIVER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_ACCESS_FLAGS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_ALT_PATH;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_AV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_DEST_QPN;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_EN_SQD_ASYNC_NOTIFY;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_PD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_XRCD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_MAX_DEST_RD_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_MAX_QP_RD_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_MIN_RNR_TIMER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_PATH_MIG_STATE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_PATH_MTU;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_PKEY_INDEX;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_PORT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_QKEY;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_RATE_LIMIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_RETRY_CNT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_RNR_RETRY;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_RQ_PSN;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_SQ_PSN;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_STATE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_TIMEOUT;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WR_FLUSH_ERR;

import io.github.verbs4j.internal.abi.ibv_ah_attr;
import io.github.verbs4j.internal.abi.ibv_qp;
import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.abi.ibv_qp_cap;
import io.github.verbs4j.internal.abi.ibv_qp_ex;
import io.github.verbs4j.internal.abi.ibv_qp_init_attr;
import io.github.verbs4j.internal.abi.ibv_qp_init_attr_ex;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Transition;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Platform;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_qp}, or an {@code ibv_qp_ex}: its state and attributes. Its handle is its number. */
public final class SoftQp extends SoftObject {
    private record Field(int bit, long offset, long bytes) {}

    private static final List<Field> FIELDS = List.of(
            new Field(IBV_QP_ACCESS_FLAGS(), ibv_qp_attr.qp_access_flags$offset(), 4),
            new Field(IBV_QP_PKEY_INDEX(), ibv_qp_attr.pkey_index$offset(), 2),
            new Field(IBV_QP_PORT(), ibv_qp_attr.port_num$offset(), 1),
            new Field(IBV_QP_QKEY(), ibv_qp_attr.qkey$offset(), 4),
            new Field(IBV_QP_AV(), ibv_qp_attr.ah_attr$offset(), ibv_ah_attr.sizeof()),
            new Field(IBV_QP_PATH_MTU(), ibv_qp_attr.path_mtu$offset(), 4),
            new Field(IBV_QP_TIMEOUT(), ibv_qp_attr.timeout$offset(), 1),
            new Field(IBV_QP_RETRY_CNT(), ibv_qp_attr.retry_cnt$offset(), 1),
            new Field(IBV_QP_RNR_RETRY(), ibv_qp_attr.rnr_retry$offset(), 1),
            new Field(IBV_QP_RQ_PSN(), ibv_qp_attr.rq_psn$offset(), 4),
            new Field(IBV_QP_MAX_QP_RD_ATOMIC(), ibv_qp_attr.max_rd_atomic$offset(), 1),
            new Field(IBV_QP_MIN_RNR_TIMER(), ibv_qp_attr.min_rnr_timer$offset(), 1),
            new Field(IBV_QP_SQ_PSN(), ibv_qp_attr.sq_psn$offset(), 4),
            new Field(IBV_QP_MAX_DEST_RD_ATOMIC(), ibv_qp_attr.max_dest_rd_atomic$offset(), 1),
            new Field(IBV_QP_DEST_QPN(), ibv_qp_attr.dest_qp_num$offset(), 4));

    public final int type;
    public final @Nullable SoftPd domain;
    public final @Nullable SoftXrcd xrcDomain;
    final @Nullable SoftCq sendCq;
    final @Nullable SoftCq receiveCq;
    public final @Nullable SoftSrq sharedReceives;
    public final Requester sends;
    public final Receives receives;
    /** The {@code ibv_qp_attr} in force. */
    public final MemorySegment attributes = Arena.ofAuto().allocate(ibv_qp_attr.layout());

    public int state = IBV_QPS_RESET();

    @Nullable
    Route route;

    /** Null unless the peer is in another process, or this is a datagram queue pair that has been activated. */
    public @Nullable RemoteTransport remote;

    /** The structs by which users know an XRC receive queue pair. Each shows its state. */
    final List<SoftXrcd.Target> targets = new ArrayList<>();

    /** The id that has connected it, until that connection ends. */
    public @Nullable SoftObject connectedBy;

    /** How many multicast groups it is attached to. */
    int groups;

    private final boolean extended;

    /** On a strict device, holds back the flush of receives that are posted in the error state. */
    private final @Nullable Doorbell lateReceives;

    private SoftQp(
            SoftContext context,
            MemorySegment init,
            @Nullable SoftPd domain,
            @Nullable SoftXrcd xrcDomain,
            long sendOps) {
        super(context.device, Platform.current().pastMutex(sendOps == 0 ? ibv_qp.sizeof() : ibv_qp_ex.sizeof()));
        this.domain = domain;
        this.xrcDomain = xrcDomain;
        type = ibv_qp_init_attr.qp_type(init);
        extended = sendOps != 0;
        sendCq = parent(ibv_qp_init_attr.send_cq(init), SoftCq.class);
        receiveCq = parent(ibv_qp_init_attr.recv_cq(init), SoftCq.class);
        sharedReceives = parent(ibv_qp_init_attr.srq(init), SoftSrq.class);
        MemorySegment sizes = ibv_qp_init_attr.cap(init);
        ibv_qp_attr.cap(attributes, sizes);
        sends = new Requester(this, sizes, ibv_qp_init_attr.sq_sig_all(init) != 0, sendOps);
        receives = sharedReceives != null
                ? sharedReceives.receives
                : new Receives(ibv_qp_cap.max_recv_wr(sizes), ibv_qp_cap.max_recv_sge(sizes));
        lateReceives = device.strict ? new Doorbell(this::flushReceives) : null;
        if (domain != null) {
            use(domain);
            ibv_qp.pd(struct, domain.struct);
        }
        ibv_qp.context(struct, context.struct);
        ibv_qp.qp_context(struct, ibv_qp_init_attr.qp_context(init));
        ibv_qp.send_cq(struct, ibv_qp_init_attr.send_cq(init));
        ibv_qp.recv_cq(struct, ibv_qp_init_attr.recv_cq(init));
        ibv_qp.srq(struct, ibv_qp_init_attr.srq(init));
        ibv_qp.handle(struct, handle);
        ibv_qp.qp_num(struct, handle);
        ibv_qp.qp_type(struct, type);
        if (sharedReceives != null) {
            sharedReceives.queuePairs.add(this);
        }
        device.fillSlotsIfExposed(this);
    }

    @Override
    boolean hasSlot(Call call) {
        return extended && call.home() == Home.IBV_QP_EX;
    }

    private <T extends SoftObject> @Nullable T parent(MemorySegment pointer, Class<T> kind) {
        if (pointer.address() == 0) {
            return null;
        }
        T parent = ObjectTable.at(pointer, kind);
        use(parent);
        return parent;
    }

    public static SoftQp create(SoftPd domain, MemorySegment init, long sendOps) {
        int type = ibv_qp_init_attr.qp_type(init);
        ErrnoException.unless(
                Opcodes.Sets.of(type) != 0 && (sendOps & ~Opcodes.Sets.toSendOpsFlags(Opcodes.Sets.of(type))) == 0,
                Errno.EOPNOTSUPP);
        SoftContext context = domain.context;
        MemorySegment srq = ibv_qp_init_attr.srq(init);
        ErrnoException.unlessValid(ObjectTable.at(ibv_qp_init_attr.send_cq(init), SoftCq.class).context == context
                && (type == IBV_QPT_XRC_SEND()
                        || ObjectTable.at(ibv_qp_init_attr.recv_cq(init), SoftCq.class).context == context)
                && (srq.address() == 0 || ObjectTable.at(srq, SoftSrq.class).domain.context == context));
        MemorySegment sizes = ibv_qp_init_attr.cap(init);
        ErrnoException.unlessValid(atMost(ibv_qp_cap.max_send_wr(sizes), DeviceState.MAX_DEPTH)
                && atMost(ibv_qp_cap.max_recv_wr(sizes), DeviceState.MAX_DEPTH)
                && atMost(ibv_qp_cap.max_send_sge(sizes), DeviceState.MAX_SGES)
                && atMost(ibv_qp_cap.max_recv_sge(sizes), DeviceState.MAX_SGES)
                && atMost(ibv_qp_cap.max_inline_data(sizes), DeviceState.MAX_INLINE_BYTES));
        return new SoftQp(context, init, domain, null, sendOps);
    }

    /** Takes an {@code ibv_qp_init_attr_ex}. */
    public static SoftObject createExtended(MemorySegment init) {
        int mask = ibv_qp_init_attr_ex.comp_mask(init);
        if (ibv_qp_init_attr_ex.qp_type(init) == IBV_QPT_XRC_RECV()) {
            ErrnoException.unlessValid(mask == IBV_QP_INIT_ATTR_XRCD());
            SoftXrcd xrcDomain = ObjectTable.at(ibv_qp_init_attr_ex.xrcd(init), SoftXrcd.class);
            return new SoftXrcd.Target(
                    xrcDomain,
                    new SoftQp(xrcDomain.context, init, null, xrcDomain, 0),
                    ibv_qp_init_attr_ex.qp_context(init));
        }
        ErrnoException.unlessValid((mask & IBV_QP_INIT_ATTR_PD()) != 0);
        long sendOps = (mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS()) == 0 ? 0 : ibv_qp_init_attr_ex.send_ops_flags(init);
        return create(ObjectTable.at(ibv_qp_init_attr_ex.pd(init), SoftPd.class), init, sendOps);
    }

    private static boolean atMost(int unsigned, int limit) {
        return Integer.compareUnsigned(unsigned, limit) <= 0;
    }

    public static SoftQp at(long address) {
        return ObjectTable.at(address, SoftObject.class) instanceof SoftXrcd.Target target
                ? target.shared
                : ObjectTable.at(address, SoftQp.class);
    }

    long asExtended() {
        ErrnoException.unlessValid(extended);
        return address;
    }

    public boolean isSrd() {
        return type == IBV_QPT_DRIVER();
    }

    /** Whether each request names its own peer. */
    boolean isDatagram() {
        return type == IBV_QPT_UD() || isSrd();
    }

    /** The queue pair must have left the reset state. */
    public Port port() {
        return Port.numbered(ibv_qp_attr.port_num(attributes));
    }

    public SoftPortCounters counters() {
        return device.counters(port());
    }

    /** Whether packets that come in by a port reach this queue pair. */
    public boolean receivesOn(Port port) {
        return isReceiving() && port() == port && device.faults.isActive(port);
    }

    public boolean isReceiving() {
        return state >= IBV_QPS_RTR() && state < IBV_QPS_ERR();
    }

    public void modify(MemorySegment given, int mask) {
        int next = (mask & IBV_QP_STATE()) == 0 ? state : ibv_qp_attr.qp_state(given);
        Transition transition = Transition.of(type, state, next);
        ErrnoException.unlessValid(
                transition != null && transition.missing(mask) == 0 && transition.forbidden(mask) == 0);
        ErrnoException.unless(
                (mask & (IBV_QP_ALT_PATH() | IBV_QP_PATH_MIG_STATE() | IBV_QP_RATE_LIMIT())) == 0, Errno.EOPNOTSUPP);
        MemorySegment changed = Memory.copyToHeap(attributes);
        for (Field field : FIELDS) {
            if ((mask & field.bit) != 0) {
                MemorySegment.copy(given, field.offset, changed, field.offset, field.bytes);
            }
        }
        Route newRoute = (mask & IBV_QP_AV()) == 0 ? route : new Route(ibv_qp_attr.ah_attr(changed));
        if (next != IBV_QPS_RESET()) {
            Port port = Port.numbered(ibv_qp_attr.port_num(changed));
            ErrnoException.unlessValid(ibv_qp_attr.pkey_index(changed) == 0
                    && (newRoute == null || newRoute.port == port)
                    && atMost(ibv_qp_attr.path_mtu(changed), port.mtu)
                    && atMost(ibv_qp_attr.max_rd_atomic(changed), DeviceState.MAX_READS)
                    && atMost(ibv_qp_attr.max_dest_rd_atomic(changed), DeviceState.MAX_READS));
        }
        attributes.copyFrom(changed);
        route = newRoute;
        if (newRoute != null && (mask & IBV_QP_AV()) != 0 && (remote == null || !remote.isManaged())) {
            setRemote(
                    newRoute.peerAddress == PortAddress.NONE
                            ? null
                            : DeviceState.openRemote(this, newRoute.peerAddress));
        } else if (isDatagram() && next == IBV_QPS_RTR()) {
            setRemote(DeviceState.openRemote(this, PortAddress.NONE));
        }
        moveTo(next);
        if ((mask & IBV_QP_EN_SQD_ASYNC_NOTIFY()) != 0 && ibv_qp_attr.en_sqd_async_notify(given) != 0) {
            raise(IBV_EVENT_SQ_DRAINED());
        }
    }

    public void setRemote(@Nullable RemoteTransport next) {
        RemoteTransport last = remote;
        remote = next;
        if (last != null) {
            attempt(last::close);
        }
    }

    void query(MemorySegment result, MemorySegment init) {
        ibv_qp_init_attr.qp_context(init, ibv_qp.qp_context(struct));
        ibv_qp_init_attr.send_cq(init, ibv_qp.send_cq(struct));
        ibv_qp_init_attr.recv_cq(init, ibv_qp.recv_cq(struct));
        ibv_qp_init_attr.srq(init, ibv_qp.srq(struct));
        ibv_qp_init_attr.cap(init, ibv_qp_attr.cap(attributes));
        ibv_qp_init_attr.qp_type(init, type);
        ibv_qp_init_attr.sq_sig_all(init, sends.signalAll ? 1 : 0);
        result.copyFrom(attributes);
        ibv_qp_attr.qp_state(result, state);
        ibv_qp_attr.cur_qp_state(result, state);
    }

    public void moveTo(int next) {
        boolean failing = next == IBV_QPS_ERR() && state != next;
        state = next;
        ibv_qp.state(struct, next);
        for (int i = 0; i < targets.size(); i++) {
            ibv_qp.state(targets.get(i).struct, next);
        }
        if (lateReceives != null) {
            lateReceives.clear();
        }
        if (next == IBV_QPS_RESET()) {
            setRemote(null);
            route = null;
            sends.discardAll();
            if (sharedReceives == null) {
                receives.posted.clear();
            }
            discardCompletions(sendCq);
            discardCompletions(receiveCq);
            return;
        }
        if (failing && remote != null) {
            remote.abort();
        }
        sends.stateChanged();
        if (failing && sharedReceives != null) {
            raise(IBV_EVENT_QP_LAST_WQE_REACHED());
        }
        flushReceives();
    }

    private void discardCompletions(@Nullable SoftCq completions) {
        if (device.strict && completions != null) {
            completions.discard(this);
        }
    }

    /** Moves to the error state with an async event, unless it is there already. */
    public void fail(int event) {
        if (state != IBV_QPS_ERR()) {
            raise(event);
            moveTo(IBV_QPS_ERR());
        }
    }

    /** As in the kernel, each user of an XRC receive queue pair gets the event. */
    void raise(int event) {
        if (domain != null) {
            domain.context.raise(event, this);
        }
        for (SoftXrcd.Target target : targets) {
            target.context.raise(event, target);
        }
    }

    int postReceives(long first, long refused) {
        if (state == IBV_QPS_RESET() || sharedReceives != null) {
            Memory.putLong(refused, first);
            return Errno.EINVAL.code();
        }
        int before = receives.posted.size();
        int result = receives.post(first, refused);
        if (lateReceives != null && state == IBV_QPS_ERR()) {
            lateReceives.ring(receives.posted.size() - before);
        }
        flushReceives();
        return result;
    }

    private void flushReceives() {
        int held = lateReceives == null ? 0 : lateReceives.held();
        while (state == IBV_QPS_ERR() && sharedReceives == null && receiveCq != null && receives.posted.size() > held) {
            receiveCq.prepare(receives.posted.removeFirst().id, IBV_WC_WR_FLUSH_ERR(), IBV_WC_RECV(), handle);
            receiveCq.publish(false);
        }
    }

    @Override
    public void destroy() {
        ErrnoException.unless(groups == 0, Errno.EBUSY);
        super.destroy();
    }

    @Override
    protected void release() {
        attempt(() -> moveTo(IBV_QPS_RESET()));
        if (sharedReceives != null) {
            sharedReceives.queuePairs.remove(this);
        }
        if (domain != null) {
            domain.context.discardEvents(this);
        }
    }
}
