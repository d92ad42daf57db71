package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_LEN_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_PROT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WITH_IMM;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WITH_INV;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Opcodes;
import org.jspecify.annotations.Nullable;

/** Where an incoming message lands: its receive queue, domain and completion queue. One instance is reused. */
final class ReceiveTarget {
    private static final ReceiveTarget INSTANCE = new ReceiveTarget();

    @Nullable
    SoftPd domain;

    private @Nullable Receives receives;
    private @Nullable SoftSrq shared;
    private @Nullable SoftCq completions;
    private int number;

    private ReceiveTarget() {}

    static ReceiveTarget of(SoftQp to, @Nullable SoftSrq shared) {
        ReceiveTarget target = INSTANCE;
        boolean xrc = shared != null && to.xrcDomain != null;
        target.shared = shared;
        target.domain = xrc ? requireNonNull(shared).domain : to.domain;
        target.completions = xrc ? requireNonNull(shared).completions : to.receiveCq;
        target.receives = shared == null ? to.receives : shared.receives;
        target.number = to.handle;
        return target;
    }

    /** Whether the receives are those of a shared queue that has failed. */
    boolean hasFailed() {
        return shared != null && shared.failed;
    }

    boolean isEmpty() {
        return requireNonNull(receives).posted.isEmpty();
    }

    /** Copies a message into the next receive, after {@code skipped} bytes, and returns the receive's status. */
    int fill(ScatterList buffers, ScatterList message, long skipped, long length) {
        Wqe receive = requireNonNull(receives).posted.first();
        if (skipped + length > receive.length) {
            return IBV_WC_LOC_LEN_ERR();
        }
        if (!buffers.resolve(receive, shared == null ? domain : shared.domain, skipped + length, true)) {
            return IBV_WC_LOC_PROT_ERR();
        }
        message.copyTo(buffers, skipped);
        return IBV_WC_SUCCESS();
    }

    /** Uses up the next receive, and returns its completion for the caller to add to. */
    Cqe begin(int status, int opcode, Wqe request, long length) {
        Cqe entry = requireNonNull(completions)
                .prepare(requireNonNull(receives).posted.removeFirst().id, status, opcode, number);
        entry.length = (int) length;
        entry.word = request.word;
        entry.sourceQueuePair = request.source;
        entry.flags = request.opcode == Opcodes.SEND
                ? 0
                : request.opcode == Opcodes.SEND_WITH_INV ? IBV_WC_WITH_INV() : IBV_WC_WITH_IMM();
        return entry;
    }

    /** Publishes the completion, and fails the queue pair if there is no room for it. Nothing of this is valid afterwards. */
    void end(SoftQp to, Wqe request) {
        boolean stored = requireNonNull(completions).publish(request.isSolicited());
        if (shared != null) {
            shared.receiveTaken();
        }
        if (!stored) {
            to.fail(IBV_EVENT_QP_FATAL());
        }
    }
}
