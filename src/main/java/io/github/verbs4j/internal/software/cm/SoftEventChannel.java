package io.github.verbs4j.internal.software.cm;

import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_REJECTED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_UNREACHABLE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_UDP_QKEY;
import static java.lang.foreign.ValueLayout.ADDRESS;

import io.github.verbs4j.internal.abi.rdma_cm_event;
import io.github.verbs4j.internal.abi.rdma_conn_param;
import io.github.verbs4j.internal.abi.rdma_event_channel;
import io.github.verbs4j.internal.abi.rdma_ud_param;
import io.github.verbs4j.internal.software.DeviceState;
import io.github.verbs4j.internal.software.EventQueue;
import io.github.verbs4j.internal.software.Route;
import io.github.verbs4j.internal.software.SoftObject;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.HandshakeParams;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_event_channel}. */
final class SoftEventChannel extends SoftObject {
    /** {@code listener} is set only for a connect request. */
    record Event(
            SoftId id,
            @Nullable SoftId listener,
            int type,
            int status,
            @Nullable HandshakeParams params,
            SoftId.@Nullable Group group) {
        static Event of(SoftId id, int type, int status, @Nullable HandshakeParams params) {
            return new Event(id, null, type, status, params, null);
        }

        HandshakeMessage message() {
            boolean rejected = type == RDMA_CM_EVENT_REJECTED() || type == RDMA_CM_EVENT_UNREACHABLE();
            return rejected
                    ? HandshakeMessage.REJECT
                    : listener != null ? HandshakeMessage.CONNECT : HandshakeMessage.ACCEPT;
        }

        /** The id that cannot be destroyed until this event is acknowledged. */
        SoftId owner() {
            return listener != null ? listener : id;
        }
    }

    /** An {@code rdma_cm_event} and its private data, which last until the acknowledgement. */
    static final class Fetched extends SoftObject {
        /** Null unless it waits for this acknowledgement. */
        private @Nullable SoftId owner;

        private Fetched(Event event) {
            super(event.id.device, rdma_cm_event.sizeof() + Frame.MAX_PRIVATE_BYTES);

            rdma_cm_event.id(struct, event.id.struct);
            rdma_cm_event.listen_id(struct, event.listener == null ? MemorySegment.NULL : event.listener.struct);
            rdma_cm_event.event(struct, event.type);
            rdma_cm_event.status(struct, event.status);
            MemorySegment union = rdma_cm_event.param(struct);
            if (event.group != null) {
                event.group.describe(rdma_cm_event.param.ud(union));
            } else if (event.params != null) {
                describe(event, event.params, union);
            }
        }

        private void describe(Event event, HandshakeParams params, MemorySegment union) {
            MemorySegment data = struct.asSlice(rdma_cm_event.sizeof()).copyFrom(MemorySegment.ofBuffer(params.data()));
            // Both members of the union start with the private data and its length.
            rdma_conn_param.private_data(union, data);
            rdma_conn_param.private_data_len(union, (byte) event.message().size(event.id.isForDatagrams()));
            if (event.id.isForDatagrams()) {
                Route.toIpv4(rdma_ud_param.ah_attr(union), event.id.handshake.servicePortAddress);
                rdma_ud_param.qp_num(union, params.number());
                rdma_ud_param.qkey(union, RDMA_UDP_QKEY());
            } else {
                // The depths change places, so that they are stated from the reader's side.
                rdma_conn_param.responder_resources(union, (byte) params.initiatorDepth());
                rdma_conn_param.initiator_depth(union, (byte) params.responderResources());
                rdma_conn_param.retry_count(union, (byte) params.retry());
                rdma_conn_param.rnr_retry_count(union, (byte) params.rnrRetry());
                rdma_conn_param.flow_control(union, (byte) (params.flowControl() ? 1 : 0));
                rdma_conn_param.srq(union, (byte) (params.srq() ? 1 : 0));
                rdma_conn_param.qp_num(union, params.number());
            }
        }

        @Override
        protected void release() {
            SoftId waiting = owner;
            owner = null;
            if (waiting != null) {
                waiting.acknowledge(1);
            }
            struct.fill((byte) 0);
        }
    }

    final EventQueue<Event> events;

    SoftEventChannel(DeviceState device, EventQueue<Event> events) {
        super(device, rdma_event_channel.sizeof());
        this.events = events;
        rdma_event_channel.fd(struct, events.fd);
    }

    /** Does the work that librdmacm does while it fetches an event. Returns false if there is none. */
    boolean fetch(MemorySegment result) {
        Event event = events.poll();
        if (event == null) {
            return false;
        }
        if (event.listener != null) {
            event.listener.unfetchedRequests--;
        }
        try {
            if (event.listener != null) {
                event.id.migrate(this);
            }
            if (event.group != null) {
                event.id.attach(event.group);
            }
            Event told = event.id.handshake.onFetch(event);
            Fetched fetched = make(() -> new Fetched(told));
            result.set(ADDRESS, 0, fetched.struct);
            // Last, since nobody would acknowledge an event whose fetch had failed.
            fetched.owner = told.owner();
            told.owner().unacknowledged++;
            return true;
        } catch (OutOfMemoryError full) {
            // The event is lost, and nobody else knows of a request's id.
            if (event.listener != null) {
                event.id.destroy();
            }
            throw full;
        }
    }

    @Override
    protected void release() {
        events.close();
    }
}
