/* Checks raw queue pairs, flow rules, RSS and the offloads. It runs on the RoCE link. */
#include "fixture.h"
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

enum { SLOT = 2048, SLOTS = 8, IP = 14, TCP = 34, PAYLOAD = 54, NONE = -1 };

/* The key, addresses and ports of the first of Microsoft's RSS verification vectors, whose hashes the check has. */
static uint8_t rss_key[40] = {0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
                              0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
                              0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa};
static const uint8_t tcp_frame[60] = {
    2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 8, 0,
    0x45, 0, 0, 46, 0, 7, 0x40, 0, 64, 6, 0, 0, 66, 9, 149, 187, 161, 142, 100, 80,
    2794 >> 8, 2794 & 255, 1766 >> 8, 1766 & 255, 0, 0, 0, 100, 0, 0, 0, 0, 0x50, TH_ACK | TH_PUSH, 1, 0, 0, 0, 0, 0,
    'v', 'e', 'r', 'b', 's', '!',
};
/* UDP to port 53 over IPv6, in VLAN 5. */
static const uint8_t tagged_frame[70] = {
    0x33, 0x33, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 0x81, 0, 0, 5, 0x86, 0xdd,
    0x60, 0, 0, 0, 0, 12, 17, 1, 0xfe, 0x80, [41] = 2, 0xff, 2, [57] = 1, 0, 9, 0, 53, 0, 12, 0, 0, 1, 2, 3, 4,
};

static struct fixture fixture;
static struct ibv_qp *sender;

struct receiver {
    struct ibv_cq_ex *cq;
    struct ibv_qp *qp;
    struct ibv_wq *wq;
    struct ibv_mr *region;
};

struct arrival {
    int length;
    uint32_t tag, vlan;
    bool checksums_ok;
    const uint8_t *bytes;
};

static struct ibv_qp *create_raw(struct ibv_cq *cq, uint32_t flags)
{
    struct ibv_qp_init_attr_ex attributes = {
        .qp_type = IBV_QPT_RAW_PACKET, .send_cq = cq, .recv_cq = cq, .pd = fixture.pd,
        .cap = {.max_send_wr = 8, .max_recv_wr = SLOTS, .max_send_sge = 1, .max_recv_sge = 1},
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_MAX_TSO_HEADER,
        .create_flags = flags, .max_tso_header = 64,
    };
    struct ibv_qp *qp = ibv_create_qp_ex(fixture.context, &attributes);
    for (enum ibv_qp_state state = IBV_QPS_INIT; qp && state <= IBV_QPS_RTS; state++) {
        int mask = IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0);
        CHECK(ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = state, .port_num = 1}, mask) == 0);
    }
    return qp;
}

static void post_slot(const struct receiver *receiver, uint64_t slot)
{
    struct ibv_sge buffer = {(uintptr_t)receiver->region->addr + slot * SLOT, SLOT, receiver->region->lkey};
    struct ibv_recv_wr request = {.wr_id = slot, .sg_list = &buffer, .num_sge = 1}, *refused;
    CHECK((receiver->wq ? ibv_post_wq_recv(receiver->wq, &request, &refused)
                        : ibv_post_recv(receiver->qp, &request, &refused)) == 0);
}

static int move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
    return ibv_modify_wq(wq, &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state});
}

static struct receiver create_receiver(bool is_work_queue, uint32_t flags)
{
    struct ibv_cq_init_attr_ex completions = {
        .cqe = 2 * SLOTS,
        .wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_FLOW_TAG | IBV_WC_EX_WITH_CVLAN |
                    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
    };
    struct receiver receiver = {.cq = ibv_create_cq_ex(fixture.context, &completions)};
    struct ibv_cq *cq = ibv_cq_ex_to_cq(receiver.cq);
    CHECK(cq && (receiver.region = ibv_reg_mr(fixture.pd, malloc(SLOT * SLOTS), SLOT * SLOTS, IBV_ACCESS_LOCAL_WRITE)));
    if (is_work_queue) {
        struct ibv_wq_init_attr attributes = {.max_wr = SLOTS, .max_sge = 1, .pd = fixture.pd, .cq = cq};
        CHECK((receiver.wq = ibv_create_wq(fixture.context, &attributes)) && move_wq(receiver.wq, IBV_WQS_RDY) == 0);
    } else {
        CHECK(receiver.qp = create_raw(cq, flags));
    }
    for (int slot = 0; slot < SLOTS; slot++)
        post_slot(&receiver, slot);
    return receiver;
}

static struct arrival next(const struct receiver *receiver)
{
    struct ibv_cq_ex *cq = receiver->cq;
    if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}) != 0)
        return (struct arrival){.length = NONE};
    CHECK(cq->status == IBV_WC_SUCCESS && ibv_wc_read_completion_ts(cq) > 0);
    struct arrival arrival = {ibv_wc_read_byte_len(cq), ibv_wc_read_flow_tag(cq), ibv_wc_read_cvlan(cq),
                              ibv_wc_read_wc_flags(cq) & IBV_WC_IP_CSUM_OK,
                              (uint8_t *)receiver->region->addr + cq->wr_id * SLOT};
    post_slot(receiver, cq->wr_id);
    ibv_end_poll(cq);
    return arrival;
}

static void send_request(struct ibv_send_wr request, const void *bytes, uint32_t length)
{
    struct ibv_sge buffer = {(uintptr_t)memmove(fixture.memory, bytes, length), length, fixture.region->lkey};
    struct ibv_send_wr *refused;
    request.sg_list = &buffer;
    request.num_sge = 1;
    request.send_flags |= IBV_SEND_SIGNALED;
    CHECK(ibv_post_send(sender, &request, &refused) == 0 && next_status(fixture.cq) == IBV_WC_SUCCESS);
}

#define SEND(frame, flags) \
    send_request((struct ibv_send_wr){.opcode = IBV_WR_SEND, .send_flags = flags}, frame, sizeof frame)

/* `layers` are pointers to specs, ended by a null. */
static struct ibv_flow *add_rule(struct ibv_qp *qp, struct ibv_flow_attr head, const void *layers[])
{
    uint64_t whole[64];
    uint8_t *end = (uint8_t *)whole + sizeof head;
    for (; *layers; layers++, head.num_of_specs++) {
        uint16_t size = ((const struct ibv_flow_spec_action_drop *)*layers)->size;
        end = (uint8_t *)memcpy(end, *layers, size) + size;
    }
    head.port = 1;
    return ibv_create_flow(qp, memcpy(whole, &head, sizeof head));
}

#define HEAD(...) ((struct ibv_flow_attr){__VA_ARGS__})
#define RULE(qp, head, ...) add_rule(qp, head, (const void *[]){__VA_ARGS__, NULL})
#define LAYER(name, kind, ...) \
    (&(struct ibv_flow_spec_##name){.type = IBV_FLOW_SPEC_##kind, sizeof(struct ibv_flow_spec_##name), __VA_ARGS__})
#define TO_PORT(kind, port) LAYER(tcp_udp, kind, .val.dst_port = htons(port), .mask.dst_port = 0xffff)
#define FROM_NET(net) LAYER(ipv4, IPV4, .val.src_ip = inet_addr(net), .mask.src_ip = inet_addr("255.255.0.0"))
#define TAG(number) LAYER(action_tag, ACTION_TAG, .tag_id = number)

static void rules_steer_by_fields_and_priority(void)
{
    struct receiver a = create_receiver(false, 0), b = create_receiver(false, 0);
    CHECK(RULE(a.qp, HEAD(), FROM_NET("66.8.0.0")) && RULE(a.qp, HEAD(), TO_PORT(UDP, 1766)));
    SEND(tcp_frame, 0);
    CHECK(next(&a).length == NONE);
    CHECK(RULE(a.qp, HEAD(.priority = 2), FROM_NET("66.9.0.0"), TO_PORT(TCP, 1766), TAG(77)));
    SEND(tcp_frame, 0);
    struct arrival got = next(&a);
    CHECK(got.length == sizeof tcp_frame && got.tag == 77 && memcmp(got.bytes, tcp_frame, got.length) == 0);

    struct ibv_flow *earlier = RULE(b.qp, HEAD(.priority = 1), TO_PORT(TCP, 1766));
    SEND(tcp_frame, 0);
    CHECK(next(&a).length == NONE && next(&b).length == sizeof tcp_frame);
    CHECK(ibv_destroy_qp(b.qp) == EBUSY && ibv_destroy_flow(earlier) == 0);
    CHECK(RULE(b.qp, HEAD(.priority = 1, .flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP), TO_PORT(TCP, 1766)));
    SEND(tcp_frame, 0);
    CHECK(next(&a).tag == 77 && next(&b).length == sizeof tcp_frame);

    CHECK(!RULE(b.qp, HEAD(.priority = 2), FROM_NET("66.9.0.0"), TO_PORT(TCP, 1766), TAG(78)) && errno == EEXIST);
    CHECK(!RULE(b.qp, HEAD(), FROM_NET("66.9.0.1")) && errno == EINVAL);
    CHECK(!RULE(b.qp, HEAD(.priority = 16), TAG(1)) && errno == ENOMEM);
}

static void defaults_take_the_rest_and_a_sniffer_sees_both_ways(void)
{
    struct receiver all = create_receiver(false, 0), multicast = create_receiver(false, 0);
    struct receiver sniffer = create_receiver(false, 0);
    CHECK(RULE(all.qp, HEAD(.type = IBV_FLOW_ATTR_ALL_DEFAULT), NULL));
    CHECK(RULE(multicast.qp, HEAD(.type = IBV_FLOW_ATTR_MC_DEFAULT), NULL));
    CHECK(RULE(sniffer.qp, HEAD(.type = IBV_FLOW_ATTR_SNIFFER), NULL));
    send_request((struct ibv_send_wr){.opcode = IBV_WR_SEND}, tcp_frame, 20);
    CHECK(next(&all).length == 60 && next(&multicast).length == NONE);
    CHECK(next(&sniffer).length == 20 && next(&sniffer).length == 60 && next(&sniffer).length == NONE);
    SEND(tagged_frame, 0);
    CHECK(next(&all).length == sizeof tagged_frame && next(&multicast).length == sizeof tagged_frame);
}

static void a_drop_is_counted(void)
{
    struct receiver a = create_receiver(false, 0);
    struct ibv_counters *counters = ibv_create_counters(fixture.context, &(struct ibv_counters_init_attr){0});
    for (int index = 0; index < 2; index++) {
        struct ibv_counter_attach_attr point = {.counter_desc = index ? IBV_COUNTER_PACKETS : IBV_COUNTER_BYTES, index};
        CHECK(counters && ibv_attach_counters_point_flow(counters, &point, NULL) == 0);
    }
    uint64_t values[2];
    CHECK(ibv_read_counters(counters, values, 2, 0) == EINVAL && RULE(a.qp, HEAD(.priority = 1), TAG(1)));
    struct ibv_flow *drop = RULE(a.qp, HEAD(), TO_PORT(TCP, 1766), LAYER(action_drop, ACTION_DROP),
                                 LAYER(counter_action, ACTION_COUNT, .counters = counters));
    SEND(tcp_frame, 0);
    SEND(tcp_frame, 0);
    SEND(tagged_frame, 0);
    CHECK(next(&a).length == sizeof tagged_frame && next(&a).length == NONE);
    CHECK(ibv_read_counters(counters, values, 2, 0) == 0 && values[0] == 2 * sizeof tcp_frame && values[1] == 2);
    CHECK(ibv_destroy_counters(counters) == EBUSY && ibv_destroy_flow(drop) == 0);
    CHECK(ibv_destroy_counters(counters) == 0);
}

/* The expected checksums were computed apart from the model. */
static void checksums_are_written_and_verified_and_a_tag_is_stripped(void)
{
    struct receiver a = create_receiver(false, IBV_QP_CREATE_CVLAN_STRIPPING);
    CHECK(RULE(a.qp, HEAD(), TO_PORT(TCP, 1766)));
    SEND(tcp_frame, 0);
    CHECK(!next(&a).checksums_ok);
    SEND(tcp_frame, IBV_SEND_IP_CSUM);
    struct arrival got = next(&a);
    CHECK(got.checksums_ok && !memcmp(got.bytes + IP + 10, "\x5d\x20", 2));
    CHECK(!memcmp(got.bytes + TCP + 16, "\x63\x06", 2));

    CHECK(RULE(a.qp, HEAD(), LAYER(eth, ETH, .val.vlan_tag = htons(6), .mask.vlan_tag = htons(0xfff)), TAG(6)));
    CHECK(RULE(a.qp, HEAD(), LAYER(eth, ETH, .val.vlan_tag = htons(5), .mask.vlan_tag = htons(0xfff)),
               LAYER(ipv6, IPV6, .val.dst_ip = {0xff, 2}, .mask.dst_ip = {0xff, 0xff}), TO_PORT(UDP, 53), TAG(5)));
    SEND(tagged_frame, IBV_SEND_IP_CSUM);
    got = next(&a);
    CHECK(got.tag == 5 && got.vlan == 5 && got.length == sizeof tagged_frame - 4);
    CHECK(memcmp(got.bytes + 12, tagged_frame + 16, 48) == 0 && memcmp(got.bytes + 60, "\xfe\x0b", 2) == 0);
}

/* It goes round the send ring. Each request has two blocks, since libmlx5 spoils one whose header wraps. */
static void tso_cuts_numbered_segments(void)
{
    struct receiver a = create_receiver(false, 0);
    CHECK(RULE(a.qp, HEAD(), TO_PORT(TCP, 1766)));
    uint8_t payload[2500];
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = rand();
    for (int round = 0; round < 40; round++) {
        struct ibv_send_wr request = {.opcode = IBV_WR_TSO, .send_flags = IBV_SEND_IP_CSUM};
        request.tso = (__typeof__(request.tso)){(void *)tcp_frame, PAYLOAD, 1000};
        send_request(request, payload, sizeof payload);
        for (int index = 0; index < 3; index++) {
            struct arrival got = next(&a);
            int length = index < 2 ? 1000 : 500;
            CHECK(got.length == PAYLOAD + length && got.checksums_ok);
            struct iphdr ip;
            struct tcphdr tcp;
            memcpy(&ip, got.bytes + IP, sizeof ip);
            memcpy(&tcp, got.bytes + TCP, sizeof tcp);
            CHECK(ntohs(ip.tot_len) == 40 + length && ntohs(ip.id) == 7 + index);
            CHECK(ntohl(tcp.seq) == 100u + 1000 * index && tcp.psh == (index == 2));
            CHECK(memcmp(got.bytes + PAYLOAD, payload + 1000 * index, length) == 0);
        }
    }
}

/* Only the entry that the hash should choose leads to `chosen`. */
static void rss_follows_the_toeplitz_hash(uint64_t fields, uint32_t hash)
{
    enum { LOG_SIZE = 11 };
    struct receiver chosen = create_receiver(true, 0), other = create_receiver(true, 0);
    static struct ibv_wq *entries[1 << LOG_SIZE];
    for (uint32_t index = 0; index < 1 << LOG_SIZE; index++)
        entries[index] = index == hash % (1 << LOG_SIZE) ? chosen.wq : other.wq;
    struct ibv_rwq_ind_table_init_attr table = {.log_ind_tbl_size = LOG_SIZE, .ind_tbl = entries};
    struct ibv_qp_init_attr_ex attributes = {
        .qp_type = IBV_QPT_RAW_PACKET, .pd = fixture.pd,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
        .rwq_ind_tbl = ibv_create_rwq_ind_table(fixture.context, &table),
        .rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof rss_key, rss_key, fields},
    };
    CHECK(attributes.rwq_ind_tbl);
    struct ibv_qp *qp = ibv_create_qp_ex(fixture.context, &attributes);
    struct ibv_flow *flow = qp ? RULE(qp, HEAD(), TO_PORT(TCP, 1766)) : NULL;
    SEND(tcp_frame, 0);
    CHECK(flow && next(&chosen).length == sizeof tcp_frame && next(&other).length == NONE);

    CHECK(ibv_destroy_flow(flow) == 0 && ibv_destroy_rwq_ind_table(attributes.rwq_ind_tbl) == EBUSY);
    CHECK(ibv_destroy_qp(qp) == 0 && ibv_destroy_wq(chosen.wq) == EBUSY);
    CHECK(ibv_destroy_rwq_ind_table(attributes.rwq_ind_tbl) == 0 && move_wq(chosen.wq, IBV_WQS_ERR) == 0);
    CHECK(next_status(ibv_cq_ex_to_cq(chosen.cq)) == IBV_WC_WR_FLUSH_ERR && ibv_destroy_wq(chosen.wq) == 0);
}

static void rss_hashes_the_chosen_fields(void)
{
    uint64_t addresses = IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4;
    rss_follows_the_toeplitz_hash(addresses, 0x323e8fc2);
    rss_follows_the_toeplitz_hash(addresses | IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP, 0x51ccc178);
}

static void the_privilege_can_be_withheld(void)
{
    setenv("VERBS4J_MODEL_NO_NET_RAW", "1", true);
    CHECK(!create_raw(fixture.cq, 0) && errno == EPERM);
    CHECK(!RULE(sender, HEAD(), TAG(1)) && errno == EPERM);
}

/* Closing a context takes its rules, so each check starts with none. */
static void run(void (*check)(void))
{
    fixture = open_fixture();
    CHECK(sender = create_raw(fixture.cq, 0));
    check();
    CHECK(ibv_close_device(fixture.context) == 0);
}

int main(void)
{
    run(rules_steer_by_fields_and_priority);
    run(defaults_take_the_rest_and_a_sniffer_sees_both_ways);
    run(a_drop_is_counted);
    run(checksums_are_written_and_verified_and_a_tag_is_stripped);
    run(tso_cuts_numbered_segments);
    run(rss_hashes_the_chosen_fields);
    run(the_privilege_can_be_withheld);
    puts("passed");
    return 0;
}
