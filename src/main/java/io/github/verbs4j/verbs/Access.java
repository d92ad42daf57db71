package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_FLUSH_GLOBAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_FLUSH_PERSISTENT;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_HUGETLB;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_LOCAL_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_MW_BIND;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_ON_DEMAND;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_RELAXED_ORDERING;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_WRITE;

import java.util.Set;

/** Rights and options of a region, window or queue pair ({@code enum ibv_access_flags}). The local device may always read. */
public enum Access {
    /** The local device may write, as receives, reads and atomics need. */
    LOCAL_WRITE(IBV_ACCESS_LOCAL_WRITE()),
    /** Peers may write. On a region it brings {@link #LOCAL_WRITE} along. */
    REMOTE_WRITE(IBV_ACCESS_REMOTE_WRITE()),
    /** Peers may read. */
    REMOTE_READ(IBV_ACCESS_REMOTE_READ()),
    /** Peers may do atomic operations. On a region it brings {@link #LOCAL_WRITE} along. */
    REMOTE_ATOMIC(IBV_ACCESS_REMOTE_ATOMIC()),
    /** Memory windows may be bound to the region. */
    WINDOW_BIND(IBV_ACCESS_MW_BIND()),
    /** Pages are not pinned, and the device faults them in. */
    ON_DEMAND(IBV_ACCESS_ON_DEMAND()),
    /** The memory is in huge pages. {@link ProtectionDomain#allocate} takes 2 MiB pages from the kernel's pool. */
    HUGE_PAGES(IBV_ACCESS_HUGETLB()),
    /** The device may reorder its writes to memory. Ignored where it is not supported. */
    RELAXED_ORDERING(IBV_ACCESS_RELAXED_ORDERING()),
    /**
     * Registration fails where the device would be given {@linkplain MemoryRegion#isCopy() a copy} of a file. The
     * option is verbs4j's own, and {@link MemoryRegion#access()} does not report it.
     */
    NO_COPY(1 << 30),
    /** Peers may flush their earlier writes until every reader of the memory sees them. */
    FLUSH_GLOBAL(IBV_ACCESS_FLUSH_GLOBAL()),
    /** Peers may flush their earlier writes until they survive a loss of power. The memory must be persistent. */
    FLUSH_PERSISTENT(IBV_ACCESS_FLUSH_PERSISTENT());

    final int bit;

    Access(int bit) {
        this.bit = bit;
    }

    static Set<Access> of(long mask) {
        return Codes.decodeBits(Access.class, value -> value.bit, mask);
    }

    static final int REMOTE_WRITES = REMOTE_WRITE.bit | REMOTE_ATOMIC.bit;
    static final int REMOTE = REMOTE_WRITES | REMOTE_READ.bit;
    static final int FLUSHES = FLUSH_GLOBAL.bit | FLUSH_PERSISTENT.bit;

    static int mask(Access... access) {
        int mask = 0;
        for (Access one : access) {
            mask |= one.bit;
        }
        return mask;
    }

    /** For windows, which have no options. */
    static int remoteMask(Access... access) {
        return maskAmong(REMOTE, access);
    }

    /** A queue pair, unlike a window, must also allow flushes. */
    static int queuePairMask(Access... access) {
        return maskAmong(REMOTE | FLUSHES, access);
    }

    private static int maskAmong(int allowed, Access... access) {
        int mask = mask(access);
        if ((mask & ~allowed) != 0) {
            throw new IllegalArgumentException(
                    of(mask & ~allowed) + " applies to regions only; choose among " + of(allowed));
        }
        return mask;
    }
}
