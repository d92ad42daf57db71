package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_INLINE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_IP_CSUM;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.MemorySegment;

/** Checks and completes the send requests of one raw packet queue pair. It runs under the send queue's guard. */
final class RawFrames {
    /** Those of Ethernet, IPv4 and TCP, with no options. */
    static final int LEAST_TSO_HEADER_BYTES = 54;

    /** What two blocks of mlx5's ring have for TSO headers and buffers, after 30 bytes of control fields. */
    private static final int TWO_BLOCKS_ROOM = 98;

    /** libmlx5 may copy this much of a frame with the processor: an Ethernet header with a VLAN tag. */
    private static final int COPIED_BYTES = 18;

    private final DeviceNode node;
    private final int tsoHeaderBytes;
    private final int tsoBytes;
    private final int tsoFlags;

    /**
     * Whether every request must fill exactly two blocks of the ring, so that no headers wrap round its end. A TSO request
     * can be held to that. A plain frame takes one block, or more by the card's model.
     */
    private final boolean twoBlocksEach;

    RawFrames(DeviceNode node, QueuePairSpec granted) {
        this.node = node;
        tsoHeaderBytes = granted.tsoHeaderBytes();
        tsoBytes = node.context.limits.maxTsoBytes();
        twoBlocksEach = tsoHeaderBytes > 0 && !node.context.provider.wrapsTsoHeadersSoundly();
        // Each segment needs checksums of its own.
        tsoFlags = node.context.limits.has(DeviceCapability.CHECKSUM_OFFLOAD) ? IBV_SEND_IP_CSUM() : 0;
    }

    static void requireEthernet(ContextNode context, PortAttributes port) {
        if (port.linkLayer() != LinkLayer.ETHERNET) {
            throw VerbsErrors.unsupported(
                    Call.IBV_MODIFY_QP,
                    "port " + port.number() + " of " + context.device.name() + " is " + port.linkLayer()
                            + ", and raw packets need Ethernet; choose another with QueuePairSpec's port()");
        }
    }

    /** Refuses the offloads that the device lacks, for which a driver has only a bare errno. */
    static void requireOffloads(ContextNode context, boolean stripVlan, int tsoHeaderBytes, Call call) {
        String lack = null;
        if (stripVlan && !context.limits.has(DeviceCapability.VLAN_STRIPPING)) {
            lack = "cannot strip VLAN tags; leave out stripVlan, and read the tag from the frame";
        } else if (tsoHeaderBytes > 0 && context.limits.maxTsoBytes() == 0) {
            lack = "has no TCP segmentation offload; leave out tsoHeaderBytes(), and send each segment as a frame";
        }
        if (lack != null) {
            throw context.unsupported(call, lack);
        }
        long limit = TWO_BLOCKS_ROOM - Layouts.SGE_BYTES;
        if (tsoHeaderBytes > limit && !context.provider.wrapsTsoHeadersSoundly()) {
            throw new IllegalArgumentException(
                    "tsoHeaderBytes is " + tsoHeaderBytes + ", but " + context.device.name() + " allows at most "
                            + limit
                            + ", since libmlx5 could corrupt longer headers; use fewer TCP options, or send each segment as a frame");
        }
    }

    void write(SendRequest request, int opcode, long length, long slot, long spare) {
        boolean inline = (Memory.getInt(slot, Layouts.WR_FLAGS) & IBV_SEND_INLINE()) != 0;
        if (opcode == Opcodes.TSO) {
            writeTso(request, length, inline, slot, spare);
            return;
        }
        if (twoBlocksEach) {
            throw new IllegalArgumentException(
                    node + " takes only tso requests, since libmlx5 corrupts some that share a"
                            + " queue with plain frames; send this from a queue pair without tsoHeaderBytes");
        }
        long sge = Memory.getLong(slot, Layouts.WR_SGES);
        long firstBytes = Memory.getInt(slot, Layouts.WR_SGE_COUNT) == 0
                ? 0
                : Integer.toUnsignedLong(Memory.getInt(sge, Layouts.SGE_LENGTH));
        if (firstBytes < COPIED_BYTES) {
            throw new IllegalArgumentException("the frame's first buffer has " + firstBytes
                    + " bytes, but needs at least " + COPIED_BYTES + "; put all the headers into it");
        }
        if (!inline) {
            requireMapped(request.regionAt(0), Memory.getLong(sge, Layouts.SGE_ADDRESS));
        }
    }

    /**
     * The provider takes the first buffer's address for a pointer. The memory stays until the post ends, since a region
     * that is open now calls {@link ContextNode#awaitRawPosts} before it lets go.
     */
    private static void requireMapped(MemoryRegion region, long address) {
        MemorySegment memory = region.segmentOrNull();
        region.node.requireOpen();
        if (memory == null
                || region.node.iova != memory.address()
                || address < memory.address()
                || address - memory.address() > memory.byteSize() - COPIED_BYTES) {
            throw new IllegalArgumentException("a frame cannot begin in " + region
                    + ", because the provider reads its header with the processor; put the headers into a region from"
                    + " allocate() or register(), and add this one with and()");
        }
    }

    /** The provider reads the headers with the processor, so it is given a copy that cannot be freed under it. */
    private void writeTso(SendRequest request, long length, boolean inline, long slot, long spare) {
        MemorySegment headers = requireNonNull(request.tsoHeader);
        long headerBytes = headers.byteSize();
        if (headerBytes > tsoHeaderBytes) {
            throw new IllegalArgumentException("tso has " + headerBytes + " bytes of headers, but " + node
                    + " takes at most " + tsoHeaderBytes + "; raise tsoHeaderBytes in its QueuePairSpec");
        }
        Require.range("the size of the TSO headers", headerBytes, LEAST_TSO_HEADER_BYTES, tsoHeaderBytes);
        Require.range("the size of a TSO payload", length, 1, tsoBytes);
        if (inline) {
            // libmlx5 leaves room in a request for TSO headers or for inline bytes, but not for both.
            throw new IllegalArgumentException("a TSO payload cannot be inline; use from()");
        }
        int sges = Memory.getInt(slot, Layouts.WR_SGE_COUNT);
        long room = TWO_BLOCKS_ROOM - sges * Layouts.SGE_BYTES;
        if (twoBlocksEach && headerBytes > room) {
            throw new IllegalArgumentException("tso has " + headerBytes + " bytes of headers and " + sges
                    + " SGEs, which libmlx5 could corrupt; use at most 82 bytes with one SGE, or 66 with two");
        }
        MemorySegment.copy(headers, 0, Memory.ALL, spare, headerBytes);
        Memory.putLong(slot, Layouts.WR_TSO_HEADER, spare);
        Memory.putInt(slot, Layouts.WR_TSO_HEADER_BYTES, (int) (headerBytes | (request.compareOrAdd << Short.SIZE)));
        Memory.putInt(slot, Layouts.WR_FLAGS, Memory.getInt(slot, Layouts.WR_FLAGS) | tsoFlags);
    }

    static void requireRawFor(QueuePairType type, String option, boolean used) {
        if (used && type != QueuePairType.RAW_PACKET) {
            throw new IllegalArgumentException(option + " is for raw packets, and not for " + type);
        }
    }

    static void refuseRawFor(QueuePairType type, String option, boolean used) {
        if (used && type == QueuePairType.RAW_PACKET) {
            throw new IllegalArgumentException(
                    option + " is not for raw packets; write the VLAN tag and the DSCP into each frame's headers");
        }
    }
}
