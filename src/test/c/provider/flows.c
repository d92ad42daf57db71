/* Flow rules and their counters. */
#include "provider.h"

/* Padding is left out, since C does not say what it holds. */
static const char *describe_spec(const struct ibv_flow_spec *spec)
{
#define FILTERS(layer, last) \
    text("%s/%s", hex(&spec->layer.val, last), hex(&spec->layer.mask, last))
    switch (spec->hdr.type) {
    case IBV_FLOW_SPEC_ETH:
        return FILTERS(eth, sizeof spec->eth.val);
    case IBV_FLOW_SPEC_IPV4:
        return FILTERS(ipv4, sizeof spec->ipv4.val);
    case IBV_FLOW_SPEC_IPV6:
        return FILTERS(ipv6, offsetof(struct ibv_flow_ipv6_filter, hop_limit) + 1);
    case IBV_FLOW_SPEC_TCP:
    case IBV_FLOW_SPEC_UDP:
        return FILTERS(tcp_udp, sizeof spec->tcp_udp.val);
    case IBV_FLOW_SPEC_ACTION_TAG:
        return text("%#x", spec->flow_tag.tag_id);
    case IBV_FLOW_SPEC_ACTION_COUNT:
        return name(spec->flow_count.counters);
    default:
        return "";
    }
}

static struct ibv_flow *create_flow(struct ibv_qp *qp, struct ibv_flow_attr *rule)
{
    const char *specs = "", *next = (const char *) (rule + 1);
    for (int i = 0; i < rule->num_of_specs; i++) {
        struct ibv_flow_spec spec = {0};
        memcpy(&spec, next, sizeof spec.hdr);
        memcpy(&spec, next, spec.hdr.size);
        specs = text("%s(%#x %u %s)", specs, spec.hdr.type, spec.hdr.size, describe_spec(&spec));
        next += spec.hdr.size;
    }
    record("create_flow %s mask=%#x type=%d size=%u priority=%u port=%u flags=%#x specs=[%s]", name(qp), rule->comp_mask,
           rule->type, rule->size, rule->priority, rule->port, rule->flags, specs);
    if ((errno = setting("flow_errno", 0)))
        return NULL;
    struct ibv_flow *flow = create("flow", sizeof *flow);
    flow->context = qp->context;
    return flow;
}

static int destroy_flow(struct ibv_flow *flow)
{
    record("destroy_flow %s", name(flow));
    return 0;
}

static struct ibv_counters *create_counters(struct ibv_context *context, struct ibv_counters_init_attr *wanted)
{
    record("create_counters %s mask=%#x", name(context), wanted->comp_mask);
    struct ibv_counters *counters = create("counters", sizeof *counters);
    counters->context = context;
    return counters;
}

static int attach_point(struct ibv_counters *counters, struct ibv_counter_attach_attr *point, struct ibv_flow *flow)
{
    record("attach_counters_point_flow %s of=%d index=%u mask=%#x flow=%s", name(counters), point->counter_desc,
           point->index, point->comp_mask, name(flow));
    return 0;
}

static int read_counters(struct ibv_counters *counters, uint64_t *values, uint32_t count, uint32_t flags)
{
    record("read_counters %s count=%u flags=%#x", name(counters), count, flags);
    for (uint32_t i = 0; i < count; i++)
        values[i] = 0x500000000 + i;
    return 0;
}

static int destroy_counters(struct ibv_counters *counters)
{
    record("destroy_counters %s", name(counters));
    return 0;
}

void fill_flow_slots(struct verbs_context *table)
{
    table->ibv_create_flow = create_flow;
    table->ibv_destroy_flow = destroy_flow;
    table->create_counters = create_counters;
    table->attach_counters_point_flow = attach_point;
    table->read_counters = read_counters;
    table->destroy_counters = destroy_counters;
}
