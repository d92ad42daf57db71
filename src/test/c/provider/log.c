/* The log, the settings, and names for pointers that are the same in every process. */
#include "provider.h"
#include <stdarg.h>
#include <stdio.h>

#define CAPACITY 256

static FILE *stream;
static char *contents;
static size_t content_bytes;
static char *memory;

static struct {
    const char *name;
    long value;
} settings[CAPACITY];
static int setting_count;

static struct object {
    const void *pointer;
    const char *kind;
    unsigned serial;
} objects[CAPACITY];
static int object_count;

__attribute__((constructor)) static void start(void)
{
    stream = open_memstream(&contents, &content_bytes);
    memory = memset(aligned_alloc(RECORDER_MEMORY_BYTES, RECORDER_MEMORY_BYTES), 0, RECORDER_MEMORY_BYTES);
}

void record(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    flockfile(stream);
    vfprintf(stream, format, arguments);
    fputc('\n', stream);
    funlockfile(stream);
    va_end(arguments);
}

const char *text(const char *format, ...)
{
    char *result;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&result, format, arguments) < 0)
        abort();
    va_end(arguments);
    return result;
}

const char *hex(const void *bytes, size_t length)
{
    const char *digits = "";
    for (size_t i = 0; i < length; i++)
        digits = text("%s%02x", digits, ((const unsigned char *) bytes)[i]);
    return digits;
}

long setting(const char *name, long otherwise)
{
    for (int i = setting_count - 1; i >= 0; i--)
        if (!strcmp(settings[i].name, name))
            return settings[i].value;
    return otherwise;
}

void *create(const char *kind, size_t bytes)
{
    unsigned serial = 1;
    for (int i = 0; i < object_count; i++)
        serial += !strcmp(objects[i].kind, kind);
    if (object_count == CAPACITY)
        abort();
    void *pointer = calloc(1, bytes);
    objects[object_count++] = (struct object){pointer, kind, serial};
    return pointer;
}

static const struct object *find(const void *pointer)
{
    for (int i = 0; i < object_count; i++)
        if (objects[i].pointer == pointer)
            return &objects[i];
    return NULL;
}

unsigned serial(const void *object)
{
    return find(object)->serial;
}

const char *name(const void *pointer)
{
    if (!pointer)
        return "NULL";
    const struct object *object = find(pointer);
    /* An ibv_context is the last member of its verbs_context. */
    if (!object)
        object = find((const char *) pointer - offsetof(struct verbs_context, context));
    return object ? text("%s%u", object->kind, object->serial) : text("stray:%p", pointer);
}

const char *address(uint64_t value)
{
    uint64_t offset = value - (uintptr_t) memory;
    return offset < RECORDER_MEMORY_BYTES ? text("memory+%lu", offset) : text("%#lx", value);
}

void recorder_set(const char *name, long value)
{
    if (setting_count == CAPACITY)
        abort();
    settings[setting_count].name = strdup(name);
    settings[setting_count++].value = value;
}

void recorder_observe(const char *name, long value)
{
    record("saw %s %#lx", name, value);
}

char *recorder_memory(void)
{
    return memory;
}

const char *recorder_log(void)
{
    flockfile(stream);
    fflush(stream);
    const char *copy = strndup(contents, content_bytes);
    funlockfile(stream);
    return copy;
}
