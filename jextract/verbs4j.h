/*
 * Every C function that verbs4j calls, declared once. README.md beside this file explains the form.
 *
 * Each is a function-pointer typedef, because jextract turns that into a handle that is not tied to one
 * library. The prototypes are spelled out because jextract cannot read __typeof__; AbiProbeTest has a C
 * compiler compare them with the real ones.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/efadv.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Only the second stage of "generate" reads these markers. */
#define CALL(home, failure, ...) typedef
#define DATA_PATH(home, failure) typedef
#define VARIADIC

/* libibverbs */
CALL(libibverbs, NULL) struct ibv_device **(*ibv_get_device_list_fn)(int *num_devices);
CALL(libibverbs, NEVER) void (*ibv_free_device_list_fn)(struct ibv_device **list);
CALL(libibverbs, NULL) const char *(*ibv_get_device_name_fn)(struct ibv_device *device);
CALL(libibverbs, NEVER) __be64 (*ibv_get_device_guid_fn)(struct ibv_device *device);
CALL(libibverbs, NEVER) int (*ibv_get_device_index_fn)(struct ibv_device *device);
CALL(libibverbs, NULL) struct ibv_context *(*ibv_open_device_fn)(struct ibv_device *device);
CALL(libibverbs, STATUS) int (*ibv_close_device_fn)(struct ibv_context *context);
CALL(libibverbs, WOULD_BLOCK) int (*ibv_get_async_event_fn)(struct ibv_context *context, struct ibv_async_event *event);
CALL(libibverbs, NEVER) void (*ibv_ack_async_event_fn)(struct ibv_async_event *event);
CALL(libibverbs, CODE) int (*ibv_query_device_fn)(struct ibv_context *context, struct ibv_device_attr *attr);
CALL(libibverbs, CODE) int (*ibv_query_port_fn)(struct ibv_context *context, uint8_t port_num, struct _compat_ibv_port_attr *attr);
CALL(libibverbs, CODE) int (*ibv_query_port_speed_fn)(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed);
CALL(libibverbs, STATUS) int (*ibv_query_gid_fn)(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid);
CALL(libibverbs, CODE) int (*_ibv_query_gid_ex_fn)(struct ibv_context *context, uint32_t port_num, uint32_t index, struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size);
CALL(libibverbs, NEGATED) ssize_t (*_ibv_query_gid_table_fn)(struct ibv_context *context, struct ibv_gid_entry *entries, size_t max_entries, uint32_t flags, size_t entry_size);
CALL(libibverbs, STATUS) int (*ibv_query_pkey_fn)(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey);
CALL(libibverbs, NEVER) int (*ibv_get_pkey_index_fn)(struct ibv_context *context, uint8_t port_num, __be16 pkey);
CALL(libibverbs, CODE) int (*ibv_resolve_eth_l2_from_gid_fn)(struct ibv_context *context, struct ibv_ah_attr *attr, uint8_t *eth_mac, uint16_t *vid);
CALL(libibverbs, CODE) int (*ibv_fork_init_fn)(void);
CALL(libibverbs, NEVER) enum ibv_fork_status (*ibv_is_fork_initialized_fn)(void);
CALL(libibverbs, NULL) struct ibv_pd *(*ibv_alloc_pd_fn)(struct ibv_context *context);
CALL(libibverbs, CODE) int (*ibv_dealloc_pd_fn)(struct ibv_pd *pd);
CALL(libibverbs, NULL) struct ibv_mr *(*ibv_reg_mr_iova2_fn)(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access);
CALL(libibverbs, NULL) struct ibv_mr *(*ibv_reg_dmabuf_mr_fn)(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access);
CALL(libibverbs, OWN_CODE) int (*ibv_rereg_mr_fn)(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access);
CALL(libibverbs, CODE) int (*ibv_dereg_mr_fn)(struct ibv_mr *mr);
CALL(libibverbs, MINUS_ONE) int (*ibv_dm_export_dmabuf_fd_fn)(struct ibv_dm *dm);
CALL(libibverbs, NULL) struct ibv_comp_channel *(*ibv_create_comp_channel_fn)(struct ibv_context *context);
CALL(libibverbs, CODE) int (*ibv_destroy_comp_channel_fn)(struct ibv_comp_channel *channel);
CALL(libibverbs, NULL) struct ibv_cq *(*ibv_create_cq_fn)(struct ibv_context *context, int cqe, void *cq_context, struct ibv_comp_channel *channel, int comp_vector);
CALL(libibverbs, CODE) int (*ibv_resize_cq_fn)(struct ibv_cq *cq, int cqe);
CALL(libibverbs, CODE) int (*ibv_destroy_cq_fn)(struct ibv_cq *cq);
CALL(libibverbs, WOULD_BLOCK) int (*ibv_get_cq_event_fn)(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context);
CALL(libibverbs, NEVER) void (*ibv_ack_cq_events_fn)(struct ibv_cq *cq, unsigned int nevents);
CALL(libibverbs, NULL) struct ibv_srq *(*ibv_create_srq_fn)(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
CALL(libibverbs, CODE) int (*ibv_modify_srq_fn)(struct ibv_srq *srq, struct ibv_srq_attr *attr, int attr_mask);
CALL(libibverbs, CODE) int (*ibv_query_srq_fn)(struct ibv_srq *srq, struct ibv_srq_attr *attr);
CALL(libibverbs, CODE) int (*ibv_destroy_srq_fn)(struct ibv_srq *srq);
CALL(libibverbs, NULL) struct ibv_qp *(*ibv_create_qp_fn)(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
CALL(libibverbs, NULL) struct ibv_qp_ex *(*ibv_qp_to_qp_ex_fn)(struct ibv_qp *qp);
CALL(libibverbs, CODE) int (*ibv_modify_qp_fn)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask);
CALL(libibverbs, CODE) int (*ibv_query_qp_fn)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask, struct ibv_qp_init_attr *init_attr);
CALL(libibverbs, NEVER) int (*ibv_query_qp_data_in_order_fn)(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags);
CALL(libibverbs, CODE) int (*ibv_query_ece_fn)(struct ibv_qp *qp, struct ibv_ece *ece);
CALL(libibverbs, CODE) int (*ibv_set_ece_fn)(struct ibv_qp *qp, struct ibv_ece *ece);
CALL(libibverbs, CODE) int (*ibv_destroy_qp_fn)(struct ibv_qp *qp);
CALL(libibverbs, NULL) struct ibv_ah *(*ibv_create_ah_fn)(struct ibv_pd *pd, struct ibv_ah_attr *attr);
CALL(libibverbs, STATUS) int (*ibv_init_ah_from_wc_fn)(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc, struct ibv_grh *grh, struct ibv_ah_attr *attr);
CALL(libibverbs, CODE) int (*ibv_destroy_ah_fn)(struct ibv_ah *ah);
CALL(libibverbs, CODE) int (*ibv_attach_mcast_fn)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
CALL(libibverbs, CODE) int (*ibv_detach_mcast_fn)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);

/* verbs.h implements these inline, through a slot of the context of their first argument. */
CALL(ibv_context_ops.alloc_mw, NULL) struct ibv_mw *(*ibv_alloc_mw_fn)(struct ibv_pd *pd, enum ibv_mw_type type);
CALL(ibv_context_ops.bind_mw, CODE) int (*ibv_bind_mw_fn)(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *mw_bind);
CALL(ibv_context_ops.dealloc_mw, CODE) int (*ibv_dealloc_mw_fn)(struct ibv_mw *mw);
CALL(verbs_context.query_device_ex, CODE) int (*ibv_query_device_ex_fn)(struct ibv_context *context, const struct ibv_query_device_ex_input *input, struct ibv_device_attr_ex *attr, size_t attr_size);
CALL(verbs_context.query_port, CODE, ibv_query_port) int (*ibv_query_port_ex_fn)(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr, size_t attr_size);
CALL(verbs_context.query_rt_values, CODE) int (*ibv_query_rt_values_ex_fn)(struct ibv_context *context, struct ibv_values_ex *values);
CALL(verbs_context.advise_mr, CODE) int (*ibv_advise_mr_fn)(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags, struct ibv_sge *sg_list, uint32_t num_sges);
CALL(verbs_context.alloc_null_mr, NULL) struct ibv_mr *(*ibv_alloc_null_mr_fn)(struct ibv_pd *pd);
CALL(verbs_context.create_cq_ex, NULL) struct ibv_cq_ex *(*ibv_create_cq_ex_fn)(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
CALL(verbs_context.modify_cq, CODE) int (*ibv_modify_cq_fn)(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr);
CALL(verbs_context.create_qp_ex, NULL) struct ibv_qp *(*ibv_create_qp_ex_fn)(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
CALL(verbs_context.open_qp, NULL) struct ibv_qp *(*ibv_open_qp_fn)(struct ibv_context *context, struct ibv_qp_open_attr *attr);
CALL(verbs_context.modify_qp_rate_limit, CODE) int (*ibv_modify_qp_rate_limit_fn)(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *attr);
CALL(verbs_context.create_srq_ex, NULL) struct ibv_srq *(*ibv_create_srq_ex_fn)(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);
CALL(verbs_context.get_srq_num, CODE) int (*ibv_get_srq_num_fn)(struct ibv_srq *srq, uint32_t *srq_num);
CALL(verbs_context.open_xrcd, NULL) struct ibv_xrcd *(*ibv_open_xrcd_fn)(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
CALL(verbs_context.close_xrcd, CODE) int (*ibv_close_xrcd_fn)(struct ibv_xrcd *xrcd);
CALL(verbs_context.alloc_td, NULL) struct ibv_td *(*ibv_alloc_td_fn)(struct ibv_context *context, struct ibv_td_init_attr *attr);
CALL(verbs_context.dealloc_td, CODE) int (*ibv_dealloc_td_fn)(struct ibv_td *td);
CALL(verbs_context.alloc_parent_domain, NULL) struct ibv_pd *(*ibv_alloc_parent_domain_fn)(struct ibv_context *context, struct ibv_parent_domain_init_attr *attr);
CALL(verbs_context.alloc_dm, NULL) struct ibv_dm *(*ibv_alloc_dm_fn)(struct ibv_context *context, struct ibv_alloc_dm_attr *attr);
CALL(verbs_context.free_dm, CODE) int (*ibv_free_dm_fn)(struct ibv_dm *dm);
CALL(verbs_context.reg_dm_mr, NULL) struct ibv_mr *(*ibv_reg_dm_mr_fn)(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t dm_offset, size_t length, unsigned int access);
CALL(verbs_context.ibv_create_flow, NULL) struct ibv_flow *(*ibv_create_flow_fn)(struct ibv_qp *qp, struct ibv_flow_attr *attr);
CALL(verbs_context.ibv_destroy_flow, CODE) int (*ibv_destroy_flow_fn)(struct ibv_flow *flow);
CALL(verbs_context.create_counters, NULL) struct ibv_counters *(*ibv_create_counters_fn)(struct ibv_context *context, struct ibv_counters_init_attr *attr);
CALL(verbs_context.attach_counters_point_flow, CODE) int (*ibv_attach_counters_point_flow_fn)(struct ibv_counters *counters, struct ibv_counter_attach_attr *attr, struct ibv_flow *flow);
CALL(verbs_context.read_counters, CODE) int (*ibv_read_counters_fn)(struct ibv_counters *counters, uint64_t *values, uint32_t ncounters, uint32_t flags);
CALL(verbs_context.destroy_counters, CODE) int (*ibv_destroy_counters_fn)(struct ibv_counters *counters);
/* The inline function then sets wq_context, and clears events_completed, the mutex and the condition. */
CALL(verbs_context.create_wq, NULL) struct ibv_wq *(*ibv_create_wq_fn)(struct ibv_context *context, struct ibv_wq_init_attr *attr);
CALL(verbs_context.modify_wq, CODE) int (*ibv_modify_wq_fn)(struct ibv_wq *wq, struct ibv_wq_attr *attr);
CALL(verbs_context.destroy_wq, CODE) int (*ibv_destroy_wq_fn)(struct ibv_wq *wq);
CALL(verbs_context.create_rwq_ind_table, NULL) struct ibv_rwq_ind_table *(*ibv_create_rwq_ind_table_fn)(struct ibv_context *context, struct ibv_rwq_ind_table_init_attr *attr);
CALL(verbs_context.destroy_rwq_ind_table, CODE) int (*ibv_destroy_rwq_ind_table_fn)(struct ibv_rwq_ind_table *table);

/* Device memory has slots of its own. */
CALL(ibv_dm.memcpy_to_dm, CODE) int (*ibv_memcpy_to_dm_fn)(struct ibv_dm *dm, uint64_t dm_offset, const void *host_addr, size_t length);
CALL(ibv_dm.memcpy_from_dm, CODE) int (*ibv_memcpy_from_dm_fn)(void *host_addr, struct ibv_dm *dm, uint64_t dm_offset, size_t length);

/* The classic data path */
DATA_PATH(ibv_context_ops.post_send, CODE) int (*ibv_post_send_fn)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
DATA_PATH(ibv_context_ops.post_recv, CODE) int (*ibv_post_recv_fn)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
DATA_PATH(ibv_context_ops.post_srq_recv, CODE) int (*ibv_post_srq_recv_fn)(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
DATA_PATH(ibv_context_ops.poll_cq, NEGATED) int (*ibv_poll_cq_fn)(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc);
DATA_PATH(ibv_context_ops.req_notify_cq, CODE) int (*ibv_req_notify_cq_fn)(struct ibv_cq *cq, int solicited_only);
DATA_PATH(ibv_wq.post_recv, CODE) int (*ibv_post_wq_recv_fn)(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/* Posting to an extended queue pair */
DATA_PATH(ibv_qp_ex.wr_start, NEVER) void (*ibv_wr_start_fn)(struct ibv_qp_ex *qp);
DATA_PATH(ibv_qp_ex.wr_complete, CODE) int (*ibv_wr_complete_fn)(struct ibv_qp_ex *qp);
DATA_PATH(ibv_qp_ex.wr_abort, NEVER) void (*ibv_wr_abort_fn)(struct ibv_qp_ex *qp);
DATA_PATH(ibv_qp_ex.wr_send, NEVER) void (*ibv_wr_send_fn)(struct ibv_qp_ex *qp);
DATA_PATH(ibv_qp_ex.wr_send_imm, NEVER) void (*ibv_wr_send_imm_fn)(struct ibv_qp_ex *qp, __be32 imm_data);
DATA_PATH(ibv_qp_ex.wr_send_inv, NEVER) void (*ibv_wr_send_inv_fn)(struct ibv_qp_ex *qp, uint32_t invalidate_rkey);
DATA_PATH(ibv_qp_ex.wr_send_tso, NEVER) void (*ibv_wr_send_tso_fn)(struct ibv_qp_ex *qp, void *hdr, uint16_t hdr_sz, uint16_t mss);
DATA_PATH(ibv_qp_ex.wr_rdma_write, NEVER) void (*ibv_wr_rdma_write_fn)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr);
DATA_PATH(ibv_qp_ex.wr_rdma_write_imm, NEVER) void (*ibv_wr_rdma_write_imm_fn)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, __be32 imm_data);
DATA_PATH(ibv_qp_ex.wr_rdma_read, NEVER) void (*ibv_wr_rdma_read_fn)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr);
DATA_PATH(ibv_qp_ex.wr_atomic_cmp_swp, NEVER) void (*ibv_wr_atomic_cmp_swp_fn)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, uint64_t compare, uint64_t swap);
DATA_PATH(ibv_qp_ex.wr_atomic_fetch_add, NEVER) void (*ibv_wr_atomic_fetch_add_fn)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, uint64_t add);
DATA_PATH(ibv_qp_ex.wr_atomic_write, NEVER) void (*ibv_wr_atomic_write_fn)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, const void *value);
/* An older library's struct ends before this slot, so read it only from a queue pair that was made to flush. */
DATA_PATH(ibv_qp_ex.wr_flush, NEVER) void (*ibv_wr_flush_fn)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, size_t len, uint8_t type, uint8_t level);
DATA_PATH(ibv_qp_ex.wr_bind_mw, NEVER) void (*ibv_wr_bind_mw_fn)(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *bind_info);
DATA_PATH(ibv_qp_ex.wr_local_inv, NEVER) void (*ibv_wr_local_inv_fn)(struct ibv_qp_ex *qp, uint32_t invalidate_rkey);
DATA_PATH(ibv_qp_ex.wr_set_ud_addr, NEVER) void (*ibv_wr_set_ud_addr_fn)(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t remote_qpn, uint32_t remote_qkey);
DATA_PATH(ibv_qp_ex.wr_set_xrc_srqn, NEVER) void (*ibv_wr_set_xrc_srqn_fn)(struct ibv_qp_ex *qp, uint32_t remote_srqn);
DATA_PATH(ibv_qp_ex.wr_set_inline_data, NEVER) void (*ibv_wr_set_inline_data_fn)(struct ibv_qp_ex *qp, void *addr, size_t length);
DATA_PATH(ibv_qp_ex.wr_set_sge, NEVER) void (*ibv_wr_set_sge_fn)(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length);
DATA_PATH(ibv_qp_ex.wr_set_sge_list, NEVER) void (*ibv_wr_set_sge_list_fn)(struct ibv_qp_ex *qp, size_t num_sge, const struct ibv_sge *sg_list);

/* Polling an extended completion queue */
DATA_PATH(ibv_cq_ex.start_poll, CODE) int (*ibv_start_poll_fn)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
DATA_PATH(ibv_cq_ex.next_poll, CODE) int (*ibv_next_poll_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.end_poll, NEVER) void (*ibv_end_poll_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_opcode, NEVER) enum ibv_wc_opcode (*ibv_wc_read_opcode_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_vendor_err, NEVER) uint32_t (*ibv_wc_read_vendor_err_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_byte_len, NEVER) uint32_t (*ibv_wc_read_byte_len_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_imm_data, NEVER) __be32 (*ibv_wc_read_imm_data_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_qp_num, NEVER) uint32_t (*ibv_wc_read_qp_num_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_src_qp, NEVER) uint32_t (*ibv_wc_read_src_qp_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_wc_flags, NEVER) unsigned int (*ibv_wc_read_wc_flags_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_slid, NEVER) uint32_t (*ibv_wc_read_slid_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_sl, NEVER) uint8_t (*ibv_wc_read_sl_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_dlid_path_bits, NEVER) uint8_t (*ibv_wc_read_dlid_path_bits_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_completion_ts, NEVER) uint64_t (*ibv_wc_read_completion_ts_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_cvlan, NEVER) uint16_t (*ibv_wc_read_cvlan_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_flow_tag, NEVER) uint32_t (*ibv_wc_read_flow_tag_fn)(struct ibv_cq_ex *cq);
DATA_PATH(ibv_cq_ex.read_completion_wallclock_ns, NEVER) uint64_t (*ibv_wc_read_completion_wallclock_ns_fn)(struct ibv_cq_ex *cq);

/* libmlx5 */
CALL(libmlx5, NULL) struct ibv_qp *(*mlx5dv_create_qp_fn)(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, struct mlx5dv_qp_init_attr *mlx5_attr);
CALL(libmlx5, CODE) int (*mlx5dv_init_obj_fn)(struct mlx5dv_obj *obj, uint64_t obj_type);

/* libefa */
CALL(libefa, CODE) int (*efadv_query_device_fn)(struct ibv_context *context, struct efadv_device_attr *attr, uint32_t inlen);
CALL(libefa, NULL) struct ibv_qp *(*efadv_create_qp_ex_fn)(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, struct efadv_qp_init_attr *efa_attr, uint32_t inlen);

/* librdmacm */
CALL(librdmacm, NULL) struct ibv_context **(*rdma_get_devices_fn)(int *num_devices);
CALL(librdmacm, NEVER) void (*rdma_free_devices_fn)(struct ibv_context **list);
CALL(librdmacm, NULL) struct rdma_event_channel *(*rdma_create_event_channel_fn)(void);
CALL(librdmacm, NEVER) void (*rdma_destroy_event_channel_fn)(struct rdma_event_channel *channel);
CALL(librdmacm, WOULD_BLOCK) int (*rdma_get_cm_event_fn)(struct rdma_event_channel *channel, struct rdma_cm_event **event);
/* It fails only on a null pointer. */
CALL(librdmacm, NEVER) int (*rdma_ack_cm_event_fn)(struct rdma_cm_event *event);
CALL(librdmacm, STATUS) int (*rdma_create_id_fn)(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context, enum rdma_port_space ps);
CALL(librdmacm, STATUS) int (*rdma_destroy_id_fn)(struct rdma_cm_id *id);
CALL(librdmacm, STATUS) int (*rdma_bind_addr_fn)(struct rdma_cm_id *id, struct sockaddr *addr);
CALL(librdmacm, STATUS) int (*rdma_listen_fn)(struct rdma_cm_id *id, int backlog);
CALL(librdmacm, STATUS) int (*rdma_resolve_addr_fn)(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr, int timeout_ms);
CALL(librdmacm, STATUS) int (*rdma_resolve_route_fn)(struct rdma_cm_id *id, int timeout_ms);
CALL(librdmacm, STATUS) int (*rdma_create_qp_fn)(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
CALL(librdmacm, STATUS) int (*rdma_create_qp_ex_fn)(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr);
CALL(librdmacm, NEVER) void (*rdma_destroy_qp_fn)(struct rdma_cm_id *id);
CALL(librdmacm, STATUS) int (*rdma_connect_fn)(struct rdma_cm_id *id, struct rdma_conn_param *param);
CALL(librdmacm, STATUS) int (*rdma_accept_fn)(struct rdma_cm_id *id, struct rdma_conn_param *param);
CALL(librdmacm, STATUS) int (*rdma_reject_fn)(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len);
CALL(librdmacm, STATUS) int (*rdma_disconnect_fn)(struct rdma_cm_id *id);
CALL(librdmacm, STATUS) int (*rdma_create_ep_fn)(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
CALL(librdmacm, STATUS) int (*rdma_migrate_id_fn)(struct rdma_cm_id *id, struct rdma_event_channel *channel);
CALL(librdmacm, STATUS) int (*rdma_set_option_fn)(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen);
CALL(librdmacm, STATUS) int (*rdma_init_qp_attr_fn)(struct rdma_cm_id *id, struct ibv_qp_attr *attr, int *attr_mask);
CALL(librdmacm, STATUS) int (*rdma_establish_fn)(struct rdma_cm_id *id);
CALL(librdmacm, STATUS) int (*rdma_notify_fn)(struct rdma_cm_id *id, enum ibv_event_type event);
CALL(librdmacm, STATUS) int (*rdma_reject_ece_fn)(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len);
CALL(librdmacm, STATUS) int (*rdma_set_local_ece_fn)(struct rdma_cm_id *id, struct ibv_ece *ece);
CALL(librdmacm, STATUS) int (*rdma_get_remote_ece_fn)(struct rdma_cm_id *id, struct ibv_ece *ece);
CALL(librdmacm, STATUS) int (*rdma_join_multicast_ex_fn)(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *attr, void *context);
CALL(librdmacm, STATUS) int (*rdma_leave_multicast_fn)(struct rdma_cm_id *id, struct sockaddr *addr);
CALL(librdmacm, STATUS) int (*rdma_write_cm_event_fn)(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status, uint64_t arg);

/* libc */
CALL(libc, MINUS_ONE) int (*open_fn)(const char *path, int flags, VARIADIC unsigned int mode);
CALL(libc, STATUS) int (*close_fn)(int fd);
CALL(libc, MINUS_ONE) ssize_t (*read_fn)(int fd, void *buf, size_t count);
CALL(libc, MINUS_ONE) ssize_t (*write_fn)(int fd, const void *buf, size_t count);
CALL(libc, MINUS_ONE) int (*fcntl_fn)(int fd, int cmd, VARIADIC int arg);
CALL(libc, MINUS_ONE) int (*eventfd_fn)(unsigned int initval, int flags);
CALL(libc, MINUS_ONE) int (*epoll_create1_fn)(int flags);
CALL(libc, STATUS) int (*epoll_ctl_fn)(int epfd, int op, int fd, struct epoll_event *event);
CALL(libc, MINUS_ONE) int (*epoll_wait_fn)(int epfd, struct epoll_event *events, int maxevents, int timeout);
CALL(libc, MINUS_ONE) void *(*mmap_fn)(void *addr, size_t length, int prot, int flags, int fd, off_t offset);
CALL(libc, STATUS) int (*munmap_fn)(void *addr, size_t length);
CALL(libc, STATUS) int (*madvise_fn)(void *addr, size_t length, int advice);
CALL(libc, CODE) int (*pthread_barrier_init_fn)(pthread_barrier_t *barrier, const pthread_barrierattr_t *attr, unsigned int count);
CALL(libc, NEVER) int (*pthread_barrier_wait_fn)(pthread_barrier_t *barrier);
CALL(libc, STATUS) int (*setenv_fn)(const char *name, const char *value, int overwrite);
CALL(libc, STATUS) int (*unsetenv_fn)(const char *name);
CALL(libc, NEVER) char *(*getenv_fn)(const char *name);
CALL(libc, NEVER) int (*getpagesize_fn)(void);
CALL(libc, STATUS) int (*getrlimit_fn)(__rlimit_resource_t resource, struct rlimit *rlim);
CALL(libc, NEVER) int (*dladdr_fn)(const void *addr, Dl_info *info);
CALL(libc, MINUS_ONE) long (*syscall_fn)(long number, VARIADIC int cmd, unsigned int flags, int cpu_id);
