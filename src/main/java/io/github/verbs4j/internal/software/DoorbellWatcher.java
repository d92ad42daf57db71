package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.os.ServiceThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Tells each {@link Doorbell} that holds requests about empty polls and the passing of time. Its daemon thread starts
 * at the first post on a strict device, and ends soon after nothing is held.
 *
 * <p>Time is counted in that thread's ticks, so a pause of the whole JVM, by the collector or a debugger, counts as one.
 */
final class DoorbellWatcher {
    private static final long TICK_NANOS = 1_000_000;
    private static final long IDLE_NANOS = 100 * TICK_NANOS;

    /** Only a tick removes entries, so that releasing one doorbell's requests cannot disturb a loop over the list. */
    private static final List<Doorbell> WATCHED = new ArrayList<>();

    private static @Nullable Thread thread;
    private static long posts;
    private static long ticks;

    private DoorbellWatcher() {}

    /** Notes a post, and returns its serial number. */
    static long watch(Doorbell doorbell) {
        if (thread == null) {
            thread = ServiceThreads.start("verbs4j-software-strict", DoorbellWatcher::serve);
        }
        if (!doorbell.watched) {
            WATCHED.add(doorbell);
            doorbell.watched = true;
            if (WATCHED.size() == 1) {
                LockSupport.unpark(thread);
            }
        }
        return ++posts;
    }

    /** The serial number of the latest post. */
    static long latestPost() {
        return posts;
    }

    static long ticks() {
        return ticks;
    }

    /** Releases the current thread's posts up to a serial number, on every queue. */
    static void releaseOwn(long serial) {
        for (int i = 0; i < WATCHED.size(); i++) {
            WATCHED.get(i).releaseOwn(serial);
        }
    }

    /** Returns false when the thread is no longer needed. */
    private static boolean serve() {
        // A stray interrupt would make every park return at once.
        var _ = Thread.interrupted();
        if (!tick()) {
            return !staysIdle();
        }
        long end = System.nanoTime() + TICK_NANOS;
        for (long left = TICK_NANOS; left > 0; left = end - System.nanoTime()) {
            LockSupport.parkNanos(left);
        }
        return true;
    }

    /** Waits for a post, and gives the thread up if none comes. */
    private static boolean staysIdle() {
        LockSupport.parkNanos(IDLE_NANOS);
        synchronized (ObjectTable.LOCK) {
            if (WATCHED.isEmpty()) {
                thread = null;
            }
            return thread == null;
        }
    }

    /** Returns whether anything is still held. */
    private static boolean tick() {
        synchronized (ObjectTable.LOCK) {
            ticks++;
            for (Doorbell doorbell : WATCHED) {
                try {
                    doorbell.releaseDue(ticks);
                } catch (RuntimeException | InternalError e) {
                    // This thread serves every strict device of the process, so it must outlive one's failure.
                    ServiceThreads.report("The software device failed", e);
                }
                doorbell.watched = doorbell.held() > 0;
            }
            WATCHED.removeIf(doorbell -> !doorbell.watched);
            return !WATCHED.isEmpty();
        }
    }
}
