package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_alloc_dm_attr;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Memory on the device itself ({@code struct ibv_dm}). A request that uses it need not cross the PCIe bus, which suits
 * the targets of atomics and small messages that are sent often. Java reaches it by copies, and requests through a
 * {@linkplain ProtectionDomain#registerDeviceMemory region}.
 *
 * <p>Thread-safe. Closing it closes its regions.
 */
public final class DeviceMemory implements RdmaResource {
    /** The device moves only whole words of this size. */
    private static final int WORD_BYTES = 4;

    final DeviceMemoryNode node;
    private final Context context;
    private final long length;

    private DeviceMemory(Context context, DeviceMemoryNode node, long length) {
        this.context = context;
        this.node = node;
        this.length = length;
        node.collectAfter(this);
    }

    static DeviceMemory allocate(Context context, long bytes) {
        ContextNode parent = context.node;
        requireWords("the size of device memory", Require.range("the size of device memory", bytes, 1, Long.MAX_VALUE));
        return parent.useForChange(context).callWithArena(arena -> {
            long limit = parent.limits.maxDeviceMemoryBytes();
            if (limit == 0) {
                throw parent.unsupported(Call.IBV_ALLOC_DM, "has no memory of its own; use ProtectionDomain.allocate");
            }
            parent.requireAtMost("the size of device memory", bytes, limit);
            MemorySegment attributes = ibv_alloc_dm_attr.allocate(arena);
            ibv_alloc_dm_attr.length(attributes, bytes);
            return Creation.of(
                    List.of(parent),
                    () -> callDevice(parent, attributes),
                    parent.fabric.verbs::freeDm,
                    struct -> new DeviceMemory(context, new DeviceMemoryNode(parent, struct), bytes));
        });
    }

    private static MemorySegment callDevice(ContextNode context, MemorySegment attributes) {
        try {
            return context.fabric.verbs.allocDm(context.struct(), attributes);
        } catch (VerbsException e) {
            // libmlx5 gives EINVAL whatever the kernel said.
            if (e.errno() != Errno.ENOMEM.code() && e.errno() != Errno.EINVAL.code()) {
                throw e;
            }
            throw VerbsErrors.because(
                    e,
                    context.device.name() + " probably lacks " + ibv_alloc_dm_attr.length(attributes)
                            + " free bytes, as all processes share its " + context.limits.maxDeviceMemoryBytes()
                            + "; close other device memory, or ask for less");
        }
    }

    private static void requireWords(String name, long bytes) {
        if (bytes % WORD_BYTES != 0) {
            throw new IllegalArgumentException(name + " is " + bytes + ", but must be a multiple of " + WORD_BYTES);
        }
    }

    /** Returns the context that this memory was allocated from. */
    public Context context() {
        return context;
    }

    /** Returns the size in bytes. */
    public long length() {
        return length;
    }

    /**
     * Copies a whole segment, native or on the heap, to an offset of this memory ({@code ibv_memcpy_to_dm}).
     *
     * @throws IndexOutOfBoundsException if the range is not inside this memory
     * @throws IllegalArgumentException if the offset or the segment's size is not a multiple of 4
     */
    public void write(long offset, MemorySegment source) {
        node.useForQuery(this, "DeviceMemory.write").runWithArena(arena -> {
            MemorySegment staged = stage(offset, source.byteSize(), arena).copyFrom(source);
            node.fabric.verbs.memcpyToDm(node.struct(), offset, staged, staged.byteSize());
        });
    }

    /** Fills a whole segment from an offset of this memory, on the terms of {@link #write} ({@code ibv_memcpy_from_dm}). */
    public void read(long offset, MemorySegment destination) {
        if (destination.isReadOnly()) {
            throw new IllegalArgumentException("the destination is read-only; read into a segment that can be written");
        }
        node.useForQuery(this, "DeviceMemory.read").runWithArena(arena -> {
            MemorySegment staged = stage(offset, destination.byteSize(), arena);
            node.fabric.verbs.memcpyFromDm(staged, node.struct(), offset, staged.byteSize());
            destination.copyFrom(staged);
        });
    }

    /** C is never given the caller's memory, which may be on the heap, unaligned, or part of a truncated file. */
    private MemorySegment stage(long offset, long bytes, Arena arena) {
        Require.within(offset, bytes, length, node);
        requireWords("the offset in device memory", offset);
        requireWords("the size of a copy", bytes);
        return arena.allocate(bytes, Long.BYTES);
    }

    /**
     * Returns a dma-buf descriptor by which another device can reach this memory ({@code ibv_dm_export_dmabuf_fd}). It is
     * the same each time, and closes with this memory, so do not close it.
     */
    public int dmaBufDescriptor() {
        return node.useForQuery(this, "DeviceMemory.dmaBufDescriptor").call(() -> node.export());
    }

    /** Returns the {@code struct ibv_dm *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes this memory's regions, and then frees it ({@code ibv_free_dm}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "DeviceMemory[" + DeviceNode.describe(node) + ", " + length + " bytes]";
    }
}
