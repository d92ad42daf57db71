package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_FLUSH_MR;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLUSH_RANGE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_FENCE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_INLINE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SIGNALED;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SOLICITED;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.os.Memory;
import org.jspecify.annotations.Nullable;

/** Writes what the rarer requests have beyond the fields that all share. It runs under the send queue's guard. */
final class SendFields {
    private static final int UNUSUAL = Opcodes.Sets.ATOMICS | Opcodes.Sets.EXTENDED_ONLY | (1 << Opcodes.LOCAL_INV);

    /** libefa would drop the higher bits, and send to another queue pair. */
    private static final int MAX_EFA_NUMBER = 0xFFFF;

    /** The opcodes whose requests need {@link #write}, as bits. */
    final int opcodes;

    private final DeviceNode node;
    private final QueuePairType type;
    private final SendRules rules;
    private final boolean signalAll;
    private final @Nullable RawFrames frames;

    SendFields(DeviceNode node, QueuePairSpec granted, SendRules rules) {
        this.node = node;
        type = granted.type();
        this.rules = rules;
        signalAll = granted.signalAll();
        frames = type == QueuePairType.RAW_PACKET ? new RawFrames(node, granted) : null;
        opcodes = type == QueuePairType.XRC_SEND || !type.hasPeer()
                ? -1
                : UNUSUAL | (rules.readsNeedRemoteWrite ? 1 << Opcodes.RDMA_READ : 0);
    }

    /** How many bytes at the end of each slot are this class's to use. */
    static int spareBytes(QueuePairSpec granted) {
        return granted.tsoHeaderBytes();
    }

    /** Returns the value of {@link Layouts#WR_FLUSH_KIND}. */
    static int flushKind(FlushPlacement placement, boolean wholeRegion) {
        return placement.code | ((wholeRegion ? IBV_FLUSH_MR() : IBV_FLUSH_RANGE()) << Byte.SIZE);
    }

    /** Completes a slot whose common fields are written. {@code spare} is the address of its spare bytes. */
    void write(SendRequest request, int opcode, long length, long slot, long spare, ProtectionDomainNode user) {
        if (frames != null) {
            frames.write(request, opcode, length, slot, spare);
            return;
        }
        if (type == QueuePairType.SRD) {
            writeSrd(request, opcode, length, slot, user);
            return;
        }
        if (opcode == Opcodes.LOCAL_INV) {
            MemoryWindowNode window = requireNonNull(request.window).node;
            window.requireOpen();
            if (window.domain != user) {
                throw user.foreign(window);
            }
            Memory.putInt(slot, Layouts.WR_IMMEDIATE, window.key());
            Memory.putInt(slot, Layouts.WR_SGE_COUNT, 0);
            return;
        }
        if (type == QueuePairType.XRC_SEND) {
            if (request.names != SendRequest.NAMES_SRQ) {
                throw new IllegalArgumentException(
                        "a request on " + node + " needs the peer's SRQ number; call toSrq(number)");
            }
            Memory.putInt(slot, Layouts.WR_REMOTE_SRQ, request.destinationNumber);
        }
        if (Opcodes.Sets.contains(Opcodes.Sets.ATOMICS, opcode)) {
            if (length != Long.BYTES) {
                throw new IllegalArgumentException(SendRequest.nameOf(opcode) + " has " + length
                        + " local bytes, but needs exactly 8; call into(region, offset, 8)");
            }
            Memory.putLong(slot, Layouts.WR_COMPARE_OR_ADD, request.compareOrAdd);
            Memory.putInt(slot, Layouts.WR_ATOMIC_KEY, request.remoteKey);
        }
        if (opcode == Opcodes.FLUSH) {
            if (length != 0) {
                throw new IllegalArgumentException(
                        "flush has " + length + " local bytes, but takes none; leave out from() and inline()");
            }
            Memory.putLong(slot, Layouts.WR_FLUSH_LENGTH, request.compareOrAdd);
            Memory.putInt(slot, Layouts.WR_FLUSH_KIND, (int) request.swap);
        }
        Memory.putLong(slot, Layouts.WR_SWAP, request.swap);
    }

    private void writeSrd(SendRequest request, int opcode, long length, long slot, ProtectionDomainNode user) {
        AddressHandle destination = request.destination;
        if (destination == null) {
            throw new IllegalArgumentException(
                    "a request on " + node + " needs a destination; call to(addressHandle, endpoint)");
        }
        if (length > rules.srdLimit(opcode)) {
            throw rules.tooLong(request, length);
        }
        boolean sends = Opcodes.Sets.contains(Opcodes.Sets.DATAGRAM, opcode);
        requireSrdOptions(Memory.getInt(slot, Layouts.WR_FLAGS), sends);
        if (!sends && length == 0) {
            // EFA checks the local key even then, and a request without a buffer has none.
            throw new IllegalArgumentException(
                    SendRequest.nameOf(opcode)
                            + " has 0 bytes, but over SRD needs at least 1; give it a buffer, or signal the peer with sendWithImmediate");
        }
        if (request.destinationNumber > MAX_EFA_NUMBER && node.context.provider == Provider.EFA) {
            throw new IllegalArgumentException("queuePairNumber is " + request.destinationNumber
                    + ", but on EFA is at most " + MAX_EFA_NUMBER + "; take it from the peer's endpoint()");
        }
        int sges = Memory.getInt(slot, Layouts.WR_SGE_COUNT);
        int limit = node.context.limits.maxReadSges();
        if (!sends && limit > 0 && sges > limit) {
            throw new IllegalArgumentException(SendRequest.nameOf(opcode) + " has " + sges + " SGEs, but over SRD "
                    + node.context.device.name() + " takes at most " + limit + "; post one for each buffer");
        }
        long handle = destination.node.addressFor(user);
        writeDestination(request, handle, slot + Layouts.WR_SRD_DESTINATION);
        if (sends) {
            writeDestination(request, handle, slot + Layouts.WR_AH);
        }
    }

    private static void writeDestination(SendRequest request, long handle, long fields) {
        Memory.putLong(fields, handle);
        Memory.putInts(fields, Long.BYTES, request.destinationNumber, request.destinationQkey);
    }

    /** libefa answers each of these with a bare EINVAL. */
    private void requireSrdOptions(int flags, boolean sends) {
        String refused = null;
        if ((flags & IBV_SEND_SIGNALED()) == 0 && !signalAll) {
            refused = "takes only signalled requests; leave out signaled(false)";
        } else if ((flags & IBV_SEND_FENCE()) != 0) {
            refused = "keeps no order, and has no fence; wait for the earlier requests to complete";
        } else if ((flags & IBV_SEND_SOLICITED()) != 0) {
            refused = "has no solicited events; leave out solicited(true)";
        } else if ((flags & IBV_SEND_INLINE()) != 0 && !sends) {
            refused = "takes inline bytes only in a send; use from()";
        }
        if (refused != null) {
            throw new IllegalArgumentException(node + " " + refused);
        }
    }
}
