/* Completion channels and asynchronous events: a queue, and an eventfd that is readable while the queue has any. */
#include "uverbs.h"
#include <sys/eventfd.h>

struct event {
    const struct object *source;
    uint32_t *read_count; /* A destroy reports it, and libibverbs then waits for that many acknowledgements. */
    size_t size;
    struct ib_uverbs_async_event_desc record; /* A completion event is the first member alone. */
    TAILQ_ENTRY(event) link;
};

struct event_file {
    int fd; /* -1 once the user has closed it. */
    unsigned references;
    TAILQ_HEAD(, event) events;
};

struct event_file *create_event_file(int fd)
{
    struct event_file *file = allocate(sizeof *file);
    file->fd = fd;
    TAILQ_INIT(&file->events);
    return retain_event_file(file);
}

struct event_file *retain_event_file(struct event_file *file)
{
    file->references++;
    return file;
}

void release_event_file(struct event_file *file)
{
    if (--file->references == 0)
        free(file);
}

static void add_event(struct event_file *file, struct event event)
{
    if (file->fd < 0)
        return;
    if (TAILQ_EMPTY(&file->events))
        eventfd_write(file->fd, 1);
    struct event *queued = allocate(sizeof *queued);
    *queued = event;
    TAILQ_INSERT_TAIL(&file->events, queued, link);
}

static void remove_event(struct event_file *file, struct event *event)
{
    TAILQ_REMOVE(&file->events, event, link);
    free(event);
    eventfd_t unused;
    if (TAILQ_EMPTY(&file->events))
        eventfd_read(file->fd, &unused); /* Inside glibc, so it does not come back to the model's read. */
}

void close_event_file(struct event_file *file)
{
    while (!TAILQ_EMPTY(&file->events))
        remove_event(file, TAILQ_FIRST(&file->events));
    file->fd = -1;
    release_event_file(file);
}

void raise_async_event(struct object *source, enum ibv_event_type type)
{
    struct event event = {
        .source = source,
        .read_count = &source->async_events_read,
        .size = sizeof(struct ib_uverbs_async_event_desc),
        .record = {.element = source->user_handle, .event_type = type},
    };
    add_event(source->context->async_events, event);
}

void raise_completion_event(struct cq *cq)
{
    struct event event = {
        .source = &cq->object,
        .read_count = &cq->completion_events_read,
        .size = sizeof(struct ib_uverbs_comp_event_desc),
        .record = {.element = cq->object.user_handle},
    };
    if (cq->channel)
        add_event(cq->channel, event);
}

/* An object's unread events go with it. */
void withdraw_events(struct event_file *file, const struct object *source)
{
    for (struct event *event = TAILQ_FIRST(&file->events), *next; event; event = next) {
        next = TAILQ_NEXT(event, link);
        if (event->source == source)
            remove_event(file, event);
    }
}

/* Returns the event's size, or a negated errno. */
ssize_t take_event(struct event_file *file, void *buffer, size_t size)
{
    struct event *event = TAILQ_FIRST(&file->events);
    if (!event)
        return -EAGAIN;
    if (size < event->size)
        return -EINVAL;
    size = event->size;
    memcpy(buffer, &event->record, size);
    ++*event->read_count;
    remove_event(file, event);
    return size;
}
