/* UD: addressing, and the header that precedes a datagram in its receive. */
#include "mlx5.h"
#include <netinet/ip.h>

#define USE_OWN_QKEY 0x80000000u

enum {
    MULTICAST_QP = 0xffffff,
    NEXT_IS_TRANSPORT = 0x1b,
    TRANSPORT_BYTES = 24, /* The two transport headers, and the checksum. */
    UDP_BYTES = 8,
};

static struct ib_uverbs_qp_dest decode_path(const struct mlx5_wqe_av *address)
{
    uint32_t route = be32toh(address->grh_gid_fl);
    struct ib_uverbs_qp_dest path = {
        .dlid = be16toh(address->rlid),
        .is_global = is_ethernet() || route >> 30 & 1,
        .sgid_index = route >> 20,
        .flow_label = route & 0xfffff,
        .traffic_class = address->tclass,
        .hop_limit = address->hop_limit,
    };
    memcpy(path.dgid, address->rgid, sizeof path.dgid);
    return path;
}

static uint16_t checksum(const struct iphdr *header)
{
    uint16_t words[sizeof *header / 2];
    memcpy(words, header, sizeof words);
    uint32_t sum = 0;
    for (unsigned index = 0; index < COUNT(words); index++)
        sum += words[index];
    sum = (sum & 0xffff) + (sum >> 16);
    return ~(sum + (sum >> 16));
}

/* RoCE v2 over IPv4 puts its shorter header at the end of the room for a GRH. */
static struct ibv_grh ipv4_header(const struct ib_uverbs_qp_dest *path, const union ibv_gid *source, uint16_t payload)
{
    struct iphdr ip = {
        .version = IPVERSION,
        .ihl = sizeof ip / 4,
        .tos = path->traffic_class,
        .tot_len = htobe16(sizeof ip + payload),
        .frag_off = htobe16(IP_DF),
        .ttl = path->hop_limit,
        .protocol = IPPROTO_UDP,
    };
    memcpy(&ip.saddr, source->raw + 12, sizeof ip.saddr);
    memcpy(&ip.daddr, path->dgid + 12, sizeof ip.daddr);
    ip.check = checksum(&ip);
    struct ibv_grh header = {0};
    memcpy((uint8_t *)&header + sizeof header - sizeof ip, &ip, sizeof ip);
    return header;
}

static struct ibv_grh make_header(const struct ib_uverbs_qp_dest *path, uint64_t length)
{
    const struct gid_entry *source = &driver_device()->gids[path->sgid_index];
    bool over_udp = source->type == IBV_GID_TYPE_ROCE_V2;
    uint16_t payload = (over_udp ? UDP_BYTES : 0) + TRANSPORT_BYTES + roundup(length, 4);
    if (over_udp && is_ipv4(source->gid.raw))
        return ipv4_header(path, &source->gid, payload);
    struct ibv_grh header = {
        .version_tclass_flow = htobe32(6 << 28 | path->traffic_class << 20 | path->flow_label),
        .paylen = htobe16(payload),
        .next_hdr = over_udp ? IPPROTO_UDP : NEXT_IS_TRANSPORT,
        .hop_limit = path->hop_limit,
        .sgid = source->gid,
    };
    memcpy(header.dgid.raw, path->dgid, sizeof header.dgid);
    return header;
}

/* A datagram that the queue pair cannot take is dropped, and nobody is told. */
static void offer(struct qp *receiver, const struct request *request, const struct ibv_grh *header)
{
    uint32_t qkey = be32toh(request->address->key.qkey.qkey);
    if (qkey & USE_OWN_QKEY)
        qkey = request->qp->attributes.qkey;
    if (receiver && receiver->type == IBV_QPT_UD && can_receive(receiver) && receiver->attributes.qkey == qkey &&
        receiver->attributes.pkey_index == 0 && request->qp->attributes.pkey_index == 0 && has_receive(receiver))
        receive(receiver, request, header);
}

int send_datagram(const struct request *request)
{
    const struct device *device = driver_device();
    if (request->local.length > mtu_bytes(device->port.active_mtu))
        return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
    struct ib_uverbs_qp_dest path = decode_path(request->address);
    if (path.is_global && path.sgid_index >= device->gid_count)
        return SUCCESS; /* It has no source address, and is lost. */
    struct ibv_grh header = make_header(&path, request->local.length);

    uint32_t number = be32toh(request->address->dqp_dct) & NUMBER_MASK;
    if (number == MULTICAST_QP && path.is_global) {
        FOR_EACH(struct qp, member, QP)
            if (is_attached(member, path.dgid))
                offer(member, request, &header);
    } else if (reaches_port(&path)) {
        offer(find_object(QP, number), request, path.is_global ? &header : NULL);
    }
    return SUCCESS;
}
