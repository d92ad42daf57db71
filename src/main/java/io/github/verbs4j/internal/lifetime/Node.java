package io.github.verbs4j.internal.lifetime;

import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.internal.os.ServiceThreads;
import io.github.verbs4j.internal.util.CloseStack;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One native resource in the ownership graph. A node never refers strongly to its public handle, so the Cleaner can
 * see the handle go. A handle must refer strongly to the handles of its node's parents.
 *
 * <p>A call runs under a {@link Use}, and a close waits for all uses to end. A close holds a monitor too, so no Error can
 * leave another thread waiting for it.
 */
public abstract class Node {
    /** The rank of a node that closes after all its siblings. */
    protected static final int LAST_RANK = Integer.MAX_VALUE;

    /** The JDK's own kind of thread holds no class loader, and so ends when this class is unloaded. */
    static final Cleaner CLEANER = Cleaner.create();

    /** The latest node whose destroy ended in an Error. Each holds the one before, since nothing may be allocated then. */
    @SuppressWarnings("UnusedVariable")
    private static @Nullable Node abandoned;

    /** How many calls of each query have probed the stack. Later calls find their classes and lambdas linked. */
    private static final Map<String, Integer> PROBE_COUNTS = new ConcurrentHashMap<>();

    private static final int PROBES_PER_QUERY = 8;

    /** An element of a node's list of uses. Its links are plain fields, so no Error can interrupt a change to them. */
    private static final class UseEntry {
        final Use use;

        @Nullable
        UseEntry next;

        UseEntry(Use use, @Nullable UseEntry next) {
            this.use = use;
            this.next = next;
        }
    }

    private final Graph graph;
    private final int rank;
    private final MemorySegment struct;
    private final long address;
    private final String name;
    private final @Nullable CreationTrace trace;

    // Guarded by the graph's monitor.
    private final Set<Node> parents = new LinkedHashSet<>();
    private final Set<Node> dependents = new LinkedHashSet<>();
    private @Nullable UseEntry uses;
    private boolean dropped;

    private final Object closeLock = new Object();

    // Guarded by closeLock. If destroyStarted is true and destroyed is not, an Error has left the outcome unknown.
    private boolean destroyStarted;
    private boolean destroyed;
    private boolean removed;

    @SuppressWarnings("UnusedVariable") // Keeps it reachable.
    private @Nullable Node abandonedBefore;

    private volatile boolean open = true;
    private volatile boolean collecting;
    private volatile Cleaner.@Nullable Cleanable registration;
    private volatile @Nullable WeakReference<Object> handle;

    /** Nodes of one parent close in the order of their ranks, lowest first. */
    protected Node(Graph graph, int rank, MemorySegment struct, String name) {
        this.graph = graph;
        this.rank = rank;
        this.struct = struct;
        address = struct.address();
        this.name = name;
        trace = graph.tracksResources ? new CreationTrace() : null;
    }

    /** Shuts out the data path and wakes waiters, before dependents are closed. Runs again if the close is retried. */
    protected void beginClosing() {}

    /**
     * Frees the native object, when no call is in progress and no dependent is left. It runs again after an exception
     * or a failed allocation, so nothing may be allocated once the object has gone. After any other Error it never does.
     */
    protected abstract void destroy();

    /** Runs once, after {@link #destroy} has succeeded. */
    protected void afterDestroy() {}

    /** Whether the device or a peer may still use this resource although its handle is gone. */
    protected boolean isStillNeeded() {
        return false;
    }

    /** Whether a dropped handle takes the dependents along, even those that a device or peer could still use. */
    protected boolean collectsDependents() {
        return false;
    }

    /** Whether it counts as a leak when the collector closes this node. */
    protected boolean isReportedAsLeak() {
        return false;
    }

    /** Empty unless resources are tracked. */
    public final List<StackTraceElement> createdAt() {
        return trace == null ? List.of() : trace.createdAt();
    }

    /** Everything that depends on this node, however indirectly, with parents first. */
    public final List<Node> descendants() {
        List<Node> found = new ArrayList<>();
        synchronized (graph) {
            Set<Node> seen = new HashSet<>(dependents);
            found.addAll(dependents);
            for (int i = 0; i < found.size(); i++) {
                found.get(i).dependents.stream().filter(seen::add).forEach(found::add);
            }
        }
        found.sort((a, b) -> Integer.compare(b.rank, a.rank));
        return found;
    }

    public final Graph graph() {
        return graph;
    }

    /** The C struct, which may be read or passed to C only under a use or a queue's guard. */
    public final MemorySegment struct() {
        return struct;
    }

    public final long address() {
        return address;
    }

    /** The pointer, for a user who takes over the checking. */
    public final MemorySegment unsafeHandle() {
        requireOpen();
        graph.beforePointerEscapes.run();
        return MemorySegment.ofAddress(address);
    }

    public final boolean isOpen() {
        return open;
    }

    public final void requireOpen() {
        if (!open) {
            throw closedError();
        }
    }

    /** What the user knows the resource as, when a class of its own stands in front of the handle. */
    protected String nameForUser() {
        return name;
    }

    public final RuntimeException closedError() {
        RuntimeException error = graph.closedError.apply(nameForUser() + " is closed");
        if (trace != null) {
            error.initCause(trace.latest());
        }
        return error;
    }

    @Override
    public final String toString() {
        return name;
    }

    /** Makes this node close before its parent. Each of the two must be new, or in use. */
    public final void dependOn(Node parent) {
        synchronized (graph) {
            Creation.handOver(this);
            parents.add(parent);
            parent.dependents.add(this);
        }
    }

    public final void stopDependingOn(Node parent) {
        synchronized (graph) {
            parents.remove(parent);
            parent.dependents.remove(this);
        }
        parent.collectIfUnneeded();
    }

    /** Ties the node to its public handle: the Cleaner may close the node once that is unreachable. */
    public final void collectAfter(Object created) {
        handle = new WeakReference<>(created);
        registration = CLEANER.register(created, this::handleDropped);
    }

    /** For a node with no handle: it closes as soon as a dependent leaves it with none. */
    protected final void closeWithLastDependent() {
        synchronized (graph) {
            dropped = true;
        }
    }

    /** Null if the user has dropped the handle, or has not been given one. */
    public final @Nullable Object handle() {
        WeakReference<Object> weak = handle;
        return weak == null ? null : weak.get();
    }

    /** Returns a use for part of a larger call, or for a thread of the library. It does not probe the stack. */
    public final Use use() {
        return new Use(this, this);
    }

    /**
     * Returns a use for a call that creates a resource or changes its state, which happens a few times in its life. The
     * probe comes before the caller's lambda is linked, since an overflow during that breaks the call site for good.
     */
    public final Use useForChange(Object handle) {
        JvmErrors.probeStack();
        return new Use(this, handle);
    }

    /** Returns a use for a call that a program repeats. Only the first calls with each {@code name} probe the stack. */
    public final Use useForQuery(Object handle, String name) {
        int probeCount = PROBE_COUNTS.getOrDefault(name, 0);
        if (probeCount == PROBES_PER_QUERY) {
            return new Use(this, handle);
        }
        Use use = useForChange(handle);
        PROBE_COUNTS.put(name, probeCount + 1);
        return use;
    }

    /** Returns false if the node is closed. */
    final boolean beginUse(Use use) {
        synchronized (graph) {
            if (open) {
                uses = new UseEntry(use, uses);
            }
            return open;
        }
    }

    final void endUse() {
        synchronized (graph) {
            if (findRunningUse() != null || !dropped) {
                return;
            }
        }
        collectIfUnneeded();
    }

    /** Unlinks the uses that have ended, and returns the newest other one. The caller holds the graph's monitor. */
    private @Nullable Use findRunningUse() {
        UseEntry previous = null;
        for (UseEntry entry = uses; entry != null; entry = entry.next) {
            if (!entry.use.ended) {
                previous = entry;
            } else if (previous == null) {
                uses = entry.next;
            } else {
                previous.next = entry.next;
            }
        }
        return uses == null ? null : uses.use;
    }

    private void handleDropped() {
        synchronized (graph) {
            dropped = true;
        }
        while (open || collecting) {
            try {
                if (collecting) {
                    closeAsLeak();
                } else if (!collect()) {
                    collectionDeferred();
                }
                return;
            } catch (OutOfMemoryError full) {
                // The Cleaner runs an action once, so a shortage would otherwise leak all that is dropped while it
                // lasts.
                ServiceThreads.pause();
            }
        }
    }

    /** The handle is gone but the resource stays for now. Whoever ends the need calls {@link #collectIfUnneeded}. */
    protected void collectionDeferred() {}

    /** Closes this node if its handle is gone and nothing needs it. Returns whether it did. */
    public final boolean collectIfUnneeded() {
        try {
            return collect();
        } catch (OutOfMemoryError full) {
            // The caller's own work has succeeded. This node closes with its parent.
            return false;
        }
    }

    private boolean collect() {
        synchronized (graph) {
            if (!dropped
                    || !open
                    || findRunningUse() != null
                    || (!collectsDependents() && !dependents.isEmpty())
                    || isStillNeeded()) {
                return false;
            }
        }
        collecting = true;
        closeAsLeak();
        return true;
    }

    private void closeAsLeak() {
        try {
            close(true);
        } catch (RuntimeException e) {
            ServiceThreads.report("Releasing " + name + " failed", e);
        }
    }

    /**
     * Closes the dependents and then this node. When another thread is doing so, waits for it. What cannot be destroyed
     * stays in the graph, and holds back what it depends on, until a later close succeeds.
     */
    public final void close() {
        JvmErrors.probeStack();
        close(false);
    }

    private void close(boolean leaked) {
        if (Thread.holdsLock(closeLock)) {
            return;
        }
        List<Node> formerParents = List.of();
        try {
            synchronized (closeLock) {
                if (removed) {
                    requireDestroyed();
                    return;
                }
                try {
                    if (!destroyStarted) {
                        closeDependentsAndDestroy(leaked);
                    }
                } finally {
                    if (destroyStarted) {
                        formerParents = removeFromGraph();
                    }
                }
                requireDestroyed();
            }
        } finally {
            // Without closeLock, which a parent that is closing may be waiting for.
            notifyParents(formerParents);
        }
        if (leaked && isReportedAsLeak()) {
            LeakReports.report(this, trace);
        }
    }

    private void requireDestroyed() {
        if (!destroyed) {
            throw new IllegalStateException("an Error interrupted the destruction of " + name
                    + ", so the device may still use it; it is leaked with its memory");
        }
    }

    private void closeDependentsAndDestroy(boolean leaked) {
        synchronized (graph) {
            if (open && trace != null) {
                trace.closed();
            }
            open = false;
        }
        CloseStack.runAll(this::beginClosing, () -> CloseStack.closeEach(awaitUses(), node -> node.close(leaked)));
        destroyStarted = true;
        try {
            destroy();
        } catch (RuntimeException | Error e) {
            destroyStarted = !JvmErrors.isSynchronous(e);
            throw e;
        }
        destroyed = true;
        afterDestroy();
    }

    /** Waits for the calls in progress, which may add dependents, and then returns the dependents in closing order. */
    private List<Node> awaitUses() {
        while (true) {
            Use use;
            synchronized (graph) {
                use = findRunningUse();
                if (use == null) {
                    List<Node> ordered = new ArrayList<>(dependents);
                    ordered.sort((a, b) -> Integer.compare(a.rank, b.rank));
                    return ordered;
                }
            }
            if (Thread.holdsLock(use)) {
                throw new IllegalStateException(name + " cannot be closed from inside a call on it");
            }
            synchronized (use) {
                use.ended = true;
            }
        }
    }

    /** Returns the former parents. A node whose destruction has an unknown outcome stays reachable, with its memory. */
    private List<Node> removeFromGraph() {
        synchronized (graph) {
            List<Node> formerParents = List.copyOf(parents);
            for (Node parent : formerParents) {
                parent.dependents.remove(this);
            }
            parents.clear();
            if (!destroyed) {
                synchronized (Node.class) {
                    abandonedBefore = abandoned;
                    abandoned = this;
                }
            }
            removed = true;
            collecting = false;
            return formerParents;
        }
    }

    private void notifyParents(List<Node> formerParents) {
        Cleaner.Cleanable registered = registration;
        if (registered != null && removed) {
            registered.clean();
        }
        for (Node parent : formerParents) {
            parent.dependentGone(this);
        }
        formerParents.forEach(Node::collectIfUnneeded);
    }

    /** Runs after a dependent has been destroyed and has left the graph. */
    protected void dependentGone(Node dependent) {}
}
