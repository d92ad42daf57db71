package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * A received UD datagram, split into the 40 bytes that every UD receive begins with and the payload. Both are slices
 * of the receive buffer, so they change when it is posted again.
 *
 * <p><b>It is for UD alone.</b> An SRD message or a raw frame starts at the first byte of its receive, and has
 * {@link Completion#length()} bytes.
 */
public final class Datagram {
    /** The room that a UD receive needs in front of its payload. */
    public static final int HEADER_BYTES = 40;

    private final Completion completion;
    private final MemorySegment bytes;

    private Datagram(Completion completion, MemorySegment bytes) {
        this.completion = completion;
        this.bytes = bytes;
    }

    /**
     * Joins a UD receive's completion to the memory that the receive named.
     *
     * @throws FailedCompletionException if the receive failed
     * @throws IllegalStateException if {@link Completion#datagramLength()} finds that it is not a UD receive
     */
    public static Datagram of(Completion completion, MemorySegment buffer) {
        long length = completion.orThrow().datagramLength() + (long) HEADER_BYTES;
        Require.within(0, length, buffer.byteSize(), "the buffer");
        return new Datagram(completion, buffer.asSlice(0, length));
    }

    /** Returns the completion, which has the sender's queue pair number and any immediate data. */
    public Completion completion() {
        return completion;
    }

    /** Returns the global route header, if one came. RoCE v2 over IPv4 puts its IP header in the last 20 bytes. */
    public Optional<MemorySegment> header() {
        return completion.hasRouteHeader() ? Optional.of(bytes.asSlice(0, HEADER_BYTES)) : Optional.empty();
    }

    /** Returns the bytes that were sent. */
    public MemorySegment payload() {
        return bytes.asSlice(HEADER_BYTES);
    }

    @Override
    public String toString() {
        return "Datagram[" + completion.datagramLength() + " bytes from QP " + completion.sourceQueuePairNumber() + "]";
    }
}
