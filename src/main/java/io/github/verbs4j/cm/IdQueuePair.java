package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_PD;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.cm.CmId.State;
import io.github.verbs4j.internal.abi.ibv_qp_init_attr_ex;
import io.github.verbs4j.internal.abi.rdma_cm_id;
import io.github.verbs4j.internal.binding.ProcessSettings;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.QueuePairOwner;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Makes and destroys an id's queue pair, and tells it each time that librdmacm or the driver has moved it. */
final class IdQueuePair implements QueuePairOwner {
    private final CmIdNode id;
    private final FabricNode fabric;

    // Written under the id's lock.
    private volatile @Nullable Owned own;
    /** On iWARP the driver moves a queue pair that was given by number too. */
    private volatile @Nullable Owned given;

    private volatile boolean everHadOwn;
    private int askedDepth;
    /** Why the queue pair could not be made ready after an accept, which the next event then reports. */
    private @Nullable VerbsException unprepared;
    /** An {@code ibv_qp} that has been taken from the id, to be destroyed without the lock. */
    private MemorySegment detached = MemorySegment.NULL;

    IdQueuePair(CmIdNode id) {
        this.id = id;
        fabric = id.fabric;
    }

    /** Whether the id has made a queue pair that is still open. */
    boolean exists() {
        return own != null;
    }

    /** For a step that needs a queue pair and finds none. */
    RuntimeException missing() {
        return everHadOwn
                ? new ClosedResourceException("the queue pair of " + id + " is closed")
                : new IllegalStateException(
                        id + " has no queue pair; call createQueuePair first, or give the qpNum of your own");
    }

    /** Under the id's lock, after {@code rdma_connect}. */
    void asked(ConnParam param) {
        askedDepth = param.initiatorDepth();
        findGiven(param);
    }

    /** Under the id's lock, after {@code rdma_accept}, which has brought the queue pair to ready-to-send. */
    void accepted(ConnParam param) {
        findGiven(param);
        prepare(
                param.initiatorDepth() == ConnParam.DEVICE_MAXIMUM
                        ? requireNonNull(id.peerParam).initiatorDepth()
                        : param.initiatorDepth());
    }

    private void findGiven(ConnParam param) {
        if (own == null && id.isOnIwarp()) {
            given = VerbsAccess.INSTANCE.findQueuePair(fabric, rdma_cm_id.verbs(id.struct()), param.qpNum());
        }
    }

    /**
     * After the fetch of an ESTABLISHED event, in which librdmacm readies a connecting queue pair. Returns the event to
     * report, which is a connect error if the queue pair cannot send.
     */
    RawEvent established(RawEvent fetched) {
        synchronized (id.lock) {
            return id.isOpen() ? prepareFor(fetched) : fetched;
        }
    }

    private RawEvent prepareFor(RawEvent fetched) {
        RawEvent event = fetched;
        if (id.peerParam == null && id.type != QueuePairType.UD) {
            int depth = event.param().initiatorDepth();
            if (id.isOnIwarp()) {
                // iWARP drivers disagree on which field has which depth. With an unknown one, a read is allowed if
                // either could.
                boolean swapped = fabric.backend.provider(context()).swapsNegotiatedDepths();
                event = swapped ? event.withParam(event.param().withDepthsSwapped()) : event;
                depth = Math.min(
                        askedDepth,
                        swapped
                                ? event.param().initiatorDepth()
                                : Math.max(depth, event.param().responderResources()));
            }
            prepare(depth);
        }
        return unprepared == null ? event : RawEvent.of(RawEvent.Type.CONNECT_ERROR, -unprepared.errno());
    }

    private void prepare(int initiatorDepth) {
        try {
            tell(moved -> moved.connected(initiatorDepth));
        } catch (VerbsException e) {
            unprepared = e;
        }
    }

    boolean hasFailed() {
        Owned made = own;
        return made != null && made.hasFailed();
    }

    void disconnected() {
        tell(Owned::disconnected);
    }

    private void tell(Consumer<Owned> news) {
        Owned made = own;
        Owned moved = made != null ? made : given;
        if (moved != null && id.type != QueuePairType.UD) {
            news.accept(moved);
        }
    }

    @Override
    public Node node() {
        return id;
    }

    @Override
    public QueuePairType type() {
        return id.type;
    }

    @Override
    public long context() {
        return id.context();
    }

    @Override
    public int port() {
        return id.port();
    }

    @Override
    public MemorySegment createQueuePair(MemorySegment attributes) {
        return id.call(
                "create a queue pair",
                EnumSet.of(
                        State.BOUND,
                        State.ADDRESS_RESOLVED,
                        State.RESOLVING_ROUTE,
                        State.ROUTE_RESOLVED,
                        State.REQUESTED,
                        State.ANSWERED),
                _ -> {
                    if (rdma_cm_id.qp(id.struct()).address() != 0 || detached.address() != 0) {
                        throw new IllegalStateException(id + " has a queue pair already");
                    }
                    return fabric.backend.provider(context()) == Provider.MLX5
                            ? ProcessSettings.withoutScatterToCqe(() -> create(attributes))
                            : create(attributes);
                });
    }

    private MemorySegment create(MemorySegment attributes) {
        if (ibv_qp_init_attr_ex.comp_mask(attributes) == IBV_QP_INIT_ATTR_PD()) {
            fabric.cm.createQp(id.struct(), ibv_qp_init_attr_ex.pd(attributes), attributes);
        } else {
            fabric.cm.createQpEx(id.struct(), attributes);
        }
        return rdma_cm_id.qp(id.struct());
    }

    @Override
    public void awaitCalls() {
        id.excludingFetches(() -> {});
    }

    @Override
    public void failed(boolean withDevice, String detail) {
        id.fail(new ConnectionEnd(
                withDevice ? ConnectionEnd.Reason.DEVICE_FAILED : ConnectionEnd.Reason.QUEUE_PAIR_FAILED, detail));
    }

    @Override
    public void adopt(Owned created) {
        own = created;
        everHadOwn = true;
    }

    @Override
    public void destroyQueuePair() {
        // Before waiting for a fetch, so that the peer does not wait too.
        synchronized (id.lock) {
            id.endConnection(ConnectionEnd.CLOSED_HERE);
        }
        id.excludingFetches(() -> {
            id.endConnection(ConnectionEnd.CLOSED_HERE);
            id.groups.leaveAll();
            own = null;
            MemorySegment struct = rdma_cm_id.qp(id.struct());
            if (struct.address() != 0 && id.destroyingWaitsForPeer()) {
                detached = struct;
                rdma_cm_id.qp(id.struct(), MemorySegment.NULL);
            } else if (struct.address() != 0) {
                fabric.cm.destroyQp(id.struct());
            }
        });
        id.signal.raise();
        if (detached.address() != 0) {
            fabric.verbs.destroyQp(detached);
            detached = MemorySegment.NULL;
        }
    }
}
