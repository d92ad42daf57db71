package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_qp_cap;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How to make a {@link QueuePair} ({@code struct ibv_qp_init_attr_ex}). Immutable, and good for any number of them. */
public final class QueuePairSpec {
    private final Builder values;

    private QueuePairSpec(Builder values) {
        this.values = values.copy();
    }

    /** Returns a builder for a reliable connection (RC). */
    public static Builder reliable() {
        return new Builder(QueuePairType.RC);
    }

    /** Returns a builder for an unreliable connection (UC). */
    public static Builder unreliable() {
        return new Builder(QueuePairType.UC);
    }

    /** Returns a builder for unreliable datagrams (UD). */
    public static Builder datagram() {
        return new Builder(QueuePairType.UD);
    }

    /** Returns a builder for the sending end of an XRC connection. {@link XrcDomain} makes the receiving end. */
    public static Builder xrcSend() {
        return new Builder(QueuePairType.XRC_SEND);
    }

    /**
     * Returns a builder for EFA's reliable datagrams (SRD), which <b>arrive and complete in any order</b>. Such a queue
     * pair can read and write if its device has {@link DeviceCapability#SRD_READ} and {@link DeviceCapability#SRD_WRITE}.
     */
    public static Builder reliableDatagram() {
        return new Builder(QueuePairType.SRD);
    }

    /** Returns a builder for raw Ethernet frames. Making such a queue pair needs {@code CAP_NET_RAW}. */
    public static Builder rawPacket() {
        return new Builder(QueuePairType.RAW_PACKET);
    }

    /** For the receiving end of XRC, and for receive-side scaling. */
    static QueuePairSpec withoutQueues(QueuePairType type, int port) {
        Builder builder = new Builder(type);
        builder.sendDepth = 0;
        builder.receiveDepth = 0;
        builder.sendSges = 0;
        builder.receiveSges = 0;
        builder.port = port;
        return new QueuePairSpec(builder);
    }

    /** Returns a builder that starts from this specification. */
    public Builder toBuilder() {
        return values.copy();
    }

    /** Returns the transport service. */
    public QueuePairType type() {
        return values.type;
    }

    /** Returns where sends complete. The receiving end of XRC has none, nor has receive-side scaling. */
    public Optional<CompletionQueue> sendCompletionQueue() {
        return Optional.ofNullable(values.sendCq);
    }

    /** Returns where receives complete. Neither end of XRC has one. */
    public Optional<CompletionQueue> receiveCompletionQueue() {
        return Optional.ofNullable(values.receives() ? values.receiveCq : null);
    }

    /** Returns the shared queue that receives come from, if any. */
    public Optional<SharedReceiveQueue> sharedReceiveQueue() {
        return Optional.ofNullable(values.srq);
    }

    /** Returns how many sends can be outstanding. */
    public int sendDepth() {
        return values.sendDepth;
    }

    /** Returns how many receives can be outstanding; zero with a shared receive queue. */
    public int receiveDepth() {
        return hasReceiveQueue() ? values.receiveDepth : 0;
    }

    /** Returns how many buffers one send can have. */
    public int sendSges() {
        return values.sendSges;
    }

    /** Returns how many buffers one receive can have; zero with a shared receive queue. */
    public int receiveSges() {
        return hasReceiveQueue() ? values.receiveSges : 0;
    }

    /** Returns the size limit of an inline send. */
    public int inlineBytes() {
        return values.inlineBytes;
    }

    /** Returns the size limit of the headers of {@link SendRequest#tso}. */
    public int tsoHeaderBytes() {
        return values.tsoHeaderBytes;
    }

    /** Returns whether the device takes the VLAN tag out of received frames. */
    public boolean stripVlan() {
        return values.stripVlan;
    }

    /** Returns whether every send completes, signalled or not. */
    public boolean signalAll() {
        return values.signalAll;
    }

    /** Returns whether the queue pair is to have a thread domain. On {@link QueuePair#spec()} it says whether it got one. */
    public boolean threadDomain() {
        return values.threadDomain;
    }

    /** Returns the operations of an extended queue pair; none for a classic one. */
    public Set<Operation> extended() {
        return values.extended;
    }

    /** Returns the port, unless it is left to verbs4j. */
    public OptionalInt port() {
        return values.port == 0 ? OptionalInt.empty() : OptionalInt.of(values.port);
    }

    /** Returns the slot of the source GID, unless it is left to verbs4j. */
    public OptionalInt gidIndex() {
        return values.gidIndex < 0 ? OptionalInt.empty() : OptionalInt.of(values.gidIndex);
    }

    /** Returns the partition's key, unless the first of the port's table is used. */
    public OptionalInt pkey() {
        return values.pkey == 0 ? OptionalInt.empty() : OptionalInt.of(values.pkey);
    }

    /** Returns the service level of the way to a peer. */
    public int serviceLevel() {
        return values.serviceLevel;
    }

    /** Returns the traffic class of the way to a peer. */
    public int trafficClass() {
        return values.trafficClass;
    }

    QueuePairSpec classic() {
        Builder builder = toBuilder();
        builder.extended = Set.of();
        return new QueuePairSpec(builder);
    }

    /** An extended poll holds a lock while Java code runs. A critical post that waited for it would stall the JVM. */
    boolean allowsCriticalPosts() {
        return Stream.of(sendCompletionQueue(), receiveCompletionQueue())
                .flatMap(Optional::stream)
                .noneMatch(queue -> queue.node.poller.holdsLockInJava());
    }

    boolean hasReceiveQueue() {
        return values.receives() && values.receiveDepth > 0 && values.srq == null;
    }

    QueuePairSpec granted(MemorySegment capacities, boolean threadDomain) {
        Builder builder = toBuilder().threadDomain(threadDomain);
        builder.sendDepth = ibv_qp_cap.max_send_wr(capacities);
        builder.receiveDepth = ibv_qp_cap.max_recv_wr(capacities);
        builder.sendSges = ibv_qp_cap.max_send_sge(capacities);
        builder.receiveSges = ibv_qp_cap.max_recv_sge(capacities);
        builder.inlineBytes = ibv_qp_cap.max_inline_data(capacities);
        return new QueuePairSpec(builder);
    }

    @Override
    public String toString() {
        return "QueuePairSpec[" + type() + ", sendDepth " + sendDepth() + ", receiveDepth " + receiveDepth()
                + ", sendSges " + sendSges() + ", receiveSges " + receiveSges() + ", inlineBytes " + inlineBytes()
                + (values.srq == null ? "" : ", SRQ") + (signalAll() ? ", signalAll" : "")
                + (threadDomain() ? ", threadDomain" : "") + (stripVlan() ? ", stripVlan" : "")
                + (tsoHeaderBytes() == 0 ? "" : ", tsoHeaderBytes " + tsoHeaderBytes())
                + (extended().isEmpty() ? "" : ", extended " + extended())
                + (pkey().isEmpty() ? "" : ", pkey 0x" + Integer.toHexString(pkey().getAsInt()))
                + (serviceLevel() == 0 ? "" : ", serviceLevel " + serviceLevel())
                + (trafficClass() == 0 ? "" : ", trafficClass " + trafficClass()) + "]";
    }

    /** Builds a {@link QueuePairSpec}, checking each value as it is given. Not thread-safe. */
    public static final class Builder {
        private final QueuePairType type;
        private @Nullable CompletionQueue sendCq;
        private @Nullable CompletionQueue receiveCq;
        private @Nullable SharedReceiveQueue srq;
        private int sendDepth = 64;
        private int receiveDepth = 64;
        private int sendSges = 1;
        private int receiveSges = 1;
        private int inlineBytes;
        private int tsoHeaderBytes;
        private boolean stripVlan;
        private boolean signalAll;
        private boolean threadDomain;
        private Set<Operation> extended = Set.of();
        private int port;
        private int gidIndex = -1;
        private int pkey;
        private int serviceLevel;
        private int trafficClass;

        private Builder(QueuePairType type) {
            this.type = type;
        }

        private Builder copy() {
            Builder copy = new Builder(type);
            copy.sendCq = sendCq;
            copy.receiveCq = receiveCq;
            copy.srq = srq;
            copy.sendDepth = sendDepth;
            copy.receiveDepth = receiveDepth;
            copy.sendSges = sendSges;
            copy.receiveSges = receiveSges;
            copy.inlineBytes = inlineBytes;
            copy.tsoHeaderBytes = tsoHeaderBytes;
            copy.stripVlan = stripVlan;
            copy.signalAll = signalAll;
            copy.threadDomain = threadDomain;
            copy.extended = extended;
            copy.port = port;
            copy.gidIndex = gidIndex;
            copy.pkey = pkey;
            copy.serviceLevel = serviceLevel;
            copy.trafficClass = trafficClass;
            return copy;
        }

        private boolean receives() {
            return type != QueuePairType.XRC_SEND && type != QueuePairType.XRC_RECEIVE;
        }

        /** Sets where both sends and receives complete. */
        public Builder completionQueue(CompletionQueue queue) {
            return sendCompletionQueue(queue).receiveCompletionQueue(queue);
        }

        /** Sets where sends complete. */
        public Builder sendCompletionQueue(CompletionQueue queue) {
            sendCq = requireNonNull(queue);
            return this;
        }

        /** Sets where receives complete. */
        public Builder receiveCompletionQueue(CompletionQueue queue) {
            receiveCq = requireNonNull(queue);
            return this;
        }

        /** Takes receives from a shared queue, in place of a queue of the queue pair's own. For RC and UD. */
        public Builder sharedReceiveQueue(SharedReceiveQueue queue) {
            if (queue.node.xrc || (type != QueuePairType.RC && type != QueuePairType.UD)) {
                throw new IllegalArgumentException("a queue pair of type " + type + " cannot use " + queue
                        + "; RC and UD can use one from createSrq");
            }
            srq = queue;
            return this;
        }

        /** Sets how many sends can be outstanding. The default is 64. */
        public Builder sendDepth(int depth) {
            sendDepth = Require.range("sendDepth", depth, 1, Integer.MAX_VALUE);
            return this;
        }

        /** Sets how many receives can be outstanding. The default is 64. */
        public Builder receiveDepth(int depth) {
            receiveDepth = Require.range("receiveDepth", depth, 1, Integer.MAX_VALUE);
            return this;
        }

        /** Sets how many buffers one send can have. The default is 1. */
        public Builder sendSges(int sges) {
            sendSges = Require.range("sendSges", sges, 1, Integer.MAX_VALUE);
            return this;
        }

        /** Sets how many buffers one receive can have. The default is 1. */
        public Builder receiveSges(int sges) {
            receiveSges = Require.range("receiveSges", sges, 1, Integer.MAX_VALUE);
            return this;
        }

        /** Sets the size limit of an inline send. The default is 0. Devices allow from a few dozen bytes to about a thousand. */
        public Builder inlineBytes(int bytes) {
            inlineBytes = Require.range("inlineBytes", bytes, 0, 1 << 16);
            return this;
        }

        /**
         * Sets the size limit of the headers of {@link SendRequest#tso}. The default is 0, which allows no such request.
         * Any other is at least 54. On mlx5 it is at most 82, and the queue pair then takes only such requests.
         */
        public Builder tsoHeaderBytes(int bytes) {
            RawFrames.requireRawFor(type, "tsoHeaderBytes", bytes != 0);
            tsoHeaderBytes =
                    bytes == 0 ? 0 : Require.range("tsoHeaderBytes", bytes, RawFrames.LEAST_TSO_HEADER_BYTES, 0xFFFF);
            return this;
        }

        /** Has the device move a received frame's VLAN tag to {@link Completion#vlanTag()}. The default is false. */
        public Builder stripVlan(boolean strip) {
            RawFrames.requireRawFor(type, "stripVlan", strip);
            stripVlan = strip;
            return this;
        }

        /** Makes every send complete, signalled or not. The default is false. */
        public Builder signalAll(boolean signalAll) {
            this.signalAll = signalAll;
            return this;
        }

        /**
         * Prefers a thread domain of the queue pair's own ({@code ibv_alloc_td} and {@code ibv_alloc_parent_domain}), in
         * which the provider posts without its locks and rings a doorbell register that is not shared. The default is
         * false. The queue pair stays thread-safe, since verbs4j admits one post at a time. Only mlx5 gives one, and only
         * while it has registers left. A direct queue pair has one without asking.
         */
        public Builder threadDomain(boolean threadDomain) {
            this.threadDomain = threadDomain;
            return this;
        }

        /**
         * Posts sends through {@code ibv_wr_*} instead of {@code ibv_post_send}, for these operations and no others.
         * A list that does not fit may then be refused whole. Where those functions are unsound, as in mlx5, the
         * classic one is used all the same. {@code SEND} with {@code INVALIDATE} allows
         * {@link SendRequest#sendWithInvalidate}.
         */
        public Builder extended(Operation first, Operation... more) {
            Set<Operation> operations = EnumSet.of(first, more);
            for (Operation operation : operations) {
                if ((operation.opcodes & Opcodes.Sets.postable(type.code)) == 0) {
                    throw new IllegalArgumentException(
                            "a queue pair of type " + type + " cannot post " + operation + " on its send queue");
                }
            }
            extended = Collections.unmodifiableSet(operations);
            return this;
        }

        /**
         * Sets the port. The default is the system property {@code verbs4j.port}, or else the first active port. The
         * connection manager chooses its own.
         */
        public Builder port(int port) {
            this.port = Require.range("port", port, 1, 255);
            return this;
        }

        /**
         * Sets the slot of the source GID. The default is the system property {@code verbs4j.gidIndex}, or else a RoCE
         * v2 address of this network namespace. The connection manager chooses its own.
         */
        public Builder gidIndex(int gidIndex) {
            this.gidIndex = Require.range("gidIndex", gidIndex, 0, 255);
            return this;
        }

        /**
         * Sets the InfiniBand partition by its P_Key, such as {@code 0x8001}. If the port's table lacks that key, the one
         * with the other membership bit is used. The default is the first of the table. A {@code CmId} refuses it, and
         * takes the partition of its IP address.
         */
        public Builder pkey(int pkey) {
            RawFrames.refuseRawFor(type, "pkey", true);
            if (pkey >>> Short.SIZE != 0 || (pkey & 0x7FFF) == 0) {
                throw new IllegalArgumentException("pkey is 0x" + Integer.toHexString(pkey)
                        + ", but must be from 0x1 to 0x7fff, or with the membership bit from 0x8001 to 0xffff");
            }
            this.pkey = pkey;
            return this;
        }

        /**
         * Sets the service level, 0 to 15, for {@link QueuePair#connect} and {@link QueuePair#addressOf}. On RoCE it is the
         * VLAN priority, and on SRD that of the whole queue pair. The default is 0. A {@code CmId} refuses any other, and derives it from its
         * {@code typeOfService}.
         */
        public Builder serviceLevel(int serviceLevel) {
            RawFrames.refuseRawFor(type, "serviceLevel", serviceLevel != 0);
            this.serviceLevel = Require.range("serviceLevel", serviceLevel, 0, 15);
            return this;
        }

        /**
         * Sets the traffic class, 0 to 255, for {@link QueuePair#connect} and {@link QueuePair#addressOf}. On RoCE v2 it is
         * the DSCP times four, plus the ECN bits, and it selects the lossless class. InfiniBand sends it only in a route header,
         * so set {@link #gidIndex} too. The default is 0. A {@code CmId} refuses any other; use its {@code typeOfService}.
         */
        public Builder trafficClass(int trafficClass) {
            RawFrames.refuseRawFor(type, "trafficClass", trafficClass != 0);
            this.trafficClass = Require.range("trafficClass", trafficClass, 0, 255);
            return this;
        }

        /**
         * Returns the specification.
         *
         * @throws IllegalStateException if a completion queue is missing
         */
        public QueuePairSpec build() {
            if (sendCq == null || (receiveCq == null && receives())) {
                throw new IllegalStateException("a queue pair needs a completion queue for "
                        + (sendCq == null ? "sends" : "receives") + "; call completionQueue()");
            }
            return new QueuePairSpec(this);
        }

        @Override
        public String toString() {
            return "Builder of " + new QueuePairSpec(this);
        }
    }
}
