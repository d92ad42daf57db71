/* The scenarios of QueryCallsTest. */
#include "driver.h"

void deviceIdentity(void)
{
    saw("name", ibv_get_device_name(context->device)[0]);
    saw("guid", be64toh(ibv_get_device_guid(context->device)));
    saw("index", ibv_get_device_index(context->device));
}

void deviceAttributes(void)
{
    struct ibv_device_attr_ex all;
    ibv_query_device_ex(context, NULL, &all);
    saw("guid", be64toh(all.orig_attr.node_guid));
    saw("region bytes", all.orig_attr.max_mr_size);
    saw("queue depth", all.orig_attr.max_qp_wr);
    saw("SRQ depth", all.orig_attr.max_srq_wr);
    saw("ports", all.orig_attr.phys_port_cnt);
    saw("timestamp mask", all.completion_timestamp_mask);
    saw("clock", all.hca_core_clock);
    saw("moderation count", all.cq_mod_caps.max_cq_count);
    saw("moderation period", all.cq_mod_caps.max_cq_period);
    saw("paging", !!(all.odp_caps.general_caps & IBV_ODP_SUPPORT));
    saw("RC pages reads", !!(all.odp_caps.per_transport_caps.rc_odp_caps & IBV_ODP_SUPPORT_READ));
    saw("UD pages reads", !!(all.odp_caps.per_transport_caps.ud_odp_caps & IBV_ODP_SUPPORT_READ));
    saw("XRC pages receives", !!(all.xrc_odp_caps & IBV_ODP_SUPPORT_SRQ_RECV));
}

void portAttributes(void)
{
    struct ibv_port_attr port;
    ibv_query_port(context, 2, &port);
    saw("active", port.state == IBV_PORT_ACTIVE);
    saw("MTU is 2048", port.active_mtu == IBV_MTU_2048);
    saw("message bytes", port.max_msg_sz);
    saw("LID", port.lid);
    saw("speed", port.active_speed);
    saw("InfiniBand", port.link_layer == IBV_LINK_LAYER_INFINIBAND);
}

static void see_gid(const struct ibv_gid_entry *entry)
{
    saw("index", entry->gid_index);
    saw("prefix", be64toh(entry->gid.global.subnet_prefix));
    saw("id", be64toh(entry->gid.global.interface_id));
    saw("RoCE v2", entry->gid_type == IBV_GID_TYPE_ROCE_V2);
    saw("interface", entry->ndev_ifindex);
}

void gidsAndPkeys(void)
{
    struct ibv_gid_entry entries[16];
    ibv_query_gid_ex(context, 1, 2, entries, 0);
    see_gid(entries);
    saw("unused slot", ibv_query_gid_ex(context, 1, 3, entries, 0) == ENODATA);
    ssize_t count = ibv_query_gid_table(context, entries, 16, 0);
    for (int i = 0; i < count; i++)
        if (entries[i].port_num == 2)
            see_gid(&entries[i]);
    __be16 pkey;
    ibv_query_pkey(context, 2, 1, &pkey);
    saw("P_Key", ntohs(pkey));
    saw("P_Key index", ibv_get_pkey_index(context, 2, htons(0x8102)));
}

void deviceClock(void)
{
    struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
    ibv_query_rt_values_ex(context, &values);
    saw("clock", values.raw_clock.tv_sec * 1000000000 + values.raw_clock.tv_nsec);
}

void macResolution(void)
{
    struct ibv_ah_attr path = global_path();
    uint8_t mac[ETHERNET_LL_SIZE];
    ibv_resolve_eth_l2_from_gid(context, &path, mac, NULL);
    for (size_t i = 0; i < sizeof mac; i++)
        saw("MAC byte", mac[i]);
}

void forkCalls(void)
{
    saw("disabled", ibv_is_fork_initialized() == IBV_FORK_DISABLED);
    ibv_fork_init();
    saw("enabled", ibv_is_fork_initialized() == IBV_FORK_ENABLED);
}
