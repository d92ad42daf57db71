package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_INIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RESET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_SQD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_SQE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_UNKNOWN;

/** The state of a queue pair ({@code enum ibv_qp_state}). */
public enum QueuePairState {
    /** New or reset; nothing can be posted. */
    RESET(IBV_QPS_RESET()),
    /** Receives can be posted. */
    INIT(IBV_QPS_INIT()),
    /** Incoming messages are handled (RTR). */
    READY_TO_RECEIVE(IBV_QPS_RTR()),
    /** Fully working (RTS). */
    READY_TO_SEND(IBV_QPS_RTS()),
    /** New sends are queued but not started (SQD). */
    SEND_QUEUE_DRAINED(IBV_QPS_SQD()),
    /** A send failed on an unreliable queue pair, which still receives (SQE). */
    SEND_QUEUE_ERROR(IBV_QPS_SQE()),
    /** Failed or disconnected; requests complete as flushed. */
    ERROR(IBV_QPS_ERR()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(IBV_QPS_UNKNOWN());

    final int code;

    QueuePairState(int code) {
        this.code = code;
    }

    static QueuePairState of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
