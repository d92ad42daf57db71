package io.github.verbs4j.internal.software.remote;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UC;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SOLICITED;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.Receives;
import io.github.verbs4j.internal.software.Responder;
import io.github.verbs4j.internal.software.ScatterList;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.SoftSrq;
import io.github.verbs4j.internal.software.Wqe;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.PeerLink;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import org.jspecify.annotations.Nullable;

/** Serves the requests that come over a link for one queue pair, a fragment at a time. */
public final class RemoteResponder {
    private static final Frame.Reply IGNORED = new Frame.Reply(Responder.NO_RESPONSE, Frame.NO_BYTES);
    private static final Wqe REQUEST = new Wqe(0);

    private final SoftQp to;
    private boolean claimed;
    private boolean closed;

    /** The latest fragment of a message that has more to come. Its payload is no longer readable. */
    private Frame.@Nullable Request unfinished;

    /** The receive that this message is filling. It is off its queue, so that no other sender can take it. */
    private @Nullable Wqe held;

    private @Nullable Receives heldFrom;

    RemoteResponder(SoftQp to) {
        this.to = to;
    }

    /** Replies to a request. If the link has no responder, the reply says that the request was ignored. */
    public static void answer(@Nullable RemoteResponder responder, Frame.Request request, PeerLink link) {
        Frame.Reply reply = responder == null ? IGNORED : responder.serve(request);
        ProtocolViolation.unless(link.offer(reply), "the peer leaves its replies unread");
    }

    /** Reserves the queue pair for the first link that brings an expected request, until that link ends. */
    boolean claim(Frame.Request request) {
        if (claimed || !expects(request)) {
            return false;
        }
        claimed = true;
        return true;
    }

    /** Whether the peer owes the rest of a message, for which a receive may be held. */
    public boolean isInsideMessage() {
        return unfinished != null;
    }

    void unclaim() {
        claimed = false;
        abandonMessage();
    }

    public void close() {
        closed = true;
        abandonMessage();
    }

    void abandonMessage() {
        unfinished = null;
        if (held != null) {
            requireNonNull(heldFrom).posted.putFirst(held);
            held = null;
        }
    }

    private boolean expects(Frame.Request request) {
        boolean continues = unfinished != null
                && request.offset() == unfinished.offset() + unfinished.bytes()
                && request.opcode() == unfinished.opcode()
                && request.length() == unfinished.length()
                && request.srq() == unfinished.srq();
        return !closed
                && to.isReceiving()
                && to.device.faults.isActive(to.port())
                && (request.offset() == 0 || continues)
                && request.destination() == to.handle
                && request.source() == ibv_qp_attr.dest_qp_num(to.attributes)
                && to.type == Responder.typeThatAnswers(request.queuePairType())
                && Opcodes.Sets.contains(Opcodes.Sets.of(request.queuePairType()), request.opcode())
                && (to.type == IBV_QPT_UC() || request.psn() == ibv_qp_attr.rq_psn(to.attributes));
    }

    private Frame.Reply serve(Frame.Request fragment) {
        boolean expected = expects(fragment);
        // This also puts a held receive back at the head of its queue, where the next fragment will find it.
        abandonMessage();
        if (!expected) {
            return IGNORED;
        }
        boolean fetches = Opcodes.Sets.contains(Opcodes.Sets.FETCHES, fragment.opcode());
        ScatterList bytes = fetches ? PayloadStaging.stage(fragment.bytes()) : PayloadStaging.stage(fragment.payload());
        int outcome = Responder.serve(to, asWorkRequest(fragment), bytes, fragment.offset(), fragment.bytes());
        if (outcome != IBV_WC_SUCCESS()) {
            return new Frame.Reply(outcome, Frame.NO_BYTES);
        }
        if (fragment.isLast()) {
            ibv_qp_attr.rq_psn(to.attributes, Responder.psnAfter(fragment.psn(), 1));
        } else {
            expectMore(fragment);
        }
        return new Frame.Reply(outcome, fetches ? PayloadStaging.staged(fragment.bytes()) : Frame.NO_BYTES);
    }

    private void expectMore(Frame.Request fragment) {
        unfinished = fragment;
        if (Responder.isSend(fragment.opcode())) {
            heldFrom = to.xrcDomain != null && ObjectTable.withHandle(fragment.srq()) instanceof SoftSrq named
                    ? named.receives
                    : to.receives;
            held = heldFrom.posted.takeFirst();
        }
    }

    static Wqe asWorkRequest(Frame.Request fragment) {
        REQUEST.begin(0, fragment.opcode(), fragment.solicited() ? IBV_SEND_SOLICITED() : 0);
        REQUEST.length = fragment.length();
        REQUEST.word = fragment.word();
        REQUEST.source = 0;
        REQUEST.remoteNumber = fragment.srq();
        REQUEST.remoteKey = fragment.key();
        REQUEST.remoteAddress = fragment.address();
        REQUEST.compareOrAdd = fragment.compareOrAdd();
        REQUEST.swap = fragment.swap();
        return REQUEST;
    }
}
