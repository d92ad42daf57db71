package io.github.verbs4j.verbs;

/** The kinds of native resource that a fabric owns. */
public enum ResourceKind {
    /** An open device ({@code struct ibv_context}). */
    CONTEXT,
    /** A {@code struct ibv_pd}. */
    PROTECTION_DOMAIN,
    /** A {@code struct ibv_xrcd}. */
    XRC_DOMAIN,
    /** A {@code struct ibv_mr}. */
    MEMORY_REGION,
    /** A {@code struct ibv_mw}. */
    MEMORY_WINDOW,
    /** A {@code struct ibv_comp_channel}. */
    COMPLETION_CHANNEL,
    /** A {@code struct ibv_cq}. */
    COMPLETION_QUEUE,
    /** A {@code struct ibv_srq}. */
    SHARED_RECEIVE_QUEUE,
    /** A {@code struct ibv_qp}. */
    QUEUE_PAIR,
    /** A {@code struct ibv_ah}. */
    ADDRESS_HANDLE,
    /** A {@code struct rdma_event_channel}. */
    EVENT_CHANNEL,
    /** A {@code struct rdma_cm_id}, alone or beneath a listener, request, connector or connection. */
    CM_ID,
    /** A {@code struct ibv_dm}. */
    DEVICE_MEMORY,
    /** A {@code struct ibv_flow}. */
    FLOW,
    /** A {@code struct ibv_counters}. */
    FLOW_COUNTERS,
    /** A {@code struct ibv_wq}. */
    WORK_QUEUE
}
