package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_FLUSH_GLOBAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_FLUSH_PERSISTENT;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_LOCAL_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_ON_DEMAND;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_CHANGE_ACCESS;
import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_CHANGE_PD;
import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_CHANGE_TRANSLATION;
import static io.github.verbs4j.internal.abi.Abi.MAP_SHARED;
import static io.github.verbs4j.internal.abi.Abi.PROT_READ;
import static io.github.verbs4j.internal.abi.Abi.PROT_WRITE;

import io.github.verbs4j.internal.abi.ibv_mr;
import io.github.verbs4j.internal.abi.ibv_sge;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Os;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_mr}. */
final class SoftMr extends SoftObject {
    SoftPd domain;
    int key;
    int access;
    long iova;
    long length;
    /** Where the first byte really is; zero for the null region. */
    long memory;

    private long lockedBytes;
    private boolean ownsMapping;

    private SoftMr(SoftPd domain, long memory, long length, long iova, int access, long lockedBytes) {
        super(domain.device, ibv_mr.sizeof());
        this.domain = domain;
        this.memory = memory;
        this.length = length;
        this.iova = iova;
        this.access = access;
        this.lockedBytes = lockedBytes;
        key = KeyTable.issue(this);
        use(domain);
        publish();
    }

    static SoftMr register(SoftPd domain, long memory, long length, long iova, int access) {
        check(memory, length, access);
        return new SoftMr(domain, memory, length, iova, access, lock(domain.device, memory, length, access));
    }

    /** Serves any descriptor that the processor can map, as many exporters of dma-bufs allow. */
    static SoftMr registerDescriptor(SoftPd domain, long offset, long length, long iova, int fd, int access) {
        check(1, length, access);
        long inPage = offset % Os.pageBytes();
        int protection = PROT_READ() | ((access & IBV_ACCESS_LOCAL_WRITE()) == 0 ? 0 : PROT_WRITE());
        long mapped = Os.LIBC
                .mmap(MemorySegment.NULL, inPage + length, protection, MAP_SHARED(), fd, offset - inPage)
                .address();
        SoftMr region = new SoftMr(domain, mapped + inPage, length, iova, access, 0);
        region.ownsMapping = true;
        ibv_mr.addr(region.struct, MemorySegment.ofAddress(offset));
        return region;
    }

    static SoftMr withoutMemory(SoftPd domain) {
        return new SoftMr(domain, 0, Long.MAX_VALUE, 0, IBV_ACCESS_LOCAL_WRITE(), 0);
    }

    private static void check(long memory, long length, int access) {
        boolean peersWrite = (access & (IBV_ACCESS_REMOTE_WRITE() | IBV_ACCESS_REMOTE_ATOMIC())) != 0;
        ErrnoException.unlessValid(length > 0 && (!peersWrite || (access & IBV_ACCESS_LOCAL_WRITE()) != 0));
        // As a kernel from before flushes does.
        ErrnoException.unlessValid((access & (IBV_ACCESS_FLUSH_GLOBAL() | IBV_ACCESS_FLUSH_PERSISTENT())) == 0);
        ErrnoException.unless(memory > 0 && memory + length > 0, Errno.EFAULT);
    }

    private static long lock(DeviceState device, long memory, long length, int access) {
        return (access & IBV_ACCESS_ON_DEMAND()) == 0 ? device.lock(memory, length) : 0;
    }

    private void publish() {
        ibv_mr.context(struct, domain.context.struct);
        ibv_mr.pd(struct, domain.struct);
        ibv_mr.addr(struct, MemorySegment.ofAddress(memory));
        ibv_mr.length(struct, length);
        ibv_mr.handle(struct, handle);
        ibv_mr.lkey(struct, key);
        ibv_mr.rkey(struct, key);
    }

    static @Nullable SoftMr withKey(int key) {
        return KeyTable.candidate(key) instanceof SoftMr region && region.key == key ? region : null;
    }

    static boolean covers(long start, long size, long address, long bytes) {
        long offset = address - start;
        return offset >= 0 && bytes >= 0 && bytes <= size - offset;
    }

    /** The real address, which is zero in the null region. */
    long translate(long address) {
        return memory == 0 ? 0 : memory + (address - iova);
    }

    /** There are no device page tables to fill, so advice needs only to be valid. */
    static void checkAdvice(SoftPd domain, MemorySegment sge) {
        SoftMr region = withKey(ibv_sge.lkey(sge));
        long bytes = Integer.toUnsignedLong(ibv_sge.length(sge));
        ErrnoException.unless(
                region != null
                        && region.domain == domain
                        && (region.access & IBV_ACCESS_ON_DEMAND()) != 0
                        && covers(region.iova, region.length, ibv_sge.addr(sge), bytes),
                Errno.EFAULT);
    }

    void reregister(int changes, MemorySegment pd, long start, long bytes, int rights) {
        boolean moves = (changes & IBV_REREG_MR_CHANGE_TRANSLATION()) != 0;
        SoftPd newDomain = (changes & IBV_REREG_MR_CHANGE_PD()) == 0 ? domain : ObjectTable.at(pd, SoftPd.class);
        long newMemory = moves ? start : memory;
        long newLength = moves ? bytes : length;
        int newAccess = (changes & IBV_REREG_MR_CHANGE_ACCESS()) == 0 ? access : rights;
        ErrnoException.unlessValid(memory != 0 && !ownsMapping);
        ErrnoException.unless(!isBusy(), Errno.EBUSY);
        check(newMemory, newLength, newAccess);
        long newlyLocked = lock(device, newMemory, newLength, newAccess);
        device.unlock(lockedBytes);
        lockedBytes = newlyLocked;
        stopUsing(domain);
        use(newDomain);
        domain = newDomain;
        memory = newMemory;
        length = newLength;
        access = newAccess;
        iova = moves ? newMemory : iova;
        int oldKey = key;
        key = KeyTable.issue(this);
        KeyTable.withdraw(oldKey, this);
        publish();
    }

    @Override
    protected void release() {
        KeyTable.withdraw(key, this);
        device.unlock(lockedBytes);
        lockedBytes = 0;
        if (ownsMapping) {
            ownsMapping = false;
            long inPage = memory % Os.pageBytes();
            Os.LIBC.munmap(MemorySegment.ofAddress(memory - inPage), inPage + length);
        }
    }
}
