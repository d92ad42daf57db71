package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.lifetime.Mapping;
import io.github.verbs4j.internal.lifetime.ScopePin;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;
import java.util.function.Supplier;

/** Checks memory, holds it in place and registers it. */
final class Registration {
    private Registration() {}

    /** Adds the rights that others imply, and drops the option that is not the device's. */
    static int rights(Access... access) {
        int mask = Access.mask(access) & ~Access.NO_COPY.bit;
        return (mask & Access.REMOTE_WRITES) == 0 ? mask : mask | Access.LOCAL_WRITE.bit;
    }

    /** The kernel accepts the huge page flag only with on-demand paging, so it is otherwise left out. */
    static int nativeFlags(int rights) {
        return (rights & Access.ON_DEMAND.bit) == 0 ? rights & ~Access.HUGE_PAGES.bit : rights;
    }

    static MemoryRegion allocate(ProtectionDomain domain, OptionalLong iova, long bytes, Access[] access) {
        int rights = rights(access);
        return domain.node.useForChange(domain).call(() -> {
            requireSize(domain.node, bytes);
            Mapping mapping = map(bytes, (rights & Access.HUGE_PAGES.bit) != 0);
            return own(domain, mapping, iova.orElse(mapping.address()), rights, false);
        });
    }

    /** Registers a mapping, which is released with the region or on failure. The domain must be in use. */
    static MemoryRegion own(ProtectionDomain domain, Mapping mapping, long iova, int rights, boolean isCopy) {
        MemoryRegionNode node =
                register(domain.node, mapping.address(), mapping.bytes(), iova, rights, () -> mapping::release);
        node.isCopy = isCopy;
        return new MemoryRegion(domain, node, mapping::expose);
    }

    static Mapping map(long bytes, boolean hugePages) {
        try {
            return Mapping.anonymous(bytes, hugePages);
        } catch (CallFailure failure) {
            throw VerbsErrors.failure(Call.MMAP, failure.errno(), whyNotMapped(failure.errno(), bytes, hugePages));
        }
    }

    private static String whyNotMapped(int errno, long bytes, boolean hugePages) {
        if (errno != Errno.ENOMEM.code()) {
            return "the kernel refused " + bytes + " bytes"
                    + (hugePages
                            ? " in 2 MiB pages, which it may lack"
                            : "; after mlockall they count against `ulimit -l`");
        }
        return hugePages
                ? "the kernel has too few free 2 MiB pages for " + bytes
                        + " bytes; raise /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"
                : "the system cannot provide " + bytes + " bytes, or the process has vm.max_map_count mappings";
    }

    static MemoryRegion register(
            ProtectionDomain domain, long iova, MemorySegment segment, boolean pin, Access[] access) {
        int rights = rights(access);
        return domain.node.useForChange(domain).call(() -> {
            MemoryRegionNode node;
            try {
                node = register(
                        domain.node,
                        segment.address(),
                        segment.byteSize(),
                        iova,
                        rights,
                        () -> hold(domain.node, segment, rights, pin));
            } catch (VerbsException e) {
                if (e.errno() != Errno.EFAULT.code() || !segment.isMapped() || !segment.isReadOnly()) {
                    throw e;
                }
                requireCopyAllowed(e, access, "map the file for writing, or use registerFile");
                node = registerCopy(domain.node, iova, segment, rights, pin);
            }
            return new MemoryRegion(domain, node, _ -> segment);
        });
    }

    static void requireCopyAllowed(VerbsException refusal, Access[] access, String remedy) {
        if ((Access.mask(access) & Access.NO_COPY.bit) != 0) {
            throw VerbsErrors.because(
                    refusal, "Linux before 6.2 cannot pin a read-only mapping, and NO_COPY forbids a copy; " + remedy);
        }
    }

    static void warnOfCopy(long bytes) {
        Log.LOGGER.warn(
                "This kernel cannot pin a read-only mapping, so a copy of its {} bytes is registered. Peers will not see later changes to the file.",
                bytes);
    }

    /** Before 6.2, Linux pins every page for writing, which a shared read-only mapping forbids. */
    private static MemoryRegionNode registerCopy(
            ProtectionDomainNode domain, long iova, MemorySegment segment, int rights, boolean pin) {
        long inPage = segment.address() % Os.pageBytes();
        Runnable releaseOriginal = hold(domain, segment, rights, pin);
        Mapping copy;
        try {
            copy = map(inPage + segment.byteSize(), false);
        } catch (VerbsException e) {
            throw CloseStack.undoAfter(e, releaseOriginal);
        }
        Runnable release = () -> {
            copy.release();
            releaseOriginal.run();
        };
        long address = copy.address() + inPage;
        try {
            Memory.at(address).copyFrom(segment);
            warnOfCopy(segment.byteSize());
        } catch (InternalError pageIsGone) {
            throw CloseStack.undoAfter(truncated(segment.byteSize()), release);
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, release);
        }
        MemoryRegionNode node = register(
                domain,
                address,
                segment.byteSize(),
                domain.context.provider.honoursIova() ? iova : address,
                rights,
                () -> release);
        node.isCopy = true;
        return node;
    }

    static VerbsException truncated(long bytes) {
        return VerbsErrors.failure(
                Call.IBV_REG_MR_IOVA2,
                Errno.EFAULT.code(),
                "the file has been truncated, and no longer has all " + bytes + " bytes; map it again");
    }

    /** Checks the caller's memory, and keeps it from being freed until the result is run. */
    static Runnable hold(ProtectionDomainNode domain, MemorySegment segment, int rights, boolean pin) {
        if (!segment.isNative()) {
            throw new IllegalArgumentException(
                    "a heap segment of " + segment.byteSize()
                            + " bytes cannot be registered, as the collector moves it; use allocate() and copy, or native memory");
        }
        requireSize(domain, segment.byteSize());
        requireWritable(segment, rights);
        if (!segment.scope().isAlive()) {
            throw new IllegalStateException("the segment's arena is closed; register memory that is alive");
        }
        Runnable shared = Mapping.share(segment);
        if (shared != null) {
            return shared;
        }
        if (!pin) {
            return ScopePin.keepReachable(segment);
        }
        if (ScopePin.isConfined(segment)) {
            throw new IllegalArgumentException(
                    "the segment's arena is confined, so it could be closed under the device; use Arena.ofShared(), Arena.ofAuto() or allocate()");
        }
        return ScopePin.hold(segment);
    }

    static void requireWritable(MemorySegment segment, int rights) {
        if (segment.isReadOnly() && (rights & Access.LOCAL_WRITE.bit) != 0) {
            throw new IllegalArgumentException("the segment is read-only, so it cannot have " + Access.of(rights)
                    + "; ask for REMOTE_READ or for nothing");
        }
    }

    static void requireSize(ProtectionDomainNode domain, long bytes) {
        Require.range("the size of a region", bytes, 1, Long.MAX_VALUE);
        domain.context.requireAtMost("the size of a region", bytes, domain.context.limits.maxRegionBytes());
    }

    static void requireSamePageOffset(long iova, long address, long bytes) {
        if (iova == address) {
            return;
        }
        long page = Os.pageBytes();
        if (((iova ^ address) & (page - 1)) != 0) {
            throw new IllegalArgumentException("iova is 0x" + Long.toHexString(iova) + ", but must lie "
                    + (address & (page - 1)) + " bytes into a page of " + page + ", as the memory does");
        }
        if (Long.compareUnsigned(iova + bytes - 1, iova) < 0) {
            throw new IllegalArgumentException(
                    bytes + " bytes at iova 0x" + Long.toHexString(iova) + " pass the end of the address space");
        }
    }

    /** {@code hold} keeps the memory in place, and returns what releases it. */
    private static MemoryRegionNode register(
            ProtectionDomainNode domain, long address, long bytes, long iova, int rights, Supplier<Runnable> hold) {
        return new PendingRegion(domain)
                .register(iova, bytes, rights, hold, () -> callDevice(domain, address, bytes, iova, rights));
    }

    private static MemorySegment callDevice(
            ProtectionDomainNode domain, long address, long bytes, long iova, int rights) {
        if (iova != address && !domain.context.provider.honoursIova()) {
            throw domain.context.unsupported(
                    Call.IBV_REG_MR_IOVA2,
                    "cannot give a region an address of your choice; use allocate or register, and send the peer its RemoteRegion");
        }
        requireSamePageOffset(iova, address, bytes);
        try {
            return domain.fabric.verbs.regMrIova2(
                    domain.struct(), MemorySegment.ofAddress(address), bytes, iova, nativeFlags(rights));
        } catch (VerbsException e) {
            throw explain(e, domain, address, bytes, rights);
        }
    }

    private static VerbsException explain(
            VerbsException failure, ProtectionDomainNode domain, long address, long bytes, int rights) {
        if ((rights & Access.ON_DEMAND.bit) != 0 && !domain.context.limits.hasOnDemandPaging()) {
            return domain.context.unsupported(Call.IBV_REG_MR_IOVA2, "has no on-demand paging; leave out ON_DEMAND");
        }
        boolean refused = failure.errno() == Errno.EINVAL.code() || failure.errno() == Errno.EOPNOTSUPP.code();
        if ((rights & Access.REMOTE_ATOMIC.bit) != 0
                && failure.errno() == Errno.EOPNOTSUPP.code()
                && domain.context.limits.atomicScope() == AtomicScope.NONE) {
            return VerbsErrors.because(
                    failure, domain.context.device.name() + " has no atomic operations; leave out REMOTE_ATOMIC");
        }
        if (refused && (rights & Access.FLUSHES) != 0) {
            return explainFlushRights(failure, domain.context, rights);
        }
        boolean isShortage = failure.errno() == Errno.ENOMEM.code() || failure.errno() == Errno.EPERM.code();
        if (!isShortage || !domain.fabric.backend.limitsLockedMemory()) {
            return failure;
        }
        long limit = Os.lockedMemoryLimit();
        long pinned = Math.max(Os.pinnedBytes(), pinnedBy(domain.fabric));
        if (MemoryRegionNode.pinnedBytes(address, bytes, rights) <= limit - pinned) {
            return failure;
        }
        return VerbsErrors.because(
                failure,
                "pinning " + bytes + " more bytes would probably pass the locked-memory limit of " + limit
                        + " bytes, of which " + pinned
                        + " are in use; raise it with `ulimit -l`, or LimitMEMLOCK for a service");
    }

    private static VerbsException explainFlushRights(VerbsException failure, ContextNode context, int rights) {
        boolean persistent = (rights & Access.FLUSH_PERSISTENT.bit) != 0;
        if (!context.limits.has(persistent ? DeviceCapability.FLUSH_PERSISTENT : DeviceCapability.FLUSH_GLOBAL)) {
            return VerbsErrors.unsupported(
                    Call.IBV_REG_MR_IOVA2,
                    context.device.name() + " or its kernel has no such flush; leave out "
                            + Access.of(rights & Access.FLUSHES));
        }
        return persistent
                ? VerbsErrors.because(
                        failure, "FLUSH_PERSISTENT needs persistent memory; register a file of a DAX device")
                : failure;
    }

    private static long pinnedBy(FabricNode fabric) {
        return fabric.descendants().stream()
                .mapToLong(node -> node instanceof MemoryRegionNode region ? region.pinnedBytes() : 0)
                .sum();
    }
}
