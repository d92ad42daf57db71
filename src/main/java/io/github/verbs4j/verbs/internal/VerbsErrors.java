package io.github.verbs4j.verbs.internal;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Failure;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import io.github.verbs4j.verbs.VerbsException;

/** Turns a failed C call into a public exception that gives the likely cause. */
public final class VerbsErrors {
    private static final String QUEUES_ARE_PINNED = "; on a card, queues count against `ulimit -l` too";

    private VerbsErrors() {}

    /** The exception for a fabric's failed call. Two kinds stay as they are, because their callers must look at them. */
    public static RuntimeException translate(CallFailure failure) {
        Failure kind = failure.call().failure();
        if (kind == Failure.OWN_CODE || kind == Failure.WOULD_BLOCK) {
            return failure;
        }
        DescriptorShortage.checkAfter(failure);
        Errno errno = Errno.of(failure.errno());
        if (failure.call() == Call.RDMA_CREATE_EVENT_CHANNEL && (errno == Errno.ENOENT || errno == Errno.ENODEV)) {
            return new UnsupportedVerbException(
                    failure.call().functionName(),
                    failure.errno(),
                    "there is no connection manager, as /dev/infiniband/rdma_cm is missing; run `modprobe rdma_ucm`,"
                            + " or connect by hand with QueuePair.connect");
        }
        return explain(failure);
    }

    public static VerbsException explain(CallFailure failure) {
        String missing = failure.whyMissing();
        return failure(
                failure.call(),
                failure.errno(),
                missing != null ? missing : likely(failure.call(), Errno.of(failure.errno())));
    }

    /** The exception for a failure to watch a node's descriptor, or to read an event from it. */
    static VerbsException ofPump(Node node, CallFailure failure) {
        if (failure.call().failure() != Failure.WOULD_BLOCK) {
            return explain(failure);
        }
        return failure(
                failure.call(),
                failure.errno(),
                "events no longer arrive on " + node + "; " + likely(Call.READ, Errno.of(failure.errno())));
    }

    /** The same failure, with a cause that the caller knows better. */
    public static VerbsException because(VerbsException failure, String cause) {
        return create(failure.call(), failure.errno(), cause);
    }

    public static VerbsException failure(Call call, int errno, String cause) {
        return create(call.functionName(), errno, cause);
    }

    /** A failure whose cause is the {@linkplain #likely likely} one for {@code errno}. */
    public static VerbsException failure(Call call, int errno) {
        return failure(call, errno, likely(call, Errno.of(errno)));
    }

    public static VerbsException unsupported(Call call, String cause) {
        return failure(call, Errno.EOPNOTSUPP.code(), cause);
    }

    private static VerbsException create(String call, int errno, String cause) {
        return switch (Errno.of(errno)) {
            case EOPNOTSUPP, ENOSYS, EPROTONOSUPPORT -> new UnsupportedVerbException(call, errno, cause);
            default -> new VerbsException(call, errno, cause);
        };
    }

    /** What a device lacks that refuses a call as unsupported, and the way round it. */
    private static String lacking(Call call) {
        String feature = switch (call) {
            case IBV_ALLOC_MW, IBV_BIND_MW -> "memory windows of this type; register that range as a region of its own";
            case IBV_REREG_MR -> "re-registration; close the region and register the memory again";
            case IBV_ALLOC_NULL_MR -> "null regions; use a scratch region";
            case IBV_REG_DMABUF_MR -> "dma-buf regions; copy through memory from allocate()";

            case IBV_DM_EXPORT_DMABUF_FD -> "the export of device memory; copy it with read()";
            case IBV_CREATE_FLOW ->
                "flow steering, or a field or action of this rule; match less, and filter the rest yourself";
            case IBV_CREATE_COUNTERS, IBV_ATTACH_COUNTERS_POINT_FLOW -> "flow counters; count the completions yourself";
            case IBV_QUERY_PORT_SPEED -> "effective speeds; use the port's bitsPerSecond()";
            case IBV_ADVISE_MR -> "prefetching; leave it out, and pages are faulted in at first use";
            case IBV_CREATE_CQ_EX -> "extended completion queues with these options; use createCq(capacity)";
            case IBV_RESIZE_CQ -> "resizing of completion queues; create the queue large enough";
            case IBV_MODIFY_CQ -> "moderation of completion events; poll before you wait, to take fewer";
            case IBV_REQ_NOTIFY_CQ -> "this kind of notification; wait with the queue's take() or poll(timeout)";
            case IBV_CREATE_SRQ -> "shared receive queues; give each queue pair receives of its own";
            case IBV_QUERY_SRQ -> "queries of shared receive queues; remember the limit that you armed";
            case IBV_OPEN_XRCD, IBV_CREATE_SRQ_EX, IBV_OPEN_QP -> "XRC; use RC with a shared receive queue";
            case IBV_QUERY_QP -> "queries of queue pairs; state() still gives the state that was last set";
            case IBV_CREATE_AH -> "datagrams; use RC";
            case IBV_ATTACH_MCAST, RDMA_JOIN_MULTICAST_EX -> "multicast; send to each member in turn";
            case IBV_MODIFY_QP_RATE_LIMIT -> "rate limits; pace the posts yourself";
            case IBV_QUERY_ECE, IBV_SET_ECE -> "ECE options; connect without them";
            case IBV_QUERY_RT_VALUES_EX -> "a clock; use System.nanoTime()";
            default -> "the feature; docs/devices.md says what each device has";
        };
        return "this device, its provider or the kernel lacks " + feature;
    }

    /** Whether a card's driver pins memory for a queue in this call. */
    private static boolean pinsQueue(Call call) {
        return switch (call) {
            case IBV_CREATE_CQ,
                    IBV_CREATE_CQ_EX,
                    IBV_RESIZE_CQ,
                    IBV_CREATE_SRQ,
                    IBV_CREATE_SRQ_EX,
                    IBV_MODIFY_SRQ,
                    IBV_CREATE_QP,
                    IBV_CREATE_QP_EX,
                    MLX5DV_CREATE_QP,
                    RDMA_CREATE_QP,
                    RDMA_CREATE_QP_EX -> true;
            default -> false;
        };
    }

    private static boolean looksUpAddress(Call call) {
        return call == Call.RDMA_BIND_ADDR
                || call == Call.RDMA_RESOLVE_ADDR
                || call == Call.RDMA_LISTEN
                || call == Call.RDMA_CREATE_EP;
    }

    public static String likely(Call call, Errno errno) {
        return switch (errno) {
            case EOPNOTSUPP, ENOSYS, EPROTONOSUPPORT -> lacking(call);
            case EMFILE -> "the process is out of file descriptors; close some or raise `ulimit -n`";
            case ENFILE -> "the machine is out of file descriptors; close some or raise the sysctl fs.file-max";
            case ENOMEM -> "memory or a device limit is used up" + (pinsQueue(call) ? QUEUES_ARE_PINNED : "");
            case EPERM, EACCES ->
                call == Call.RDMA_BIND_ADDR
                        ? "the address is not allowed; a port below 1024 needs privilege"
                        : call == Call.OPEN
                                ? "check the file's permissions"
                                : "check the permissions of /dev/infiniband and `ulimit -l`, and that the process has not changed its credentials";
            case EADDRINUSE -> "another listener, id or socket has this address and port";
            case EADDRNOTAVAIL, ENODEV ->
                looksUpAddress(call)
                        ? "no RDMA device has this address"
                                + (errno == Errno.EADDRNOTAVAIL ? ", or the port is not free" : "")
                                + "; use an address of an RDMA interface. InfiniBand needs IPoIB"
                                + " for that and EFA has none, so there connect by hand"
                        : "the device or its GID is gone";
            case ENOENT -> "the device, id or file does not exist";
            case EBUSY -> "probably a native object that verbs4j does not know of still uses it";
            case EIO -> "the device has probably been removed, or has failed";
            case ETIMEDOUT, ENETUNREACH, EHOSTUNREACH -> "the peer's address cannot be reached from this port";
            case EOVERFLOW -> "the completion queue overran; size it for every request that can be outstanding";
            case EFAULT -> "the memory is not mapped with the rights asked for, or cannot be pinned";
            case EINVAL -> "the driver refused an argument or the resource's state";
            default -> "the kernel log may say more";
        };
    }
}
