package io.github.verbs4j.internal.mlx5;

import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's send queue. A request is a row of 16-byte segments that starts at a 64-byte block, and may wrap round the
 * ring. A post {@linkplain #begin begins}, puts the segments of each request and {@linkplain #stage stages} it, and then
 * {@linkplain #commit commits}. The card sees nothing before that, so a post can be abandoned at any point. Each put
 * returns how many bytes the request has so far.
 *
 * <p>One thread posts while another may retire. Retiring touches no native memory, so the queue pair may have gone by then.
 */
public final class SendRing {
    /** The size of the segment that leads each request. */
    public static final int CONTROL_BYTES = Segments.BYTES;

    // The card's opcodes that a completion tells apart.
    static final int WRITE = 0x08;
    static final int WRITE_WITH_IMM = 0x09;
    static final int READ = 0x10;
    static final int COMPARE_AND_SWAP = 0x11;

    private static final int SEND_WITH_INV = 0x01;

    /** The card's opcode for each {@code ibv_wr_opcode} up to fetch-and-add, a byte each from the lowest. */
    private static final long OPCODES = 0x12_11_10_0B_0A_09_08L;

    /** The card's flags for each mix of fence (1, 0x80), signalled (2, 0x08) and solicited (4, 0x02), likewise. */
    private static final long FLAGS = 0x8A_0A_82_02_88_08_80_00L;

    private static final long ALL_SIGNALED = 0x08_08_08_08_08_08_08_08L;
    private static final int WITH_WORD =
            (1 << Opcodes.SEND_WITH_IMM) | (1 << Opcodes.RDMA_WRITE_WITH_IMM) | (1 << Opcodes.SEND_WITH_INV);

    /** Marks an inline segment's length, and an address vector that has its full size. */
    private static final int TOP_BIT = 1 << 31;

    private static final int BLOCK_SHIFT = 6;
    private static final int BLOCK_BYTES = 1 << BLOCK_SHIFT;
    private static final int COUNTER_MASK = 0xFFFF;

    private final long ring;
    private final int byteMask;
    private final long record;
    private final long register;
    private final int halfBytes;
    private final @Nullable Doorbell shared;
    private final long numberField;
    private final int depth;
    private final long flagTable;

    /** Two entries for each block at which a request starts: its id, and the count of requests up to and with it. */
    private final long[] posted;

    // Counts since the last reset. A position is a count of blocks, in bytes.
    private int requests;
    private int position;
    private int stagedRequests;
    private int stagedPosition;
    private int retired;

    /** The first 8 bytes of the last request that was staged. */
    private long control;

    private int half;

    SendRing(long ring, int blocks, long record, Doorbell doorbell, QueuePairShape shape) {
        this.ring = ring;
        byteMask = blocks * BLOCK_BYTES - 1;
        this.record = record;
        register = doorbell.register;
        halfBytes = doorbell.halfBytes;
        shared = doorbell.shared ? doorbell : null;
        numberField = (long) shape.number() << Byte.SIZE;
        depth = shape.sendDepth();
        flagTable = shape.signalAll() ? FLAGS | ALL_SIGNALED : FLAGS;
        posted = new long[2 * blocks];
    }

    /** Returns how many requests may be staged. */
    public int begin() {
        if (stagedRequests != requests) {
            // The last post was abandoned.
            stagedRequests = requests;
            stagedPosition = position;
        }
        int room = depth - (requests - retired);
        // Keeps that load in a loop that retries, and ahead of the stores into the entries that it frees.
        VarHandle.acquireFence();
        return room;
    }

    /** The address of a byte of the request that is being put. */
    private long at(int offset) {
        return ring + ((stagedPosition + offset) & byteMask);
    }

    public int putRemote(long address, int key) {
        // Whatever comes before the data lies in the first block.
        long entry = at(0);
        Memory.putLong(entry, CONTROL_BYTES, Long.reverseBytes(address));
        Memory.putInts(entry, CONTROL_BYTES + Long.BYTES, Integer.reverseBytes(key), 0);
        return CONTROL_BYTES + Segments.BYTES;
    }

    public int putAddend(int used, long addend) {
        Memory.putLong(at(used), Long.reverseBytes(addend));
        return used + Segments.BYTES;
    }

    public int putSwap(int used, long expected, long replacement) {
        Memory.putLong(at(used), 0, Long.reverseBytes(replacement));
        Memory.putLong(at(used), Long.BYTES, Long.reverseBytes(expected));
        return used + Segments.BYTES;
    }

    /** Copies an address handle's {@code mlx5_wqe_av}, which fills the rest of the first block. */
    public int putVector(long vector, int queuePair, int qkey) {
        long entry = at(0);
        Memory.putInts(entry, 16, Integer.reverseBytes(qkey), Memory.getInt(vector, 4));
        Memory.putInts(entry, 24, Integer.reverseBytes(queuePair | TOP_BIT), Memory.getInt(vector, 12));
        Memory.putLong(entry, 32, Memory.getLong(vector, 16));
        Memory.putLong(entry, 40, Memory.getLong(vector, 24));
        Memory.putLong(entry, 48, Memory.getLong(vector, 32));
        Memory.putLong(entry, 56, Memory.getLong(vector, 40));
        return BLOCK_BYTES;
    }

    public int putData(int used, long address, int length, int key) {
        // Nothing wraps within the first block.
        Segments.putData(used < BLOCK_BYTES ? at(0) + used : at(used), address, length, key);
        return used + Segments.BYTES;
    }

    public int putInline(int used, MemorySegment source, long offset, int length) {
        long header = at(used);
        Memory.putInt(header, Integer.reverseBytes(length | TOP_BIT));
        long beforeWrap = ring + byteMask + 1 - Integer.BYTES - header;
        if (length <= beforeWrap) {
            Memory.copyIn(source, offset, header + Integer.BYTES, length);
        } else {
            putWrapped(source, offset, header + Integer.BYTES, beforeWrap, length);
        }
        return used + ((Integer.BYTES + length + Segments.BYTES - 1) & -Segments.BYTES);
    }

    private void putWrapped(MemorySegment source, long offset, long target, long beforeWrap, int length) {
        MemorySegment.copy(source, offset, Memory.ALL, target, beforeWrap);
        MemorySegment.copy(source, offset + beforeWrap, Memory.ALL, ring, length - beforeWrap);
    }

    /** Ends a request. The opcode, flags and word are those of an {@code ibv_send_wr}. */
    public void stage(int used, long id, int opcode, int flags, int word) {
        int start = stagedPosition;
        long cardsOpcode = (OPCODES >>> (opcode * Byte.SIZE)) & 0xFF;
        long second = ((flagTable >>> (flags * Byte.SIZE)) & 0xFF) << 24;
        if (Opcodes.Sets.contains(WITH_WORD, opcode)) {
            // Immediate data is in the card's order already, and a key is not.
            boolean invalidates = opcode == Opcodes.SEND_WITH_INV;
            cardsOpcode = invalidates ? SEND_WITH_INV : cardsOpcode;
            second |= (long) (invalidates ? Integer.reverseBytes(word) : word) << Integer.SIZE;
        }
        long block = ((long) start >>> BLOCK_SHIFT) & COUNTER_MASK;
        long first = Long.reverseBytes((block << 40) | (cardsOpcode << 32) | numberField | (used >>> 4));
        long entry = at(0);
        Memory.putLong(entry, 0, first);
        Memory.putLong(entry, Long.BYTES, second);
        control = first;
        int index = indexOf(start >>> BLOCK_SHIFT);
        posted[index + 1] = stagedRequests + 1L;
        posted[index] = id;
        stagedRequests++;
        stagedPosition = start + ((used + BLOCK_BYTES - 1) & -BLOCK_BYTES);
    }

    /** Gives the card the staged requests, of which there must be one. */
    public void commit() {
        requests = stagedRequests;
        position = stagedPosition;
        int counter = (position >>> BLOCK_SHIFT) & COUNTER_MASK;
        if (shared != null) {
            shared.ring(record, counter, control);
        } else {
            Barriers.ring(record, counter, register + half, control);
            half ^= halfBytes;
        }
    }

    /** Not from the array's length, which with many queue pairs is one more cache miss to wait for. */
    private int indexOf(int block) {
        return (2 * block) & (byteMask >>> (BLOCK_SHIFT - 1));
    }

    /** The id of the request that starts at a block. */
    long idOf(int block) {
        return posted[indexOf(block)];
    }

    /** Frees the request that starts at a block, and all before it. Their ids must have been read. */
    void retireThrough(int block) {
        int count = (int) posted[indexOf(block) + 1];
        // A post may reuse the entries as soon as it sees the count.
        VarHandle.releaseFence();
        retired = count;
    }

    /** Follows the queue pair's reset. Nobody may be posting or polling. */
    void reset() {
        requests = 0;
        position = 0;
        stagedRequests = 0;
        stagedPosition = 0;
        retired = 0;
    }
}
