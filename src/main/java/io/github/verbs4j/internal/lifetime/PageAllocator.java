package io.github.verbs4j.internal.lifetime;

import static io.github.verbs4j.internal.abi.Abi.MADV_DONTFORK;
import static io.github.verbs4j.internal.abi.Abi.MADV_DONTNEED;
import static io.github.verbs4j.internal.abi.Abi.MADV_NOHUGEPAGE;
import static io.github.verbs4j.internal.abi.Abi.MAP_ANONYMOUS;
import static io.github.verbs4j.internal.abi.Abi.MAP_HUGETLB;
import static io.github.verbs4j.internal.abi.Abi.MAP_HUGE_SHIFT;
import static io.github.verbs4j.internal.abi.Abi.MAP_PRIVATE;
import static io.github.verbs4j.internal.abi.Abi.PROT_READ;
import static io.github.verbs4j.internal.abi.Abi.PROT_WRITE;

import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Os;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Hands out zeroed, whole pages.
 *
 * <p>A process may have only {@code vm.max_map_count} mappings, usually 65,530, and each hole that {@code munmap} makes
 * adds one. So small allocations are blocks of a slab: one mapping, divided into blocks of one size. A freed block's
 * pages go back to the kernel at once, and the slab is unmapped with its last block.
 */
final class PageAllocator {
    private static final long HUGE_PAGE_BYTES = 2 << 20;
    private static final long MAX_BLOCK_BYTES = 1 << 20;
    private static final long MAX_SLAB_BYTES = 16 << 20;

    /**
     * For each power of two, the first slab that has a free block of that size. Its monitor guards every slab. The lists
     * are linked by hand, so that freeing allocates nothing and no Error can interrupt a change to one.
     */
    private static final @Nullable Slab[] WITH_ROOM = new Slab[Long.SIZE];

    /** {@code free} must be run at most once. It throws no exception. */
    record Pages(long address, Runnable free) {}

    private PageAllocator() {}

    /** Throws {@link CallFailure} if the kernel refuses. */
    static Pages allocate(long bytes, boolean hugePages) {
        if (hugePages) {
            int flags = MAP_HUGETLB() | (Long.numberOfTrailingZeros(HUGE_PAGE_BYTES) << MAP_HUGE_SHIFT());
            return mapAlone(Math.ceilDiv(bytes, HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES, flags);
        }
        if (bytes > MAX_BLOCK_BYTES) {
            return mapAlone(bytes, 0);
        }
        int shift = Long.SIZE - Long.numberOfLeadingZeros(Math.max(bytes, Os.pageBytes()) - 1);
        synchronized (WITH_ROOM) {
            Slab slab = WITH_ROOM[shift];
            return (slab != null ? slab : new Slab(shift)).take();
        }
    }

    private static Pages mapAlone(long bytes, int flags) {
        long address = map(bytes, flags);
        return new Pages(address, () -> unmap(address, bytes));
    }

    private static long map(long bytes, int flags) {
        return Os.LIBC
                .mmap(
                        MemorySegment.NULL,
                        bytes,
                        PROT_READ() | PROT_WRITE(),
                        MAP_PRIVATE() | MAP_ANONYMOUS() | flags,
                        -1,
                        0)
                .address();
    }

    private static void unmap(long address, long bytes) {
        try {
            Os.LIBC.munmap(MemorySegment.ofAddress(address), bytes);
        } catch (CallFailure failure) {
            advise(address, bytes, MADV_DONTNEED());
            Log.LOGGER.warn(
                    "munmap failed with {}, so {} bytes of address space stay reserved. The process probably has vm.max_map_count mappings.",
                    Errno.describe(failure.errno()),
                    bytes);
        }
    }

    /** Returns whether the kernel took the advice. */
    private static boolean advise(long address, long bytes, int advice) {
        try {
            Os.LIBC.madvise(MemorySegment.ofAddress(address), bytes, advice);
            return true;
        } catch (CallFailure refused) {
            return false;
        }
    }

    private static final class Slab {
        private final int shift;
        private final long bytes;
        private final long address;
        private final long allBlocks;

        /** One bit for each block. A slab in the list always has one set. */
        private long freeBlocks;

        private boolean listed;
        private @Nullable Slab previous;
        private @Nullable Slab next;

        Slab(int shift) {
            this.shift = shift;
            long blocks = Math.min(Long.SIZE, MAX_SLAB_BYTES >> shift);
            bytes = blocks << shift;
            allBlocks = -1L >>> (Long.SIZE - blocks);
            freeBlocks = allBlocks;
            address = map(bytes, 0);
            // One small region must not occupy a transparent huge page.
            advise(address, bytes, MADV_NOHUGEPAGE());
            // With fork support on, libibverbs gives this advice for each region, which would split the mapping.
            advise(address, bytes, MADV_DONTFORK());
            link();
        }

        Pages take() {
            long bit = Long.lowestOneBit(freeBlocks);
            long block = address + ((long) Long.numberOfTrailingZeros(bit) << shift);
            Pages pages = new Pages(block, () -> free(block, bit));
            if (freeBlocks == bit) {
                unlink();
            }
            freeBlocks &= ~bit;
            return pages;
        }

        private void free(long block, long bit) {
            long blockBytes = 1L << shift;
            // The next user gets new, zeroed pages. The kernel refuses that to a process that has called mlockall.
            if (!advise(block, blockBytes, MADV_DONTNEED())) {
                Memory.at(block, blockBytes).fill((byte) 0);
            }
            // Deregistration may have withdrawn this advice.
            advise(block, blockBytes, MADV_DONTFORK());
            synchronized (WITH_ROOM) {
                freeBlocks |= bit;
                if (freeBlocks != allBlocks) {
                    link();
                    return;
                }
                unlink();
            }
            unmap(address, bytes);
        }

        private void link() {
            if (listed) {
                return;
            }
            next = WITH_ROOM[shift];
            if (next != null) {
                next.previous = this;
            }
            WITH_ROOM[shift] = this;
            listed = true;
        }

        private void unlink() {
            if (!listed) {
                return;
            }
            if (previous == null) {
                WITH_ROOM[shift] = next;
            } else {
                previous.next = next;
            }
            if (next != null) {
                next.previous = previous;
            }
            previous = null;
            next = null;
            listed = false;
        }
    }
}
