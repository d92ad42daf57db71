/*
 * Scenarios written as a C programmer would, with the header's own inline functions and macros. Each
 * has the name of the Java test that must make the same calls and see the same results.
 */
#pragma once
#include "../recorder.h"
#include <arpa/inet.h>
#include <infiniband/verbs.h>

#define saw(name, value) recorder_observe(name, (long) (value))

#define REMOTE_ADDRESS 0x7F0000001000
#define REMOTE_KEY 0xF00DCAFE
#define IMMEDIATE 0x89ABCDEF

/* What every scenario starts with. The region is the first page of the memory. */
extern struct ibv_context *context;
extern struct ibv_pd *pd;
extern struct ibv_comp_channel *channel;
extern struct ibv_cq *cq;
extern struct ibv_mr *mr;
extern char *memory;

struct ibv_sge sge(size_t offset, uint32_t length);
struct ibv_ah_attr global_path(void);

/* A queue pair that is ready to send; an extended one unless operations is zero. */
struct ibv_qp *ready_queue_pair(enum ibv_qp_type type, uint64_t operations);
