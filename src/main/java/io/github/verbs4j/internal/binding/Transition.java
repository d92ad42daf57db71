package io.github.verbs4j.internal.binding;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_INIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RESET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_SQD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_SQE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_DRIVER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RAW_PACKET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;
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

import org.jspecify.annotations.Nullable;

/**
 * The attribute masks that one change of queue pair state requires and permits, beside {@code IBV_QP_STATE}.
 * They are the InfiniBand specification's, as Linux applies them, and for SRD the efa driver's.
 */
public record Transition(int required, int optional) {
    /** Null if no such transition exists. */
    public static @Nullable Transition of(int type, int from, int to) {
        if (to == IBV_QPS_RESET()) {
            return new Transition(0, 0);
        }
        if (to == IBV_QPS_ERR()) {
            return from == IBV_QPS_RESET() ? null : new Transition(0, 0);
        }
        boolean srd = type == IBV_QPT_DRIVER();
        boolean raw = type == IBV_QPT_RAW_PACKET();
        boolean connected = type != IBV_QPT_UD() && !srd && !raw;
        boolean requester = type == IBV_QPT_RC() || type == IBV_QPT_XRC_SEND();
        boolean responder = type == IBV_QPT_RC() || type == IBV_QPT_XRC_RECV();
        int rights = connected ? IBV_QP_ACCESS_FLAGS() : when(!raw, IBV_QP_QKEY());
        int partition = when(!raw, IBV_QP_PKEY_INDEX());
        int current = when(!raw, IBV_QP_CUR_STATE());
        int rate = when(!srd, IBV_QP_RATE_LIMIT());
        int init = partition | IBV_QP_PORT() | rights;
        int alternate = when(connected, IBV_QP_ALT_PATH());
        int migration = alternate | when(connected, IBV_QP_PATH_MIG_STATE());
        int rnrTimer = when(responder, IBV_QP_MIN_RNR_TIMER());
        int running = current | rights | migration | rnrTimer;
        int requests =
                when(requester, IBV_QP_TIMEOUT() | IBV_QP_RETRY_CNT() | IBV_QP_RNR_RETRY() | IBV_QP_MAX_QP_RD_ATOMIC());
        int responses = rnrTimer | when(responder, IBV_QP_MAX_DEST_RD_ATOMIC());

        if (to == IBV_QPS_INIT()) {
            return from == IBV_QPS_RESET()
                    ? new Transition(init, 0)
                    : from == IBV_QPS_INIT() ? new Transition(0, when(!raw, init)) : null;
        }
        if (to == IBV_QPS_RTR() && from == IBV_QPS_INIT()) {
            int path = when(connected, IBV_QP_AV() | IBV_QP_PATH_MTU() | IBV_QP_DEST_QPN() | IBV_QP_RQ_PSN());
            return new Transition(path | responses, partition | rights | alternate);
        }
        if (to == IBV_QPS_RTS()) {
            if (from == IBV_QPS_RTR()) {
                return new Transition(
                        when(!raw, IBV_QP_SQ_PSN()) | requests | when(responder, IBV_QP_TIMEOUT()),
                        running | rate | when(srd, IBV_QP_RNR_RETRY()));
            }
            if (from == IBV_QPS_RTS()) {
                return new Transition(0, running | rate);
            }
            if (from == IBV_QPS_SQD()) {
                return new Transition(0, running);
            }
            if (from == IBV_QPS_SQE()) {
                return new Transition(0, current | rights);
            }
        }
        if (to == IBV_QPS_SQD()) {
            if (from == IBV_QPS_RTS()) {
                return new Transition(0, IBV_QP_EN_SQD_ASYNC_NOTIFY());
            }
            if (from == IBV_QPS_SQD()) {
                int path =
                        when(connected, IBV_QP_AV()) | when(requester || responder, IBV_QP_PORT() | IBV_QP_TIMEOUT());
                return new Transition(0, partition | rights | migration | path | requests | responses);
            }
        }
        return null;
    }

    private static int when(boolean applies, int mask) {
        return applies ? mask : 0;
    }

    public int missing(int mask) {
        return required & ~mask;
    }

    public int forbidden(int mask) {
        return mask & ~(required | optional | IBV_QP_STATE());
    }
}
