/* What the checks of the model share. They are ordinary programs on libibverbs and its providers. */
#pragma once
#include <err.h>
#include <infiniband/mlx5dv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "%s:%d: %s: %s", __FILE__, __LINE__, __func__, #condition))

enum { MEMORY_BYTES = 8192, NO_COMPLETION = -1 };

struct fixture {
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;
    struct ibv_mr *region;
    char *memory;
};

/* Each has a context of its own, and so doorbell registers that nothing has rung. */
struct fixture open_fixture(void);

/* A parent domain with a new thread domain, and so a doorbell register of its own. */
struct ibv_pd *in_thread_domain(struct ibv_pd *pd);

/* An RC queue pair. `flags` are MLX5DV_QP_CREATE_*. */
struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, uint32_t flags);

/* Attributes that connect to `peer`, which a check may spoil before it calls `bring_up`. */
struct ibv_qp_attr path_to(struct ibv_qp *peer);
void bring_up(struct ibv_qp *qp, struct ibv_qp_attr attributes);
struct ibv_qp *create_loop(struct ibv_pd *pd, struct ibv_cq *cq, uint32_t flags);

/* Each uses the start of its regions. */
void post_send(struct ibv_qp *qp, struct ibv_mr *local, uint32_t length);
void post_write(struct ibv_qp *qp, struct ibv_mr *local, struct ibv_mr *remote, uint32_t length);
void post_read(struct ibv_qp *qp, struct ibv_mr *local, struct ibv_mr *remote, uint32_t length);
void post_receive(struct ibv_qp *qp, struct ibv_mr *local, uint32_t length);

/* Returns once the card has done all that it is going to, so no check has to wait for a length of time. */
void settle(struct ibv_context *context);

/* Settles, and returns the status of the next completion, or NO_COMPLETION. */
int next_status(struct ibv_cq *cq);

/* Settles, and then reads and counts the events on the channel. */
int count_events(const struct fixture *fixture);
