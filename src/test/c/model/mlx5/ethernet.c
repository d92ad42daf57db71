/* Turns a raw queue pair's request into frames: one, or with TSO one for each TCP segment. */
#include "ethernet.h"
#include <netinet/tcp.h>

enum { TCP_FLAGS_OFFSET = 13, TCP_CWR = 0x80 };

static void gather(uint8_t *to, const struct buffers *from)
{
    struct buffers target;
    set_buffer(&target, to, from->length);
    copy_buffers(&target, 0, from);
}

static void finish(struct frame *frame, const struct request *request)
{
    parse_frame(frame);
    set_checksums(frame, request->ethernet->cs_flags);
    transmit(frame);
}

/* Makes the headers those of segment number `index`, which starts at `offset` in the payload. */
static void number_segment(struct frame *frame, unsigned index, uint32_t offset, bool is_last)
{
    uint8_t *network = frame->bytes + frame->network, *transport = frame->bytes + frame->transport;
    if (frame->fields.ip_version == 4) {
        struct iphdr ip;
        memcpy(&ip, network, sizeof ip);
        ip.tot_len = htobe16(frame->length - frame->network);
        ip.id = htobe16(be16toh(ip.id) + index);
        memcpy(network, &ip, sizeof ip);
    } else {
        struct ip6_hdr ip;
        memcpy(&ip, network, sizeof ip);
        ip.ip6_plen = htobe16(frame->length - frame->transport);
        memcpy(network, &ip, sizeof ip);
    }
    struct tcphdr tcp;
    memcpy(&tcp, transport, sizeof tcp);
    tcp.seq = htobe32(be32toh(tcp.seq) + offset);
    memcpy(transport, &tcp, sizeof tcp);
    transport[TCP_FLAGS_OFFSET] &= ~((is_last ? 0 : TH_FIN | TH_PUSH) | (index == 0 ? 0 : TCP_CWR));
}

static int send_segments(const struct request *request)
{
    static uint8_t whole[MAX_SEND_BYTES + MAX_TSO_BYTES];
    struct frame headers = {.length = be16toh(request->ethernet->inline_hdr_sz)};
    uint64_t payload = request->local.length - headers.length, most = be16toh(request->ethernet->mss);
    if (payload > MAX_TSO_BYTES)
        return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
    gather(whole, &request->local);
    memcpy(headers.bytes, whole, headers.length);
    parse_frame(&headers);
    if (most == 0 || !headers.transport || headers.fields.protocol != IPPROTO_TCP)
        return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
    for (uint32_t offset = 0; offset == 0 || offset < payload; offset += most) {
        struct frame frame = headers;
        frame.length += MIN(most, payload - offset);
        if (frame.length > MAX_FRAME_BYTES)
            continue;
        memcpy(frame.bytes + headers.length, whole + headers.length + offset, frame.length - headers.length);
        number_segment(&frame, offset / most, offset, offset + most >= payload);
        finish(&frame, request);
    }
    return SUCCESS;
}

/* The port drops a frame that is too long for it, and the request still succeeds. */
int send_frames(const struct request *request)
{
    if (request->qp->object.context->driver->needs_inline_headers &&
        be16toh(request->ethernet->inline_hdr_sz) < INLINE_HEADER_BYTES)
        return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
    if (request->opcode == MLX5_OPCODE_TSO)
        return send_segments(request);
    if (request->local.length < ETH_HLEN)
        return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
    if (request->local.length <= MAX_FRAME_BYTES) {
        struct frame frame = {.length = request->local.length};
        gather(frame.bytes, &request->local);
        finish(&frame, request);
    }
    return SUCCESS;
}
