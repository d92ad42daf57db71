/* The requester: reads requests from a send ring, in order, retries them, and completes them. */
#include "mlx5.h"

/* A request is a number of units, and takes up whole blocks of the ring. */
enum { UNIT_BYTES = 16, UNITS_MASK = 0x3f, BLOCK_BYTES = MLX5_SEND_WQE_BB, RETRY_FOR_EVER = 7 };

/* The card reads the record only now, so requests that no doorbell follows are never seen. */
void announce_sends(struct qp *qp)
{
    /* After a reset the record is stale until libmlx5 clears it, which it does before the next state. */
    if (qp->state != IBV_QPS_RESET && qp->driver->send_blocks)
        qp->driver->progress.blocks_announced = read_record(qp->driver->record + MLX5_SND_DBR);
    mark_busy(qp);
}

static size_t size_of(const struct mlx5_wqe_ctrl_seg *control)
{
    return (be32toh(control->qpn_ds) & UNITS_MASK) * UNIT_BYTES;
}

/* Copies the first request, which may wrap round the ring's end. Returns its number of blocks. */
static unsigned fetch(const struct driver_qp *qp, uint8_t *copy)
{
    unsigned blocks = 0;
    do {
        unsigned index = (qp->progress.blocks_done + blocks) % qp->send_blocks;
        memcpy(copy + blocks * BLOCK_BYTES, qp->send_ring + index * BLOCK_BYTES, BLOCK_BYTES);
    } while (++blocks * BLOCK_BYTES < size_of((void *)copy));
    return blocks;
}

static bool is_atomic(uint8_t opcode)
{
    return opcode == MLX5_OPCODE_ATOMIC_CS || opcode == MLX5_OPCODE_ATOMIC_FA;
}

static bool has_response(uint8_t opcode)
{
    return opcode == MLX5_OPCODE_RDMA_READ || is_atomic(opcode);
}

static bool is_write(uint8_t opcode)
{
    return opcode == MLX5_OPCODE_RDMA_WRITE || opcode == MLX5_OPCODE_RDMA_WRITE_IMM;
}

static bool transport_has(enum ibv_qp_type type, uint8_t opcode)
{
    if (type == IBV_QPT_RAW_PACKET)
        return opcode == MLX5_OPCODE_SEND || opcode == MLX5_OPCODE_TSO;
    if (opcode == MLX5_OPCODE_SEND || opcode == MLX5_OPCODE_SEND_IMM)
        return true;
    if (is_write(opcode) || opcode == MLX5_OPCODE_SEND_INVAL)
        return type != IBV_QPT_UD;
    return has_response(opcode) && type == IBV_QPT_RC;
}

/* Finds the segments that the opcode puts before the data, and returns where the data starts. */
static const uint8_t *decode_headers(struct request *request)
{
    const void *next = request->control + 1;
    if (request->qp->type == IBV_QPT_RAW_PACKET) { /* The frame starts inside its segment, which grows to hold it. */
        request->ethernet = next;
        uint16_t length = be16toh(request->ethernet->inline_hdr_sz);
        add_buffer(&request->local, (void *)request->ethernet->inline_hdr_start, length);
        size_t size = offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start) + length;
        return (const uint8_t *)next + roundup(size, UNIT_BYTES);
    }
    if (request->qp->type == IBV_QPT_UD) {
        request->address = next;
        next = request->address + 1;
    }
    if (is_write(request->opcode) || has_response(request->opcode)) {
        request->remote = next;
        next = request->remote + 1;
    }
    if (is_atomic(request->opcode)) {
        request->operands = next;
        next = request->operands + 1;
    }
    return next;
}

static int decode_data(struct request *request, const uint8_t *data, const uint8_t *end)
{
    const struct mlx5_wqe_inl_data_seg *in_line = (const void *)data;
    if (data < end && be32toh(in_line->byte_count) & MLX5_INLINE_SEG) {
        uint32_t length = be32toh(in_line->byte_count) & ~MLX5_INLINE_SEG;
        if (has_response(request->opcode) || sizeof *in_line + length > (size_t)(end - data))
            return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
        add_buffer(&request->local, (void *)(in_line + 1), length);
        return SUCCESS;
    }
    const struct qp *qp = request->qp;
    uint32_t access = has_response(request->opcode) ? IBV_ACCESS_LOCAL_WRITE : 0;
    if (!add_segments(&request->local, qp->object.pd, qp, (const void *)data, end, access, UINT64_MAX))
        return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
    if (request->local.length > driver_device()->port.max_msg_sz ||
        (request->operands && request->local.length != sizeof(uint64_t)))
        return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
    return SUCCESS;
}

static bool is_signalled(const struct request *request)
{
    return request->control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE;
}

static int execute(struct request *request, struct completion *completion)
{
    struct qp *qp = request->qp;
    const struct mlx5_wqe_ctrl_seg *control = request->control;
    uint16_t index = be32toh(control->opmod_idx_opcode) >> 8;
    if (size_of(control) == 0 || be32toh(control->qpn_ds) >> 8 != qp->object.handle ||
        index != qp->driver->progress.blocks_done)
        return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
    if (request->opcode == MLX5_OPCODE_NOP)
        return SUCCESS;
    if (request->opcode == MLX5_OPCODE_UMR)
        return change_window(request, size_of(control));

    const uint8_t *data = decode_headers(request);
    const uint8_t *end = (const uint8_t *)control + size_of(control);
    if (!transport_has(qp->type, request->opcode) || data > end)
        return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
    int outcome = decode_data(request, data, end);
    if (outcome != SUCCESS)
        return outcome;
    completion->entry.byte_cnt = htobe32(request->local.length);
    if (has_response(request->opcode) && qp->driver->scatters_responses && is_signalled(request))
        scatter_to_completion(qp->send_cq, completion, &request->local, request->local.length);
    if (request->ethernet)
        return send_frames(request);
    return qp->type == IBV_QPT_UD ? send_datagram(request) : send_connected(request);
}

/* InfiniBand's encoding: 0.01 ms for 1, then 0.02, 0.03, 0.04, 0.06, 0.08 and so on, and 655.36 ms for 0. */
static uint64_t rnr_nanoseconds(unsigned code)
{
    code = code % 32 ?: 32;
    return code == 1 ? 10000 : (code % 2 ? 15000ull : 10000ull) << code / 2;
}

/* How long all the retries would take on a card. */
static uint64_t patience(const struct qp *qp, int outcome)
{
    const struct ib_uverbs_modify_qp *own = &qp->attributes;
    if (outcome == NO_ANSWER)
        return own->timeout ? (4096ull << own->timeout % 32) * (own->retry_cnt + 1) : UINT64_MAX;
    const struct qp *peer = find_object(QP, own->dest_qp_num);
    return own->rnr_retry >= RETRY_FOR_EVER ? UINT64_MAX
                                            : own->rnr_retry * rnr_nanoseconds(peer->attributes.min_rnr_timer);
}

/* The model tries again at every step. Returns the outcome unchanged until the retries have run out. */
static int count_retry(struct qp *qp, int outcome)
{
    struct progress *progress = &qp->driver->progress;
    uint64_t now = monotonic_nanoseconds();
    if (progress->waiting_for != outcome) {
        progress->waiting_for = outcome;
        progress->waiting_since = now;
    }
    if (now - progress->waiting_since < patience(qp, outcome))
        return outcome;
    return outcome == NO_ANSWER ? MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR : MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR;
}

/* On the unreliable transports, a failed send leaves the receive queue running. */
static void fail_send_queue(struct qp *qp)
{
    if (qp->type == IBV_QPT_RC)
        fail_qp(qp);
    else if (qp->state == IBV_QPS_RTS)
        qp->state = IBV_QPS_SQE;
}

/* Returns false if the request has to be tried again. */
static bool run_first_request(struct qp *qp)
{
    struct progress *progress = &qp->driver->progress;
    _Alignas(BLOCK_BYTES) uint8_t copy[MAX_SEND_BYTES];
    unsigned blocks = fetch(qp->driver, copy);
    struct request request = {.qp = qp, .control = (void *)copy};
    request.opcode = be32toh(request.control->opmod_idx_opcode);

    struct completion completion = {.entry.op_own = MLX5_CQE_REQ << 4};
    int outcome = qp->state == IBV_QPS_RTS ? execute(&request, &completion) : MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
    if (outcome < SUCCESS)
        outcome = count_retry(qp, outcome);
    if (outcome < SUCCESS)
        return false;

    if (outcome != SUCCESS) {
        set_error(&completion, MLX5_CQE_REQ_ERR, outcome);
        fail_send_queue(qp);
    }
    if (outcome != SUCCESS || is_signalled(&request))
        complete(qp, qp->send_cq, &completion, request.opcode, progress->blocks_done, false);
    progress->blocks_done += MIN(blocks, (uint16_t)(progress->blocks_announced - progress->blocks_done));
    progress->waiting_for = SUCCESS;
    return true;
}

bool run_send_queue(struct qp *qp)
{
    const struct progress *progress = &qp->driver->progress;
    if (qp->state != IBV_QPS_RTS && qp->state != IBV_QPS_SQE && qp->state != IBV_QPS_ERR)
        return false;
    bool worked = false;
    while (progress->blocks_done != progress->blocks_announced && run_first_request(qp))
        worked = true;
    return worked;
}
