/* Contexts, their queries, and protection domains. */
#include "uverbs.h"

int get_context(struct command *command)
{
    struct ib_uverbs_get_context_resp *out = (void *)command->out;
    struct context *context = command->context;
    if (context->driver)
        return EINVAL;
    int error = driver_create_context(context, &command->driver);
    if (!error)
        error = open_event_file(&context->async_events, &out->async_fd);
    if (error)
        return error;
    retain_event_file(context->async_events);
    out->num_comp_vectors = driver_device()->completion_vectors;
    start_card();
    return 0;
}

void release_context(struct context *context)
{
    if (context->async_events)
        release_event_file(context->async_events);
}

int query_device(struct command *command)
{
    struct ib_uverbs_query_device_resp *out = (void *)command->out;
    *out = driver_device()->attributes.base;
    return 0;
}

int query_device_ex(struct command *command)
{
    struct ib_uverbs_ex_query_device_resp *out = (void *)command->out;
    *out = driver_device()->attributes;
    out->device_cap_flags_ex |= out->base.device_cap_flags;
    out->response_length = sizeof *out;
    driver_query_device(&command->driver);
    return 0;
}

int query_port(struct command *command)
{
    const struct ib_uverbs_query_port *in = (void *)command->in;
    struct ib_uverbs_query_port_resp *out = (void *)command->out;
    *out = driver_device()->port;
    return in->port_num == PORT ? 0 : EINVAL;
}

int query_port_speed(struct command *command)
{
    enum { ATTRIBUTE_PORT, ATTRIBUTE_SPEED };
    uint64_t speed = driver_device()->port_speed;
    if (!speed)
        return EPROTONOSUPPORT;
    put_attribute(command->ioctl, ATTRIBUTE_SPEED, &speed, sizeof speed);
    return input(command, ATTRIBUTE_PORT) == PORT ? 0 : EINVAL;
}

int alloc_pd(struct command *command)
{
    struct ib_uverbs_alloc_pd_resp *out = (void *)command->out;
    struct object *pd = create_object(command->context, PD, sizeof *pd, NULL);
    if (!pd)
        return ENOMEM;
    driver_create_pd(pd, &command->driver);
    out->pd_handle = pd->handle;
    return 0;
}

int dealloc_pd(struct command *command)
{
    const struct ib_uverbs_dealloc_pd *in = (void *)command->in;
    return destroy_object(find_own_object(command, PD, in->pd_handle));
}
