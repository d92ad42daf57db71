/* Sorts libibverbs's ioctls, and reads and writes the attributes of those that have no written form. */
#include "uverbs.h"
#include <rdma/ib_user_ioctl_cmds.h>

enum { METHOD_QUERY_PORT_SPEED = 7 /* Linux 6.1's header lacks it. */ };

static int refuse(struct command *)
{
    return EOPNOTSUPP;
}

static const struct method {
    uint16_t object, number;
    command_handler *handler;
} methods[] = {
    {UVERBS_OBJECT_DEVICE, METHOD_QUERY_PORT_SPEED, query_port_speed},
    {UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG, reg_dm_mr},
    {UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR, advise_mr},
    {UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, refuse},
    {UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, alloc_dm},
    {UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE, free_dm},
    {UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_CREATE, create_counters},
    {UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_READ, read_counters},
    {UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_DESTROY, destroy_counters},
};

int run_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *request)
{
    if (request->object_id & UVERBS_ID_NS_MASK)
        return context->driver ? driver_ioctl(context, request) : EINVAL;
    for (const struct method *method = methods; method < methods + COUNT(methods); method++) {
        if (method->object == request->object_id && method->number == request->method_id) {
            driver_step();
            return context->driver ? method->handler(&(struct command){.context = context, .ioctl = request}) : EINVAL;
        }
    }
    return EPROTONOSUPPORT; /* It makes libibverbs write the command instead. */
}

struct ib_uverbs_attr *find_attribute(struct ib_uverbs_ioctl_hdr *request, uint16_t id)
{
    for (unsigned index = 0; index < request->num_attrs; index++)
        if (request->attrs[index].attr_id == id)
            return &request->attrs[index];
    return NULL;
}

uint64_t input(const struct command *command, uint16_t id)
{
    const struct ib_uverbs_attr *attribute = find_attribute(command->ioctl, id);
    return !attribute ? 0 : attribute->len == sizeof(uint32_t) ? *(const uint32_t *)&attribute->data : attribute->data;
}

void put_handle(const struct command *command, uint16_t id, const struct object *object)
{
    find_attribute(command->ioctl, id)->data = object->handle;
}

void put_attribute(struct ib_uverbs_ioctl_hdr *request, uint16_t id, const void *value, size_t size)
{
    const struct ib_uverbs_attr *attribute = find_attribute(request, id);
    if (attribute)
        memcpy(POINTER(attribute->data), value, MIN(size, attribute->len));
}
