package io.github.verbs4j.cm;

import java.net.InetAddress;

/**
 * Something that happened to an id ({@code struct rdma_cm_event}). Events are immutable and already acknowledged, so
 * they stay readable after their id has closed. A status is a negated errno or a transport's own code.
 *
 * <p>Kinds of event that librdmacm adds later arrive as {@link Unknown} until verbs4j gives them a type, so a {@code switch}
 * needs a default.
 */
public sealed interface CmEvent {
    /** Returns the id that the event concerns. */
    CmId id();

    /**
     * The id has a device; resolve its route next.
     *
     * @param id the id
     */
    record AddressResolved(CmId id) implements CmEvent {}

    /**
     * No device reaches the address. Resolving may be tried again.
     *
     * @param id the id
     * @param status the cause
     */
    record AddressError(CmId id, int status) implements CmEvent {}

    /**
     * The id can connect.
     *
     * @param id the id
     */
    record RouteResolved(CmId id) implements CmEvent {}

    /**
     * No route was found. Resolving may be tried again.
     *
     * @param id the id
     * @param status the cause
     */
    record RouteError(CmId id, int status) implements CmEvent {}

    /**
     * A peer asks for a connection, or for a datagram service's address. Accept or reject, and close the new id when
     * you are done with it.
     *
     * @param id a new id, on the listener's channel
     * @param listener the id that listens
     * @param param what the peer asked for, with initiatorDepth and responderResources swapped to be this side's
     */
    record ConnectRequested(CmId id, CmId listener, ConnParam param) implements CmEvent {}

    /**
     * The server accepted an id that has no queue pair of its own. Bring yours up, and call {@link CmId#establish()}.
     *
     * @param id the id
     * @param param what the server accepted with
     */
    record ConnectResponse(CmId id, ConnParam param) implements CmEvent {}

    /**
     * The handshake broke.
     *
     * @param id the id
     * @param status the cause
     */
    record ConnectError(CmId id, int status) implements CmEvent {}

    /**
     * The peer did not answer.
     *
     * @param id the id
     * @param status the cause
     */
    record Unreachable(CmId id, int status) implements CmEvent {}

    /**
     * The peer, or its connection manager, refused a connection or a look-up.
     *
     * @param id the id
     * @param reason why
     * @param status the transport's own code
     * @param param holds the private data of the rejection
     */
    record Rejected(CmId id, RejectReason reason, int status, ConnParam param) implements CmEvent {}

    /**
     * The connection is ready.
     *
     * @param id the id
     * @param param what the peer connected or accepted with
     */
    record Established(CmId id, ConnParam param) implements CmEvent {}

    /**
     * A datagram service has answered.
     *
     * @param id the id
     * @param destination where to send
     */
    record ServiceResolved(CmId id, Destination destination) implements CmEvent {}

    /**
     * The connection has ended. verbs4j has answered the peer and flushed the id's queue pair.
     *
     * @param id the id
     */
    record Disconnected(CmId id) implements CmEvent {}

    /**
     * The id's device is gone. Close the id.
     *
     * @param id the id
     */
    record DeviceRemoved(CmId id) implements CmEvent {}

    /**
     * The id is a member of a group.
     *
     * @param id the id
     * @param group the group's address
     * @param destination where to send
     */
    record MulticastJoined(CmId id, InetAddress group, Destination destination) implements CmEvent {}

    /**
     * Joining failed, or the network dropped the membership. Leave the group before joining again.
     *
     * @param id the id
     * @param group the group's address
     * @param status the cause
     */
    record MulticastError(CmId id, InetAddress group, int status) implements CmEvent {}

    /**
     * The network interface behind the id's address has changed, as when a bond fails over.
     *
     * @param id the id
     */
    record AddressChanged(CmId id) implements CmEvent {}

    /**
     * No packet of the ended connection is left in the network, so its queue pair can be used again.
     *
     * @param id the id
     */
    record TimeWaitExit(CmId id) implements CmEvent {}

    /**
     * The program has called {@link CmId#postEvent}.
     *
     * @param id the id
     * @param status as posted
     * @param argument as posted
     */
    record User(CmId id, int status, long argument) implements CmEvent {}

    /**
     * A call of {@code rdma_resolve_addrinfo} on the id's native handle has succeeded. verbs4j makes none itself.
     *
     * @param id the id
     */
    record AddressInfoResolved(CmId id) implements CmEvent {}

    /**
     * A call of {@code rdma_resolve_addrinfo} on the id's native handle has failed.
     *
     * @param id the id
     * @param status the cause
     */
    record AddressInfoError(CmId id, int status) implements CmEvent {}

    /**
     * An event that this version of verbs4j does not know.
     *
     * @param id the id
     * @param code the value of {@code enum rdma_cm_event_type}
     * @param status the event's status
     */
    record Unknown(CmId id, int code, int status) implements CmEvent {}
}
