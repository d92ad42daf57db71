package io.github.verbs4j.internal.software;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * Holds back the newest requests of one queue of a strict device, until the thread that posted them waits.
 *
 * <p>A fixed delay would be a race, which a wrong program wins whenever its thread is descheduled. So a post is
 * released by what its own thread does next: it finds one completion queue empty twice, or it sleeps, or it ends. What
 * other threads do never counts. A thread that spins on memory or blocks in native code shows none of those signs, so
 * there is also a time limit. That starts long, and halves each time that it is reached, so that a program which always
 * waits in such a way soon runs at a fair speed. Posts are released in order.
 */
final class Doorbell {
    private static final int LONGEST_LIMIT_TICKS = 200;

    /** The first tick may come just after the post, so only the second proves that any time has passed. */
    private static final int SHORTEST_LIMIT_TICKS = 2;

    private static final class Post {
        @Nullable
        Thread thread;

        int requests;
        long serial;
        long tick;
    }

    /** Whether {@link DoorbellWatcher} has this in its list. */
    boolean watched;

    private final Ring<Post> posts = new Ring<>(Post::new);
    private final Runnable process;
    private int held;
    private int limitTicks = LONGEST_LIMIT_TICKS;

    /** {@code process} works on the queue's requests, other than the last {@link #held()}. */
    Doorbell(Runnable process) {
        this.process = process;
    }

    /** How many requests at the end of the queue the device must not look at yet. */
    int held() {
        return held;
    }

    /** Holds the requests that the current thread has just added to the queue. */
    void ring(int requests) {
        if (requests == 0) {
            return;
        }
        Post post = posts.spare(0);
        post.thread = Thread.currentThread();
        post.requests = requests;
        post.serial = DoorbellWatcher.watch(this);
        post.tick = DoorbellWatcher.ticks();
        posts.commit(1);
        held += requests;
    }

    /** Releases the current thread's posts up to a serial number. */
    void releaseOwn(long serial) {
        int before = held;
        while (held > 0 && Thread.currentThread().equals(posts.first().thread) && posts.first().serial <= serial) {
            releaseFirst();
        }
        processReleased(before, false);
    }

    /** Releases the posts whose threads sleep or have ended, and those that have reached the time limit. */
    void releaseDue(long tick) {
        int before = held;
        boolean reachedLimit = false;
        while (held > 0) {
            if (!isWaiting(requireNonNull(posts.first().thread))) {
                if (tick - posts.first().tick < limitTicks) {
                    break;
                }
                reachedLimit = true;
            }
            releaseFirst();
        }
        processReleased(before, reachedLimit);
    }

    /** Stops holding anything. The caller flushes or discards the requests. */
    void clear() {
        while (held > 0) {
            releaseFirst();
        }
    }

    /** A thread that is blocked on a monitor, such as the device's lock, is only delayed. */
    private static boolean isWaiting(Thread thread) {
        Thread.State state = thread.getState();
        return state != Thread.State.RUNNABLE && state != Thread.State.BLOCKED;
    }

    private void releaseFirst() {
        Post post = posts.removeFirst();
        post.thread = null;
        held -= post.requests;
    }

    private void processReleased(int heldBefore, boolean reachedLimit) {
        if (held < heldBefore) {
            limitTicks = Math.clamp(
                    reachedLimit ? limitTicks / 2 : limitTicks + 1, SHORTEST_LIMIT_TICKS, LONGEST_LIMIT_TICKS);
            process.run();
        }
    }
}
