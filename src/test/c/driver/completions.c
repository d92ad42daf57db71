/* The scenarios of CompletionCallsTest. */
#include "driver.h"

static void see(const struct ibv_wc *wc)
{
    saw("id", wc->wr_id);
    saw("access error", wc->status == IBV_WC_REM_ACCESS_ERR);
    saw("vendor error", wc->vendor_err);
    saw("QP", wc->qp_num);
    if (wc->status != IBV_WC_SUCCESS)
        return;
    saw("receive", wc->opcode == IBV_WC_RECV);
    saw("read", wc->opcode == IBV_WC_RDMA_READ);
    saw("length", wc->byte_len);
    saw("route header", !!(wc->wc_flags & IBV_WC_GRH));
    if (wc->opcode == IBV_WC_RECV) {
        saw("source QP", wc->src_qp);
        saw("source LID", wc->slid);
        saw("service level", wc->sl);
        saw("path bits", wc->dlid_path_bits);
    }
    if (wc->wc_flags & IBV_WC_WITH_IMM)
        saw("immediate", ntohl(wc->imm_data));
    if (wc->wc_flags & IBV_WC_WITH_INV)
        saw("invalidated", wc->invalidated_rkey);
}

void classicPoll(void)
{
    struct ibv_wc batch[3];
    int count;
    do {
        count = ibv_poll_cq(cq, 3, batch);
        for (int i = 0; i < count; i++)
            see(&batch[i]);
    } while (count > 0);
}

/* The order of the readers is free; this is the one that verbs4j uses. */
static void read_current(struct ibv_cq_ex *queue, int timed)
{
    struct ibv_wc wc = {.wr_id = queue->wr_id, .status = queue->status};
    wc.qp_num = ibv_wc_read_qp_num(queue);
    if (wc.status != IBV_WC_SUCCESS) {
        wc.vendor_err = ibv_wc_read_vendor_err(queue);
    } else {
        wc.opcode = ibv_wc_read_opcode(queue);
        wc.byte_len = ibv_wc_read_byte_len(queue);
        if (wc.opcode & IBV_WC_RECV) {
            wc.wc_flags = ibv_wc_read_wc_flags(queue);
            if (wc.wc_flags & IBV_WC_WITH_INV)
                wc.invalidated_rkey = ibv_wc_read_invalidated_rkey(queue);
            else
                wc.imm_data = ibv_wc_read_imm_data(queue);
            wc.src_qp = ibv_wc_read_src_qp(queue);
            wc.slid = ibv_wc_read_slid(queue);
            wc.sl = ibv_wc_read_sl(queue);
            wc.dlid_path_bits = ibv_wc_read_dlid_path_bits(queue);
        }
        if (timed) {
            saw("timestamp", ibv_wc_read_completion_ts(queue));
            saw("wall clock", ibv_wc_read_completion_wallclock_ns(queue));
        }
    }
    see(&wc);
}

static void poll_extended(uint64_t times)
{
    struct ibv_cq_ex *queue = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){
        .cqe = 50, .channel = channel, .comp_vector = 3, .wc_flags = IBV_WC_STANDARD_FLAGS | times});
    while (ibv_start_poll(queue, &(struct ibv_poll_cq_attr){0}) == 0) {
        int count = 0;
        do
            read_current(queue, times != 0);
        while (++count < 3 && ibv_next_poll(queue) == 0);
        ibv_end_poll(queue);
    }
    ibv_destroy_cq(ibv_cq_ex_to_cq(queue));
}

void extendedPoll(void)
{
    poll_extended(0);
}

void extendedPollWithTimestamps(void)
{
    poll_extended(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK);
}

void notificationResizeAndModeration(void)
{
    ibv_req_notify_cq(cq, 0);
    ibv_req_notify_cq(cq, 1);
    ibv_resize_cq(cq, 500);
    saw("capacity", cq->cqe);
    ibv_modify_cq(cq, &(struct ibv_modify_cq_attr){IBV_CQ_ATTR_MODERATE, {.cq_count = 40000, .cq_period = 3000}});
}
