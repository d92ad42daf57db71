package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_GRH;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.software.SoftPortCounters.Counter;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** Delivers UD sends, to one queue pair or to a multicast group. What cannot be delivered is dropped. */
public final class Datagrams {
    public static final int MULTICAST_NUMBER = 0xFFFFFF;
    private static final Map<String, Set<SoftQp>> GROUPS = new HashMap<>();
    private static final ScatterList BUFFERS = new ScatterList();
    private static final ScatterList HEADER = new ScatterList();

    private Datagrams() {}

    public static void attach(SoftQp member, MemorySegment gid) {
        ErrnoException.unlessValid(member.type == IBV_QPT_UD());
        if (GROUPS.computeIfAbsent(nameOf(gid), _ -> new LinkedHashSet<>()).add(member)) {
            member.groups++;
        }
    }

    /** Returns false if it was not attached. */
    public static boolean detach(SoftQp member, MemorySegment gid) {
        Set<SoftQp> members = GROUPS.get(nameOf(gid));
        if (members == null || !members.remove(member)) {
            return false;
        }
        member.groups--;
        GROUPS.remove(nameOf(gid), Set.of());
        return true;
    }

    private static String nameOf(MemorySegment gid) {
        return HexFormat.of().formatHex(gid.asSlice(0, Port.GID_BYTES).toArray(JAVA_BYTE));
    }

    /** Whether a route starts at the sender's own port, and that port is up. */
    public static boolean canLeave(SoftQp from, Route route) {
        return route.port == from.port() && from.device.faults.isActive(route.port);
    }

    /** A Q_Key with its top bit set means the sender's own. */
    public static int qkeyOf(SoftQp from, Wqe request) {
        return request.qkey < 0 ? ibv_qp_attr.qkey(from.attributes) : request.qkey;
    }

    /** Sends within this process. */
    static void send(SoftQp from, Wqe request, ScatterList payload) {
        Route route = requireNonNull(request.route);
        if (!canLeave(from, route)) {
            return;
        }
        from.counters().sent(request.length);
        int qkey = qkeyOf(from, request);
        if (route.group != null && request.remoteNumber == MULTICAST_NUMBER) {
            for (SoftQp member : GROUPS.getOrDefault(route.group, Set.of())) {
                deliver(from.handle, qkey, member, request, route, payload);
            }
        } else if (route.isLocal && ObjectTable.withHandle(request.remoteNumber) instanceof SoftQp to) {
            deliver(from.handle, qkey, to, request, route, payload);
        }
    }

    /** Returns whether the queue pair matched the datagram, even if it had no receive posted. */
    public static boolean deliver(int source, int qkey, SoftQp to, Wqe request, Route route, ScatterList payload) {
        if (to.type != IBV_QPT_UD() || !to.receivesOn(route.port)) {
            return false;
        }
        to.counters().received(request.length);
        if (qkey != ibv_qp_attr.qkey(to.attributes)) {
            to.counters().count(Counter.RX_DROPS);
            return false;
        }
        ReceiveTarget target = ReceiveTarget.of(to, to.sharedReceives);
        if (target.hasFailed()) {
            to.fail(IBV_EVENT_QP_FATAL());
            return true;
        }
        if (target.isEmpty()) {
            to.counters().count(Counter.RX_DROPS);
            return true;
        }
        int status = target.fill(BUFFERS, payload, Route.HEADER_BYTES, request.length);
        Cqe entry = target.begin(status, IBV_WC_RECV(), request, Route.HEADER_BYTES + request.length);
        if (status == IBV_WC_SUCCESS() && route.header != null) {
            HEADER.set(route.header.address(), Route.HEADER_BYTES);
            HEADER.copyTo(BUFFERS, 0);
            entry.flags |= IBV_WC_GRH();
        }
        entry.sourceQueuePair = source;
        entry.sourceLid = route.sourceLid;
        entry.serviceLevel = route.serviceLevel;
        entry.pathBits = route.group == null ? route.lid & Port.LID_MASK : 0;
        target.end(to, request);
        if (status != IBV_WC_SUCCESS()) {
            to.moveTo(IBV_QPS_ERR());
        }
        return true;
    }
}
