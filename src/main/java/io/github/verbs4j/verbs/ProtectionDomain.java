package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.lifetime.Creation;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;

/**
 * The scope within which regions, queue pairs and address handles work together ({@code struct ibv_pd}). A peer
 * reaches only the regions of the domain that its connection is in.
 *
 * <p>Thread-safe. Closing it closes everything made from it. While it or anything made from it is reachable, its
 * connected queue pairs and the regions that they can name stay alive, even if their own handles are dropped.
 */
public final class ProtectionDomain implements RdmaResource {
    final ProtectionDomainNode node;
    private final Context context;

    ProtectionDomain(Context context, ProtectionDomainNode node) {
        this.context = context;
        this.node = node;
        node.collectAfter(this);
    }

    /** Returns the context that this domain was made from. */
    public Context context() {
        return context;
    }

    /**
     * Allocates zeroed, page-aligned memory and registers it ({@code ibv_reg_mr}). Closing the region frees the
     * memory, after which its segment and every slice of it throw.
     */
    public MemoryRegion allocate(long bytes, Access... access) {
        return Registration.allocate(this, OptionalLong.empty(), bytes, access);
    }

    /** As {@link #allocate}, but peers name the first byte by a page-aligned address of your choice ({@code ibv_reg_mr_iova}). */
    public MemoryRegion allocateAt(long iova, long bytes, Access... access) {
        return Registration.allocate(this, OptionalLong.of(iova), bytes, access);
    }

    /**
     * Allocates a pool of {@code count} equal buffers, in regions of up to 1 GiB that all have the given access.
     *
     * @param bufferBytes the size of each buffer, at most 1 GiB
     */
    public BufferPool allocatePool(int bufferBytes, int count, Access... access) {
        return new BufferPool(this, bufferBytes, count, access);
    }

    /**
     * Registers the caller's native memory, such as a mapped file or a direct buffer ({@code ibv_reg_mr}).
     *
     * <p>Until the region is closed, closing the segment's arena throws {@link IllegalStateException}. For a shared
     * arena that costs one parked thread, however many regions it has.
     *
     * <p>Linux before 6.2 cannot pin a read-only file mapping. There the device is given
     * {@linkplain MemoryRegion#isCopy() a copy}, with a warning, unless the access has {@link Access#NO_COPY}.
     * {@link #registerFile} needs no thread, and can usually avoid the copy.
     *
     * @throws IllegalArgumentException if the segment is on the heap, is empty, is read-only while the access asks
     *     for writing, or belongs to a confined arena, which nothing can stop from closing
     */
    public MemoryRegion register(MemorySegment segment, Access... access) {
        return Registration.register(this, segment.address(), segment, true, access);
    }

    /**
     * As {@link #register}, but peers name the first byte by an address of your choice, which must have the same
     * offset within a page as the segment ({@code ibv_reg_mr_iova}).
     */
    public MemoryRegion registerAt(long iova, MemorySegment segment, Access... access) {
        return Registration.register(this, iova, segment, true, access);
    }

    /**
     * As {@link #register}, for any arena, with nothing holding it open. Freeing the memory before the region is
     * closed can corrupt the process.
     */
    public MemoryRegion registerUnsafe(MemorySegment segment, Access... access) {
        return Registration.register(this, segment.address(), segment, false, access);
    }

    /**
     * Maps part of a file and registers it ({@code mmap}, {@code ibv_reg_mr}). The region owns the mapping, as it does
     * memory from {@link #allocate}, and keeps no descriptor or thread. Its segment is read-only unless the access
     * lets the device write.
     *
     * <p>Linux before 6.2 pins only writable mappings. There the file is mapped for writing if its permissions allow,
     * which updates its modification time but gives nobody the right to write. Otherwise the region and its segment
     * are {@linkplain MemoryRegion#isCopy() a copy}, unless the access has {@link Access#NO_COPY}.
     *
     * @throws IOException if the file cannot be opened or mapped
     * @throws IndexOutOfBoundsException if the range is not inside the file
     */
    public MemoryRegion registerFile(Path file, long offset, long bytes, Access... access) throws IOException {
        return new FileRegistration(this, file, offset, bytes, access).register();
    }

    /**
     * Registers part of a dma-buf, such as GPU memory ({@code ibv_reg_dmabuf_mr}). The region has no segment, and the
     * descriptor may be closed afterwards. {@code iova} must have the same offset within a page as {@code offset}.
     */
    public MemoryRegion registerDmaBuf(int fd, long offset, long bytes, long iova, Access... access) {
        return SegmentlessRegions.ofDmaBuf(this, fd, offset, bytes, iova, access);
    }

    /**
     * Registers part of the device's own memory ({@code ibv_reg_dm_mr}). The region has no segment, its addresses start
     * at 0, and it closes with that memory. The access may have {@code LOCAL_WRITE} and the three remote rights.
     *
     * @throws IndexOutOfBoundsException if the range is not inside the memory
     */
    public MemoryRegion registerDeviceMemory(DeviceMemory memory, long offset, long bytes, Access... access) {
        return SegmentlessRegions.ofDeviceMemory(this, memory, offset, bytes, access);
    }

    /**
     * Makes one {@link Access#ON_DEMAND} region of the whole address space, in which an offset is a native address
     * ({@code ibv_reg_mr} of {@code SIZE_MAX} bytes). It has no segment and pins nothing.
     *
     * <p>Nothing keeps memory alive while a request names it, so a wrong or stale address can corrupt the process. A remote
     * right opens all of the process, the Java heap included, to any peer that has the key.
     */
    public MemoryRegion registerAddressSpaceUnsafe(Access... access) {
        return SegmentlessRegions.ofAddressSpace(this, access);
    }

    /** Makes a region with no memory, which reads as zeros and discards writes ({@code ibv_alloc_null_mr}). */
    public MemoryRegion allocateNullRegion() {
        return SegmentlessRegions.ofNothing(this);
    }

    /** Makes an unbound memory window ({@code ibv_alloc_mw}). */
    public MemoryWindow allocateWindow(WindowType type) {
        return node.useForChange(this)
                .call(() -> Creation.of(
                        List.of(node),
                        () -> node.fabric.verbs.allocMw(node.struct(), type.code),
                        node.fabric.verbs::deallocMw,
                        struct -> new MemoryWindow(this, new MemoryWindowNode(node, struct, type))));
    }

    /**
     * Makes a queue pair in the reset state, to be brought up by {@link QueuePair#connect} or
     * {@link QueuePair#activate} ({@code ibv_create_qp}, or {@code ibv_create_qp_ex} if it is extended).
     */
    public QueuePair createQueuePair(QueuePairSpec spec) {
        return new QueuePairFactory(this, spec).create();
    }

    /**
     * Makes a receive queue for receive-side scaling ({@code ibv_create_wq}). Each of its receives has one buffer, and
     * its frames keep their VLAN tags.
     */
    public ReceiveWorkQueue createReceiveWorkQueue(CompletionQueue completionQueue, int depth) {
        return createReceiveWorkQueue(completionQueue, depth, 1, false);
    }

    /**
     * As {@link #createReceiveWorkQueue(CompletionQueue, int)}, with up to {@code sges} buffers in a receive. With
     * {@code stripVlan}, the device moves a frame's VLAN tag to {@link Completion#vlanTag()}.
     */
    public ReceiveWorkQueue createReceiveWorkQueue(
            CompletionQueue completionQueue, int depth, int sges, boolean stripVlan) {
        return ReceiveWorkQueue.create(this, completionQueue, depth, sges, stripVlan);
    }

    /**
     * Makes a raw packet queue pair that spreads the frames of its {@linkplain QueuePair#createFlow flows} over work
     * queues, by a Toeplitz hash of some fields ({@code ibv_create_rwq_ind_table}, {@code ibv_create_qp_ex}). It is
     * ready at once, on the first queue's port, and takes no posts. A queue that is listed twice gets twice the share.
     */
    public QueuePair createRssQueuePair(List<ReceiveWorkQueue> queues, HashField... fields) {
        return createRssQueuePair(queues, RssQueuePairs.DEFAULT_KEY, fields);
    }

    /** As {@link #createRssQueuePair(List, HashField...)}, with a hash key of 40 bytes in place of Microsoft's. */
    public QueuePair createRssQueuePair(List<ReceiveWorkQueue> queues, byte[] key, HashField... fields) {
        return new RssQueuePairs(this, queues, key, fields).create();
    }

    /** Makes a shared receive queue for at least this many receives of one buffer each ({@code ibv_create_srq}). */
    public SharedReceiveQueue createSrq(int depth) {
        return createSrq(depth, 1);
    }

    /** Makes a shared receive queue whose receives have up to {@code sges} buffers ({@code ibv_create_srq}). */
    public SharedReceiveQueue createSrq(int depth, int sges) {
        return node.useForChange(this)
                .call(() -> new SharedReceiveQueue(this, SharedReceiveQueueNode.create(node, depth, sges), List.of()));
    }

    /** Makes a shared receive queue that XRC senders name by its number ({@code ibv_create_srq_ex}). */
    public SharedReceiveQueue createXrcSrq(XrcDomain xrcDomain, CompletionQueue completions, int depth, int sges) {
        return node.useForChange(this)
                .including(List.of(xrcDomain.node, completions.node))
                .call(() -> new SharedReceiveQueue(
                        this,
                        SharedReceiveQueueNode.createXrc(node, xrcDomain.node, completions.node, depth, sges),
                        List.of(xrcDomain, completions)));
    }

    /** Makes a destination for datagrams ({@code ibv_create_ah}). On RoCE it can take a second to find the neighbour. */
    public AddressHandle createAh(AddressVector address) {
        return node.useForChange(this)
                .call(() -> new AddressHandle(this, address, AddressHandleNode.create(node, address)));
    }

    /** Returns the {@code struct ibv_pd *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes everything made from this domain, and then the domain ({@code ibv_dealloc_pd}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "ProtectionDomain[" + DeviceNode.describe(node) + "]";
    }
}
