package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.verbs.internal.FabricNode;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;

/**
 * libsiw takes the mapping offset 0x90000 to mean that a ring could not be made, and the kernel offers the lowest free
 * offset every time. So once a context has 576 KiB of rings, it can make no more. A completion queue that is made first,
 * and is larger than that, keeps any ring from starting there.
 */
final class SiwRingOffset {
    /** A megabyte of entries. */
    private static final int CAPACITY = 32_768;

    private record Cover(MemorySegment queue, int users) {}

    /** By context, since all fabrics share librdmacm's. Guarded by the class's monitor. */
    private static final Map<Long, Cover> COVERS = new HashMap<>();

    private SiwRingOffset() {}

    static synchronized void cover(FabricNode fabric, MemorySegment context) {
        Cover cover = COVERS.get(context.address());
        COVERS.put(
                context.address(),
                cover != null
                        ? new Cover(cover.queue, cover.users + 1)
                        : new Cover(
                                fabric.verbs.createCq(context, CAPACITY, MemorySegment.NULL, MemorySegment.NULL, 0),
                                1));
    }

    static synchronized void uncover(FabricNode fabric, MemorySegment context) {
        Cover cover = requireNonNull(COVERS.get(context.address()));
        if (cover.users > 1) {
            COVERS.put(context.address(), new Cover(cover.queue, cover.users - 1));
        } else {
            // First, because the next context may have this address whether or not the destroy succeeds.
            COVERS.remove(context.address());
            fabric.verbs.destroyCq(cover.queue);
        }
    }
}
