/* The commands for completion queues and their channels. */
#include "uverbs.h"

int create_comp_channel(struct command *command)
{
    struct ib_uverbs_create_comp_channel_resp *out = (void *)command->out;
    struct event_file *channel;
    return open_event_file(&channel, &out->fd);
}

static bool is_valid_capacity(uint32_t capacity)
{
    return capacity > 0 && capacity <= driver_device()->attributes.base.max_cqe;
}

static int create(struct command *command, const struct ib_uverbs_ex_create_cq *in)
{
    struct ib_uverbs_create_cq_resp *out = (void *)command->out;
    struct event_file *channel = event_file_of(in->comp_channel);
    if (in->comp_channel >= 0 && !channel)
        return EBADF;
    if (!is_valid_capacity(in->cqe) || in->comp_vector >= driver_device()->completion_vectors)
        return EINVAL;
    if (in->flags & ~(IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION | IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN))
        return EOPNOTSUPP;
    struct cq *cq = create_object(command->context, CQ, sizeof *cq, NULL);
    if (!cq)
        return ENOMEM;
    cq->object.user_handle = in->user_handle;
    cq->capacity = in->cqe;
    cq->flags = in->flags;
    cq->channel = channel;
    int error = driver_create_cq(cq, &command->driver);
    if (error) {
        drop_object(&cq->object);
        return error;
    }
    if (channel)
        retain_event_file(channel);
    out->cq_handle = cq->object.handle;
    out->cqe = cq->capacity;
    return 0;
}

int create_cq(struct command *command)
{
    const struct ib_uverbs_create_cq *in = (void *)command->in;
    struct ib_uverbs_ex_create_cq extended = {
        .user_handle = in->user_handle,
        .cqe = in->cqe,
        .comp_vector = in->comp_vector,
        .comp_channel = in->comp_channel,
    };
    return create(command, &extended);
}

int create_cq_ex(struct command *command)
{
    struct ib_uverbs_ex_create_cq_resp *out = (void *)command->out;
    out->response_length = sizeof *out;
    return create(command, (void *)command->in);
}

int resize_cq(struct command *command)
{
    const struct ib_uverbs_resize_cq *in = (void *)command->in;
    struct ib_uverbs_resize_cq_resp *out = (void *)command->out;
    struct cq *cq = find_own_object(command, CQ, in->cq_handle);
    if (!cq || !is_valid_capacity(in->cqe))
        return EINVAL;
    int error = driver_resize_cq(cq, in->cqe, &command->driver);
    out->cqe = cq->capacity;
    return error;
}

int destroy_cq(struct command *command)
{
    const struct ib_uverbs_destroy_cq *in = (void *)command->in;
    struct ib_uverbs_destroy_cq_resp *out = (void *)command->out;
    struct cq *cq = find_own_object(command, CQ, in->cq_handle);
    if (!cq)
        return EINVAL;
    out->comp_events_reported = cq->completion_events_read;
    out->async_events_reported = cq->object.async_events_read;
    return destroy_object(&cq->object);
}

void release_cq(struct cq *cq)
{
    if (!cq->channel)
        return;
    withdraw_events(cq->channel, &cq->object);
    release_event_file(cq->channel);
}
