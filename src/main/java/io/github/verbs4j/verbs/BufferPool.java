package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.Require;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Equal buffers that are slices of a few large regions, from {@link ProtectionDomain#allocatePool}. Taking and releasing
 * one makes no system call.
 *
 * <p><b>The buffers share a key.</b> A peer that is given one buffer's {@link PooledBuffer#remote()} can reach the others
 * too, for as long as the pool is open. Give peers that do not trust each other separate pools, in separate domains.
 * A buffer also keeps the bytes that its last user left.
 *
 * <p>Thread-safe. Waiting threads are served in order. The pool closes with its domain, which releases all its buffers and
 * ends every wait.
 */
public final class BufferPool implements RdmaResource {
    private static final int MAX_REGION_BYTES = 1 << 30;
    private static final int MAX_COUNT = 1 << 24;
    private static final int CACHE_LINE = 64;

    final int bufferBytes;
    private final int stride;
    private final int buffersPerRegion;
    private final List<MemoryRegion> regions = new ArrayList<>();

    private final BufferFreeList free;

    /** The latest buffer taken at each index. Guarded by the monitor of {@link #free}. */
    private final @Nullable LocalBuffer[] taken;

    BufferPool(ProtectionDomain domain, int bufferBytes, int count, Access[] access) {
        this.bufferBytes = Require.range("bufferBytes", bufferBytes, 1, MAX_REGION_BYTES);
        Require.range("count", count, 1, MAX_COUNT);
        stride = Math.ceilDiv(bufferBytes, CACHE_LINE) * CACHE_LINE;
        buffersPerRegion =
                Math.clamp(domain.node.context.limits.maxRegionBytes() / stride, 1, MAX_REGION_BYTES / stride);
        free = new BufferFreeList(count);
        taken = new LocalBuffer[count];
        try {
            for (int left = count; left > 0; left -= buffersPerRegion) {
                regions.add(domain.allocate((long) Math.min(left, buffersPerRegion) * stride, access));
                regions.getLast().node.onClosing = free::close;
            }
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, this::close);
        }
    }

    /**
     * Takes a buffer, and waits for one if all are in use.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public PooledBuffer take() throws InterruptedException {
        PooledBuffer buffer = null;
        while (buffer == null) {
            buffer = takeBefore(Deadline.NEVER);
        }
        return buffer;
    }

    /**
     * Takes a buffer, and waits up to a timeout if all are in use. A timeout of zero does not wait.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<PooledBuffer> poll(Duration timeout) throws InterruptedException {
        return Optional.ofNullable(takeBefore(Deadline.after(timeout)));
    }

    private @Nullable PooledBuffer takeBefore(Deadline deadline) throws InterruptedException {
        int index = free.take(deadline);
        synchronized (free) {
            try {
                if (!isOpen()) {
                    throw closedError();
                }
                return index == BufferFreeList.NONE ? null : createBuffer(index);
            } catch (Error e) {
                if (index != BufferFreeList.NONE) {
                    // A call could overflow the stack again. A waiter finds the index within a second.
                    free.indexes[free.size++] = index;
                }
                throw e;
            }
        }
    }

    private PooledBuffer createBuffer(int index) {
        long offset = (long) (index % buffersPerRegion) * stride;
        PooledBuffer buffer = new PooledBuffer(this, index, regions.get(index / buffersPerRegion), offset);
        taken[index] = buffer.local();
        return buffer;
    }

    /** Takes back a buffer that neither its user nor a transfer needs any more. */
    void recycle(int index) {
        free.release(index);
    }

    private ClosedResourceException closedError() {
        return new ClosedResourceException("the pool of " + describeSize() + " is closed");
    }

    /** Returns the size of each buffer. */
    public int bufferBytes() {
        return bufferBytes;
    }

    /** Returns how many buffers there are, free or not. */
    public int count() {
        return taken.length;
    }

    /** Returns how many buffers are free. One that was released during a transfer is free once the device is done. */
    public int available() {
        return isOpen() ? free.size : 0;
    }

    /** Returns whether the pool's regions are still registered. */
    @Override
    public boolean isOpen() {
        for (int i = 0; i < regions.size(); i++) {
            if (!regions.get(i).isOpen()) {
                return false;
            }
        }
        return true;
    }

    /** Closes the regions, on the terms of {@link MemoryRegion#close}. Buffers that are in use throw from then on. */
    @Override
    public void close() {
        try {
            CloseStack.closeEach(regions, MemoryRegion::close);
        } finally {
            synchronized (free) {
                for (LocalBuffer buffer : taken) {
                    if (buffer != null) {
                        buffer.shut();
                    }
                }
            }
        }
    }

    private String describeSize() {
        return taken.length + " buffers of " + bufferBytes + " bytes";
    }

    @Override
    public String toString() {
        return "BufferPool[" + describeSize() + ", " + (isOpen() ? available() + " free]" : "closed]");
    }
}
