package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Require;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * RDMA reads and writes of any length, as futures, on a reliable queue pair of their own. A transfer is split to the
 * port's limit, and waits for room in the send queue without blocking its caller.
 *
 * {@snippet :
 * Connector connector = Connector.resolve(fabric, server);
 * ProtectionDomain pd = connector.context().allocatePd();
 * Transfers transfers = Transfers.create(pd, connector::createQueuePair);
 * Connection connection = connector.connect();
 * transfers.read(remote.slice(0, 4096), buffer, 0).join();
 * }
 *
 * <p>A future completes once the device is done with the local bytes, and those of a write have reached the peer's. A
 * request that fails, as each does once the connection has ended, closes the queue pair and fails all. Cancelling a future, or
 * giving it a timeout, stops the parts that have not been posted. The device may still use the local bytes then, so a
 * {@link PooledBuffer} stays out of its pool until it no longer can.
 *
 * <p>Thread-safe. Transfers start in order, and may finish in any. Each future is completed on a new virtual thread, so
 * its dependent actions may block. One more virtual thread polls while there are transfers.
 */
public final class Transfers implements RdmaResource {
    private static final int DEPTH = 64;

    private final QueuePair queuePair;
    private final CompletionQueue completions;
    private final @Nullable MemoryRegion placementCheck;
    private final TransferScheduler scheduler;

    private Transfers(QueuePair queuePair, CompletionQueue completions, @Nullable MemoryRegion placementCheck) {
        this.queuePair = queuePair;
        this.completions = completions;
        this.placementCheck = placementCheck;
        scheduler = new TransferScheduler(
                queuePair, completions, Math.min(DEPTH, queuePair.spec().sendDepth()));
    }

    /**
     * Makes a completion queue, and has a queue pair made for it. Connect that before the first transfer. The side that is
     * only read or written may use any reliable queue pair.
     *
     * @param factory makes the queue pair: {@code connector::createQueuePair}, {@code request::createQueuePair} or
     *     {@code ProtectionDomain::createQueuePair}. It may change the specification, but not its send completion queue.
     */
    public static Transfers create(
            ProtectionDomain domain, BiFunction<ProtectionDomain, QueuePairSpec, QueuePair> factory) {
        Context context = domain.context();
        CompletionQueue completions = context.createCq(2 * DEPTH);
        try {
            QueuePair queuePair = factory.apply(
                    domain,
                    QueuePairSpec.reliable()
                            .completionQueue(completions)
                            .sendDepth(DEPTH)
                            .receiveDepth(1)
                            .build());
            QueuePairSpec spec = queuePair.spec();
            if (spec.type() != QueuePairType.RC
                    || spec.sendDepth() == 0
                    || !completions.equals(spec.sendCompletionQueue().orElse(null))) {
                throw new IllegalArgumentException(
                        "the factory made " + queuePair
                                + ", but transfers need an RC queue pair with the given send queue; start from spec.toBuilder()");
            }
            return new Transfers(
                    queuePair,
                    completions,
                    context.device().transport() == Transport.IWARP
                            ? queuePair.protectionDomain().allocate(1, Access.REMOTE_WRITE)
                            : null);
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, completions::close);
        }
    }

    /** Returns the queue pair, so that it can be connected by hand. Post no sends to it yourself. */
    public QueuePair queuePair() {
        return queuePair;
    }

    /**
     * Reads the whole of a peer's range into a region, from an offset on. {@link RemoteRegion#slice} gives a shorter
     * range. The region needs {@link Access#LOCAL_WRITE}, and on iWARP {@link Access#REMOTE_WRITE}.
     *
     * @throws IndexOutOfBoundsException if the bytes do not fit
     */
    public CompletableFuture<@Nullable Void> read(RemoteRegion source, MemoryRegion target, long localOffset) {
        return start(true, source, target, localOffset);
    }

    /** As {@link #read(RemoteRegion, MemoryRegion, long)}, into a pooled buffer. */
    public CompletableFuture<@Nullable Void> read(RemoteRegion source, PooledBuffer target, long localOffset) {
        return start(true, source, target, localOffset);
    }

    /**
     * Fills the whole of a peer's range with a region's bytes, from an offset on. {@link RemoteRegion#slice} gives a
     * shorter range. On iWARP the peer's memory needs {@link Access#REMOTE_READ} too, because only a read can tell that
     * the bytes have arrived.
     *
     * @throws IndexOutOfBoundsException if the region has too few bytes
     */
    public CompletableFuture<@Nullable Void> write(RemoteRegion target, MemoryRegion source, long localOffset) {
        return start(false, target, source, localOffset);
    }

    /** As {@link #write(RemoteRegion, MemoryRegion, long)}, from a pooled buffer, which may be released at once. */
    public CompletableFuture<@Nullable Void> write(RemoteRegion target, PooledBuffer source, long localOffset) {
        return start(false, target, source, localOffset);
    }

    private CompletableFuture<@Nullable Void> start(
            boolean reads, RemoteRegion remote, MemoryRegion local, long localOffset) {
        requireFits(remote, localOffset, local.length(), local);
        local.node.requireOpen();
        return scheduler.submit(new Transfer(reads, remote, local, localOffset, null, placementCheck));
    }

    private CompletableFuture<@Nullable Void> start(
            boolean reads, RemoteRegion remote, PooledBuffer local, long localOffset) {
        requireFits(remote, localOffset, local.length(), local);
        Transfer transfer =
                new Transfer(reads, remote, local.region, local.offset + localOffset, local, placementCheck);
        local.beginTransfer();
        return scheduler.submit(transfer);
    }

    private static void requireFits(RemoteRegion remote, long localOffset, long localBytes, Object local) {
        try {
            Require.within(localOffset, remote.length(), localBytes, local);
        } catch (IndexOutOfBoundsException e) {
            throw new IndexOutOfBoundsException(
                    e.getMessage() + "; the offset is the local one, and RemoteRegion.slice chooses the peer's range");
        }
    }

    /** Returns whether the queue pair is open. Once it is not, every new transfer fails. */
    @Override
    public boolean isOpen() {
        return queuePair.isOpen();
    }

    /**
     * Closes the queue pair, which ends its connection, and the completion queue. Unfinished transfers fail with
     * {@link ClosedResourceException}.
     */
    @Override
    public void close() {
        CloseStack.runAll(
                () -> scheduler.stop(new ClosedResourceException("the transfers of " + queuePair.node + " are closed")),
                completions::close,
                () -> {
                    if (placementCheck != null) {
                        placementCheck.close();
                    }
                });
    }

    @Override
    public String toString() {
        return "Transfers[" + DeviceNode.describe(queuePair.node) + "]";
    }
}
