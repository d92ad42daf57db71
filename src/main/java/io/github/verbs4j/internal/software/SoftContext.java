package io.github.verbs4j.internal.software;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.internal.abi.ibv_async_event;
import io.github.verbs4j.internal.abi.ibv_context;
import io.github.verbs4j.internal.abi.verbs_context;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Platform;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_context} at the end of a {@code verbs_context}, and its async events. */
public final class SoftContext extends SoftObject {
    /** The subject is the queue that the event is about, or null if it is about a port or the whole device. */
    private record Event(int type, @Nullable SoftObject subject, int port) {}

    /** What {@code rdma_get_devices} returns. */
    public final MemorySegment list = Arena.ofAuto().allocate(JAVA_LONG, 2);

    private final EventQueue<Event> events;

    SoftContext(DeviceState device) {
        this(device, new EventQueue<>());
    }

    private SoftContext(DeviceState device, EventQueue<Event> events) {
        super(device, allocate());
        this.events = events;
        list.set(JAVA_LONG, 0, address);
        ibv_context.device(struct, device.ibvDevice.struct);
        ibv_context.cmd_fd(struct, -1);
        ibv_context.async_fd(struct, events.fd);
        ibv_context.num_comp_vectors(struct, DeviceState.COMPLETION_VECTORS);
        struct.set(JAVA_LONG, Platform.current().pastMutex(ibv_context.abi_compat$offset()), -1L);
        device.fillSlotsIfExposed(this);
    }

    @Override
    boolean hasSlot(Call call) {
        return call.home() == Home.IBV_CONTEXT_OPS || call.home() == Home.VERBS_CONTEXT;
    }

    private static MemorySegment allocate() {
        MemorySegment whole = Arena.ofAuto().allocate(Platform.current().pastMutex(verbs_context.sizeof()), Long.BYTES);
        verbs_context.sz(whole, whole.byteSize());
        return whole.asSlice(verbs_context.context$offset());
    }

    void raise(int type, SoftObject subject) {
        events.add(new Event(type, subject, 0));
    }

    void raiseForPort(int type, int port) {
        events.add(new Event(type, null, port));
    }

    void discardEvents(SoftObject subject) {
        events.discard(event -> subject.equals(event.subject));
    }

    /** Returns false if there is none. */
    boolean fetchEvent(MemorySegment result) {
        MemorySegment element = ibv_async_event.element(result);
        Event event = events.poll();
        if (event == null) {
            return false;
        }
        ibv_async_event.event_type(result, event.type);
        if (event.subject == null) {
            ibv_async_event.element.qp(element, MemorySegment.NULL);
            ibv_async_event.element.port_num(element, event.port);
        } else {
            ibv_async_event.element.qp(element, event.subject.struct);
            event.subject.unacknowledged++;
        }
        return true;
    }

    @Override
    protected void release() {
        events.close();
    }
}
