package io.github.verbs4j.internal.software.remote;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UC;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_FENCE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_PROT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RETRY_EXC_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static io.github.verbs4j.internal.software.RemoteTransport.IN_PROGRESS;

import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.software.Port;
import io.github.verbs4j.internal.software.PortAddress;
import io.github.verbs4j.internal.software.Responder;
import io.github.verbs4j.internal.software.ScatterList;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.Wqe;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.FrameFormat;
import io.github.verbs4j.internal.software.wire.PeerLink;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Sends a send queue's requests over a link, in fragments, without waiting for replies until the window is full. When
 * one is refused it starts again from the oldest request. The peer ignores the fragments that were already on their
 * way, because their sequence numbers are not the one it expects.
 */
public final class RemoteRequester implements PeerLink.Handler {
    private static final ScatterList LOCAL = new ScatterList();

    private record Fragment(int offset, int bytes, boolean last) {}

    private final SoftQp from;
    private final int peerAddress;
    private final Queue<Fragment> unanswered = new ArrayDeque<>();
    private @Nullable PeerLink link;
    private int windowUsed;

    /** How many of the oldest unanswered fragments were given up, so that their replies must be ignored. */
    private int stale;

    // The next fragment to send: the index of its request in the send queue, and its offset in that request.
    private int index;
    private int offset;

    /** Set after a refusal. Only one fragment is sent at a time, since those behind it may well be ignored. */
    private boolean probing;

    RemoteRequester(SoftQp from, @Nullable PeerLink link, int peerAddress) {
        this.from = from;
        this.link = link;
        this.peerAddress = peerAddress;
    }

    /** Sends what it can, and returns {@code IN_PROGRESS} or why the oldest request cannot go. */
    int advance() {
        int outcome = IN_PROGRESS;
        while (outcome == IN_PROGRESS && index < from.sends.size() && mayFollow(from.sends.get(index))) {
            outcome = transmit(from.sends.get(index));
        }
        if (link != null) {
            link.flush();
        }
        if (!unanswered.isEmpty()) {
            return IN_PROGRESS;
        }
        rewind();
        return outcome == Responder.NO_RESPONSE ? noResponse() : outcome;
    }

    private int noResponse() {
        return from.type == IBV_QPT_UC() ? IBV_WC_SUCCESS() : Responder.NO_RESPONSE;
    }

    private boolean mayFollow(Wqe request) {
        return !request.isLocal()
                && !(index > 0 && (request.flags & IBV_SEND_FENCE()) != 0)
                && (unanswered.isEmpty()
                        || (!probing && windowUsed + cost(nextBytes(request)) <= PeerLink.WINDOW_BYTES));
    }

    private static int cost(int bytes) {
        return bytes + 2 * FrameFormat.MAX_OVERHEAD_BYTES;
    }

    private static long lengthOf(Wqe request) {
        return Frame.Request.isWord(request.opcode) ? Long.BYTES : request.length;
    }

    private int nextBytes(Wqe request) {
        return (int) Math.min(Frame.MAX_PAYLOAD_BYTES, lengthOf(request) - offset);
    }

    private int transmit(Wqe request) {
        int status = from.sends.check(request, LOCAL);
        int bytes = nextBytes(request);
        boolean carries = Frame.Request.carriesPayload(request.opcode);
        if (status == IBV_WC_SUCCESS() && carries) {
            status = copy(LOCAL.narrow(offset, bytes), PayloadStaging.stage(bytes));
        }
        if (status != IBV_WC_SUCCESS()) {
            return status;
        }
        Port port = from.port();
        if (!from.device.faults.isActive(port)) {
            return Responder.NO_RESPONSE;
        }
        if (link == null && peerAddress != PortAddress.NONE) {
            link = PortListener.of(port).dial(peerAddress, this);
        }
        Frame.Request fragment = new Frame.Request(
                from.type,
                request.opcode,
                request.isSolicited(),
                from.handle,
                ibv_qp_attr.dest_qp_num(from.attributes),
                Responder.psnAfter(ibv_qp_attr.sq_psn(from.attributes), index),
                request.remoteNumber,
                request.word,
                request.remoteKey,
                request.remoteAddress,
                request.compareOrAdd,
                request.swap,
                (int) lengthOf(request),
                offset,
                bytes,
                carries ? PayloadStaging.staged(bytes) : Frame.NO_BYTES);
        if (link == null || !link.offer(fragment)) {
            return Responder.NO_RESPONSE;
        }
        from.counters().sent(Opcodes.Sets.contains(Opcodes.Sets.FETCHES, request.opcode) ? 0 : bytes);
        unanswered.add(new Fragment(offset, bytes, fragment.isLast()));
        windowUsed += cost(bytes);
        offset = fragment.isLast() ? 0 : offset + bytes;
        index += fragment.isLast() ? 1 : 0;
        return IN_PROGRESS;
    }

    static int copy(ScatterList source, ScatterList target) {
        try {
            source.copyTo(target, 0);
            return IBV_WC_SUCCESS();
        } catch (InternalError pageIsGone) {
            return IBV_WC_LOC_PROT_ERR();
        }
    }

    @Override
    public void receive(Frame frame) {
        if (!(frame instanceof Frame.Reply reply) || unanswered.isEmpty()) {
            throw new ProtocolViolation("a frame answers no request");
        }
        ProtocolViolation.unless(Responder.isOutcome(reply.outcome()), "a reply's outcome is unknown");
        Fragment sent = unanswered.remove();
        windowUsed -= cost(sent.bytes);
        if (stale > 0) {
            stale--;
        } else {
            applyReply(sent, reply);
        }
        from.sends.run();
    }

    private void applyReply(Fragment sent, Frame.Reply reply) {
        Wqe request = from.sends.get(0);
        int outcome = from.type == IBV_QPT_UC() ? IBV_WC_SUCCESS() : reply.outcome();
        boolean fetched = outcome == IBV_WC_SUCCESS() && Opcodes.Sets.contains(Opcodes.Sets.FETCHES, request.opcode);
        ProtocolViolation.unless(
                reply.payload().remaining() == (fetched ? sent.bytes : 0), "a reply has the wrong length");
        if (fetched) {
            from.counters().received(sent.bytes);
            // The buffer's region may have gone since the request left.
            outcome = LOCAL.resolve(request, from.domain, request.length, true)
                    ? copy(PayloadStaging.stage(reply.payload()), LOCAL.narrow(sent.offset, sent.bytes))
                    : IBV_WC_LOC_PROT_ERR();
        }
        probing = outcome != IBV_WC_SUCCESS();
        if (outcome != IBV_WC_SUCCESS()) {
            rewind();
            from.sends.conclude(outcome);
        } else if (sent.last) {
            index--;
            ibv_qp_attr.sq_psn(from.attributes, Responder.psnAfter(ibv_qp_attr.sq_psn(from.attributes), 1));
            from.sends.conclude(outcome);
        }
    }

    void rewind() {
        stale = unanswered.size();
        index = 0;
        offset = 0;
    }

    /** Closes the link if it was dialled from here. A connection's link stays open, and late replies are ignored. */
    void close() {
        rewind();
        if (link != null && peerAddress != PortAddress.NONE) {
            link.close();
        }
    }

    @Override
    public boolean awaitsPeer() {
        return !unanswered.isEmpty();
    }

    @Override
    public void lost(PeerLink.Loss loss) {
        boolean interrupted = unanswered.size() > stale || offset > 0 || index > 0;
        link = null;
        unanswered.clear();
        windowUsed = 0;
        rewind();
        if (interrupted && from.sends.size() > 0) {
            // A stall has already taken longer than all the retries would.
            from.sends.conclude(
                    loss == PeerLink.Loss.STALLED && from.type != IBV_QPT_UC() ? IBV_WC_RETRY_EXC_ERR() : noResponse());
        }
        from.sends.run();
    }
}
