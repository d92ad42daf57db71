package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.binding.Timers;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Some attributes of a queue pair ({@code struct ibv_qp_attr} and its mask): those that a builder set, or those that
 * a query found. Ask {@link #has}, as an absent one's accessor throws {@link NoSuchElementException}. Immutable.
 *
 * <p>There is a builder for each step of bringing a queue pair up, holding defaults for all that its type requires:
 *
 * {@snippet :
 * qp.modify(QueuePairAttributes.toInit(qp).build());
 * qp.modify(QueuePairAttributes.toReadyToReceive(qp, peer).pathMtu(Mtu.MTU_512).build());
 * qp.modify(QueuePairAttributes.toReadyToSend(qp, peer).ackTimeout(Duration.ofSeconds(1)).build());
 * }
 */
public final class QueuePairAttributes {
    private final MemorySegment struct;
    private final int mask;
    private final @Nullable AddressVector address;
    private final @Nullable AddressVector alternatePath;

    /** How many reads the peer serves, if these attributes point a queue pair at an endpoint. */
    final int peerReadLimit;

    /** Whether a modify replaces the initiatorDepth by the limit of the peer that the queue pair then has. */
    final boolean followsPeer;

    private QueuePairAttributes(Builder builder) {
        struct = Memory.copyToHeap(builder.struct);
        mask = builder.mask;
        address = builder.address;
        alternatePath = builder.alternatePath;
        peerReadLimit = builder.peerReadLimit;
        followsPeer = builder.followsPeer;
    }

    /** Returns a builder with nothing set. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns a builder that starts from these attributes. */
    public Builder toBuilder() {
        Builder builder = builder();
        builder.struct.copyFrom(struct);
        builder.mask = mask;
        builder.address = address;
        builder.alternatePath = alternatePath;
        builder.peerReadLimit = peerReadLimit;
        builder.followsPeer = followsPeer;
        return builder;
    }

    /**
     * Returns a builder for the step to {@link QueuePairState#INIT}: the queue pair's port, partition, and all the
     * remote access that its type has, or {@link Endpoint#DEFAULT_QKEY}.
     */
    public static Builder toInit(QueuePair queuePair) {
        return queuePair.bringUp(BringUp::toInit);
    }

    /**
     * Returns a builder for the step to {@link QueuePairState#READY_TO_RECEIVE}: the peer's address, the lesser MTU,
     * the device's maximum of responder resources, and an RNR timer of 0.64 ms. UD and SRD need only {@link Builder#state}.
     */
    public static Builder toReadyToReceive(QueuePair queuePair, Endpoint peer) {
        return queuePair.bringUp(bringUp -> bringUp.toReadyToReceive(peer));
    }

    /**
     * Returns a builder for the step to {@link QueuePairState#READY_TO_SEND}: the sequence number of the queue pair's
     * endpoint, a timeout of 67 ms with 6 retries, unlimited RNR retries, and as many reads as the peer serves.
     */
    public static Builder toReadyToSend(QueuePair queuePair, Endpoint peer) {
        requireNonNull(peer, "peer");
        return queuePair.bringUp(bringUp -> bringUp.toReadyToSend(peer));
    }

    /**
     * As {@link #toReadyToSend(QueuePair, Endpoint)}, for the peer of the {@link #toReadyToReceive} step that was applied
     * last. If that step is applied only later, the result shows an initiatorDepth of 1, and the modify uses the peer's.
     */
    public static Builder toReadyToSend(QueuePair queuePair) {
        return queuePair.bringUp(bringUp -> bringUp.toReadyToSend(null));
    }

    /** Returns the state. */
    public QueuePairState state() {
        return QueuePairState.of(ibv_qp_attr.qp_state(holding(QueuePairField.STATE)));
    }

    /** Returns the state that the driver is told the queue pair is in now. */
    public QueuePairState currentState() {
        return QueuePairState.of(ibv_qp_attr.cur_qp_state(holding(QueuePairField.CURRENT_STATE)));
    }

    /** Returns the MTU of the connection. */
    public Mtu pathMtu() {
        return Mtu.of(ibv_qp_attr.path_mtu(holding(QueuePairField.PATH_MTU)));
    }

    /** Returns where path migration stands. */
    public MigrationState migrationState() {
        return MigrationState.of(ibv_qp_attr.path_mig_state(holding(QueuePairField.MIGRATION_STATE)));
    }

    /** Returns the slot of the partition key. */
    public int pkeyIndex() {
        return Short.toUnsignedInt(ibv_qp_attr.pkey_index(holding(QueuePairField.PKEY_INDEX)));
    }

    /** Returns the local port. */
    public int port() {
        return Byte.toUnsignedInt(ibv_qp_attr.port_num(holding(QueuePairField.PORT)));
    }

    /** Returns the Q_Key that datagrams must carry. */
    public int qkey() {
        return ibv_qp_attr.qkey(holding(QueuePairField.QKEY));
    }

    /** Returns the peer's queue pair number. */
    public int peerQueuePairNumber() {
        return ibv_qp_attr.dest_qp_num(holding(QueuePairField.PEER_QUEUE_PAIR_NUMBER));
    }

    /** Returns the sequence number expected of the peer. */
    public int receivePsn() {
        return ibv_qp_attr.rq_psn(holding(QueuePairField.RECEIVE_PSN));
    }

    /** Returns the sequence number for sending. */
    public int sendPsn() {
        return ibv_qp_attr.sq_psn(holding(QueuePairField.SEND_PSN));
    }

    /** Returns how often an unanswered packet is sent again. */
    public int retry() {
        return Byte.toUnsignedInt(ibv_qp_attr.retry_cnt(holding(QueuePairField.RETRY)));
    }

    /** Returns how often a send that finds no receive is tried again. */
    public int rnrRetry() {
        return Byte.toUnsignedInt(ibv_qp_attr.rnr_retry(holding(QueuePairField.RNR_RETRY)));
    }

    /** Returns how many reads and atomics may be in flight to the peer. */
    public int initiatorDepth() {
        return Byte.toUnsignedInt(ibv_qp_attr.max_rd_atomic(holding(QueuePairField.INITIATOR_DEPTH)));
    }

    /** Returns how many reads and atomics the peer may have in flight. */
    public int responderResources() {
        return Byte.toUnsignedInt(ibv_qp_attr.max_dest_rd_atomic(holding(QueuePairField.RESPONDER_RESOURCES)));
    }

    /** Returns the raw code of {@link #ackTimeout()}. */
    public int ackTimeoutCode() {
        return Byte.toUnsignedInt(ibv_qp_attr.timeout(holding(QueuePairField.ACK_TIMEOUT)));
    }

    /** Returns the raw code of {@link #minRnrTimer()}. */
    public int minRnrTimerCode() {
        return Byte.toUnsignedInt(ibv_qp_attr.min_rnr_timer(holding(QueuePairField.MIN_RNR_TIMER)));
    }

    /** Returns what peers may do through the queue pair. */
    public Set<Access> access() {
        return Access.of(
                ibv_qp_attr.qp_access_flags(holding(QueuePairField.ACCESS)) & (Access.REMOTE | Access.FLUSHES));
    }

    /** Returns the peer's address and the path to it. */
    public AddressVector address() {
        return present(address, QueuePairField.ADDRESS);
    }

    /** Returns the path to use if the primary one fails. */
    public AddressVector alternatePath() {
        return present(alternatePath, QueuePairField.ALTERNATE_PATH);
    }

    /** Returns how long a packet waits for its acknowledgement; zero means for ever. */
    public Duration ackTimeout() {
        return ackTimeoutCode() == 0 ? Duration.ZERO : Duration.ofNanos(Timers.ackTimeoutNanos(ackTimeoutCode()));
    }

    /** Returns how long the peer must wait before it retries a send that found no receive here. */
    public Duration minRnrTimer() {
        return Duration.ofNanos(Timers.rnrNanos(minRnrTimerCode()));
    }

    /** Returns whether the end of draining raises an event. */
    public boolean notifyWhenDrained() {
        return ibv_qp_attr.en_sqd_async_notify(holding(QueuePairField.NOTIFY_WHEN_DRAINED)) != 0;
    }

    /** Returns whether a queried queue pair in {@link QueuePairState#SEND_QUEUE_DRAINED} still has sends in progress. */
    public boolean isDraining() {
        return ibv_qp_attr.sq_draining(struct) != 0;
    }

    int mask() {
        return mask;
    }

    /** Returns whether its accessor will not throw. A queried attribute that was never set may be present and zero. */
    public boolean has(QueuePairField field) {
        return (mask & field.bit) != 0;
    }

    private MemorySegment holding(QueuePairField field) {
        return present(has(field) ? struct : null, field);
    }

    private static <T> T present(@Nullable T value, QueuePairField field) {
        if (value == null) {
            throw new NoSuchElementException("these attributes have no " + field.method);
        }
        return value;
    }

    /** Checks the values against the device's limits and returns the struct. The caller must hold the context open. */
    MemorySegment toNative(Arena arena, ContextNode context) {
        return QueuePairAttributeCodec.complete(
                this, ibv_qp_attr.allocate(arena).copyFrom(struct), context);
    }

    static QueuePairAttributes read(MemorySegment struct, int asked) {
        Builder found = builder();
        found.struct.copyFrom(struct.asSlice(0, ibv_qp_attr.sizeof()));
        found.address =
                QueuePairAttributeCodec.readPath(ibv_qp_attr.ah_attr(struct), asked & QueuePairField.ADDRESS.bit);
        found.alternatePath = QueuePairAttributeCodec.readPath(
                ibv_qp_attr.alt_ah_attr(struct), asked & QueuePairField.ALTERNATE_PATH.bit);
        int absent = (found.address == null ? QueuePairField.ADDRESS.bit : 0)
                | (found.alternatePath == null ? QueuePairField.ALTERNATE_PATH.bit : 0);
        found.mask = asked & ~absent;
        return found.build();
    }

    @Override
    public String toString() {
        return QueuePairField.of(mask).stream()
                .map(field -> field.method + " " + field.valueIn(this))
                .collect(Collectors.joining(", ", "QueuePairAttributes[", "]"));
    }

    /** Builds {@link QueuePairAttributes}. Each method checks its value and raises its own mask bit. Not thread-safe. */
    public static final class Builder {
        private final MemorySegment struct = Memory.onHeap(ibv_qp_attr.sizeof());
        private int mask;
        private @Nullable AddressVector address;
        private @Nullable AddressVector alternatePath;

        private int peerReadLimit = QueuePairNode.UNKNOWN_PEERS_READS;
        private boolean followsPeer;

        private Builder() {}

        Builder peerReadLimit(int reads) {
            peerReadLimit = reads;
            return this;
        }

        Builder initiatorDepthOfPeer(int knownSoFar) {
            initiatorDepth(knownSoFar);
            followsPeer = true;
            return this;
        }

        private Builder set(QueuePairField field) {
            mask |= field.bit;
            return this;
        }

        private static int known(String name, Enum<?> value, int code) {
            if (value.name().equals("UNKNOWN")) {
                throw new IllegalArgumentException(name + " is UNKNOWN, which only a query can report");
            }
            return code;
        }

        /** Sets the state to move to. */
        public Builder state(QueuePairState state) {
            ibv_qp_attr.qp_state(struct, known("state", state, state.code));
            return set(QueuePairField.STATE);
        }

        /** Tells the driver which state the queue pair is in now, in place of its own record. */
        public Builder currentState(QueuePairState currentState) {
            ibv_qp_attr.cur_qp_state(struct, known("currentState", currentState, currentState.code));
            return set(QueuePairField.CURRENT_STATE);
        }

        /** Sets the MTU of the connection, on which both ends must agree. */
        public Builder pathMtu(Mtu pathMtu) {
            ibv_qp_attr.path_mtu(struct, known("pathMtu", pathMtu, pathMtu.code));
            return set(QueuePairField.PATH_MTU);
        }

        /** Sets where path migration stands. */
        public Builder migrationState(MigrationState migrationState) {
            ibv_qp_attr.path_mig_state(struct, known("migrationState", migrationState, migrationState.code));
            return set(QueuePairField.MIGRATION_STATE);
        }

        /** Sets the slot of the partition key. */
        public Builder pkeyIndex(int pkeyIndex) {
            ibv_qp_attr.pkey_index(struct, (short) Require.range("pkeyIndex", pkeyIndex, 0, 0xFFFF));
            return set(QueuePairField.PKEY_INDEX);
        }

        /** Sets the local port. */
        public Builder port(int port) {
            ibv_qp_attr.port_num(struct, (byte) Require.range("port", port, 1, 255));
            return set(QueuePairField.PORT);
        }

        /** Sets the Q_Key that datagrams must carry. One with its top bit set needs privilege. */
        public Builder qkey(int qkey) {
            ibv_qp_attr.qkey(struct, qkey);
            return set(QueuePairField.QKEY);
        }

        /** Sets the peer's queue pair number. */
        public Builder peerQueuePairNumber(int peerQueuePairNumber) {
            ibv_qp_attr.dest_qp_num(
                    struct, Require.range("peerQueuePairNumber", peerQueuePairNumber, 0, Require.MAX_24_BITS));
            return set(QueuePairField.PEER_QUEUE_PAIR_NUMBER);
        }

        /** Sets the 24-bit sequence number of the peer's first packet. */
        public Builder receivePsn(int receivePsn) {
            ibv_qp_attr.rq_psn(struct, Require.range("receivePsn", receivePsn, 0, Require.MAX_24_BITS));
            return set(QueuePairField.RECEIVE_PSN);
        }

        /** Sets the 24-bit sequence number of the first packet sent. */
        public Builder sendPsn(int sendPsn) {
            ibv_qp_attr.sq_psn(struct, Require.range("sendPsn", sendPsn, 0, Require.MAX_24_BITS));
            return set(QueuePairField.SEND_PSN);
        }

        /** Sets how often an unanswered packet is sent again, 0 to 7. */
        public Builder retry(int retry) {
            ibv_qp_attr.retry_cnt(struct, (byte) Require.range("retry", retry, 0, 7));
            return set(QueuePairField.RETRY);
        }

        /** Sets how often a send that finds no receive is tried again, 0 to 7, where 7 is without limit. */
        public Builder rnrRetry(int rnrRetry) {
            ibv_qp_attr.rnr_retry(struct, (byte) Require.range("rnrRetry", rnrRetry, 0, 7));
            return set(QueuePairField.RNR_RETRY);
        }

        /** Sets how many reads and atomics may be in flight to the peer. */
        public Builder initiatorDepth(int initiatorDepth) {
            ibv_qp_attr.max_rd_atomic(struct, (byte) Require.range("initiatorDepth", initiatorDepth, 0, 255));
            followsPeer = false;
            return set(QueuePairField.INITIATOR_DEPTH);
        }

        /** Sets how many reads and atomics the peer may have in flight. */
        public Builder responderResources(int responderResources) {
            ibv_qp_attr.max_dest_rd_atomic(
                    struct, (byte) Require.range("responderResources", responderResources, 0, 255));
            return set(QueuePairField.RESPONDER_RESOURCES);
        }

        /** Sets the raw code of the timeout, 0 to 31: 4.096 µs times two to that power, and 0 for none. */
        public Builder ackTimeoutCode(int ackTimeoutCode) {
            ibv_qp_attr.timeout(struct, (byte) Require.range("ackTimeoutCode", ackTimeoutCode, 0, Timers.MAX_CODE));
            return set(QueuePairField.ACK_TIMEOUT);
        }

        /** Sets the raw code of the RNR timer: 1 to 31 for 0.01 to 491.52 ms, and 0 for 655.36 ms. */
        public Builder minRnrTimerCode(int minRnrTimerCode) {
            ibv_qp_attr.min_rnr_timer(
                    struct, (byte) Require.range("minRnrTimerCode", minRnrTimerCode, 0, Timers.MAX_CODE));
            return set(QueuePairField.MIN_RNR_TIMER);
        }

        /** Sets what peers may do through the queue pair. A region must allow it as well. */
        public Builder access(Access... access) {
            ibv_qp_attr.qp_access_flags(struct, Access.queuePairMask(access));
            return set(QueuePairField.ACCESS);
        }

        /** Sets the peer's address and the path to it. */
        public Builder address(AddressVector address) {
            this.address = requireNonNull(address);
            return set(QueuePairField.ADDRESS);
        }

        /** Sets the path to use if the primary one fails, with that path's P_Key slot and timeout. */
        public Builder alternatePath(AddressVector path, int pkeyIndex, Duration ackTimeout) {
            Require.range("pkeyIndex", pkeyIndex, 0, 0xFFFF);
            ibv_qp_attr.alt_timeout(struct, (byte) QueuePairAttributeCodec.ackCode(ackTimeout));
            ibv_qp_attr.alt_pkey_index(struct, (short) pkeyIndex);
            ibv_qp_attr.alt_port_num(struct, (byte) path.port());
            alternatePath = path;
            return set(QueuePairField.ALTERNATE_PATH);
        }

        /** Sets how long a packet waits for its acknowledgement, rounded up to what a device can count. Zero is for ever. */
        public Builder ackTimeout(Duration timeout) {
            return ackTimeoutCode(QueuePairAttributeCodec.ackCode(timeout));
        }

        /** Sets how long the peer waits to retry a send that found no receive, rounded up, to at most 655.36 ms. */
        public Builder minRnrTimer(Duration wait) {
            return minRnrTimerCode(QueuePairAttributeCodec.rnrCode(wait));
        }

        /** Asks for {@link AsyncEventType#SEND_QUEUE_DRAINED} after a move to {@link QueuePairState#SEND_QUEUE_DRAINED}. */
        public Builder notifyWhenDrained(boolean notify) {
            ibv_qp_attr.en_sqd_async_notify(struct, (byte) (notify ? 1 : 0));
            return set(QueuePairField.NOTIFY_WHEN_DRAINED);
        }

        /** Returns the attributes. Whether they suit a transition is the driver's to say. */
        public QueuePairAttributes build() {
            return new QueuePairAttributes(this);
        }

        @Override
        public String toString() {
            return "Builder of " + build();
        }
    }
}
