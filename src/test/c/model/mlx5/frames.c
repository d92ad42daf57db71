/* The card's parser, and its checksums. It knows one VLAN tag, and no IPv6 extension headers. */
#include "ethernet.h"
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stddef.h>

/* Each returns where the next header starts, or 0 if the frame does not have it. */
static uint32_t parse_ipv4(struct frame *frame)
{
    struct iphdr ip;
    if (frame->network + sizeof ip > frame->length)
        return 0;
    memcpy(&ip, frame->bytes + frame->network, sizeof ip);
    if (ip.version != 4 || ip.ihl * 4 < sizeof ip || frame->network + ip.ihl * 4 > frame->length)
        return 0;
    frame->fields.ip_version = 4;
    frame->fields.protocol = ip.protocol;
    frame->fields.traffic_class = ip.tos;
    memcpy(frame->fields.source_ip, &ip.saddr, sizeof ip.saddr);
    memcpy(frame->fields.destination_ip, &ip.daddr, sizeof ip.daddr);
    frame->end = frame->network + be16toh(ip.tot_len);
    return be16toh(ip.frag_off) & (IP_MF | IP_OFFMASK) ? 0 : frame->network + ip.ihl * 4;
}

static uint32_t parse_ipv6(struct frame *frame)
{
    struct ip6_hdr ip;
    if (frame->network + sizeof ip > frame->length || frame->bytes[frame->network] >> 4 != 6)
        return 0;
    memcpy(&ip, frame->bytes + frame->network, sizeof ip);
    frame->fields.ip_version = 6;
    frame->fields.protocol = ip.ip6_nxt;
    frame->fields.traffic_class = be32toh(ip.ip6_flow) >> 20;
    frame->fields.flow_label = ip.ip6_flow & htobe32(0xfffff);
    memcpy(frame->fields.source_ip, &ip.ip6_src, sizeof ip.ip6_src);
    memcpy(frame->fields.destination_ip, &ip.ip6_dst, sizeof ip.ip6_dst);
    frame->end = frame->network + sizeof ip + be16toh(ip.ip6_plen);
    return frame->network + sizeof ip;
}

static size_t transport_bytes(uint8_t protocol)
{
    return protocol == IPPROTO_TCP ? sizeof(struct tcphdr) : protocol == IPPROTO_UDP ? sizeof(struct udphdr) : 0;
}

void parse_frame(struct frame *frame)
{
    struct fields *fields = &frame->fields;
    *fields = (struct fields){0};
    memcpy(fields, frame->bytes, ETH_HLEN);
    frame->network = ETH_HLEN;
    if (fields->ether_type == htobe16(ETH_P_8021Q)) {
        fields->has_vlan = true;
        memcpy(&fields->vlan_tag, frame->bytes + ETH_HLEN, sizeof fields->vlan_tag);
        memcpy(&fields->ether_type, frame->bytes + ETH_HLEN + sizeof fields->vlan_tag, sizeof fields->ether_type);
        frame->network += VLAN_BYTES;
    }
    uint16_t type = be16toh(fields->ether_type);
    uint32_t next = type == ETH_P_IP ? parse_ipv4(frame) : type == ETH_P_IPV6 ? parse_ipv6(frame) : 0;
    size_t needed = transport_bytes(fields->protocol);
    frame->transport = next && needed && next + needed <= frame->length ? next : 0;
    if (frame->transport) {
        memcpy(&fields->source_port, frame->bytes + next, sizeof(__be16));
        memcpy(&fields->destination_port, frame->bytes + next + sizeof(__be16), sizeof(__be16));
    }
}

static uint32_t add_words(uint32_t sum, const uint8_t *bytes, size_t length)
{
    for (size_t index = 0; index < length; index++)
        sum += index % 2 ? bytes[index] : bytes[index] << 8;
    return sum;
}

static uint16_t complement(uint32_t sum)
{
    sum = (sum & 0xffff) + (sum >> 16);
    return ~(sum + (sum >> 16));
}

/* This and the next are 0 for a header whose checksum is right. */
static uint16_t network_checksum(const struct frame *frame)
{
    const uint8_t *header = frame->bytes + frame->network;
    return complement(add_words(0, header, (*header & 0xf) * 4));
}

static uint16_t transport_checksum(const struct frame *frame)
{
    const struct fields *fields = &frame->fields;
    uint32_t length = frame->end - frame->transport, sum = fields->protocol + length;
    sum = add_words(sum, fields->source_ip, sizeof fields->source_ip);
    sum = add_words(sum, fields->destination_ip, sizeof fields->destination_ip);
    return complement(add_words(sum, frame->bytes + frame->transport, length));
}

static bool has_whole_payload(const struct frame *frame)
{
    return frame->transport && frame->transport + transport_bytes(frame->fields.protocol) <= frame->end &&
           frame->end <= frame->length;
}

static size_t transport_checksum_offset(const struct frame *frame)
{
    bool is_tcp = frame->fields.protocol == IPPROTO_TCP;
    return frame->transport + (is_tcp ? offsetof(struct tcphdr, check) : offsetof(struct udphdr, check));
}

static void put_word(struct frame *frame, size_t offset, uint16_t word)
{
    frame->bytes[offset] = word >> 8;
    frame->bytes[offset + 1] = word;
}

/* `which` has MLX5_ETH_WQE_*_CSUM. */
void set_checksums(struct frame *frame, uint8_t which)
{
    if (which & MLX5_ETH_WQE_L3_CSUM && frame->fields.ip_version == 4) {
        size_t offset = frame->network + offsetof(struct iphdr, check);
        put_word(frame, offset, 0);
        put_word(frame, offset, network_checksum(frame));
    }
    if (which & MLX5_ETH_WQE_L4_CSUM && has_whole_payload(frame)) {
        put_word(frame, transport_checksum_offset(frame), 0);
        uint16_t sum = transport_checksum(frame);
        put_word(frame, transport_checksum_offset(frame), !sum && frame->fields.protocol == IPPROTO_UDP ? 0xffff : sum);
    }
}

/* Returns MLX5_CQE_*_OK. UDP over IPv4 may go without a checksum. */
uint8_t verify_checksums(const struct frame *frame)
{
    const struct fields *fields = &frame->fields;
    uint8_t result = MLX5_CQE_L2_OK;
    if (fields->ip_version == 6 || (fields->ip_version == 4 && network_checksum(frame) == 0))
        result |= MLX5_CQE_L3_OK;
    if (has_whole_payload(frame)) {
        const uint8_t *sum = frame->bytes + transport_checksum_offset(frame);
        bool is_omitted = fields->ip_version == 4 && fields->protocol == IPPROTO_UDP && !sum[0] && !sum[1];
        if (is_omitted || transport_checksum(frame) == 0)
            result |= MLX5_CQE_L4_OK;
    }
    return result;
}
