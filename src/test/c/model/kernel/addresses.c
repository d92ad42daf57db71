/* Paths and address handles, on a network whose only port is the device's own. */
#include "uverbs.h"
#include <netinet/in.h>

bool is_ethernet(void)
{
    return driver_device()->port.link_layer == IBV_LINK_LAYER_ETHERNET;
}

bool is_ipv4(const uint8_t gid[16])
{
    static const uint8_t prefix[12] = {[10] = 0xff, [11] = 0xff};
    return memcmp(gid, prefix, sizeof prefix) == 0;
}

bool is_multicast(const uint8_t gid[16])
{
    return gid[0] == 0xff || (is_ipv4(gid) && IN_MULTICAST((uint32_t)gid[12] << 24));
}

static bool is_own(const uint8_t gid[16])
{
    const struct device *device = driver_device();
    for (unsigned index = 0; index < device->gid_count; index++)
        if (memcmp(gid, device->gids[index].gid.raw, 16) == 0)
            return true;
    return false;
}

bool reaches_port(const struct ib_uverbs_qp_dest *path)
{
    if (!is_ethernet() && path->dlid != driver_device()->port.lid)
        return false;
    return !path->is_global || is_own(path->dgid);
}

/* On Ethernet the kernel finds the peer's MAC address now, so a peer with no route fails here and not on the wire. */
static int check_route(const struct gid_entry *source, const uint8_t destination[16])
{
    bool link_local = destination[0] == 0xfe && destination[1] == 0x80;
    if (is_multicast(destination) || (link_local && source->type == IBV_GID_TYPE_ROCE_V1))
        return 0;
    if (is_ipv4(source->gid.raw) != is_ipv4(destination))
        return EINVAL;
    return is_own(destination) ? 0 : ENETUNREACH;
}

int check_path(const struct ib_uverbs_qp_dest *path)
{
    const struct device *device = driver_device();
    if (path->port_num != PORT)
        return EINVAL;
    if (!path->is_global)
        return is_ethernet() ? EINVAL : 0;
    if (path->sgid_index >= device->port.gid_tbl_len)
        return EINVAL;
    if (!is_ethernet())
        return 0;
    return path->sgid_index < device->gid_count ? check_route(&device->gids[path->sgid_index], path->dgid) : ENODATA;
}

int create_ah(struct command *command)
{
    const struct ib_uverbs_create_ah *in = (void *)command->in;
    struct ib_uverbs_create_ah_resp *out = (void *)command->out;
    struct ib_uverbs_qp_dest path = {
        .port_num = in->attr.port_num,
        .is_global = in->attr.is_global,
        .sgid_index = in->attr.grh.sgid_index,
    };
    memcpy(path.dgid, in->attr.grh.dgid, sizeof path.dgid);
    struct object *pd = find_own_object(command, PD, in->pd_handle);
    int error = pd ? check_path(&path) : EINVAL;
    if (error)
        return error;
    struct ah *ah = create_object(command->context, AH, sizeof *ah, pd);
    if (!ah)
        return ENOMEM;
    if (path.is_global)
        memcpy(ah->gid, path.dgid, sizeof ah->gid);
    out->ah_handle = ah->object.handle;
    error = driver_create_ah(ah, &command->driver);
    if (error)
        drop_object(&ah->object);
    return error;
}

int destroy_ah(struct command *command)
{
    const struct ib_uverbs_destroy_ah *in = (void *)command->in;
    return destroy_object(find_own_object(command, AH, in->ah_handle));
}
