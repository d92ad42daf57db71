package io.github.verbs4j.internal.binding;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_DRIVER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_INLINE;

import io.github.verbs4j.internal.abi.ibv_qp_ex;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.QpExOps;
import io.github.verbs4j.internal.calls.Symbols;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Platform;
import java.util.function.ToLongFunction;

/** Posts a chain of {@code ibv_send_wr} through the {@code ibv_wr_*} functions of an extended queue pair. */
public final class ExtendedPost {
    private static final long ID_FIELD = Platform.current().pastMutex(ibv_qp_ex.wr_id$offset());
    private static final long FLAGS_FIELD = Platform.current().pastMutex(ibv_qp_ex.wr_flags$offset());

    private static final int WITHOUT_PAYLOAD =
            (1 << Opcodes.LOCAL_INV) | (1 << Opcodes.BIND_MW) | Opcodes.Sets.EXTENDED_ONLY;

    private boolean unfinished;

    private final long queuePair;
    /** Where a request has its address handle, queue pair number and Q_Key; zero if it has none. */
    private final long destination;

    private final boolean soundSgeList;
    private boolean classicSends;
    private final boolean xrc;

    // The keys by which QpExOps knows the provider's functions.
    private final long[] builders = new long[Opcodes.ATOMIC_WRITE + 1];
    private final long start;
    private final long complete;
    private final long abort;
    private final long setAddress;
    private final long setSrq;
    private final long setInline;
    private final long setSge;
    private final long setSgeList;

    /** Reads only the slots of {@code opcodes}: an older library's struct ends before the newer ones. */
    public ExtendedPost(Symbols symbols, Provider provider, long queuePair, int qpType, int opcodes) {
        this.queuePair = queuePair;
        destination =
                qpType == IBV_QPT_UD() ? Layouts.WR_AH : qpType == IBV_QPT_DRIVER() ? Layouts.WR_SRD_DESTINATION : 0;
        soundSgeList = provider.hasSoundSgeList();
        xrc = qpType == IBV_QPT_XRC_SEND();
        ToLongFunction<Call> key = call -> QpExOps.keyOf(symbols, queuePair, call, provider.allowsCritical(call));
        for (int opcode = 0; opcode < builders.length; opcode++) {
            builders[opcode] = Opcodes.Sets.contains(opcodes, opcode) ? key.applyAsLong(builderOf(opcode)) : 0;
        }
        start = key.applyAsLong(Call.IBV_WR_START);
        complete = key.applyAsLong(Call.IBV_WR_COMPLETE);
        abort = key.applyAsLong(Call.IBV_WR_ABORT);
        setAddress = key.applyAsLong(Call.IBV_WR_SET_UD_ADDR);
        setSrq = key.applyAsLong(Call.IBV_WR_SET_XRC_SRQN);
        setInline = key.applyAsLong(Call.IBV_WR_SET_INLINE_DATA);
        setSge = key.applyAsLong(Call.IBV_WR_SET_SGE);
        setSgeList = key.applyAsLong(Call.IBV_WR_SET_SGE_LIST);
    }

    public static Call builderOf(int opcode) {
        return switch (opcode) {
            case Opcodes.RDMA_WRITE -> Call.IBV_WR_RDMA_WRITE;
            case Opcodes.RDMA_WRITE_WITH_IMM -> Call.IBV_WR_RDMA_WRITE_IMM;
            case Opcodes.SEND -> Call.IBV_WR_SEND;
            case Opcodes.SEND_WITH_IMM -> Call.IBV_WR_SEND_IMM;
            case Opcodes.RDMA_READ -> Call.IBV_WR_RDMA_READ;
            case Opcodes.ATOMIC_CMP_AND_SWP -> Call.IBV_WR_ATOMIC_CMP_SWP;
            case Opcodes.ATOMIC_FETCH_AND_ADD -> Call.IBV_WR_ATOMIC_FETCH_ADD;
            case Opcodes.LOCAL_INV -> Call.IBV_WR_LOCAL_INV;
            case Opcodes.BIND_MW -> Call.IBV_WR_BIND_MW;
            case Opcodes.SEND_WITH_INV -> Call.IBV_WR_SEND_INV;
            case Opcodes.TSO -> Call.IBV_WR_SEND_TSO;
            case Opcodes.FLUSH -> Call.IBV_WR_FLUSH;
            case Opcodes.ATOMIC_WRITE -> Call.IBV_WR_ATOMIC_WRITE;
            default -> throw new IllegalArgumentException("opcode " + opcode);
        };
    }

    /** The set of opcodes that were asked for and that the provider implements. */
    public int opcodes() {
        int set = 0;
        for (int opcode = 0; opcode < builders.length; opcode++) {
            set |= builders[opcode] == 0 ? 0 : 1 << opcode;
        }
        return set;
    }

    /** Leaves lists of sends alone to {@code ibv_post_send}, which is one call where the builders are five. */
    public ExtendedPost withClassicSends() {
        classicSends = true;
        return this;
    }

    /** Whether the chain should go to {@code ibv_post_send} instead. */
    public boolean prefersClassic(long first) {
        return (classicSends || !soundSgeList) && suitsClassic(first);
    }

    private boolean suitsClassic(long first) {
        int opcodes = 0;
        boolean gathers = false;
        for (long request = first; request != 0; request = Memory.getLong(request, Layouts.WR_NEXT)) {
            opcodes |= 1 << Memory.getInt(request, Layouts.WR_OPCODE);
            gathers |= Memory.getInt(request, Layouts.WR_SGE_COUNT) > 1;
        }
        if (classicSends) {
            return (opcodes & ~Opcodes.Sets.DATAGRAM) == 0;
        }
        if (gathers && (opcodes & Opcodes.Sets.EXTENDED_ONLY) != 0) {
            throw new IllegalArgumentException("this provider cannot take a flush or an atomicWrite in one list with a"
                    + " request of several SGEs; post them separately");
        }
        return gathers;
    }

    /** Posts all of the chain or none of it, and returns the result of {@code ibv_wr_complete}. */
    public int post(long first) {
        abortUnfinished();
        QpExOps.wrStart(start, queuePair);
        unfinished = true;
        try {
            for (long request = first; request != 0; request = Memory.getLong(request, Layouts.WR_NEXT)) {
                build(request);
            }
        } catch (Throwable t) {
            abortUnfinished();
            throw t;
        }
        int result = QpExOps.wrComplete(complete, queuePair);
        unfinished = false;
        return result;
    }

    /** Releases the provider's lock of the send queue, if a post that overflowed the stack has left it held. */
    public void abortUnfinished() {
        if (unfinished) {
            QpExOps.wrAbort(abort, queuePair);
            unfinished = false;
        }
    }

    private void build(long request) {
        int flags = Memory.getInt(request, Layouts.WR_FLAGS);
        Memory.putLong(queuePair, ID_FIELD, Memory.getLong(request, Layouts.WR_ID));
        Memory.putInt(queuePair, FLAGS_FIELD, flags);
        boolean hasPayload = callBuilder(request);
        if (destination != 0) {
            long address = request + destination - Layouts.WR_AH;
            QpExOps.wrSetUdAddr(
                    setAddress,
                    queuePair,
                    Memory.getLong(address, Layouts.WR_AH),
                    Memory.getInt(address, Layouts.WR_REMOTE_QP),
                    Memory.getInt(address, Layouts.WR_REMOTE_QKEY));
        } else if (xrc) {
            QpExOps.wrSetXrcSrqn(setSrq, queuePair, Memory.getInt(request, Layouts.WR_REMOTE_SRQ));
        }
        if (hasPayload) {
            setPayload(Memory.getLong(request, Layouts.WR_SGES), Memory.getInt(request, Layouts.WR_SGE_COUNT), flags);
        }
    }

    /** Returns whether a data setter must follow. */
    private boolean callBuilder(long request) {
        int opcode = Memory.getInt(request, Layouts.WR_OPCODE);
        if (opcode == Opcodes.SEND) {
            QpExOps.wrSend(builders[opcode], queuePair);
        } else if (opcode == Opcodes.RDMA_WRITE) {
            QpExOps.wrRdmaWrite(
                    builders[opcode],
                    queuePair,
                    Memory.getInt(request, Layouts.WR_REMOTE_KEY),
                    Memory.getLong(request, Layouts.WR_REMOTE_ADDRESS));
        } else {
            callOtherBuilder(request, opcode);
        }
        return !Opcodes.Sets.contains(WITHOUT_PAYLOAD, opcode);
    }

    /** A separate method, so that the code for the commonest requests stays small enough to inline. */
    private void callOtherBuilder(long request, int opcode) {
        long builder = builders[opcode];
        if (builder == 0) {
            throw new IllegalArgumentException("the queue pair has no builder for opcode " + opcode);
        }
        int word = Memory.getInt(request, Layouts.WR_IMMEDIATE);
        long address = Memory.getLong(request, Layouts.WR_REMOTE_ADDRESS);
        int key = Memory.getInt(request
                + (Opcodes.Sets.contains(Opcodes.Sets.ATOMICS, opcode)
                        ? Layouts.WR_ATOMIC_KEY
                        : Layouts.WR_REMOTE_KEY));
        long operand = Memory.getLong(request, Layouts.WR_COMPARE_OR_ADD);
        switch (opcode) {
            case Opcodes.SEND_WITH_IMM -> QpExOps.wrSendImm(builder, queuePair, word);
            case Opcodes.SEND_WITH_INV -> QpExOps.wrSendInv(builder, queuePair, word);
            case Opcodes.LOCAL_INV -> QpExOps.wrLocalInv(builder, queuePair, word);
            case Opcodes.RDMA_READ -> QpExOps.wrRdmaRead(builder, queuePair, key, address);
            case Opcodes.RDMA_WRITE_WITH_IMM -> QpExOps.wrRdmaWriteImm(builder, queuePair, key, address, word);
            case Opcodes.ATOMIC_FETCH_AND_ADD -> QpExOps.wrAtomicFetchAdd(builder, queuePair, key, address, operand);
            case Opcodes.ATOMIC_CMP_AND_SWP ->
                QpExOps.wrAtomicCmpSwp(
                        builder, queuePair, key, address, operand, Memory.getLong(request, Layouts.WR_SWAP));
            case Opcodes.ATOMIC_WRITE ->
                QpExOps.wrAtomicWrite(builder, queuePair, key, address, request + Layouts.WR_SWAP);
            case Opcodes.FLUSH -> {
                int kind = Memory.getInt(request, Layouts.WR_FLUSH_KIND);
                long length = Memory.getLong(request, Layouts.WR_FLUSH_LENGTH);
                QpExOps.wrFlush(builder, queuePair, key, address, length, (byte) kind, (byte) (kind >>> Byte.SIZE));
            }
            case Opcodes.TSO -> {
                int sizes = Memory.getInt(request, Layouts.WR_TSO_HEADER_BYTES);
                long header = Memory.getLong(request, Layouts.WR_TSO_HEADER);
                QpExOps.wrSendTso(builder, queuePair, header, (short) sizes, (short) (sizes >>> Short.SIZE));
            }
            case Opcodes.BIND_MW ->
                QpExOps.wrBindMw(
                        builder,
                        queuePair,
                        Memory.getLong(request, Layouts.WR_WINDOW),
                        Memory.getInt(request, Layouts.WR_WINDOW_KEY),
                        request + Layouts.WR_BIND_INFO);
            default -> throw new IllegalArgumentException("opcode " + opcode);
        }
    }

    private void setPayload(long sges, int count, int flags) {
        if (count != 1) {
            QpExOps.wrSetSgeList(setSgeList, queuePair, count, sges);
            return;
        }
        long address = Memory.getLong(sges, Layouts.SGE_ADDRESS);
        int length = Memory.getInt(sges, Layouts.SGE_LENGTH);
        if ((flags & IBV_SEND_INLINE()) != 0) {
            QpExOps.wrSetInlineData(setInline, queuePair, address, length);
        } else {
            QpExOps.wrSetSge(setSge, queuePair, Memory.getInt(sges, Layouts.SGE_KEY), address, length);
        }
    }
}
