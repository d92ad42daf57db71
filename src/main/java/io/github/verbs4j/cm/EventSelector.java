package io.github.verbs4j.cm;

import io.github.verbs4j.internal.events.EventPump;
import io.github.verbs4j.internal.events.Reactor;
import io.github.verbs4j.internal.events.ReadyList;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import io.github.verbs4j.verbs.internal.VerbsAccess.Waitable;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One wait for event channels, completion channels and devices' asynchronous events, of any fabrics. Sources take
 * turns, so a busy one cannot starve the others. Idle ones cost a select nothing. One that has been closed drops out.
 *
 * <p>Thread-safe. It has no native resource, and closing it leaves its sources open.
 */
public final class EventSelector implements RdmaResource {
    /** A signal belongs to a node, which must not keep its handle reachable through a selector that has been dropped. */
    private record Follower(WeakReference<Source> source) implements Runnable {
        @Override
        public void run() {
            Source live = source.get();
            if (live != null) {
                live.markReady();
            }
        }
    }

    private final class Source {
        final Follower follower = new Follower(new WeakReference<>(this));
        final AutoCloseable key;
        final Signal signal;
        final EventPump pump;
        final Supplier<Optional<Selection>> poll;

        Source(AutoCloseable key, Waitable events, Supplier<Optional<Selection>> poll) {
            this.key = key;
            signal = events.signal();
            pump = events.pump();
            this.poll = poll;
        }

        void markReady() {
            ready.mark(this);
            changed.raise();
        }
    }

    private final Signal changed = new Signal();
    private final ReadyList<Source> ready = new ReadyList<>();
    private final AtomicBoolean woken = new AtomicBoolean();

    /** Linked here, since a select may come on a nearly full stack. */
    private final Supplier<@Nullable Object> attempt = this::trySelect;

    // Guarded by its own monitor.
    private final Map<AutoCloseable, Source> sources = new LinkedHashMap<>();
    private volatile boolean open = true;

    /** Makes a selector with no sources. */
    public EventSelector() {}

    /** Adds the events of a channel's ids. */
    public EventSelector add(EventChannel channel) {
        Waitable events = new Waitable(channel.node.signal, channel.node.pump);
        return add(new Source(channel, events, () -> channel.poll().map(Selection.Cm::new)));
    }

    /** Adds the notifications of a channel's armed completion queues. */
    public EventSelector add(CompletionChannel channel) {
        Waitable events = VerbsAccess.INSTANCE.waitable(channel);
        return add(new Source(channel, events, () -> channel.poll().map(Selection.Completions::new)));
    }

    /** Adds a device's asynchronous events. */
    public EventSelector add(Context context) {
        Waitable events = VerbsAccess.INSTANCE.waitable(context);
        return add(new Source(
                context, events, () -> context.pollEvent().map(event -> new Selection.Async(context, event))));
    }

    private EventSelector add(Source source) {
        synchronized (sources) {
            requireOpen();
            source.pump.check();
            if (sources.containsKey(source.key)) {
                return this;
            }
            source.pump.retain();
            try {
                sources.put(source.key, source);
                source.signal.addFollower(source.follower);
                source.pump.readable.addFollower(source.follower);
                source.markReady();
            } catch (OutOfMemoryError e) {
                sources.remove(source.key);
                unfollow(source);
                throw e;
            }
        }
        return this;
    }

    /** Removes a channel, if it was added. */
    public void remove(EventChannel channel) {
        drop(channel);
    }

    /** Removes a channel, if it was added. */
    public void remove(CompletionChannel channel) {
        drop(channel);
    }

    /** Removes a device, if it was added. */
    public void remove(Context context) {
        drop(context);
    }

    private void drop(AutoCloseable key) {
        synchronized (sources) {
            Source removed = sources.remove(key);
            if (removed != null) {
                unfollow(removed);
            }
        }
    }

    private void unfollow(Source source) {
        source.pump.release();
        source.signal.removeFollower(source.follower);
        source.pump.readable.removeFollower(source.follower);
        ready.remove(source);
    }

    /**
     * Waits until a source has something, or until {@link #wakeUp()}, which gives nothing.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<Selection> select() throws InterruptedException {
        return select(Deadline.NEVER);
    }

    /**
     * As {@link #select()}, and gives nothing after a timeout, which may be zero.
     *
     * @throws VerbsException once for a source whose device has failed, which then drops out
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<Selection> select(Duration timeout) throws InterruptedException {
        return select(Deadline.after(timeout));
    }

    private Optional<Selection> select(Deadline deadline) throws InterruptedException {
        Object outcome = changed.awaitValue(deadline, attempt);
        return outcome instanceof Selection selection ? Optional.of(selection) : Optional.empty();
    }

    private @Nullable Object trySelect() {
        requireOpen();
        return woken.getAndSet(false) ? this : pollSources();
    }

    private @Nullable Selection pollSources() {
        // Without this, an event that has just come would be missed until a reactor's thread had run.
        Reactor.DEVICE_EVENTS.announceReadable();
        Reactor.CONNECTION_EVENTS.announceReadable();
        for (Source source = ready.next(); source != null; source = ready.next()) {
            Optional<Selection> found = isAdded(source) ? poll(source) : Optional.empty();
            if (found.isPresent()) {
                // It may have more, for this thread or for another that selects.
                source.markReady();
                return found.get();
            }
            ready.foundEmpty(source);
        }
        return null;
    }

    private boolean isAdded(Source source) {
        synchronized (sources) {
            return source.equals(sources.get(source.key));
        }
    }

    private Optional<Selection> poll(Source source) {
        try {
            return source.poll.get();
        } catch (ClosedResourceException closed) {
            drop(source.key);
            return Optional.empty();
        } catch (VerbsException failed) {
            drop(source.key);
            throw failed;
        }
    }

    /** Makes the select in progress, or else the next one, return nothing at once. */
    public void wakeUp() {
        woken.set(true);
        changed.raise();
    }

    private void requireOpen() {
        if (!open) {
            throw new ClosedResourceException("the selector is closed");
        }
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    /** Removes every source, and ends a select in progress with {@link ClosedResourceException}. */
    @Override
    public void close() {
        synchronized (sources) {
            open = false;
            List.copyOf(sources.keySet()).forEach(this::drop);
        }
        changed.raise();
    }

    @Override
    public String toString() {
        synchronized (sources) {
            return "EventSelector" + (open ? sources.keySet() : "[closed]");
        }
    }
}
