/* The commands for flow rules and their counters. */
#include "uverbs.h"
#include <rdma/ib_user_ioctl_cmds.h>

enum { MAX_LAYERS = 10 };

/* The process's real capabilities do not count, so that the tests need no privilege. */
bool has_net_raw(void)
{
    return !setting("VERBS4J_MODEL_NO_NET_RAW", 0);
}

static bool has_whole_layers(const struct ib_uverbs_flow_attr *rule)
{
    size_t offset = 0;
    for (unsigned index = 0; index < rule->num_of_specs; index++) {
        const struct ib_uverbs_flow_spec_hdr *layer = (const void *)((const uint8_t *)rule->flow_specs + offset);
        if (offset + sizeof *layer > rule->size || layer->size < sizeof *layer)
            return false;
        offset += layer->size;
    }
    return offset == rule->size;
}

int create_flow(struct command *command)
{
    const struct ib_uverbs_create_flow *in = command->whole;
    const struct ib_uverbs_flow_attr *rule = &in->flow_attr;
    struct ib_uverbs_create_flow_resp *out = (void *)command->out;
    if (!has_net_raw())
        return EPERM;
    struct qp *qp = find_own_object(command, QP, in->qp_handle);
    bool is_default = rule->type == IBV_FLOW_ATTR_ALL_DEFAULT || rule->type == IBV_FLOW_ATTR_MC_DEFAULT;
    if (!qp || (qp->type != IBV_QPT_UD && qp->type != IBV_QPT_RAW_PACKET) || rule->port != PORT ||
        (is_default && rule->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP) || rule->num_of_specs > MAX_LAYERS ||
        command->whole_size != sizeof *in + rule->size || !has_whole_layers(rule))
        return EINVAL;
    struct flow *flow = create_object(command->context, FLOW, sizeof *flow, NULL);
    if (!flow)
        return ENOMEM;
    flow->qp = qp;
    hold(&flow->object, qp);
    out->flow_handle = flow->object.handle;
    int error = driver_create_flow(flow, rule, &command->driver);
    if (error)
        drop_object(&flow->object);
    return error;
}

int destroy_flow(struct command *command)
{
    const struct ib_uverbs_destroy_flow *in = (void *)command->in;
    return destroy_object(find_own_object(command, FLOW, in->flow_handle));
}

int create_counters(struct command *command)
{
    struct counters *counters = create_object(command->context, COUNTERS, sizeof *counters, NULL);
    if (!counters)
        return ENOMEM;
    put_handle(command, UVERBS_ATTR_CREATE_COUNTERS_HANDLE, &counters->object);
    return 0;
}

/* Counters can be read only while a rule uses them. */
int read_counters(struct command *command)
{
    struct counters *counters = find_own_object(command, COUNTERS, input(command, UVERBS_ATTR_READ_COUNTERS_HANDLE));
    const struct ib_uverbs_attr *values = find_attribute(command->ioctl, UVERBS_ATTR_READ_COUNTERS_BUFF);
    if (!counters || !counters->object.dependents || !values ||
        input(command, UVERBS_ATTR_READ_COUNTERS_FLAGS) & ~IBV_READ_COUNTERS_ATTR_PREFER_CACHED)
        return EINVAL;
    return driver_read_counters(counters, POINTER(values->data), values->len / sizeof(uint64_t));
}

int destroy_counters(struct command *command)
{
    return destroy_object(find_own_object(command, COUNTERS, input(command, UVERBS_ATTR_DESTROY_COUNTERS_HANDLE)));
}
