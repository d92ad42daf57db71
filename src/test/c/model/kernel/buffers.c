/* Copies between scattered buffers, as a card's DMA does. */
#include "kernel.h"
#include <assert.h>
#include <stdatomic.h>

void clear_buffers(struct buffers *buffers)
{
    buffers->count = 0;
    buffers->length = 0;
}

void add_buffer(struct buffers *buffers, void *start, uint64_t length)
{
    assert(buffers->count < COUNT(buffers->pieces));
    buffers->pieces[buffers->count++] = (struct piece){start, length};
    buffers->length += length;
}

void set_buffer(struct buffers *buffers, void *start, uint64_t length)
{
    clear_buffers(buffers);
    add_buffer(buffers, start, length);
}

/* Programs poll on the end of a message, and memmove stores in any order. So the last word goes last. */
static void copy_in_order(uint8_t *to, const uint8_t *from, uint64_t length)
{
    uint64_t head = length - MIN(length, sizeof(uint64_t));
    memmove(to, from, head);
    atomic_thread_fence(memory_order_release);
    memmove(to + head, from + head, length - head);
}

void copy_buffers(const struct buffers *to, uint64_t offset, const struct buffers *from)
{
    assert(offset + from->length <= to->length);
    const struct piece *target = to->pieces;
    for (const struct piece *source = from->pieces; source < from->pieces + from->count; source++) {
        for (uint64_t done = 0; done < source->length;) {
            for (; offset >= target->length; target++)
                offset -= target->length;
            uint64_t length = MIN(source->length - done, target->length - offset);
            if (target->start && source->start)
                copy_in_order(target->start + offset, source->start + done, length);
            else if (target->start)
                memset(target->start + offset, 0, length);
            done += length;
            offset += length;
        }
    }
}
