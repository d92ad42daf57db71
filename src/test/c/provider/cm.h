/*
 * The provider is a librdmacm too. It opens no socket: addresses are only copied, and every event comes from a
 * setting or from recorder_raise_cm.
 */
#pragma once
#include "provider.h"
#include <rdma/rdma_cma.h>

struct id {
    struct rdma_cm_id base;
    long address_attempts;
    long route_attempts;
    void *join_context;
};

/* An id on the listener's channel and device, from the peer 192.0.2.9:40000. */
struct rdma_cm_id *create_request(const struct rdma_cm_id *listener);

/* As the kernel does with the unread events of an id that is destroyed. */
void drop_events(const struct rdma_cm_id *id);
