package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_ATTR_NORMAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_ATTR_SNIFFER;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_SPEC_TCP;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLOW_SPEC_UDP;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_flow_attr;
import io.github.verbs4j.internal.abi.ibv_flow_eth_filter;
import io.github.verbs4j.internal.abi.ibv_flow_ipv4_filter;
import io.github.verbs4j.internal.abi.ibv_flow_ipv6_filter;
import io.github.verbs4j.internal.abi.ibv_flow_tcp_udp_filter;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which Ethernet frames a raw queue pair gets, and what the device does with them ({@code struct ibv_flow_attr}). It takes
 * effect through {@link QueuePair#createFlow}. Immutable.
 *
 * <p>Name the layers from the outside in, each followed by its own fields. Any layer or field may be left out, and then
 * matches everything.
 *
 * {@snippet :
 * FlowRule feed = FlowRule.builder()
 *         .ethernet().vlan(100)
 *         .ipv4().source("10.0.0.0/8").destination("239.1.2.3")
 *         .udp().destinationPort(5000)
 *         .tag(7)
 *         .build();
 * }
 */
public final class FlowRule {
    private static final FlowRule SNIFFER = new FlowRule(new Builder(), IBV_FLOW_ATTR_SNIFFER());

    final @Nullable FlowCounters counters;
    final int priority;
    private final int type;
    private final int flags;
    private final List<MemorySegment> specs;
    private final String text;

    private FlowRule(Builder builder, int type) {
        this.type = type;
        counters = builder.counters;
        priority = builder.priority;
        flags = builder.passOn ? IBV_FLOW_ATTR_FLAGS_DONT_TRAP() : 0;
        List<FlowSpec> all = new ArrayList<>(builder.layers);
        StringJoiner words = new StringJoiner(" ").setEmptyValue("every frame");
        builder.words.forEach(words::add);
        StringJoiner actions =
                new StringJoiner(", ").add(type == IBV_FLOW_ATTR_SNIFFER() ? "sniffer" : words.toString());
        if (builder.tag != 0) {
            all.add(FlowSpec.tag(builder.tag));
            actions.add("tag " + builder.tag);
        }
        if (builder.drop) {
            all.add(FlowSpec.drop());
            actions.add("drop");
        }
        if (counters != null) {
            actions.add("count");
        }
        if (builder.passOn) {
            actions.add("pass on");
        }
        if (priority != 0) {
            actions.add("priority " + priority);
        }
        specs = all.stream().map(spec -> Memory.copyToHeap(spec.struct)).toList();
        text = actions.toString();
    }

    /** Returns a builder whose rule matches every frame until layers are added. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the rule for capture: the queue pair gets a copy of every frame that the port sends or receives. */
    public static FlowRule sniffer() {
        return SNIFFER;
    }

    /** The {@code ibv_flow_attr}, with its specifications packed after it. The counters must be in use. */
    MemorySegment toNative(int port, Arena arena) {
        List<MemorySegment> all = new ArrayList<>(specs);
        if (counters != null) {
            all.add(FlowSpec.count(counters.node.struct()).struct);
        }
        long at = ibv_flow_attr.sizeof();
        MemorySegment struct = arena.allocate(
                at + all.stream().mapToLong(MemorySegment::byteSize).sum(), Long.BYTES);
        ibv_flow_attr.type(struct, type);
        ibv_flow_attr.size(struct, (short) struct.byteSize());
        ibv_flow_attr.priority(struct, (short) priority);
        ibv_flow_attr.num_of_specs(struct, (byte) all.size());
        ibv_flow_attr.port(struct, (byte) port);
        ibv_flow_attr.flags(struct, flags);
        for (MemorySegment spec : all) {
            struct.asSlice(at).copyFrom(spec);
            at += spec.byteSize();
        }
        return struct;
    }

    @Override
    public String toString() {
        return "FlowRule[" + text + "]";
    }

    /**
     * Builds a {@link FlowRule}. Not thread-safe. A layer that comes out of order, or a field that comes outside its
     * layer, throws {@link IllegalStateException} at once.
     */
    public static final class Builder {
        private static final int MAX_16_BITS = 0xFFFF;
        private static final int VLAN_ID = 0xFFF;
        private static final int ETHER_TYPE_IPV4 = 0x0800;
        private static final int ETHER_TYPE_IPV6 = 0x86DD;

        private enum Layer {
            NONE(0),
            ETHERNET(2),
            IPV4(3),
            IPV6(3),
            TCP(4),
            UDP(4);

            final int level;

            Layer(int level) {
                this.level = level;
            }

            @Override
            public String toString() {
                return name().toLowerCase(Locale.ROOT);
            }
        }

        private final List<FlowSpec> layers = new ArrayList<>();
        private final List<String> words = new ArrayList<>();
        /** The fields of the last layer that have been given. */
        private final Set<String> given = new HashSet<>();

        private Layer last = Layer.NONE;
        private int etherType;
        private int priority;
        private int tag;
        private boolean drop;
        private boolean passOn;
        private @Nullable FlowCounters counters;

        private Builder() {}

        /** Starts the Ethernet layer. */
        public Builder ethernet() {
            return start(Layer.ETHERNET, FlowSpec.ethernet());
        }

        /** Matches IPv4 packets, and starts their layer. */
        public Builder ipv4() {
            requireEtherType(Layer.IPV4, ETHER_TYPE_IPV4);
            return start(Layer.IPV4, FlowSpec.ipv4());
        }

        /** Matches IPv6 packets, and starts their layer. */
        public Builder ipv6() {
            requireEtherType(Layer.IPV6, ETHER_TYPE_IPV6);
            return start(Layer.IPV6, FlowSpec.ipv6());
        }

        /** Matches TCP segments, and starts their layer. */
        public Builder tcp() {
            requireEtherType(Layer.TCP, ETHER_TYPE_IPV4, ETHER_TYPE_IPV6);
            return start(Layer.TCP, FlowSpec.transport(IBV_FLOW_SPEC_TCP()));
        }

        /** Matches UDP datagrams, and starts their layer. */
        public Builder udp() {
            requireEtherType(Layer.UDP, ETHER_TYPE_IPV4, ETHER_TYPE_IPV6);
            return start(Layer.UDP, FlowSpec.transport(IBV_FLOW_SPEC_UDP()));
        }

        private Builder start(Layer next, FlowSpec spec) {
            if (next.level <= last.level) {
                throw new IllegalStateException(next + "() cannot follow " + last
                        + "(); name each layer once, in the order ethernet(), ipv4() or ipv6(), tcp() or udp()");
            }
            last = next;
            layers.add(spec);
            words.add(next.toString());
            given.clear();
            return this;
        }

        private void requireEtherType(Layer next, int... carriers) {
            if (etherType != 0 && IntStream.of(carriers).noneMatch(carrier -> carrier == etherType)) {
                throw new IllegalStateException("no frame has both the EtherType 0x" + Integer.toHexString(etherType)
                        + " and " + next + "; leave out etherType()");
            }
        }

        /**
         * Matches the sender's address in the current layer, which must be Ethernet, IPv4 or IPv6. A slash and a prefix
         * length or a mask may follow, as in {@code 10.0.0.0/8} or {@code 01:00:00:00:00:00/01:00:00:00:00:00}. A MAC
         * address may also have hyphens, dots or no separator. Names are not looked up.
         */
        public Builder source(String address) {
            return address(
                    "source",
                    address,
                    ibv_flow_eth_filter.src_mac$offset(),
                    ibv_flow_ipv4_filter.src_ip$offset(),
                    ibv_flow_ipv6_filter.src_ip$offset());
        }

        /** Matches the sender's whole address in the current layer, which must be of the same IP version. */
        public Builder source(InetAddress address) {
            return source(address.getHostAddress());
        }

        /** Matches the receiver's whole address in the current layer, which must be of the same IP version. */
        public Builder destination(InetAddress address) {
            return destination(address.getHostAddress());
        }

        /** Matches the receiver's address in the current layer, written as for {@link #source(String)}. */
        public Builder destination(String address) {
            return address(
                    "destination",
                    address,
                    ibv_flow_eth_filter.dst_mac$offset(),
                    ibv_flow_ipv4_filter.dst_ip$offset(),
                    ibv_flow_ipv6_filter.dst_ip$offset());
        }

        private Builder address(String name, String text, long inEthernet, long inIpv4, long inIpv6) {
            FlowSpec spec = layerFor(name, Layer.ETHERNET, Layer.IPV4, Layer.IPV6);
            switch (last) {
                case ETHERNET -> FlowAddress.parse(text, FlowAddress.Family.MAC).writeTo(spec, inEthernet);
                case IPV4 -> FlowAddress.parse(text, FlowAddress.Family.IPV4).writeTo(spec, inIpv4);
                default -> FlowAddress.parse(text, FlowAddress.Family.IPV6).writeTo(spec, inIpv6);
            }
            return note(name, text.strip());
        }

        /** Matches the EtherType in the Ethernet layer: in a tagged frame, the one after the tag. */
        public Builder etherType(int type) {
            // Smaller numbers in this field are lengths.
            Require.range("etherType", type, 0x0600, MAX_16_BITS);
            match("etherType", ibv_flow_eth_filter.ether_type$offset(), type, MAX_16_BITS, Layer.ETHERNET);
            etherType = type;
            return this;
        }

        /** Matches frames that are tagged with a VLAN id, in the Ethernet layer. */
        public Builder vlan(int id) {
            return vlan(Require.range("vlan", id, 0, VLAN_ID), VLAN_ID);
        }

        /** Matches the bits of the VLAN tag that a mask has. Of its 16, the top 3 are the priority and the low 12 the id. */
        public Builder vlan(int tag, int mask) {
            return match("vlan", ibv_flow_eth_filter.vlan_tag$offset(), tag, mask, Layer.ETHERNET);
        }

        /** Matches the sender's port in the TCP or UDP layer. */
        public Builder sourcePort(int port) {
            return sourcePort(port, MAX_16_BITS);
        }

        /** Matches the bits of the sender's port that a mask has. */
        public Builder sourcePort(int port, int mask) {
            return match("sourcePort", ibv_flow_tcp_udp_filter.src_port$offset(), port, mask, Layer.TCP, Layer.UDP);
        }

        /** Matches the receiver's port in the TCP or UDP layer. */
        public Builder destinationPort(int port) {
            return destinationPort(port, MAX_16_BITS);
        }

        /** Matches the bits of the receiver's port that a mask has: 5000 and 0xFFF8 match 5000 to 5007. */
        public Builder destinationPort(int port, int mask) {
            return match(
                    "destinationPort", ibv_flow_tcp_udp_filter.dst_port$offset(), port, mask, Layer.TCP, Layer.UDP);
        }

        private Builder match(String name, long field, int value, int mask, Layer... homes) {
            Require.range(name, value, 0, MAX_16_BITS);
            Require.range("the mask of " + name, mask, 0, MAX_16_BITS);
            layerFor(name, homes).match(field, value, mask);
            return note(name, value + (mask == MAX_16_BITS ? "" : "/0x" + Integer.toHexString(mask)));
        }

        private FlowSpec layerFor(String field, Layer... homes) {
            if (!List.of(homes).contains(last)) {
                throw new IllegalStateException(field + "() "
                        + (last == Layer.NONE ? "comes before any layer" : "is no field of " + last + "()")
                        + "; put it directly after "
                        + Stream.of(homes).map(home -> home + "()").collect(Collectors.joining(" or ")));
            }
            // Letting the last win would silently lose the frames of the first.
            if (given.contains(field)) {
                throw new IllegalStateException(field + "() has been given for " + last
                        + "() already; a rule matches one value, so use a mask or make a flow for each");
            }
            return layers.getLast();
        }

        private Builder note(String field, String value) {
            given.add(field);
            words.add(field + " " + value);
            return this;
        }

        /** Marks each matching frame's completion with a number of 24 bits. The default, 0, is no tag. */
        public Builder tag(int tag) {
            this.tag = Require.range("tag", tag, 0, Require.MAX_24_BITS);
            return this;
        }

        /** Sets whether the device discards matching frames, so that nobody gets them. The default is false. */
        public Builder drop(boolean drop) {
            this.drop = drop;
            return this;
        }

        /** Counts matching frames, even if they are dropped. Several rules may share the counters. */
        public Builder count(FlowCounters counters) {
            this.counters = requireNonNull(counters);
            return this;
        }

        /** Of the rules that match a frame, those with the lowest number take it. The default is 0, and mlx5 allows 15. */
        public Builder priority(int priority) {
            this.priority = Require.range("priority", priority, 0, MAX_16_BITS);
            return this;
        }

        /**
         * Sets whether a matching frame also goes on to later rules and to the kernel
         * ({@code IBV_FLOW_ATTR_FLAGS_DONT_TRAP}). The default is false.
         */
        public Builder passOn(boolean passOn) {
            this.passOn = passOn;
            return this;
        }

        /**
         * Makes the rule.
         *
         * @throws IllegalStateException if it drops frames and also tags them or passes them on
         */
        public FlowRule build() {
            if (drop && (tag != 0 || passOn)) {
                throw new IllegalStateException(
                        "a dropped frame can be neither tagged nor passed on; leave out drop() or "
                                + (passOn ? "passOn()" : "tag()"));
            }
            return new FlowRule(this, IBV_FLOW_ATTR_NORMAL());
        }

        @Override
        public String toString() {
            return "FlowRule.Builder[" + new FlowRule(this, IBV_FLOW_ATTR_NORMAL()).text + "]";
        }
    }
}
