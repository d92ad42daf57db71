package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_INLINE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SIGNALED;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_send_wr;
import io.github.verbs4j.internal.binding.ExtendedPost;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.ContextOps;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The send queue of a queue pair. */
sealed class SendQueue extends WorkQueue permits DirectSendQueue {
    private static final long REQUEST_BYTES = ibv_send_wr.sizeof();

    final @Nullable ProtectionDomainNode domain;
    private final QueuePairType type;
    final int inlineBytes;
    private final @Nullable ExtendedPost extended;
    private final SendRules rules;
    private final SendFields fields;
    private final long inlineOffset;
    private final long spareOffset;

    /** The opcodes that are rejected because the completion queue prefers the direct path, as bits. */
    private final int unsupportedOpcodeMask;

    /** The opcodes that need more than the common fields. */
    private final int extraFieldsOpcodeMask;

    // Changed under the guard. Each mask has a bit for each opcode and each kind of destination that it excludes.
    int rejectedMask = -1;
    private int singleSgeExcludedMask = -1;
    private int inlineExcludedMask = -1;
    private long maxMessageBytes;

    SendQueue(
            DeviceNode node,
            @Nullable ProtectionDomainNode domain,
            QueuePairSpec granted,
            @Nullable ExtendedPost extended) {
        super(
                node,
                Call.IBV_POST_SEND,
                granted.sendDepth(),
                granted.sendSges(),
                REQUEST_BYTES,
                Math.ceilDiv(granted.inlineBytes(), 16) * 16L + SendFields.spareBytes(granted),
                granted.allowsCriticalPosts());
        this.domain = domain;
        this.extended = node.context.provider.hasSoundBuilders() ? extended : null;
        type = granted.type();
        inlineBytes = granted.inlineBytes();
        rules = new SendRules(node, granted, extended);
        unsupportedOpcodeMask = granted.sendCompletionQueue()
                        .filter(queue -> queue.node.prefersDirect)
                        .isPresent()
                ? ~(DirectPath.OPCODES | SendRequest.NAMES_AH)
                : 0;
        fields = new SendFields(node, granted, rules);
        inlineOffset = REQUEST_BYTES + Math.max(1, maxSges) * Layouts.SGE_BYTES;
        spareOffset = slotBytes - Math.ceilDiv(SendFields.spareBytes(granted), 16) * 16L;
        extraFieldsOpcodeMask = type == QueuePairType.UD ? -1 : fields.opcodes;
    }

    static SendQueue of(
            DeviceNode node,
            @Nullable ProtectionDomainNode domain,
            QueuePairSpec granted,
            @Nullable ExtendedPost extended) {
        return granted.sendCompletionQueue().filter(CompletionQueue::isDirect).isPresent()
                ? new DirectSendQueue(node, domain, granted, extended)
                : new SendQueue(node, domain, granted, extended);
    }

    /** Under the guard: lets sends through from now on. */
    void open(long messageLimit, boolean mayFetch) {
        maxMessageBytes = messageLimit;
        // Binds go through WindowBinder alone, which holds the window and the region open.
        rejectedMask = ~rules.open(mayFetch) | unsupportedOpcodeMask | (1 << Opcodes.BIND_MW);
        singleSgeExcludedMask = maxSges == 0 ? -1 : rejectedMask | extraFieldsOpcodeMask;
        inlineExcludedMask =
                rejectedMask | Opcodes.Sets.FETCHES | (type == QueuePairType.UD ? 0 : extraFieldsOpcodeMask);
    }

    /** Under the guard. */
    void shut() {
        rules.shut();
        rejectedMask = -1;
        singleSgeExcludedMask = -1;
        inlineExcludedMask = -1;
    }

    int post(SendRequest request) {
        if (request.opcode == Opcodes.BIND_MW || !tryEnterBiased()) {
            return request.opcode == Opcodes.BIND_MW ? postBind(request) : postSlowPath(request);
        }
        try {
            int accepted = postInside(request);
            exit(this);
            return accepted;
        } catch (Throwable e) {
            inside = false;
            throw e;
        }
    }

    private int postBind(SendRequest request) {
        rejectIfUnsupported(Opcodes.BIND_MW);
        return new WindowBinder(this, rules, domain).post(request);
    }

    @Override
    int postInside(WorkRequest send) {
        SendRequest request = (SendRequest) send;
        if (!writeSingleSge(request, firstSlot) && !writeInline(request, firstSlot)) {
            write(request, firstSlot);
        }
        return submitAny(chain(1));
    }

    @Override
    int postInside(WorkRequest[] sends, int offset, int count) {
        SendRequest[] requests = (SendRequest[]) sends;
        int usable = chain(count);
        int end = offset + usable;
        for (int i = writeWhileSingleSge(requests, offset, end); i < end; i++) {
            long slot = firstSlot + (i - offset) * slotBytes;
            SendRequest request = requests[i];
            if (!writeInline(request, slot) && !writeSingleSge(request, slot)) {
                write(request, slot);
            }
        }
        return usable == 0 ? 0 : submitAny(usable);
    }

    /** Returns the index that it stopped at. A loop with no calls in it keeps its values in registers. */
    private int writeWhileSingleSge(SendRequest[] requests, int from, int end) {
        int i = from;
        long step = slotBytes;
        for (long slot = firstSlot; i < end && writeSingleSge(requests[i], slot); slot += step) {
            i++;
        }
        return i;
    }

    /**
     * The checks of every send request, on every path. A caller passes the {@code opcode} and {@code length} that it
     * will use for any copy, since another thread could modify the request.
     */
    final boolean isValid(SendRequest request, int opcode, long length, int excludedMask) {
        int bit = 1 << opcode;
        return ((bit | request.names) & excludedMask) == 0
                && length <= request.remoteBytesRemaining
                && length <= maxMessageBytes
                && (request.into == ((bit & Opcodes.Sets.FETCHES) != 0) || request.count <= 0);
    }

    /** Returns the source of a request that has from 1 to {@link #inlineBytes} inline bytes, and otherwise null. */
    final @Nullable MemorySegment findInlineSource(SendRequest request, long length) {
        return request.count == WorkRequest.INLINE && length > 0 && length <= inlineBytes ? request.inline : null;
    }

    /** Writes a valid send, write or read of one buffer on a connected queue pair. Returns false for anything else. */
    private boolean writeSingleSge(SendRequest request, long slot) {
        int opcode = request.opcode;
        if (!isValid(request, opcode, request.length, singleSgeExcludedMask)
                || !request.writeOnlySge(slot, REQUEST_BYTES, domain, request.into)) {
            return false;
        }
        writeHeader(request, slot, opcode, 1, request.flags);
        return true;
    }

    /** Writes a valid inline send or write on a connected or UD queue pair. Returns false for anything else. */
    private boolean writeInline(SendRequest request, long slot) {
        int opcode = request.opcode;
        long length = request.length;
        MemorySegment source = findInlineSource(request, length);
        if (source == null || !isValid(request, opcode, length, inlineExcludedMask)) {
            return false;
        }
        writeHeader(request, slot, opcode, 1, request.flags | IBV_SEND_INLINE());
        if (type == QueuePairType.UD) {
            writeDestination(request, slot, requireNonNull(domain));
        }
        // The copy is called from here, since one level deeper the compiler stops inlining it.
        Memory.copyIn(source, request.inlineOffset, pointAtCopy(slot, length), length);
        return true;
    }

    private static void writeHeader(SendRequest request, long slot, int opcode, int sges, int flags) {
        Memory.putLong(slot, Layouts.WR_ID, request.id);
        Memory.putInts(slot, Layouts.WR_SGE_COUNT, sges, opcode);
        Memory.putInt(slot, Layouts.WR_FLAGS, flags);
        Memory.putInt(slot, Layouts.WR_IMMEDIATE, request.word);
        Memory.putLong(slot, Layouts.WR_REMOTE_ADDRESS, request.remoteAddress);
        Memory.putInt(slot, Layouts.WR_REMOTE_KEY, request.remoteKey);
    }

    /** Writes any request but a bind, or throws. */
    final void write(SendRequest request, long slot) {
        int opcode = request.opcode;
        int bit = 1 << opcode;
        long length = request.length;
        if (!isValid(request, opcode, length, rejectedMask)) {
            rejectIfUnsupported(opcode);
            throw rules.explainInvalid(request, rejectedMask, maxMessageBytes);
        }
        ProtectionDomainNode user = requireNonNull(domain);
        boolean fetches = (bit & Opcodes.Sets.FETCHES) != 0;
        MemorySegment inline = request.count == WorkRequest.INLINE ? request.inline : null;
        int sges = inline == null
                ? request.writeSges(slot + REQUEST_BYTES, this, user, fetches)
                : copyInline(request, inline, length, fetches, slot);
        if (opcode == Opcodes.RDMA_READ) {
            sges = completeRead(request, sges, slot);
        }
        int flags = inline == null || sges == 0 ? request.flags : request.flags | IBV_SEND_INLINE();
        writeHeader(request, slot, opcode, sges, flags);
        if (type == QueuePairType.UD) {
            writeDestination(request, slot, user);
        } else if ((bit & extraFieldsOpcodeMask) != 0) {
            fields.write(request, opcode, length, slot, slot + spareOffset, user);
        }
    }

    private int completeRead(SendRequest request, int sges, long slot) {
        rules.requireReadable(request);
        if (sges > 0 || node.context.provider.takesReceivesWithoutSge()) {
            return sges;
        }
        // siw would read into the buffer that an earlier request left in its ring.
        Memory.putInts(slot + REQUEST_BYTES, Layouts.SGE_LENGTH, 0, 0);
        return 1;
    }

    private void rejectIfUnsupported(int opcode) {
        if (Opcodes.Sets.contains(unsupportedOpcodeMask, opcode)) {
            node.requireOpen();
            throw DirectPath.leftOut(Call.IBV_POST_SEND, SendRequest.nameOf(opcode) + "()");
        }
    }

    private int copyInline(SendRequest request, MemorySegment source, long length, boolean fetches, long slot) {
        if (fetches || length > inlineBytes) {
            throw rules.notInline(request, length);
        }
        Memory.copyIn(source, request.inlineOffset, pointAtCopy(slot, length), length);
        return length == 0 ? 0 : 1;
    }

    /** The provider reads inline bytes with the processor, so it is given a copy that cannot be freed under it. */
    private long pointAtCopy(long slot, long length) {
        long copy = slot + inlineOffset;
        Memory.putLong(slot, REQUEST_BYTES + Layouts.SGE_ADDRESS, copy);
        Memory.putInt(slot, REQUEST_BYTES + Layouts.SGE_LENGTH, (int) length);
        return copy;
    }

    private void writeDestination(SendRequest request, long slot, ProtectionDomainNode user) {
        AddressHandle destination = request.destination;
        if (destination == null) {
            throw new IllegalArgumentException(
                    "a send on " + node + " needs a destination; call to(addressHandle, queuePairNumber, qkey)");
        }
        Memory.putLong(slot, Layouts.WR_AH, addressOf(destination.node, user));
        Memory.putInts(slot, Layouts.WR_REMOTE_QP, request.destinationNumber, request.destinationQkey);
    }

    /** What a slot holds of an address handle. */
    long addressOf(AddressHandleNode handle, ProtectionDomainNode user) {
        return handle.addressFor(user);
    }

    private int submitAny(int count) {
        return extended == null ? submit(count) : submitExtended(extended, count);
    }

    private int submit(int count) {
        return accepted(ContextOps.postSend(function, queue, firstSlot, badWrAddress), count);
    }

    private int submitExtended(ExtendedPost post, int count) {
        if (post.prefersClassic(firstSlot)) {
            post.abortUnfinished();
            return submit(count);
        }
        int errno = Math.abs(post.post(firstSlot));
        if (errno == 0) {
            return count;
        }
        if (errno == Errno.ENOMEM.code() || errno == Errno.ENOSPC.code()) {
            return 0;
        }
        throw VerbsErrors.failure(Call.IBV_WR_COMPLETE, errno);
    }

    @Override
    String whyInvalid(long slot) {
        int flags = Memory.getInt(slot, Layouts.WR_FLAGS);
        return node.context.provider == Provider.EFA && (flags & IBV_SEND_SIGNALED()) == 0
                ? node.context.device.name() + " takes only signalled sends; leave out signaled(false)"
                : "the driver refused " + SendRequest.nameOf(Memory.getInt(slot, Layouts.WR_OPCODE))
                        + ", which this device may lack, or the queue pair's state; docs/devices.md says what each device has";
    }

    /** Under the guard: posts a request that the caller has written into the first slot. */
    boolean submitFirstSlot() {
        return submitAny(chain(1)) != 0;
    }
}
