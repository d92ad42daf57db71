/*
 * A libibverbs that does no work and logs every call. It is built against the real headers, so the C
 * compiler decides where each slot and field lies.
 */
#pragma once
#define _GNU_SOURCE
#include "../recorder.h"
#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#define PRINTF __attribute__((format(printf, 1, 2)))
#define PORTS 2
#define GIDS_PER_PORT 4

/* log.c. Texts and objects are never freed: a test is short, and so no address is used twice. */
PRINTF void record(const char *format, ...);
PRINTF const char *text(const char *format, ...);
const char *hex(const void *bytes, size_t length);
long setting(const char *name, long otherwise);
void *create(const char *kind, size_t bytes);
unsigned serial(const void *object);
const char *name(const void *object);
const char *address(uint64_t value);

/* Each file fills the slots that it implements. */
void fill_memory_slots(struct verbs_context *table);
void fill_completion_slots(struct verbs_context *table);
void fill_queue_slots(struct verbs_context *table);
void fill_flow_slots(struct verbs_context *table);
void fill_post_slots(struct verbs_context *table);
void fill_builders(struct ibv_qp_ex *qp);

/* False, with a zero GID, for an unused slot. */
int gid_at(unsigned port, unsigned index, union ibv_gid *gid);
struct ibv_mr *create_region(struct ibv_pd *pd);
const char *describe_path(const struct ibv_ah_attr *path);
const char *describe_bind(const struct ibv_mw_bind_info *bind);
const char *describe_sges(const struct ibv_sge *sges, size_t count);
