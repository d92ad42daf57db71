package io.github.verbs4j.verbs;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * A slice of a {@link BufferPool}'s memory, which requests and {@link Transfers} take in place of a region. It is yours
 * until you {@linkplain #close() release} it. One that is dropped unreleased is lost to its pool.
 *
 * <p>After the release its methods throw {@link ClosedResourceException}, as does a post that names it. Segments, byte
 * buffers and remote regions that it gave out earlier cannot be revoked, and reach the next user's bytes.
 *
 * <p>Thread-safe. It is not an {@link RdmaResource}, because a second release throws.
 */
public final class PooledBuffer implements AutoCloseable {
    final MemoryRegion region;
    final long offset;
    private final BufferPool pool;
    private final int index;
    private final LocalBuffer local;

    // Both change under the monitor of local.
    private volatile boolean released;
    private int transfers;

    PooledBuffer(BufferPool pool, int index, MemoryRegion region, long offset) {
        this.pool = pool;
        this.index = index;
        this.region = region;
        this.offset = offset;
        local = new LocalBuffer(region.node);
        local.open(offset);
    }

    /** Returns the size in bytes, which is the same for all of a pool's buffers. */
    public int length() {
        return pool.bufferBytes;
    }

    /** Returns the memory, which begins at a multiple of 64. */
    public MemorySegment segment() {
        requireOpen();
        return region.segment().asSlice(offset, length());
    }

    /** Returns a new big-endian view of the whole memory, at position zero. */
    public ByteBuffer byteBuffer() {
        return segment().asByteBuffer();
    }

    /**
     * Returns what a peer needs to reach this buffer. Its key opens the pool's other buffers too.
     *
     * @throws IllegalStateException if the pool has no remote access
     */
    public RemoteRegion remote() {
        requireOpen();
        return region.remote().slice(offset, length());
    }

    LocalBuffer local() {
        requireOpen();
        return local;
    }

    private void requireOpen() {
        if (released || !region.isOpen()) {
            throw local.closedError();
        }
    }

    /** Keeps the buffer out of the pool until {@link #endTransfer}, even if it is released. */
    void beginTransfer() {
        synchronized (local) {
            requireOpen();
            transfers++;
        }
    }

    void endTransfer() {
        synchronized (local) {
            if (--transfers == 0 && released) {
                pool.recycle(index);
            }
        }
    }

    /**
     * Gives the buffer back to its pool, which may have been closed. If a transfer of {@link Transfers} is using it, it
     * goes back when the device is done. Requests that you posted yourself are not waited for.
     *
     * @throws ClosedResourceException if it has been released already
     */
    @Override
    public void close() {
        synchronized (local) {
            if (released) {
                throw local.closedError();
            }
            released = true;
            local.shut();
            if (transfers == 0) {
                pool.recycle(index);
            }
        }
    }

    @Override
    public String toString() {
        return "PooledBuffer[" + length() + " bytes at offset " + offset + " of " + DeviceNode.describe(region.node)
                + (released ? ", released]" : "]");
    }
}
