package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_XRCD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_OPEN_ATTR_NUM;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_OPEN_ATTR_TYPE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_OPEN_ATTR_XRCD;

import io.github.verbs4j.internal.abi.ibv_qp_init_attr_ex;
import io.github.verbs4j.internal.abi.ibv_qp_open_attr;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.internal.QueuePairOwner;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes and opens the receiving ends of XRC connections, which have a domain and nothing else. */
final class XrcTargets {
    private XrcTargets() {}

    static QueuePair create(XrcDomain domain, int port) {
        return create(domain, port, null, domain);
    }

    /** The owner's node must be in use. */
    static QueuePair createFor(XrcDomain domain, QueuePairOwner owner, Object ownerHandle) {
        QueuePairFactory.requireSuits(owner, domain.node, QueuePairType.XRC_RECEIVE);
        return create(domain, 0, owner, List.of(domain, ownerHandle));
    }

    private static QueuePair create(XrcDomain domain, int port, @Nullable QueuePairOwner owner, Object handles) {
        return domain.node.useForChange(domain).callWithArena(arena -> {
            MemorySegment attributes = ibv_qp_init_attr_ex.allocate(arena);
            ibv_qp_init_attr_ex.qp_type(attributes, IBV_QPT_XRC_RECV());
            ibv_qp_init_attr_ex.comp_mask(attributes, IBV_QP_INIT_ATTR_XRCD());
            ibv_qp_init_attr_ex.xrcd(attributes, domain.node.struct());
            return wrap(domain, () -> domain.node.context.createQueuePair(attributes, owner), port, owner, handles);
        });
    }

    static QueuePair open(XrcDomain domain, int number) {
        return domain.node.useForChange(domain).callWithArena(arena -> {
            MemorySegment attributes = ibv_qp_open_attr.allocate(arena);
            ibv_qp_open_attr.comp_mask(
                    attributes, IBV_QP_OPEN_ATTR_NUM() | IBV_QP_OPEN_ATTR_XRCD() | IBV_QP_OPEN_ATTR_TYPE());
            ibv_qp_open_attr.qp_num(attributes, number);
            ibv_qp_open_attr.xrcd(attributes, domain.node.struct());
            ibv_qp_open_attr.qp_type(attributes, IBV_QPT_XRC_RECV());
            ContextNode context = domain.node.context;
            try {
                QueuePair shared =
                        wrap(domain, () -> context.fabric.verbs.openQp(context.struct(), attributes), 0, null, domain);
                shared.node.opened = true;
                return shared;
            } catch (VerbsException e) {
                throw e.errno() == Errno.EINVAL.code()
                        ? VerbsErrors.because(e, "this XRC domain has no queue pair " + number)
                        : e;
            }
        });
    }

    private static QueuePair wrap(
            XrcDomain domain, Supplier<MemorySegment> make, int port, @Nullable QueuePairOwner owner, Object handles) {
        QueuePairSpec spec = QueuePairSpec.withoutQueues(QueuePairType.XRC_RECEIVE, port);
        List<Node> parents = owner == null ? List.of(domain.node) : List.of(owner.node(), domain.node);
        Function<MemorySegment, Runnable> destroyer =
                struct -> QueuePairNode.destroyer(domain.node.fabric, struct, owner);
        return Creation.of(parents, make, struct -> destroyer.apply(struct).run(), struct -> {
            QueuePairNode node =
                    new QueuePairNode(domain.node.context, struct, null, spec, null, owner, destroyer.apply(struct));
            node.join(parents);
            return new QueuePair(domain.context(), null, spec, node, handles);
        });
    }
}
