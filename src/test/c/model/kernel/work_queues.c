/* The commands for work queues and indirection tables. */
#include "uverbs.h"

int create_wq(struct command *command)
{
    const struct ib_uverbs_ex_create_wq *in = (void *)command->in;
    struct ib_uverbs_ex_create_wq_resp *out = (void *)command->out;
    struct object *pd = find_own_object(command, PD, in->pd_handle);
    struct cq *cq = find_own_object(command, CQ, in->cq_handle);
    if (!driver_device()->attributes.max_wq_type_rq || in->create_flags & ~IBV_WQ_FLAGS_CVLAN_STRIPPING)
        return EOPNOTSUPP;
    if (!pd || !cq || in->wq_type != IBV_WQT_RQ)
        return EINVAL;
    struct qp *wq = create_object(command->context, WQ, sizeof *wq, pd);
    if (!wq)
        return ENOMEM;
    wq->object.user_handle = in->user_handle;
    wq->type = IBV_QPT_RAW_PACKET;
    wq->strips_vlan = in->create_flags & IBV_WQ_FLAGS_CVLAN_STRIPPING;
    wq->recv_cq = cq;
    hold(&wq->object, cq);
    *out = (struct ib_uverbs_ex_create_wq_resp){
        .response_length = sizeof *out,
        .wq_handle = wq->object.handle,
        .wqn = wq->object.handle,
        .max_wr = in->max_wr,
        .max_sge = in->max_sge,
    };
    int error = driver_create_wq(wq, &command->driver);
    if (error)
        drop_object(&wq->object);
    return error;
}

int modify_wq(struct command *command)
{
    static const enum ibv_qp_state states[] = {
        [IBV_WQS_RESET] = IBV_QPS_RESET, [IBV_WQS_RDY] = IBV_QPS_RTR, [IBV_WQS_ERR] = IBV_QPS_ERR,
    };
    const struct ib_uverbs_ex_modify_wq *in = (void *)command->in;
    struct qp *wq = find_own_object(command, WQ, in->wq_handle);
    uint32_t mask = in->attr_mask, flags_mask = mask & IBV_WQ_ATTR_FLAGS ? in->flags_mask : 0;
    if (!wq || !mask || mask >= IBV_WQ_ATTR_RESERVED || (mask & IBV_WQ_ATTR_STATE && in->wq_state > IBV_WQS_ERR))
        return EINVAL;
    if (mask & IBV_WQ_ATTR_CURR_STATE && (in->curr_wq_state > IBV_WQS_ERR || states[in->curr_wq_state] != wq->state))
        return EINVAL;
    if (flags_mask & IBV_WQ_FLAGS_PCI_WRITE_END_PADDING)
        return EOPNOTSUPP;
    enum ibv_qp_state next = mask & IBV_WQ_ATTR_STATE ? states[in->wq_state] : wq->state;
    int error = driver_modify_qp(wq, next, NULL);
    if (error)
        return error;
    wq->state = next;
    if (flags_mask & IBV_WQ_FLAGS_CVLAN_STRIPPING)
        wq->strips_vlan = in->flags & IBV_WQ_FLAGS_CVLAN_STRIPPING;
    return 0;
}

int destroy_wq(struct command *command)
{
    const struct ib_uverbs_ex_destroy_wq *in = (void *)command->in;
    struct ib_uverbs_ex_destroy_wq_resp *out = (void *)command->out;
    struct object *wq = find_own_object(command, WQ, in->wq_handle);
    out->response_length = sizeof *out;
    out->events_reported = wq ? wq->async_events_read : 0;
    return destroy_object(wq);
}

int create_table(struct command *command)
{
    const struct ib_uverbs_ex_create_rwq_ind_table *in = command->whole;
    struct ib_uverbs_ex_create_rwq_ind_table_resp *out = (void *)command->out;
    uint32_t most = driver_device()->attributes.rss_caps.max_rwq_indirection_table_size;
    if (!most)
        return EOPNOTSUPP;
    if (in->log_ind_tbl_size > (unsigned)__builtin_ctz(most) ||
        command->whole_size < sizeof *in + (sizeof *in->wq_handles << in->log_ind_tbl_size))
        return EINVAL;
    struct object *table = create_object(command->context, TABLE, sizeof *table, NULL);
    if (!table)
        return ENOMEM;
    for (uint32_t index = 0; index < 1u << in->log_ind_tbl_size; index++) {
        struct object *wq = find_own_object(command, WQ, in->wq_handles[index]);
        if (!wq) {
            drop_object(table);
            return EINVAL;
        }
        hold(table, wq);
    }
    out->response_length = sizeof *out;
    out->ind_tbl_handle = out->ind_tbl_num = table->handle;
    return 0;
}

int destroy_table(struct command *command)
{
    const struct ib_uverbs_ex_destroy_rwq_ind_table *in = (void *)command->in;
    return destroy_object(find_own_object(command, TABLE, in->ind_tbl_handle));
}
