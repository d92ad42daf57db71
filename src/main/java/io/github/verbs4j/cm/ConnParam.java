package io.github.verbs4j.cm;

import io.github.verbs4j.internal.abi.rdma_conn_param;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * What one side asks of a connection ({@code struct rdma_conn_param}). The defaults work on InfiniBand, RoCE and
 * iWARP. Immutable, with equality.
 */
public final class ConnParam {
    /** Asks for as many reads and atomics in flight as the device allows, and when accepting no more than the peer asked. */
    public static final int DEVICE_MAXIMUM = 255;

    /** The defaults, with no private data. */
    public static final ConnParam DEFAULTS = builder().build();

    private record Numbers(
            int responderResources,
            int initiatorDepth,
            int retry,
            int rnrRetry,
            boolean flowControl,
            boolean srq,
            int qpNum) {}

    private final Numbers numbers;
    private final byte[] privateData;

    private ConnParam(Numbers numbers, byte[] privateData) {
        this.numbers = numbers;
        this.privateData = privateData;
    }

    /** Returns a builder that holds the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    ConnParam withDepthsSwapped() {
        return toBuilder()
                .initiatorDepth(responderResources())
                .responderResources(initiatorDepth())
                .build();
    }

    /** Returns a builder that starts from these parameters, private data included. */
    public Builder toBuilder() {
        Builder builder = builder();
        builder.privateData = privateData;
        builder.responderResources = responderResources();
        builder.initiatorDepth = initiatorDepth();
        builder.retry = retry();
        builder.rnrRetry = rnrRetry();
        builder.flowControl = flowControl();
        builder.srq = srq();
        builder.qpNum = qpNum();
        return builder;
    }

    /** Returns a copy of the private data. InfiniBand and RoCE pad what they deliver with zeros. */
    public byte[] privateData() {
        return privateData.clone();
    }

    /** Returns how many reads and atomics the peer may have in flight to this side. */
    public int responderResources() {
        return numbers.responderResources;
    }

    /** Returns how many reads and atomics this side may have in flight. */
    public int initiatorDepth() {
        return numbers.initiatorDepth;
    }

    /** Returns how often an unanswered packet is sent again. */
    public int retry() {
        return numbers.retry;
    }

    /** Returns how often the peer tries a send again that found no receive here. */
    public int rnrRetry() {
        return numbers.rnrRetry;
    }

    /** Returns whether this side announces end-to-end flow control. */
    public boolean flowControl() {
        return numbers.flowControl;
    }

    /** Returns whether the queue pair takes its receives from a shared queue. */
    public boolean srq() {
        return numbers.srq;
    }

    /** Returns the number of the queue pair. */
    public int qpNum() {
        return numbers.qpNum;
    }

    MemorySegment toNative(Arena arena) {
        MemorySegment struct = rdma_conn_param.allocate(arena);
        rdma_conn_param.private_data(struct, PrivateData.allocate(arena, privateData));
        rdma_conn_param.private_data_len(struct, (byte) privateData.length);
        rdma_conn_param.responder_resources(struct, (byte) responderResources());
        rdma_conn_param.initiator_depth(struct, (byte) initiatorDepth());
        rdma_conn_param.retry_count(struct, (byte) retry());
        rdma_conn_param.rnr_retry_count(struct, (byte) rnrRetry());
        rdma_conn_param.flow_control(struct, (byte) (flowControl() ? 1 : 0));
        rdma_conn_param.srq(struct, (byte) (srq() ? 1 : 0));
        rdma_conn_param.qp_num(struct, qpNum());
        return struct;
    }

    static ConnParam read(MemorySegment struct) {
        return new ConnParam(
                new Numbers(
                        Byte.toUnsignedInt(rdma_conn_param.responder_resources(struct)),
                        Byte.toUnsignedInt(rdma_conn_param.initiator_depth(struct)),
                        Byte.toUnsignedInt(rdma_conn_param.retry_count(struct)),
                        Byte.toUnsignedInt(rdma_conn_param.rnr_retry_count(struct)),
                        rdma_conn_param.flow_control(struct) != 0,
                        rdma_conn_param.srq(struct) != 0,
                        rdma_conn_param.qp_num(struct)),
                PrivateData.read(rdma_conn_param.private_data(struct), rdma_conn_param.private_data_len(struct)));
    }

    /** The parameters of a datagram lookup or its answer, which carry private data and nothing else. */
    static ConnParam carrying(byte[] privateData) {
        return new ConnParam(new Numbers(0, 0, 0, 0, false, false, 0), privateData);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ConnParam that
                && numbers.equals(that.numbers)
                && Arrays.equals(privateData, that.privateData);
    }

    @Override
    public int hashCode() {
        return 31 * numbers.hashCode() + Arrays.hashCode(privateData);
    }

    /** Gives only the length of the private data, which may be a peer's and may hold keys. */
    @Override
    public String toString() {
        return "ConnParam[responderResources " + responderResources() + ", initiatorDepth " + initiatorDepth()
                + ", retry " + retry() + ", rnrRetry " + rnrRetry() + ", flowControl " + flowControl() + ", srq "
                + srq() + ", qpNum " + qpNum() + ", " + privateData.length + " bytes of private data]";
    }

    /** Builds a {@link ConnParam}, checking each value as it is given. Not thread-safe. */
    public static final class Builder {
        private byte[] privateData = {};
        private int responderResources = DEVICE_MAXIMUM;
        private int initiatorDepth = DEVICE_MAXIMUM;
        private int retry = 6;
        private int rnrRetry = 7;
        private boolean flowControl = true;
        private boolean srq;
        private int qpNum;

        private Builder() {}

        /**
         * Sets bytes for the peer, which are copied. InfiniBand and RoCE carry 56 on a connect and 196 on an accept,
         * and iWARP 252. They are not encrypted or authenticated.
         */
        public Builder privateData(byte[] data) {
            privateData = PrivateData.requireCarriable(data).clone();
            return this;
        }

        /** Sets how many reads and atomics the peer may have in flight. The default is {@link #DEVICE_MAXIMUM}. */
        public Builder responderResources(int count) {
            responderResources = Require.range("responderResources", count, 0, DEVICE_MAXIMUM);
            return this;
        }

        /** Sets how many reads and atomics this side may have in flight. The default is {@link #DEVICE_MAXIMUM}. */
        public Builder initiatorDepth(int count) {
            initiatorDepth = Require.range("initiatorDepth", count, 0, DEVICE_MAXIMUM);
            return this;
        }

        /**
         * Sets how often an unanswered packet is sent again, 0 to 7. The connecting side's value serves both. The
         * default is 6, because Soft-RoCE takes 7 as unlimited and would never notice a dead peer.
         */
        public Builder retry(int count) {
            retry = Require.range("retry", count, 0, 7);
            return this;
        }

        /** Sets how often the peer tries a send again that found no receive here, 0 to 7. The default is 7, which is without limit. */
        public Builder rnrRetry(int count) {
            rnrRetry = Require.range("rnrRetry", count, 0, 7);
            return this;
        }

        /** Announces end-to-end flow control to the peer. The default is true. */
        public Builder flowControl(boolean flowControl) {
            this.flowControl = flowControl;
            return this;
        }

        /** Says whether a queue pair of your own has a shared receive queue. One from {@code createQueuePair} overrides this. */
        public Builder srq(boolean srq) {
            this.srq = srq;
            return this;
        }

        /** Gives the number of a queue pair of your own. One from {@code createQueuePair} overrides this. */
        public Builder qpNum(int number) {
            qpNum = Require.range("qpNum", number, 0, Require.MAX_24_BITS);
            return this;
        }

        /** Returns the parameters. */
        public ConnParam build() {
            return new ConnParam(
                    new Numbers(responderResources, initiatorDepth, retry, rnrRetry, flowControl, srq, qpNum),
                    privateData);
        }

        @Override
        public String toString() {
            return "Builder of " + build();
        }
    }
}
