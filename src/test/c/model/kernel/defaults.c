/* What happens where a driver leaves out one of the optional functions. */
#include "driver.h"

#define DEFAULT __attribute__((weak))

DEFAULT void driver_query_device(struct driver_data *) {}
DEFAULT int driver_create_ah(struct ah *, struct driver_data *) { return 0; }
DEFAULT int driver_check_attributes(const struct ib_uverbs_modify_qp *) { return 0; }

DEFAULT int driver_resize_cq(struct cq *, uint32_t, struct driver_data *) { return EOPNOTSUPP; }
DEFAULT int driver_create_srq(struct srq *, struct driver_data *) { return EOPNOTSUPP; }
DEFAULT int driver_modify_srq(struct srq *, const struct ib_uverbs_modify_srq *) { return EOPNOTSUPP; }
DEFAULT int driver_ioctl(struct context *, struct ib_uverbs_ioctl_hdr *) { return EOPNOTSUPP; }
DEFAULT int driver_create_wq(struct qp *, struct driver_data *) { return EOPNOTSUPP; }
DEFAULT int driver_create_flow(struct flow *, const struct ib_uverbs_flow_attr *, struct driver_data *)
{
    return EOPNOTSUPP;
}
DEFAULT int driver_read_counters(const struct counters *, uint64_t *, size_t) { return EOPNOTSUPP; }
DEFAULT int driver_allocate_dm(struct dm *, uint32_t, struct ib_uverbs_ioctl_hdr *) { return EOPNOTSUPP; }
