/* The device, its context, its queries and its events. Attributes all differ, so that a mix-up shows. */
#include "provider.h"
#include <sys/eventfd.h>
#include <unistd.h>

static struct ibv_device devices[] = {{.node_type = IBV_NODE_CA, .name = "recorder0"},
                                      {.node_type = IBV_NODE_CA, .name = "recorder1"}};
static int event_fd = -1;
static int pending_event;

struct ibv_device **ibv_get_device_list(int *count)
{
    record("ibv_get_device_list");
    if ((errno = setting("list_errno", 0)))
        return NULL;
    int listed = setting("devices", 1);
    struct ibv_device **list = calloc(listed + 1, sizeof *list);
    for (int i = 0; i < listed; i++) {
        devices[i].transport_type = setting("iwarp", 0) ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
        list[i] = &devices[i];
    }
    if (count)
        *count = listed;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    record("ibv_free_device_list");
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *asked)
{
    record("ibv_get_device_name %s", asked->name);
    return asked->name;
}

__be64 ibv_get_device_guid(struct ibv_device *asked)
{
    record("ibv_get_device_guid %s", asked->name);
    return htobe64(0x0102030405060708);
}

static struct ibv_device_attr device_attributes(void)
{
    return (struct ibv_device_attr){
        .fw_ver = "1.2.3", .node_guid = htobe64(0x0102030405060708), .max_mr_size = 1UL << 40, .vendor_id = 0x15B3,
        .max_qp = 1001, .max_qp_wr = 1002, .max_sge = 8, .max_cq = 1003, .max_cqe = 1004, .max_mr = 1005,
        .max_pd = 1006, .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 17, .max_mw = 1007, .max_srq = 1008,
        .max_srq_wr = 1009, .max_srq_sge = 7, .atomic_cap = setting("atomic_cap", IBV_ATOMIC_HCA),
        .device_cap_flags = IBV_DEVICE_XRC | IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_WINDOW, .phys_port_cnt = PORTS};
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attributes)
{
    record("ibv_query_device %s", name(context));
    *attributes = device_attributes();
    return 0;
}

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                           struct ibv_device_attr_ex *attributes, size_t bytes)
{
    record("query_device_ex %s input=%s bytes=%zu", name(context), name(input), bytes);
    struct ibv_device_attr_ex all = {
        .orig_attr = device_attributes(), .completion_timestamp_mask = 0xFFFFFFFFFFFF, .hca_core_clock = 156250,
        .max_dm_size = setting("max_dm_size", 0x20000), .device_cap_flags_ex = setting("flags_ex", 0),
        .raw_packet_caps = setting("raw_packet_caps", 0), .tso_caps = {0x40000, setting("tso_types", 0)},
        .rss_caps = {.supported_qpts = setting("rss_types", 0), .max_rwq_indirection_table_size = 2048},
        .odp_caps = {setting("odp_caps", IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT),
                     {.rc_odp_caps = IBV_ODP_SUPPORT_READ, .ud_odp_caps = IBV_ODP_SUPPORT_SEND}},
        .xrc_odp_caps = IBV_ODP_SUPPORT_SRQ_RECV, .cq_mod_caps = {0xFFF0, 4095}, .phys_port_cnt_ex = PORTS};
    memcpy(attributes, &all, bytes < sizeof all ? bytes : sizeof all);
    return setting("query_device_ex_result", 0);
}

static void fill_port(uint8_t port, void *attributes, size_t bytes)
{
    struct ibv_port_attr all = {
        .state = setting("port_state", IBV_PORT_ACTIVE), .max_mtu = IBV_MTU_4096,
        .active_mtu = setting("active_mtu", IBV_MTU_2048), .gid_tbl_len = GIDS_PER_PORT,
        .max_msg_sz = setting("max_msg_sz", 1U << 31),
        .pkey_tbl_len = 3, .lid = 0x8000 + port, .sm_lid = 9, .active_width = 2, .active_speed = 128,
        .active_speed_ex = setting("active_speed_ex", 0), .link_layer = IBV_LINK_LAYER_INFINIBAND};
    memcpy(attributes, &all, bytes < sizeof all ? bytes : sizeof all);
}

int (ibv_query_port)(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attributes)
{
    record("ibv_query_port %s port=%u", name(context), port);
    fill_port(port, attributes, offsetof(struct ibv_port_attr, port_cap_flags2));
    return 0;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attributes, size_t bytes)
{
    record("query_port %s port=%u bytes=%zu", name(context), port, bytes);
    fill_port(port, attributes, bytes);
    return 0;
}

int gid_at(unsigned port, unsigned index, union ibv_gid *gid)
{
    int used = index % 2 == 0;
    gid->global.subnet_prefix = used ? htobe64(0xFE80UL << 48) : 0;
    gid->global.interface_id = used ? htobe64(port << 8 | index) : 0;
    return used;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
    record("ibv_query_gid %s port=%u index=%d", name(context), port, index);
    gid_at(port, index, gid);
    return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
    record("ibv_query_pkey %s port=%u index=%d", name(context), port, index);
    *pkey = htons(0x8100 + index);
    return 0;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey)
{
    record("ibv_get_pkey_index %s port=%u pkey=%#x", name(context), port, ntohs(pkey));
    int index = ntohs(pkey) - 0x8100;
    return index >= 0 && index < 3 ? index : -1;
}

static int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
    record("query_rt_values %s mask=%#x", name(context), values->comp_mask);
    values->raw_clock = (struct timespec){12, 345678901};
    return 0;
}

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *path, uint8_t mac[ETHERNET_LL_SIZE],
                                uint16_t *vlan)
{
    record("ibv_resolve_eth_l2_from_gid %s %s vlan=%s", name(context), describe_path(path), name(vlan));
    memcpy(mac, "\x02\x11\x22\x33\x44\xF5", ETHERNET_LL_SIZE);
    return 0;
}

int ibv_fork_init(void)
{
    record("ibv_fork_init");
    recorder_set("fork_status", IBV_FORK_ENABLED);
    return 0;
}

/* Slots are filled even where the table is said to be absent or short, so that a wrong use shows in the log. */
struct ibv_context *ibv_open_device(struct ibv_device *opened)
{
    record("ibv_open_device %s", opened->name);
    if ((errno = setting(text("%s_errno", opened->name), 0)))
        return NULL;
    struct verbs_context *table = create("context", sizeof *table);
    table->query_device_ex = query_device_ex;
    table->query_port = query_port;
    table->query_rt_values = query_rt_values;
    fill_memory_slots(table);
    fill_completion_slots(table);
    fill_queue_slots(table);
    fill_flow_slots(table);
    fill_post_slots(table);
    /* The table grows downwards from the context. A short one ends exactly at open_qp. */
    table->sz = sizeof *table - (setting("short_table", 0) ? offsetof(struct verbs_context, open_qp) : 0);
    table->context.abi_compat = setting("no_table", 0) ? NULL : __VERBS_ABI_IS_EXTENDED;
    table->context.device = opened;
    table->context.num_comp_vectors = 4;
    table->context.async_fd = event_fd = eventfd(0, EFD_CLOEXEC);
    return &table->context;
}

int ibv_close_device(struct ibv_context *context)
{
    record("ibv_close_device %s", name(context));
    return close(context->async_fd);
}

void recorder_raise(long type)
{
    pending_event = type;
    if (eventfd_write(event_fd, 1))
        abort();
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    eventfd_t count;
    if (eventfd_read(context->async_fd, &count))
        return -1;
    record("ibv_get_async_event %s", name(context));
    *event = (struct ibv_async_event){.element.port_num = PORTS, .event_type = pending_event};
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    record("ibv_ack_async_event type=%d", event->event_type);
}
