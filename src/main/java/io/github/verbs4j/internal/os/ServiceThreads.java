package io.github.verbs4j.internal.os;

import java.util.List;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** What the library's own threads have in common. Each serves every fabric, so it must outlive any one failure. */
public final class ServiceThreads {
    private static final long PAUSE_NANOS = 10_000_000;

    private ServiceThreads() {}

    /** Makes daemons that keep nothing of the thread that happens to start them, such as its class loader. */
    public static ThreadFactory factory(String name) {
        return task -> {
            Thread thread = Thread.ofPlatform()
                    .daemon()
                    .name(name)
                    .inheritInheritableThreadLocals(false)
                    .unstarted(task);
            thread.setContextClassLoader(ServiceThreads.class.getClassLoader());
            return thread;
        };
    }

    /**
     * Starts a thread that repeats a step until it returns false. All that the loop needs is made here: on a full heap even
     * the first use of a string literal fails, and in a catch block that would end the thread.
     */
    public static Thread start(String name, BooleanSupplier step) {
        String what = "The thread " + name + " failed, and goes on";
        Thread thread = factory(name).newThread(() -> {
            boolean more = true;
            while (more) {
                try {
                    more = step.getAsBoolean();
                } catch (Throwable failure) {
                    recover(what, failure);
                }
            }
        });
        thread.start();
        return thread;
    }

    /** Reports a failure of a thread's loop, and pauses so that one that lasts does not take a core. Never throws. */
    public static void recover(String what, Throwable failure) {
        report(what, failure);
        pause();
    }

    public static void pause() {
        var _ = Thread.interrupted();
        LockSupport.parkNanos(PAUSE_NANOS);
    }

    /** Never throws, not even for want of the heap to pass its arguments. */
    public static void report(String what, Throwable failure) {
        try {
            if (!(failure instanceof OutOfMemoryError)) {
                Log.LOGGER.error(what, failure);
            }
        } catch (Throwable unlogged) {
            // There is nowhere left to say it.
        }
    }

    /** Repeats a step for as long as it finds the heap full. Only for our own threads, which hold none of it. */
    public static void retryOnOutOfMemory(Runnable step) {
        while (true) {
            try {
                step.run();
                return;
            } catch (OutOfMemoryError full) {
                pause();
            }
        }
    }

    /** Loads and resolves what the methods above use, which could not be done on a full heap. */
    public static void prepare() {
        Log.LOGGER.error("", new OutOfMemoryError());
        report("", new OutOfMemoryError());
        LockSupport.parkNanos(0);
        var _ = Thread.currentThread();
        var _ = JvmErrors.isSynchronous(new OutOfMemoryError(""));
        // The JDK's timers and sockets have locks, whose wait queue it initialises at the first contention.
        for (String node : List.of("ExclusiveNode", "ConditionNode")) {
            try {
                Class.forName(AbstractQueuedSynchronizer.class.getName() + "$" + node);
            } catch (ClassNotFoundException e) {
                // This JDK implements its locks with other classes.
            }
        }
    }
}
