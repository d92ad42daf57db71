/* The driver's side of a flow rule: turns its layers into one value and one mask, and chooses its table. */
#include "ethernet.h"

enum {
    PRIORITIES = 16,
    MULTICAST_TABLE = 2 * PRIORITIES,
    DEFAULT_TABLE,
    SNIFFER_TABLE,
    MAX_POINTS = 256,
};

/* Where each count goes in what the user reads. The first rule to use the counters gives it, and the last takes it. */
struct driver_counters {
    uint32_t count;
    struct mlx5_ib_flow_counters_desc points[];
};

/* The filters of the layers. A shorter one, as IBV_FLOW_SPEC_IPV4 gives, is padded with zeros. */
union filter {
    struct ib_uverbs_flow_eth_filter ethernet;
    struct ib_uverbs_flow_ipv4_filter ipv4;
    struct ib_uverbs_flow_ipv6_filter ipv6;
    struct ib_uverbs_flow_tcp_udp_filter ports;
};

static int set_protocol(struct driver_flow *rule, uint8_t value, uint8_t mask)
{
    if (!mask)
        return 0;
    if (rule->mask.protocol && (rule->mask.protocol != mask || rule->value.protocol != value))
        return EINVAL;
    rule->value.protocol = value;
    rule->mask.protocol = mask;
    return 0;
}

#define TAKE(field, member)                                          \
    (memcpy(&rule->value.field, &value.member, sizeof value.member), \
     memcpy(&rule->mask.field, &mask.member, sizeof mask.member))

static int add_filter(struct driver_flow *rule, const struct ib_uverbs_flow_spec_hdr *layer)
{
    union filter value, mask;
    size_t size = (layer->size - sizeof *layer) / 2;
    if (size > sizeof value)
        return EINVAL;
    memcpy(memset(&value, 0, sizeof value), layer + 1, size);
    memcpy(memset(&mask, 0, sizeof mask), (const uint8_t *)(layer + 1) + size, size);
    switch (layer->type) {
    case IBV_FLOW_SPEC_ETH:
        TAKE(destination_mac, ethernet.dst_mac);
        TAKE(source_mac, ethernet.src_mac);
        TAKE(ether_type, ethernet.ether_type);
        if (mask.ethernet.vlan_tag) {
            TAKE(vlan_tag, ethernet.vlan_tag);
            rule->value.has_vlan = rule->mask.has_vlan = true;
        }
        return 0;
    case IBV_FLOW_SPEC_IPV4: /* libibverbs gives IBV_FLOW_SPEC_IPV4_EXT this type too. */
        rule->value.ip_version = 4;
        rule->mask.ip_version = 0xf;
        TAKE(source_ip, ipv4.src_ip);
        TAKE(destination_ip, ipv4.dst_ip);
        TAKE(traffic_class, ipv4.tos);
        return mask.ipv4.ttl || mask.ipv4.flags ? EOPNOTSUPP : set_protocol(rule, value.ipv4.proto, mask.ipv4.proto);
    case IBV_FLOW_SPEC_IPV6:
        rule->value.ip_version = 6;
        rule->mask.ip_version = 0xf;
        TAKE(source_ip, ipv6.src_ip);
        TAKE(destination_ip, ipv6.dst_ip);
        TAKE(traffic_class, ipv6.traffic_class);
        TAKE(flow_label, ipv6.flow_label);
        if (be32toh(value.ipv6.flow_label | mask.ipv6.flow_label) >> 20)
            return EINVAL;
        return mask.ipv6.hop_limit ? EOPNOTSUPP : set_protocol(rule, value.ipv6.next_hdr, mask.ipv6.next_hdr);
    case IBV_FLOW_SPEC_TCP:
    case IBV_FLOW_SPEC_UDP:
        TAKE(source_port, ports.src_port);
        TAKE(destination_port, ports.dst_port);
        return set_protocol(rule, layer->type == IBV_FLOW_SPEC_TCP ? IPPROTO_TCP : IPPROTO_UDP, 0xff);
    default:
        return EOPNOTSUPP;
    }
}

static int add_layer(struct driver_flow *rule, const struct ib_uverbs_flow_spec_hdr *layer, struct context *context)
{
    switch (layer->type) {
    case IBV_FLOW_SPEC_ACTION_TAG:
        rule->has_tag = true;
        rule->tag = ((const struct ib_uverbs_flow_spec_action_tag *)layer)->tag_id;
        return rule->tag > NUMBER_MASK ? EINVAL : 0;
    case IBV_FLOW_SPEC_ACTION_DROP:
        rule->drops = rule->traps = true;
        return 0;
    case IBV_FLOW_SPEC_ACTION_COUNT:
        if (rule->counters)
            return EINVAL;
        rule->counters = find_object(COUNTERS, ((const struct ib_uverbs_flow_spec_action_count *)layer)->handle);
        return rule->counters && rule->counters->object.context == context ? 0 : EINVAL;
    default:
        return add_filter(rule, layer);
    }
}

/* A value must have no bit outside its mask, and an Ethernet type must agree with the IP layer. */
static bool is_consistent(const struct driver_flow *rule)
{
    for (size_t index = 0; index < sizeof rule->mask; index++)
        if (((const uint8_t *)&rule->value)[index] & ~((const uint8_t *)&rule->mask)[index])
            return false;
    uint16_t type = rule->value.ip_version == 4 ? ETH_P_IP : ETH_P_IPV6;
    return !rule->mask.ether_type || !rule->mask.ip_version ||
           (rule->mask.ether_type == 0xffff && rule->value.ether_type == htobe16(type));
}

/* The driver looks only at the first layer for this. */
static bool is_for_multicast(const struct driver_flow *rule, const struct ib_uverbs_flow_attr *in)
{
    uint32_t first = in->num_of_specs ? in->flow_specs[0].type : 0;
    if (first == IBV_FLOW_SPEC_ETH)
        return rule->value.destination_mac[0] & 1;
    return first == IBV_FLOW_SPEC_IPV4 && rule->value.destination_ip[0] >> 4 == 0xe;
}

bool have_same_match(const struct driver_flow *one, const struct driver_flow *other)
{
    return memcmp(&one->value, &other->value, sizeof one->value) == 0 &&
           memcmp(&one->mask, &other->mask, sizeof one->mask) == 0;
}

static bool conflicts(const struct driver_flow *rule)
{
    FOR_EACH(const struct flow, flow, FLOW) {
        const struct driver_flow *other = flow->driver;
        if (other && other->table == rule->table && have_same_match(rule, other) &&
            (other->drops != rule->drops || (rule->has_tag && other->tag != rule->tag)))
            return true;
    }
    return false;
}

static int parse_normal(struct driver_flow *rule, const struct ib_uverbs_flow_attr *in, struct context *context)
{
    const struct ib_uverbs_flow_spec_hdr *layer = in->flow_specs;
    for (unsigned index = 0; index < in->num_of_specs; index++) {
        int error = add_layer(rule, layer, context);
        if (error)
            return error;
        layer = (const void *)((const uint8_t *)layer + layer->size);
    }
    /* A rule for multicast comes after every priority, unless it lets frames pass on. */
    bool passes = in->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
    rule->table = !passes && is_for_multicast(rule, in) ? MULTICAST_TABLE : 2u * in->priority + !passes;
    return !is_consistent(rule) ? EINVAL : conflicts(rule) ? EEXIST : 0;
}

static int describe_counters(struct counters *counters, const struct mlx5_ib_create_flow *in)
{
    if (in->ncounters_data == 0)
        return counters->driver ? 0 : EINVAL;
    uint32_t count = in->data[0].ncounters;
    const struct mlx5_ib_flow_counters_desc *points = in->data[0].counters_data;
    if (counters->driver || count > MAX_POINTS)
        return EINVAL;
    for (uint32_t index = 0; index < count; index++)
        if (points[index].description > IBV_COUNTER_BYTES)
            return EINVAL;
    counters->driver = allocate(sizeof *counters->driver + count * sizeof *points);
    counters->driver->count = count;
    memcpy(counters->driver->points, points, count * sizeof *points);
    return 0;
}

/* A default or a sniffer ignores its layers. */
int driver_create_flow(struct flow *flow, const struct ib_uverbs_flow_attr *in, struct driver_data *data)
{
    if (flow->qp->type != IBV_QPT_RAW_PACKET || in->flags & IBV_FLOW_ATTR_FLAGS_EGRESS)
        return EOPNOTSUPP;
    if (in->priority >= PRIORITIES)
        return ENOMEM;
    if (in->flags & ~IBV_FLOW_ATTR_FLAGS_DONT_TRAP || in->type > IBV_FLOW_ATTR_SNIFFER)
        return EINVAL;
    struct driver_flow rule = {
        .type = in->type,
        .table = in->type == IBV_FLOW_ATTR_SNIFFER ? SNIFFER_TABLE : DEFAULT_TABLE,
        .traps = !(in->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP),
    };
    rule.value.destination_mac[0] = rule.mask.destination_mac[0] = in->type == IBV_FLOW_ATTR_MC_DEFAULT;
    int error = in->type == IBV_FLOW_ATTR_NORMAL ? parse_normal(&rule, in, flow->object.context) : 0;
    if (!error && rule.counters)
        error = describe_counters(rule.counters, (void *)data->in);
    if (error)
        return error;
    hold(&flow->object, rule.counters);
    flow->driver = memcpy(allocate(sizeof rule), &rule, sizeof rule);
    return 0;
}

void release_flow(struct flow *flow)
{
    struct counters *counters = flow->driver->counters;
    if (counters && counters->object.dependents == 1) {
        free(counters->driver);
        counters->driver = NULL;
    }
    free(flow->driver);
}

int driver_read_counters(const struct counters *counters, uint64_t *values, size_t count)
{
    const struct driver_counters *own = counters->driver;
    for (uint32_t index = 0; index < own->count; index++)
        if (own->points[index].index >= count)
            return EINVAL;
    memset(values, 0, count * sizeof *values);
    for (uint32_t index = 0; index < own->count; index++)
        values[own->points[index].index] += counters->values[own->points[index].description];
    return 0;
}
