package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_async_event;
import io.github.verbs4j.internal.abi.ibv_context;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.events.EventPump;
import io.github.verbs4j.internal.events.EventSource;
import io.github.verbs4j.internal.events.Reactor;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.jfr.FlightEvents;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.ReadyDescriptor;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The async events of one context. librdmacm shares its contexts among all fabrics of the process, so whoever reads
 * an event routes it through process-wide tables.
 */
final class AsyncEvents implements EventSource {
    private static final int MAX_UNREAD = 4096;
    private static final Map<Long, DeviceNode> RESOURCES = new ConcurrentHashMap<>();
    private static final Set<AsyncEvents> ALL = ConcurrentHashMap.newKeySet();

    private record Unread(int code, int port, @Nullable DeviceNode resource) {}

    final Signal signal = new Signal();
    private final ContextNode context;
    private final MemorySegment fetched = ibv_async_event.allocate(Arena.ofAuto());

    /** Null if the event was for a resource that is not ours, or is closing. */
    private @Nullable Unread copied;

    // Changed under the monitor of the first.
    private final Queue<Unread> unread = new ConcurrentLinkedQueue<>();
    private int unreadCount;
    private @Nullable ReadyDescriptor forUser;
    private volatile @Nullable EventPump pump;

    /** Whether the device has said that it has failed. */
    volatile boolean deviceFailed;

    AsyncEvents(ContextNode context) {
        this.context = context;
        ALL.add(this);
    }

    static void track(DeviceNode resource) {
        RESOURCES.put(resource.address(), resource);
    }

    /** Every queue and queue pair of the process that can have events. */
    static Stream<DeviceNode> tracked() {
        return RESOURCES.values().stream();
    }

    /** Must precede the resource's destroy, which waits until its events have been acknowledged. */
    static void forget(DeviceNode resource) {
        RESOURCES.remove(resource.address(), resource);
        for (AsyncEvents events : resource.context.events.sharers()) {
            EventPump started = events.pump;
            if (started != null) {
                started.acknowledgeFetched();
            }
        }
    }

    private List<AsyncEvents> sharers() {
        return context.isBorrowed()
                ? ALL.stream()
                        .filter(events -> events.context.address() == context.address())
                        .toList()
                : List.of(this);
    }

    EventPump pump() {
        return context.useForQuery(this, "AsyncEvents.pump").call(() -> {
            synchronized (unread) {
                context.requireOpen();
                EventPump started = pump;
                if (started == null) {
                    started = context.newPump(Reactor.DEVICE_EVENTS, ibv_context.async_fd(context.struct()), this);
                    pump = started;
                }
                return started;
            }
        });
    }

    /** Has events read from now on, since a queue's failure may show in no other way. */
    void watch() {
        if (context.fabric.has(Call.IBV_GET_ASYNC_EVENT)) {
            pump().runPermanently();
        }
    }

    /** The device's own descriptor would not do, since the reactor empties it. */
    int fileDescriptor() {
        watch();
        synchronized (unread) {
            context.requireOpen();
            try {
                if (forUser == null) {
                    forUser = new ReadyDescriptor();
                }
            } catch (CallFailure e) {
                throw VerbsErrors.explain(e);
            }
            showReadiness();
            return forUser.fd;
        }
    }

    private void showReadiness() {
        if (forUser != null) {
            forUser.set(unreadCount > 0 || haveStopped());
        }
    }

    /** Whether events can no longer be read, which is all that some removals show. */
    boolean haveStopped() {
        EventPump started = pump;
        return started != null && started.hasFailed();
    }

    /** Throws if the device has failed, naming the call that would otherwise wait for it. */
    void check(Call waiting) {
        if (deviceFailed) {
            throw VerbsErrors.failure(
                    waiting,
                    Errno.EIO.code(),
                    context.device.name() + " has failed or been removed (DEVICE_FATAL); close its resources");
        }
        EventPump started = pump;
        if (started != null) {
            started.check();
        }
    }

    @Nullable
    AsyncEvent poll() {
        AsyncEvent event = next();
        if (event != null) {
            return event;
        }
        try {
            pump().drainNow();
        } catch (VerbsException stopped) {
            // The last events may have come with the failure, and say more than it does.
            event = next();
            if (event == null) {
                throw stopped;
            }
            return event;
        }
        return next();
    }

    private @Nullable AsyncEvent next() {
        synchronized (unread) {
            Unread first = unread.peek();
            if (first == null) {
                return null;
            }
            AsyncEvent event =
                    new AsyncEvent(first.code, first.port, first.resource == null ? null : first.resource.handle());
            unread.remove();
            unreadCount--;
            showReadiness();
            return event;
        }
    }

    @Override
    public boolean fetch() {
        return context.fabric.verbs.getAsyncEvent(context.struct(), fetched);
    }

    @Override
    public void copy() {
        int code = ibv_async_event.event_type(fetched);
        MemorySegment element = ibv_async_event.element(fetched);
        copied = switch (AsyncEventType.of(code).subject) {
            case RESOURCE -> {
                DeviceNode resource =
                        RESOURCES.get(ibv_async_event.element.qp(element).address());
                yield resource == null ? null : new Unread(code, 0, resource);
            }
            case PORT -> new Unread(code, ibv_async_event.element.port_num(element), null);
            case DEVICE -> new Unread(code, 0, null);
        };
    }

    @Override
    public void acknowledge() {
        context.fabric.verbs.ackAsyncEvent(fetched);
    }

    @Override
    public void deliver() {
        Unread event = copied;
        if (event == null) {
            return;
        }
        AsyncEventType type = AsyncEventType.of(event.code);
        if (event.resource != null) {
            event.resource.onEvent(type);
            event.resource.context.events.add(event);
        } else {
            for (AsyncEvents events : sharers()) {
                if (type == AsyncEventType.DEVICE_FATAL) {
                    events.deviceFailed = true;
                    DeviceNode.tellDependents(events.context, type);
                }
                events.add(event);
            }
        }
        FlightEvents.asyncEvent(context.device.name(), type, event.port, event.resource);
        copied = null;
    }

    private void add(Unread event) {
        synchronized (unread) {
            unread.add(event);
            if (unreadCount == MAX_UNREAD) {
                unread.remove();
            } else {
                unreadCount++;
            }
            showReadiness();
        }
        signal.raise();
    }

    @Override
    public void stopped() {
        synchronized (unread) {
            showReadiness();
        }
        signal.raise();
        if (haveStopped()) {
            for (var node : context.descendants()) {
                if (node instanceof CompletionQueueNode queue) {
                    queue.health.review();
                }
            }
        }
    }

    void close() {
        EventPump started;
        synchronized (unread) {
            unread.clear();
            unreadCount = 0;
            started = pump;
            ReadyDescriptor given = forUser;
            forUser = null;
            if (given != null) {
                given.close();
            }
        }
        if (started != null) {
            started.stop();
        }
    }

    /** Once no queue of this context is left to wait for an acknowledgement. Another fabric's may be. */
    void end() {
        EventPump started = pump;
        if (started != null) {
            started.acknowledgeFetched();
        }
        ALL.remove(this);
    }
}
