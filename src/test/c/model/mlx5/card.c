/* The card's main loop. It visits only the queue pairs that may have work, so idle ones cost nothing. */
#include "mlx5.h"

static TAILQ_HEAD(, driver_qp) busy = TAILQ_HEAD_INITIALIZER(busy);

void mark_busy(struct qp *qp)
{
    if (!qp->driver->busy)
        TAILQ_INSERT_TAIL(&busy, qp->driver, busy_link);
    qp->driver->busy = true;
}

void mark_idle(struct qp *qp)
{
    if (qp->driver->busy)
        TAILQ_REMOVE(&busy, qp->driver, busy_link);
    qp->driver->busy = false;
}

/* Receives have no doorbell, so a queue pair that flushes them has to be watched. */
static bool may_have_work(const struct qp *qp)
{
    return qp->state == IBV_QPS_ERR || qp->driver->progress.blocks_done != qp->driver->progress.blocks_announced;
}

bool driver_step(void)
{
    bool worked = false;
    read_clock();
    FOR_EACH(struct context, context, CONTEXT)
        if (context->driver)
            worked |= take_doorbells(context);
    for (struct driver_qp *own = TAILQ_FIRST(&busy), *next; own; own = next) {
        worked |= run_send_queue(own->qp);
        worked |= flush_receives(own->qp);
        next = TAILQ_NEXT(own, busy_link);
        if (!may_have_work(own->qp))
            mark_idle(own->qp);
    }
    return worked;
}
