/* Queue pairs, shared receive queues, XRC domains and address handles. */
#include "provider.h"
#include <fcntl.h>

const char *describe_path(const struct ibv_ah_attr *path)
{
    return text("{port=%u lid=%#x sl=%u bits=%u rate=%u global=%u gid=%s source=%u hops=%u class=%u flow=%#x}",
                path->port_num, path->dlid, path->sl, path->src_path_bits, path->static_rate, path->is_global,
                hex(path->grh.dgid.raw, sizeof path->grh.dgid), path->grh.sgid_index, path->grh.hop_limit,
                path->grh.traffic_class, path->grh.flow_label);
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *path)
{
    record("ibv_create_ah %s %s", name(pd), describe_path(path));
    return create("ah", sizeof(struct ibv_ah));
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    record("ibv_destroy_ah %s", name(ah));
    return 0;
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *wanted)
{
    const char *file = wanted->fd == -1 ? "none" : fcntl(wanted->fd, F_GETFD) < 0 ? "closed" : "open";
    record("open_xrcd %s mask=%#x file=%s flags=%#x", name(context), wanted->comp_mask, file, wanted->oflags);
    struct ibv_xrcd *xrcd = create("xrcd", sizeof *xrcd);
    xrcd->context = context;
    return xrcd;
}

static int close_xrcd(struct ibv_xrcd *xrcd)
{
    record("close_xrcd %s", name(xrcd));
    return 0;
}

static const char *describe_sizes(const struct ibv_srq_attr *sizes)
{
    return text("depth=%u sges=%u limit=%u", sizes->max_wr, sizes->max_sge, sizes->srq_limit);
}

static struct ibv_srq *create_shared_queue(struct ibv_context *context)
{
    struct ibv_srq *srq = create("srq", sizeof *srq);
    srq->context = context;
    return srq;
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *wanted)
{
    record("ibv_create_srq %s user=%s %s", name(pd), name(wanted->srq_context), describe_sizes(&wanted->attr));
    return create_shared_queue(pd->context);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *wanted)
{
    record("create_srq_ex %s user=%s %s mask=%#x type=%d pd=%s xrcd=%s cq=%s", name(context), name(wanted->srq_context),
           describe_sizes(&wanted->attr), wanted->comp_mask, wanted->srq_type, name(wanted->pd), name(wanted->xrcd),
           name(wanted->cq));
    return create_shared_queue(context);
}

static int get_srq_num(struct ibv_srq *srq, uint32_t *number)
{
    record("get_srq_num %s", name(srq));
    *number = 0xABC000 + serial(srq);
    return 0;
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
    record("ibv_destroy_srq %s", name(srq));
    return 0;
}

static struct ibv_qp *create_queue_pair(struct ibv_context *context, enum ibv_qp_type type)
{
    struct ibv_qp_ex *qp = create("qp", sizeof *qp);
    qp->qp_base = (struct ibv_qp){.context = context, .qp_num = 0x4400 + serial(qp), .qp_type = type};
    fill_builders(qp);
    return &qp->qp_base;
}

/* A macro, so that each of the two structs is read as its own type. */
#define DESCRIBE_QP(wanted)                                                                                        \
    text("type=%d user=%s send_cq=%s recv_cq=%s srq=%s depths=%u,%u sges=%u,%u inline=%u signal_all=%d",           \
         wanted->qp_type, name(wanted->qp_context), name(wanted->send_cq), name(wanted->recv_cq),                  \
         name(wanted->srq), wanted->cap.max_send_wr, wanted->cap.max_recv_wr, wanted->cap.max_send_sge,            \
         wanted->cap.max_recv_sge, wanted->cap.max_inline_data, wanted->sq_sig_all)

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
    record("ibv_create_qp %s %s", name(pd), DESCRIBE_QP(wanted));
    if (setting("log_scatter", 0))
        record("scatter %s", getenv("MLX5_SCATTER_TO_CQE") ?: "unset");
    if (wanted->qp_type == setting("lacking_type", 0)) {
        errno = setting("lacking_errno", EOPNOTSUPP);
        return NULL;
    }
    return create_queue_pair(pd->context, wanted->qp_type);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *wanted)
{
    record("create_qp_ex %s %s mask=%#x pd=%s xrcd=%s operations=%#lx", name(context), DESCRIBE_QP(wanted),
           wanted->comp_mask, name(wanted->pd), name(wanted->xrcd), wanted->send_ops_flags);
    return create_queue_pair(context, wanted->qp_type);
}

static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *wanted)
{
    record("open_qp %s mask=%#x number=%#x xrcd=%s user=%s type=%d", name(context), wanted->comp_mask, wanted->qp_num,
           name(wanted->xrcd), name(wanted->qp_context), wanted->qp_type);
    struct ibv_qp *qp = create_queue_pair(context, wanted->qp_type);
    qp->qp_num = wanted->qp_num;
    return qp;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    record("ibv_qp_to_qp_ex %s", name(qp));
    return (struct ibv_qp_ex *) qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *to, int mask)
{
    record("ibv_modify_qp %s mask=%#x state=%d current=%d mtu=%d migration=%d qkey=%#x psns=%#x,%#x peer=%#x "
           "access=%#x pkey=%u port=%u notify=%u reads=%u,%u rnr_timer=%u timeout=%u retries=%u,%u path=%s "
           "alternate=%s alt_pkey=%u alt_port=%u alt_timeout=%u",
           name(qp), mask, to->qp_state, to->cur_qp_state, to->path_mtu, to->path_mig_state, to->qkey, to->sq_psn,
           to->rq_psn, to->dest_qp_num, to->qp_access_flags, to->pkey_index, to->port_num, to->en_sqd_async_notify,
           to->max_rd_atomic, to->max_dest_rd_atomic, to->min_rnr_timer, to->timeout, to->retry_cnt, to->rnr_retry,
           describe_path(&to->ah_attr), describe_path(&to->alt_ah_attr), to->alt_pkey_index, to->alt_port_num,
           to->alt_timeout);
    return 0;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *now, int mask, struct ibv_qp_init_attr *created)
{
    record("ibv_query_qp %s mask=%#x", name(qp), mask);
    *now = (struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .path_mtu = IBV_MTU_2048, .max_rd_atomic = 4};
    if (setting("empty_query", 0))
        *now = (struct ibv_qp_attr){0};
    *created = (struct ibv_qp_init_attr){.qp_type = qp->qp_type};
    return setting("query_qp_result", 0);
}

static int modify_qp_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *limit)
{
    record("modify_qp_rate_limit %s rate=%u burst=%u packet=%u mask=%#x", name(qp), limit->rate_limit,
           limit->max_burst_sz, limit->typical_pkt_sz, limit->comp_mask);
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    record("ibv_destroy_qp %s", name(qp));
    return 0;
}

void fill_queue_slots(struct verbs_context *table)
{
    table->open_xrcd = open_xrcd;
    table->close_xrcd = close_xrcd;
    table->create_srq_ex = create_srq_ex;
    table->get_srq_num = get_srq_num;
    table->create_qp_ex = create_qp_ex;
    table->open_qp = open_qp;
    table->modify_qp_rate_limit = modify_qp_rate_limit;
}
