package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_LEN_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_PROT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_INV_RD_REQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.software.wire.Frame;
import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the target of an SRD request, and has it served. The results are {@link Responder}'s outcomes, with the statuses
 * that libefa gives. A request that its target refuses changes the state of neither queue pair.
 */
public final class ReliableDatagrams {
    private ReliableDatagrams() {}

    /** A send is never cut into fragments, since those of several senders could not share a receive. */
    static long limit(DeviceState device, int opcode) {
        return Responder.isSend(opcode)
                ? Math.min(device.maxMessageBytes, Frame.MAX_PAYLOAD_BYTES)
                : SoftwareBackend.MAX_MESSAGE_BYTES;
    }

    /** Whether a failure is one of the sender's own, which stops its send queue as it does on UD. */
    static boolean isLocalError(int status) {
        return status == IBV_WC_LOC_LEN_ERR() || status == IBV_WC_LOC_PROT_ERR();
    }

    /** Whether a target could have given this outcome. */
    public static boolean isOutcome(int outcome) {
        return Responder.isOutcome(outcome) || outcome == IBV_WC_REM_INV_RD_REQ_ERR();
    }

    /** Serves a whole request from a queue pair of this process. */
    static int deliver(SoftQp from, Wqe request, ScatterList local) {
        Route route = requireNonNull(request.route);
        if (!Datagrams.canLeave(from, route) || !route.isLocal) {
            return Responder.NO_RESPONSE;
        }
        boolean reads = request.opcode == Opcodes.RDMA_READ;
        from.counters().sent(reads ? 0 : request.length);
        request.source = from.handle;
        int outcome = serve(route.port, null, Datagrams.qkeyOf(from, request), request, local, 0, request.length);
        if (reads && outcome == IBV_WC_SUCCESS()) {
            from.counters().received(request.length);
        }
        return outcome;
    }

    /** Serves one fragment that came in by a port, from a port address or, if that is null, from this process. */
    public static int serve(
            Port port,
            @Nullable InetAddress sender,
            int qkey,
            Wqe request,
            ScatterList local,
            long offset,
            long bytes) {
        if (!(ObjectTable.withHandle(request.remoteNumber) instanceof SoftQp to)
                || !to.isSrd()
                || !to.isReceiving()
                || to.port() != port
                || qkey != ibv_qp_attr.qkey(to.attributes)) {
            return IBV_WC_REM_INV_RD_REQ_ERR();
        }
        if (!to.device.faults.isActive(port)) {
            return Responder.NO_RESPONSE;
        }
        if (to.device.strict
                && !Responder.isSend(request.opcode)
                && !hasHandleFor(requireNonNull(to.domain), port, sender)) {
            return IBV_WC_REM_OP_ERR();
        }
        return Responder.serve(to, request, local, offset, bytes);
    }

    /** EFA serves a read or a write only if the target's domain has an address handle for the sender. */
    private static boolean hasHandleFor(SoftPd domain, Port port, @Nullable InetAddress sender) {
        List<Route> routes = domain.handleRoutes;
        for (int i = 0; i < routes.size(); i++) {
            Route route = routes.get(i);
            if (route.port == port
                    && (sender == null
                            ? route.isLocal
                            : PortAddress.socketAddress(route.peerAddress)
                                    .getAddress()
                                    .equals(sender))) {
                return true;
            }
        }
        return false;
    }
}
