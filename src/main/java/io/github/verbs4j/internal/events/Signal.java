package io.github.verbs4j.internal.events;

import io.github.verbs4j.internal.util.Deadline;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells waiting threads that something has changed. A waiter reads {@link #ticket}, checks the state, and then waits
 * with that ticket, so it cannot miss a change in between. There is no lock, because jshell stops a waiting thread by
 * force and could leave one held.
 */
public final class Signal {
    // Linked with the class, since a raise may come on a nearly full stack.
    private static final Consumer<Thread> UNPARK = LockSupport::unpark;
    private static final Consumer<Runnable> RUN = Runnable::run;

    private final Set<Thread> waiters = ConcurrentHashMap.newKeySet(0);
    private final AtomicLong count = new AtomicLong();
    private final List<Runnable> followers = new CopyOnWriteArrayList<>();

    /** Has every raise of this signal run an action, which must be brief. */
    public void addFollower(Runnable follower) {
        followers.add(follower);
    }

    public void removeFollower(Runnable follower) {
        followers.remove(follower);
    }

    public long ticket() {
        return count.get();
    }

    public void raise() {
        count.incrementAndGet();
        waiters.forEach(UNPARK);
        followers.forEach(RUN);
    }

    /** Returns false if the deadline passed with no signal since the ticket was taken. */
    public boolean await(long ticket, Deadline deadline) throws InterruptedException {
        checkInterrupt();
        try {
            waiters.add(Thread.currentThread());
            while (count.get() == ticket) {
                long remaining = deadline.remainingNanos();
                if (remaining <= 0) {
                    return false;
                }
                LockSupport.parkNanos(this, remaining);
                checkInterrupt();
            }
            return true;
        } finally {
            waiters.remove(Thread.currentThread());
        }
    }

    /** Repeats an attempt after each signal until it gives a value. Returns null if the deadline passes first. */
    public <T> @Nullable T awaitValue(Deadline deadline, Supplier<@Nullable T> attempt) throws InterruptedException {
        while (true) {
            checkInterrupt();
            long ticket = ticket();
            T value = attempt.get();
            if (value != null) {
                return value;
            }
            if (deadline.hasExpired() || !await(ticket, deadline)) {
                return null;
            }
        }
    }

    public static void checkInterrupt() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }
}
