/* The multicast groups to which each queue pair is attached. */
#include "uverbs.h"

enum { FIRST_MULTICAST_LID = 0xc000, PERMISSIVE_LID = 0xffff };

struct membership {
    uint8_t gid[16];
    LIST_ENTRY(membership) link;
};

static struct membership *find_membership(const struct qp *qp, const uint8_t gid[16])
{
    struct membership *membership;
    LIST_FOREACH(membership, &qp->groups, link)
        if (memcmp(membership->gid, gid, sizeof membership->gid) == 0)
            return membership;
    return NULL;
}

static void leave(struct membership *membership)
{
    LIST_REMOVE(membership, link);
    free(membership);
}

bool is_attached(const struct qp *qp, const uint8_t gid[16])
{
    return find_membership(qp, gid) != NULL;
}

void leave_groups(struct qp *qp)
{
    while (!LIST_EMPTY(&qp->groups))
        leave(LIST_FIRST(&qp->groups));
}

int attach_mcast(struct command *command)
{
    const struct ib_uverbs_attach_mcast *in = (void *)command->in;
    struct qp *qp = find_own_object(command, QP, in->qp_handle);
    if (!driver_device()->attributes.base.max_mcast_grp)
        return EOPNOTSUPP;
    if (!qp || qp->type != IBV_QPT_UD || !is_multicast(in->gid))
        return EINVAL;
    if (!is_ethernet() && (in->mlid < FIRST_MULTICAST_LID || in->mlid == PERMISSIVE_LID))
        return EINVAL;
    if (!is_attached(qp, in->gid)) {
        struct membership *membership = allocate(sizeof *membership);
        memcpy(membership->gid, in->gid, sizeof membership->gid);
        LIST_INSERT_HEAD(&qp->groups, membership, link);
    }
    return 0;
}

int detach_mcast(struct command *command)
{
    const struct ib_uverbs_detach_mcast *in = (void *)command->in;
    struct qp *qp = find_own_object(command, QP, in->qp_handle);
    struct membership *membership = qp ? find_membership(qp, in->gid) : NULL;
    if (!membership)
        return EINVAL;
    leave(membership);
    return 0;
}
