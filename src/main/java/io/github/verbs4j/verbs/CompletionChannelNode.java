package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.internal.abi.ibv_comp_channel;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.events.Epoll;
import io.github.verbs4j.internal.events.EventPump;
import io.github.verbs4j.internal.events.EventSource;
import io.github.verbs4j.internal.events.Reactor;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_comp_channel}. Each notification is acknowledged as it is read, and wakes its queue's waiters. */
final class CompletionChannelNode extends DeviceNode implements EventSource {
    final Signal signal = new Signal();
    final EventPump pump;
    /** False for a context's default channel, whose notifications only wake the threads that wait on a queue. */
    final boolean usersOwn;

    private final Map<Long, CompletionQueueNode> queues = new ConcurrentHashMap<>();
    private final Set<CompletionQueueNode> notified = new LinkedHashSet<>();

    /** Where {@code ibv_get_cq_event} stores the queue, and then the user's pointer. */
    private final MemorySegment fetched = Arena.ofAuto().allocate(ADDRESS, 2);

    private MemorySegment unacknowledged = MemorySegment.NULL;
    private @Nullable CompletionQueueNode copied;
    private volatile boolean hasDelivered;

    /** Guarded by the monitor of {@link #notified}. */
    private @Nullable Epoll forUser;

    private CompletionChannelNode(ContextNode context, MemorySegment struct, boolean usersOwn) {
        super(context, ResourceKind.COMPLETION_CHANNEL, struct, "a completion channel of " + context.device.name());
        this.usersOwn = usersOwn;
        pump = newPump(Reactor.DEVICE_EVENTS, ibv_comp_channel.fd(struct), this);
        dependOn(context);
    }

    static CompletionChannelNode create(ContextNode context, boolean usersOwn) {
        return Creation.of(
                List.of(context),
                () -> context.fabric.verbs.createCompChannel(context.struct()),
                context.fabric.verbs::destroyCompChannel,
                struct -> new CompletionChannelNode(context, struct, usersOwn));
    }

    void add(CompletionQueueNode queue) {
        queue.dependOn(this);
        queues.put(queue.address(), queue);
    }

    @Override
    public boolean fetch() {
        return fabric.verbs.getCqEvent(struct(), fetched, fetched.asSlice(ADDRESS.byteSize()));
    }

    @Override
    public boolean needsStackProbe() {
        return !hasDelivered;
    }

    @Override
    public boolean hasUncopiedEvent() {
        return fetched.get(JAVA_LONG, 0) != 0;
    }

    @Override
    public void copy() {
        if (hasUncopiedEvent()) {
            unacknowledged = fetched.get(ADDRESS, 0);
            fetched.set(JAVA_LONG, 0, 0);
        }
        copied = queues.get(unacknowledged.address());
        if (copied != null && copied.ring != null) {
            copied.ring.notified();
        }
    }

    @Override
    public void acknowledge() {
        fabric.verbs.ackCqEvents(unacknowledged, 1);
    }

    @Override
    public void deliver() {
        if (copied != null) {
            announce(copied);
            copied = null;
            hasDelivered = true;
        }
    }

    /** Wakes whoever waits for a queue, here or on the queue itself. */
    void announce(CompletionQueueNode queue) {
        queue.signal.raise();
        if (usersOwn) {
            synchronized (notified) {
                if (queue.isOpen()) {
                    notified.add(queue);
                    showReadiness();
                }
            }
            signal.raise();
        }
    }

    /** The channel's own descriptor would not show a queue that has failed, which only Java announces. */
    int fileDescriptor() {
        synchronized (notified) {
            requireOpen();
            try {
                if (forUser == null) {
                    Epoll created = new Epoll();
                    try {
                        created.add(pump.fileDescriptor());
                        Os.makeNonBlocking(created.fileDescriptor());
                    } catch (CallFailure e) {
                        throw CloseStack.undoAfter(e, created::close);
                    }
                    forUser = created;
                }
            } catch (CallFailure e) {
                throw VerbsErrors.explain(e);
            }
            showReadiness();
            return forUser.fileDescriptor();
        }
    }

    private void showReadiness() {
        if (forUser != null) {
            forUser.setReady(!notified.isEmpty());
        }
    }

    @Nullable
    CompletionQueue nextNotified() {
        pump.drainNow();
        synchronized (notified) {
            for (Iterator<CompletionQueueNode> each = notified.iterator(); each.hasNext(); ) {
                CompletionQueueNode queue = each.next();
                each.remove();
                showReadiness();
                if (queue.isOpen() && queue.handle() instanceof CompletionQueue handle) {
                    return handle;
                }
            }
            return null;
        }
    }

    @Override
    public void stopped() {
        signal.raise();
        queues.values().forEach(queue -> queue.signal.raise());
    }

    @Override
    protected void dependentGone(Node queue) {
        queues.remove(queue.address(), queue);
        synchronized (notified) {
            notified.remove(queue);
            showReadiness();
        }
    }

    @Override
    public boolean isUsersOwn() {
        return usersOwn;
    }

    @Override
    protected void beginClosing() {
        pump.stop();
        synchronized (notified) {
            if (forUser != null) {
                forUser.close();
                forUser = null;
            }
        }
    }

    @Override
    protected void destroy() {
        fabric.verbs.destroyCompChannel(struct());
    }
}
