package io.github.verbs4j.bench;

import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SIGNALED;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;

import io.github.verbs4j.internal.abi.ibv_send_wr;
import io.github.verbs4j.internal.abi.ibv_wc;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.Arena;

/** The least that a JNI binding can be: the methods of jni_floor.c, structs filled ahead, and no check of any argument. */
final class Jni {
    private static final long REQUEST_BYTES = ibv_send_wr.sizeof();

    /** A request, and then its one buffer. A receive starts as a send does, so it has the same slots. */
    static final long SLOT_BYTES = REQUEST_BYTES + Layouts.SGE_BYTES;

    private Jni() {}

    static native int postSend(long qp, long first);

    static native int postReceive(long qp, long first);

    static native int postSharedReceive(long srq, long first);

    static native int poll(long cq, int limit, long completions);

    /** Makes a linked list of signalled requests, and returns the first. A receive ignores the opcode. */
    static long newSlots(int length, int opcode, int localKey, int remoteKey) {
        long slots = Arena.global().allocate(length * SLOT_BYTES, 64).address();
        for (int i = 0; i < length; i++) {
            long slot = slots + i * SLOT_BYTES;
            Memory.putLong(slot, Layouts.WR_NEXT, i + 1 == length ? 0 : slot + SLOT_BYTES);
            Memory.putLong(slot, Layouts.WR_SGES, slot + REQUEST_BYTES);
            Memory.putInts(slot, Layouts.WR_SGE_COUNT, 1, opcode);
            Memory.putInt(slot, Layouts.WR_FLAGS, IBV_SEND_SIGNALED());
            Memory.putInt(slot, Layouts.WR_REMOTE_KEY, remoteKey);
            Memory.putInt(slot, REQUEST_BYTES + Layouts.SGE_KEY, localKey);
        }
        return slots;
    }

    static long newCompletions(int length) {
        return ibv_wc.allocateArray(length, Arena.global()).address();
    }

    static void fill(long slot, long id, long address, int bytes) {
        Memory.putLong(slot, Layouts.WR_ID, id);
        Memory.putLong(slot, REQUEST_BYTES + Layouts.SGE_ADDRESS, address);
        Memory.putInt(slot, REQUEST_BYTES + Layouts.SGE_LENGTH, bytes);
    }

    /** Throws if the request failed. */
    static long idOf(long completion) {
        if (Memory.getInt(completion, Layouts.WC_STATUS) != IBV_WC_SUCCESS()) {
            throw new IllegalStateException("a request failed");
        }
        return Memory.getLong(completion, Layouts.WC_ID);
    }
}
