package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_SPEC_ACTION_COUNT;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_SPEC_ACTION_DROP;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_SPEC_ACTION_TAG;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_SPEC_ETH;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_SPEC_IPV4;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_SPEC_IPV6;

import io.github.verbs4j.internal.abi.ibv_flow_spec_action_drop;
import io.github.verbs4j.internal.abi.ibv_flow_spec_action_tag;
import io.github.verbs4j.internal.abi.ibv_flow_spec_counter_action;
import io.github.verbs4j.internal.abi.ibv_flow_spec_eth;
import io.github.verbs4j.internal.abi.ibv_flow_spec_ipv4;
import io.github.verbs4j.internal.abi.ibv_flow_spec_ipv6;
import io.github.verbs4j.internal.abi.ibv_flow_spec_tcp_udp;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.MemorySegment;

/** One {@code ibv_flow_spec_*} on the heap: a type and a size, and for a layer then a filter of values and one of masks. */
final class FlowSpec {
    final MemorySegment struct;
    private final long values;
    private final long masks;

    private FlowSpec(int type, long bytes, long values, long masks) {
        struct = Memory.onHeap(bytes);
        this.values = values;
        this.masks = masks;
        // Every specification starts as this one does.
        ibv_flow_spec_action_drop.type(struct, type);
        ibv_flow_spec_action_drop.size(struct, (short) bytes);
    }

    static FlowSpec ethernet() {
        return new FlowSpec(
                IBV_FLOW_SPEC_ETH(),
                ibv_flow_spec_eth.sizeof(),
                ibv_flow_spec_eth.val$offset(),
                ibv_flow_spec_eth.mask$offset());
    }

    static FlowSpec ipv4() {
        return new FlowSpec(
                IBV_FLOW_SPEC_IPV4(),
                ibv_flow_spec_ipv4.sizeof(),
                ibv_flow_spec_ipv4.val$offset(),
                ibv_flow_spec_ipv4.mask$offset());
    }

    static FlowSpec ipv6() {
        return new FlowSpec(
                IBV_FLOW_SPEC_IPV6(),
                ibv_flow_spec_ipv6.sizeof(),
                ibv_flow_spec_ipv6.val$offset(),
                ibv_flow_spec_ipv6.mask$offset());
    }

    static FlowSpec transport(int type) {
        return new FlowSpec(
                type,
                ibv_flow_spec_tcp_udp.sizeof(),
                ibv_flow_spec_tcp_udp.val$offset(),
                ibv_flow_spec_tcp_udp.mask$offset());
    }

    static FlowSpec tag(int tag) {
        FlowSpec spec = new FlowSpec(IBV_FLOW_SPEC_ACTION_TAG(), ibv_flow_spec_action_tag.sizeof(), 0, 0);
        ibv_flow_spec_action_tag.tag_id(spec.struct, tag);
        return spec;
    }

    static FlowSpec drop() {
        return new FlowSpec(IBV_FLOW_SPEC_ACTION_DROP(), ibv_flow_spec_action_drop.sizeof(), 0, 0);
    }

    static FlowSpec count(MemorySegment counters) {
        FlowSpec spec = new FlowSpec(IBV_FLOW_SPEC_ACTION_COUNT(), ibv_flow_spec_counter_action.sizeof(), 0, 0);
        ibv_flow_spec_counter_action.counters(spec.struct, counters);
        return spec;
    }

    /** {@code field} is an offset within the layer's filter. */
    void match(long field, byte[] value, byte[] mask) {
        struct.asSlice(values + field).copyFrom(MemorySegment.ofArray(value));
        struct.asSlice(masks + field).copyFrom(MemorySegment.ofArray(mask));
    }

    /** Matches a field of 16 bits, which is big-endian as in the frame. */
    void match(long field, int value, int mask) {
        match(field, bigEndian(value & mask), bigEndian(mask));
    }

    private static byte[] bigEndian(int value) {
        return new byte[] {(byte) (value >> Byte.SIZE), (byte) value};
    }
}
