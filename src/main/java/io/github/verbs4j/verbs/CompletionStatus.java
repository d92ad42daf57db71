package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_BAD_RESP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_FATAL_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_GENERAL_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_INV_EECN_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_INV_EEC_STATE_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_ACCESS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_EEC_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_LEN_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_PROT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_QP_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_RDD_VIOL_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_MW_BIND_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_ABORT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_ACCESS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_INV_RD_REQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_INV_REQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RESP_TIMEOUT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RETRY_EXC_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RNR_RETRY_EXC_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_TM_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_TM_RNDV_INCOMPLETE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WR_FLUSH_ERR;

/** How a work request ended ({@code enum ibv_wc_status}). */
public enum CompletionStatus {
    /** The request succeeded. */
    SUCCESS(IBV_WC_SUCCESS(), "the request succeeded"),
    /** The message is longer than the receive buffer or the port allows. */
    LOCAL_LENGTH_ERROR(IBV_WC_LOC_LEN_ERR(), "the message is longer than the receive buffer or the port allows"),
    /** The request does not suit the queue pair. */
    LOCAL_QP_OPERATION_ERROR(IBV_WC_LOC_QP_OP_ERR(), "the request does not suit the queue pair"),
    /** A reliable datagram context failed. */
    LOCAL_EEC_OPERATION_ERROR(IBV_WC_LOC_EEC_OP_ERR(), "a reliable datagram context failed"),
    /** A local buffer is not registered with the rights needed, or its region was closed. */
    LOCAL_PROTECTION_ERROR(
            IBV_WC_LOC_PROT_ERR(), "a local buffer is not registered with the rights needed, or its region was closed"),
    /** The queue pair failed or was disconnected before the request ran. */
    FLUSHED(IBV_WC_WR_FLUSH_ERR(), "the queue pair failed or was disconnected before the request ran"),
    /** The window could not be bound or invalidated. */
    BIND_ERROR(IBV_WC_MW_BIND_ERR(), "the window could not be bound or invalidated"),
    /** The peer answered with an unexpected packet. */
    BAD_RESPONSE(IBV_WC_BAD_RESP_ERR(), "the peer answered with an unexpected packet"),
    /** An incoming write with immediate data broke the protection of a local region. */
    LOCAL_ACCESS_ERROR(
            IBV_WC_LOC_ACCESS_ERR(), "an incoming write with immediate data broke the protection of a local region"),
    /** The receive buffer of the peer is too short, or its queue pair does not allow the operation. */
    REMOTE_INVALID_REQUEST(
            IBV_WC_REM_INV_REQ_ERR(),
            "the receive buffer of the peer is too short, or its queue pair does not allow the operation"),
    /** The remote key, range or access rights are wrong, or the remote region was closed. */
    REMOTE_ACCESS_ERROR(
            IBV_WC_REM_ACCESS_ERR(),
            "the remote key, range or access rights are wrong, or the remote region was closed"),
    /** The peer could not use the receive that it posted, or on SRD has no address handle for the sender. */
    REMOTE_OPERATION_ERROR(
            IBV_WC_REM_OP_ERR(),
            "the peer could not use the receive that it posted or, for an SRD read or write, has no address handle for the sender"),
    /** The peer does not answer; it is gone, not ready, or wrongly addressed. */
    RETRY_EXCEEDED(IBV_WC_RETRY_EXC_ERR(), "the peer does not answer; it is gone, not ready, or wrongly addressed"),
    /** The peer posted no receive in time. */
    RNR_RETRY_EXCEEDED(IBV_WC_RNR_RETRY_EXC_ERR(), "the peer posted no receive in time"),
    /** A reliable datagram domain does not match. */
    LOCAL_RDD_VIOLATION(IBV_WC_LOC_RDD_VIOL_ERR(), "a reliable datagram domain does not match"),
    /** The peer refused a reliable datagram. */
    REMOTE_INVALID_RD_REQUEST(IBV_WC_REM_INV_RD_REQ_ERR(), "the peer refused a reliable datagram"),
    /** The peer aborted the operation. */
    REMOTE_ABORTED(IBV_WC_REM_ABORT_ERR(), "the peer aborted the operation"),
    /** A reliable datagram context number is invalid. */
    INVALID_EEC_NUMBER(IBV_WC_INV_EECN_ERR(), "a reliable datagram context number is invalid"),
    /** A reliable datagram context is in the wrong state. */
    INVALID_EEC_STATE(IBV_WC_INV_EEC_STATE_ERR(), "a reliable datagram context is in the wrong state"),
    /** The device has failed. */
    FATAL_ERROR(IBV_WC_FATAL_ERR(), "the device has failed"),
    /** A response did not arrive in time. */
    RESPONSE_TIMEOUT(IBV_WC_RESP_TIMEOUT_ERR(), "a response did not arrive in time"),
    /** The device reports an error of no other kind. */
    GENERAL_ERROR(IBV_WC_GENERAL_ERR(), "the device reports an error of no other kind"),
    /** Tag matching failed. */
    TAG_MATCHING_ERROR(IBV_WC_TM_ERR(), "tag matching failed"),
    /** A tag matching rendezvous was left to software. */
    TAG_MATCHING_INCOMPLETE(IBV_WC_TM_RNDV_INCOMPLETE(), "a tag matching rendezvous was left to software"),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1, "the provider reports a status that verbs4j does not know");

    final int code;
    private final String description;

    CompletionStatus(int code, String description) {
        this.code = code;
        this.description = description;
    }

    /** Returns the usual cause, in words. */
    public String description() {
        return description;
    }
}
