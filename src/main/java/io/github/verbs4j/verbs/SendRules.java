package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.ExtendedPost;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import org.jspecify.annotations.Nullable;

/**
 * What one queue pair may send, and the errors for the rest. Separate, so that posting stays small enough to inline.
 */
final class SendRules {
    static final String NO_FLUSH =
            "or its provider has no flush; after the writes, send the peer a message and wait for its answer";

    private static final int WITH_IMMEDIATE = (1 << Opcodes.SEND_WITH_IMM) | (1 << Opcodes.RDMA_WRITE_WITH_IMM);

    final boolean readsNeedRemoteWrite;
    private final DeviceNode node;
    // Not the specification itself, which would keep handles reachable from the node.
    private final QueuePairType type;
    private final int inlineBytes;
    private final int byType;
    private final int byDevice;
    private final int byPath;
    private final int names;
    private final long srdSendBytes;
    private int allowed;

    SendRules(DeviceNode node, QueuePairSpec spec, @Nullable ExtendedPost extended) {
        this.node = node;
        type = spec.type();
        inlineBytes = spec.inlineBytes();
        byType = spec.sendDepth() == 0 ? 0 : Opcodes.Sets.postable(type.code);
        byDevice = ~lackedByDevice();
        readsNeedRemoteWrite =
                node.context.device.transport() == Transport.IWARP && node.context.provider.checksReadTargetsOnIwarp();
        byPath = extended == null ? ~Opcodes.Sets.EXTENDED_ONLY : extended.opcodes();
        names = switch (type) {
            case UD, SRD -> SendRequest.NAMES_AH;
            case XRC_SEND -> SendRequest.NAMES_SRQ;
            case RAW_PACKET ->
                node.context.limits.has(DeviceCapability.CHECKSUM_OFFLOAD) ? SendRequest.NAMES_CHECKSUMS : 0;
            case RC, UC, XRC_RECEIVE -> 0;
        };
        // A receive on EFA has a length of 16 bits.
        srdSendBytes = type == QueuePairType.SRD
                ? Math.min(node.context.queries.port(spec.port().orElse(1)).maxMessageBytes(), 0xFFFF)
                : 0;
    }

    private int lackedByDevice() {
        DeviceAttributes device = node.context.limits;
        int lacked = (device.atomicScope() == AtomicScope.NONE ? Opcodes.Sets.ATOMICS : 0)
                | (node.context.provider.hasImmediateData() ? 0 : WITH_IMMEDIATE)
                | (device.has(DeviceCapability.FLUSH_GLOBAL) || device.has(DeviceCapability.FLUSH_PERSISTENT)
                        ? 0
                        : 1 << Opcodes.FLUSH)
                | (device.maxTsoBytes() > 0 ? 0 : 1 << Opcodes.TSO);
        return type == QueuePairType.SRD ? lacked | ~srdOpcodes(device) : lacked;
    }

    static int srdOpcodes(DeviceAttributes device) {
        return Opcodes.Sets.DATAGRAM
                | (device.has(DeviceCapability.SRD_READ) ? 1 << Opcodes.RDMA_READ : 0)
                | (device.has(DeviceCapability.SRD_WRITE) ? Opcodes.Sets.WRITES : 0);
    }

    /** The size limit of the longest kind of request that a type of queue pair can post. */
    static long messageLimit(ContextNode context, QueuePairType type, int port) {
        PortAttributes attributes = context.queries.port(Math.max(1, port));
        long limit = switch (type) {
            case UD -> attributes.activeMtu().bytes();
            case SRD -> Math.max(attributes.maxMessageBytes(), context.limits.maxSrdTransferBytes());
            default -> attributes.maxMessageBytes();
        };
        return Math.min(limit, WorkRequest.MAX_SGE_BYTES);
    }

    long srdLimit(int opcode) {
        return Opcodes.Sets.contains(Opcodes.Sets.DATAGRAM, opcode)
                ? srdSendBytes
                : node.context.limits.maxSrdTransferBytes();
    }

    /** Returns the opcodes, and the kinds of destination, that requests may have. */
    int open(boolean mayFetch) {
        // SRD has no initiator depth.
        boolean fetches = mayFetch || type == QueuePairType.SRD;
        allowed = (byType & byDevice & byPath & (fetches ? -1 : ~Opcodes.Sets.FETCHES)) | names;
        return allowed;
    }

    void shut() {
        allowed = 0;
    }

    void requireBind() {
        if (!Opcodes.Sets.contains(allowed, Opcodes.BIND_MW)) {
            throw refusal(Opcodes.BIND_MW, 0);
        }
    }

    /** Returns the error for a request that {@link SendQueue#isValid} has rejected. */
    RuntimeException explainInvalid(SendRequest request, int rejectedMask, long maxMessageBytes) {
        if ((((1 << request.opcode) | request.names) & rejectedMask) != 0) {
            return refusal(request.opcode, request.names);
        }
        return request.length > Math.min(request.remoteBytesRemaining, maxMessageBytes)
                ? tooLong(request, maxMessageBytes)
                : wrongDirection(request.opcode, Opcodes.Sets.contains(Opcodes.Sets.FETCHES, request.opcode));
    }

    private RuntimeException refusal(int opcode, int named) {
        String operation = SendRequest.nameOf(opcode);
        if (!Opcodes.Sets.contains(byType, opcode)) {
            return new IllegalArgumentException(node + " cannot do " + operation + "; use " + suitedTo(opcode));
        }
        if ((named & ~names) != 0) {
            return misnamed(named & ~names);
        }
        if (!Opcodes.Sets.contains(byDevice, opcode)) {
            return unsupported(lackOf(opcode));
        }
        if (!Opcodes.Sets.contains(byPath, opcode)) {
            return new IllegalArgumentException(
                    node + " was not created for " + operation + "; list that operation in QueuePairSpec's extended()");
        }
        if (node instanceof QueuePairNode queuePair && queuePair.state == QueuePairState.ERROR && allowed == 0) {
            return new IllegalStateException(node + " is in the ERROR state, and cannot send; "
                    + (type.hasPeer() ? "make a new connection" : "close it and make a new one"));
        }
        if (allowed == 0) {
            return new IllegalStateException(node + " is not ready to send; connect or activate it first");
        }
        if (opcode == Opcodes.BIND_MW) {
            return new IllegalArgumentException("a bind cannot be part of a list; post it alone");
        }
        return new IllegalStateException(node + " has an initiatorDepth of 0, so " + operation
                + " would never start; connect with a depth of at least 1");
    }

    private String suitedTo(int opcode) {
        if (byType == 0) {
            return type == QueuePairType.XRC_RECEIVE ? "the XRC_SEND end" : "a queue pair that has a send queue";
        }
        if (opcode == Opcodes.TSO) {
            return "a raw packet queue pair";
        }
        // EFA has no RC.
        if (type != QueuePairType.SRD && node.context.provider != Provider.EFA) {
            return "an RC queue pair";
        }
        return Opcodes.Sets.contains(srdOpcodes(node.context.limits), opcode)
                ? "an SRD queue pair"
                : "a send that asks the peer to do it";
    }

    private RuntimeException misnamed(int named) {
        if (type == QueuePairType.RAW_PACKET && named == SendRequest.NAMES_CHECKSUMS) {
            return unsupported("has no checksum offload; fill the checksums in yourself");
        }
        String option = (named & SendRequest.NAMES_AH) != 0
                ? "to(), which is for UD and SRD"
                : (named & SendRequest.NAMES_SRQ) != 0
                        ? "toSrq(), which is for XRC"
                        : "offloadChecksums(), which is for raw packets";
        return new IllegalArgumentException(node + " cannot take a request with " + option + "; use a new SendRequest");
    }

    private String lackOf(int opcode) {
        if (type == QueuePairType.SRD) {
            return "has no " + SendRequest.nameOf(opcode) + " over SRD, or its libefa is too old; use sends";
        }
        if (opcode == Opcodes.FLUSH) {
            return NO_FLUSH;
        }
        if (opcode == Opcodes.TSO) {
            return "has no TCP segmentation offload; send each segment as a frame";
        }
        return Opcodes.Sets.contains(WITH_IMMEDIATE, opcode)
                ? "has no immediate data; put those 4 bytes into a send"
                : "has no atomic operations; have the peer do the update, asked by a send";
    }

    private VerbsException unsupported(String lack) {
        return node.context.unsupported(Call.IBV_POST_SEND, lack);
    }

    /** Some devices scatter a read over fewer buffers than a send, and iWARP fills them as if the peer wrote. */
    void requireReadable(SendRequest request) {
        int limit = node.context.limits.maxReadSges();
        if (limit > 0 && request.count > limit) {
            throw new IllegalArgumentException("the read has " + request.count + " SGEs, but "
                    + node.context.device.name() + " reads into at most " + limit + "; post a read for each buffer");
        }
        MemoryRegion target = readsNeedRemoteWrite ? request.firstRegionWithout(Access.REMOTE_WRITE) : null;
        if (target != null) {
            throw new IllegalArgumentException(target + " cannot take a read, as " + node.context.device.name()
                    + " is an iWARP device; register it with REMOTE_WRITE");
        }
    }

    RuntimeException tooLong(SendRequest request, long limit) {
        if (request.length > request.remoteBytesRemaining) {
            return new IndexOutOfBoundsException(SendRequest.nameOf(request.opcode) + " of " + request.length
                    + " bytes passes the end of the remote region, which has " + request.remoteBytesRemaining
                    + " bytes from that offset");
        }
        if (type == QueuePairType.SRD) {
            return new IllegalArgumentException(SendRequest.nameOf(request.opcode) + " of " + request.length
                    + " bytes passes the limit of " + srdLimit(request.opcode) + " over SRD; split it");
        }
        return new IllegalArgumentException(
                type == QueuePairType.UD
                        ? "a datagram of " + request.length + " bytes passes the port's MTU of " + limit + "; split it"
                        : "a message of " + request.length + " bytes passes the port's limit of " + limit
                                + "; split it");
    }

    private static IllegalArgumentException wrongDirection(int opcode, boolean fetches) {
        return new IllegalArgumentException(
                SendRequest.nameOf(opcode)
                        + (fetches
                                ? " overwrites its local buffers; give them with into(), not from()"
                                : " gives its local buffers to the peer; give them with from(), or use read() or a ReceiveRequest to fill them"));
    }

    IllegalArgumentException notInline(SendRequest request, long length) {
        if (Opcodes.Sets.contains(Opcodes.Sets.FETCHES, request.opcode)) {
            return new IllegalArgumentException(SendRequest.nameOf(request.opcode)
                    + " cannot be inline, as its result needs registered memory; use into()");
        }
        return new IllegalArgumentException("the request has " + length + " inline bytes, but " + node
                + " takes at most " + inlineBytes + "; raise inlineBytes in its QueuePairSpec, or use from()");
    }
}
