package io.github.verbs4j.internal.software.remote;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_DRIVER;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SOLICITED;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_INV_RD_REQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;

import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.software.Datagrams;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.Port;
import io.github.verbs4j.internal.software.ReliableDatagrams;
import io.github.verbs4j.internal.software.Responder;
import io.github.verbs4j.internal.software.Route;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.Wqe;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.PeerLink;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Handles a link that a {@link PortListener} accepted: datagrams, SRD requests, or requests for one queue pair. */
final class InboundLinkHandler implements PeerLink.Handler {
    private static final MemorySegment HEADER = Arena.global().allocate(Route.HEADER_BYTES);
    private static final Wqe DATAGRAM = new Wqe(0);

    private final Port port;
    private final PeerLink link;
    private @Nullable RemoteResponder responder;

    InboundLinkHandler(Port port, PeerLink link) {
        this.port = port;
        this.link = link;
    }

    @Override
    public void receive(Frame frame) {
        switch (frame) {
            case Frame.Request request
            when request.queuePairType() == IBV_QPT_DRIVER() ->
                ProtocolViolation.unless(link.offer(serveSrd(request)), "the peer leaves its replies unread");
            case Frame.Request request -> {
                if (responder == null) {
                    claim(request);
                }
                RemoteResponder.answer(responder, request, link);
            }
            case Frame.Datagram datagram -> deliver(datagram);
            default -> throw new ProtocolViolation("a port's listener takes only requests and datagrams");
        }
    }

    private void claim(Frame.Request request) {
        if (ObjectTable.withHandle(request.destination()) instanceof SoftQp to
                && to.remote instanceof RemotePeer peer
                && peer.isAt(link.peerAddress().getAddress())
                && to.port() == port
                && peer.responder.claim(request)) {
            responder = peer.responder;
            link.markInUse();
        }
    }

    private Frame.Reply serveSrd(Frame.Request fragment) {
        ProtocolViolation.unless(fragment.source() >>> 24 == 0, "a queue pair number has more than 24 bits");
        ProtocolViolation.unless(
                Opcodes.Sets.contains(Opcodes.Sets.of(IBV_QPT_DRIVER()), fragment.opcode()), "SRD lacks an opcode");
        ProtocolViolation.unless(
                !Responder.isSend(fragment.opcode()) || fragment.bytes() == fragment.length(),
                "an SRD send is in fragments");
        boolean reads = fragment.opcode() == Opcodes.RDMA_READ;
        Wqe request = RemoteResponder.asWorkRequest(fragment);
        request.source = fragment.source();
        request.remoteNumber = fragment.destination();
        int outcome = ReliableDatagrams.serve(
                port,
                link.peerAddress().getAddress(),
                fragment.psn(),
                request,
                reads ? PayloadStaging.stage(fragment.bytes()) : PayloadStaging.stage(fragment.payload()),
                fragment.offset(),
                fragment.bytes());
        if (outcome != IBV_WC_REM_INV_RD_REQ_ERR()) {
            link.markInUse();
        }
        return new Frame.Reply(
                outcome,
                reads && outcome == IBV_WC_SUCCESS() ? PayloadStaging.staged(fragment.bytes()) : Frame.NO_BYTES);
    }

    private void deliver(Frame.Datagram datagram) {
        ProtocolViolation.unless(
                datagram.payload().remaining() <= port.mtuBytes(), "a datagram is longer than the MTU");
        if (!(ObjectTable.withHandle(datagram.destination()) instanceof SoftQp to)) {
            return;
        }
        int opcode = datagram.immediate() ? Opcodes.SEND_WITH_IMM : Opcodes.SEND;
        DATAGRAM.begin(0, opcode, datagram.solicited() ? IBV_SEND_SOLICITED() : 0);
        DATAGRAM.word = datagram.word();
        DATAGRAM.length = datagram.payload().remaining();
        MemorySegment header =
                datagram.header().hasRemaining() ? HEADER.copyFrom(MemorySegment.ofBuffer(datagram.header())) : null;
        Route route = new Route(port, datagram.pathBits(), datagram.serviceLevel(), datagram.sourceLid(), header);
        if (Datagrams.deliver(
                datagram.source(), datagram.qkey(), to, DATAGRAM, route, PayloadStaging.stage(datagram.payload()))) {
            link.markInUse();
        }
    }

    @Override
    public boolean awaitsPeer() {
        return responder != null && responder.isInsideMessage();
    }

    @Override
    public void lost(PeerLink.Loss loss) {
        if (responder != null) {
            responder.unclaim();
        }
    }
}
