package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_ACCESS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_REQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_LEN_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV_RDMA_WITH_IMM;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_ACCESS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_INV_REQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Timers;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.software.SoftPortCounters.Counter;
import java.lang.foreign.Arena;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Executes a request at the connected or SRD queue pair that receives it. The result is called an outcome: a completion
 * status, {@link #NO_RESPONSE}, or, from -2 downwards, "receiver not ready" with the code of the time to wait.
 */
public final class Responder {
    public static final int NO_RESPONSE = -1;

    private static final int FIRST_RNR = -2;
    private static final int PSN_MASK = 0xFFFFFF;
    private static final VarHandle WORD = JAVA_LONG.varHandle();
    private static final long RESULT = Arena.global().allocate(JAVA_LONG).address();
    private static final ScatterList BUFFERS = new ScatterList();

    private Responder() {}

    static int rnrCodeOf(int outcome) {
        return FIRST_RNR - outcome;
    }

    /** Whether a responder could have given this outcome. */
    public static boolean isOutcome(int outcome) {
        return (outcome <= IBV_WC_SUCCESS() && outcome >= FIRST_RNR - Timers.MAX_CODE)
                || outcome == IBV_WC_REM_INV_REQ_ERR()
                || outcome == IBV_WC_REM_ACCESS_ERR()
                || outcome == IBV_WC_REM_OP_ERR();
    }

    public static int typeThatAnswers(int type) {
        return type == IBV_QPT_XRC_SEND() ? IBV_QPT_XRC_RECV() : type;
    }

    public static int psnAfter(int psn, int messages) {
        return (psn + messages) & PSN_MASK;
    }

    public static boolean isSend(int opcode) {
        return opcode == Opcodes.SEND || opcode == Opcodes.SEND_WITH_IMM || opcode == Opcodes.SEND_WITH_INV;
    }

    /** Serves a whole request from a queue pair of this process. */
    static int deliver(SoftQp from, Wqe request, ScatterList local) {
        boolean fetches = Opcodes.Sets.contains(Opcodes.Sets.FETCHES, request.opcode);
        if (from.device.faults.isActive(from.port())) {
            from.counters().sent(fetches ? 0 : request.length);
        }
        SoftQp to = peerOf(from);
        if (to == null) {
            return NO_RESPONSE;
        }
        int outcome = serve(to, request, local, 0, request.length);
        if (outcome == IBV_WC_SUCCESS()) {
            int next = psnAfter(ibv_qp_attr.sq_psn(from.attributes), 1);
            ibv_qp_attr.sq_psn(from.attributes, next);
            ibv_qp_attr.rq_psn(to.attributes, next);
            if (fetches) {
                from.counters().received(request.length);
            }
        }
        return outcome;
    }

    /** The peer, or null if a real fabric would drop the packets or their acknowledgements. */
    private static @Nullable SoftQp peerOf(SoftQp from) {
        Route route = requireNonNull(from.route);
        if (!(ObjectTable.withHandle(ibv_qp_attr.dest_qp_num(from.attributes)) instanceof SoftQp to)
                || !route.isLocal
                || to.remote != null
                || !from.device.faults.isActive(route.port)
                || !to.receivesOn(route.port)
                || to.type != typeThatAnswers(from.type)) {
            return null;
        }
        boolean answers = requireNonNull(to.route).isLocal
                && ibv_qp_attr.dest_qp_num(to.attributes) == from.handle
                && ibv_qp_attr.rq_psn(to.attributes) == ibv_qp_attr.sq_psn(from.attributes);
        return answers || from.type == IBV_QPT_UC() ? to : null;
    }

    /** Serves one fragment of a request, whose bytes are in {@code local}. Keys are checked for each fragment. */
    public static int serve(SoftQp to, Wqe request, ScatterList local, long offset, long bytes) {
        SoftPortCounters counters = to.counters();
        boolean fetches = Opcodes.Sets.contains(Opcodes.Sets.FETCHES, request.opcode);
        counters.received(fetches ? 0 : bytes);
        int outcome = execute(to, request, local, offset, bytes);
        if (outcome == IBV_WC_SUCCESS() && fetches) {
            counters.sent(bytes);
        } else if (outcome <= FIRST_RNR) {
            counters.count(to.type == IBV_QPT_UC() ? Counter.RX_DROPS : Counter.SEND_RNR_ERR);
        } else if (outcome == IBV_WC_REM_ACCESS_ERR()) {
            counters.count(Counter.RESP_REMOTE_ACCESS_ERRORS);
        }
        return outcome;
    }

    private static int execute(SoftQp to, Wqe request, ScatterList local, long offset, long bytes) {
        SoftSrq shared = to.sharedReceives;
        if (to.xrcDomain != null) {
            if (!(ObjectTable.withHandle(request.remoteNumber) instanceof SoftSrq named
                    && to.xrcDomain.isSameAs(named.xrcDomain))) {
                return refuse(to, IBV_WC_REM_INV_REQ_ERR());
            }
            shared = named;
        }
        int opcode = request.opcode;
        boolean sends = isSend(opcode);
        ReceiveTarget target = ReceiveTarget.of(to, shared);
        boolean takesReceive = sends || opcode == Opcodes.RDMA_WRITE_WITH_IMM;
        if (takesReceive && target.hasFailed()) {
            to.fail(IBV_EVENT_QP_FATAL());
            return IBV_WC_REM_OP_ERR();
        }
        if (takesReceive && target.isEmpty()) {
            return FIRST_RNR - (to.isSrd() ? Timers.DEFAULT_RNR_CODE : ibv_qp_attr.min_rnr_timer(to.attributes));
        }
        if (sends) {
            return receive(to, target, request, local, offset, bytes);
        }

        boolean atomic = Opcodes.Sets.contains(Opcodes.Sets.ATOMICS, opcode);
        int access = atomic
                ? IBV_ACCESS_REMOTE_ATOMIC()
                : opcode == Opcodes.RDMA_READ ? IBV_ACCESS_REMOTE_READ() : IBV_ACCESS_REMOTE_WRITE();
        boolean word = atomic || opcode == Opcodes.ATOMIC_WRITE;
        long length = word ? Long.BYTES : request.length;
        if (!allows(to, access) || (word && request.remoteAddress % Long.BYTES != 0)) {
            return refuse(to, IBV_WC_REM_INV_REQ_ERR());
        }
        // An access of no bytes is not checked against any key.
        if (length > 0) {
            if (!BUFFERS.resolveRemote(to, target.domain, request.remoteKey, request.remoteAddress, length, access)) {
                return refuse(to, IBV_WC_REM_ACCESS_ERR());
            }
            if (bytes < request.length) {
                BUFFERS.narrow(offset, bytes);
            }
            transfer(request, local);
        }
        if (opcode == Opcodes.RDMA_WRITE_WITH_IMM && offset + bytes == length) {
            target.begin(IBV_WC_SUCCESS(), IBV_WC_RECV_RDMA_WITH_IMM(), request, length);
            target.end(to, request);
        }
        return IBV_WC_SUCCESS();
    }

    /** An SRD queue pair has no rights of its own, so the region's decide. */
    private static boolean allows(SoftQp to, int access) {
        return to.isSrd()
                || ((ibv_qp_attr.qp_access_flags(to.attributes) & access) != 0
                        && (access == IBV_ACCESS_REMOTE_WRITE() || ibv_qp_attr.max_dest_rd_atomic(to.attributes) != 0));
    }

    private static void transfer(Wqe request, ScatterList local) {
        long address = BUFFERS.firstAddress();
        if (Opcodes.Sets.contains(Opcodes.Sets.ATOMICS, request.opcode)) {
            // If a mapped file was truncated, an atomic update would crash the JVM. A read throws instead.
            var _ = (long) WORD.getVolatile(Memory.ALL, address);
        }
        switch (request.opcode) {
            case Opcodes.RDMA_READ -> BUFFERS.copyTo(local, 0);
            case Opcodes.ATOMIC_WRITE -> WORD.setVolatile(Memory.ALL, address, request.swap);
            case Opcodes.ATOMIC_FETCH_AND_ADD ->
                returnOldValue((long) WORD.getAndAdd(Memory.ALL, address, request.compareOrAdd), local);
            case Opcodes.ATOMIC_CMP_AND_SWP ->
                returnOldValue(
                        (long) WORD.compareAndExchange(Memory.ALL, address, request.compareOrAdd, request.swap), local);
            default -> local.copyTo(BUFFERS, 0);
        }
    }

    private static void returnOldValue(long value, ScatterList local) {
        Memory.putLong(RESULT, value);
        BUFFERS.set(RESULT, Long.BYTES);
        BUFFERS.copyTo(local, 0);
    }

    private static int receive(
            SoftQp to, ReceiveTarget target, Wqe request, ScatterList local, long offset, long bytes) {
        boolean last = offset + bytes == request.length;
        if (last && request.opcode == Opcodes.SEND_WITH_INV && !SoftMw.invalidate(request.word, target.domain)) {
            return refuse(to, IBV_WC_REM_ACCESS_ERR());
        }
        int status = target.fill(BUFFERS, local, offset, bytes);
        if (status == IBV_WC_SUCCESS() && !last) {
            return status;
        }
        target.begin(status, IBV_WC_RECV(), request, request.length);
        target.end(to, request);
        if (status == IBV_WC_SUCCESS()) {
            return status;
        }
        if ((to.type != IBV_QPT_UC() && !to.isSrd()) || status != IBV_WC_LOC_LEN_ERR()) {
            to.moveTo(IBV_QPS_ERR());
        }
        return status == IBV_WC_LOC_LEN_ERR() ? IBV_WC_REM_INV_REQ_ERR() : IBV_WC_REM_OP_ERR();
    }

    /** On a reliable connection the responder fails along with its requester. Any other only drops the message. */
    private static int refuse(SoftQp to, int status) {
        if (to.type != IBV_QPT_UC() && !to.isSrd()) {
            to.fail(status == IBV_WC_REM_ACCESS_ERR() ? IBV_EVENT_QP_ACCESS_ERR() : IBV_EVENT_QP_REQ_ERR());
        }
        return status;
    }
}
