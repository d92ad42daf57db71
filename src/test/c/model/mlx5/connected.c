/* RC and UC: the wire between two queue pairs, and the responder. A message moves whole, in one step. */
#include "mlx5.h"

static uint32_t path_mtu(const struct qp *qp)
{
    return mtu_bytes(qp->attributes.path_mtu);
}

/* The queue pair that takes the request, and whose answer finds its way back, or null. */
static struct qp *find_responder(const struct request *request)
{
    const struct qp *qp = request->qp;
    struct qp *peer = find_object(QP, qp->attributes.dest_qp_num);
    if (!peer || peer->type != qp->type || !can_receive(peer) || !reaches_port(&qp->attributes.dest))
        return NULL;
    /* Only the first P_Key is valid, and a link drops a packet that is too long for it. */
    if (qp->attributes.pkey_index != 0 || peer->attributes.pkey_index != 0 ||
        MIN(request->local.length, path_mtu(qp)) > mtu_bytes(driver_device()->port.active_mtu))
        return NULL;
    if (qp->type == IBV_QPT_UC) /* It takes up any PSN at the start of a message, and does not answer. */
        return peer;
    bool answers = peer->attributes.dest_qp_num == qp->object.handle && reaches_port(&peer->attributes.dest);
    return answers && peer->attributes.rq_psn == qp->attributes.sq_psn ? peer : NULL;
}

/* A fault that no receive can report. RC fails the responder, where UC only drops the message. */
static int refuse(struct qp *responder, int syndrome)
{
    if (responder->type == IBV_QPT_RC) {
        bool access = syndrome == MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;
        raise_async_event(&responder->object, access ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
        fail_qp(responder);
    }
    return syndrome;
}

static void apply_atomic(const struct request *request, uint64_t *word)
{
    uint64_t operand = be64toh(request->operands->swap_add);
    uint64_t original = be64toh(request->operands->compare);
    if (request->opcode == MLX5_OPCODE_ATOMIC_FA)
        original = __atomic_fetch_add(word, operand, __ATOMIC_SEQ_CST);
    else
        __atomic_compare_exchange_n(word, &original, operand, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    struct buffers result;
    set_buffer(&result, &original, sizeof original);
    copy_buffers(&request->local, 0, &result);
}

/* The driver grants reads and atomics only to a queue pair that was given room for one. */
static uint32_t granted_access(const struct qp *qp)
{
    return qp->attributes.qp_access_flags & (qp->attributes.max_dest_rd_atomic ? ~0 : IBV_ACCESS_REMOTE_WRITE);
}

static int access_memory(struct qp *responder, const struct request *request)
{
    uint64_t address = be64toh(request->remote->raddr);
    uint64_t length = request->local.length;
    bool reads = request->opcode == MLX5_OPCODE_RDMA_READ;
    uint32_t access = request->operands ? IBV_ACCESS_REMOTE_ATOMIC
                      : reads           ? IBV_ACCESS_REMOTE_READ
                                        : IBV_ACCESS_REMOTE_WRITE;
    if (!(granted_access(responder) & access) || (request->operands && address % sizeof(uint64_t) != 0))
        return refuse(responder, MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR);
    if (length == 0) /* The specification checks no key for an empty message. */
        return SUCCESS;
    void *start = translate(responder->object.pd, responder, be32toh(request->remote->rkey), address, length, access);
    if (!start)
        return refuse(responder, MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);

    struct buffers remote;
    set_buffer(&remote, start, length);
    if (request->operands)
        apply_atomic(request, start);
    else if (!reads)
        copy_buffers(&remote, 0, &request->local);
    else if (!setting("VERBS4J_MODEL_EMPTY_READS", 0))
        copy_buffers(&request->local, 0, &remote);
    return SUCCESS;
}

static int as_requester_sees(int receive_outcome)
{
    switch (receive_outcome) {
    case SUCCESS:
        return SUCCESS;
    case MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR:
        return MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR;
    case MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR:
        return MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;
    default:
        return MLX5_CQE_SYNDROME_REMOTE_OP_ERR;
    }
}

static int respond(struct qp *responder, const struct request *request)
{
    if (responder->state == IBV_QPS_RTR && !responder->driver->progress.established) {
        responder->driver->progress.established = true;
        raise_async_event(&responder->object, IBV_EVENT_COMM_EST);
    }
    /* Every packet but a message's last must be exactly as long as the responder's MTU. */
    if (path_mtu(request->qp) != path_mtu(responder) &&
        request->local.length > MIN(path_mtu(request->qp), path_mtu(responder)))
        return refuse(responder, MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR);
    bool takes_receive = !request->remote || request->opcode == MLX5_OPCODE_RDMA_WRITE_IMM;
    if (takes_receive && !has_receive(responder))
        return NO_RECEIVE;
    int outcome = request->remote ? access_memory(responder, request) : SUCCESS;
    return outcome == SUCCESS && takes_receive ? as_requester_sees(receive(responder, request, NULL)) : outcome;
}

int send_connected(const struct request *request)
{
    struct qp *qp = request->qp;
    struct qp *responder = find_responder(request);
    int outcome = responder ? respond(responder, request) : NO_ANSWER;
    if (outcome != SUCCESS && qp->type == IBV_QPT_RC)
        return outcome;

    uint32_t packets = MAX(1, howmany(request->local.length, path_mtu(qp)));
    qp->attributes.sq_psn = (qp->attributes.sq_psn + packets) & PSN_MASK;
    if (outcome == SUCCESS)
        responder->attributes.rq_psn = qp->attributes.sq_psn;
    return SUCCESS;
}
