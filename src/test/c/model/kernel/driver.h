/*
 * What a device supplies to the kernel part: its kernel driver and its card. A model is the kernel part linked with one
 * implementation of these functions.
 *
 * The kernel part has checked a command, and filled in the object, before it calls the driver. If the driver refuses to
 * create an object, the object is dropped with no further call.
 */
#pragma once
#include "kernel.h"

struct gid_entry {
    union ibv_gid gid;
    enum ibv_gid_type type;
};

struct device {
    const char *name;
    const char *modalias; /* By which libibverbs chooses the provider. */
    const char *node_type;
    unsigned abi_version;
    uint32_t handle_limit;  /* At most MAX_OBJECTS. A key has 8 bits more than a handle. */
    uint32_t region_access; /* The flags with which memory can be registered. */
    unsigned completion_vectors;
    struct ib_uverbs_ex_query_device_resp attributes;
    struct ib_uverbs_query_port_resp port;
    uint64_t port_speed; /* In 100 Mb/s, or 0 if the driver lacks the query. */
    unsigned gid_count; /* The entries in use. The rest of the port's table is empty. */
    const struct gid_entry *gids;
};

/* The provider's own structs, which follow the common ones in a command and in its response. */
struct driver_data {
    uint64_t in[64];
    uint64_t out[64];
};

/* Needs no lock, and nothing else of the driver: the program that writes the sysfs tree calls it too. */
const struct device *driver_device(void);

int driver_create_context(struct context *context, struct driver_data *data);
void driver_create_pd(struct object *pd, struct driver_data *data);
int driver_create_cq(struct cq *cq, struct driver_data *data);
int driver_create_qp(struct qp *qp, struct driver_data *data);
void driver_destroy(struct object *object);

/* Called before the new state and attributes are stored, so that it can refuse them. A work queue has no `change`. */
int driver_modify_qp(struct qp *qp, enum ibv_qp_state next, const struct ib_uverbs_modify_qp *change);

/* Corrects the answer where the card does not report what it was given. */
int driver_query_qp(const struct qp *qp, uint32_t mask, struct ib_uverbs_query_qp_resp *answer);

/* Has the card do all that it can do now, without waiting. Returns whether that was anything. */
bool driver_step(void);

/* A driver may leave out the rest. defaults.c then refuses the verb, or adds nothing to it. */

void driver_query_device(struct driver_data *data);
int driver_create_ah(struct ah *ah, struct driver_data *data);
int driver_resize_cq(struct cq *cq, uint32_t capacity, struct driver_data *data);
int driver_create_srq(struct srq *srq, struct driver_data *data);
int driver_modify_srq(struct srq *srq, const struct ib_uverbs_modify_srq *change);

int driver_create_wq(struct qp *wq, struct driver_data *data);
int driver_create_flow(struct flow *flow, const struct ib_uverbs_flow_attr *rule, struct driver_data *data);
int driver_read_counters(const struct counters *counters, uint64_t *values, size_t count);
int driver_allocate_dm(struct dm *dm, uint32_t log_alignment, struct ib_uverbs_ioctl_hdr *request);

/* Refuses attributes that the device never has, before the kernel part looks at the transition. */
int driver_check_attributes(const struct ib_uverbs_modify_qp *change);

/* Serves a method of one of the driver's own kinds of object. */
int driver_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *request);
