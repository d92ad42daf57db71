package io.github.verbs4j.internal.mlx5;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_BAD_RESP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_COMP_SWAP;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_FETCH_ADD;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_GENERAL_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_GRH;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_ACCESS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_LEN_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_PROT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_LOC_QP_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_MW_BIND_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RDMA_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RDMA_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV_RDMA_WITH_IMM;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_ABORT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_ACCESS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_INV_REQ_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_OP_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RETRY_EXC_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RNR_RETRY_EXC_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WITH_IMM;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WITH_INV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WR_FLUSH_ERR;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Memory;

/** Turns a {@code mlx5_cqe64} into an {@code ibv_wc}. An entry's last 8 bytes are loaded once, and called its tail. */
final class Completions {
    static final int BYTES = 64;
    static final int TAIL = 56;

    // The kinds of entry.
    static final int SENT = 0;
    static final int RECEIVED_WRITE_WITH_IMM = 1;
    static final int RECEIVED_WITH_IMM = 3;
    static final int RECEIVED_WITH_INV = 4;
    static final int SEND_FAILED = 13;
    static final int RECEIVE_FAILED = 14;
    static final int NEVER_WRITTEN = 15;

    /** Set if the entry is compressed or holds the message, neither of which verbs4j asks for. */
    private static final int FORMAT_BITS = 0x0C;

    private static final int PATH_AND_LID = 16;
    private static final int SOURCE = 24;
    private static final int IMMEDIATE = 36;
    private static final int LENGTH = 44;
    private static final int SYNDROMES = 52;
    private static final int PAGE_FAULT_SYNDROMES = 0x9322;

    private Completions() {}

    static int kind(long tail) {
        return ((int) tail >>> 4) & 0xF;
    }

    static int counter(long tail) {
        return (int) tail >>> Short.SIZE;
    }

    static int queuePair(long tail) {
        return (int) (tail >>> Integer.SIZE) & 0xFFFFFF;
    }

    static boolean isSent(long tail) {
        return ((int) tail & (0xF0 | FORMAT_BITS)) == SENT;
    }

    static boolean isReceived(long tail) {
        return kind(tail) != SENT && kind(tail) <= RECEIVED_WITH_INV && (tail & FORMAT_BITS) == 0;
    }

    /** Whether an entry of this kind uses up a receive, however it ended. */
    static boolean isReceive(int kind) {
        return (kind >= RECEIVED_WRITE_WITH_IMM && kind <= RECEIVED_WITH_INV) || kind == RECEIVE_FAILED;
    }

    private static int field(long entry, int offset) {
        return Integer.reverseBytes(Memory.getInt(entry, offset));
    }

    /** Whether two entries of one lap differ in nothing but their counters and signatures. */
    static boolean areAlike(long tail, long other) {
        return ((tail ^ other) & 0xFFFFFFFF_000000FFL) == 0;
    }

    /** The {@code ibv_wc_opcode} of a send that succeeded. */
    static int operationOf(long tail) {
        int opcode = (int) (tail >>> 56);
        if (opcode == SendRing.WRITE || opcode == SendRing.WRITE_WITH_IMM) {
            return IBV_WC_RDMA_WRITE();
        }
        if (opcode < SendRing.READ) {
            return IBV_WC_SEND();
        }
        return opcode == SendRing.READ
                ? IBV_WC_RDMA_READ()
                : opcode == SendRing.COMPARE_AND_SWAP ? IBV_WC_COMP_SWAP() : IBV_WC_FETCH_ADD();
    }

    static void putSent(long entry, long tail, int operation, long record) {
        Memory.putInts(record, Layouts.WC_STATUS, IBV_WC_SUCCESS(), operation);
        Memory.putInt(record, Layouts.WC_QP, queuePair(tail));
        if (operation > IBV_WC_RDMA_WRITE()) {
            Memory.putInt(
                    record, Layouts.WC_LENGTH, operation == IBV_WC_RDMA_READ() ? field(entry, LENGTH) : Long.BYTES);
        }
    }

    static void putReceived(long entry, long tail, long record) {
        int kind = kind(tail);
        int source = field(entry, SOURCE);
        int word = Memory.getInt(entry, IMMEDIATE);
        int flags = (source & (3 << 28)) != 0 ? IBV_WC_GRH() : 0;
        if (kind == RECEIVED_WITH_INV) {
            flags |= IBV_WC_WITH_INV();
            word = Integer.reverseBytes(word);
        } else if (kind == RECEIVED_WITH_IMM || kind == RECEIVED_WRITE_WITH_IMM) {
            flags |= IBV_WC_WITH_IMM();
        }
        long pathAndLid = Long.reverseBytes(Memory.getLong(entry, PATH_AND_LID));
        int pathBits = (int) (pathAndLid >>> 48) & 0x7F;
        int serviceLevel = (source >>> 24) & 0xF;
        Memory.putInts(
                record,
                Layouts.WC_STATUS,
                IBV_WC_SUCCESS(),
                kind == RECEIVED_WRITE_WITH_IMM ? IBV_WC_RECV_RDMA_WITH_IMM() : IBV_WC_RECV());
        Memory.putInts(record, Layouts.WC_LENGTH, field(entry, LENGTH), word);
        Memory.putInts(record, Layouts.WC_QP, queuePair(tail), source & 0xFFFFFF);
        Memory.putInts(record, Layouts.WC_FLAGS, flags, (int) pathAndLid << Short.SIZE);
        Memory.putInt(record, Layouts.WC_SERVICE_LEVEL, serviceLevel | (pathBits << Byte.SIZE));
    }

    static boolean isPageFault(long entry) {
        return (field(entry, SYNDROMES) & 0xFFFF) == PAGE_FAULT_SYNDROMES;
    }

    static void putFailed(long entry, long tail, long record) {
        int syndromes = field(entry, SYNDROMES);
        Memory.putInt(record, Layouts.WC_STATUS, statusOf(syndromes & 0xFF));
        Memory.putInt(record, Layouts.WC_VENDOR_ERROR, (syndromes >>> Byte.SIZE) & 0xFF);
        Memory.putInt(record, Layouts.WC_QP, queuePair(tail));
    }

    private static int statusOf(int syndrome) {
        return switch (syndrome) {
            case 0x01 -> IBV_WC_LOC_LEN_ERR();
            case 0x02 -> IBV_WC_LOC_QP_OP_ERR();
            case 0x04 -> IBV_WC_LOC_PROT_ERR();
            case 0x05 -> IBV_WC_WR_FLUSH_ERR();
            case 0x06 -> IBV_WC_MW_BIND_ERR();
            case 0x10 -> IBV_WC_BAD_RESP_ERR();
            case 0x11 -> IBV_WC_LOC_ACCESS_ERR();
            case 0x12 -> IBV_WC_REM_INV_REQ_ERR();
            case 0x13 -> IBV_WC_REM_ACCESS_ERR();
            case 0x14 -> IBV_WC_REM_OP_ERR();
            case 0x15 -> IBV_WC_RETRY_EXC_ERR();
            case 0x16 -> IBV_WC_RNR_RETRY_EXC_ERR();
            case 0x22 -> IBV_WC_REM_ABORT_ERR();
            default -> IBV_WC_GENERAL_ERR();
        };
    }
}
