package io.github.verbs4j.internal.lifetime;

import static java.lang.foreign.ValueLayout.ADDRESS;

import io.github.verbs4j.internal.abi.pthread_barrier_t;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Os;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Reference;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Stops a caller's arena from being closed while its memory is registered.
 *
 * <p>The JDK has one public way to hold an arena open: passing one of its segments to a downcall. So a daemon thread
 * stays inside such a call, one thread for each arena however many regions it has.
 *
 * <p>The call is {@code pthread_barrier_wait}, with the segment as an extra argument that C ignores. No signal ends that
 * wait, and it runs no Java code. An upcall would not do: the JDK allocates on the way into one, and ends the JVM if that
 * fails.
 */
public final class ScopePin {
    private static final long POLL_NANOS = 20_000;
    private static final Thread STRANGER = newThread(() -> {});

    /** Guarded by its monitor, which the JVM releases whatever is thrown. So are {@link #holders} and {@link #waitCall}. */
    private static final Map<MemorySegment.Scope, ScopePin> PINS = new HashMap<>();

    /** The classes of scope that cannot be closed explicitly. Any other is assumed to be closeable. */
    private static final Set<String> NEVER_CLOSED = Set.of(
            "jdk.internal.foreign.ImplicitSession",
            "jdk.internal.foreign.GlobalSession",
            "jdk.internal.foreign.GlobalSession$HeapSession");

    /** Not linked by the class's initializer, where one Error would make the class unusable for good. */
    private static @Nullable MethodHandle waitCall;

    private final MemorySegment segment;
    private final MethodHandle await;
    private final MemorySegment barrier = pthread_barrier_t.allocate(Arena.ofAuto());
    private final MemorySegment emptyBarrier;
    private final Thread thread = newThread(this::stayInside);
    private volatile @Nullable Throwable failure;
    private int holders;

    private ScopePin(MemorySegment segment) {
        this.segment = segment;
        await = linkWait();
        Os.LIBC.pthreadBarrierInit(barrier, MemorySegment.NULL, 2);
        emptyBarrier = Memory.copyToHeap(barrier);
    }

    private static MethodHandle linkWait() {
        if (waitCall == null) {
            waitCall = Linker.nativeLinker()
                    .downcallHandle(
                            MemorySegment.ofAddress(Os.find(Call.PTHREAD_BARRIER_WAIT)),
                            Call.PTHREAD_BARRIER_WAIT
                                    .descriptor()
                                    .dropReturnLayout()
                                    .appendArgumentLayouts(ADDRESS));
        }
        return waitCall;
    }

    private static Thread newThread(Runnable task) {
        Thread created = Thread.ofPlatform()
                .daemon()
                .name("verbs4j-arena-pin")
                .inheritInheritableThreadLocals(false)
                .stackSize(512 << 10)
                .unstarted(task);
        created.setContextClassLoader(null);
        return created;
    }

    public static boolean isConfined(MemorySegment segment) {
        return !segment.isAccessibleBy(STRANGER);
    }

    /**
     * Keeps the memory of a segment that is not confined from being freed, until the result is run.
     *
     * @throws IllegalStateException if its arena is closed
     */
    public static Runnable hold(MemorySegment segment) {
        if (NEVER_CLOSED.contains(segment.scope().getClass().getName())) {
            return keepReachable(segment);
        }
        synchronized (PINS) {
            ScopePin pin = PINS.get(segment.scope());
            // After an Error a pin may be here with no holders. The next holder takes it over, or replaces it.
            if (pin == null || !pin.thread.isAlive()) {
                pin = new ScopePin(segment);
                PINS.put(segment.scope(), pin);
                pin.thread.start();
            }
            pin.awaitEntry();
            Runnable release = pin::release;
            pin.holders++;
            return release;
        }
    }

    /** Keeps the collector, and nothing else, from freeing a segment's memory while the result is reachable. */
    @SuppressWarnings("ReachabilityFenceUsage") // The fence only gives the lambda a reason to capture.
    public static Runnable keepReachable(MemorySegment segment) {
        return () -> Reference.reachabilityFence(segment);
    }

    private void stayInside() {
        try {
            await.invokeExact(barrier, segment);
        } catch (Throwable t) {
            failure = t;
        }
    }

    /** A barrier counts its waiters in its own bytes, so a change there proves that the thread is inside the call. */
    private void awaitEntry() {
        while (barrier.mismatch(emptyBarrier) < 0) {
            if (!thread.isAlive()) {
                PINS.remove(segment.scope());
                if (failure instanceof Error error) {
                    throw error;
                }
                throw new IllegalStateException(
                        "the segment's arena is closed; register memory that is alive", failure);
            }
            LockSupport.parkNanos(POLL_NANOS);
        }
    }

    private void release() {
        synchronized (PINS) {
            if (--holders > 0) {
                return;
            }
            PINS.remove(segment.scope());
        }
        try {
            await.invokeExact(barrier, MemorySegment.NULL);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
        // The caller may close the arena as soon as this returns.
        while (thread.isAlive()) {
            LockSupport.parkNanos(POLL_NANOS);
        }
    }
}
