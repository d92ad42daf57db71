/* The scenarios of QueueCallsTest. */
#include "driver.h"
#include <fcntl.h>
#include <unistd.h>

static struct ibv_xrcd *open_domain(int fd)
{
    return ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){
        .comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, .fd = fd, .oflags = O_CREAT});
}

void xrcDomains(void)
{
    ibv_close_xrcd(open_domain(-1));
    /* The provider looks only at whether the file is open. */
    ibv_close_xrcd(open_domain(STDOUT_FILENO));
}

void xrcReceivingSide(void)
{
    struct ibv_xrcd *xrcd = open_domain(-1);
    struct ibv_srq *srq = ibv_create_srq_ex(context, &(struct ibv_srq_init_attr_ex){
        .attr = {.max_wr = 40, .max_sge = 2}, .srq_type = IBV_SRQT_XRC, .pd = pd, .xrcd = xrcd, .cq = cq,
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ});
    struct ibv_qp *created = ibv_create_qp_ex(context, &(struct ibv_qp_init_attr_ex){
        .qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = xrcd});
    struct ibv_qp *opened = ibv_open_qp(context, &(struct ibv_qp_open_attr){
        .comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
        .qp_num = created->qp_num, .xrcd = xrcd, .qp_type = IBV_QPT_XRC_RECV});
    uint32_t number = 0;
    ibv_get_srq_num(srq, &number);
    saw("SRQ", number);
    saw("QP", opened->qp_num);
    ibv_destroy_qp(opened);
    ibv_destroy_qp(created);
    ibv_destroy_srq(srq);
    ibv_close_xrcd(xrcd);
}

void everyAttributeWithAlternatePath(void)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_RC, 0);
    struct ibv_qp_attr to = {
        .qp_state = IBV_QPS_SQD, .cur_qp_state = IBV_QPS_RTS, .path_mtu = IBV_MTU_512, .path_mig_state = IBV_MIG_REARM,
        .qkey = 0x80010000, .sq_psn = 0xFEDCBA, .rq_psn = 0xABCDEF, .dest_qp_num = 0x987654,
        .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC, .pkey_index = 1, .port_num = 1,
        .en_sqd_async_notify = 1, .max_rd_atomic = 9, .max_dest_rd_atomic = 10, .min_rnr_timer = 12, .timeout = 14,
        .retry_cnt = 5, .rnr_retry = 6, .ah_attr = {.port_num = 1, .dlid = 7}, .alt_ah_attr = global_path(),
        .alt_pkey_index = 3, .alt_port_num = 2, .alt_timeout = 18};
    ibv_modify_qp(qp, &to,
                  IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_PATH_MTU | IBV_QP_PATH_MIG_STATE | IBV_QP_QKEY
                      | IBV_QP_SQ_PSN | IBV_QP_RQ_PSN | IBV_QP_DEST_QPN | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX
                      | IBV_QP_PORT | IBV_QP_EN_SQD_ASYNC_NOTIFY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC
                      | IBV_QP_MIN_RNR_TIMER | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_AV
                      | IBV_QP_ALT_PATH);
    ibv_destroy_qp(qp);
}

void rateLimitEceAndOrdering(void)
{
    struct ibv_qp *qp = ready_queue_pair(IBV_QPT_RC, 0);
    ibv_modify_qp_rate_limit(qp, &(struct ibv_qp_rate_limit_attr){
        .rate_limit = 25000000, .max_burst_sz = 100000, .typical_pkt_sz = 40000});
    struct ibv_ece ece = {0};
    ibv_query_ece(qp, &ece);
    saw("vendor", ece.vendor_id);
    saw("options", ece.options);
    ece.options = 0x1F5;
    ibv_set_ece(qp, &ece);
    saw("accepted", ece.options);
    saw("writes in order", ibv_query_qp_data_in_order(qp, IBV_WR_RDMA_WRITE, 0));
    saw("reads in order", ibv_query_qp_data_in_order(qp, IBV_WR_RDMA_READ, 0));
    saw("sends in order", ibv_query_qp_data_in_order(qp, IBV_WR_SEND, 0));
    ibv_destroy_qp(qp);
}

void closingInOrder(void)
{
    ibv_dereg_mr(mr);
    ibv_destroy_cq(cq);
    ibv_destroy_comp_channel(channel);
    ibv_dealloc_pd(pd);
    ibv_close_device(context);
}
