/*
 * All that happens between a burst's posts and its polls, and is not timed: the card, and the other end for the cases
 * that need one. The other end is C for every contender, so that it leaves no trace in the JVM's profiles.
 */
#include "bench.h"
#include <stdlib.h>

int verbs4j_model_step(void);

/* It takes datagrams, or sends to a shared receive queue. Its buffers are the contender's, where Java checks them. */
struct peer {
    struct ibv_qp *qp;
    struct ibv_mr *mr, *header_mr;
    struct ibv_grh header;
};

struct peer *open_peer(enum work work, void *memory, uint32_t qp_number, uint32_t psn)
{
    struct peer *peer = REQUIRE(calloc(1, sizeof *peer));
    struct ibv_pd *pd = open_domain();
    struct ibv_cq *cq = REQUIRE(ibv_create_cq(pd->context, BURST, NULL, NULL, 0));
    peer->mr = REQUIRE(ibv_reg_mr(pd, memory, 2 * SOURCE_BYTES, IBV_ACCESS_LOCAL_WRITE));
    peer->header_mr = REQUIRE(ibv_reg_mr(pd, &peer->header, sizeof peer->header, IBV_ACCESS_LOCAL_WRITE));
    struct ibv_qp_init_attr attributes = {
        .qp_type = work == UD ? IBV_QPT_UD : IBV_QPT_RC,
        .send_cq = cq,
        .recv_cq = cq,
        .cap = {.max_send_wr = BURST, .max_recv_wr = BURST, .max_send_sge = 1, .max_recv_sge = 2},
        .sq_sig_all = true,
    };
    peer->qp = REQUIRE(ibv_create_qp(pd, &attributes));
    bring_up(peer->qp, qp_number, psn);
    return peer;
}

uint32_t peer_number(const struct peer *peer)
{
    return peer->qp->qp_num;
}

static void post_receive(struct peer *peer, int index)
{
    struct ibv_sge buffers[] = {{(uintptr_t)&peer->header, sizeof peer->header, peer->header_mr->lkey},
                                {target_of((uintptr_t)peer->mr->addr, index), BYTES, peer->mr->lkey}};
    struct ibv_recv_wr request = {.sg_list = buffers, .num_sge = 2}, *bad;
    REQUIRE(!ibv_post_recv(peer->qp, &request, &bad));
}

/* The message fits a receive of either length. */
static void post_send(struct peer *peer, int index)
{
    struct ibv_sge buffer = {source_of((uintptr_t)peer->mr->addr, index), BYTES - 1, peer->mr->lkey};
    struct ibv_send_wr request = {.sg_list = &buffer, .num_sge = 1, .opcode = IBV_WR_SEND}, *bad;
    REQUIRE(!ibv_post_send(peer->qp, &request, &bad));
}

/* The peer may be null. */
void run_card(struct peer *peer)
{
    for (int i = 0; peer && i < BURST; i++)
        (peer->qp->qp_type == IBV_QPT_UD ? post_receive : post_send)(peer, i);
    verbs4j_model_step();
    for (int i = 0; peer && i < BURST; i++) {
        struct ibv_wc completion;
        REQUIRE(ibv_poll_cq(peer->qp->recv_cq, 1, &completion) == 1 && completion.status == IBV_WC_SUCCESS);
    }
}
