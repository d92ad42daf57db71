package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_FENCE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_IP_CSUM;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SIGNALED;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SOLICITED;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One operation for a send queue ({@code struct ibv_send_wr}). A new one is a signalled, empty send with id 0. Choose
 * an operation, give it its local bytes, and post it:
 *
 * {@snippet :
 * qp.post(new SendRequest().send().from(region, 0, 64).id(1));
 * qp.post(new SendRequest().write(remote, 4096).from(region));
 * qp.post(new SendRequest().read(remote, 0).into(region));
 * }
 *
 * <p>A plain mutable object with nothing to close, and not thread-safe. Each method changes only what it names. A
 * post copies the request, so it can be changed and posted again at once. Its buffers belong to the device until its
 * completion, or a later one of the same queue, has been polled.
 */
public final class SendRequest extends WorkRequest {
    // Bits of names: the kind of destination, and the checksum offload. They lie above 1 << opcode, so one mask can
    // forbid both.
    static final int NAMES_AH = 1 << 30;
    static final int NAMES_SRQ = 1 << 29;
    static final int NAMES_CHECKSUMS = 1 << 28;

    int opcode = Opcodes.SEND;
    int flags = IBV_SEND_SIGNALED();
    int names;

    /** Immediate data in wire order, or the key to invalidate. */
    int word;

    long remoteAddress;
    int remoteKey;
    long remoteBytesRemaining = Long.MAX_VALUE;

    /** An atomic's first operand, a flush's length, or the size of a TCP segment. */
    long compareOrAdd;

    /** An atomic's second operand, or a flush's placement and level. */
    long swap;

    @Nullable
    MemorySegment tsoHeader;

    @Nullable
    MemorySegment inline;

    long inlineOffset;

    @Nullable
    AddressHandle destination;

    int destinationNumber;
    int destinationQkey;

    @Nullable
    MemoryWindow window;

    @Nullable
    Bind bind;

    record Bind(MemoryRegion region, long offset, long length, int access) {}

    /** Makes a signalled, empty send with id 0. */
    public SendRequest() {}

    /**
     * Restores the state of a new request: a signalled, empty send with id 0 and no destination. It lets go of every
     * region, segment, address handle and window that it named, and allocates nothing. Earlier posts are not affected.
     */
    public SendRequest reset() {
        resetIdAndSges();
        opcode = Opcodes.SEND;
        flags = IBV_SEND_SIGNALED();
        names = 0;
        word = 0;
        remoteAddress = 0;
        remoteKey = 0;
        remoteBytesRemaining = Long.MAX_VALUE;
        compareOrAdd = 0;
        swap = 0;
        tsoHeader = null;
        inline = null;
        inlineOffset = 0;
        destination = null;
        destinationNumber = 0;
        destinationQkey = 0;
        window = null;
        bind = null;
        return this;
    }

    /** Sets the id that the completion will have. */
    public SendRequest id(long id) {
        this.id = id;
        return this;
    }

    /** Makes this a send, which fills the peer's next receive. */
    public SendRequest send() {
        return local(Opcodes.SEND, 0);
    }

    /** Makes this a send that also delivers 32 bits in the peer's completion. */
    public SendRequest sendWithImmediate(int immediate) {
        return local(Opcodes.SEND_WITH_IMM, Integer.reverseBytes(immediate));
    }

    /** Makes this a send that also revokes the peer's type 2 window. */
    public SendRequest sendWithInvalidate(RemoteRegion window) {
        // Stored twice, because the siw provider reads wr.rdma.rkey instead of invalidate_rkey.
        remoteKey = window.key();
        return local(Opcodes.SEND_WITH_INV, window.key());
    }

    /** Makes this an RDMA write to an offset in the peer's region. The peer sees no completion. */
    public SendRequest write(RemoteRegion target, long offset) {
        return remote(Opcodes.RDMA_WRITE, target, offset, 0);
    }

    /** Makes this an RDMA write that also uses up a receive of the peer, to deliver 32 bits. */
    public SendRequest writeWithImmediate(RemoteRegion target, long offset, int immediate) {
        remote(Opcodes.RDMA_WRITE_WITH_IMM, target, offset, 0);
        word = Integer.reverseBytes(immediate);
        return this;
    }

    /** Makes this an RDMA read from an offset in the peer's region, of as many bytes as {@link #into} names. */
    public SendRequest read(RemoteRegion source, long offset) {
        return remote(Opcodes.RDMA_READ, source, offset, 0);
    }

    /** Makes this an atomic add to 8 aligned bytes of the peer's region. The old value arrives {@link #into} 8 local bytes. */
    public SendRequest fetchAndAdd(RemoteRegion target, long offset, long addend) {
        return atomic(Opcodes.ATOMIC_FETCH_AND_ADD, target, offset, addend, 0);
    }

    /** Makes this an atomic compare-and-swap on 8 aligned bytes of the peer's region. The old value arrives {@link #into} 8 local bytes. */
    public SendRequest compareAndSwap(RemoteRegion target, long offset, long expected, long replacement) {
        return atomic(Opcodes.ATOMIC_CMP_AND_SWP, target, offset, expected, replacement);
    }

    /**
     * Makes this a write of 8 aligned bytes that readers see whole or not at all ({@code ibv_wr_atomic_write}). It has
     * no local buffer, and needs a queue pair that is {@linkplain QueuePairSpec.Builder#extended extended} for it.
     */
    public SendRequest atomicWrite(RemoteRegion target, long offset, long value) {
        return atomic(Opcodes.ATOMIC_WRITE, target, offset, 0, value).empty();
    }

    /**
     * Makes this a flush of part of the peer's region ({@code ibv_wr_flush}), which completes once this queue pair's
     * earlier writes to it have reached a placement. The region needs the right to that placement, and the queue pair
     * must be {@linkplain QueuePairSpec.Builder#extended extended} for it.
     */
    public SendRequest flush(RemoteRegion target, long offset, long length, FlushPlacement placement) {
        Require.range("the length of a flush", length, 0, MAX_SGE_BYTES);
        return flush(target, offset, length, SendFields.flushKind(placement, false));
    }

    /** As {@link #flush(RemoteRegion, long, long, FlushPlacement)}, for all that the peer has registered under the region's key. */
    public SendRequest flush(RemoteRegion target, FlushPlacement placement) {
        return flush(target, 0, Math.min(target.length(), MAX_SGE_BYTES), SendFields.flushKind(placement, true));
    }

    private SendRequest flush(RemoteRegion target, long offset, long length, int kind) {
        remote(Opcodes.FLUSH, target, offset, length);
        compareOrAdd = length;
        swap = kind;
        return empty();
    }

    /**
     * Makes this a raw send that the device cuts into TCP segments of up to {@code segmentBytes}, each behind an adjusted
     * copy of the Ethernet, IP and TCP headers ({@code IBV_WR_TSO}). {@link #from} gives the payload alone. The post
     * copies the headers, from any segment, up to the queue pair's {@link QueuePairSpec#tsoHeaderBytes()}.
     */
    public SendRequest tso(MemorySegment headers, int segmentBytes) {
        requireNonNull(headers);
        compareOrAdd = Require.range("segmentBytes", segmentBytes, 1, 0xFFFF);
        tsoHeader = headers;
        return local(Opcodes.TSO, 0);
    }

    /**
     * Makes this a bind of a window to part of a region that has {@link Access#WINDOW_BIND}, under a new key
     * ({@code ibv_bind_mw} for type 1). A length of zero unbinds a type 1 window. A bind is posted alone, not in a list.
     */
    public SendRequest bind(MemoryWindow window, MemoryRegion region, long offset, long length, Access... access) {
        Require.within(offset, length, region.length(), region);
        int rights = Access.remoteMask(access);
        boolean writes = (rights & Access.REMOTE_WRITES) != 0;
        if (!region.node.has(Access.WINDOW_BIND) || (writes && !region.node.has(Access.LOCAL_WRITE))) {
            throw new IllegalArgumentException(region + " cannot take this window; register it with WINDOW_BIND"
                    + (writes ? " and LOCAL_WRITE" : ""));
        }
        this.window = requireNonNull(window);
        bind = new Bind(region, offset, length, rights);
        return local(Opcodes.BIND_MW, 0).empty();
    }

    /** Makes this a revocation of a local type 2 window's key, after which the window can be bound again. */
    public SendRequest invalidate(MemoryWindow window) {
        if (window.type() != WindowType.TYPE_2) {
            throw new IllegalArgumentException(
                    window + " cannot be invalidated; bind a type 1 window to zero bytes instead");
        }
        this.window = window;
        return local(Opcodes.LOCAL_INV, 0).empty();
    }

    private SendRequest local(int operation, int value) {
        opcode = operation;
        word = value;
        remoteBytesRemaining = Long.MAX_VALUE;
        return this;
    }

    private SendRequest remote(int operation, RemoteRegion region, long offset, long bytes) {
        Require.within(offset, bytes, region.length(), region);
        opcode = operation;
        remoteKey = region.key();
        remoteAddress = region.address() + offset;
        remoteBytesRemaining = region.length() - offset;
        return this;
    }

    private SendRequest atomic(int operation, RemoteRegion region, long offset, long first, long second) {
        if ((region.address() + offset) % Long.BYTES != 0) {
            throw new IllegalArgumentException("offset " + offset + " of " + region
                    + " is misaligned; an atomic operation needs an address divisible by 8");
        }
        remote(operation, region, offset, Long.BYTES);
        compareOrAdd = first;
        swap = second;
        return this;
    }

    /** Takes the bytes of a send or write from the whole of a region, in place of any earlier buffers. */
    public SendRequest from(MemoryRegion region) {
        return from(region, 0, region.length());
    }

    /**
     * Takes the bytes of a send or write from part of a region, in place of any earlier buffers.
     *
     * @throws IndexOutOfBoundsException if the range is not inside the region
     */
    public SendRequest from(MemoryRegion region, long offset, long length) {
        firstSge(region, offset, length, false);
        return this;
    }

    /** Puts the result of a read or an atomic into the whole of a region, in place of any earlier buffers. */
    public SendRequest into(MemoryRegion region) {
        return into(region, 0, region.length());
    }

    /**
     * Puts the result of a read or an atomic into part of a region, in place of any earlier buffers.
     *
     * @throws IndexOutOfBoundsException if the range is not inside the region
     */
    public SendRequest into(MemoryRegion region, long offset, long length) {
        firstSge(region, offset, length, true);
        return this;
    }

    /** Adds a buffer after the earlier ones. */
    public SendRequest and(MemoryRegion region, long offset, long length) {
        requireNotInline();
        addSge(region, offset, length);
        return this;
    }

    /** As {@link #from(MemoryRegion)}, for a pooled buffer. Release it only after the completion. */
    public SendRequest from(PooledBuffer buffer) {
        return from(buffer, 0, buffer.length());
    }

    /** As {@link #from(MemoryRegion, long, long)}, for a pooled buffer. Release it only after the completion. */
    public SendRequest from(PooledBuffer buffer, long offset, long length) {
        firstSge(buffer, offset, length, false);
        return this;
    }

    /** As {@link #into(MemoryRegion)}, for a pooled buffer. Release it only after the completion. */
    public SendRequest into(PooledBuffer buffer) {
        return into(buffer, 0, buffer.length());
    }

    /** As {@link #into(MemoryRegion, long, long)}, for a pooled buffer. Release it only after the completion. */
    public SendRequest into(PooledBuffer buffer, long offset, long length) {
        firstSge(buffer, offset, length, true);
        return this;
    }

    /** Adds part of a pooled buffer after the earlier buffers. */
    public SendRequest and(PooledBuffer buffer, long offset, long length) {
        requireNotInline();
        addSge(buffer, offset, length);
        return this;
    }

    private void requireNotInline() {
        if (count == INLINE) {
            throw new IllegalStateException("an inline request has one segment and no regions; begin with from()");
        }
    }

    /**
     * Takes the bytes of a send or write from any segment, on the heap or not, with no registration. The post copies
     * them, up to the queue pair's {@link QueuePairSpec#inlineBytes()}, so the segment is free as soon as it returns.
     */
    public SendRequest inline(MemorySegment bytes) {
        return inline(bytes, 0, bytes.byteSize());
    }

    /** As {@link #inline(MemorySegment)}, for part of a segment. */
    @SuppressWarnings({"ReferenceEquality", "MemorySegmentReferenceEquality"}) // Only to skip a needless store.
    public SendRequest inline(MemorySegment bytes, long offset, long length) {
        Require.within(offset, length, bytes.byteSize(), "the segment");
        count = INLINE;
        if (inline != bytes) {
            inline = bytes;
        }
        inlineOffset = offset;
        this.length = length;
        return this;
    }

    /** Removes the local bytes. */
    public SendRequest empty() {
        clearSges();
        inline = null;
        return this;
    }

    /**
     * Addresses the request to a peer's queue pair, by the number and Q_Key of its endpoint. The handle is one made from
     * {@link QueuePair#addressOf} that endpoint. Only UD and SRD queue pairs take such a request.
     */
    public SendRequest to(AddressHandle handle, Endpoint peer) {
        return to(handle, peer.queuePairNumber(), peer.qkey());
    }

    /** Addresses the request to a peer's queue pair. Only UD and SRD queue pairs take such a request. */
    public SendRequest to(AddressHandle handle, int queuePairNumber, int qkey) {
        requireNonNull(handle);
        destinationNumber = Require.range("queuePairNumber", queuePairNumber, 0, Require.MAX_24_BITS);
        if (handle != destination) {
            handle.node.exposed = true;
            destination = handle;
        }
        destinationQkey = qkey;
        names = (names & NAMES_CHECKSUMS) | NAMES_AH;
        return this;
    }

    /** Names the peer's shared receive queue by its number. Only an XRC send queue pair takes such a request. */
    public SendRequest toSrq(int srqNumber) {
        destinationNumber = Require.range("srqNumber", srqNumber, 0, Require.MAX_24_BITS);
        names = (names & NAMES_CHECKSUMS) | NAMES_SRQ;
        return this;
    }

    /**
     * Sets whether success gives a completion; failure always does. The default is true. Unsignalled requests keep
     * their places in the queue until a later completion is polled, so signal at least once for each queue depth.
     */
    public SendRequest signaled(boolean signaled) {
        return flag(IBV_SEND_SIGNALED(), signaled);
    }

    /** Sets whether this request waits for the reads and atomics before it. The default is false. */
    public SendRequest fence(boolean fence) {
        return flag(IBV_SEND_FENCE(), fence);
    }

    /** Sets whether the message wakes a peer that has called {@link CompletionQueue#armSolicited()}. The default is false. */
    public SendRequest solicited(boolean solicited) {
        return flag(IBV_SEND_SOLICITED(), solicited);
    }

    /** Sets whether the device fills in a raw frame's IP and TCP or UDP checksums. The default is false. */
    public SendRequest offloadChecksums(boolean offload) {
        names = offload ? names | NAMES_CHECKSUMS : names & ~NAMES_CHECKSUMS;
        return flag(IBV_SEND_IP_CSUM(), offload);
    }

    private SendRequest flag(int bit, boolean set) {
        flags = set ? flags | bit : flags & ~bit;
        return this;
    }

    /** The name of the public method that sets an opcode, for messages. */
    static String nameOf(int opcode) {
        return switch (opcode) {
            case Opcodes.RDMA_WRITE -> "write";
            case Opcodes.RDMA_WRITE_WITH_IMM -> "writeWithImmediate";
            case Opcodes.SEND_WITH_IMM -> "sendWithImmediate";
            case Opcodes.SEND_WITH_INV -> "sendWithInvalidate";
            case Opcodes.RDMA_READ -> "read";
            case Opcodes.ATOMIC_CMP_AND_SWP -> "compareAndSwap";
            case Opcodes.ATOMIC_FETCH_AND_ADD -> "fetchAndAdd";
            case Opcodes.ATOMIC_WRITE -> "atomicWrite";
            case Opcodes.FLUSH -> "flush";
            case Opcodes.TSO -> "tso";
            case Opcodes.LOCAL_INV -> "invalidate";
            case Opcodes.BIND_MW -> "bind";
            default -> "send";
        };
    }

    @Override
    public String toString() {
        return "SendRequest[id " + id + ", " + nameOf(opcode) + ", " + describeSges()
                + (count == INLINE ? " inline" : "")
                + (remoteBytesRemaining == Long.MAX_VALUE ? "" : ", at 0x" + Long.toHexString(remoteAddress))
                + ((flags & IBV_SEND_SIGNALED()) == 0 ? ", unsignaled]" : "]");
    }
}
