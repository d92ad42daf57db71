package io.github.verbs4j.internal.events;

import io.github.verbs4j.internal.os.ServiceThreads;
import io.github.verbs4j.internal.util.CloseStack;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A daemon thread that waits in epoll and runs the library's own callbacks. It starts when a watch is first retained,
 * and ends when every such watch has been cancelled.
 */
public final class Reactor {
    public static final Reactor DEVICE_EVENTS = new Reactor("verbs4j-device-events");

    /** A thread of its own, because fetching a connection event can block while the kernel resolves a neighbour. */
    public static final Reactor CONNECTION_EVENTS = new Reactor("verbs4j-connection-events");

    /** A thread that has just had an Error cannot be relied on to wake this one. */
    private static final int LONGEST_WAIT_MILLIS = 1000;

    private static final String DISPATCH_FAILED = "Handling an event failed";

    private final String threadName;

    // Guarded by the monitor of the first.
    private final Set<Watch> served = new HashSet<>();
    // A list for each descriptor, because librdmacm shares one context among all fabrics of the process.
    private final Map<Integer, List<Watch>> active = new HashMap<>();
    private @Nullable Epoll epoll;

    /** Set with a plain store, since the stack or heap may allow nothing more. */
    volatile boolean hasUnfinished;

    private Reactor(String threadName) {
        this.threadName = threadName;
    }

    /** Returns an idle watch. The callback must empty the descriptor or cancel the watch, and may run needlessly. */
    public Watch watch(int fd, Signal readable, Runnable onReadable) {
        return new Watch(fd, readable, onReadable);
    }

    /** One descriptor. The thread watches it only while it is retained, and otherwise leaves it to the user. */
    public final class Watch {
        private final int fd;
        private final Signal readable;
        private final Runnable onReadable;
        private int interested;
        private boolean cancelled;

        /** An Error cut the callback short, so it must run again whether or not the descriptor is readable. */
        volatile boolean unfinished;

        private Watch(int fd, Signal readable, Runnable onReadable) {
            this.fd = fd;
            this.readable = readable;
            this.onReadable = onReadable;
        }

        public void retain() {
            synchronized (served) {
                if (interested == 0 && !cancelled) {
                    add(this);
                }
                interested++;
            }
        }

        void release() {
            synchronized (served) {
                if (--interested == 0) {
                    remove(this);
                }
            }
        }

        /** Ends the watch for good. Must precede closing the descriptor. */
        public void cancel() {
            synchronized (served) {
                cancelled = true;
                remove(this);
                served.remove(this);
                if (served.isEmpty() && epoll != null) {
                    epoll.setReady(true);
                    epoll = null;
                }
            }
        }
    }

    /** Each step can be repeated, and what can fail comes before the step that it would otherwise leave unrecorded. */
    private void add(Watch watch) {
        served.add(watch);
        Epoll running = epoll != null ? epoll : start();
        List<Watch> watches = active.computeIfAbsent(watch.fd, _ -> new ArrayList<>(1));
        running.add(watch.fd);
        if (!watches.contains(watch)) {
            watches.add(watch);
        }
    }

    private void remove(Watch watch) {
        Integer fd = watch.fd;
        List<Watch> watches = active.getOrDefault(fd, List.of());
        if (!watches.contains(watch)) {
            return;
        }
        if (watches.size() == 1 && epoll != null) {
            epoll.remove(fd);
            active.remove(fd);
        }
        watches.remove(watch);
    }

    private Epoll start() {
        Epoll created = new Epoll();
        try {
            ServiceThreads.start(threadName, () -> serve(created));
        } catch (Error e) {
            throw CloseStack.undoAfter(e, created::close);
        }
        epoll = created;
        return created;
    }

    /** Returns false when the thread is no longer needed. */
    private boolean serve(Epoll own) {
        int[] readable = own.await(LONGEST_WAIT_MILLIS);
        synchronized (served) {
            if (!own.equals(epoll)) {
                own.close();
                return false;
            }
        }
        for (Watch watch : watchesOf(readable)) {
            watch.readable.raise();
            dispatch(watch);
        }
        if (hasUnfinished) {
            resume();
        }
        return true;
    }

    private void resume() {
        List<Watch> all;
        synchronized (served) {
            all = List.copyOf(served);
        }
        hasUnfinished = false;
        for (int i = 0; i < all.size(); i++) {
            if (all.get(i).unfinished) {
                dispatch(all.get(i));
            }
        }
    }

    private static void dispatch(Watch watch) {
        try {
            watch.unfinished = false;
            watch.onReadable.run();
        } catch (Throwable failure) {
            ServiceThreads.recover(DISPATCH_FAILED, failure);
        }
    }

    private List<Watch> watchesOf(int[] descriptors) {
        List<Watch> found = new ArrayList<>();
        synchronized (served) {
            for (int fd : descriptors) {
                found.addAll(active.getOrDefault(fd, List.of()));
            }
        }
        return found;
    }

    /** Raises the signal of each retained watch whose descriptor is readable now, without waiting for the thread. */
    public void announceReadable() {
        List<Watch> readable;
        synchronized (served) {
            readable = epoll == null ? List.of() : watchesOf(epoll.await(0));
        }
        for (Watch watch : readable) {
            watch.readable.raise();
        }
    }
}
