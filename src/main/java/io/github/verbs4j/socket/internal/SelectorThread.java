package io.github.verbs4j.socket.internal;

import io.github.verbs4j.cm.EventSelector;
import io.github.verbs4j.cm.Selection;
import io.github.verbs4j.internal.os.ServiceThreads;
import java.time.Duration;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A daemon thread that serves a selector and some timers, until the selector is closed. */
final class SelectorThread {
    /** Longer delays are cut to this, so that no sum of times overflows. */
    private static final long LONGEST_DELAY = Long.MAX_VALUE / 4;

    final EventSelector selector = new EventSelector();

    private final Consumer<Selection> handler;
    private final Runnable recovery;
    private final Thread thread;
    private final String failureMessage;
    private final long origin = System.nanoTime();
    private final AtomicLong serials = new AtomicLong();

    private final Object lock = new Object();

    // Guarded by the lock.
    private final NavigableSet<Timer> timers =
            new TreeSet<>(Comparator.<Timer>comparingLong(timer -> timer.due).thenComparingLong(timer -> timer.serial));

    /**
     * {@code recovery} runs after anything was thrown, until it succeeds. An event or a timer may have been lost then,
     * as to an {@code OutOfMemoryError}, so it must look at everything that the thread serves.
     */
    SelectorThread(String name, Consumer<Selection> handler, Runnable recovery) {
        this.handler = handler;
        this.recovery = recovery;
        thread = ServiceThreads.factory(name).newThread(this::run);
        failureMessage = name + " met a failure, and carries on";
    }

    void start() {
        thread.start();
    }

    Timer timer(Runnable task) {
        return new Timer(task);
    }

    /** A task that can be set to run on the thread any number of times. Thread-safe. */
    final class Timer {
        private final Runnable task;
        private final long serial = serials.incrementAndGet();
        private long due;

        private Timer(Runnable task) {
            this.task = task;
        }

        /** Has the task run once after a delay, unless it is set to run sooner. */
        void runWithin(long nanos) {
            long time = now() + Math.clamp(nanos, 0, LONGEST_DELAY);
            boolean first;
            synchronized (lock) {
                if (due > time || !timers.contains(this)) {
                    timers.remove(this);
                    due = time;
                    timers.add(this);
                } else if (nanos > 0) {
                    // With no delay the thread is woken again, as an Error may have interrupted the earlier call.
                    return;
                }
                first = equals(timers.first());
            }
            if (first && !thread.equals(Thread.currentThread())) {
                selector.wakeUp();
            }
        }

        void cancel() {
            synchronized (lock) {
                timers.remove(this);
            }
        }
    }

    private long now() {
        return System.nanoTime() - origin;
    }

    private void run() {
        boolean failed = false;
        while (selector.isOpen()) {
            try {
                if (failed) {
                    recovery.run();
                    failed = false;
                }
                long start = now();
                for (Timer timer = takeDue(start); timer != null; timer = takeDue(start)) {
                    timer.task.run();
                }
                selector.select(untilNextTimer()).ifPresent(handler);
            } catch (Throwable t) {
                failed = true;
                if (selector.isOpen()) {
                    ServiceThreads.recover(failureMessage, t);
                }
            }
        }
    }

    private @Nullable Timer takeDue(long time) {
        synchronized (lock) {
            return timers.isEmpty() || timers.first().due > time ? null : timers.pollFirst();
        }
    }

    private Duration untilNextTimer() {
        synchronized (lock) {
            return Duration.ofNanos(timers.isEmpty() ? LONGEST_DELAY : Math.max(0, timers.first().due - now()));
        }
    }
}
