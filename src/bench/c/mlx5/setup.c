/* Opens the modelled card, and brings queue pairs up on it. */
#include "bench.h"
#include <stdio.h>
#include <stdlib.h>

enum { PORT = 1 };

void fail(const char *file, int line, const char *expression)
{
    fprintf(stderr, "%s:%d: %s failed (errno: %m)\n", file, line, expression);
    _Exit(1);
}

/* Each caller gets a context of its own, and so shares no doorbell register with another. */
struct ibv_pd *open_domain(void)
{
    struct ibv_device **devices = REQUIRE(ibv_get_device_list(NULL));
    struct ibv_context *context = REQUIRE(ibv_open_device(REQUIRE(devices[0])));
    ibv_free_device_list(devices);
    return REQUIRE(ibv_alloc_pd(context));
}

struct ibv_ah_attr own_address(struct ibv_context *context)
{
    struct ibv_port_attr port;
    REQUIRE(!ibv_query_port(context, PORT, &port));
    return (struct ibv_ah_attr){.dlid = port.lid, .port_num = PORT};
}

/* Its own first PSN is 0. A UD queue pair ignores the peer. */
void bring_up(struct ibv_qp *qp, uint32_t peer_number, uint32_t peer_psn)
{
    struct ibv_qp_attr attributes = {
        .port_num = PORT,
        .qkey = QKEY,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .ah_attr = own_address(qp->context),
        .path_mtu = IBV_MTU_4096,
        .dest_qp_num = peer_number,
        .rq_psn = peer_psn,
        .timeout = 14,
    };
    bool reliable = qp->qp_type == IBV_QPT_RC;
    int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    int retries = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
    int masks[] = {
        [IBV_QPS_INIT] = IBV_QP_PORT | IBV_QP_PKEY_INDEX | (reliable ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY),
        [IBV_QPS_RTR] = reliable ? path | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0,
        [IBV_QPS_RTS] = IBV_QP_SQ_PSN | (reliable ? retries | IBV_QP_MAX_QP_RD_ATOMIC : 0),
    };
    for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
        attributes.qp_state = state;
        REQUIRE(!ibv_modify_qp(qp, &attributes, IBV_QP_STATE | masks[state]));
    }
}
