package io.github.verbs4j.internal.lifetime;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.nio.channels.FileChannel;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Pages that verbs4j owns: anonymous ones, or a file's. They are freed once the device is done with them and no segment
 * can reach them, in whichever order those happen. An Error on the way can only leave them unfreed.
 */
public final class Mapping {
    private static final Map<MemorySegment.Scope, Mapping> EXPOSED = Collections.synchronizedMap(new WeakHashMap<>());

    private final long address;
    private final long bytes;
    private final Runnable free;
    private boolean readOnly;
    private final AtomicInteger claims = new AtomicInteger(1);
    private @Nullable WeakReference<Anchor> anchor;
    private Cleaner.@Nullable Cleanable segmentsGone;

    /** Every slice of the memory refers to its arena, and the arena to this, so a slice keeps the handle reachable. */
    private record Anchor(Arena arena, Object handle) implements Consumer<MemorySegment> {
        @Override
        public void accept(MemorySegment closed) {}
    }

    private Mapping(long address, long bytes, Runnable free) {
        this.address = address;
        this.bytes = bytes;
        this.free = free;
    }

    /** Zeroed pages that no other mapping shares. Throws {@code CallFailure} if the kernel has none. */
    public static Mapping anonymous(long bytes, boolean hugePages) {
        PageAllocator.Pages pages = PageAllocator.allocate(bytes, hugePages);
        return new Mapping(pages.address(), bytes, pages.free());
    }

    /** Part of a file. Its arena is never given out, so nobody else can close it. */
    public static Mapping of(FileChannel file, FileChannel.MapMode mode, long offset, long bytes) throws IOException {
        Arena arena = Arena.ofShared();
        return new Mapping(file.map(mode, offset, bytes, arena).address(), bytes, arena::close);
    }

    public long address() {
        return address;
    }

    public long bytes() {
        return bytes;
    }

    /** Makes {@link #expose} give a read-only segment. */
    public Mapping readOnly() {
        readOnly = true;
        return this;
    }

    /** The memory as a segment that keeps a handle reachable. Called at most once, before {@link #release}. */
    public MemorySegment expose(Object handle) {
        Anchor created = new Anchor(Arena.ofShared(), handle);
        claims.incrementAndGet();
        EXPOSED.put(created.arena.scope(), this);
        anchor = new WeakReference<>(created);
        segmentsGone = Node.CLEANER.register(created, this::dropClaim);
        MemorySegment memory = MemorySegment.ofAddress(address).reinterpret(bytes, created.arena, created);
        return readOnly ? memory.asReadOnly() : memory;
    }

    /**
     * Keeps the pages beneath a slice of exposed memory until the result is run, or returns null for any other segment.
     * Holding the slice itself would keep its region's handle, and so its domain, from ever being collected.
     */
    public static @Nullable Runnable share(MemorySegment slice) {
        Mapping mapping = EXPOSED.get(slice.scope());
        return mapping != null && mapping.claims.getAndUpdate(held -> held == 0 ? 0 : held + 1) > 0
                ? mapping::dropClaim
                : null;
    }

    /** The device can no longer reach the memory. */
    public void release() {
        Anchor live = anchor == null ? null : anchor.get();
        if (live != null && segmentsGone != null && tryClose(live.arena)) {
            segmentsGone.clean();
        }
        dropClaim();
    }

    private static boolean tryClose(Arena arena) {
        try {
            arena.close();
            return true;
        } catch (IllegalStateException heldByIo) {
            // The pages stay until the collector finds the last slice unreachable.
            return false;
        }
    }

    private void dropClaim() {
        if (claims.decrementAndGet() == 0) {
            free.run();
        }
    }
}
