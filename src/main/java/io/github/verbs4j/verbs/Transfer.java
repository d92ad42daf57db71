package io.github.verbs4j.verbs;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One read or write of {@link Transfers}, and how far it has come. Guarded by the lock of that object. */
final class Transfer implements Runnable {
    final CompletableFuture<@Nullable Void> future = new CompletableFuture<>();

    /** How many of its requests the device has. */
    int outstanding;

    /** The first reason for which it cannot succeed. */
    @Nullable
    Throwable failure;

    private final boolean reads;
    private final RemoteRegion remote;
    private final MemoryRegion local;
    private final long localOffset;
    private @Nullable PooledBuffer pooled;
    private long postedBytes;

    /**
     * On iWARP a write completes as soon as TCP has it. So a read of its last byte into this region follows, which the peer
     * answers only after it has placed the write. Null when no such read is left to post.
     *
     * <p>An empty read would need no right. But a busy siw answers one with the length of its previous message, which ends
     * the connection.
     */
    private @Nullable MemoryRegion placementCheck;

    Transfer(
            boolean reads,
            RemoteRegion remote,
            MemoryRegion local,
            long localOffset,
            @Nullable PooledBuffer pooled,
            @Nullable MemoryRegion placementCheck) {
        this.reads = reads;
        this.remote = remote;
        this.local = local;
        this.localOffset = localOffset;
        this.pooled = pooled;
        this.placementCheck = reads || remote.length() == 0 ? null : placementCheck;
    }

    boolean hasMoreToPost() {
        return failure == null && !future.isDone() && (postedBytes < remote.length() || placementCheck != null);
    }

    /** Makes a request into the next part of this transfer. */
    void describeNext(SendRequest request, long maxBytes) {
        long bytes = Math.min(maxBytes, remote.length() - postedBytes);
        if (bytes == 0 && placementCheck != null) {
            request.read(remote, postedBytes - 1).into(placementCheck);
        } else if (reads) {
            request.read(remote, postedBytes).into(local, localOffset + postedBytes, bytes);
        } else {
            request.write(remote, postedBytes).from(local, localOffset + postedBytes, bytes);
        }
    }

    void posted(SendRequest request) {
        outstanding++;
        if (postedBytes < remote.length()) {
            postedBytes += request.length;
        } else {
            placementCheck = null;
        }
    }

    void fail(Throwable cause) {
        if (failure == null) {
            failure = cause;
        }
    }

    /** Called when the device can no longer touch the local bytes. */
    void releaseBuffer() {
        PooledBuffer held = pooled;
        pooled = null;
        if (held != null) {
            held.endTransfer();
        }
    }

    /** Completes the future, which runs the user's dependent actions. It follows the last change to this object. */
    @Override
    public void run() {
        if (failure == null) {
            future.complete(null);
        } else {
            future.completeExceptionally(failure);
        }
    }
}
