/* Address handles. The card keeps one entry for each GID in a protection domain, and requests give its number. */
#include "efa.h"

const struct ah *ah_numbered(const struct object *pd, uint32_t number)
{
    FOR_EACH(const struct ah, ah, AH)
        if (ah->object.pd == pd && ah->number == number)
            return ah;
    return NULL;
}

const struct ah *ah_to(const struct object *pd, const uint8_t gid[16])
{
    FOR_EACH(const struct ah, ah, AH)
        if (ah->object.pd == pd && ah->number != UNKNOWN_AH && memcmp(ah->gid, gid, sizeof ah->gid) == 0)
            return ah;
    return NULL;
}

int driver_create_ah(struct ah *ah, struct driver_data *data)
{
    if (ah->gid[0] != 0xfe || ah->gid[1] != 0x80)
        return EINVAL;
    ah->number = UNKNOWN_AH;
    const struct ah *same = ah_to(ah->object.pd, ah->gid);
    uint32_t number = same ? same->number : 0;
    while (!same && ah_numbered(ah->object.pd, number))
        number++;
    ((struct efa_ibv_create_ah_resp *)data->out)->efa_address_handle = ah->number = number;
    return 0;
}
