/* The commands for shared receive queues. */
#include "uverbs.h"

int create_srq(struct command *command)
{
    const struct ib_uverbs_create_srq *in = (void *)command->in;
    struct ib_uverbs_create_srq_resp *out = (void *)command->out;
    const struct ib_uverbs_query_device_resp *limits = &driver_device()->attributes.base;
    struct object *pd = find_own_object(command, PD, in->pd_handle);
    if (!limits->max_srq)
        return EOPNOTSUPP;
    if (!pd || in->max_wr > limits->max_srq_wr || in->max_sge > limits->max_srq_sge)
        return EINVAL;
    struct srq *srq = create_object(command->context, SRQ, sizeof *srq, pd);
    if (!srq)
        return ENOMEM;
    srq->object.user_handle = in->user_handle;
    srq->capacity = in->max_wr;
    srq->max_sge = in->max_sge;
    int error = driver_create_srq(srq, &command->driver);
    if (error) {
        drop_object(&srq->object);
        return error;
    }
    out->srq_handle = out->srqn = srq->object.handle;
    out->max_wr = srq->capacity;
    out->max_sge = srq->max_sge;
    return 0;
}

int modify_srq(struct command *command)
{
    const struct ib_uverbs_modify_srq *in = (void *)command->in;
    struct srq *srq = find_own_object(command, SRQ, in->srq_handle);
    return srq ? driver_modify_srq(srq, in) : EINVAL;
}

int query_srq(struct command *command)
{
    const struct ib_uverbs_query_srq *in = (void *)command->in;
    struct ib_uverbs_query_srq_resp *out = (void *)command->out;
    struct srq *srq = find_own_object(command, SRQ, in->srq_handle);
    if (!srq)
        return EINVAL;
    out->max_wr = srq->capacity;
    out->max_sge = srq->max_sge;
    out->srq_limit = srq->limit;
    return 0;
}

int destroy_srq(struct command *command)
{
    const struct ib_uverbs_destroy_srq *in = (void *)command->in;
    struct ib_uverbs_destroy_srq_resp *out = (void *)command->out;
    struct srq *srq = find_own_object(command, SRQ, in->srq_handle);
    if (!srq)
        return EINVAL;
    out->events_reported = srq->object.async_events_read;
    return destroy_object(&srq->object);
}
