/* Unpacks the commands that libibverbs writes to the device. */
#include "uverbs.h"

/* A plain command does not say where its common structs end and the driver's begin, so the table has their sizes. */
struct plain_command {
    command_handler *handler;
    size_t in_size;
    size_t out_size;
};

#define SILENT(name) {name, sizeof(struct ib_uverbs_##name), 0}
#define ANSWERED(name) {name, sizeof(struct ib_uverbs_##name), sizeof(struct ib_uverbs_##name##_resp)}

static const struct plain_command plain_commands[] = {
    [IB_USER_VERBS_CMD_GET_CONTEXT] = ANSWERED(get_context),
    [IB_USER_VERBS_CMD_QUERY_DEVICE] = ANSWERED(query_device),
    [IB_USER_VERBS_CMD_QUERY_PORT] = ANSWERED(query_port),
    [IB_USER_VERBS_CMD_ALLOC_PD] = ANSWERED(alloc_pd),
    [IB_USER_VERBS_CMD_DEALLOC_PD] = SILENT(dealloc_pd),
    [IB_USER_VERBS_CMD_REG_MR] = ANSWERED(reg_mr),
    [IB_USER_VERBS_CMD_REREG_MR] = ANSWERED(rereg_mr),
    [IB_USER_VERBS_CMD_DEREG_MR] = SILENT(dereg_mr),
    [IB_USER_VERBS_CMD_ALLOC_MW] = ANSWERED(alloc_mw),
    [IB_USER_VERBS_CMD_DEALLOC_MW] = SILENT(dealloc_mw),
    [IB_USER_VERBS_CMD_CREATE_AH] = ANSWERED(create_ah),
    [IB_USER_VERBS_CMD_DESTROY_AH] = SILENT(destroy_ah),
    [IB_USER_VERBS_CMD_ATTACH_MCAST] = SILENT(attach_mcast),
    [IB_USER_VERBS_CMD_DETACH_MCAST] = SILENT(detach_mcast),
    [IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL] = ANSWERED(create_comp_channel),
    [IB_USER_VERBS_CMD_CREATE_CQ] = ANSWERED(create_cq),
    [IB_USER_VERBS_CMD_RESIZE_CQ] = ANSWERED(resize_cq),
    [IB_USER_VERBS_CMD_DESTROY_CQ] = ANSWERED(destroy_cq),
    [IB_USER_VERBS_CMD_CREATE_SRQ] = ANSWERED(create_srq),
    [IB_USER_VERBS_CMD_MODIFY_SRQ] = SILENT(modify_srq),
    [IB_USER_VERBS_CMD_QUERY_SRQ] = ANSWERED(query_srq),
    [IB_USER_VERBS_CMD_DESTROY_SRQ] = ANSWERED(destroy_srq),
    [IB_USER_VERBS_CMD_CREATE_QP] = ANSWERED(create_qp),
    [IB_USER_VERBS_CMD_MODIFY_QP] = SILENT(modify_qp),
    [IB_USER_VERBS_CMD_QUERY_QP] = ANSWERED(query_qp),
    [IB_USER_VERBS_CMD_DESTROY_QP] = ANSWERED(destroy_qp),
};

static command_handler *const extended_commands[] = {
    [IB_USER_VERBS_EX_CMD_QUERY_DEVICE] = query_device_ex,
    [IB_USER_VERBS_EX_CMD_CREATE_CQ] = create_cq_ex,
    [IB_USER_VERBS_EX_CMD_CREATE_QP] = create_qp_ex,
    [IB_USER_VERBS_EX_CMD_CREATE_FLOW] = create_flow,
    [IB_USER_VERBS_EX_CMD_DESTROY_FLOW] = destroy_flow,
    [IB_USER_VERBS_EX_CMD_CREATE_WQ] = create_wq,
    [IB_USER_VERBS_EX_CMD_MODIFY_WQ] = modify_wq,
    [IB_USER_VERBS_EX_CMD_DESTROY_WQ] = destroy_wq,
    [IB_USER_VERBS_EX_CMD_CREATE_RWQ_IND_TBL] = create_table,
    [IB_USER_VERBS_EX_CMD_DESTROY_RWQ_IND_TBL] = destroy_table,
};

/* The user's memory for a command or a response: the common struct, and then the driver's. */
struct user_structs {
    uint8_t *start;
    size_t common_size;
    size_t driver_size;
};

static int run(command_handler *handler, struct context *context, struct user_structs in, struct user_structs out)
{
    struct command command = {.context = context, .whole = in.start, .whole_size = in.common_size};
    if (MAX(in.driver_size, MAX(out.common_size, out.driver_size)) > sizeof command.in)
        return EINVAL;
    if (!context->async_events && handler != get_context)
        return EINVAL;
    memcpy(command.in, in.start, MIN(in.common_size, sizeof command.in));
    memcpy(command.driver.in, in.start + in.common_size, in.driver_size);

    /* A doorbell reaches a card before any command that follows it. */
    driver_step();
    int error = handler(&command);
    if (!error && out.start) {
        memcpy(out.start, command.out, out.common_size);
        memcpy(out.start + out.common_size, command.driver.out, out.driver_size);
    }
    return error;
}

static int run_plain(struct context *context, const struct ib_uverbs_cmd_hdr *header, size_t body_size)
{
    if (header->command >= COUNT(plain_commands) || !plain_commands[header->command].handler)
        return EOPNOTSUPP;
    const struct plain_command *plain = &plain_commands[header->command];
    size_t response_size = header->out_words * 4;
    if (body_size < plain->in_size || response_size < plain->out_size)
        return ENOSPC;

    struct user_structs in = {(uint8_t *)(header + 1), plain->in_size, body_size - plain->in_size};
    struct user_structs out = {NULL, plain->out_size, response_size - plain->out_size};
    if (plain->out_size)
        memcpy(&out.start, in.start, sizeof out.start); /* A command with a response starts with its address. */
    return run(plain->handler, context, in, out);
}

static int run_extended(struct context *context, const struct ib_uverbs_cmd_hdr *header, size_t body_size)
{
    uint32_t number = header->command & IB_USER_VERBS_CMD_COMMAND_MASK;
    if (number >= COUNT(extended_commands) || !extended_commands[number])
        return EOPNOTSUPP;
    const struct ib_uverbs_ex_cmd_hdr *extension = (const void *)(header + 1);
    if (body_size < sizeof *extension ||
        body_size != sizeof *extension + (header->in_words + extension->provider_in_words) * 8)
        return EINVAL;

    struct user_structs in = {(uint8_t *)(extension + 1), header->in_words * 8, extension->provider_in_words * 8};
    struct user_structs out = {POINTER(extension->response), header->out_words * 8, extension->provider_out_words * 8};
    return run(extended_commands[number], context, in, out);
}

int run_command(struct context *context, const void *request, size_t size)
{
    const struct ib_uverbs_cmd_hdr *header = request;
    if (size < sizeof *header)
        return EINVAL;
    if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
        return run_extended(context, header, size - sizeof *header);
    return run_plain(context, header, size - sizeof *header);
}
