package io.github.verbs4j.internal.software.remote;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_PROT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.software.Datagrams;
import io.github.verbs4j.internal.software.ReliableDatagrams;
import io.github.verbs4j.internal.software.RemoteTransport;
import io.github.verbs4j.internal.software.Responder;
import io.github.verbs4j.internal.software.Route;
import io.github.verbs4j.internal.software.ScatterList;
import io.github.verbs4j.internal.software.SoftObject;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.Wqe;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.PeerLink;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Sends an SRD queue pair's requests to other processes, and keeps its port listening for theirs. One fragment is on its
 * way at a time, so a target keeps no state, and nothing is ever delivered twice.
 */
public final class SrdRequester implements RemoteTransport {
    private static final int MAX_LINKS = 64;
    private static final ScatterList LOCAL = new ScatterList();

    private final SoftQp from;
    private final PortListener listener;

    /** By port address, with the one that was used last at the end. */
    private final LinkedHashMap<Integer, Peer> peers = new LinkedHashMap<>();

    /** The peer that owes a reply to a fragment of the oldest request. */
    private @Nullable Peer awaited;

    /** Where that fragment starts in its request. */
    private int offset;

    public SrdRequester(SoftQp from) {
        this.from = from;
        listener = PortListener.of(from.port());
        listener.retain();
    }

    @Override
    public int send(Wqe oldest) {
        if (awaited != null) {
            return IN_PROGRESS;
        }
        int outcome = transmit(oldest);
        if (outcome != IN_PROGRESS) {
            offset = 0;
        }
        return outcome;
    }

    private int transmit(Wqe request) {
        int status = from.sends.check(request, LOCAL);
        int bytes = fragmentBytes(request);
        boolean carries = Frame.Request.carriesPayload(request.opcode);
        if (status == IBV_WC_SUCCESS() && carries) {
            status = RemoteRequester.copy(LOCAL.narrow(offset, bytes), PayloadStaging.stage(bytes));
        }
        if (status != IBV_WC_SUCCESS()) {
            return status;
        }
        Route route = requireNonNull(request.route);
        Peer peer = Datagrams.canLeave(from, route) ? peerAt(route.peerAddress) : null;
        if (peer == null || !peer.link().offer(fragment(request, bytes, carries))) {
            return Responder.NO_RESPONSE;
        }
        awaited = peer;
        from.counters().sent(carries ? bytes : 0);
        peer.link().flush();
        return IN_PROGRESS;
    }

    private int fragmentBytes(Wqe request) {
        return (int) Math.min(Frame.MAX_PAYLOAD_BYTES, request.length - offset);
    }

    /** SRD has no sequence numbers, so that field carries the Q_Key. */
    private Frame.Request fragment(Wqe request, int bytes, boolean carries) {
        return new Frame.Request(
                from.type,
                request.opcode,
                false,
                from.handle,
                request.remoteNumber,
                Datagrams.qkeyOf(from, request),
                0,
                request.word,
                request.remoteKey,
                request.remoteAddress,
                0,
                0,
                (int) request.length,
                offset,
                bytes,
                carries ? PayloadStaging.staged(bytes) : Frame.NO_BYTES);
    }

    /** Null if nobody listens there. */
    private @Nullable Peer peerAt(int address) {
        Peer peer = peers.get(address);
        if (peer == null) {
            peer = new Peer(address);
            peer.link = listener.dial(address, peer);
            if (peer.link == null) {
                return null;
            }
        }
        peers.putLast(address, peer);
        if (peers.size() > MAX_LINKS) {
            peers.pollFirstEntry().getValue().link().close();
        }
        return peer;
    }

    /** Closes the link that owes a reply, which could otherwise be taken for that to a later request. */
    @Override
    public void abort() {
        Peer peer = awaited;
        awaited = null;
        offset = 0;
        if (peer != null) {
            peers.remove(peer.address);
            peer.link().close();
        }
    }

    @Override
    public void close() {
        awaited = null;
        peers.values().forEach(peer -> SoftObject.attempt(peer.link()::close));
        peers.clear();
        listener.release();
    }

    private void conclude(int outcome) {
        offset = 0;
        from.sends.conclude(outcome);
        from.sends.run();
    }

    /** The link to one other process. */
    private final class Peer implements PeerLink.Handler {
        final int address;

        @Nullable
        PeerLink link;

        Peer(int address) {
            this.address = address;
        }

        PeerLink link() {
            return requireNonNull(link);
        }

        @Override
        public void receive(Frame frame) {
            if (!(frame instanceof Frame.Reply reply) || !awaitsPeer()) {
                throw new ProtocolViolation("a frame answers no request");
            }
            Wqe request = from.sends.get(0);
            int bytes = fragmentBytes(request);
            int outcome = reply.outcome();
            boolean fetched = outcome == IBV_WC_SUCCESS() && request.opcode == Opcodes.RDMA_READ;
            ProtocolViolation.unless(ReliableDatagrams.isOutcome(outcome), "a reply's outcome is unknown");
            ProtocolViolation.unless(
                    reply.payload().remaining() == (fetched ? bytes : 0), "a reply has the wrong length");
            awaited = null;
            if (fetched) {
                from.counters().received(bytes);
                // The buffer's region may have gone since the request left.
                outcome = LOCAL.resolve(request, from.domain, request.length, true)
                        ? RemoteRequester.copy(PayloadStaging.stage(reply.payload()), LOCAL.narrow(offset, bytes))
                        : IBV_WC_LOC_PROT_ERR();
            }
            offset += bytes;
            if (outcome == IBV_WC_SUCCESS() && offset < request.length) {
                from.sends.run();
            } else {
                conclude(outcome);
            }
        }

        @Override
        public boolean awaitsPeer() {
            return equals(awaited);
        }

        @Override
        public void lost(PeerLink.Loss loss) {
            peers.remove(address, this);
            if (awaitsPeer()) {
                awaited = null;
                conclude(Responder.NO_RESPONSE);
            }
        }
    }
}
