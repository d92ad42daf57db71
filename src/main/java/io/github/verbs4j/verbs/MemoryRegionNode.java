package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_CHANGE_ACCESS;
import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_CHANGE_PD;
import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_CHANGE_TRANSLATION;
import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_ERR_CMD;
import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_ERR_DO_FORK_OLD;

import io.github.verbs4j.internal.abi.ibv_mr;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.jfr.FlightEvents;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_mr}. */
final class MemoryRegionNode extends DeviceNode {
    /** Held during a re-registration. */
    final Object changing = new Object();

    ProtectionDomainNode domain;
    long iova;
    long length;
    int rights;
    int localKey;

    /** Null without remote access. */
    volatile @Nullable RemoteRegion remote;

    volatile boolean isCopy;

    final LocalBuffer local = new LocalBuffer(this);

    /** Tells a pool that its region is closing. It must not refer to a handle. */
    volatile @Nullable Runnable onClosing;

    /** Whether a request or a peer could have learnt of this region. */
    private volatile boolean exposed;

    private final boolean hasPages;
    private Runnable releaseMemory;
    private final Set<Node> formerWindows = ConcurrentHashMap.newKeySet(0);

    /** A region with no segment has no memory to release. The caller adds the node to its domain. */
    MemoryRegionNode(
            ProtectionDomainNode domain,
            MemorySegment struct,
            long iova,
            long length,
            int rights,
            @Nullable Runnable releaseMemory) {
        super(
                domain.context,
                ResourceKind.MEMORY_REGION,
                struct,
                "MR 0x" + Integer.toHexString(ibv_mr.lkey(struct)) + " of " + domain.context.device.name());
        this.domain = domain;
        this.iova = iova;
        this.length = length;
        this.rights = rights;
        hasPages = releaseMemory != null;
        this.releaseMemory = releaseMemory != null ? releaseMemory : () -> {};
        refresh();
    }

    private void refresh() {
        localKey = ibv_mr.lkey(struct());
        remote = (rights & (Access.REMOTE | Access.FLUSHES)) == 0
                ? null
                : new RemoteRegion(iova, length, ibv_mr.rkey(struct()));
        local.open(0);
    }

    IllegalStateException notRemotelyAccessible() {
        return new IllegalStateException(this + " has " + describeRights()
                + ", so peers cannot reach it; register it with one of " + Access.of(Access.REMOTE));
    }

    /** Whole pages, counted for each registration, as the kernel does. */
    long pinnedBytes() {
        // An IOVA lies as far into its page as the memory does.
        return hasPages ? pinnedBytes(iova, length, rights) : 0;
    }

    static long pinnedBytes(long address, long bytes, int rights) {
        long page = Os.pageBytes();
        return (rights & Access.ON_DEMAND.bit) != 0 ? 0 : Math.ceilDiv((address & (page - 1)) + bytes, page) * page;
    }

    /** Tells Flight Recorder of the registration that now stands. */
    void record() {
        if (FlightEvents.mayBeRecording()) {
            FlightEvents.registration(context.device.name(), length, pinnedBytes(), Access.of(rights), isCopy);
        }
    }

    /** It reads the flag before writing it, because each volatile write would cost a post a memory fence. */
    void expose() {
        if (!exposed) {
            exposed = true;
        }
    }

    String describeRights() {
        return rights == 0 ? "no access rights" : Access.of(rights).toString();
    }

    boolean has(Access access) {
        return (rights & access.bit) != 0;
    }

    /** Calls {@code ibv_rereg_mr}, with null or the same value for what stays. */
    void reregister(ProtectionDomainNode newDomain, int newRights, @Nullable MemorySegment memory) {
        int changes = (newDomain == domain ? 0 : IBV_REREG_MR_CHANGE_PD())
                | (newRights == rights ? 0 : IBV_REREG_MR_CHANGE_ACCESS())
                | (memory == null ? 0 : IBV_REREG_MR_CHANGE_TRANSLATION());
        if (changes == 0) {
            return;
        }
        Runnable releaseNew = memory == null ? () -> {} : Registration.hold(newDomain, memory, newRights, true);
        Runnable releaseOld = releaseMemory;
        // Until the outcome is known, which after an Error it never is, the device may hold either range.
        releaseMemory = () -> {
            releaseOld.run();
            releaseNew.run();
        };
        try {
            fabric.verbs.reregMr(
                    struct(),
                    changes,
                    newDomain == domain ? MemorySegment.NULL : newDomain.struct(),
                    memory == null ? MemorySegment.NULL : MemorySegment.ofAddress(memory.address()),
                    memory == null ? 0 : memory.byteSize(),
                    newRights == rights ? 0 : Registration.nativeFlags(newRights));
        } catch (CallFailure failure) {
            // This code says that the change was made, and that only fork bookkeeping for the old range failed.
            if (failure.result() != IBV_REREG_MR_ERR_DO_FORK_OLD()) {
                throw failed(failure, releaseOld, releaseNew);
            }
        }
        if (newDomain != domain) {
            dependOn(newDomain);
            stopDependingOn(domain);
        }
        domain = newDomain;
        rights = newRights;
        if (memory != null) {
            iova = memory.address();
            length = memory.byteSize();
            isCopy = false;
        }
        refresh();
        releaseMemory = memory == null ? releaseOld : releaseNew;
        if (memory != null) {
            context.awaitRawPosts();
            releaseOld.run();
        }
        record();
    }

    private VerbsException failed(CallFailure failure, Runnable releaseOld, Runnable releaseNew) {
        VerbsException explained = VerbsErrors.explain(failure);
        if (failure.result() > IBV_REREG_MR_ERR_CMD() || explained instanceof UnsupportedVerbException) {
            releaseMemory = releaseOld;
            return CloseStack.undoAfter(explained, releaseNew);
        }
        // Neither registration stands, and the device may hold either range until the region is deregistered.
        beginClosing();
        return VerbsErrors.because(explained, "the region is unusable and has been closed; register the memory anew");
    }

    boolean isRuined() {
        return local.isShut();
    }

    @Override
    protected boolean isStillNeeded() {
        return exposed && domain.hasQueues();
    }

    @Override
    protected void collectionDeferred() {
        domain.holdBack(this);
    }

    @Override
    protected void beginClosing() {
        local.shut();
        Runnable listener = onClosing;
        if (listener != null) {
            listener.run();
        }
    }

    @Override
    protected void destroy() {
        // A re-registration that was in progress may have made it usable again.
        beginClosing();
        if (exposed) {
            context.awaitRawPosts();
        }
        try {
            fabric.verbs.deregMr(struct());
        } catch (VerbsException refused) {
            List<Node> windows = List.copyOf(formerWindows);
            if (windows.isEmpty()) {
                throw refused;
            }
            windows.forEach(Node::close);
            fabric.verbs.deregMr(struct());
        }
    }

    /** The memory is released only now, because the device could reach it until the destroy succeeded. */
    @Override
    protected void afterDestroy() {
        releaseMemory.run();
    }

    /** Notes a window that is being bound elsewhere. If that bind fails, the window still blocks the deregistration. */
    void mayStillHave(Node window) {
        formerWindows.removeIf(former -> !former.isOpen());
        formerWindows.add(window);
    }
}
