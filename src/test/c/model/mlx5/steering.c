/* Passes an arriving frame through the flow tables, and into the queues that they choose. */
#include "ethernet.h"

enum { VLAN_STRIPPED = 1, MAC_BYTES = 2 * ETH_ALEN };

static bool matches(const struct driver_flow *rule, const struct frame *frame)
{
    const uint8_t *fields = (const void *)&frame->fields, *mask = (const void *)&rule->mask;
    for (size_t index = 0; index < sizeof rule->mask; index++)
        if ((fields[index] & mask[index]) != ((const uint8_t *)&rule->value)[index])
            return false;
    return true;
}

/* A frame that finds no receive is dropped, and nobody is told. */
static void deliver(struct qp *qp, struct frame *frame, uint32_t tag)
{
    if (qp->table)
        qp = choose_work_queue(qp, frame);
    if (!can_receive(qp) || !has_receive(qp))
        return;
    uint8_t version = frame->fields.ip_version;
    uint8_t network = version == 4 ? MLX5_CQE_L3_HDR_TYPE_IPV4 : version == 6 ? MLX5_CQE_L3_HDR_TYPE_IPV6 : 0;
    bool strips = qp->strips_vlan && frame->fields.has_vlan;
    uint32_t rest = MAC_BYTES + (strips ? VLAN_BYTES : 0);
    struct buffers bytes;
    set_buffer(&bytes, frame->bytes, MAC_BYTES);
    add_buffer(&bytes, frame->bytes + rest, frame->length - rest);

    struct completion completion = {.has_flow_tag = true};
    completion.entry.op_own = MLX5_CQE_RESP_SEND << 4;
    completion.entry.byte_cnt = htobe32(bytes.length);
    completion.entry.hds_ip_ext = verify_checksums(frame);
    completion.entry.l4_hdr_type_etc = network << 2 | (strips ? VLAN_STRIPPED : 0);
    completion.entry.vlan_info = strips ? frame->fields.vlan_tag : 0;
    completion.entry.sop_drop_qpn = htobe32(tag);
    receive_frame(qp, &completion, &bytes);
}

/* Of the rules that match, the oldest in the first table from `table` on. Objects are listed newest first. */
static const struct driver_flow *first_match(const struct frame *frame, unsigned table)
{
    const struct driver_flow *first = NULL;
    FOR_EACH(const struct flow, flow, FLOW) {
        const struct driver_flow *rule = flow->driver;
        if (rule->type != IBV_FLOW_ATTR_SNIFFER && rule->table >= table && (!first || rule->table <= first->table) &&
            matches(rule, frame))
            first = rule;
    }
    return first;
}

/* Rules with the same match are one entry of their table. Both kinds of default share the one for multicast. */
static bool share_entry(const struct driver_flow *rule, const struct driver_flow *first, const struct frame *frame)
{
    return rule->table == first->table &&
           (rule->type == IBV_FLOW_ATTR_NORMAL ? have_same_match(rule, first) : matches(rule, frame));
}

/* An entry lists a queue pair once, however many of its rules name it. */
static bool is_repeat(const struct flow *flow, const struct driver_flow *first, const struct frame *frame)
{
    for (const struct flow *other = (void *)first_object(FLOW); other != flow;
         other = (void *)LIST_NEXT(&other->object, link))
        if (other->qp == flow->qp && share_entry(other->driver, first, frame))
            return true;
    return false;
}

static void steer(struct frame *frame)
{
    for (const struct driver_flow *first = first_match(frame, 0); first;
         first = first->traps ? NULL : first_match(frame, first->table + 1)) {
        FOR_EACH(const struct flow, flow, FLOW) {
            if (!share_entry(flow->driver, first, frame))
                continue;
            if (flow->driver->counters) {
                flow->driver->counters->values[IBV_COUNTER_PACKETS]++;
                flow->driver->counters->values[IBV_COUNTER_BYTES] += frame->length;
            }
            if (!first->drops && !is_repeat(flow, first, frame))
                deliver(flow->qp, frame, first->tag);
        }
    }
}

static void sniff(struct frame *frame)
{
    FOR_EACH(const struct flow, flow, FLOW)
        if (flow->driver->type == IBV_FLOW_ATTR_SNIFFER)
            deliver(flow->qp, frame, 0);
}

/* A sniffer sees the frame as it leaves, and again as it arrives with the port's padding. The bytes there are zero. */
void transmit(struct frame *frame)
{
    sniff(frame);
    frame->length = MAX(frame->length, ETH_ZLEN);
    parse_frame(frame);
    sniff(frame);
    steer(frame);
}
