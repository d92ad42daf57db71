package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_XRCD_INIT_ATTR_FD;
import static io.github.verbs4j.internal.abi.Abi.IBV_XRCD_INIT_ATTR_OFLAGS;
import static io.github.verbs4j.internal.abi.Abi.O_CREAT;

import io.github.verbs4j.internal.abi.ibv_xrcd_init_attr;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The scope within which XRC receive queue pairs deliver to shared receive queues ({@code struct ibv_xrcd}).
 *
 * <p>Thread-safe. Closing it closes the queue pairs and shared receive queues made with it.
 */
public final class XrcDomain implements RdmaResource {
    final DeviceNode node;
    private final Context context;

    private XrcDomain(Context context, MemorySegment struct) {
        this.context = context;
        node = new XrcDomainNode(context.node, struct);
        node.collectAfter(this);
    }

    static XrcDomain open(Context context, @Nullable Path file) {
        return context.node.useForChange(context).call(() -> {
            int fd = file == null ? -1 : openFile(file);
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment attributes = ibv_xrcd_init_attr.allocate(arena);
                ibv_xrcd_init_attr.comp_mask(attributes, IBV_XRCD_INIT_ATTR_FD() | IBV_XRCD_INIT_ATTR_OFLAGS());
                ibv_xrcd_init_attr.fd(attributes, fd);
                ibv_xrcd_init_attr.oflags(attributes, O_CREAT());
                return Creation.of(
                        List.of(context.node),
                        () -> context.node.fabric.verbs.openXrcd(context.node.struct(), attributes),
                        context.node.fabric.verbs::closeXrcd,
                        struct -> new XrcDomain(context, struct));
            } finally {
                if (fd >= 0) {
                    Os.LIBC.close(fd);
                }
            }
        });
    }

    private static int openFile(Path file) {
        try {
            return Os.openOrCreate(file);
        } catch (CallFailure failure) {
            throw VerbsErrors.failure(
                    Call.OPEN,
                    failure.errno(),
                    "the XRC domain's file " + file + " could not be opened or created; "
                            + VerbsErrors.likely(Call.OPEN, Errno.of(failure.errno())));
        }
    }

    /** Returns the context that this domain was opened on. */
    public Context context() {
        return context;
    }

    /** Makes the receiving end of an XRC connection, on the first active port ({@code ibv_create_qp_ex}). */
    public QueuePair createQueuePair() {
        return XrcTargets.create(this, 0);
    }

    /** Makes the receiving end of an XRC connection on a given port ({@code ibv_create_qp_ex}). */
    public QueuePair createQueuePair(int port) {
        return XrcTargets.create(this, Addressing.requirePort(context.node, port));
    }

    /** Shares a receiving end that exists in this domain, which then lasts until all have closed it ({@code ibv_open_qp}). */
    public QueuePair openQueuePair(int number) {
        return XrcTargets.open(this, Require.range("number", number, 0, Require.MAX_24_BITS));
    }

    /** Returns the {@code struct ibv_xrcd *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes what was made with this domain, and then the domain ({@code ibv_close_xrcd}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "XrcDomain[" + DeviceNode.describe(node) + "]";
    }
}
