package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Memory;
import org.jspecify.annotations.Nullable;

/**
 * What a post needs to know of a region or of a pooled buffer. Both have one, so a post treats them alike, and refuses
 * a released buffer by the checks that it already makes for a closed region.
 *
 * <p>Posts read the fields without a lock. That is safe, because the values only go to the device, which refuses a stale
 * key or range.
 */
final class LocalBuffer {
    final MemoryRegionNode region;
    long iova;
    int key;

    // Null once closed, so that one comparison checks liveness, domain and rights.
    private @Nullable ProtectionDomainNode readableIn;
    private @Nullable ProtectionDomainNode writableIn;

    LocalBuffer(MemoryRegionNode region) {
        this.region = region;
    }

    /** Lets requests use the region's bytes from an offset on. */
    void open(long offset) {
        iova = region.iova + offset;
        key = region.localKey;
        readableIn = region.domain;
        writableIn = region.has(Access.LOCAL_WRITE) ? region.domain : null;
    }

    void shut() {
        readableIn = null;
        writableIn = null;
    }

    boolean isShut() {
        return readableIn == null;
    }

    /** {@code user} must not be null, since that would match a closed region. */
    boolean isUsable(@Nullable ProtectionDomainNode user, boolean written) {
        return (written ? writableIn : readableIn) == user;
    }

    /** Fills one {@code ibv_sge} for a queue of a domain. */
    void describe(long sge, long offset, int bytes, ProtectionDomainNode user, boolean written) {
        if (!isUsable(user, written)) {
            throw unusable(user);
        }
        Memory.putLong(sge, Layouts.SGE_ADDRESS, iova + offset);
        Memory.putInts(sge, Layouts.SGE_LENGTH, bytes, key);
    }

    RuntimeException closedError() {
        return !region.isOpen() || this == region.local
                ? region.closedError()
                : new ClosedResourceException("a buffer of " + region + " has been released to its pool; take another");
    }

    private RuntimeException unusable(ProtectionDomainNode user) {
        if (!region.isOpen() || isShut()) {
            return closedError();
        }
        if (region.domain != user) {
            return user.foreign(region);
        }
        return new IllegalArgumentException(region + " has " + region.describeRights()
                + ", but the device must write into it; register it with LOCAL_WRITE");
    }
}
