package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RESET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_ACCESS_FLAGS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_ALT_PATH;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_AV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_CUR_STATE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_DEST_QPN;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_EN_SQD_ASYNC_NOTIFY;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_MAX_DEST_RD_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_MAX_QP_RD_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_MIN_RNR_TIMER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_PATH_MIG_STATE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_PATH_MTU;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_PKEY_INDEX;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_PORT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_QKEY;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_RATE_LIMIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_RETRY_CNT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_RNR_RETRY;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_RQ_PSN;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_SQ_PSN;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_STATE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_TIMEOUT;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Transition;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/**
 * An attribute that a {@link QueuePairAttributes} may {@linkplain QueuePairAttributes#has have}
 * ({@code enum ibv_qp_attr_mask}). Each is named after its accessor. Later versions may add more.
 */
public enum QueuePairField {
    /** {@link QueuePairAttributes#state()} ({@code IBV_QP_STATE}). */
    STATE(IBV_QP_STATE(), "state"),
    /** {@link QueuePairAttributes#currentState()} ({@code IBV_QP_CUR_STATE}). */
    CURRENT_STATE(IBV_QP_CUR_STATE(), "currentState"),
    /** {@link QueuePairAttributes#notifyWhenDrained()} ({@code IBV_QP_EN_SQD_ASYNC_NOTIFY}). */
    NOTIFY_WHEN_DRAINED(IBV_QP_EN_SQD_ASYNC_NOTIFY(), "notifyWhenDrained"),
    /** {@link QueuePairAttributes#access()} ({@code IBV_QP_ACCESS_FLAGS}). */
    ACCESS(IBV_QP_ACCESS_FLAGS(), "access"),
    /** {@link QueuePairAttributes#pkeyIndex()} ({@code IBV_QP_PKEY_INDEX}). */
    PKEY_INDEX(IBV_QP_PKEY_INDEX(), "pkeyIndex"),
    /** {@link QueuePairAttributes#port()} ({@code IBV_QP_PORT}). */
    PORT(IBV_QP_PORT(), "port"),
    /** {@link QueuePairAttributes#qkey()} ({@code IBV_QP_QKEY}). */
    QKEY(IBV_QP_QKEY(), "qkey"),
    /** {@link QueuePairAttributes#address()} ({@code IBV_QP_AV}). */
    ADDRESS(IBV_QP_AV(), "address"),
    /** {@link QueuePairAttributes#pathMtu()} ({@code IBV_QP_PATH_MTU}). */
    PATH_MTU(IBV_QP_PATH_MTU(), "pathMtu"),
    /** {@link QueuePairAttributes#ackTimeout()} ({@code IBV_QP_TIMEOUT}). */
    ACK_TIMEOUT(IBV_QP_TIMEOUT(), "ackTimeout"),
    /** {@link QueuePairAttributes#retry()} ({@code IBV_QP_RETRY_CNT}). */
    RETRY(IBV_QP_RETRY_CNT(), "retry"),
    /** {@link QueuePairAttributes#rnrRetry()} ({@code IBV_QP_RNR_RETRY}). */
    RNR_RETRY(IBV_QP_RNR_RETRY(), "rnrRetry"),
    /** {@link QueuePairAttributes#receivePsn()} ({@code IBV_QP_RQ_PSN}). */
    RECEIVE_PSN(IBV_QP_RQ_PSN(), "receivePsn"),
    /** {@link QueuePairAttributes#initiatorDepth()} ({@code IBV_QP_MAX_QP_RD_ATOMIC}). */
    INITIATOR_DEPTH(IBV_QP_MAX_QP_RD_ATOMIC(), "initiatorDepth"),
    /** {@link QueuePairAttributes#alternatePath()} ({@code IBV_QP_ALT_PATH}). */
    ALTERNATE_PATH(IBV_QP_ALT_PATH(), "alternatePath"),
    /** {@link QueuePairAttributes#minRnrTimer()} ({@code IBV_QP_MIN_RNR_TIMER}). */
    MIN_RNR_TIMER(IBV_QP_MIN_RNR_TIMER(), "minRnrTimer"),
    /** {@link QueuePairAttributes#sendPsn()} ({@code IBV_QP_SQ_PSN}). */
    SEND_PSN(IBV_QP_SQ_PSN(), "sendPsn"),
    /** {@link QueuePairAttributes#responderResources()} ({@code IBV_QP_MAX_DEST_RD_ATOMIC}). */
    RESPONDER_RESOURCES(IBV_QP_MAX_DEST_RD_ATOMIC(), "responderResources"),
    /** {@link QueuePairAttributes#migrationState()} ({@code IBV_QP_PATH_MIG_STATE}). */
    MIGRATION_STATE(IBV_QP_PATH_MIG_STATE(), "migrationState"),
    /** {@link QueuePairAttributes#peerQueuePairNumber()} ({@code IBV_QP_DEST_QPN}). */
    PEER_QUEUE_PAIR_NUMBER(IBV_QP_DEST_QPN(), "peerQueuePairNumber");

    /** All the bits above. Old kernels report private bits too, which a driver would refuse in a modify. */
    static final int KNOWN = (PEER_QUEUE_PAIR_NUMBER.bit << 1) - 1;

    final int bit;
    final String method;

    QueuePairField(int bit, String method) {
        this.bit = bit;
        this.method = method;
    }

    static Set<QueuePairField> of(int mask) {
        return Codes.decodeBits(QueuePairField.class, field -> field.bit, mask);
    }

    Object valueIn(QueuePairAttributes attributes) {
        return switch (this) {
            case STATE -> attributes.state();
            case CURRENT_STATE -> attributes.currentState();
            case PATH_MTU -> attributes.pathMtu();
            case MIGRATION_STATE -> attributes.migrationState();
            case PKEY_INDEX -> attributes.pkeyIndex();
            case PORT -> attributes.port();
            case QKEY -> attributes.qkey();
            case PEER_QUEUE_PAIR_NUMBER -> attributes.peerQueuePairNumber();
            case RECEIVE_PSN -> attributes.receivePsn();
            case SEND_PSN -> attributes.sendPsn();
            case RETRY -> attributes.retry();
            case RNR_RETRY -> attributes.rnrRetry();
            case INITIATOR_DEPTH -> attributes.initiatorDepth();
            case RESPONDER_RESOURCES -> attributes.responderResources();
            case ACK_TIMEOUT -> attributes.ackTimeout();
            case MIN_RNR_TIMER -> attributes.minRnrTimer();
            case ACCESS -> attributes.access();
            case ADDRESS -> attributes.address();
            case ALTERNATE_PATH -> attributes.alternatePath();
            case NOTIFY_WHEN_DRAINED -> attributes.notifyWhenDrained();
        };
    }

    /** The mask to query with: every attribute that the steps from RESET to READY_TO_SEND can set on this type. */
    static int queryable(QueuePairType type, DeviceAttributes device) {
        int mask = STATE.bit;
        for (int from = IBV_QPS_RESET(); from < IBV_QPS_RTS(); from++) {
            Transition step = requireNonNull(Transition.of(type.code, from, from + 1));
            mask |= step.required() | step.optional();
        }
        // An older efa driver refuses a query that asks for the RNR retries.
        int unknown = type == QueuePairType.SRD && !device.hasSrdRnrRetry() ? RNR_RETRY.bit : 0;
        return mask & ~(CURRENT_STATE.bit | IBV_QP_RATE_LIMIT() | unknown);
    }

    static String explainRefusal(QueuePairType type, QueuePairState from, QueuePairAttributes attributes) {
        QueuePairState to = attributes.has(STATE) ? attributes.state() : from;
        String step = from + " to " + to + " on " + type;
        Transition transition = Transition.of(type.code, from.code, to.code);
        if (transition == null) {
            return "there is no transition from " + step
                    + "; the way up is RESET, INIT, READY_TO_RECEIVE, READY_TO_SEND";
        }
        StringJoiner faults =
                new StringJoiner(" and ", step + " ", "").setEmptyValue("the driver refused a value in " + attributes);
        if (transition.missing(attributes.mask()) != 0) {
            faults.add("also requires " + names(transition.missing(attributes.mask())));
        }
        if (transition.forbidden(attributes.mask()) != 0) {
            faults.add("forbids " + names(transition.forbidden(attributes.mask())));
        }
        return faults.toString();
    }

    private static String names(int mask) {
        return of(mask).stream().map(field -> field.method).collect(Collectors.joining(", "));
    }

    /** Explains the EINVAL of a modify. The queue pair must be in use. */
    static VerbsException explainRefusal(QueuePairNode node, VerbsException refusal, QueuePairAttributes attributes) {
        QueuePairState from = node.queryState();
        boolean onlyDrains = from == QueuePairState.READY_TO_SEND
                && attributes.has(STATE)
                && attributes.state() == QueuePairState.SEND_QUEUE_DRAINED
                && (attributes.mask() & ~(STATE.bit | NOTIFY_WHEN_DRAINED.bit)) == 0;
        return onlyDrains
                ? new UnsupportedVerbException(
                        refusal.call(),
                        refusal.errno(),
                        node.context.device.name()
                                + " cannot pause a send queue; stop posting, and wait for the last send's completion")
                : VerbsErrors.because(refusal, explainRefusal(node.type, from, attributes));
    }
}
