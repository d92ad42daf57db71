/* The table of all objects, and their lifetimes. */
#include "uverbs.h"
#include <stdio.h>

/* Low numbers mean something else to hardware: queue pairs 0 and 1, and keys that a card reserves. */
enum { FIRST_HANDLE = 0x10 };

static struct object *table[MAX_OBJECTS];
static LIST_HEAD(, object) lists[KINDS];
static uint32_t counts[KINDS];

void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory) {
        perror("device model");
        abort();
    }
    return memory;
}

/* Handles go round the table, so that a stale one stays invalid for as long as possible. */
static uint32_t free_handle(void)
{
    static uint32_t last = FIRST_HANDLE;
    uint32_t limit = driver_device()->handle_limit;
    for (unsigned tries = 0; tries < limit; tries++) {
        last = last + 1 < limit ? last + 1 : FIRST_HANDLE;
        if (!table[last])
            return last;
    }
    return 0;
}

static uint32_t most_of(enum kind kind)
{
    const struct ib_uverbs_query_device_resp *limits = &driver_device()->attributes.base;
    const uint32_t most[KINDS] = {
        [PD] = limits->max_pd, [CQ] = limits->max_cq, [AH] = limits->max_ah, [QP] = limits->max_qp,
    };
    return most[kind] ?: MAX_OBJECTS;
}

void *create_object(struct context *context, enum kind kind, size_t size, struct object *pd)
{
    uint32_t handle = counts[kind] < most_of(kind) ? free_handle() : 0;
    if (!handle)
        return NULL;
    counts[kind]++;
    struct object *object = table[handle] = allocate(size);
    *object = (struct object){.kind = kind, .handle = handle, .context = context, .pd = pd};
    LIST_INSERT_HEAD(&lists[kind], object, link);
    if (pd)
        pd->dependents++;
    return object;
}

struct object *first_object(enum kind kind)
{
    return LIST_FIRST(&lists[kind]);
}

void *find_object(enum kind kind, uint32_t handle)
{
    struct object *object = handle < MAX_OBJECTS ? table[handle] : NULL;
    return object && object->kind == kind ? object : NULL;
}

void *find_own_object(const struct command *command, enum kind kind, uint32_t handle)
{
    struct object *object = find_object(kind, handle);
    return object && object->context == command->context ? object : NULL;
}

void hold(struct object *object, void *needed)
{
    if (!needed)
        return;
    object->held = reallocarray(object->held, object->held_count + 1, sizeof *object->held);
    if (!object->held)
        abort();
    object->held[object->held_count++] = needed;
    ((struct object *)needed)->dependents++;
}

/* Undoes `create_object`, for an object that the driver does not know. */
void drop_object(struct object *object)
{
    if (object->pd)
        object->pd->dependents--;
    for (uint32_t index = 0; index < object->held_count; index++)
        object->held[index]->dependents--;
    free(object->held);
    LIST_REMOVE(object, link);
    counts[object->kind]--;
    table[object->handle] = NULL;
    free(object);
}

int destroy_object(struct object *object)
{
    if (!object)
        return EINVAL;
    if (object->dependents)
        return EBUSY;
    driver_destroy(object);
    if (object->context->async_events)
        withdraw_events(object->context->async_events, object);
    if (object->kind == CONTEXT)
        release_context((struct context *)object);
    else if (object->kind == CQ)
        release_cq((struct cq *)object);
    else if (object->kind == QP)
        leave_groups((struct qp *)object);
    drop_object(object);
    return 0;
}

/* How many objects of a kind are alive, for tests that look for leaks. Returns -1 for an unknown kind. */
EXPORT int verbs4j_model_count(const char *name)
{
    static const char *const names[KINDS] = {
        [CONTEXT] = "ctx", [PD] = "pd", [CQ] = "cq", [SRQ] = "srq", [MR] = "mr", [MW] = "mw", [AH] = "ah", [QP] = "qp",
        [DM] = "dm", [COUNTERS] = "counters", [WQ] = "wq", [TABLE] = "table", [FLOW] = "flow",
    };
    for (enum kind kind = 0; kind < KINDS; kind++) {
        if (strcmp(name, names[kind]) != 0)
            continue;
        lock_model();
        int count = counts[kind];
        unlock_model();
        return count;
    }
    return -1;
}
