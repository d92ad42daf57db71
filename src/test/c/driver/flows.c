/* The scenarios of FlowCallsTest. */
#include "driver.h"
#include <string.h>

#define SPEC(kind, member) .member.type = IBV_FLOW_SPEC_##kind, .member.size = sizeof rule.member

static void steer(struct ibv_flow_attr *rule, size_t bytes, int specs, void (*meanwhile)(void))
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_RAW_PACKET, 0);
    rule->size = bytes;
    rule->num_of_specs = specs;
    rule->port = 1;
    struct ibv_flow *flow = ibv_create_flow(qp, rule);
    if (meanwhile)
        meanwhile();
    ibv_destroy_flow(flow);
    ibv_destroy_qp(qp);
}

void taggedUdpInAVlan(void)
{
    struct __attribute__((packed, aligned(8))) {
        struct ibv_flow_attr head;
        struct ibv_flow_spec_eth eth;
        struct ibv_flow_spec_ipv4 ip;
        struct ibv_flow_spec_tcp_udp udp;
        struct ibv_flow_spec_action_tag tag;
    } rule = {
        .head = {.priority = 3, .flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP},
        SPEC(ETH, eth), SPEC(IPV4, ip), SPEC(UDP, udp), SPEC(ACTION_TAG, tag),
        .eth.val = {{0x01, 0x00, 0x5E, 0x01, 0x02, 0x03}, {0x02, 0x11, 0x22}, htons(0x0800), htons(300)},
        .eth.mask = {{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}, {0xFF, 0xFF, 0xFF}, 0xFFFF, htons(0x0FFF)},
        .ip.val = {.src_ip = inet_addr("10.16.0.0"), .dst_ip = inet_addr("239.1.2.3")},
        .ip.mask = {.src_ip = inet_addr("255.240.0.0"), .dst_ip = 0xFFFFFFFF},
        .udp.val = {.dst_port = htons(50000), .src_port = htons(1234)},
        .udp.mask = {.dst_port = htons(0xFFF8), .src_port = 0xFFFF},
        .tag.tag_id = 0xABCDEF};
    steer((void *) &rule, offsetof(__typeof__(rule), tag) + sizeof rule.tag, 4, NULL);
}

static struct ibv_counters *counters;

static void read_both(void)
{
    uint64_t values[2];
    ibv_read_counters(counters, values, 2, 0);
    saw("packets", values[IBV_COUNTER_PACKETS]);
    saw("bytes", values[IBV_COUNTER_BYTES]);
    /* The reading that verbs4j keeps when a flow closes. */
    ibv_read_counters(counters, values, 2, 0);
}

void countedAndDroppedTcpOverIpv6(void)
{
    counters = ibv_create_counters(context, &(struct ibv_counters_init_attr){0});
    ibv_attach_counters_point_flow(counters, &(struct ibv_counter_attach_attr){IBV_COUNTER_PACKETS, 0, 0}, NULL);
    ibv_attach_counters_point_flow(counters, &(struct ibv_counter_attach_attr){IBV_COUNTER_BYTES, 1, 0}, NULL);
    struct __attribute__((packed, aligned(8))) {
        struct ibv_flow_attr head;
        struct ibv_flow_spec_ipv6 ip;
        struct ibv_flow_spec_tcp_udp tcp;
        struct ibv_flow_spec_action_drop drop;
        struct ibv_flow_spec_counter_action count;
    } rule = {
        SPEC(IPV6, ip), SPEC(TCP, tcp), SPEC(ACTION_DROP, drop), SPEC(ACTION_COUNT, count),
        .ip.val = {.src_ip = {0x20, 0x01, 0x0D, 0xB8}, .dst_ip = {0xFD, [15] = 1}},
        .ip.mask.src_ip = {0xFF, 0xFF, 0xFF, 0xFF, 0x80},
        .tcp.val.dst_port = htons(443), .tcp.mask.dst_port = 0xFFFF,
        .count.counters = counters};
    memset(rule.ip.mask.dst_ip, 0xFF, sizeof rule.ip.mask.dst_ip);
    steer((void *) &rule, offsetof(__typeof__(rule), count) + sizeof rule.count, 4, read_both);
    ibv_destroy_counters(counters);
}

void sniffer(void)
{
    struct ibv_flow_attr rule = {.type = IBV_FLOW_ATTR_SNIFFER};
    steer(&rule, sizeof rule, 0, NULL);
}
