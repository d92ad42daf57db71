package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_ZERO_BASED;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Supplier;

/** Registers the regions that have no segment, and so no memory for verbs4j to hold in place. */
final class SegmentlessRegions {
    /** C's {@code SIZE_MAX}, which at address 0 asks for an implicit on-demand region. */
    private static final long WHOLE_ADDRESS_SPACE = -1;

    private SegmentlessRegions() {}

    static MemoryRegion ofDmaBuf(ProtectionDomain domain, int fd, long offset, long bytes, long iova, Access[] access) {
        Require.range("fd", fd, 0, Integer.MAX_VALUE);
        Require.range("offset", offset, 0, Long.MAX_VALUE);
        int rights = Registration.rights(access);
        ProtectionDomainNode node = domain.node;
        return node.useForChange(domain).call(() -> {
            Registration.requireSize(node, bytes);
            Registration.requireSamePageOffset(iova, offset, bytes);
            Supplier<MemorySegment> call = () -> node.fabric.verbs.regDmabufMr(
                    node.struct(), offset, bytes, iova, fd, Registration.nativeFlags(rights));
            MemoryRegionNode region = new PendingRegion(node).register(iova, bytes, rights, null, call);
            return new MemoryRegion(domain, region, _ -> null);
        });
    }

    static MemoryRegion ofNothing(ProtectionDomain domain) {
        ProtectionDomainNode node = domain.node;
        return node.useForChange(domain).call(() -> {
            Supplier<MemorySegment> call = () -> node.fabric.verbs.allocNullMr(node.struct());
            MemoryRegionNode region =
                    new PendingRegion(node).register(0, Long.MAX_VALUE, Access.LOCAL_WRITE.bit, null, call);
            return new MemoryRegion(domain, region, _ -> null);
        });
    }

    static MemoryRegion ofDeviceMemory(
            ProtectionDomain domain, DeviceMemory memory, long offset, long bytes, Access[] access) {
        ProtectionDomainNode node = domain.node;
        int rights = Registration.rights(access);
        int allowed = Access.LOCAL_WRITE.bit | Access.REMOTE;
        if ((rights & ~allowed) != 0) {
            throw new IllegalArgumentException("device memory cannot have " + Access.of(rights & ~allowed)
                    + "; choose among " + Access.of(allowed));
        }
        memory.node.requireContext(node.context);
        Require.within(offset, bytes, memory.length(), memory.node);
        Registration.requireSize(node, bytes);
        return node.useForChange(domain).including(List.of(memory.node)).call(() -> {
            Supplier<MemorySegment> call = () -> node.fabric.verbs.regDmMr(
                    node.struct(), memory.node.struct(), offset, bytes, rights | IBV_ACCESS_ZERO_BASED());
            MemoryRegionNode region = new PendingRegion(node, memory.node).register(0, bytes, rights, null, call);
            return MemoryRegion.fixed(domain, region, memory);
        });
    }

    static MemoryRegion ofAddressSpace(ProtectionDomain domain, Access[] access) {
        ProtectionDomainNode node = domain.node;
        int rights = Registration.rights(access) | Access.ON_DEMAND.bit;
        if ((rights & Access.HUGE_PAGES.bit) != 0) {
            throw new IllegalArgumentException("the address space is not all in huge pages; leave out HUGE_PAGES");
        }
        return node.useForChange(domain).call(() -> {
            if (!node.context.limits.has(DeviceCapability.IMPLICIT_ON_DEMAND)) {
                throw node.context.unsupported(
                        Call.IBV_REG_MR_IOVA2, "has no implicit on-demand paging; register each segment");
            }
            Supplier<MemorySegment> call = () ->
                    node.fabric.verbs.regMrIova2(node.struct(), MemorySegment.NULL, WHOLE_ADDRESS_SPACE, 0, rights);
            MemoryRegionNode region = new PendingRegion(node).register(0, Long.MAX_VALUE, rights, null, call);
            return MemoryRegion.fixed(domain, region, domain);
        });
    }
}
