package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RAW_PACKET;

import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A {@link FlowRule} in force on a raw queue pair ({@code struct ibv_flow}).
 *
 * <p>Thread-safe. It closes with its queue pair or its counters. If it is dropped unclosed, it goes on steering until
 * then, or until its protection domain is dropped too.
 */
public final class PacketFlow implements RdmaResource {
    private final PacketFlowNode node;
    private final QueuePair queuePair;
    private final FlowRule rule;

    private PacketFlow(QueuePair queuePair, FlowRule rule, PacketFlowNode node) {
        this.queuePair = queuePair;
        this.rule = rule;
        this.node = node;
        node.collectAfter(this);
    }

    static PacketFlow create(QueuePair queuePair, FlowRule rule) {
        QueuePairNode target = queuePair.node;
        FlowCounters counters = rule.counters;
        if (target.type.code != IBV_QPT_RAW_PACKET()) {
            throw new IllegalArgumentException(
                    target + " cannot have a flow, as only RAW_PACKET queue pairs receive Ethernet frames");
        }
        if (counters != null) {
            counters.node.requireContext(target.context);
        }
        List<DeviceNode> parents = counters == null ? List.of(target) : List.of(target, counters.node);
        return target.useForChange(queuePair).including(parents).callWithArena(arena -> {
            int port = target.port != 0 ? target.port : Addressing.defaultPort(target.context);
            MemorySegment attributes = rule.toNative(port, arena);
            return Creation.of(
                    parents,
                    () -> callDevice(target, attributes, rule),
                    target.fabric.verbs::destroyFlow,
                    struct -> new PacketFlow(queuePair, rule, new PacketFlowNode(target, struct, parents, counters)));
        });
    }

    private static MemorySegment callDevice(QueuePairNode target, MemorySegment attributes, FlowRule rule) {
        try {
            return target.fabric.verbs.createFlow(target.struct(), attributes);
        } catch (VerbsException e) {
            if (e.errno() == Errno.EPERM.code()) {
                throw VerbsErrors.because(
                        e, "steering frames needs CAP_NET_RAW; run as root, or grant the process that capability");
            }
            if (e.errno() == Errno.EEXIST.code()) {
                throw VerbsErrors.because(
                        e,
                        "another flow matches the same frames as " + rule
                                + " and treats them otherwise; close that one, or choose another priority");
            }
            if (e.errno() == Errno.ENOMEM.code() && rule.priority > 0) {
                throw VerbsErrors.because(
                        e,
                        "the device has no room for the rule, or no priority " + rule.priority + "; mlx5 has 0 to 15");
            }
            throw e;
        }
    }

    /** Returns the queue pair that gets the frames. */
    public QueuePair queuePair() {
        return queuePair;
    }

    /** Returns the rule. */
    public FlowRule rule() {
        return rule;
    }

    /** Returns the {@code struct ibv_flow *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Stops steering frames by the rule ({@code ibv_destroy_flow}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "PacketFlow[" + DeviceNode.describe(node) + ", " + rule + "]";
    }
}
