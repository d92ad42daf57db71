package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_CLIENT_REREGISTER;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_COMM_EST;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_CQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_DEVICE_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_DEVICE_SPEED_CHANGE;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_GID_CHANGE;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_LID_CHANGE;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_PATH_MIG;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_PATH_MIG_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_PKEY_CHANGE;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_PORT_ACTIVE;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_PORT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_ACCESS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_LAST_WQE_REACHED;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_REQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_SM_CHANGE;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_SQ_DRAINED;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_SRQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_SRQ_LIMIT_REACHED;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_WQ_FATAL;

/** What an {@link AsyncEvent} reports ({@code enum ibv_event_type}). */
public enum AsyncEventType {
    /** A completion queue overran and is ruined. */
    CQ_ERROR(IBV_EVENT_CQ_ERR(), Subject.RESOURCE),
    /** A queue pair failed in a way that no completion can report. */
    QP_FATAL(IBV_EVENT_QP_FATAL(), Subject.RESOURCE),
    /** A peer's invalid request failed a queue pair. */
    QP_REQUEST_ERROR(IBV_EVENT_QP_REQ_ERR(), Subject.RESOURCE),
    /** A peer's access violation failed a queue pair. */
    QP_ACCESS_ERROR(IBV_EVENT_QP_ACCESS_ERR(), Subject.RESOURCE),
    /** The first packet reached a queue pair that is only ready to receive. */
    COMMUNICATION_ESTABLISHED(IBV_EVENT_COMM_EST(), Subject.RESOURCE),
    /** A draining queue pair has finished the sends that it had started. */
    SEND_QUEUE_DRAINED(IBV_EVENT_SQ_DRAINED(), Subject.RESOURCE),
    /** A queue pair moved to its alternate path. */
    PATH_MIGRATED(IBV_EVENT_PATH_MIG(), Subject.RESOURCE),
    /** A queue pair could not move to its alternate path. */
    PATH_MIGRATION_ERROR(IBV_EVENT_PATH_MIG_ERR(), Subject.RESOURCE),
    /** A failed queue pair will take nothing more from its shared receive queue. */
    LAST_REQUEST_REACHED(IBV_EVENT_QP_LAST_WQE_REACHED(), Subject.RESOURCE),
    /** A shared receive queue failed. */
    SRQ_ERROR(IBV_EVENT_SRQ_ERR(), Subject.RESOURCE),
    /** A shared receive queue fell below its limit, which is now disarmed. */
    SRQ_LIMIT_REACHED(IBV_EVENT_SRQ_LIMIT_REACHED(), Subject.RESOURCE),
    /** A port became active. */
    PORT_ACTIVE(IBV_EVENT_PORT_ACTIVE(), Subject.PORT),
    /** A port lost its link. */
    PORT_ERROR(IBV_EVENT_PORT_ERR(), Subject.PORT),
    /** A port's LID changed. */
    LID_CHANGE(IBV_EVENT_LID_CHANGE(), Subject.PORT),
    /** A port's P_Key table changed. */
    PKEY_CHANGE(IBV_EVENT_PKEY_CHANGE(), Subject.PORT),
    /** A port's GID table changed. */
    GID_CHANGE(IBV_EVENT_GID_CHANGE(), Subject.PORT),
    /** A port has a new subnet manager. */
    SUBNET_MANAGER_CHANGE(IBV_EVENT_SM_CHANGE(), Subject.PORT),
    /** The subnet manager asks clients to subscribe and join groups again. */
    CLIENT_REREGISTER(IBV_EVENT_CLIENT_REREGISTER(), Subject.PORT),
    /** The device failed or was removed. */
    DEVICE_FATAL(IBV_EVENT_DEVICE_FATAL(), Subject.DEVICE),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1, Subject.DEVICE),
    /** A work queue failed. */
    WORK_QUEUE_FATAL(IBV_EVENT_WQ_FATAL(), Subject.RESOURCE),
    /** The speed of some port changed. The event does not say which. */
    SPEED_CHANGE(IBV_EVENT_DEVICE_SPEED_CHANGE(), Subject.DEVICE);

    final int code;
    final Subject subject;

    AsyncEventType(int code, Subject subject) {
        this.code = code;
        this.subject = subject;
    }

    static AsyncEventType of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }

    enum Subject {
        RESOURCE,
        PORT,
        DEVICE
    }
}
