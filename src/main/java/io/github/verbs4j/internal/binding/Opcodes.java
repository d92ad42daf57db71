package io.github.verbs4j.internal.binding;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_DRIVER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RAW_PACKET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_EX_WITH_ATOMIC_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_EX_WITH_FLUSH;

/** {@code enum ibv_wr_opcode} as Java constants, and sets of opcodes with one bit for each. */
public final class Opcodes {
    // Literals, because case labels need them. AbiProbeTest compares them with the header.
    public static final int RDMA_WRITE = 0;
    public static final int RDMA_WRITE_WITH_IMM = 1;
    public static final int SEND = 2;
    public static final int SEND_WITH_IMM = 3;
    public static final int RDMA_READ = 4;
    public static final int ATOMIC_CMP_AND_SWP = 5;
    public static final int ATOMIC_FETCH_AND_ADD = 6;
    public static final int LOCAL_INV = 7;
    public static final int BIND_MW = 8;
    public static final int SEND_WITH_INV = 9;
    public static final int TSO = 10;
    public static final int FLUSH = 14;
    public static final int ATOMIC_WRITE = 15;

    private Opcodes() {}

    /** Sets of opcodes. Up to {@code TSO} the bits are those of {@code ibv_qp_create_send_ops_flags}. */
    public static final class Sets {
        public static final int DATAGRAM = (1 << SEND) | (1 << SEND_WITH_IMM);
        public static final int WRITES = (1 << RDMA_WRITE) | (1 << RDMA_WRITE_WITH_IMM);
        public static final int ATOMICS = (1 << ATOMIC_CMP_AND_SWP) | (1 << ATOMIC_FETCH_AND_ADD);
        /** The operations whose result the device writes into local memory. */
        public static final int FETCHES = (1 << RDMA_READ) | ATOMICS;

        public static final int UNRELIABLE =
                DATAGRAM | WRITES | (1 << LOCAL_INV) | (1 << BIND_MW) | (1 << SEND_WITH_INV);
        public static final int RELIABLE = UNRELIABLE | FETCHES | (1 << ATOMIC_WRITE);

        public static final int RELIABLE_DATAGRAM = DATAGRAM | WRITES | (1 << RDMA_READ);
        /** The operations for which {@code ibv_send_wr} has no fields. */
        public static final int EXTENDED_ONLY = (1 << FLUSH) | (1 << ATOMIC_WRITE);

        private Sets() {}

        public static boolean contains(int set, int opcode) {
            return (set & (1 << opcode)) != 0;
        }

        /** What can be posted on a queue pair of an {@code ibv_qp_type}, if its device has every feature. */
        public static int postable(int qpType) {
            if (qpType == IBV_QPT_RAW_PACKET()) {
                return (1 << SEND) | (1 << TSO);
            }
            return of(qpType) == RELIABLE ? RELIABLE | (1 << FLUSH) : of(qpType);
        }

        /** The part of {@link #postable} that the software device has: all but flushes and raw Ethernet. */
        public static int of(int qpType) {
            if (qpType == IBV_QPT_RC() || qpType == IBV_QPT_XRC_SEND()) {
                return RELIABLE;
            }
            if (qpType == IBV_QPT_DRIVER()) {
                return RELIABLE_DATAGRAM;
            }
            return qpType == IBV_QPT_UC() ? UNRELIABLE : qpType == IBV_QPT_UD() ? DATAGRAM : 0;
        }

        public static long toSendOpsFlags(int set) {
            return (set & ~EXTENDED_ONLY)
                    | (contains(set, FLUSH) ? IBV_QP_EX_WITH_FLUSH() : 0)
                    | (contains(set, ATOMIC_WRITE) ? IBV_QP_EX_WITH_ATOMIC_WRITE() : 0);
        }
    }
}
