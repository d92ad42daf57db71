package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_ah_attr;
import io.github.verbs4j.internal.abi.ibv_global_route;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * The path from a local port to a peer ({@code struct ibv_ah_attr}): a LID on InfiniBand, a GID on RoCE, or both to
 * cross subnets. Immutable, with equality, so it can key a cache of {@link AddressHandle}s.
 */
public final class AddressVector {
    private static final int FLOW_LABEL_BITS = 0xFFFFF;

    private record Fields(
            int port,
            int lid,
            int serviceLevel,
            int sourcePathBits,
            StaticRate staticRate,
            @Nullable Gid gid,
            int sourceGidIndex,
            int hopLimit,
            int trafficClass,
            int flowLabel) {}

    private final Fields fields;

    private AddressVector(Builder builder) {
        fields = new Fields(
                builder.port,
                builder.lid,
                builder.serviceLevel,
                builder.sourcePathBits,
                builder.staticRate,
                builder.gid,
                builder.sourceGidIndex,
                builder.hopLimit,
                builder.trafficClass,
                builder.flowLabel);
    }

    /** Returns a builder for an address on port 1. It needs a LID or a GID. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns a builder that starts from this address. */
    public Builder toBuilder() {
        Builder builder = builder();
        builder.port = port();
        builder.lid = lid();
        builder.serviceLevel = serviceLevel();
        builder.sourcePathBits = sourcePathBits();
        builder.staticRate = staticRate();
        builder.gid = fields.gid;
        builder.sourceGidIndex = fields.sourceGidIndex;
        builder.hopLimit = hopLimit();
        builder.trafficClass = trafficClass();
        builder.flowLabel = flowLabel();
        return builder;
    }

    /** Returns the local port. */
    public int port() {
        return fields.port;
    }

    /** Returns the peer's LID, or zero. */
    public int lid() {
        return fields.lid;
    }

    /** Returns the service level. */
    public int serviceLevel() {
        return fields.serviceLevel;
    }

    /** Returns the low bits of the source LID. */
    public int sourcePathBits() {
        return fields.sourcePathBits;
    }

    /** Returns the cap on the sending rate. */
    public StaticRate staticRate() {
        return fields.staticRate;
    }

    /** Returns the peer's GID, if packets carry a global route header. */
    public Optional<Gid> gid() {
        return Optional.ofNullable(fields.gid);
    }

    /** Returns the slot of the source GID, unless it is left to verbs4j. */
    public OptionalInt sourceGidIndex() {
        return fields.sourceGidIndex < 0 ? OptionalInt.empty() : OptionalInt.of(fields.sourceGidIndex);
    }

    /** Returns how many routers a packet may cross. */
    public int hopLimit() {
        return fields.hopLimit;
    }

    /** Returns the traffic class. */
    public int trafficClass() {
        return fields.trafficClass;
    }

    /** Returns the flow label. */
    public int flowLabel() {
        return fields.flowLabel;
    }

    /** Returns the UDP source port that RoCE v2 derives from the flow label ({@code ibv_flow_label_to_udp_sport}). */
    public int udpSourcePort() {
        return ((flowLabel() & 0x3FFF) ^ (flowLabel() >> 14)) | 0xC000;
    }

    static AddressVector read(MemorySegment struct) {
        Builder builder = builder();
        builder.port = Byte.toUnsignedInt(ibv_ah_attr.port_num(struct));
        builder.lid = Short.toUnsignedInt(ibv_ah_attr.dlid(struct));
        builder.serviceLevel = Byte.toUnsignedInt(ibv_ah_attr.sl(struct));
        builder.sourcePathBits = Byte.toUnsignedInt(ibv_ah_attr.src_path_bits(struct));
        builder.staticRate = StaticRate.of(ibv_ah_attr.static_rate(struct));
        if (ibv_ah_attr.is_global(struct) != 0) {
            MemorySegment route = ibv_ah_attr.grh(struct);
            builder.gid = Gid.read(ibv_global_route.dgid(route));
            builder.sourceGidIndex = Byte.toUnsignedInt(ibv_global_route.sgid_index(route));
            builder.hopLimit = Byte.toUnsignedInt(ibv_global_route.hop_limit(route));
            builder.trafficClass = Byte.toUnsignedInt(ibv_global_route.traffic_class(route));
            builder.flowLabel = ibv_global_route.flow_label(route) & FLOW_LABEL_BITS;
        }
        return new AddressVector(builder);
    }

    void write(MemorySegment struct, int sourceGidIndex) {
        ibv_ah_attr.port_num(struct, (byte) port());
        ibv_ah_attr.dlid(struct, (short) lid());
        ibv_ah_attr.sl(struct, (byte) serviceLevel());
        ibv_ah_attr.src_path_bits(struct, (byte) sourcePathBits());
        ibv_ah_attr.static_rate(struct, (byte) Math.max(0, staticRate().code));
        ibv_ah_attr.is_global(struct, (byte) (fields.gid == null ? 0 : 1));
        if (fields.gid != null) {
            MemorySegment route = ibv_ah_attr.grh(struct);
            fields.gid.write(ibv_global_route.dgid(route));
            ibv_global_route.sgid_index(route, (byte) sourceGidIndex);
            ibv_global_route.hop_limit(route, (byte) hopLimit());
            ibv_global_route.traffic_class(route, (byte) trafficClass());
            ibv_global_route.flow_label(route, flowLabel());
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof AddressVector that && fields.equals(that.fields);
    }

    @Override
    public int hashCode() {
        return fields.hashCode();
    }

    @Override
    public String toString() {
        String route = fields.gid == null
                ? ""
                : ", gid " + fields.gid + ", sourceGidIndex "
                        + (fields.sourceGidIndex < 0 ? "automatic" : fields.sourceGidIndex) + ", hopLimit " + hopLimit()
                        + ", trafficClass " + trafficClass() + ", flowLabel " + flowLabel();
        return "AddressVector[port " + port() + ", lid " + lid() + ", serviceLevel " + serviceLevel()
                + ", sourcePathBits " + sourcePathBits() + ", staticRate " + staticRate() + route + "]";
    }

    /** Builds an {@link AddressVector}, checking each value as it is given. Not thread-safe. */
    public static final class Builder {
        private int port = 1;
        private int lid;
        private int serviceLevel;
        private int sourcePathBits;
        private StaticRate staticRate = StaticRate.MAXIMUM;
        private @Nullable Gid gid;
        private int sourceGidIndex = -1;
        private int hopLimit = 64;
        private int trafficClass;
        private int flowLabel;

        private Builder() {}

        /** Sets the local port. The default is 1. */
        public Builder port(int port) {
            this.port = Require.range("port", port, 1, 255);
            return this;
        }

        /** Sets the peer's LID, 0 to 65535. */
        public Builder lid(int lid) {
            this.lid = Require.range("lid", lid, 0, 0xFFFF);
            return this;
        }

        /** Sets the service level, 0 to 15. The default is 0. */
        public Builder serviceLevel(int serviceLevel) {
            this.serviceLevel = Require.range("serviceLevel", serviceLevel, 0, 15);
            return this;
        }

        /** Sets which of the port's LIDs packets come from, 0 to 127. The default is 0. */
        public Builder sourcePathBits(int sourcePathBits) {
            this.sourcePathBits = Require.range("sourcePathBits", sourcePathBits, 0, 127);
            return this;
        }

        /** Caps the sending rate. The default is the port's own. */
        public Builder staticRate(StaticRate staticRate) {
            this.staticRate = requireNonNull(staticRate);
            return this;
        }

        /** Sets the peer's GID, which gives packets a global route header. */
        public Builder gid(Gid gid) {
            this.gid = requireNonNull(gid);
            return this;
        }

        /** Sets the slot of the source GID. By default a RoCE v2 GID of the peer's address family is chosen. */
        public Builder sourceGidIndex(int sourceGidIndex) {
            this.sourceGidIndex = Require.range("sourceGidIndex", sourceGidIndex, 0, 255);
            return this;
        }

        /** Sets how many routers a packet may cross, 0 to 255. The default is 64. */
        public Builder hopLimit(int hopLimit) {
            this.hopLimit = Require.range("hopLimit", hopLimit, 0, 255);
            return this;
        }

        /** Sets the traffic class, 0 to 255, which on RoCE v2 holds the DSCP and ECN bits. The default is 0. */
        public Builder trafficClass(int trafficClass) {
            this.trafficClass = Require.range("trafficClass", trafficClass, 0, 255);
            return this;
        }

        /** Sets the 20-bit flow label. The default is 0. */
        public Builder flowLabel(int flowLabel) {
            this.flowLabel = Require.range("flowLabel", flowLabel, 0, FLOW_LABEL_BITS);
            return this;
        }

        /**
         * Returns the address.
         *
         * @throws IllegalStateException if it has neither a LID nor a GID
         */
        public AddressVector build() {
            if (lid == 0 && gid == null) {
                throw new IllegalStateException("an address needs a lid other than 0, or a gid");
            }
            return new AddressVector(this);
        }

        @Override
        public String toString() {
            return "Builder of " + new AddressVector(this);
        }
    }
}
