package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a peer must know to reach a queue pair without the connection manager. Send {@link #toBytes()} by any means,
 * and give the result to {@link QueuePair#connect}. Immutable, with equality.
 */
public final class Endpoint {
    /** The length of {@link #toBytes()}. */
    public static final int BYTES = 34;

    /** The Q_Key that datagram queue pairs get unless told otherwise, which is also the connection manager's. */
    public static final int DEFAULT_QKEY = 0x01234567;

    private static final WireFormat FORMAT = new WireFormat("an endpoint", 'E', BYTES);

    private record Fields(int number, int psn, int qkey, int lid, Gid gid, Mtu mtu, int responderResources) {}

    private final Fields fields;

    private Endpoint(Builder builder) {
        fields = new Fields(
                builder.number,
                builder.psn,
                builder.qkey,
                builder.lid,
                builder.gid,
                builder.mtu,
                builder.responderResources);
    }

    /** Returns a builder, for a peer that describes its queue pair in some other format. */
    public static Builder builder(int queuePairNumber) {
        return new Builder(queuePairNumber);
    }

    /** Returns a builder that starts from this endpoint, for the same queue pair. */
    public Builder toBuilder() {
        return builder(fields.number)
                .psn(fields.psn)
                .qkey(fields.qkey)
                .lid(fields.lid)
                .gid(fields.gid)
                .mtu(fields.mtu)
                .responderResources(fields.responderResources);
    }

    /** Returns the queue pair's number. */
    public int queuePairNumber() {
        return fields.number;
    }

    /** Returns the sequence number of the first packet that the queue pair sends. */
    public int psn() {
        return fields.psn;
    }

    /** Returns the Q_Key, which matters for datagrams alone. */
    public int qkey() {
        return fields.qkey;
    }

    /** Returns the port's LID, or zero on Ethernet. */
    public int lid() {
        return fields.lid;
    }

    /** Returns the port's GID, if known. */
    public Optional<Gid> gid() {
        return fields.gid.isZero() ? Optional.empty() : Optional.of(fields.gid);
    }

    /** Returns the largest MTU that the port takes. A connection uses the lesser of its two ends'. */
    public Mtu mtu() {
        return fields.mtu;
    }

    /** Returns how many reads and atomics the queue pair serves at once. */
    public int responderResources() {
        return fields.responderResources;
    }

    /** Returns {@value #BYTES} bytes that this and every later version of verbs4j can read. */
    public byte[] toBytes() {
        return FORMAT.start()
                .putInt(fields.number)
                .putInt(fields.psn)
                .putInt(fields.qkey)
                .putShort((short) fields.lid)
                .put(fields.gid.toBytes())
                .put((byte) fields.mtu.code)
                .put((byte) fields.responderResources)
                .array();
    }

    /** Reads what {@link #toBytes()} wrote, and ignores anything after it. */
    public static Endpoint fromBytes(byte[] bytes) {
        return fromBytes(bytes, 0);
    }

    /**
     * Reads what {@link #toBytes()} wrote, from an offset.
     *
     * @throws IllegalArgumentException if the bytes are too few or are not an endpoint
     */
    public static Endpoint fromBytes(byte[] bytes, int offset) {
        return readFrom(MemorySegment.ofArray(bytes), offset);
    }

    /**
     * Reads the bytes of {@link #toBytes()} at an offset of any alignment. They are copied before they are checked, so
     * a peer that is writing there cannot make the result malformed, though it can make it wrong.
     *
     * @throws IllegalArgumentException if the bytes are too few or are not an endpoint
     */
    public static Endpoint readFrom(MemorySegment source, long offset) {
        ByteBuffer in = FORMAT.open(source, offset);
        Builder builder = builder(in.getInt())
                .psn(in.getInt())
                .qkey(in.getInt())
                .lid(Short.toUnsignedInt(in.getShort()))
                .gid(new Gid(in.getLong(), in.getLong()))
                .mtu(Mtu.of(Require.range(
                        "the mtu code", Byte.toUnsignedInt(in.get()), Mtu.MTU_256.code, Mtu.MTU_4096.code)))
                .responderResources(Byte.toUnsignedInt(in.get()));
        if (builder.lacksAddress()) {
            throw new IllegalArgumentException("the endpoint has neither a LID nor a GID");
        }
        return builder.build();
    }

    /**
     * As {@link #readFrom(MemorySegment, long)}, at a buffer's position, which advances by {@value #BYTES} on success
     * only. The buffer's byte order does not matter.
     */
    public static Endpoint readFrom(ByteBuffer source) {
        Endpoint value = readFrom(MemorySegment.ofBuffer(source), 0);
        source.position(source.position() + BYTES);
        return value;
    }

    /**
     * Writes the bytes of {@link #toBytes()} at an offset of any alignment.
     *
     * @throws IllegalArgumentException if the target is read-only or has too little room; nothing is written then
     */
    public void writeTo(MemorySegment target, long offset) {
        FORMAT.write(toBytes(), target, offset);
    }

    /**
     * As {@link #writeTo(MemorySegment, long)}, at a buffer's position, which advances by {@value #BYTES} on success
     * only. The buffer's byte order does not matter.
     */
    public void writeTo(ByteBuffer target) {
        writeTo(MemorySegment.ofBuffer(target), 0);
        target.position(target.position() + BYTES);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Endpoint that && fields.equals(that.fields);
    }

    @Override
    public int hashCode() {
        return fields.hashCode();
    }

    @Override
    public String toString() {
        return "Endpoint[QP " + fields.number + ", psn " + fields.psn + ", lid " + fields.lid + ", gid " + fields.gid
                + ", MTU " + fields.mtu.bytes() + "]";
    }

    /** Builds an {@link Endpoint}, checking each value as it is given. Not thread-safe. */
    public static final class Builder {
        private final int number;
        private int psn;
        private int qkey = DEFAULT_QKEY;
        private int lid;
        private Gid gid = Gid.ZERO;
        private Mtu mtu = Mtu.MTU_1024;
        private int responderResources = 1;

        private Builder(int number) {
            this.number = Require.range("queuePairNumber", number, 0, Require.MAX_24_BITS);
        }

        /** Sets the 24-bit sequence number of the peer's first packet. The default is 0. */
        public Builder psn(int psn) {
            this.psn = Require.range("psn", psn, 0, Require.MAX_24_BITS);
            return this;
        }

        /** Sets the Q_Key. The default is {@link #DEFAULT_QKEY}. */
        public Builder qkey(int qkey) {
            this.qkey = qkey;
            return this;
        }

        /** Sets the LID, 0 to 65535. */
        public Builder lid(int lid) {
            this.lid = Require.range("lid", lid, 0, 0xFFFF);
            return this;
        }

        /** Sets the GID. One of all zeros means none. */
        public Builder gid(Gid gid) {
            this.gid = requireNonNull(gid);
            return this;
        }

        /** Sets the MTU. The default is 1024 bytes. */
        public Builder mtu(Mtu mtu) {
            if (mtu.bytes() == 0) {
                throw new IllegalArgumentException("mtu is " + mtu + ", but must be from MTU_256 to MTU_4096");
            }
            this.mtu = mtu;
            return this;
        }

        /** Sets how many reads and atomics the peer serves at once, 0 to 255. The default is 1. */
        public Builder responderResources(int responderResources) {
            this.responderResources = Require.range("responderResources", responderResources, 0, 255);
            return this;
        }

        private boolean lacksAddress() {
            return lid == 0 && gid.isZero();
        }

        /**
         * Returns the endpoint.
         *
         * @throws IllegalStateException if it has neither a LID nor a GID
         */
        public Endpoint build() {
            if (lacksAddress()) {
                throw new IllegalStateException("an endpoint needs a lid other than 0, or a gid");
            }
            return new Endpoint(this);
        }

        @Override
        public String toString() {
            return "Builder of " + new Endpoint(this);
        }
    }
}
