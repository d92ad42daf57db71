package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QP_CAP;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_CREATE_CVLAN_STRIPPING;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_CREATE_FLAGS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_PD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;

import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.abi.ibv_qp_cap;
import io.github.verbs4j.internal.abi.ibv_qp_init_attr;
import io.github.verbs4j.internal.abi.ibv_qp_init_attr_ex;
import io.github.verbs4j.internal.binding.ExtendedPost;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.internal.QueuePairOwner;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks a specification against its domain and device, and creates the queue pair. */
final class QueuePairFactory {
    private final ProtectionDomain domain;
    private final QueuePairSpec spec;
    private final ContextNode context;
    private final CompletionQueueNode sendCq;
    private final CompletionQueueNode receiveCq;
    private final @Nullable SharedReceiveQueueNode srq;

    QueuePairFactory(ProtectionDomain domain, QueuePairSpec spec) {
        this.domain = domain;
        this.spec = spec;
        context = domain.node.context;
        sendCq = spec.sendCompletionQueue()
                .orElseThrow(() -> new IllegalArgumentException(
                        spec.type() == QueuePairType.XRC_RECEIVE
                                ? "the receiving end of XRC is made by XrcDomain.createQueuePair"
                                : "a queue pair for receive-side scaling is made by createRssQueuePair"))
                .node;
        receiveCq = spec.receiveCompletionQueue().map(queue -> queue.node).orElse(sendCq);
        srq = spec.sharedReceiveQueue().map(queue -> queue.node).orElse(null);
        sendCq.requireContext(context);
        receiveCq.requireContext(context);
        if (srq != null && srq.domain != domain.node) {
            throw domain.node.foreign(srq);
        }
        DeviceAttributes limits = context.limits;
        boolean srd = spec.type() == QueuePairType.SRD;
        if (srd && !limits.has(DeviceCapability.SRD)) {
            throw context.unsupported(
                    Call.EFADV_CREATE_QP_EX, "has no SRD, which only EFA and the software fabric have; use RC or UD");
        }
        context.requireAtMost("sendDepth", spec.sendDepth(), srd ? limits.maxSrdSendDepth() : limits.maxQueueDepth());
        context.requireAtMost(
                "receiveDepth", spec.receiveDepth(), srd ? limits.maxSrdReceiveDepth() : limits.maxQueueDepth());
        context.requireAtMost("sendSges", spec.sendSges(), srd ? limits.maxSrdSendSges() : limits.maxSges());
        context.requireAtMost("receiveSges", spec.receiveSges(), srd ? limits.maxSrdReceiveSges() : limits.maxSges());
        RawFrames.requireOffloads(context, spec.stripVlan(), spec.tsoHeaderBytes(), Call.IBV_CREATE_QP_EX);
        spec.port().ifPresent(port -> Addressing.requirePort(context, port));
        DirectQueuePair.requireSupported(spec, sendCq, receiveCq);
        if (spec.type() == QueuePairType.XRC_SEND && !context.limits.has(DeviceCapability.XRC)) {
            throw context.unsupported(Call.IBV_CREATE_QP, "has no XRC; use RC");
        }
    }

    QueuePair create() {
        return create(null, domain);
    }

    /** The owner's node must be in use. */
    QueuePair createFor(QueuePairOwner owner, Object ownerHandle) {
        requireSuits(owner, domain.node, spec.type());
        if (spec.pkey().isPresent() || spec.serviceLevel() != 0 || spec.trafficClass() != 0) {
            throw new IllegalArgumentException(
                    spec
                            + " is for connecting by hand. The connection manager takes the partition from the IP address, and the service level and traffic class from CmId.typeOfService");
        }
        return create(owner, ownerHandle);
    }

    static void requireSuits(QueuePairOwner owner, DeviceNode domain, QueuePairType type) {
        if (domain.context.address() != owner.context()
                || domain.graph() != owner.node().graph()) {
            throw new IllegalArgumentException(
                    domain + " belongs to another context than " + owner.node() + "; make it from the id's context()");
        }
        if (type != owner.type()) {
            throw new IllegalArgumentException(
                    owner.node() + " needs a queue pair of type " + owner.type() + ", not " + type);
        }
    }

    private QueuePair create(@Nullable QueuePairOwner owner, Object parent) {
        List<DeviceNode> queues = srq == null ? List.of(sendCq, receiveCq) : List.of(sendCq, receiveCq, srq);
        return domain.node.useForChange(this).including(queues).callWithArena(arena -> create(arena, owner, parent));
    }

    private QueuePair create(Arena arena, @Nullable QueuePairOwner owner, Object parent) {
        MemorySegment attributes = attributes(arena, spec);
        ParentDomainNode parentDomain = ParentDomainNode.forQueuePair(domain.node, spec, sendCq);
        if (parentDomain != null) {
            ibv_qp_init_attr_ex.pd(attributes, parentDomain.struct());
        }
        List<Node> parents = Stream.of(
                        owner == null ? null : owner.node(), domain.node, sendCq, receiveCq, srq, parentDomain)
                .filter(Objects::nonNull)
                .toList();
        return Creation.of(
                parents,
                () -> createNative(attributes, owner),
                struct -> destroyer(struct, owner).run(),
                struct -> {
                    QueuePairSpec granted = spec.granted(capacities(arena, struct, attributes), parentDomain != null);
                    QueuePairNode node = new QueuePairNode(
                            context,
                            struct,
                            domain.node,
                            granted,
                            extendedPost(struct),
                            owner,
                            destroyer(struct, owner));
                    node.join(parents);
                    node.direct.attach(node, granted, parentDomain);
                    if (owner != null && spec.type() == QueuePairType.UD) {
                        node.connected(0);
                    }
                    return new QueuePair(domain.context(), domain, granted, node, parent);
                });
    }

    private MemorySegment createNative(MemorySegment attributes, @Nullable QueuePairOwner owner) {
        try {
            return createFrom(attributes, spec, owner);
        } catch (VerbsException e) {
            throw new CreationErrors(context, spec, this::works).explain(e);
        }
    }

    private MemorySegment createFrom(MemorySegment attributes, QueuePairSpec wanted, @Nullable QueuePairOwner owner) {
        return context.staleCompletions.afterPurge(() -> wanted.type() == QueuePairType.SRD
                ? context.createSrdQueuePair(attributes, wanted.serviceLevel())
                : context.createQueuePair(attributes, owner));
    }

    private Runnable destroyer(MemorySegment struct, @Nullable QueuePairOwner owner) {
        List<CompletionQueueNode> queues = List.of(sendCq, receiveCq);
        return context.staleCompletions.leftBy(
                CompletionQueueNode.excludingPolls(queues, QueuePairNode.destroyer(context.fabric, struct, owner)),
                queues);
    }

    private MemorySegment attributes(Arena arena, QueuePairSpec wanted) {
        MemorySegment attributes = ibv_qp_init_attr_ex.allocate(arena);
        ibv_qp_init_attr_ex.send_cq(attributes, sendCq.struct());
        ibv_qp_init_attr_ex.recv_cq(
                attributes, wanted.type() == QueuePairType.XRC_SEND ? MemorySegment.NULL : receiveCq.struct());
        ibv_qp_init_attr_ex.srq(attributes, srq == null ? MemorySegment.NULL : srq.struct());
        MemorySegment capacities = ibv_qp_init_attr_ex.cap(attributes);
        ibv_qp_cap.max_send_wr(capacities, wanted.sendDepth());
        ibv_qp_cap.max_recv_wr(capacities, wanted.receiveDepth());
        ibv_qp_cap.max_send_sge(capacities, wanted.sendSges());
        ibv_qp_cap.max_recv_sge(capacities, wanted.receiveSges());
        ibv_qp_cap.max_inline_data(capacities, wanted.inlineBytes());
        ibv_qp_init_attr_ex.qp_type(attributes, wanted.type().code);
        ibv_qp_init_attr_ex.sq_sig_all(attributes, wanted.signalAll() ? 1 : 0);
        ibv_qp_init_attr_ex.pd(attributes, domain.node.struct());
        int opcodes = builderOpcodes(wanted);
        ibv_qp_init_attr_ex.comp_mask(
                attributes,
                IBV_QP_INIT_ATTR_PD()
                        | (opcodes == 0 ? 0 : IBV_QP_INIT_ATTR_SEND_OPS_FLAGS())
                        | (wanted.tsoHeaderBytes() == 0 ? 0 : IBV_QP_INIT_ATTR_MAX_TSO_HEADER())
                        | (wanted.stripVlan() ? IBV_QP_INIT_ATTR_CREATE_FLAGS() : 0));
        ibv_qp_init_attr_ex.send_ops_flags(attributes, Opcodes.Sets.toSendOpsFlags(opcodes));
        ibv_qp_init_attr_ex.max_tso_header(attributes, (short) wanted.tsoHeaderBytes());
        ibv_qp_init_attr_ex.create_flags(attributes, wanted.stripVlan() ? IBV_QP_CREATE_CVLAN_STRIPPING() : 0);
        return attributes;
    }

    /** The opcodes to post through {@code ibv_wr_*}, which is the only way to read or write over SRD. */
    private int builderOpcodes(QueuePairSpec wanted) {
        Set<Operation> operations = wanted.extended();
        if (operations.isEmpty() && wanted.type() == QueuePairType.SRD) {
            int all = SendRules.srdOpcodes(context.limits);
            return all == Opcodes.Sets.DATAGRAM ? 0 : all;
        }
        boolean invalidates = operations.contains(Operation.SEND) && operations.contains(Operation.INVALIDATE);
        int opcodes = invalidates ? 1 << Opcodes.SEND_WITH_INV : 0;
        for (Operation operation : operations) {
            opcodes |= operation.opcodes;
        }
        return opcodes & Opcodes.Sets.postable(wanted.type().code);
    }

    private MemorySegment capacities(Arena arena, MemorySegment struct, MemorySegment created) {
        MemorySegment capacities = ibv_qp_init_attr_ex.cap(created);
        if (context.provider.reportsDepthsOnlyToQueries()) {
            MemorySegment queried = ibv_qp_attr.allocate(arena);
            context.fabric.verbs.queryQp(struct, queried, IBV_QP_CAP(), ibv_qp_init_attr.allocate(arena));
            MemorySegment actual = ibv_qp_attr.cap(queried);
            ibv_qp_cap.max_send_wr(
                    capacities, Math.max(ibv_qp_cap.max_send_wr(capacities), ibv_qp_cap.max_send_wr(actual)));
            ibv_qp_cap.max_recv_wr(
                    capacities, Math.max(ibv_qp_cap.max_recv_wr(capacities), ibv_qp_cap.max_recv_wr(actual)));
        }
        return capacities;
    }

    private @Nullable ExtendedPost extendedPost(MemorySegment struct) {
        int opcodes = builderOpcodes(spec);
        if (opcodes == 0) {
            return null;
        }
        ExtendedPost post = new ExtendedPost(
                context.fabric.backend,
                context.provider,
                context.fabric.verbs.qpToQpEx(struct).address(),
                spec.type().code,
                opcodes);
        return spec.extended().isEmpty() ? post.withClassicSends() : post;
    }

    private boolean works(QueuePairSpec trial) {
        try (Arena arena = Arena.ofConfined()) {
            destroyer(createFrom(attributes(arena, trial), trial, null), null).run();
            return true;
        } catch (VerbsException refused) {
            return false;
        }
    }
}
