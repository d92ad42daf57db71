/* `driver SCENARIO [SETTING VALUE]...` runs one scenario and prints the provider's log. */
#include "driver.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

struct ibv_context *context;
struct ibv_pd *pd;
struct ibv_comp_channel *channel;
struct ibv_cq *cq;
struct ibv_mr *mr;
char *memory;

struct ibv_sge sge(size_t offset, uint32_t length)
{
    return (struct ibv_sge){(uintptr_t) memory + offset, length, mr->lkey};
}

struct ibv_ah_attr global_path(void)
{
    return (struct ibv_ah_attr){
        .port_num = 2, .dlid = 0xBEEF, .sl = 11, .src_path_bits = 99, .static_rate = IBV_RATE_100_GBPS, .is_global = 1,
        .grh = {.dgid.raw = {0x20, 0x01, 0x0D, 0xB8, [15] = 0x99}, .sgid_index = 2, .hop_limit = 200,
                .traffic_class = 184, .flow_label = 0xABCDE}};
}

struct ibv_qp *ready_queue_pair(enum ibv_qp_type type, uint64_t operations)
{
    int receives = type != IBV_QPT_XRC_SEND;
    struct ibv_qp_init_attr_ex wanted = {
        .qp_type = type, .send_cq = cq, .recv_cq = receives ? cq : NULL, .pd = pd, .send_ops_flags = operations,
        .comp_mask = IBV_QP_INIT_ATTR_PD | (operations ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
        .cap = {.max_send_wr = 30, .max_recv_wr = receives ? 20 : 0, .max_send_sge = 3,
                .max_recv_sge = receives ? 2 : 0, .max_inline_data = 48}};
    struct ibv_qp *qp = ibv_create_qp_ex(context, &wanted);
    if (operations)
        ibv_qp_to_qp_ex(qp);
    ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .max_rd_atomic = 4},
                  IBV_QP_STATE | IBV_QP_MAX_QP_RD_ATOMIC);
    return qp;
}

int main(int count, char **arguments)
{
    void (*scenario)(void) = count > 1 ? dlsym(dlopen(NULL, RTLD_NOW), arguments[1]) : NULL;
    if (!scenario) {
        fputs("no such scenario\n", stderr);
        return 1;
    }
    for (int i = 2; i + 1 < count; i += 2)
        recorder_set(arguments[i], atol(arguments[i + 1]));
    struct ibv_device **devices = ibv_get_device_list(NULL);
    context = ibv_open_device(devices[0]);
    ibv_free_device_list(devices);
    pd = ibv_alloc_pd(context);
    channel = ibv_create_comp_channel(context);
    cq = ibv_create_cq(context, 100, NULL, channel, 1);
    memory = recorder_memory();
    mr = ibv_reg_mr(pd, memory, 4096, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
    scenario();
    fputs(recorder_log(), stdout);
    return 0;
}
