package io.github.verbs4j.internal.software.remote;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.software.Datagrams;
import io.github.verbs4j.internal.software.Port;
import io.github.verbs4j.internal.software.RemoteTransport;
import io.github.verbs4j.internal.software.Route;
import io.github.verbs4j.internal.software.ScatterList;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.Wqe;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.PeerLink;

/** Sends a UD queue pair's datagrams to other processes, and keeps its port listening for theirs. */
public final class DatagramSender implements RemoteTransport {
    private static final ScatterList PAYLOAD = new ScatterList();

    private final SoftQp from;
    private final PortListener listener;

    public DatagramSender(SoftQp from) {
        this.from = from;
        listener = PortListener.of(from.port());
        listener.retain();
    }

    /** Drops the datagram if nobody listens, or if the other process is too far behind. */
    @Override
    public int send(Wqe request) {
        Route route = requireNonNull(request.route);
        int status = from.sends.check(request, PAYLOAD);
        if (status == IBV_WC_SUCCESS() && Datagrams.canLeave(from, route)) {
            from.counters().sent(request.length);
            PeerLink link = PortListener.of(route.port).datagramLink(route.peerAddress);
            if (link != null && link.offer(frame(request, route))) {
                link.flush();
            }
        }
        return status;
    }

    private Frame.Datagram frame(Wqe request, Route route) {
        PAYLOAD.copyTo(PayloadStaging.stage((int) request.length), 0);
        return new Frame.Datagram(
                request.opcode == Opcodes.SEND_WITH_IMM,
                request.isSolicited(),
                from.handle,
                request.remoteNumber,
                Datagrams.qkeyOf(from, request),
                request.word,
                route.sourceLid,
                route.lid & Port.LID_MASK,
                route.serviceLevel,
                route.header == null ? Frame.NO_BYTES : route.header.asByteBuffer(),
                PayloadStaging.staged((int) request.length));
    }

    @Override
    public void close() {
        listener.release();
    }
}
