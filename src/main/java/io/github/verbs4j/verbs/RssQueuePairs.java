package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_IND_TABLE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_PD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_RX_HASH;
import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_FUNC_TOEPLITZ;

import io.github.verbs4j.internal.abi.ibv_qp_init_attr_ex;
import io.github.verbs4j.internal.abi.ibv_rx_hash_conf;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.util.CloseStack;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;

/** Makes the raw packet queue pairs that have no queues of their own, and spread frames over work queues. */
final class RssQueuePairs {
    /** The key of Microsoft's specification of receive-side scaling, which many drivers also default to. */
    static final byte[] DEFAULT_KEY =
            HexFormat.of().parseHex("6d5a56da255b0ec24167253d43a38fb0d0ca2bcbae7b30b477cb2da38030f20c6a42b73bbeac01fa");

    private final ProtectionDomain domain;
    private final ContextNode context;
    private final List<ReceiveWorkQueue> queues;
    private final List<ReceiveWorkQueueNode> nodes;
    private final byte[] key;
    private final long fields;

    RssQueuePairs(ProtectionDomain domain, List<ReceiveWorkQueue> queues, byte[] key, HashField... fields) {
        this.domain = domain;
        this.queues = List.copyOf(queues);
        this.key = key.clone();
        context = domain.node.context;
        nodes = this.queues.stream().map(queue -> queue.node).toList();
        if (nodes.isEmpty()) {
            throw new IllegalArgumentException(
                    "there are no work queues to spread over; make some with createReceiveWorkQueue");
        }
        for (ReceiveWorkQueueNode queue : nodes) {
            if (queue.domain != domain.node) {
                throw domain.node.foreign(queue);
            }
        }
        context.requireAtMost("the number of work queues", nodes.size(), context.limits.maxRssQueues());
        if (this.key.length != DEFAULT_KEY.length) {
            throw new IllegalArgumentException(
                    "the key has " + this.key.length + " bytes, but a Toeplitz key has " + DEFAULT_KEY.length);
        }
        this.fields = maskOf(Set.copyOf(List.of(fields)));
    }

    private long maskOf(Set<HashField> chosen) {
        if (chosen.isEmpty() && nodes.size() > 1) {
            throw new IllegalArgumentException("there are " + nodes.size()
                    + " work queues, but no field to choose among them by; name a HashField");
        }
        requireOneOf(chosen, "IPV4", "IPV6");
        requireOneOf(chosen, "TCP", "UDP");
        long mask = 0;
        for (HashField field : chosen) {
            // An older kernel does not list the fields.
            if (context.limits.rssFields() != 0 && (context.limits.rssFields() & field.bit) == 0) {
                throw context.unsupported(
                        Call.IBV_CREATE_QP_EX,
                        "cannot hash " + field + "; it can hash "
                                + Codes.decodeBits(HashField.class, each -> each.bit, context.limits.rssFields()));
            }
            mask |= field.bit;
        }
        return mask;
    }

    private static void requireOneOf(Set<HashField> chosen, String protocol, String rival) {
        if (chosen.stream().anyMatch(field -> field.name().contains(protocol))
                && chosen.stream().anyMatch(field -> field.name().contains(rival))) {
            throw new IllegalArgumentException(EnumSet.copyOf(chosen) + " has fields of both " + protocol + " and "
                    + rival + "; make a queue pair for each, over the same work queues");
        }
    }

    QueuePair create() {
        return domain.node.useForChange(this).including(nodes).call(() -> {
            IndirectionTableNode table = IndirectionTableNode.create(context, nodes);
            // The uses of its queues keep the table open. One of its own would block the close that undoes a failure.
            try {
                return createOver(table);
            } catch (RuntimeException | Error e) {
                CloseStack.undoAfter(e, table::close);
                throw e;
            }
        });
    }

    private QueuePair createOver(IndirectionTableNode table) {
        int port = Addressing.defaultPort(context);
        RawFrames.requireEthernet(context, context.queries.port(port));
        QueuePairSpec spec = QueuePairSpec.withoutQueues(QueuePairType.RAW_PACKET, port);
        List<Node> parents = List.of(domain.node, table);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = attributes(arena, table);
            return Creation.of(parents, () -> createNative(attributes), context.fabric.verbs::destroyQp, struct -> {
                Runnable destroy = QueuePairNode.destroyer(context.fabric, struct, null);
                QueuePairNode node = new QueuePairNode(context, struct, domain.node, spec, null, null, destroy);
                node.join(parents);
                makeReady(node, spec);
                return new QueuePair(domain.context(), domain, spec, node, queues);
            });
        }
    }

    private MemorySegment createNative(MemorySegment attributes) {
        try {
            return context.createQueuePair(attributes, null);
        } catch (VerbsException e) {
            throw CreationErrors.lacksPrivilege(e) ? CreationErrors.ofPrivilege(e, context) : e;
        }
    }

    private MemorySegment attributes(Arena arena, IndirectionTableNode table) {
        MemorySegment attributes = ibv_qp_init_attr_ex.allocate(arena);
        ibv_qp_init_attr_ex.qp_type(attributes, QueuePairType.RAW_PACKET.code);
        ibv_qp_init_attr_ex.comp_mask(
                attributes, IBV_QP_INIT_ATTR_PD() | IBV_QP_INIT_ATTR_IND_TABLE() | IBV_QP_INIT_ATTR_RX_HASH());
        ibv_qp_init_attr_ex.pd(attributes, domain.node.struct());
        ibv_qp_init_attr_ex.rwq_ind_tbl(attributes, table.struct());
        MemorySegment hash = ibv_qp_init_attr_ex.rx_hash_conf(attributes);
        ibv_rx_hash_conf.rx_hash_function(hash, (byte) IBV_RX_HASH_FUNC_TOEPLITZ());
        ibv_rx_hash_conf.rx_hash_key_len(hash, (byte) key.length);
        ibv_rx_hash_conf.rx_hash_key(hash, arena.allocateFrom(ValueLayout.JAVA_BYTE, key));
        ibv_rx_hash_conf.rx_hash_fields_mask(hash, fields);
        return attributes;
    }

    private static void makeReady(QueuePairNode node, QueuePairSpec spec) {
        try {
            node.modify(new BringUp(node, spec).toInit().build());
        } catch (UnsupportedVerbException stateless) {
            // On mlx5 such a queue pair has no states, and receives from the start. On mlx4 it has.
            node.state = QueuePairState.READY_TO_RECEIVE;
            return;
        }
        node.modify(QueuePairAttributes.builder()
                .state(QueuePairState.READY_TO_RECEIVE)
                .build());
    }
}
