package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDRINFO_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDRINFO_RESOLVED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDR_CHANGE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDR_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ADDR_RESOLVED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_REQUEST;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_RESPONSE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_DEVICE_REMOVAL;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_DISCONNECTED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ESTABLISHED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_MULTICAST_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_MULTICAST_JOIN;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_REJECTED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ROUTE_ERROR;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_ROUTE_RESOLVED;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_TIMEWAIT_EXIT;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_UNREACHABLE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_USER;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.rdma_cm_event;
import io.github.verbs4j.internal.abi.rdma_ud_param;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** A copy of an {@code rdma_cm_event} that refers to no handle, so that nodes can hold it. */
record RawEvent(
        int code,
        int status,
        ConnParam param,
        @Nullable Destination destination,
        @Nullable InetAddress group,
        long argument) {
    RawEvent(int code, int status, ConnParam param, @Nullable Destination destination, @Nullable InetAddress group) {
        this(code, status, param, destination, group, 0);
    }

    enum Type {
        ADDR_RESOLVED(RDMA_CM_EVENT_ADDR_RESOLVED()),
        ADDR_ERROR(RDMA_CM_EVENT_ADDR_ERROR()),
        ROUTE_RESOLVED(RDMA_CM_EVENT_ROUTE_RESOLVED()),
        ROUTE_ERROR(RDMA_CM_EVENT_ROUTE_ERROR()),
        CONNECT_REQUEST(RDMA_CM_EVENT_CONNECT_REQUEST()),
        CONNECT_RESPONSE(RDMA_CM_EVENT_CONNECT_RESPONSE()),
        CONNECT_ERROR(RDMA_CM_EVENT_CONNECT_ERROR()),
        UNREACHABLE(RDMA_CM_EVENT_UNREACHABLE()),
        REJECTED(RDMA_CM_EVENT_REJECTED()),
        ESTABLISHED(RDMA_CM_EVENT_ESTABLISHED()),
        DISCONNECTED(RDMA_CM_EVENT_DISCONNECTED()),
        DEVICE_REMOVAL(RDMA_CM_EVENT_DEVICE_REMOVAL()),
        MULTICAST_JOIN(RDMA_CM_EVENT_MULTICAST_JOIN()),
        MULTICAST_ERROR(RDMA_CM_EVENT_MULTICAST_ERROR()),
        ADDR_CHANGE(RDMA_CM_EVENT_ADDR_CHANGE()),
        TIMEWAIT_EXIT(RDMA_CM_EVENT_TIMEWAIT_EXIT()),
        ADDRINFO_RESOLVED(RDMA_CM_EVENT_ADDRINFO_RESOLVED()),
        ADDRINFO_ERROR(RDMA_CM_EVENT_ADDRINFO_ERROR()),
        USER(RDMA_CM_EVENT_USER()),
        UNKNOWN(-1);

        final int code;

        Type(int code) {
            this.code = code;
        }

        static Type of(int code) {
            for (Type type : values()) {
                if (type.code == code) {
                    return type;
                }
            }
            return UNKNOWN;
        }
    }

    static RawEvent of(Type type, int status) {
        return new RawEvent(type.code, status, ConnParam.DEFAULTS, null, null);
    }

    /** The union's meaning depends on the event, and on whether the id is for datagrams. */
    static RawEvent read(MemorySegment event, boolean datagrams, LongFunction<@Nullable InetAddress> groups) {
        int code = rdma_cm_event.event(event);
        int status = rdma_cm_event.status(event);
        MemorySegment union = rdma_cm_event.param(event);
        MemorySegment ud = rdma_cm_event.param.ud(union);
        return switch (Type.of(code)) {
            case MULTICAST_JOIN, MULTICAST_ERROR ->
                new RawEvent(
                        code,
                        status,
                        ConnParam.DEFAULTS,
                        new Destination(ud, new byte[0]),
                        groups.apply(rdma_ud_param.private_data(ud).address()));
            case CONNECT_REQUEST, CONNECT_RESPONSE, ESTABLISHED, REJECTED, UNREACHABLE -> {
                if (!datagrams) {
                    yield new RawEvent(code, status, ConnParam.read(rdma_cm_event.param.conn(union)), null, null);
                }
                byte[] data = PrivateData.read(rdma_ud_param.private_data(ud), rdma_ud_param.private_data_len(ud));
                yield new RawEvent(code, status, ConnParam.carrying(data), new Destination(ud, data), null);
            }
            case USER -> new RawEvent(code, status, ConnParam.DEFAULTS, null, null, rdma_cm_event.param.arg(union));
            default -> new RawEvent(code, status, ConnParam.DEFAULTS, null, null);
        };
    }

    Type type() {
        return Type.of(code);
    }

    RawEvent withParam(ConnParam replacement) {
        return new RawEvent(code, status, replacement, destination, group);
    }

    /** {@code listener} is needed for a connect request alone. */
    CmEvent toEvent(CmId id, @Nullable CmId listener) {
        return switch (type()) {
            case ADDR_RESOLVED -> new CmEvent.AddressResolved(id);
            case ADDR_ERROR -> new CmEvent.AddressError(id, status);
            case ROUTE_RESOLVED -> new CmEvent.RouteResolved(id);
            case ROUTE_ERROR -> new CmEvent.RouteError(id, status);
            case CONNECT_REQUEST -> new CmEvent.ConnectRequested(id, requireNonNull(listener), param);
            case CONNECT_RESPONSE -> new CmEvent.ConnectResponse(id, param);
            case CONNECT_ERROR -> new CmEvent.ConnectError(id, status);
            // A datagram service's refusal comes as this event, with a positive status.
            case UNREACHABLE ->
                destination != null && status > 0
                        ? new CmEvent.Rejected(id, RejectReason.ofLookUp(status), status, param)
                        : new CmEvent.Unreachable(id, status);
            case REJECTED ->
                new CmEvent.Rejected(
                        id, RejectReason.ofConnection(status, param.privateData().length > 0), status, param);
            case ESTABLISHED ->
                destination != null ? new CmEvent.ServiceResolved(id, destination) : new CmEvent.Established(id, param);
            case DISCONNECTED -> new CmEvent.Disconnected(id);
            case DEVICE_REMOVAL -> new CmEvent.DeviceRemoved(id);
            case MULTICAST_JOIN -> new CmEvent.MulticastJoined(id, requireNonNull(group), requireNonNull(destination));
            case MULTICAST_ERROR -> new CmEvent.MulticastError(id, requireNonNull(group), status);
            case ADDR_CHANGE -> new CmEvent.AddressChanged(id);
            case TIMEWAIT_EXIT -> new CmEvent.TimeWaitExit(id);
            case ADDRINFO_RESOLVED -> new CmEvent.AddressInfoResolved(id);
            case ADDRINFO_ERROR -> new CmEvent.AddressInfoError(id, status);
            case USER -> new CmEvent.User(id, status, argument);
            case UNKNOWN -> new CmEvent.Unknown(id, code, status);
        };
    }
}
