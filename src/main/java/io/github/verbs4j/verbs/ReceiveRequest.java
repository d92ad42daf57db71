package io.github.verbs4j.verbs;

/**
 * Room for one incoming message ({@code struct ibv_recv_wr}). A new one has id 0 and no buffer, which suffices for
 * an empty send or a write with immediate data.
 *
 * <p>A plain mutable object with nothing to close, and not thread-safe. A post copies it, so it can be changed and
 * posted again at once. Its buffers belong to the device until the completion has been polled.
 */
public final class ReceiveRequest extends WorkRequest {
    /** Makes a request with id 0 and no buffer. */
    public ReceiveRequest() {}

    /** Sets the id that the completion will have. */
    public ReceiveRequest id(long id) {
        this.id = id;
        return this;
    }

    /** Receives into the whole of a region, in place of any earlier buffers. */
    public ReceiveRequest into(MemoryRegion region) {
        return into(region, 0, region.length());
    }

    /**
     * Receives into part of a region, in place of any earlier buffers.
     *
     * @throws IndexOutOfBoundsException if the range is not inside the region
     */
    public ReceiveRequest into(MemoryRegion region, long offset, long length) {
        firstSge(region, offset, length, true);
        return this;
    }

    /** Adds a buffer that is filled after the earlier ones. */
    public ReceiveRequest and(MemoryRegion region, long offset, long length) {
        addSge(region, offset, length);
        return this;
    }

    /** As {@link #into(MemoryRegion)}, for a pooled buffer. Release it only after the completion. */
    public ReceiveRequest into(PooledBuffer buffer) {
        return into(buffer, 0, buffer.length());
    }

    /** As {@link #into(MemoryRegion, long, long)}, for a pooled buffer. Release it only after the completion. */
    public ReceiveRequest into(PooledBuffer buffer, long offset, long length) {
        firstSge(buffer, offset, length, true);
        return this;
    }

    /** Adds part of a pooled buffer, which is filled after the earlier buffers. */
    public ReceiveRequest and(PooledBuffer buffer, long offset, long length) {
        addSge(buffer, offset, length);
        return this;
    }

    /** Removes the buffers. */
    public ReceiveRequest empty() {
        clearSges();
        return this;
    }

    @Override
    public String toString() {
        return "ReceiveRequest[id " + id + ", " + describeSges() + "]";
    }
}
