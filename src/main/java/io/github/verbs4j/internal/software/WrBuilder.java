package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_INLINE;

import io.github.verbs4j.internal.abi.ibv_qp_ex;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Platform;

/** The {@code ibv_wr_*} functions of one extended queue pair. A batch is taken whole or not at all. */
final class WrBuilder {
    private final Requester sends;
    private final long sendOps;
    private int count;
    private int errno;

    WrBuilder(Requester sends, long sendOps) {
        this.sends = sends;
        this.sendOps = sendOps;
    }

    void clear() {
        count = 0;
        errno = 0;
    }

    Wqe begin(int opcode) {
        require((sendOps & Opcodes.Sets.toSendOpsFlags(1 << opcode)) != 0);
        long queuePair = sends.queuePair.address;
        Wqe entry = sends.spare(count++);
        entry.begin(
                Memory.getLong(queuePair + Platform.current().pastMutex(ibv_qp_ex.wr_id$offset())),
                opcode,
                Memory.getInt(queuePair + Platform.current().pastMutex(ibv_qp_ex.wr_flags$offset()))
                        & ~IBV_SEND_INLINE());
        return entry;
    }

    Wqe begin(int opcode, int remoteKey, long remoteAddress) {
        Wqe entry = begin(opcode);
        entry.remoteKey = remoteKey;
        entry.remoteAddress = remoteAddress;
        return entry;
    }

    void bind(long window, int key, long info) {
        Wqe entry = begin(Opcodes.BIND_MW);
        try {
            ErrnoException.unlessValid(info != 0);
            entry.describeBind(window, key, Memory.at(info));
        } catch (ErrnoException e) {
            errno = e.errno;
        }
    }

    void setInline(long address, int bytes) {
        require(current().addSge(address, bytes, 0) && current().takeInline(sends.inlineBytes));
    }

    Wqe current() {
        return sends.spare(count - 1);
    }

    void require(boolean valid) {
        if (!valid) {
            errno = Errno.EINVAL.code();
        }
    }

    int complete() {
        for (int i = 0; i < count && errno == 0; i++) {
            errno = sends.admit(sends.spare(i), i);
        }
        if (errno == 0) {
            sends.commit(count);
        }
        return errno;
    }
}
