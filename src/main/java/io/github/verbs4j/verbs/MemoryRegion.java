package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_ADVISE_MR_FLAG_FLUSH;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_sge;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Use;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Memory that the device may use ({@code struct ibv_mr}).
 *
 * <p>Thread-safe. Requests that are outstanding when it is closed fail with a protection error, as do a peer's; the
 * device never touches the memory afterwards. If it is dropped unclosed, it stays until its protection domain has no
 * queues left. Memory that it allocated or mapped also stays while any slice of it is reachable.
 */
public final class MemoryRegion implements RdmaResource {
    final MemoryRegionNode node;
    /** The node's, kept here too because every request checks it. */
    long length;

    private volatile ProtectionDomain domain;
    private volatile @Nullable MemorySegment segment;

    /** Keeps what the region lies in reachable, if the device cannot register that again. */
    private volatile @Nullable RdmaResource fixedIn;

    MemoryRegion(ProtectionDomain domain, MemoryRegionNode node, Function<Object, @Nullable MemorySegment> memory) {
        this.domain = domain;
        this.node = node;
        length = node.length;
        node.collectAfter(this);
        segment = memory.apply(this);
        node.record();
    }

    /** A region with no segment that cannot be changed: of device memory, or of the address space. */
    static MemoryRegion fixed(ProtectionDomain domain, MemoryRegionNode node, RdmaResource owner) {
        MemoryRegion region = new MemoryRegion(domain, node, _ -> null);
        region.fixedIn = owner;
        return region;
    }

    /** Returns the domain that this region is registered in. */
    public ProtectionDomain protectionDomain() {
        return domain;
    }

    /**
     * Returns the memory.
     *
     * @throws IllegalStateException for a null region, or one of a dma-buf, of device memory or of the address space
     */
    public MemorySegment segment() {
        node.requireOpen();
        MemorySegment memory = segment;
        if (memory == null) {
            throw new IllegalStateException(
                    node + " has no segment, as it is a dma-buf or null region, device memory or the address space");
        }
        return memory;
    }

    @Nullable
    MemorySegment segmentOrNull() {
        return segment;
    }

    /** Returns the size in bytes. */
    public long length() {
        return length;
    }

    /** Returns the rights and options, with those that others imply. */
    public Set<Access> access() {
        return Access.of(node.rights);
    }

    /**
     * Returns whether the device has a copy of a file's bytes, made at registration, and so misses later changes to the
     * file. {@link Access#NO_COPY} forbids that.
     */
    public boolean isCopy() {
        return node.isCopy;
    }

    /** Returns the key by which the local device names this region ({@code lkey}). */
    public int localKey() {
        return node.localKey;
    }

    /**
     * Returns what a peer needs to reach this region.
     *
     * @throws IllegalStateException if the region has no remote access
     */
    public RemoteRegion remote() {
        try {
            node.requireOpen();
            RemoteRegion remote = node.remote;
            if (remote == null) {
                throw node.notRemotelyAccessible();
            }
            node.expose();
            return remote;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Changes the rights ({@code ibv_rereg_mr}). No request may be outstanding on the region, and its keys may change.
     * A device that cannot do it throws {@link UnsupportedVerbException} and leaves the region as it was; if one
     * tries and fails, the region is closed.
     */
    public void changeAccess(Access... access) {
        int rights = Registration.rights(access);
        change(node.useForChange(this), () -> {
            MemorySegment memory = segment;
            if (memory != null) {
                Registration.requireWritable(memory, rights);
            }
            node.reregister(node.domain, rights, null);
        });
    }

    /** Moves the region to another domain of the same context, on the terms of {@link #changeAccess}. */
    public void changeProtectionDomain(ProtectionDomain target) {
        target.node.requireContext(node.context);
        change(node.useForChange(this), () -> {
            target.node.use().run(() -> {
                node.reregister(target.node, node.rights, null);
                domain = target;
            });
        });
    }

    /**
     * Makes the region cover other memory, on the terms of {@link #changeAccess} and
     * {@link ProtectionDomain#register}. Memory that the region had allocated is freed.
     */
    public void changeMemory(MemorySegment memory) {
        requireNonNull(memory);
        change(node.useForChange(this), () -> {
            node.reregister(node.domain, node.rights, memory);
            segment = memory;
            length = node.length;
        });
    }

    private void change(Use use, Runnable change) {
        try {
            use.run(() -> {
                if (fixedIn != null) {
                    throw VerbsErrors.unsupported(
                            Call.IBV_REREG_MR,
                            "a region of device memory or of the address space cannot be changed; make another");
                }
                synchronized (node.changing) {
                    change.run();
                }
            });
        } catch (VerbsException e) {
            throw node.isRuined() ? CloseStack.undoAfter(e, this::close) : e;
        }
    }

    /** Has the device map part of an {@link Access#ON_DEMAND} region now, and waits for it ({@code ibv_advise_mr}). */
    public void prefetch(long offset, long length, Prefetch advice) {
        advise(offset, length, advice, IBV_ADVISE_MR_FLAG_FLUSH());
    }

    /** As {@link #prefetch}, but returns at once. The kernel maps the pages in the background, and reports no failure. */
    public void prefetchAsync(long offset, long length, Prefetch advice) {
        advise(offset, length, advice, 0);
    }

    private void advise(long offset, long length, Prefetch advice, int flags) {
        Require.within(offset, length, length(), this);
        Require.range("length", length, 1, WorkRequest.MAX_SGE_BYTES);
        node.useForQuery(this, "MemoryRegion.advise").runWithArena(arena -> {
            if (!node.has(Access.ON_DEMAND)) {
                throw new IllegalStateException(node + " is pinned already; only ON_DEMAND regions can be prefetched");
            }
            ProtectionDomainNode owner = node.domain;
            MemorySegment sge = ibv_sge.allocate(arena);
            node.local.describe(sge.address(), offset, (int) length, owner, advice == Prefetch.FOR_WRITE);
            owner.use().run(() -> node.fabric.verbs.adviseMr(owner.struct(), advice.code, flags, sge, 1));
        });
    }

    /** Returns the {@code struct ibv_mr *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        node.expose();
        return node.unsafeHandle();
    }

    /** Returns whether the region is still registered. */
    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes the windows bound to the region, deregisters it ({@code ibv_dereg_mr}), and frees memory that it allocated or mapped. */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "MemoryRegion[" + DeviceNode.describe(node) + ", " + length() + " bytes, " + access()
                + (isCopy() ? ", a copy]" : "]");
    }
}
