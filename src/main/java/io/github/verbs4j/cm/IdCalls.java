package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_COMM_EST;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_INIT;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_USER;
import static io.github.verbs4j.internal.abi.Abi.RDMA_OPTION_ID;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.verbs4j.cm.CmId.State;
import io.github.verbs4j.internal.abi.ibv_ece;
import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/** The calls that advance an id, each with the states that allow it. The id must be in use. */
final class IdCalls {
    private static final Set<State> UNUSED = EnumSet.of(State.IDLE, State.BOUND);
    private static final Set<Errno> NO_ROUTE =
            EnumSet.of(Errno.ENETUNREACH, Errno.EHOSTUNREACH, Errno.ENODEV, Errno.EADDRNOTAVAIL, Errno.ENETDOWN);

    private final CmIdNode id;
    private final FabricNode fabric;

    IdCalls(CmIdNode id) {
        this.id = id;
        fabric = id.fabric;
    }

    void bind(InetSocketAddress local) {
        String where = Addresses.format(Addresses.requireResolved(local));
        try {
            id.step(
                    "bind",
                    EnumSet.of(State.IDLE),
                    State.BOUND,
                    arena -> fabric.cm.bindAddr(id.struct(), SocketAddresses.allocate(arena, local)));
        } catch (VerbsException e) {
            String cause = VerbsErrors.likely(Call.RDMA_BIND_ADDR, Errno.of(e.errno()));
            if (e.errno() == Errno.EADDRNOTAVAIL.code() && local.getPort() != 0) {
                // The kernel gives this errno for a clash in which either address is the wildcard, too.
                cause = local.getAddress().isAnyLocalAddress()
                        ? "another id has this port"
                        : cause + ", unless a wildcard listener has this port";
            }
            throw VerbsErrors.because(e, "cannot bind to " + where + ": " + cause);
        }
    }

    void listen(int backlog) {
        Require.range("backlog", backlog, 1, Integer.MAX_VALUE);
        requireTransport(Call.RDMA_LISTEN);
        id.step("listen", EnumSet.of(State.BOUND), State.LISTENING, _ -> {
            InetSocketAddress local = id.binding().local();
            if (id.context() == 0 && (local == null || !local.getAddress().isAnyLocalAddress())) {
                // The kernel takes a loopback address for the wildcard, and would let other machines in.
                throw VerbsErrors.failure(
                        Call.RDMA_LISTEN,
                        Errno.EADDRNOTAVAIL.code(),
                        "cannot listen on " + Addresses.format(local) + ": "
                                + VerbsErrors.likely(Call.RDMA_LISTEN, Errno.EADDRNOTAVAIL));
            }
            id.backlog.limit(backlog);
            // The kernel silently drops requests beyond its backlog, and the peer waits for seconds. So its backlog is
            // left at the maximum, and verbs4j rejects the excess itself.
            try {
                fabric.cm.listen(id.struct(), 0);
            } catch (VerbsException e) {
                throw e.errno() == Errno.EADDRINUSE.code()
                        ? VerbsErrors.because(
                                e,
                                "cannot listen on " + Addresses.format(local)
                                        + ": another id has this port or, as iWARP uses TCP's ports, a TCP socket has; choose another")
                        : e;
            }
        });
    }

    /** The kernel binds any kind of id to an iWARP device, and would then use TCP for it. */
    private void requireTransport(Call call) {
        if (id.type != QueuePairType.RC && id.isOnIwarp()) {
            throw VerbsErrors.unsupported(
                    call, id + " is on an iWARP device, which has reliable connections alone; use PortSpace.TCP");
        }
    }

    void resolveAddress(InetSocketAddress peer, Duration timeout) {
        Addresses.requireResolved(peer);
        int millis = millis(timeout);
        try {
            id.step(
                    "resolve an address",
                    UNUSED,
                    State.RESOLVING_ADDRESS,
                    arena -> fabric.cm.resolveAddr(
                            id.struct(), MemorySegment.NULL, SocketAddresses.allocate(arena, peer), millis));
        } catch (VerbsException e) {
            if (!NO_ROUTE.contains(Errno.of(e.errno()))) {
                throw e;
            }
            // The kernel reports a missing route as an errno and a silent neighbour as an event. Both become events.
            id.onEvent(RawEvent.of(RawEvent.Type.ADDR_ERROR, -e.errno()));
        }
    }

    void resolveRoute(Duration timeout) {
        int millis = millis(timeout);
        id.step(
                "resolve a route",
                EnumSet.of(State.ADDRESS_RESOLVED),
                State.RESOLVING_ROUTE,
                _ -> fabric.cm.resolveRoute(id.struct(), millis));
    }

    private static int millis(Duration timeout) {
        return Math.clamp(
                TimeUnit.NANOSECONDS.toMillis(Deadline.after(timeout).remainingNanos()), 1, Integer.MAX_VALUE);
    }

    void connect(ConnParam param, Supplier<Context> context) {
        requireTransport(Call.RDMA_CONNECT);
        try {
            id.step("connect", EnumSet.of(State.ROUTE_RESOLVED), State.CONNECTING, arena -> {
                check(PrivateData.CONNECT, param, context.get(), id.type != QueuePairType.UD);
                fabric.cm.connect(id.struct(), param.toNative(arena));
                id.queuePair.asked(param);
            });
        } catch (VerbsException e) {
            RawEvent.Type outcome = switch (Errno.of(e.errno())) {
                case ECONNREFUSED, ECONNRESET -> RawEvent.Type.REJECTED;
                case ETIMEDOUT, EHOSTUNREACH, ENETUNREACH -> RawEvent.Type.UNREACHABLE;
                default -> throw explainQpNum(param, e);
            };
            // An iWARP driver that opens its TCP connection inside the call has no event to send.
            id.onEvent(RawEvent.of(outcome, -e.errno()));
        }
    }

    /** iWARP looks the queue pair up itself. */
    private RuntimeException explainQpNum(ConnParam param, VerbsException failure) {
        return failure.errno() == Errno.EINVAL.code()
                        && !(failure instanceof ConnectionException)
                        && !id.queuePair.exists()
                        && id.isOnIwarp()
                ? new IllegalArgumentException(
                        "qpNum is " + param.qpNum()
                                + ", but on iWARP must be that of an unconnected queue pair of the id's device",
                        failure)
                : failure;
    }

    void accept(ConnParam param, Supplier<Context> context) {
        try {
            id.step(
                    "accept",
                    EnumSet.of(State.REQUESTED),
                    id.type == QueuePairType.UD ? State.ANSWERED : State.CONNECTING,
                    arena -> {
                        check(PrivateData.ACCEPT, param, context.get(), true);
                        fabric.cm.accept(id.struct(), param.toNative(arena));
                        id.queuePair.accepted(param);
                    });
        } catch (VerbsException e) {
            if (e.errno() == Errno.ECONNRESET.code()) {
                id.lost(Errno.ECONNRESET);
                throw ConnectionException.gaveUp(
                        Call.RDMA_ACCEPT, Addresses.format(id.binding().peer()));
            }
            throw explainQpNum(param, explainForRequest(Call.RDMA_ACCEPT, e));
        }
    }

    /** A request that the peer has abandoned fails with a bare EINVAL, which this turns into a clear error. */
    VerbsException explainForRequest(Call call, VerbsException failure) {
        return failure.errno() == Errno.EINVAL.code() && id.state() == State.REQUESTED && isAbandoned()
                ? ConnectionException.gaveUp(call, Addresses.format(id.binding().peer()))
                : failure;
    }

    private boolean isAbandoned() {
        try {
            attributes(IBV_QPS_INIT());
            return false;
        } catch (VerbsException noHandshakeLeft) {
            return true;
        }
    }

    private void check(PrivateData message, ConnParam param, Context context, boolean needsQueuePair) {
        if (needsQueuePair && !id.queuePair.exists() && param.qpNum() == 0) {
            throw id.queuePair.missing();
        }
        Device device = context.device();
        message.requireFits(param.privateData(), device, id);
        if (param.responderResources() != ConnParam.DEVICE_MAXIMUM) {
            int limit = context.attributes().maxResponderResources();
            Require.deviceLimit("responderResources", param.responderResources(), limit, device.name());
        }
        if (param.initiatorDepth() != ConnParam.DEVICE_MAXIMUM) {
            int limit = context.attributes().maxInitiatorDepth();
            Require.deviceLimit("initiatorDepth", param.initiatorDepth(), limit, device.name());
        }
    }

    void reject(boolean forEce, byte[] data, Supplier<Context> context) {
        id.step("reject", EnumSet.of(State.REQUESTED, State.RESPONDED), State.FAILED, arena -> {
            PrivateData.REJECT.requireFits(data, context.get().device(), id);
            MemorySegment bytes = PrivateData.allocate(arena, data);
            try {
                if (forEce) {
                    fabric.cm.rejectEce(id.struct(), bytes, (byte) data.length);
                } else {
                    fabric.cm.reject(id.struct(), bytes, (byte) data.length);
                }
            } catch (VerbsException e) {
                if (e.errno() != Errno.EINVAL.code() && e.errno() != Errno.ECONNRESET.code()) {
                    throw e;
                }
                // The peer gave up before it was rejected.
            }
        });
    }

    void establish() {
        id.step("establish", EnumSet.of(State.RESPONDED), State.CONNECTED, _ -> {
            fabric.cm.establish(id.struct());
            IdFlightEvents.connect(id, null);
        });
    }

    void notifyEstablished() {
        try {
            id.run(
                    "notify",
                    EnumSet.of(State.CONNECTING, State.CONNECTED),
                    _ -> fabric.cm.notify(id.struct(), IBV_EVENT_COMM_EST()));
        } catch (VerbsException e) {
            if (e.errno() != Errno.EISCONN.code()) {
                throw e;
            }
        }
    }

    void postEvent(int status, long argument) {
        try {
            id.run("post an event", EnumSet.allOf(State.class), _ -> {
                if (!id.hasUsersChannel()) {
                    throw new IllegalStateException(
                            id + " has no EventChannel, so nobody could read the event; migrate it to one");
                }
                fabric.cm.writeCmEvent(id.struct(), RDMA_CM_EVENT_USER(), status, argument);
            });
        } catch (VerbsException e) {
            // That is how the kernel answers a command that it does not know.
            throw e.errno() != Errno.EINVAL.code()
                    ? e
                    : VerbsErrors.unsupported(
                            Call.RDMA_WRITE_CM_EVENT,
                            "this kernel has no user events; upgrade it, or use EventSelector.wakeUp()");
        }
    }

    QueuePairAttributes attributes(int state) {
        return id.call(
                "give attributes",
                EnumSet.complementOf(EnumSet.of(State.IDLE, State.LISTENING, State.RESOLVING_ADDRESS)),
                arena -> {
                    MemorySegment attributes = ibv_qp_attr.allocate(arena);
                    MemorySegment mask = arena.allocate(JAVA_INT);
                    ibv_qp_attr.qp_state(attributes, state);
                    fabric.cm.initQpAttr(id.struct(), attributes, mask);
                    return VerbsAccess.INSTANCE.readAttributes(attributes, mask.get(JAVA_INT, 0));
                });
    }

    /** The kernel wants each option's exact size. */
    void option(String name, Set<State> allowed, int option, int value, int bytes) {
        id.run(
                "set " + name,
                allowed,
                arena -> fabric.cm.setOption(
                        id.struct(), RDMA_OPTION_ID(), option, arena.allocateFrom(JAVA_INT, value), bytes));
    }

    Ece exchangeEce(Ece given, BiConsumer<MemorySegment, MemorySegment> call) {
        return id.call("exchange ECE options", EnumSet.allOf(State.class), arena -> {
            if (id.queuePair.exists()) {
                throw new IllegalStateException(
                        id + " has a queue pair, whose ECE options librdmacm exchanges by itself");
            }
            MemorySegment ece = ibv_ece.allocate(arena);
            ibv_ece.vendor_id(ece, given.vendorId());
            ibv_ece.options(ece, given.options());
            call.accept(id.struct(), ece);
            return new Ece(ibv_ece.vendor_id(ece), ibv_ece.options(ece));
        });
    }

    void join(InetAddress group, Membership membership) {
        if (!group.isMulticastAddress()) {
            throw new IllegalArgumentException(group.getHostAddress() + " is not a multicast address");
        }
        if (id.type != QueuePairType.UD) {
            throw new IllegalStateException(id + " cannot join a group; create it in the UDP port space");
        }
        requireTransport(Call.RDMA_JOIN_MULTICAST_EX);
        id.run("join a group", EnumSet.of(State.BOUND, State.ADDRESS_RESOLVED), arena -> {
            if (id.context() == 0) {
                throw new IllegalStateException(
                        id + " has no device; bind it to an RDMA interface's address, or resolve the group's");
            }
            id.groups.join(arena, group, membership);
        });
    }

    void leave(InetAddress group) {
        id.excludingFetches(() -> id.groups.leave(group));
    }
}
