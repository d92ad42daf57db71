/* What the device says of itself. The limits resemble those of AWS's instances, and were not read from one. */
#include "efa.h"

enum { WIDTH_4X = 2, SPEED_EDR = 32, LINK_UP = 5, HANDLES = 1 << 16 /* A key has 24 bits. */ };

static const struct gid_entry gids[] = {{.gid.raw = {0xfe, 0x80, [8] = 0x02, 0, 0, 0xff, 0xfe, 0, 0, 2}}};

static const struct device device = {
    .name = "efa_0",
    .modalias = "pci:v00001D0Fd0000EFA1sv00001D0Fsd0000EFA1bc02sc00i00",
    .node_type = "7: unspecified",
    .abi_version = EFA_UVERBS_ABI_VERSION,
    .handle_limit = HANDLES,
    .region_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
    .completion_vectors = 4,
    .attributes.base = {
        .vendor_id = 0x1d0f,
        .vendor_part_id = 0xefa1,
        .hw_ver = 0xefa1,
        .max_mr_size = 96ull << 30,
        .page_size_cap = 0xfffff000,
        .max_pd = 256,
        .max_mr = HANDLES,
        .max_ah = 4096,
        .max_cq = 512,
        .max_cqe = 32768,
        .max_qp = MAX_QPS,
        .max_qp_wr = MAX_SENDS,
        .max_sge = MAX_SEND_SEGMENTS,
        .max_sge_rd = 1,
        .max_pkeys = 1,
        .phys_port_cnt = 1,
    },
    .port = {
        .state = IBV_PORT_ACTIVE,
        .phys_state = LINK_UP,
        .link_layer = IBV_LINK_LAYER_UNSPECIFIED,
        .lmc = 1,
        .max_msg_sz = 8928,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = IBV_MTU_4096,
        .active_width = WIDTH_4X,
        .active_speed = SPEED_EDR,
        .max_vl_num = 1,
        .pkey_tbl_len = 1,
        .gid_tbl_len = 1,
    },
    .gids = gids,
    .gid_count = COUNT(gids),
};

const struct device *driver_device(void)
{
    return &device;
}
