/* Event channels: a queue of events behind an eventfd. */
#include "cm.h"
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct event {
    struct rdma_cm_event base;
    unsigned char data[4];
    unsigned serial;
    struct event *next;
};

struct channel {
    struct rdma_event_channel base;
    struct event *first;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned event_count;

struct rdma_event_channel *rdma_create_event_channel(void)
{
    record("rdma_create_event_channel");
    if ((errno = setting("channel_errno", 0)))
        return NULL;
    struct channel *channel = create("events", sizeof *channel);
    channel->base.fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    return &channel->base;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    record("rdma_destroy_event_channel %s", name(channel));
    close(channel->fd);
}

/* What the peer sent. The numbers all differ, so that a mix-up shows, and the data is an SRQ number. */
static void fill_peer_parameters(struct event *event)
{
    uint32_t number = htonl(0xFEDC01);
    memcpy(event->data, &number, sizeof event->data);
    event->base.param.conn = (struct rdma_conn_param){
        .private_data = event->data, .private_data_len = sizeof event->data, .responder_resources = 200,
        .initiator_depth = 9, .flow_control = 1, .retry_count = 3, .rnr_retry_count = 5, .srq = 0,
        .qp_num = 0x987654};
}

void recorder_raise_cm(struct rdma_cm_id *id, long type, long status)
{
    struct event *event = calloc(1, sizeof *event);
    event->base = (struct rdma_cm_event){.id = id, .event = type, .status = status};
    switch (type) {
    case RDMA_CM_EVENT_CONNECT_REQUEST:
        event->base.listen_id = id;
        event->base.id = create_request(id);
        fill_peer_parameters(event);
        break;
    case RDMA_CM_EVENT_ESTABLISHED:
        /* The accepting side already got the peer's parameters with the request. */
        if (((struct id *) id)->route_attempts)
            fill_peer_parameters(event);
        break;
    case RDMA_CM_EVENT_REJECTED:
        if (setting("reject_data", 0))
            fill_peer_parameters(event);
        break;
    case RDMA_CM_EVENT_USER:
        event->base.param.arg = setting("event_argument", 0);
        break;
    case RDMA_CM_EVENT_MULTICAST_JOIN:
    case RDMA_CM_EVENT_MULTICAST_ERROR:
        event->base.param.ud = (struct rdma_ud_param){
            .private_data = ((struct id *) id)->join_context, .qp_num = 0xFFFFFF, .qkey = RDMA_UDP_QKEY,
            .ah_attr = {.dlid = 0xC001, .port_num = PORTS}};
        break;
    }
    pthread_mutex_lock(&lock);
    event->serial = ++event_count;
    struct event **last = &((struct channel *) id->channel)->first;
    while (*last)
        last = &(*last)->next;
    *last = event;
    pthread_mutex_unlock(&lock);
    if (eventfd_write(id->channel->fd, 1))
        abort();
}

void drop_events(const struct rdma_cm_id *id)
{
    eventfd_t one;
    if (!id->channel)
        return;
    pthread_mutex_lock(&lock);
    for (struct event **link = &((struct channel *) id->channel)->first; *link;) {
        if ((*link)->base.id == id && !eventfd_read(id->channel->fd, &one))
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&lock);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **result)
{
    eventfd_t one;
    if (eventfd_read(channel->fd, &one))
        return -1;
    pthread_mutex_lock(&lock);
    struct event *event = ((struct channel *) channel)->first;
    ((struct channel *) channel)->first = event->next;
    pthread_mutex_unlock(&lock);
    record("rdma_get_cm_event %u", event->serial);
    *result = &event->base;
    return 0;
}

/* librdmacm frees the event here. Wiping it instead shows a late read, and a second acknowledgement too. */
int rdma_ack_cm_event(struct rdma_cm_event *acknowledged)
{
    struct event *event = (struct event *) acknowledged;
    record("rdma_ack_cm_event %u", event->serial);
    memset(event, 0, offsetof(struct event, serial));
    return 0;
}
