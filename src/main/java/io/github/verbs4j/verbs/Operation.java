package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_ATOMIC_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_BIND_MW;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_COMP_SWAP;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_FETCH_ADD;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_FLUSH;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOCAL_INV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RDMA_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RDMA_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV_RDMA_WITH_IMM;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_TSO;

import io.github.verbs4j.internal.binding.Opcodes;

/** What a work request does, and what a completion reports ({@code enum ibv_wc_opcode}). */
public enum Operation {
    /** A send, with or without immediate data. */
    SEND(IBV_WC_SEND(), Opcodes.Sets.DATAGRAM),
    /** An RDMA write, with or without immediate data. */
    WRITE(IBV_WC_RDMA_WRITE(), Opcodes.Sets.WRITES),
    /** An RDMA read. On EFA its completion says {@link #SEND}. */
    READ(IBV_WC_RDMA_READ(), 1 << Opcodes.RDMA_READ),
    /** An atomic compare-and-swap. */
    COMPARE_AND_SWAP(IBV_WC_COMP_SWAP(), 1 << Opcodes.ATOMIC_CMP_AND_SWP),
    /** An atomic fetch-and-add. */
    FETCH_AND_ADD(IBV_WC_FETCH_ADD(), 1 << Opcodes.ATOMIC_FETCH_AND_ADD),
    /** An atomic write of 8 bytes. */
    ATOMIC_WRITE(IBV_WC_ATOMIC_WRITE(), 1 << Opcodes.ATOMIC_WRITE),
    /** Binding a memory window. */
    BIND(IBV_WC_BIND_MW(), 1 << Opcodes.BIND_MW),
    /** Invalidating a local memory window. */
    INVALIDATE(IBV_WC_LOCAL_INV(), 1 << Opcodes.LOCAL_INV),
    /** A receive that a peer's send filled. */
    RECEIVE(IBV_WC_RECV(), 0),
    /** A receive that a peer's write with immediate data used up. Its buffer is untouched. */
    RECEIVE_WRITE_IMMEDIATE(IBV_WC_RECV_RDMA_WITH_IMM(), 0),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1, 0),
    /** An RDMA flush. */
    FLUSH(IBV_WC_FLUSH(), 1 << Opcodes.FLUSH),
    /** A raw send that the device cuts into TCP segments. */
    TSO(IBV_WC_TSO(), 1 << Opcodes.TSO);

    final int code;

    /** The set of send opcodes that complete as this operation. */
    final int opcodes;

    Operation(int code, int opcodes) {
        this.code = code;
        this.opcodes = opcodes;
    }
}
