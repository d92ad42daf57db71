package io.github.verbs4j.internal.software;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Memory;
import org.jspecify.annotations.Nullable;

/** One entry of a completion queue. Entries are reused. */
final class Cqe {
    long id;
    int status;
    int opcode;
    int length;
    int word;
    int flags;
    int queuePair;
    int sourceQueuePair;
    int sourceLid;
    int serviceLevel;
    int pathBits;
    long timestamp;
    long wallClock;
    /** The send queue whose entries up to {@code freesUpTo} become free when this is polled, as on mlx5. */
    @Nullable
    Requester frees;

    long freesUpTo;

    void reset(long id, int status, int opcode, int queuePair) {
        this.id = id;
        this.status = status;
        this.opcode = opcode;
        this.queuePair = queuePair;
        length = word = flags = sourceQueuePair = sourceLid = serviceLevel = pathBits = 0;
        frees = null;
    }

    void write(long completion) {
        Memory.putLong(completion, Layouts.WC_ID, id);
        Memory.putInt(completion, Layouts.WC_STATUS, status);
        Memory.putInt(completion, Layouts.WC_OPCODE, opcode);
        Memory.putInt(completion, Layouts.WC_VENDOR_ERROR, 0);
        Memory.putInt(completion, Layouts.WC_LENGTH, length);
        Memory.putInt(completion, Layouts.WC_IMMEDIATE, word);
        Memory.putInt(completion, Layouts.WC_QP, queuePair);
        Memory.putInt(completion, Layouts.WC_SOURCE_QP, sourceQueuePair);
        Memory.putInt(completion, Layouts.WC_FLAGS, flags);
        Memory.ALL.set(JAVA_SHORT, completion + Layouts.WC_PKEY_INDEX, (short) 0);
        Memory.ALL.set(JAVA_SHORT, completion + Layouts.WC_SOURCE_LID, (short) sourceLid);
        Memory.ALL.set(JAVA_BYTE, completion + Layouts.WC_SERVICE_LEVEL, (byte) serviceLevel);
        Memory.ALL.set(JAVA_BYTE, completion + Layouts.WC_PATH_BITS, (byte) pathBits);
    }
}
