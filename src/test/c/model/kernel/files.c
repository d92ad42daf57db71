/* Which of the process's descriptors belong to the model. */
#include "uverbs.h"
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_FDS = 1 << 20 };

static struct context *_Atomic contexts[MAX_FDS];
static struct event_file *_Atomic event_files[MAX_FDS];
static pid_t owner;

struct context *context_of(int fd)
{
    return fd >= 0 && fd < MAX_FDS ? contexts[fd] : NULL;
}

struct event_file *event_file_of(int fd)
{
    return fd >= 0 && fd < MAX_FDS ? event_files[fd] : NULL;
}

static int within_table(int fd)
{
    if (fd < MAX_FDS)
        return fd;
    close(fd);
    errno = EMFILE;
    return -1;
}

/* Returns a descriptor, or sets errno. */
int open_device(void)
{
    int fd = within_table(memfd_create(DEVICE_FILE, MFD_CLOEXEC));
    if (fd < 0)
        return -1;
    struct context *context = create_object(NULL, CONTEXT, sizeof *context, NULL);
    if (!context) {
        close(fd);
        errno = ENOMEM;
        return -1;
    }
    owner = getpid();
    context->object.context = context;
    context->fd = fd;
    contexts[fd] = context;
    return fd;
}

int open_event_file(struct event_file **file, uint32_t *fd)
{
    int opened = within_table(eventfd(0, EFD_CLOEXEC));
    if (opened < 0)
        return errno;
    *file = event_files[opened] = create_event_file(opened);
    *fd = opened;
    return 0;
}

static void destroy_all_of(struct context *context)
{
    for (int kind = KINDS - 1; kind > CONTEXT; kind--) {
        for (struct object *object = first_object(kind), *next; object; object = next) {
            next = LIST_NEXT(object, link);
            if (object->context == context)
                destroy_object(object);
        }
    }
    destroy_object(&context->object);
}

/* Takes the lock itself. */
void close_file(int fd)
{
    /* A child closes its copies before exec. After vfork it shares this memory, and after fork the lock may be held. */
    if (getpid() != owner)
        return;
    lock_model();
    if (contexts[fd])
        destroy_all_of(contexts[fd]);
    if (event_files[fd])
        close_event_file(event_files[fd]);
    contexts[fd] = NULL;
    event_files[fd] = NULL;
    unlock_model();
}
