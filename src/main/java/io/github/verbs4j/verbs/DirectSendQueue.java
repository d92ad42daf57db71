package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_INLINE;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.ExtendedPost;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.mlx5.SendRing;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A send queue on the direct path. A request of one buffer, or of inline bytes, goes straight into the card's ring. Any
 * other, and any that is in doubt, is first checked and written into a slot, as on the classic path.
 */
final class DirectSendQueue extends SendQueue {
    private static final int REMOTE = Opcodes.Sets.WRITES | (1 << Opcodes.RDMA_READ);
    private static final int THROUGH_A_SLOT = Opcodes.Sets.ATOMICS | (1 << Opcodes.SEND_WITH_INV);

    private final boolean datagrams;
    private @Nullable SendRing ring;

    DirectSendQueue(
            DeviceNode node,
            @Nullable ProtectionDomainNode domain,
            QueuePairSpec granted,
            @Nullable ExtendedPost extended) {
        super(node, domain, granted, extended);
        datagrams = granted.type() == QueuePairType.UD;
    }

    /** It comes before the first post. */
    void useRing(SendRing direct) {
        exclusively(() -> ring = direct);
    }

    @Override
    int postInside(WorkRequest send) {
        SendRequest request = (SendRequest) send;
        SendRing sends = requireNonNull(ring);
        if (sends.begin() == 0) {
            write(request, firstSlot);
            return 0;
        }
        // Here and not in a method of its own: one level deeper, the compiler stops inlining the copy of inline bytes.
        if (!writeWqe(sends, request)) {
            stageThroughSlot(sends, request);
        }
        sends.commit();
        return 1;
    }

    @Override
    int postInside(WorkRequest[] list, int offset, int count) {
        SendRequest[] requests = (SendRequest[]) list;
        SendRing sends = requireNonNull(ring);
        int accepted = Math.min(count, sends.begin());
        for (int i = 0; i < accepted; i++) {
            SendRequest request = requests[offset + i];
            if (!writeWqe(sends, request)) {
                stageThroughSlot(sends, request);
            }
        }
        // A list with a mistake is refused whole, also when the queue has no room for that request.
        for (int i = accepted; i < Math.min(count, depth); i++) {
            write(requests[offset + i], firstSlot);
        }
        if (accepted > 0) {
            sends.commit();
        }
        return accepted;
    }

    /** Each field is read once, so a thread that changes the request meanwhile cannot make it outgrow its room. */
    private boolean writeWqe(SendRing sends, SendRequest request) {
        int opcode = request.opcode;
        long length = request.length;
        if (!isValid(request, opcode, length, rejectedMask | THROUGH_A_SLOT)) {
            return false;
        }
        int used = SendRing.CONTROL_BYTES;
        if (datagrams) {
            AddressHandle destination = request.destination;
            if (destination == null) {
                return false;
            }
            used = sends.putVector(
                    destination.node.vectorFor(requireNonNull(domain)),
                    request.destinationNumber,
                    request.destinationQkey);
        } else if (Opcodes.Sets.contains(REMOTE, opcode)) {
            used = sends.putRemote(request.remoteAddress, request.remoteKey);
        }
        boolean reads = opcode == Opcodes.RDMA_READ;
        LocalBuffer only = request.onlyBuffer(domain, reads);
        if (only != null) {
            used = sends.putData(used, only.iova + request.offset(), (int) length, only.key);
        } else {
            MemorySegment inline = findInlineSource(request, length);
            if (inline == null || reads) {
                return false;
            }
            used = sends.putInline(used, inline, request.inlineOffset, (int) length);
        }
        sends.stage(used, request.id, opcode, request.flags, request.word);
        return true;
    }

    private void stageThroughSlot(SendRing sends, SendRequest request) {
        long slot = firstSlot;
        write(request, slot);
        int opcode = Memory.getInt(slot, Layouts.WR_OPCODE);
        int flags = Memory.getInt(slot, Layouts.WR_FLAGS);
        int used = putTarget(sends, slot, opcode);
        long sges = Memory.getLong(slot, Layouts.WR_SGES);
        for (int i = 0; i < Memory.getInt(slot, Layouts.WR_SGE_COUNT); i++) {
            long sge = sges + i * Layouts.SGE_BYTES;
            long address = Memory.getLong(sge, Layouts.SGE_ADDRESS);
            int length = Memory.getInt(sge, Layouts.SGE_LENGTH);
            used = (flags & IBV_SEND_INLINE()) != 0
                    ? sends.putInline(used, Memory.ALL, address, length)
                    : sends.putData(used, address, length, Memory.getInt(sge, Layouts.SGE_KEY));
        }
        sends.stage(
                used, Memory.getLong(slot, Layouts.WR_ID), opcode, flags, Memory.getInt(slot, Layouts.WR_IMMEDIATE));
    }

    private int putTarget(SendRing sends, long slot, int opcode) {
        if (datagrams) {
            return sends.putVector(
                    Memory.getLong(slot, Layouts.WR_AH),
                    Memory.getInt(slot, Layouts.WR_REMOTE_QP),
                    Memory.getInt(slot, Layouts.WR_REMOTE_QKEY));
        }
        long address = Memory.getLong(slot, Layouts.WR_REMOTE_ADDRESS);
        if (Opcodes.Sets.contains(Opcodes.Sets.ATOMICS, opcode)) {
            int used = sends.putRemote(address, Memory.getInt(slot, Layouts.WR_ATOMIC_KEY));
            long first = Memory.getLong(slot, Layouts.WR_COMPARE_OR_ADD);
            return opcode == Opcodes.ATOMIC_FETCH_AND_ADD
                    ? sends.putAddend(used, first)
                    : sends.putSwap(used, first, Memory.getLong(slot, Layouts.WR_SWAP));
        }
        return Opcodes.Sets.contains(REMOTE, opcode)
                ? sends.putRemote(address, Memory.getInt(slot, Layouts.WR_REMOTE_KEY))
                : SendRing.CONTROL_BYTES;
    }

    @Override
    long addressOf(AddressHandleNode handle, ProtectionDomainNode user) {
        return handle.vectorFor(user);
    }
}
