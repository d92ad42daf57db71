/* Checks device memory and on-demand paging. */
#include "fixture.h"
#include <sys/mman.h>

enum { PAGE = 4096, ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ };

static struct ibv_dm *allocate(struct ibv_context *context, size_t length)
{
    return ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){.length = length});
}

static void requests_and_copies_see_the_same_device_memory(void)
{
    struct fixture fixture = open_fixture();
    struct ibv_qp *qp = create_loop(fixture.pd, fixture.cq, 0);
    struct ibv_dm *first = allocate(fixture.context, 64), *dm = allocate(fixture.context, 256);
    CHECK(first && dm && !ibv_reg_dm_mr(fixture.pd, dm, 64, 128, ACCESS));
    CHECK(!ibv_reg_dm_mr(fixture.pd, dm, 64, 193, ACCESS | IBV_ACCESS_ZERO_BASED));
    struct ibv_mr *region = ibv_reg_dm_mr(fixture.pd, dm, 64, 128, ACCESS | IBV_ACCESS_ZERO_BASED);
    CHECK(region && ibv_memcpy_to_dm(dm, 64, "on a card", 8) == 0);
    post_read(qp, fixture.region, region, 8);
    CHECK(next_status(fixture.cq) == IBV_WC_SUCCESS && memcmp(fixture.memory, "on a card", 8) == 0);
    strcpy(fixture.memory, "by a write");
    post_write(qp, fixture.region, region, 8);
    char copy[8];
    CHECK(next_status(fixture.cq) == IBV_WC_SUCCESS && ibv_memcpy_from_dm(copy, dm, 64, 8) == 0);
    CHECK(memcmp(copy, "by a write", 8) == 0);
    post_write(qp, fixture.region, region, 129);
    CHECK(next_status(fixture.cq) == IBV_WC_REM_ACCESS_ERR);
    CHECK(ibv_free_dm(dm) == EBUSY && ibv_dereg_mr(region) == 0 && ibv_free_dm(dm) == 0);

    struct ibv_device_attr_ex device;
    CHECK(ibv_query_device_ex(fixture.context, NULL, &device) == 0);
    CHECK(!allocate(fixture.context, device.max_dm_size) && errno == ENOMEM);
    CHECK(ibv_free_dm(first) == 0 && allocate(fixture.context, device.max_dm_size));
}

static bool is_resident(void *page)
{
    unsigned char state;
    CHECK(mincore(page, PAGE, &state) == 0);
    return state & 1;
}

static int prefetch(struct ibv_mr *region, void *start, uint32_t flags)
{
    struct ibv_sge range = {(uintptr_t)start, PAGE, region->lkey};
    return ibv_advise_mr(region->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, flags, &range, 1);
}

/* The region's second page cannot be touched. */
static void pages_come_in_on_demand(bool is_implicit)
{
    struct fixture fixture = open_fixture();
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    struct ibv_mr *region = ibv_reg_mr(fixture.pd, is_implicit ? NULL : pages, is_implicit ? SIZE_MAX : 2 * PAGE,
                                       ACCESS | IBV_ACCESS_ON_DEMAND);
    CHECK(region && !is_resident(pages));
    CHECK(prefetch(region, pages, IBV_ADVISE_MR_FLAG_FLUSH) == 0 && is_resident(pages));
    CHECK(prefetch(region, pages + PAGE, IBV_ADVISE_MR_FLAG_FLUSH) == EFAULT && prefetch(region, pages + PAGE, 0) == 0);
    CHECK(prefetch(fixture.region, fixture.memory, 0) == ENOENT);

    struct ibv_qp *qp = create_loop(fixture.pd, fixture.cq, 0);
    struct ibv_mr target = {.addr = pages, .rkey = region->rkey};
    strcpy(fixture.memory, "paged");
    post_write(qp, fixture.region, &target, PAGE);
    CHECK(next_status(fixture.cq) == IBV_WC_SUCCESS && strcmp(pages, "paged") == 0);
    post_write(qp, fixture.region, &target, PAGE + 1);
    CHECK(next_status(fixture.cq) == IBV_WC_REM_ACCESS_ERR);
}

int main(void)
{
    requests_and_copies_see_the_same_device_memory();
    pages_come_in_on_demand(false);
    pages_come_in_on_demand(true);
    puts("passed");
    return 0;
}
