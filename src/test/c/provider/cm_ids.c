/* Connection ids. Constants are logged by name, so that the header decides what a number means. */
#include "cm.h"
#include <unistd.h>

#define NAMED(constant) \
    case constant:      \
        return #constant

static const char *describe_space(int space)
{
    switch (space) {
        NAMED(RDMA_PS_TCP);
        NAMED(RDMA_PS_UDP);
        NAMED(RDMA_PS_IB);
    }
    return text("%#x", space);
}

static const char *describe_family(int family)
{
    switch (family) {
        NAMED(AF_INET);
        NAMED(AF_INET6);
    }
    return text("%d", family);
}

static const char *describe_option(int option)
{
    switch (option) {
        NAMED(RDMA_OPTION_ID_TOS);
        NAMED(RDMA_OPTION_ID_REUSEADDR);
        NAMED(RDMA_OPTION_ID_AFONLY);
        NAMED(RDMA_OPTION_ID_ACK_TIMEOUT);
    }
    return text("%d", option);
}

static const char *describe_address(const struct sockaddr *any)
{
    char host[INET6_ADDRSTRLEN];
    if (!any)
        return "NULL";
    if (any->sa_family == AF_INET6) {
        const struct sockaddr_in6 *six = (const void *) any;
        return text("[%s]:%u", inet_ntop(AF_INET6, &six->sin6_addr, host, sizeof host), ntohs(six->sin6_port));
    }
    const struct sockaddr_in *four = (const void *) any;
    return text("%s:%u", inet_ntop(any->sa_family, &four->sin_addr, host, sizeof host), ntohs(four->sin_port));
}

static const char *describe_parameters(const struct rdma_conn_param *given)
{
    return text("data=%s responder=%u initiator=%u flow=%u retry=%u rnr_retry=%u srq=%u qp=%#x",
                given->private_data ? hex(given->private_data, given->private_data_len) : "NULL",
                given->responder_resources, given->initiator_depth, given->flow_control, given->retry_count,
                given->rnr_retry_count, given->srq, given->qp_num);
}

static void copy_address(struct sockaddr_storage *to, const struct sockaddr *from)
{
    memcpy(to, from, from->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in));
}

/* As in librdmacm, all ids share one context, which stays open. */
static struct ibv_context *shared_context(void)
{
    static struct ibv_context *shared;
    if (!shared)
        shared = ibv_open_device(ibv_get_device_list(NULL)[0]);
    return shared;
}

struct ibv_context **rdma_get_devices(int *count)
{
    record("rdma_get_devices");
    struct ibv_context **list = create("list", 2 * sizeof *list);
    list[0] = shared_context();
    if (count)
        *count = 1;
    return list;
}

void rdma_free_devices(struct ibv_context **list)
{
    record("rdma_free_devices %s", name(list));
}

static void attach_device(struct rdma_cm_id *id)
{
    id->verbs = shared_context();
    id->port_num = PORTS;
}

static struct rdma_cm_id *create_id(struct rdma_event_channel *channel)
{
    struct id *id = create("id", sizeof *id);
    id->base.channel = channel;
    return &id->base;
}

struct rdma_cm_id *create_request(const struct rdma_cm_id *listener)
{
    struct rdma_cm_id *id = create_id(listener->channel);
    attach_device(id);
    id->route.addr.src_storage = listener->route.addr.src_storage;
    id->route.addr.dst_sin =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(40000), .sin_addr = {inet_addr("192.0.2.9")}};
    return id;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *user, enum rdma_port_space space)
{
    record("rdma_create_id %s user=%s %s", name(channel), name(user), describe_space(space));
    *id = create_id(channel);
    return 0;
}

int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *info, struct ibv_pd *pd, struct ibv_qp_init_attr *qp)
{
    record("rdma_create_ep flags=%s %s type=%d %s source=%s/%u destination=%s/%u route=%zu connect=%zu next=%s pd=%s "
           "qp=%s",
           info->ai_flags == RAI_PASSIVE ? "RAI_PASSIVE" : text("%#x", info->ai_flags),
           describe_family(info->ai_family), info->ai_qp_type, describe_space(info->ai_port_space),
           describe_address(info->ai_src_addr), info->ai_src_len, describe_address(info->ai_dst_addr),
           info->ai_dst_len, info->ai_route_len, info->ai_connect_len, name(info->ai_next), name(pd), name(qp));
    *id = create_id(NULL);
    memcpy(&(*id)->route.addr.src_storage, info->ai_src_addr, info->ai_src_len);
    attach_device(*id);
    return 0;
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
    record("rdma_migrate_id %s %s", name(id), name(channel));
    if ((errno = setting("migrate_errno", 0)))
        return -1;
    id->channel = channel;
    return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    record("rdma_destroy_id %s", name(id));
    drop_events(id);
    return 0;
}

int rdma_set_option(struct rdma_cm_id *id, int level, int option, void *value, size_t bytes)
{
    record("rdma_set_option %s %s %s value=%d bytes=%zu", name(id),
           level == RDMA_OPTION_ID ? "RDMA_OPTION_ID" : text("%d", level), describe_option(option),
           bytes == 1 ? *(uint8_t *) value : *(int *) value, bytes);
    return 0;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *local)
{
    record("rdma_bind_addr %s %s", name(id), describe_address(local));
    copy_address(&id->route.addr.src_storage, local);
    attach_device(id);
    return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    static int refusals;
    record("rdma_listen %s backlog=%d", name(id), backlog);
    return (errno = refusals++ < setting("ports_in_use", 0) ? EADDRINUSE : 0) ? -1 : 0;
}

/* A failure takes a moment, so that a caller who keeps trying does not flood the log. */
static int answer_resolution(struct rdma_cm_id *id, int fails, int failure, int success)
{
    if (fails)
        usleep(10000);
    recorder_raise_cm(id, fails ? failure : success, fails ? setting("resolve_status", -ETIMEDOUT) : 0);
    return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *source, struct sockaddr *peer, int millis)
{
    record("rdma_resolve_addr %s source=%s peer=%s timeout=%s", name(id), describe_address(source),
           describe_address(peer), millis > 0 ? "positive" : "none");
    copy_address(&id->route.addr.dst_storage, peer);
    int fails = ((struct id *) id)->address_attempts++ < setting("address_failures", 0);
    if (!fails)
        attach_device(id);
    return answer_resolution(id, fails, RDMA_CM_EVENT_ADDR_ERROR, RDMA_CM_EVENT_ADDR_RESOLVED);
}

int rdma_resolve_route(struct rdma_cm_id *id, int millis)
{
    record("rdma_resolve_route %s timeout=%s", name(id), millis > 0 ? "positive" : "none");
    int fails = ((struct id *) id)->route_attempts++ < setting("route_failures", 0);
    return answer_resolution(id, fails, RDMA_CM_EVENT_ROUTE_ERROR, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* These three go on to the verbs, which log the attributes. */
int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
    record("rdma_create_qp %s", name(id));
    id->qp = ibv_create_qp(pd, wanted);
    return 0;
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *wanted)
{
    record("rdma_create_qp_ex %s", name(id));
    id->qp = ibv_create_qp_ex(id->verbs, wanted);
    return 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    record("rdma_destroy_qp %s", name(id));
    ibv_destroy_qp(id->qp);
    id->qp = NULL;
}

static int answer_handshake(struct rdma_cm_id *id)
{
    recorder_raise_cm(id, setting("handshake_event", RDMA_CM_EVENT_ESTABLISHED), setting("handshake_status", 0));
    return 0;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *given)
{
    record("rdma_connect %s %s", name(id), describe_parameters(given));
    if ((errno = setting("connect_errno", 0)))
        return -1;
    return answer_handshake(id);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *given)
{
    record("rdma_accept %s %s", name(id), describe_parameters(given));
    return answer_handshake(id);
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *data, uint8_t bytes)
{
    record("rdma_reject_ece %s data=%s", name(id), hex(data, bytes));
    return 0;
}

int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
    record("rdma_set_local_ece %s vendor=%#x options=%#x mask=%#x", name(id), ece->vendor_id, ece->options,
           ece->comp_mask);
    return 0;
}

int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
    record("rdma_get_remote_ece %s", name(id));
    *ece = (struct ibv_ece){.vendor_id = 0x15B3, .options = 0x80000007};
    return 0;
}

int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
    record("rdma_notify %s %s", name(id), event == IBV_EVENT_COMM_EST ? "IBV_EVENT_COMM_EST" : text("%d", event));
    return (errno = setting("notify_errno", 0)) ? -1 : 0;
}

int rdma_disconnect(struct rdma_cm_id *id)
{
    record("rdma_disconnect %s", name(id));
    return 0;
}

int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *join, void *user)
{
    record("rdma_join_multicast_ex %s %s mask=%#x flags=%u", name(id), describe_address(join->addr), join->comp_mask,
           join->join_flags);
    ((struct id *) id)->join_context = user;
    long status = setting("join_status", 0);
    recorder_raise_cm(id, status ? RDMA_CM_EVENT_MULTICAST_ERROR : RDMA_CM_EVENT_MULTICAST_JOIN, status);
    return 0;
}

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *group)
{
    record("rdma_leave_multicast %s %s", name(id), describe_address(group));
    return 0;
}
