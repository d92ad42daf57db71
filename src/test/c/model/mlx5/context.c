/* The driver's side of a context. */
#include "ethernet.h"
#include <sys/mman.h>
#include <unistd.h>

/* libmlx5 puts a command in the second byte of a page's number. Device memory has the highest. */
enum { FILE_BYTES = ((MLX5_IB_MMAP_DEVICE_MEM << 8) + DEVICE_MEMORY_PAGES) * PAGE_BYTES };

int driver_create_context(struct context *context, struct driver_data *data)
{
    if (sysconf(_SC_PAGESIZE) != PAGE_BYTES)
        return EOPNOTSUPP;
    if (ftruncate(context->fd, FILE_BYTES) != 0)
        return errno;
    void *pages = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, context->fd, 0);
    if (pages == MAP_FAILED)
        return errno;
    context->driver = allocate(sizeof *context->driver);
    context->driver->pages = pages;
    context->driver->needs_inline_headers = setting("VERBS4J_MODEL_INLINE_HEADERS", 1);
    describe_clock(context->driver);

    struct mlx5_ib_alloc_ucontext_resp *out = (void *)data->out;
    *out = (struct mlx5_ib_alloc_ucontext_resp){
        .response_length = sizeof *out,
        .comp_mask =
            MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET | MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY,
        .qp_tab_size = MAX_OBJECTS,
        .num_ports = 1,
        .cache_line_size = 64,
        .cqe_version = 1,
        .max_sq_desc_sz = MAX_SEND_BYTES,
        .max_rq_desc_sz = MAX_RECEIVE_BYTES,
        .max_send_wqebb = MAX_RING_ENTRIES,
        .max_recv_wr = MAX_RING_ENTRIES,
        .max_srq_recv_wr = MAX_RING_ENTRIES,
        .eth_min_inline = context->driver->needs_inline_headers ? MLX5_USER_INLINE_MODE_L2 : MLX5_USER_INLINE_MODE_NONE,
        .dump_fill_mkey = NULL_KEY,
        .clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1,
        .tot_bfregs = 0, /* None are given now, so libmlx5 asks for each page by ioctl, as on a current kernel. */
        .bf_reg_size = REGISTER_BYTES,
        .log_uar_size = __builtin_ctz(PAGE_BYTES),
        .num_uars_per_page = 1,
        /* Without CREATE_AH, libmlx5 would look for a RoCE peer's MAC address itself, on the real network. */
        .cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
    };
    return 0;
}

void driver_query_device(struct driver_data *data)
{
    struct mlx5_ib_query_device_resp *out = (void *)data->out;
    out->response_length = sizeof *out;
    if (!is_ethernet())
        return;
    out->tso_caps = (struct mlx5_ib_tso_caps){.max_tso = MAX_TSO_BYTES, .supported_qpts = 1 << IBV_QPT_RAW_PACKET};
    out->rss_caps.rx_hash_function = MLX5_RX_HASH_FUNC_TOEPLITZ;
    out->rss_caps.rx_hash_fields_mask = HASH_FIELDS;
}

void driver_create_pd(struct object *pd, struct driver_data *data)
{
    struct mlx5_ib_alloc_pd_resp *out = (void *)data->out;
    out->pdn = pd->handle;
}

static void destroy_context(struct driver_context *context)
{
    free_uars(context);
    munmap(context->pages, FILE_BYTES);
    free(context);
}

void driver_destroy(struct object *object)
{
    if (object->kind == CONTEXT && object->context->driver)
        destroy_context(object->context->driver);
    else if (object->kind == CQ)
        free(((struct cq *)object)->driver);
    else if (object->kind == SRQ)
        free(((struct srq *)object)->driver);
    else if (object->kind == QP || object->kind == WQ)
        release_driver_qp((struct qp *)object);
    else if (object->kind == DM)
        release_dm((struct dm *)object);
    else if (object->kind == FLOW)
        release_flow((struct flow *)object);
}
