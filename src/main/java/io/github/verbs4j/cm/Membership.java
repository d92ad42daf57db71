package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.RDMA_MC_JOIN_FLAG_FULLMEMBER;
import static io.github.verbs4j.internal.abi.Abi.RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER;

/** How to join a multicast group ({@code enum rdma_cm_mc_join_flags}). */
public enum Membership {
    /** Send and receive. The id's queue pair is attached to the group. */
    FULL(RDMA_MC_JOIN_FLAG_FULLMEMBER()),
    /** Send only. */
    SEND_ONLY(RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER());

    final int code;

    Membership(int code) {
        this.code = code;
    }
}
