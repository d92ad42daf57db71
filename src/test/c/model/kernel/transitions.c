/* The changes of state that the kernel allows a queue pair, with the attributes of each. SQD is left out. */
#include "uverbs.h"

enum {
    PLACE = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
    PEER = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
    RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    REQUESTER = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
    RUNNING = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE,
};

struct masks {
    uint32_t rc, uc, ud, raw, srd_also;
};

static const struct transition {
    enum ibv_qp_state from, to;
    struct masks required, optional;
} transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT,
     .required = {.rc = PLACE | IBV_QP_ACCESS_FLAGS, .uc = PLACE | IBV_QP_ACCESS_FLAGS, .ud = PLACE | IBV_QP_QKEY,
                  .raw = IBV_QP_PORT}},
    {IBV_QPS_INIT, IBV_QPS_INIT,
     .optional = {.rc = PLACE | IBV_QP_ACCESS_FLAGS, .uc = PLACE | IBV_QP_ACCESS_FLAGS, .ud = PLACE | IBV_QP_QKEY}},
    {IBV_QPS_INIT, IBV_QPS_RTR,
     .required = {.rc = PEER | RESPONDER, .uc = PEER},
     .optional = {.rc = IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH,
                  .uc = IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH,
                  .ud = IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
    {IBV_QPS_RTR, IBV_QPS_RTS,
     .required = {.rc = IBV_QP_SQ_PSN | REQUESTER, .uc = IBV_QP_SQ_PSN, .ud = IBV_QP_SQ_PSN},
     .optional = {.rc = RUNNING | IBV_QP_MIN_RNR_TIMER, .uc = RUNNING, .ud = IBV_QP_CUR_STATE | IBV_QP_QKEY,
                  .srd_also = IBV_QP_RNR_RETRY}},
    {IBV_QPS_RTS, IBV_QPS_RTS,
     .optional = {.rc = RUNNING | IBV_QP_MIN_RNR_TIMER, .uc = RUNNING, .ud = IBV_QP_CUR_STATE | IBV_QP_QKEY}},
    {IBV_QPS_SQE, IBV_QPS_RTS,
     .optional = {.uc = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS, .ud = IBV_QP_CUR_STATE | IBV_QP_QKEY}},
};

static uint32_t mask_for(enum ibv_qp_type type, struct masks masks)
{
    if (type == IBV_QPT_RAW_PACKET)
        return masks.raw;
    if (type == IBV_QPT_DRIVER) /* EFA's SRD is the only such type here. */
        return masks.ud | masks.srd_also;
    return type == IBV_QPT_RC ? masks.rc : type == IBV_QPT_UC ? masks.uc : masks.ud;
}

bool is_valid_transition(enum ibv_qp_type type, enum ibv_qp_state from, enum ibv_qp_state to, uint32_t mask)
{
    mask &= ~IBV_QP_STATE;
    if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
        return mask == 0;
    for (const struct transition *row = transitions; row < transitions + COUNT(transitions); row++) {
        if (row->from == from && row->to == to) {
            uint32_t required = mask_for(type, row->required);
            return (mask & required) == required && !(mask & ~(required | mask_for(type, row->optional)));
        }
    }
    return false;
}
