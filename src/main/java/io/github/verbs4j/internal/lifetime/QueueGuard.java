package io.github.verbs4j.internal.lifetime;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.os.Membarrier;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Admits one thread at a time to a queue, and none once the queue is closed. User code never runs inside it.
 *
 * <p>It starts as its own monitor: a caller synchronizes on it and calls {@link #admit}. A thread that keeps doing so is
 * granted a {@link Bias}, after which it enters with a plain store and a load. The processor may reorder those two, so
 * another thread first revokes the bias and then forces a barrier on all threads. After that barrier the owner has
 * either published its flag or will see the revocation.
 */
@SuppressWarnings("ReferenceEquality") // Grants are told apart by identity.
public class QueueGuard extends Bias {
    private static final int FIRST_STREAK = 64;
    private static final int LONGEST_STREAK = 1 << 20;
    private static final long OWNER_CHECK_NANOS = 1_000_000_000;
    private static final VarHandle BIAS = field(QueueGuard.class, "bias", Bias.class);
    private static final VarHandle INSIDE = field(Bias.class, "inside", boolean.class);

    private final Node guarded;
    private final boolean mayBias;
    private volatile @Nullable Bias bias;

    // Guarded by the monitor.
    private boolean closed;
    private long lastThread;
    private int streak;
    private int streakNeeded = FIRST_STREAK;

    /** {@code callsAreCheap} is false where each call enters the kernel, since a bias would save nothing there. */
    public QueueGuard(Node node, boolean callsAreCheap) {
        guarded = node;
        mayBias = callsAreCheap;
        Membarrier.prepare();
    }

    /**
     * The fastest entry, which succeeds only for the first thread that was granted a bias, while it has one. Callers
     * handle a failure on a separate branch, so that the compiler keeps the monitor's code out of this one.
     */
    public final boolean tryEnterBiased() {
        return tryEnter(this);
    }

    /** Enters if the current thread has any bias, and returns that for {@link #exit}. Otherwise returns null. */
    public final @Nullable Bias tryEnterAnyBias() {
        Bias granted = (Bias) BIAS.getOpaque(this);
        return granted != null && tryEnter(granted) ? granted : null;
    }

    private boolean tryEnter(Bias granted) {
        if (granted.owner != Thread.currentThread().threadId()) {
            return false;
        }
        try {
            // Opaque accesses keep their order in compiled code, at no cost.
            INSIDE.setOpaque(granted, true);
            if ((Bias) BIAS.getOpaque(this) == granted) {
                return true;
            }
        } catch (StackOverflowError e) {
            granted.inside = false;
            throw e;
        }
        granted.inside = false;
        return false;
    }

    /** Ends a biased entry. If the guarded code or this call throws, the caller clears {@link Bias#inside} itself. */
    public static void exit(Bias entered) {
        INSIDE.setRelease(entered, false);
    }

    /** Admits the current thread, which holds the monitor, or throws the node's closed error. */
    public final void admit() {
        long thread = Thread.currentThread().threadId();
        excludeOwner(thread);
        if (closed) {
            throw guarded.closedError();
        }
        streak = thread == lastThread ? streak + 1 : 1;
        lastThread = thread;
        if (streak >= streakNeeded && mayBias) {
            grantBias(thread);
        }
    }

    private void grantBias(long thread) {
        streak = 0;
        try {
            if (bias == null && Membarrier.isAvailable()) {
                // The first owner's bias is the guard itself, which saves that thread a load.
                Bias grant = owner == 0 || owner == thread ? this : new Bias();
                grant.ownerThread = new WeakReference<>(Thread.currentThread());
                grant.owner = thread;
                bias = grant;
            }
        } catch (VirtualMachineError e) {
            // The first use of Membarrier links a C function. The monitor serves until the next streak.
        }
    }

    private void excludeOwner(long thread) {
        Bias granted = bias;
        if (granted != null && granted.owner != thread) {
            revoke(granted);
        }
    }

    private void revoke(Bias granted) {
        // Each revocation interrupts every core, so a queue that changes threads is granted its next bias more slowly.
        streakNeeded = Math.min(streakNeeded * 4, LONGEST_STREAK);
        streak = 0;
        bias = null;
        try {
            Membarrier.run();
            for (long start = System.nanoTime(); granted.inside; LockSupport.parkNanos(1_000)) {
                if (System.nanoTime() - start > OWNER_CHECK_NANOS) {
                    checkOwner(granted);
                    start = System.nanoTime();
                }
            }
        } catch (RuntimeException | Error e) {
            bias = granted;
            throw e;
        }
    }

    /**
     * On a full heap HotSpot can pop the owner's frames without clearing its flag. A stack trace may be truncated, so it
     * is evidence enough to throw, but not to enter.
     */
    private void checkOwner(Bias granted) {
        Thread thread = requireNonNull(granted.ownerThread).get();
        if (thread == null || !thread.isAlive()) {
            granted.inside = false;
        } else if (Stream.of(thread.getStackTrace()).noneMatch(this::isGuardFrame) && granted.inside) {
            throw new IllegalStateException("an Error interrupted a call of the thread " + thread.threadId() + " on "
                    + guarded + ", which stays locked; use or close it on that thread, or let that thread end");
        }
    }

    private boolean isGuardFrame(StackTraceElement frame) {
        return Stream.<Class<?>>iterate(getClass(), type -> type != Bias.class, Class::getSuperclass)
                .anyMatch(type -> type.getName().equals(frame.getClassName()));
    }

    /** Runs {@code action} with no other thread inside, or throws the node's closed error. */
    public final synchronized void runIfOpen(Runnable action) {
        admit();
        action.run();
    }

    /** As {@link #runIfOpen}, even after closing. Whoever enters later sees this thread's earlier writes. */
    public final synchronized void exclusively(Runnable action) {
        excludeOwner(Thread.currentThread().threadId());
        action.run();
    }

    /** Waits for the thread inside, if any, and admits nobody again. */
    public final synchronized void close() {
        excludeOwner(Thread.currentThread().threadId());
        bias = null;
        closed = true;
    }

    private static VarHandle field(Class<?> owner, String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(owner, name, type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(name, e);
        }
    }
}
