package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_ATOMIC_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_FLUSH;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_SRQ_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_WRITE;

import java.util.Set;

/** What may touch on-demand memory ({@code enum ibv_odp_transport_cap_bits}). */
public enum OnDemandOperation {
    /** Sends. */
    SEND(IBV_ODP_SUPPORT_SEND()),
    /** Receives. */
    RECEIVE(IBV_ODP_SUPPORT_RECV()),
    /** RDMA writes. */
    WRITE(IBV_ODP_SUPPORT_WRITE()),
    /** RDMA reads. */
    READ(IBV_ODP_SUPPORT_READ()),
    /** Atomic operations. */
    ATOMIC(IBV_ODP_SUPPORT_ATOMIC()),
    /** Receives of a shared receive queue. */
    SHARED_RECEIVE(IBV_ODP_SUPPORT_SRQ_RECV()),
    /** RDMA flushes. */
    FLUSH(IBV_ODP_SUPPORT_FLUSH()),
    /** Atomic writes. */
    ATOMIC_WRITE(IBV_ODP_SUPPORT_ATOMIC_WRITE());

    final int bit;

    OnDemandOperation(int bit) {
        this.bit = bit;
    }

    static Set<OnDemandOperation> of(long mask) {
        return Codes.decodeBits(OnDemandOperation.class, value -> value.bit, mask);
    }
}
