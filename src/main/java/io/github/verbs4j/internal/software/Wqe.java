package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_INLINE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SOLICITED;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_ATOMIC_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_BIND_MW;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_COMP_SWAP;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_FETCH_ADD;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOCAL_INV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RDMA_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RDMA_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SEND;

import io.github.verbs4j.internal.abi.ibv_mr;
import io.github.verbs4j.internal.abi.ibv_mw;
import io.github.verbs4j.internal.abi.ibv_mw_bind_info;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The device's copy of a work request. Entries are reused. */
public final class Wqe {
    long id;
    public int opcode;
    public int flags;
    /** Immediate data, the key to invalidate, or the present key of the window to bind. */
    public int word;

    public long remoteAddress;
    /** For a bind, the region's key. */
    public int remoteKey;

    public long compareOrAdd;
    public long swap;
    long bindLength;
    int bindAccess;
    int bindKey;

    public @Nullable Route route;

    public int remoteNumber;
    int qkey;

    /** On SRD, the number of the queue pair that sent it. */
    public int source;

    final long[] addresses;
    final int[] lengths;
    final int[] keys;
    int count;
    public long length;

    @Nullable
    MemorySegment inlineCopy;

    public Wqe(int maxSges) {
        addresses = new long[maxSges];
        lengths = new int[maxSges];
        keys = new int[maxSges];
    }

    public void begin(long id, int opcode, int flags) {
        this.id = id;
        this.opcode = opcode;
        this.flags = flags;
        count = 0;
        length = 0;
        route = null;
    }

    /** Whether the request sends nothing to the peer. */
    public boolean isLocal() {
        return opcode == Opcodes.BIND_MW || opcode == Opcodes.LOCAL_INV;
    }

    public boolean isSolicited() {
        return (flags & IBV_SEND_SOLICITED()) != 0;
    }

    /** libefa reports a read as a send. */
    int completionOpcode(boolean srd) {
        return switch (opcode) {
            case Opcodes.RDMA_WRITE, Opcodes.RDMA_WRITE_WITH_IMM -> IBV_WC_RDMA_WRITE();
            case Opcodes.RDMA_READ -> srd ? IBV_WC_SEND() : IBV_WC_RDMA_READ();
            case Opcodes.ATOMIC_CMP_AND_SWP -> IBV_WC_COMP_SWAP();
            case Opcodes.ATOMIC_FETCH_AND_ADD -> IBV_WC_FETCH_ADD();
            case Opcodes.ATOMIC_WRITE -> IBV_WC_ATOMIC_WRITE();
            case Opcodes.LOCAL_INV -> IBV_WC_LOCAL_INV();
            case Opcodes.BIND_MW -> IBV_WC_BIND_MW();
            default -> IBV_WC_SEND();
        };
    }

    boolean isInline() {
        return (flags & IBV_SEND_INLINE()) != 0;
    }

    /** Returns false if there are too many. */
    boolean addSge(long address, int bytes, int key) {
        if (count == addresses.length) {
            return false;
        }
        addresses[count] = address;
        lengths[count] = bytes;
        keys[count++] = key;
        length += Integer.toUnsignedLong(bytes);
        return true;
    }

    boolean addSges(long sges, long total) {
        if (sges == 0) {
            return total == 0;
        }
        for (long sge = sges; sge < sges + total * Layouts.SGE_BYTES; sge += Layouts.SGE_BYTES) {
            if (!addSge(
                    Memory.getLong(sge, Layouts.SGE_ADDRESS),
                    Memory.getInt(sge, Layouts.SGE_LENGTH),
                    Memory.getInt(sge, Layouts.SGE_KEY))) {
                return false;
            }
        }
        return true;
    }

    /** Copies the buffers' bytes into this entry, ignoring their keys. Returns false if they are too long or at NULL. */
    boolean takeInline(int limit) {
        if (length > limit) {
            return false;
        }
        if (inlineCopy == null) {
            inlineCopy = Arena.ofAuto().allocate(Math.max(1, limit));
        }
        long at = inlineCopy.address();
        for (int i = 0; i < count; at += lengths[i++]) {
            if (addresses[i] == 0 && lengths[i] != 0) {
                return false;
            }
            Memory.copy(addresses[i], at, lengths[i]);
        }
        flags |= IBV_SEND_INLINE();
        return true;
    }

    void describeBind(long window, int newKey, MemorySegment info) {
        word = ibv_mw.rkey(ObjectTable.at(window, SoftMw.class).struct);
        bindKey = newKey;
        remoteKey = ibv_mr.lkey(ObjectTable.at(ibv_mw_bind_info.mr(info), SoftMr.class).struct);
        remoteAddress = ibv_mw_bind_info.addr(info);
        bindLength = ibv_mw_bind_info.length(info);
        bindAccess = ibv_mw_bind_info.mw_access_flags(info);
    }
}
