package io.github.verbs4j.cm;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Where the events of any number of ids arrive ({@code struct rdma_event_channel}).
 *
 * <p>Handshakes advance, and disconnects are answered, only as events are taken, so keep taking them. They are
 * acknowledged for you. Events of an id that has been closed are dropped.
 *
 * <p>Thread-safe. The channel keeps its open ids, and their attachments, reachable. Closing it closes them.
 */
public final class EventChannel implements RdmaResource {
    final EventChannelNode node;
    final Fabric fabric;
    final Set<CmId> ids = ConcurrentHashMap.newKeySet();

    private EventChannel(Fabric fabric, EventChannelNode node) {
        this.fabric = fabric;
        this.node = node;
        node.collectAfter(this);
    }

    /** Opens a channel ({@code rdma_create_event_channel}). */
    public static EventChannel open(Fabric fabric) {
        FabricNode root = VerbsAccess.INSTANCE.node(fabric);
        return root.useForChange(fabric)
                .call(() -> new EventChannel(fabric, EventChannelNode.create(IdRegistry.of(root), true)));
    }

    /** Returns the next event, without waiting for one ({@code rdma_get_cm_event}). */
    public Optional<CmEvent> poll() {
        node.requireOpen();
        CmEvent event = nextUnread();
        if (event != null) {
            return Optional.of(event);
        }
        node.pump.drainNow();
        return Optional.ofNullable(nextUnread());
    }

    /**
     * Waits up to a timeout for the next event.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<CmEvent> poll(Duration timeout) throws InterruptedException {
        return Optional.ofNullable(await(Deadline.after(timeout)));
    }

    /**
     * Waits for the next event.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public CmEvent take() throws InterruptedException {
        return requireNonNull(await(Deadline.NEVER));
    }

    private @Nullable CmEvent await(Deadline deadline) throws InterruptedException {
        return node.pump.await(node.signal, deadline, () -> poll().orElse(null));
    }

    private @Nullable CmEvent nextUnread() {
        for (EventChannelNode.Delivery next = node.next(); next != null; next = node.next()) {
            CmIdNode listening = next.listener();
            if (!((listening == null ? next.id() : listening).handle() instanceof CmId known) || !known.isOpen()) {
                continue;
            }
            if (listening == null) {
                return next.event().toEvent(known, null);
            }
            if (listening.backlog.remove(next)) {
                return next.event().toEvent(new CmId(fabric, this, next.id()), known);
            }
        }
        return null;
    }

    /**
     * Returns the non-blocking descriptor, for an event loop of your own. When it is readable, and after any call on
     * one of the channel's ids, call {@link #poll()} until that is empty. Do not read or close it, and do not mix this
     * with blocking waits, which empty the descriptor themselves.
     */
    public int fileDescriptor() {
        node.requireOpen();
        return node.pump.fileDescriptor();
    }

    /** Returns the {@code struct rdma_event_channel *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes the channel's ids, and then the channel ({@code rdma_destroy_event_channel}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "EventChannel[" + (isOpen() ? ids.size() + " ids]" : "closed]");
    }
}
