/* The commands for queue pairs. */
#include "uverbs.h"

/* Each attribute's bit in the mask, and its member, which has one name in both a modify and a query. */
#define ATTRIBUTES(X)                           \
    X(ACCESS_FLAGS, qp_access_flags)            \
    X(PKEY_INDEX, pkey_index)                   \
    X(PORT, port_num)                           \
    X(QKEY, qkey)                               \
    X(AV, dest)                                 \
    X(PATH_MTU, path_mtu)                       \
    X(TIMEOUT, timeout)                         \
    X(RETRY_CNT, retry_cnt)                     \
    X(RNR_RETRY, rnr_retry)                     \
    X(RQ_PSN, rq_psn)                           \
    X(MAX_QP_RD_ATOMIC, max_rd_atomic)          \
    X(MIN_RNR_TIMER, min_rnr_timer)             \
    X(SQ_PSN, sq_psn)                           \
    X(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic)   \
    X(DEST_QPN, dest_qp_num)

/* After the address of its response, a plain command is the start of an extended one. */
int create_qp(struct command *command)
{
    const struct ib_uverbs_create_qp *plain = (void *)command->in;
    memmove(command->in, &plain->user_handle, sizeof *plain - sizeof plain->response);
    memset((uint8_t *)command->in + sizeof *plain - sizeof plain->response, 0, sizeof plain->response);
    return create_qp_ex(command);
}

static int check_options(const struct ib_uverbs_ex_create_qp *in)
{
    bool is_raw = in->qp_type == IBV_QPT_RAW_PACKET;
    if (is_raw && !has_net_raw())
        return EPERM;
    if (in->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE)
        return !is_raw || in->max_recv_wr || in->max_recv_sge || in->is_srq || in->create_flags ? EINVAL : 0;
    return in->create_flags & ~(is_raw ? IBV_QP_CREATE_CVLAN_STRIPPING : 0) ? EOPNOTSUPP : 0;
}

int create_qp_ex(struct command *command)
{
    const struct ib_uverbs_ex_create_qp *in = (void *)command->in;
    struct ib_uverbs_ex_create_qp_resp *out = (void *)command->out;
    int error = check_options(in);
    if (error)
        return error;
    bool is_rss = in->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE;
    struct object *pd = find_own_object(command, PD, in->pd_handle);
    struct object *table = is_rss ? find_own_object(command, TABLE, in->rwq_ind_tbl_handle) : NULL;
    struct cq *send_cq = find_own_object(command, CQ, in->send_cq_handle);
    struct cq *recv_cq = find_own_object(command, CQ, in->recv_cq_handle);
    struct srq *srq = in->is_srq ? find_own_object(command, SRQ, in->srq_handle) : NULL;
    if (!pd || (is_rss ? !table : !send_cq || !recv_cq) || (in->is_srq && !srq))
        return EINVAL;
    struct qp *qp = create_object(command->context, QP, sizeof *qp, pd);
    if (!qp)
        return ENOMEM;
    qp->object.user_handle = in->user_handle;
    qp->number = qp->object.handle;
    qp->type = in->qp_type;
    qp->capacities = (struct ibv_qp_cap){in->max_send_wr, in->max_recv_wr, in->max_send_sge, in->max_recv_sge,
                                         in->max_inline_data};
    qp->signals_all = in->sq_sig_all;
    qp->send_cq = send_cq;
    qp->recv_cq = recv_cq;
    qp->srq = srq;
    qp->table = table;
    qp->strips_vlan = in->create_flags & IBV_QP_CREATE_CVLAN_STRIPPING;
    hold(&qp->object, send_cq);
    hold(&qp->object, recv_cq);
    hold(&qp->object, srq);
    hold(&qp->object, table);
    error = driver_create_qp(qp, &command->driver);
    if (error) {
        drop_object(&qp->object);
        return error;
    }
    out->response_length = sizeof *out;
    out->base = (struct ib_uverbs_create_qp_resp){
        .qp_handle = qp->object.handle,
        .qpn = qp->number,
        .max_send_wr = in->max_send_wr,
        .max_recv_wr = in->max_recv_wr,
        .max_send_sge = in->max_send_sge,
        .max_recv_sge = in->max_recv_sge,
        .max_inline_data = in->max_inline_data,
    };
    return 0;
}

static int check_values(const struct ib_uverbs_modify_qp *in)
{
    const struct device *device = driver_device();
    uint32_t mask = in->attr_mask;
    if (mask & (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE))
        return EOPNOTSUPP;
    if ((mask & IBV_QP_PORT && in->port_num != PORT) ||
        (mask & IBV_QP_PKEY_INDEX && in->pkey_index >= device->port.pkey_tbl_len) ||
        (mask & IBV_QP_PATH_MTU && (in->path_mtu < IBV_MTU_256 || in->path_mtu > device->port.max_mtu)) ||
        (mask & IBV_QP_MAX_QP_RD_ATOMIC && in->max_rd_atomic > device->attributes.base.max_qp_init_rd_atom) ||
        (mask & IBV_QP_MAX_DEST_RD_ATOMIC && in->max_dest_rd_atomic > device->attributes.base.max_qp_rd_atom))
        return EINVAL;
    return mask & IBV_QP_AV ? check_path(&in->dest) : 0;
}

int modify_qp(struct command *command)
{
    const struct ib_uverbs_modify_qp *in = (void *)command->in;
    struct qp *qp = find_own_object(command, QP, in->qp_handle);
    if (qp && qp->table)
        return ENOSYS;
    if (!qp || (in->attr_mask & IBV_QP_CUR_STATE && in->cur_qp_state != qp->state))
        return EINVAL;
    enum ibv_qp_state next = in->attr_mask & IBV_QP_STATE ? in->qp_state : qp->state;
    int error = driver_check_attributes(in);
    if (!error)
        error = is_valid_transition(qp->type, qp->state, next, in->attr_mask) ? check_values(in) : EINVAL;
    if (!error)
        error = driver_modify_qp(qp, next, in);
    if (error)
        return error;

    qp->state = next;
    if (next == IBV_QPS_RESET)
        memset(&qp->attributes, 0, sizeof qp->attributes);
#define STORE(bit, member)            \
    if (in->attr_mask & IBV_QP_##bit) \
        qp->attributes.member = in->member;
    ATTRIBUTES(STORE)
    qp->attributes.rq_psn &= PSN_MASK;
    qp->attributes.sq_psn &= PSN_MASK;
    return 0;
}

int query_qp(struct command *command)
{
    const struct ib_uverbs_query_qp *in = (void *)command->in;
    struct ib_uverbs_query_qp_resp *out = (void *)command->out;
    struct qp *qp = find_own_object(command, QP, in->qp_handle);
    if (!qp)
        return EINVAL;
#define REPORT(bit, member) out->member = qp->attributes.member;
    ATTRIBUTES(REPORT)
    out->qp_state = out->cur_qp_state = qp->state;
    out->sq_sig_all = qp->signals_all;
    return driver_query_qp(qp, in->attr_mask, out);
}

int destroy_qp(struct command *command)
{
    const struct ib_uverbs_destroy_qp *in = (void *)command->in;
    struct ib_uverbs_destroy_qp_resp *out = (void *)command->out;
    struct qp *qp = find_own_object(command, QP, in->qp_handle);
    if (!qp)
        return EINVAL;
    if (!LIST_EMPTY(&qp->groups))
        return EBUSY;
    out->events_reported = qp->object.async_events_read;
    return destroy_object(&qp->object);
}
