package io.github.verbs4j.internal.software;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_cq;
import io.github.verbs4j.internal.abi.ibv_qp;
import io.github.verbs4j.internal.abi.ibv_srq;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.DataPath;
import io.github.verbs4j.internal.calls.LockedDataPath;
import io.github.verbs4j.internal.os.Memory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Posting and polling. One instance serves every software fabric, because the call sites of the data path belong to
 * the whole process. So each function that can fail finds its queue's device, and injects that device's faults.
 */
final class SoftDataPath implements DataPath {
    private static final DataPath LOCKED = new LockedDataPath(new SoftDataPath(), new DeviceGate(null));
    private static final long QP_HANDLE = ibv_qp.handle$offset();
    private static final long CQ_HANDLE = ibv_cq.handle$offset();
    private static final long SRQ_HANDLE = ibv_srq.handle$offset();

    /** The function as a handle that takes the lock, and reports failure as its C namesake does. */
    static MethodHandle handleOf(Call call, MethodType type) {
        try {
            return MethodHandles.lookup()
                    .findVirtual(DataPath.class, call.methodName(), type)
                    .bindTo(LOCKED);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(call.functionName(), e);
        }
    }

    @Override
    public int postSend(long qp, long wr, long badWr) {
        try {
            return admit(Call.IBV_POST_SEND, queuePair(qp)).sends.post(wr, badWr);
        } catch (RuntimeException e) {
            throw refuse(e, wr, badWr);
        }
    }

    @Override
    public int postRecv(long qp, long wr, long badWr) {
        try {
            return admit(Call.IBV_POST_RECV, queuePair(qp)).postReceives(wr, badWr);
        } catch (RuntimeException e) {
            throw refuse(e, wr, badWr);
        }
    }

    @Override
    public int postSrqRecv(long srq, long wr, long badWr) {
        try {
            return admit(Call.IBV_POST_SRQ_RECV, (SoftSrq) withHandleAt(srq + SRQ_HANDLE))
                    .receives
                    .post(wr, badWr);
        } catch (RuntimeException e) {
            throw refuse(e, wr, badWr);
        }
    }

    @Override
    public int pollCq(long cq, int numEntries, long wc) {
        return admit(Call.IBV_POLL_CQ, completions(cq)).poll(numEntries, wc);
    }

    @Override
    public int reqNotifyCq(long cq, int solicitedOnly) {
        admit(Call.IBV_REQ_NOTIFY_CQ, completions(cq)).arm(solicitedOnly != 0);
        return 0;
    }

    @Override
    public void wrStart(long qp) {
        builder(qp).clear();
    }

    @Override
    public int wrComplete(long qp) {
        return admit(Call.IBV_WR_COMPLETE, queuePair(qp)).sends.builder().complete();
    }

    @Override
    public void wrAbort(long qp) {
        builder(qp).clear();
    }

    @Override
    public void wrSend(long qp) {
        builder(qp).begin(Opcodes.SEND);
    }

    @Override
    public void wrSendImm(long qp, int immData) {
        builder(qp).begin(Opcodes.SEND_WITH_IMM).word = immData;
    }

    @Override
    public void wrSendInv(long qp, int invalidateRkey) {
        builder(qp).begin(Opcodes.SEND_WITH_INV).word = invalidateRkey;
    }

    @Override
    public void wrRdmaWrite(long qp, int rkey, long remoteAddr) {
        builder(qp).begin(Opcodes.RDMA_WRITE, rkey, remoteAddr);
    }

    @Override
    public void wrRdmaWriteImm(long qp, int rkey, long remoteAddr, int immData) {
        builder(qp).begin(Opcodes.RDMA_WRITE_WITH_IMM, rkey, remoteAddr).word = immData;
    }

    @Override
    public void wrRdmaRead(long qp, int rkey, long remoteAddr) {
        builder(qp).begin(Opcodes.RDMA_READ, rkey, remoteAddr);
    }

    @Override
    public void wrAtomicCmpSwp(long qp, int rkey, long remoteAddr, long compare, long swap) {
        Wqe entry = builder(qp).begin(Opcodes.ATOMIC_CMP_AND_SWP, rkey, remoteAddr);
        entry.compareOrAdd = compare;
        entry.swap = swap;
    }

    @Override
    public void wrAtomicFetchAdd(long qp, int rkey, long remoteAddr, long add) {
        builder(qp).begin(Opcodes.ATOMIC_FETCH_AND_ADD, rkey, remoteAddr).compareOrAdd = add;
    }

    @Override
    public void wrAtomicWrite(long qp, int rkey, long remoteAddr, long value) {
        builder(qp).begin(Opcodes.ATOMIC_WRITE, rkey, remoteAddr).swap = value == 0 ? 0 : Memory.getLong(value);
        builder(qp).require(value != 0);
    }

    @Override
    public void wrBindMw(long qp, long mw, int rkey, long bindInfo) {
        builder(qp).bind(mw, rkey, bindInfo);
    }

    @Override
    public void wrLocalInv(long qp, int invalidateRkey) {
        builder(qp).begin(Opcodes.LOCAL_INV).word = invalidateRkey;
    }

    @Override
    public void wrSetUdAddr(long qp, long ah, int remoteQpn, int remoteQkey) {
        queuePair(qp).sends.address(builder(qp).current(), ah, remoteQpn, remoteQkey);
    }

    @Override
    public void wrSetXrcSrqn(long qp, int remoteSrqn) {
        builder(qp).current().remoteNumber = remoteSrqn;
    }

    @Override
    public void wrSetInlineData(long qp, long addr, long length) {
        builder(qp).setInline(addr, (int) length);
    }

    @Override
    public void wrSetSge(long qp, int lkey, long addr, int length) {
        builder(qp).require(builder(qp).current().addSge(addr, length, lkey));
    }

    @Override
    public void wrSetSgeList(long qp, long numSge, long sgList) {
        builder(qp).require(builder(qp).current().addSges(sgList, numSge));
    }

    @Override
    public int startPoll(long cq, long attr) {
        return admit(Call.IBV_START_POLL, completions(cq)).pollNext();
    }

    @Override
    public int nextPoll(long cq) {
        return admit(Call.IBV_NEXT_POLL, completions(cq)).pollNext();
    }

    @Override
    public void endPoll(long cq) {
        completions(cq).endPoll();
    }

    @Override
    public int wcReadOpcode(long cq) {
        return completions(cq).current().opcode;
    }

    @Override
    public int wcReadVendorErr(long cq) {
        return 0;
    }

    @Override
    public int wcReadByteLen(long cq) {
        return completions(cq).current().length;
    }

    @Override
    public int wcReadImmData(long cq) {
        return completions(cq).current().word;
    }

    @Override
    public int wcReadQpNum(long cq) {
        return completions(cq).current().queuePair;
    }

    @Override
    public int wcReadSrcQp(long cq) {
        return completions(cq).current().sourceQueuePair;
    }

    @Override
    public int wcReadWcFlags(long cq) {
        return completions(cq).current().flags;
    }

    @Override
    public int wcReadSlid(long cq) {
        return completions(cq).current().sourceLid;
    }

    @Override
    public byte wcReadSl(long cq) {
        return (byte) completions(cq).current().serviceLevel;
    }

    @Override
    public byte wcReadDlidPathBits(long cq) {
        return (byte) completions(cq).current().pathBits;
    }

    @Override
    public long wcReadCompletionTs(long cq) {
        return completions(cq).current().timestamp;
    }

    @Override
    public long wcReadCompletionWallclockNs(long cq) {
        return completions(cq).current().wallClock;
    }

    private static <T extends SoftObject> T admit(Call call, T queue) {
        queue.device.faults.admit(call);
        return queue;
    }

    /** A post that fails as a whole names its first request as the one that was refused. */
    private static RuntimeException refuse(RuntimeException failure, long wr, long badWr) {
        Memory.putLong(badWr, wr);
        return failure;
    }

    private static WrBuilder builder(long qp) {
        return queuePair(qp).sends.builder();
    }

    private static SoftQp queuePair(long qp) {
        return (SoftQp) withHandleAt(qp + QP_HANDLE);
    }

    private static SoftCq completions(long cq) {
        return (SoftCq) withHandleAt(cq + CQ_HANDLE);
    }

    /** Looking an object up by its address would allocate. */
    private static SoftObject withHandleAt(long field) {
        return requireNonNull(ObjectTable.withHandle(Memory.getInt(field)));
    }
}
