package io.github.verbs4j.internal.binding;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_CVLAN;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_FLOW_TAG;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_SL;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_SLID;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_GRH;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RDMA_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;

import io.github.verbs4j.internal.abi.ibv_cq_ex;
import io.github.verbs4j.internal.abi.ibv_poll_cq_attr;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CqExOps;
import io.github.verbs4j.internal.calls.Symbols;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Platform;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.ToLongFunction;

/** Polls an extended completion queue into records of {@link Layouts#WC_EXTENDED_BYTES}. */
public final class ExtendedPoll {
    private static final long ID_FIELD = Platform.current().pastMutex(ibv_cq_ex.wr_id$offset());
    private static final long STATUS_FIELD = Platform.current().pastMutex(ibv_cq_ex.status$offset());

    private final long queue;
    private final boolean batches;
    private final MemorySegment options = ibv_poll_cq_attr.allocate(Arena.ofAuto());

    // The keys by which CqExOps knows the provider's functions.
    private final long start;
    private final long next;
    private final long end;
    private final long vendorError;
    private final long queuePair;
    private final long opcode;
    private final long flags;
    private final long length;
    private final long immediate;
    private final long sourceQueuePair;
    private final long sourceLid;
    private final long serviceLevel;
    private final long pathBits;
    private final long timestamp;
    private final long wallClock;
    private final long flowTag;
    private final long vlanTag;

    /** True between a start and its end. It stays so if the end overflows the stack, with the provider's lock held. */
    private boolean unfinished;

    /** Takes the {@code wc_flags} that the queue was created with, as other readers may be absent. */
    public ExtendedPoll(Symbols symbols, Provider provider, long queue, long fields) {
        this.queue = queue;
        batches = provider.hasSoundNextPoll();
        // In mlx5 whoever else holds the queue's lock is in C, and about to release it, as with a classic poll.
        boolean likeClassic = provider == Provider.MLX5;
        ToLongFunction<Call> key = call ->
                CqExOps.keyOf(symbols, queue, call, provider.allowsCritical(likeClassic ? Call.IBV_POLL_CQ : call));
        start = key.applyAsLong(Call.IBV_START_POLL);
        next = key.applyAsLong(Call.IBV_NEXT_POLL);
        end = key.applyAsLong(Call.IBV_END_POLL);
        vendorError = key.applyAsLong(Call.IBV_WC_READ_VENDOR_ERR);
        queuePair = key.applyAsLong(Call.IBV_WC_READ_QP_NUM);
        opcode = key.applyAsLong(Call.IBV_WC_READ_OPCODE);
        flags = key.applyAsLong(Call.IBV_WC_READ_WC_FLAGS);
        length = key.applyAsLong(Call.IBV_WC_READ_BYTE_LEN);
        immediate = key.applyAsLong(Call.IBV_WC_READ_IMM_DATA);
        sourceQueuePair = key.applyAsLong(Call.IBV_WC_READ_SRC_QP);
        sourceLid = (fields & IBV_WC_EX_WITH_SLID()) == 0 ? 0 : key.applyAsLong(Call.IBV_WC_READ_SLID);
        serviceLevel = (fields & IBV_WC_EX_WITH_SL()) == 0 ? 0 : key.applyAsLong(Call.IBV_WC_READ_SL);
        pathBits = key.applyAsLong(Call.IBV_WC_READ_DLID_PATH_BITS);
        timestamp = (fields & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP()) == 0
                ? 0
                : key.applyAsLong(Call.IBV_WC_READ_COMPLETION_TS);
        wallClock = (fields & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK()) == 0
                ? 0
                : key.applyAsLong(Call.IBV_WC_READ_COMPLETION_WALLCLOCK_NS);
        flowTag = (fields & IBV_WC_EX_WITH_FLOW_TAG()) == 0 ? 0 : key.applyAsLong(Call.IBV_WC_READ_FLOW_TAG);
        vlanTag = (fields & IBV_WC_EX_WITH_CVLAN()) == 0 ? 0 : key.applyAsLong(Call.IBV_WC_READ_CVLAN);
    }

    /** Returns how many records it filled, or a negated errno. */
    public int poll(int limit, long records) {
        finish();
        int count = 0;
        while (count < limit) {
            int result = CqExOps.startPoll(start, queue, options.address());
            if (result != 0) {
                return count > 0 || result == Errno.ENOENT.code() ? count : -Math.abs(result);
            }
            unfinished = true;
            try {
                do {
                    read(records + count++ * Layouts.WC_EXTENDED_BYTES);
                } while (batches && count < limit && CqExOps.nextPoll(next, queue) == 0);
            } finally {
                finish();
            }
            if (batches) {
                break;
            }
        }
        return count;
    }

    public boolean isUnfinished() {
        return unfinished;
    }

    /** Ends a poll that has started. */
    public void finish() {
        if (unfinished) {
            CqExOps.endPoll(end, queue);
            unfinished = false;
        }
    }

    /** Each field costs a call, so it reads only those that this completion defines. */
    private void read(long record) {
        int status = Memory.getInt(queue, STATUS_FIELD);
        Memory.putLong(record, Layouts.WC_ID, Memory.getLong(queue, ID_FIELD));
        Memory.putInt(record, Layouts.WC_QP, CqExOps.wcReadQpNum(queuePair, queue));
        if (status != IBV_WC_SUCCESS()) {
            Memory.putInt(record, Layouts.WC_STATUS, status);
            Memory.putInt(record, Layouts.WC_VENDOR_ERROR, CqExOps.wcReadVendorErr(vendorError, queue));
            return;
        }
        int operation = CqExOps.wcReadOpcode(opcode, queue);
        Memory.putInts(record, Layouts.WC_STATUS, status, operation);
        boolean hasLength = operation != IBV_WC_SEND() && operation != IBV_WC_RDMA_WRITE();
        Memory.putInts(record, Layouts.WC_VENDOR_ERROR, 0, hasLength ? CqExOps.wcReadByteLen(length, queue) : 0);
        if ((operation & IBV_WC_RECV()) != 0) {
            readArrival(record);
        }
        if ((timestamp | wallClock) != 0) {
            readTimes(record);
        }
    }

    private void readArrival(long record) {
        int carried = CqExOps.wcReadWcFlags(flags, queue);
        if ((carried & ~IBV_WC_GRH()) != 0) {
            Memory.putInt(record, Layouts.WC_IMMEDIATE, CqExOps.wcReadImmData(immediate, queue));
        }
        Memory.putInts(record, Layouts.WC_SOURCE_QP, CqExOps.wcReadSrcQp(sourceQueuePair, queue), carried);
        int lid = sourceLid == 0 ? 0 : CqExOps.wcReadSlid(sourceLid, queue);
        int level = serviceLevel == 0 ? 0 : Byte.toUnsignedInt(CqExOps.wcReadSl(serviceLevel, queue));
        int bits = Byte.toUnsignedInt(CqExOps.wcReadDlidPathBits(pathBits, queue));
        // The struct ends with two 16-bit fields and two bytes.
        Memory.putInts(record, Layouts.WC_PKEY_INDEX, lid << Short.SIZE, level | (bits << Byte.SIZE));
        if ((flowTag | vlanTag) != 0) {
            readTags(record);
        }
    }

    private void readTags(long record) {
        int flow = flowTag == 0 ? 0 : CqExOps.wcReadFlowTag(flowTag, queue);
        int vlan = vlanTag == 0 ? 0 : Short.toUnsignedInt(CqExOps.wcReadCvlan(vlanTag, queue));
        Memory.putInts(record, Layouts.WC_FLOW_TAG, flow, vlan);
    }

    private void readTimes(long record) {
        if (timestamp != 0) {
            Memory.putLong(record, Layouts.WC_TIMESTAMP, CqExOps.wcReadCompletionTs(timestamp, queue));
        }
        if (wallClock != 0) {
            Memory.putLong(record, Layouts.WC_WALL_CLOCK, CqExOps.wcReadCompletionWallclockNs(wallClock, queue));
        }
    }
}
