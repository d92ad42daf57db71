/* What the device says of itself. The limits resemble a ConnectX-6's, and were not read from one. */
#include "mlx5.h"

#define GUID 0x02, 0x00, 0x00, 0xff, 0xfe, 0x00, 0x00, 0x01
#define LINK_LOCAL {.raw = {0xfe, 0x80, [8] = GUID}}
#define LOOPBACK {.raw = {[10] = 0xff, 0xff, 127, 0, 0, 1}}

enum { WIDTH_4X = 2, SPEED_EDR = 32, SPEED_HDR = 64, LINK_UP = 5, FOUR_LANES = 3 };

static const struct gid_entry infiniband_gids[] = {{LINK_LOCAL, IBV_GID_TYPE_IB}};

/* The kernel lists each address once for each version of RoCE. */
static const struct gid_entry roce_gids[] = {
    {LINK_LOCAL, IBV_GID_TYPE_ROCE_V1},
    {LINK_LOCAL, IBV_GID_TYPE_ROCE_V2},
    {LOOPBACK, IBV_GID_TYPE_ROCE_V1},
    {LOOPBACK, IBV_GID_TYPE_ROCE_V2},
};

static struct device device = {
    .name = "mlx5_0",
    .modalias = "pci:v000015B3d0000101Bsv000015B3sd00000007bc02sc07i00",
    .node_type = "1: CA",
    .abi_version = MLX5_IB_UVERBS_ABI_VERSION,
    .handle_limit = MAX_OBJECTS,
    .region_access = UINT32_MAX,
    .completion_vectors = 4,
    .attributes.base = {
        .fw_ver = 20ull << 32,
        .vendor_id = 0x02c9,
        .vendor_part_id = 0x101b,
        .device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
                            IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS,
        .max_mr_size = UINT64_MAX,
        .page_size_cap = -(uint64_t)PAGE_BYTES,
        .max_pd = MAX_OBJECTS,
        .max_mr = MAX_OBJECTS,
        .max_mw = MAX_OBJECTS,
        .max_ah = MAX_OBJECTS,
        .max_cq = MAX_OBJECTS,
        .max_cqe = (1 << 22) - 1,
        .max_qp = MAX_OBJECTS,
        .max_qp_wr = MAX_RING_ENTRIES,
        .max_sge = 30,
        .max_sge_rd = 30,
        .max_qp_rd_atom = 16,
        .max_qp_init_rd_atom = 16,
        .max_res_rd_atom = 16 * MAX_OBJECTS,
        .atomic_cap = IBV_ATOMIC_HCA,
        .max_srq = MAX_OBJECTS,
        .max_srq_wr = MAX_RING_ENTRIES - 1,
        .max_srq_sge = 31,
        .max_mcast_grp = 1 << 21,
        .max_mcast_qp_attach = 240,
        .max_total_mcast_qp_attach = 240 << 21,
        .max_pkeys = 128,
        .local_ca_ack_delay = 16,
        .phys_port_cnt = 1,
    },
    .attributes.odp_caps = {
        .general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
        .per_transport_caps.rc_odp_caps = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_WRITE |
                                          IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC | IBV_ODP_SUPPORT_SRQ_RECV,
        .per_transport_caps.ud_odp_caps = IBV_ODP_SUPPORT_SEND,
    },
    .attributes.max_dm_size = DEVICE_MEMORY_PAGES * PAGE_BYTES,
    .attributes.timestamp_mask = INT64_MAX,
    .attributes.hca_core_clock = 1000000, /* In kHz, so a tick is a nanosecond. */
    .port = {
        .state = IBV_PORT_ACTIVE,
        .phys_state = LINK_UP,
        .max_msg_sz = 1 << 30,
        .max_mtu = IBV_MTU_4096,
        .active_width = WIDTH_4X,
    },
};

static void become_infiniband(void)
{
    device.port.link_layer = IBV_LINK_LAYER_INFINIBAND;
    device.port.lid = 7;
    device.port.sm_lid = 1;
    device.port.active_mtu = IBV_MTU_4096;
    device.port.active_speed = SPEED_HDR;
    device.port_speed = 2000;
    device.port.max_vl_num = FOUR_LANES;
    device.port.pkey_tbl_len = 128;
    device.port.gid_tbl_len = 8;
    device.gids = infiniband_gids;
    device.gid_count = COUNT(infiniband_gids);
}

static void become_roce(void)
{
    device.port.link_layer = IBV_LINK_LAYER_ETHERNET;
    device.port.flags = IBV_QPF_GRH_REQUIRED;
    device.port.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS;
    device.port.active_mtu = IBV_MTU_1024;
    device.port.active_speed = SPEED_EDR;
    device.port_speed = 1000;
    device.port.pkey_tbl_len = 1;
    device.port.gid_tbl_len = 255;
    device.gids = roce_gids;
    device.gid_count = COUNT(roce_gids);
    device.attributes.base.device_cap_flags |= IBV_DEVICE_RAW_IP_CSUM | IBV_DEVICE_MANAGED_FLOW_STEERING;
    device.attributes.raw_packet_caps = IBV_RAW_PACKET_CAP_CVLAN_STRIPPING | IBV_RAW_PACKET_CAP_IP_CSUM;
    device.attributes.max_wq_type_rq = MAX_OBJECTS;
    device.attributes.rss_caps = (struct ib_uverbs_rss_caps){
        .supported_qpts = 1 << IBV_QPT_RAW_PACKET,
        .max_rwq_indirection_tables = 1 << 16,
        .max_rwq_indirection_table_size = 2048,
    };
}

__attribute__((constructor)) static void choose_link(void)
{
    const char *link = getenv("VERBS4J_MODEL_LINK");
    if (link && strcmp(link, "roce") == 0)
        become_roce();
    else
        become_infiniband();
    device.attributes.base.node_guid = device.gids[0].gid.global.interface_id;
    device.attributes.base.sys_image_guid = device.attributes.base.node_guid;
}

const struct device *driver_device(void)
{
    return &device;
}
