package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_SRQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_SRQ_LIMIT_REACHED;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RESET;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQT_XRC;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_LIMIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_SRQ_MAX_WR;

import io.github.verbs4j.internal.abi.ibv_srq;
import io.github.verbs4j.internal.abi.ibv_srq_attr;
import io.github.verbs4j.internal.abi.ibv_srq_init_attr_ex;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Platform;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_srq}. Its handle is its XRC number. */
public final class SoftSrq extends SoftObject {
    final SoftPd domain;
    public final Receives receives;

    @Nullable
    SoftXrcd xrcDomain;

    @Nullable
    SoftCq completions;

    /** Those that were made with it. An XRC queue has none, as each message names it. */
    final Set<SoftQp> queuePairs = new LinkedHashSet<>();

    boolean failed;
    private int limit;

    private SoftSrq(SoftPd domain, Receives receives) {
        super(domain.device, Platform.current().pastMutex(ibv_srq.sizeof()));
        this.domain = domain;
        this.receives = receives;
        use(domain);
        ibv_srq.context(struct, domain.context.struct);
        ibv_srq.pd(struct, domain.struct);
        ibv_srq.handle(struct, handle);
    }

    static SoftSrq create(SoftPd domain, MemorySegment sizes) {
        int depth = ibv_srq_attr.max_wr(sizes);
        int sges = ibv_srq_attr.max_sge(sizes);
        ErrnoException.unlessValid(
                depth > 0 && depth <= DeviceState.MAX_DEPTH && sges > 0 && sges <= DeviceState.MAX_SGES);
        return new SoftSrq(domain, new Receives(depth, sges));
    }

    static SoftSrq createXrc(MemorySegment attributes) {
        ErrnoException.unless(ibv_srq_init_attr_ex.srq_type(attributes) == IBV_SRQT_XRC(), Errno.EOPNOTSUPP);
        SoftXrcd xrcDomain = ObjectTable.at(ibv_srq_init_attr_ex.xrcd(attributes), SoftXrcd.class);
        SoftCq completions = ObjectTable.at(ibv_srq_init_attr_ex.cq(attributes), SoftCq.class);
        SoftPd domain = ObjectTable.at(ibv_srq_init_attr_ex.pd(attributes), SoftPd.class);
        SoftSrq queue = create(domain, ibv_srq_init_attr_ex.attr(attributes));
        queue.xrcDomain = xrcDomain;
        queue.completions = completions;
        queue.use(xrcDomain);
        queue.use(completions);
        return queue;
    }

    void modify(MemorySegment attributes, int mask) {
        int depth = (mask & IBV_SRQ_MAX_WR()) == 0 ? receives.depth : ibv_srq_attr.max_wr(attributes);
        int newLimit = (mask & IBV_SRQ_LIMIT()) == 0 ? limit : ibv_srq_attr.srq_limit(attributes);
        ErrnoException.unlessValid(depth >= Math.max(1, receives.posted.size())
                && depth <= DeviceState.MAX_DEPTH
                && newLimit >= 0
                && newLimit <= depth);
        receives.depth = depth;
        limit = newLimit;
    }

    void query(MemorySegment attributes) {
        ibv_srq_attr.max_wr(attributes, receives.depth);
        ibv_srq_attr.max_sge(attributes, receives.maxSges);
        ibv_srq_attr.srq_limit(attributes, limit);
    }

    /** Fails it for good, with its queue pairs. Any other fails when it needs a receive. Its receives never complete. */
    void fail() {
        if (!failed) {
            failed = true;
            domain.context.raise(IBV_EVENT_SRQ_ERR(), this);
            for (SoftQp queuePair : queuePairs) {
                if (queuePair.state != IBV_QPS_RESET()) {
                    queuePair.fail(IBV_EVENT_QP_FATAL());
                }
            }
        }
    }

    void receiveTaken() {
        if (receives.posted.size() < limit) {
            limit = 0;
            domain.context.raise(IBV_EVENT_SRQ_LIMIT_REACHED(), this);
        }
    }

    @Override
    protected void release() {
        domain.context.discardEvents(this);
    }
}
