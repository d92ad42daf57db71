package io.github.verbs4j.verbs;

/**
 * The outcome of one work request ({@code struct ibv_wc}), for code that takes both a {@link Completion} and a
 * {@link CompletionView}. A view is valid only on its handler's thread until the handler returns, so keep a
 * {@link #copy()}, and never the argument itself.
 *
 * <p>A failed completion defines only its id, status, vendor error and queue pair number. Its other getters throw
 * {@link IllegalStateException}, so put what you need to know about a request into its id.
 */
public sealed interface WorkCompletion permits CompletionFields {
    /** Returns the id of the request. */
    long id();

    /** Returns whether the request succeeded. */
    boolean isSuccess();

    /** Returns how the request ended. */
    CompletionStatus status();

    /** Returns the vendor's own code for a failure. */
    int vendorError();

    /** Returns the number of the local queue pair. For a received raw frame, mlx5 gives the flow tag instead. */
    int queuePairNumber();

    /** Returns what completed. Defined on success only. */
    Operation operation();

    /**
     * Returns the bytes received or read, with a UD datagram's 40-byte header. Defined on success only, and meaningless
     * for sends and writes. It is 0 for a read over SRD, as EFA does not report that.
     */
    long length();

    /**
     * Returns the payload size of a received UD datagram: its length less the 40-byte header. <b>It is for UD alone.</b>
     * An SRD message or a raw frame has no such header, so use {@link #length()}. Where UD shares a completion queue with
     * other types, that mistake is not always caught, and loses 40 bytes.
     *
     * @throws IllegalStateException if this is not a receive, its completion queue has never taken those of a UD queue
     *     pair, or it belongs to an open SRD queue pair
     */
    int datagramLength();

    /** Returns whether this is a successful receive that carries immediate data. */
    boolean hasImmediate();

    /**
     * Returns the immediate data, as a C peer passed it to {@code htonl}.
     *
     * @throws IllegalStateException unless {@link #hasImmediate()}
     */
    int immediate();

    /** Returns whether this is a successful receive whose sender invalidated a local window. */
    boolean hasInvalidatedKey();

    /**
     * Returns the key that the sender invalidated.
     *
     * @throws IllegalStateException unless {@link #hasInvalidatedKey()}
     */
    int invalidatedKey();

    /** Returns whether the first 40 bytes of a received datagram hold a global route header. */
    boolean hasRouteHeader();

    /** Returns the number of the queue pair that sent a datagram. Defined on success only. */
    int sourceQueuePairNumber();

    /** Returns the LID that sent a datagram. Defined on success only. */
    int sourceLid();

    /** Returns the service level of a received datagram. Defined on success only. */
    int serviceLevel();

    /** Returns the low bits of the LID that a datagram was sent to. Defined on success only. */
    int destinationPathBits();

    /** Returns the time of completion in ticks of {@link Context#readClock()}, if the queue asked for timestamps. */
    long timestamp();

    /** Returns the time of completion in nanoseconds since the epoch, if the queue asked for wall-clock times. */
    long wallClockNanos();

    /**
     * Returns whether this is a raw frame whose IP and TCP or UDP checksums the device has found correct. False also
     * means that it did not check them, as mlx5 does not report on IPv6 or on a {@link ReceiveWorkQueue}.
     */
    boolean hasValidChecksums();

    /** Returns the tag of the rule that steered a received frame, if the queue asked for flow tags. */
    int flowTag();

    /**
     * Returns the 16 bits of the VLAN tag that was stripped from a received frame, if the queue asked for VLAN tags. The
     * low 12 are the VLAN's id.
     */
    int vlanTag();

    /**
     * Returns this completion if it succeeded.
     *
     * @throws FailedCompletionException if it did not
     */
    WorkCompletion orThrow();

    /** Returns an immutable completion with the same values, which any thread may keep. */
    Completion copy();
}
