package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RTS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_SQD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_SQE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SIGNALED;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_LEN_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_PROT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_QP_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_MW_BIND_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RESP_TIMEOUT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RETRY_EXC_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RNR_RETRY_EXC_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WR_FLUSH_ERR;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_ah;
import io.github.verbs4j.internal.abi.ibv_mw;
import io.github.verbs4j.internal.abi.ibv_mw_bind;
import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.abi.ibv_qp_cap;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Timers;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.software.SoftPortCounters.Counter;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * A send queue. It executes each request during the post or, on a strict device, when its {@link Doorbell} releases it.
 * If the peer is not ready, a timer retries; if the peer is in another process, the queue pair's
 * {@link RemoteTransport} takes over. SRD keeps no order, so a strict device reverses what it releases together.
 */
public final class Requester {
    private static final int UNLIMITED_RNR_RETRY = 7;
    /** Retrying more often than this would only burn a core. */
    private static final long SHORTEST_WAIT_NANOS = 100_000;

    private static final int UNTIMED_RETRY_CODE = 14;
    private static final long AH_HANDLE = ibv_ah.handle$offset();
    private static final ScatterList LOCAL = new ScatterList();

    final SoftQp queuePair;
    final int inlineBytes;
    private final int depth;
    final boolean signalAll;
    private final @Nullable WrBuilder builder;
    private final Ring<Wqe> waiting;
    private final @Nullable Doorbell doorbell;

    // How many requests have ever finished, and how many of those no longer count against the depth.
    private long finished;
    private long freed;

    /** How many requests have ever been released in reverse, counting those that have finished. */
    private long reversed;

    private boolean running;

    /** Whether an Error interrupted a request that cannot be repeated, so that the queue pair must fail. */
    private boolean aborted;

    // The completion queue's list of the send queues whose work an Error has cut short.
    boolean interrupted;

    @Nullable
    Requester nextInterrupted;

    private @Nullable Future<?> retryTimer;
    private int retryGeneration;
    private int timeouts;
    private int rnrWaits;

    /** Set while the peer is still bringing its queue pair up, so that its silence uses up no retries. */
    private boolean peerIsStarting;

    Requester(SoftQp queuePair, MemorySegment sizes, boolean signalAll, long sendOps) {
        this.queuePair = queuePair;
        this.signalAll = signalAll;
        depth = ibv_qp_cap.max_send_wr(sizes);
        inlineBytes = ibv_qp_cap.max_inline_data(sizes);
        int maxSges = ibv_qp_cap.max_send_sge(sizes);
        waiting = new Ring<>(() -> new Wqe(maxSges));
        builder = sendOps == 0 ? null : new WrBuilder(this, sendOps);
        doorbell = queuePair.device.strict ? new Doorbell(this::runReleased) : null;
    }

    /** How many unfinished requests the device may work on. */
    public int size() {
        return waiting.size() - (doorbell == null ? 0 : doorbell.held());
    }

    public Wqe get(int place) {
        return waiting.get(place);
    }

    WrBuilder builder() {
        return requireNonNull(builder);
    }

    /** The entry to fill for a new request, when {@code ahead} others are filled but not yet committed. */
    Wqe spare(int ahead) {
        return waiting.spare(ahead);
    }

    /** Zero if the queue can take this request behind {@code ahead} uncommitted ones, and otherwise an errno. */
    int admit(Wqe request, int ahead) {
        if (finished + waiting.size() + ahead - freed >= depth) {
            return Errno.ENOMEM.code();
        }
        boolean valid = queuePair.state >= IBV_QPS_RTS()
                && Opcodes.Sets.contains(Opcodes.Sets.of(queuePair.type), request.opcode)
                && (!queuePair.isDatagram() || request.route != null)
                && (!queuePair.isSrd() || signalAll || (request.flags & IBV_SEND_SIGNALED()) != 0)
                && !(request.isInline() && Opcodes.Sets.contains(Opcodes.Sets.FETCHES, request.opcode));
        return valid ? 0 : Errno.EINVAL.code();
    }

    void commit(int count) {
        waiting.commit(count);
        if (doorbell != null) {
            doorbell.ring(count);
        }
        // On a strict device this finds only the requests whose doorbell an Error interrupted.
        run();
    }

    int post(long first, long refused) {
        int count = 0;
        int errno = 0;
        for (long request = first; request != 0 && errno == 0; request = Memory.getLong(request, Layouts.WR_NEXT)) {
            Wqe entry = spare(count);
            errno = copy(request, entry) ? admit(entry, count) : Errno.EINVAL.code();
            if (errno == 0) {
                count++;
            } else {
                Memory.putLong(refused, request);
            }
        }
        commit(count);
        return errno;
    }

    private boolean copy(long request, Wqe entry) {
        int opcode = Memory.getInt(request, Layouts.WR_OPCODE);
        entry.begin(Memory.getLong(request, Layouts.WR_ID), opcode, Memory.getInt(request, Layouts.WR_FLAGS));
        entry.word = Memory.getInt(request, Layouts.WR_IMMEDIATE);
        entry.remoteAddress = Memory.getLong(request, Layouts.WR_REMOTE_ADDRESS);
        boolean atomic = Opcodes.Sets.contains(Opcodes.Sets.ATOMICS, opcode);
        entry.remoteKey = Memory.getInt(request, atomic ? Layouts.WR_ATOMIC_KEY : Layouts.WR_REMOTE_KEY);
        entry.compareOrAdd = Memory.getLong(request, Layouts.WR_COMPARE_OR_ADD);
        entry.swap = Memory.getLong(request, Layouts.WR_SWAP);
        entry.remoteNumber = Memory.getInt(request, Layouts.WR_REMOTE_SRQ);
        if (queuePair.isDatagram()) {
            address(
                    entry,
                    Memory.getLong(request, Layouts.WR_AH),
                    Memory.getInt(request, Layouts.WR_REMOTE_QP),
                    Memory.getInt(request, Layouts.WR_REMOTE_QKEY));
        } else if (opcode == Opcodes.BIND_MW) {
            entry.describeBind(
                    Memory.getLong(request, Layouts.WR_WINDOW),
                    Memory.getInt(request, Layouts.WR_WINDOW_KEY),
                    Memory.at(request + Layouts.WR_BIND_INFO));
        }
        // The struct has no room for both a peer and its memory, so a datagram can only be a send.
        return opcode != Opcodes.ATOMIC_WRITE
                && (!queuePair.isDatagram() || Responder.isSend(opcode))
                && entry.addSges(Memory.getLong(request, Layouts.WR_SGES), Memory.getInt(request, Layouts.WR_SGE_COUNT))
                && (!entry.isInline() || entry.takeInline(inlineBytes));
    }

    void address(Wqe entry, long handle, int number, int qkey) {
        entry.route = handle != 0
                        && ObjectTable.withHandle(Memory.getInt(handle + AH_HANDLE)) instanceof SoftAh found
                        && found.domain == queuePair.domain
                ? found.route
                : null;
        entry.remoteNumber = number;
        entry.qkey = qkey;
    }

    /** Does the work of {@code ibv_bind_mw}. */
    void bindType1(SoftMw window, MemorySegment bind) {
        ErrnoException.unlessValid(!window.type2);
        int present = ibv_mw.rkey(window.struct);
        int key = (present & ~0xFF) | ((present + 1) & 0xFF);
        Wqe entry = spare(0);
        entry.begin(ibv_mw_bind.wr_id(bind), Opcodes.BIND_MW, ibv_mw_bind.send_flags(bind));
        entry.describeBind(window.address, key, ibv_mw_bind.bind_info(bind));
        int errno = admit(entry, 0);
        ErrnoException.unless(errno == 0, Errno.of(errno));
        ibv_mw.rkey(window.struct, key);
        commit(1);
    }

    void free(long upTo) {
        freed = Math.max(freed, upTo);
    }

    void discardAll() {
        stopRetrying();
        stopHolding();
        peerIsStarting = false;
        aborted = false;
        finished += waiting.size();
        freed = finished;
        waiting.clear();
        timeouts = 0;
        rnrWaits = 0;
    }

    void stateChanged() {
        if (queuePair.state == IBV_QPS_ERR()) {
            stopRetrying();
        }
        if (queuePair.state == IBV_QPS_ERR() || queuePair.state == IBV_QPS_SQE()) {
            stopHolding();
        }
        run();
    }

    private void stopHolding() {
        if (doorbell != null) {
            doorbell.clear();
        }
    }

    /** The connection has been accepted, and the peer's queue pair is not ready until its program has heard so. */
    public void awaitPeer() {
        peerIsStarting = true;
    }

    /** The handshake is over, so retries count from here. If it succeeded, a request that found no peer goes now. */
    public void stopAwaitingPeer(boolean established) {
        boolean retriesNow = peerIsStarting && established && rnrWaits == 0;
        peerIsStarting = false;
        if (retriesNow) {
            stopRetrying();
            run();
        }
    }

    private void stopRetrying() {
        retryGeneration++;
        if (retryTimer != null) {
            DeviceTimer.cancel(retryTimer);
            retryTimer = null;
        }
    }

    private void runReleased() {
        if (queuePair.isSrd()) {
            waiting.reverse((int) Math.max(0, reversed - finished), size());
            reversed = finished + size();
        }
        run();
    }

    public void run() {
        // A queue pair that is its own peer comes back here when it fails.
        if (running) {
            return;
        }
        running = true;
        boolean repeatable = true;
        try {
            if (aborted) {
                queuePair.fail(IBV_EVENT_QP_FATAL());
                aborted = false;
            }
            while (size() > 0 && retryTimer == null && queuePair.state != IBV_QPS_SQD()) {
                int opcode = waiting.first().opcode;
                repeatable =
                        !isRemote(waiting.first()) && (opcode == Opcodes.RDMA_WRITE || opcode == Opcodes.RDMA_READ);
                int outcome = queuePair.state == IBV_QPS_RTS() ? attempt(waiting.first()) : IBV_WC_WR_FLUSH_ERR();
                if (outcome == RemoteTransport.IN_PROGRESS) {
                    return;
                }
                repeatable &= outcome == IBV_WC_SUCCESS();
                conclude(outcome);
            }
        } catch (StackOverflowError | OutOfMemoryError e) {
            // Plain stores, since a call would fail too. The next poll resumes the queue.
            aborted |= !repeatable;
            SoftCq completions = queuePair.sendCq;
            if (!interrupted && completions != null) {
                interrupted = true;
                nextInterrupted = completions.interrupted;
                completions.interrupted = this;
            }
            throw e;
        } finally {
            running = false;
        }
    }

    private int attempt(Wqe request) {
        try {
            return execute(request);
        } catch (InternalError pageIsGone) {
            // A mapped file was truncated. A card would have kept the pages pinned.
            return IBV_WC_LOC_PROT_ERR();
        }
    }

    /** Completes the oldest request, or arranges to try it again. */
    public void conclude(int outcome) {
        int status = outcome < 0 ? retry(outcome) : outcome;
        if (retryTimer == null) {
            finish(status);
        } else if (queuePair.isSrd() && ibv_qp_attr.rnr_retry(queuePair.attributes) == UNLIMITED_RNR_RETRY) {
            // It goes to the back, so that one peer with no receive does not hold up the requests for others.
            waiting.reverse(1, size());
            waiting.reverse(0, size());
        }
    }

    /** Schedules a retry if any is left. Returns the status to fail with if none is. */
    private int retry(int outcome) {
        MemorySegment attributes = queuePair.attributes;
        if (outcome == Responder.NO_RESPONSE && queuePair.isSrd()) {
            return IBV_WC_RESP_TIMEOUT_ERR();
        }
        if (outcome == Responder.NO_RESPONSE) {
            int code = ibv_qp_attr.timeout(attributes);
            if (code == 0 || peerIsStarting || timeouts++ <= ibv_qp_attr.retry_cnt(attributes)) {
                retryAfter(Timers.ackTimeoutNanos(code == 0 ? UNTIMED_RETRY_CODE : code));
            }
            return IBV_WC_RETRY_EXC_ERR();
        }
        queuePair.counters().count(Counter.RCVD_RNR_ERR);
        int allowed = ibv_qp_attr.rnr_retry(attributes);
        if (allowed == UNLIMITED_RNR_RETRY || rnrWaits++ < allowed) {
            retryAfter(Timers.rnrNanos(Responder.rnrCodeOf(outcome)));
        }
        return IBV_WC_RNR_RETRY_EXC_ERR();
    }

    private int execute(Wqe request) {
        if (request.opcode == Opcodes.BIND_MW) {
            return SoftMw.bind(queuePair, request) ? IBV_WC_SUCCESS() : IBV_WC_MW_BIND_ERR();
        }
        if (request.opcode == Opcodes.LOCAL_INV) {
            return SoftMw.invalidate(request.word, queuePair.domain) ? IBV_WC_SUCCESS() : IBV_WC_MW_BIND_ERR();
        }
        if (isRemote(request)) {
            return requireNonNull(queuePair.remote).send(request);
        }
        int status = check(request, LOCAL);
        if (status != IBV_WC_SUCCESS()) {
            return status;
        }
        if (queuePair.type == IBV_QPT_UD()) {
            Datagrams.send(queuePair, request, LOCAL);
            return IBV_WC_SUCCESS();
        }
        if (queuePair.isSrd()) {
            return ReliableDatagrams.deliver(queuePair, request, LOCAL);
        }
        int outcome = Responder.deliver(queuePair, request, LOCAL);
        return queuePair.type == IBV_QPT_UC() ? IBV_WC_SUCCESS() : outcome;
    }

    private boolean isRemote(Wqe request) {
        return queuePair.remote != null
                && (!queuePair.isDatagram() || requireNonNull(request.route).peerAddress != PortAddress.NONE);
    }

    /** Checks a request's length and local keys, resolves its buffers into {@code local}, and returns a status. */
    public int check(Wqe request, ScatterList local) {
        boolean fetches = Opcodes.Sets.contains(Opcodes.Sets.FETCHES, request.opcode);
        if (fetches && !queuePair.isSrd() && ibv_qp_attr.max_rd_atomic(queuePair.attributes) == 0) {
            return IBV_WC_LOC_QP_OP_ERR();
        }
        long limit = queuePair.type == IBV_QPT_UD()
                ? queuePair.port().mtuBytes()
                : queuePair.isSrd()
                        ? ReliableDatagrams.limit(queuePair.device, request.opcode)
                        : queuePair.device.maxMessageBytes;
        if (request.length > limit
                || (Opcodes.Sets.contains(Opcodes.Sets.ATOMICS, request.opcode) && request.length != Long.BYTES)) {
            return IBV_WC_LOC_LEN_ERR();
        }
        return local.resolve(request, queuePair.domain, request.length, fetches)
                ? IBV_WC_SUCCESS()
                : IBV_WC_LOC_PROT_ERR();
    }

    private void retryAfter(long nanos) {
        int generation = ++retryGeneration;
        retryTimer = DeviceTimer.schedule(Math.max(nanos, SHORTEST_WAIT_NANOS), () -> {
            // A timer that was cancelled may already be waiting for the lock.
            if (generation == retryGeneration) {
                retryTimer = null;
                run();
            }
        });
    }

    private void finish(int status) {
        Wqe request = waiting.removeFirst();
        finished++;
        timeouts = 0;
        rnrWaits = 0;
        boolean failed = status != IBV_WC_SUCCESS();
        if (status == IBV_WC_RETRY_EXC_ERR()) {
            queuePair.counters().count(Counter.RETRY_EXCEEDED_ERR);
        } else if (status == IBV_WC_RNR_RETRY_EXC_ERR()) {
            queuePair.counters().count(Counter.RETRY_RNR_EXCEEDED_ERR);
        }
        if (failed || signalAll || (request.flags & IBV_SEND_SIGNALED()) != 0) {
            SoftCq completions = requireNonNull(queuePair.sendCq);
            Cqe entry = completions.prepare(
                    request.id, status, request.completionOpcode(queuePair.isSrd()), queuePair.handle);
            // EFA reports no length on the send queue, even for a read.
            entry.length = queuePair.isSrd() ? 0 : (int) request.length;
            entry.frees = this;
            entry.freesUpTo = finished;
            if (!completions.publish(false)) {
                queuePair.fail(IBV_EVENT_QP_FATAL());
            }
        }
        boolean stops = queuePair.isSrd() ? ReliableDatagrams.isLocalError(status) : failed;
        if (stops && (queuePair.state == IBV_QPS_RTS() || queuePair.state == IBV_QPS_SQD())) {
            boolean reliable = queuePair.type == IBV_QPT_RC() || queuePair.type == IBV_QPT_XRC_SEND();
            queuePair.moveTo(reliable ? IBV_QPS_ERR() : IBV_QPS_SQE());
        }
    }
}
