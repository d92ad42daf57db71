package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_COMP_SWAP;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_CVLAN;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_FLOW_TAG;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_SLID;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_FETCH_ADD;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_GRH;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_IP_CSUM_OK;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RDMA_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WITH_IMM;

import io.github.verbs4j.internal.binding.Layouts;

/** Decodes an {@code ibv_wc}. A subclass supplies its bytes, from the heap or from a poll's native buffer. */
abstract sealed class CompletionFields implements WorkCompletion permits Completion, CompletionView {
    private static final CompletionStatus[] STATUSES =
            Codes.table(CompletionStatus.values(), status -> status.code, CompletionStatus.UNKNOWN);
    private static final Operation[] OPERATIONS =
            Codes.table(Operation.values(), operation -> operation.code, Operation.UNKNOWN);

    final CompletionFormat format;

    // Cached, since nearly every handler reads them, and the JIT will not inline a segment access that deep in a poll.
    long id;
    int statusCode;

    CompletionFields(CompletionFormat format) {
        this.format = format;
    }

    abstract int intAt(long offset);

    abstract long longAt(long offset);

    @Override
    public long id() {
        return id;
    }

    @Override
    public boolean isSuccess() {
        return statusCode == IBV_WC_SUCCESS();
    }

    @Override
    public CompletionStatus status() {
        return STATUSES[Codes.index(statusCode)];
    }

    @Override
    public int vendorError() {
        return isSuccess() ? 0 : intAt(Layouts.WC_VENDOR_ERROR);
    }

    @Override
    public int queuePairNumber() {
        return intAt(Layouts.WC_QP);
    }

    @Override
    public Operation operation() {
        return OPERATIONS[Codes.index(defined(Layouts.WC_OPCODE))];
    }

    @Override
    public long length() {
        int opcode = defined(Layouts.WC_OPCODE);
        boolean written = (opcode & IBV_WC_RECV()) != 0
                || opcode == IBV_WC_RDMA_READ()
                || opcode == IBV_WC_FETCH_ADD()
                || opcode == IBV_WC_COMP_SWAP()
                || format.sendsHaveLength();
        return written ? Integer.toUnsignedLong(intAt(Layouts.WC_LENGTH)) : 0;
    }

    @Override
    public int datagramLength() {
        long length = length();
        if (operation() == Operation.RECEIVE && !format.receivers().mayBeUd(queuePairNumber())) {
            throw absent("datagram header, which only UD has; its bytes start the buffer, and length() counts them");
        }
        if (operation() != Operation.RECEIVE || length < Datagram.HEADER_BYTES) {
            throw absent("datagram");
        }
        return (int) (length - Datagram.HEADER_BYTES);
    }

    @Override
    public boolean hasImmediate() {
        return receivedWith(IBV_WC_WITH_IMM());
    }

    @Override
    public int immediate() {
        if (!hasImmediate()) {
            throw absent("immediate data");
        }
        return Integer.reverseBytes(intAt(Layouts.WC_IMMEDIATE));
    }

    @Override
    public boolean hasInvalidatedKey() {
        return receivedWith(format.invalidatedFlag());
    }

    @Override
    public int invalidatedKey() {
        if (!hasInvalidatedKey()) {
            throw absent("invalidated key");
        }
        return intAt(Layouts.WC_IMMEDIATE);
    }

    @Override
    public boolean hasRouteHeader() {
        return receivedWith(IBV_WC_GRH());
    }

    @Override
    public int sourceQueuePairNumber() {
        return ofReceive(Layouts.WC_SOURCE_QP);
    }

    @Override
    public int sourceLid() {
        requireSource();
        return narrow(Layouts.WC_SOURCE_LID) & 0xFFFF;
    }

    @Override
    public int serviceLevel() {
        requireSource();
        return narrow(Layouts.WC_SERVICE_LEVEL) & 0xFF;
    }

    @Override
    public int destinationPathBits() {
        return narrow(Layouts.WC_PATH_BITS) & 0xFF;
    }

    @Override
    public long timestamp() {
        return time(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP(), Layouts.WC_TIMESTAMP, "timestamp");
    }

    @Override
    public long wallClockNanos() {
        return time(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK(), Layouts.WC_WALL_CLOCK, "wall-clock time");
    }

    @Override
    public boolean hasValidChecksums() {
        return receivedWith(IBV_WC_IP_CSUM_OK() & ~format.invalidatedFlag());
    }

    @Override
    public int flowTag() {
        requireAskedFor(IBV_WC_EX_WITH_FLOW_TAG(), "flow tag");
        return ofReceive(Layouts.WC_FLOW_TAG);
    }

    @Override
    public int vlanTag() {
        requireAskedFor(IBV_WC_EX_WITH_CVLAN(), "VLAN tag");
        return ofReceive(Layouts.WC_VLAN_TAG);
    }

    private long time(int field, long offset, String name) {
        requireAskedFor(field, name);
        return longAt(offset);
    }

    private void requireAskedFor(int field, String name) {
        if (!isSuccess() || (format.fields() & field) == 0) {
            throw absent(name + "; a CompletionQueueSpec must ask for it");
        }
    }

    private boolean receivedWith(int flag) {
        return isSuccess() && (intAt(Layouts.WC_FLAGS) & flag) != 0 && (intAt(Layouts.WC_OPCODE) & IBV_WC_RECV()) != 0;
    }

    /** Shifts a 1- or 2-byte field to the low bits of its int, for the caller to mask. Assumes little-endian. */
    private int narrow(long offset) {
        return ofReceive(offset & ~3) >>> (8 * (offset & 3));
    }

    /** Providers write these fields only for a receive, and otherwise leave those of an earlier completion. */
    private int ofReceive(long offset) {
        return (defined(Layouts.WC_OPCODE) & IBV_WC_RECV()) == 0 ? 0 : intAt(offset);
    }

    final boolean hasSource() {
        return !format.isExtended() || (format.fields() & IBV_WC_EX_WITH_SLID()) != 0;
    }

    final void requireSource() {
        if (!hasSource()) {
            throw absent(
                    "source LID or service level, as this device gives timestamps in their place; use a queue without");
        }
    }

    private int defined(long offset) {
        if (!isSuccess()) {
            throw absent("defined fields but id, status, vendorError and queuePairNumber");
        }
        return intAt(offset);
    }

    private IllegalStateException absent(String what) {
        return new IllegalStateException(this + " has no " + what);
    }

    final void requireSuccess() {
        if (!isSuccess()) {
            throw new FailedCompletionException(this);
        }
    }

    @Override
    public String toString() {
        String outcome;
        if (!isSuccess()) {
            outcome = status() + (vendorError() == 0 ? "" : ", vendor error 0x" + Integer.toHexString(vendorError()));
        } else {
            outcome = switch (operation()) {
                case RECEIVE, RECEIVE_WRITE_IMMEDIATE, READ -> operation() + " of " + length() + " bytes";
                default -> operation().name();
            };
        }
        return "Completion[id " + id() + ", " + outcome
                + (hasImmediate() ? ", immediate 0x" + Integer.toHexString(immediate()) : "") + describeQueuePair()
                + "]";
    }

    /** mlx5 gives a received frame's flow tag in the place of the number. */
    private String describeQueuePair() {
        Receivers receivers = format.receivers();
        if (!receivers.hadRawPackets() || !isSuccess() || operation() != Operation.RECEIVE) {
            return ", QP " + queuePairNumber();
        }
        if (receivers.hadMessages()) {
            return ", QP or flow tag " + queuePairNumber();
        }
        return (format.fields() & IBV_WC_EX_WITH_FLOW_TAG()) == 0 ? "" : ", flow tag " + flowTag();
    }
}
