/* What the files of the kernel part share, and a driver does not need. */
#pragma once
#include "driver.h"

#define DEVICE_FILE "uverbs0"
enum { DEVICE_MAJOR = 231, DEVICE_MINOR = 192 };

/* A copy of one command, and its response. Both are padded with zeros, so any version of a struct fits. */
struct command {
    struct context *context;
    const void *whole; /* The common struct where the user has it, for those that can be longer than `in`. */
    size_t whole_size;
    uint64_t in[64];
    uint64_t out[64];
    struct driver_data driver;
    struct ib_uverbs_ioctl_hdr *ioctl; /* A method that has no written form has only this and the context. */
};

/* commands.c */
int run_command(struct context *context, const void *request, size_t size);

/* ioctls.c. An input of up to 8 bytes is its attribute's `data`, as is a handle. An absent one reads as 0. */
int run_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *request);
struct ib_uverbs_attr *find_attribute(struct ib_uverbs_ioctl_hdr *request, uint16_t id);
uint64_t input(const struct command *command, uint16_t id);
void put_handle(const struct command *command, uint16_t id, const struct object *object);

/* objects.c. `create_object` returns null when the device has no room for another. */
void *create_object(struct context *context, enum kind kind, size_t size, struct object *pd);
void *find_own_object(const struct command *command, enum kind kind, uint32_t handle);
void drop_object(struct object *object);
int destroy_object(struct object *object);

/* files.c. The two lookups need no lock. */
struct context *context_of(int fd);
struct event_file *event_file_of(int fd);
int open_device(void);
int open_event_file(struct event_file **file, uint32_t *fd);
void close_file(int fd);

/* events.c */
struct event_file *create_event_file(int fd);
struct event_file *retain_event_file(struct event_file *file);
void release_event_file(struct event_file *file);
void close_event_file(struct event_file *file);
void withdraw_events(struct event_file *file, const struct object *source);
ssize_t take_event(struct event_file *file, void *buffer, size_t size);

/* thread.c */
void start_card(void);

/* The commands, in the files named for their objects. */
typedef int command_handler(struct command *command);
command_handler get_context, query_device, query_device_ex, query_port, alloc_pd, dealloc_pd;
command_handler reg_mr, rereg_mr, dereg_mr, alloc_mw, dealloc_mw;
command_handler create_ah, destroy_ah, attach_mcast, detach_mcast;
command_handler create_comp_channel, create_cq, create_cq_ex, resize_cq, destroy_cq;
command_handler create_srq, modify_srq, query_srq, destroy_srq;
command_handler create_qp, create_qp_ex, modify_qp, query_qp, destroy_qp;
command_handler create_wq, modify_wq, destroy_wq, create_table, destroy_table;
command_handler create_flow, destroy_flow, create_counters, read_counters, destroy_counters;
command_handler alloc_dm, free_dm, reg_dm_mr, advise_mr, query_port_speed;

/* What an object of each kind holds, besides its domain. */
void release_context(struct context *context);
void release_cq(struct cq *cq);
void leave_groups(struct qp *qp);

/* flows.c, pinning.c, addresses.c and transitions.c */
bool has_net_raw(void);
int pin(uint64_t start, uint64_t length, bool writable);
int check_path(const struct ib_uverbs_qp_dest *path);
bool is_valid_transition(enum ibv_qp_type type, enum ibv_qp_state from, enum ibv_qp_state to, uint32_t mask);
