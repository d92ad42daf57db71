package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.util.Require;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What sends and receives share: an id and a scatter/gather list, with the first element held in fields. */
abstract sealed class WorkRequest permits SendRequest, ReceiveRequest {
    static final long MAX_SGE_BYTES = 1L << 31;
    private static final Sge[] NONE = {};

    private static final class Sge {
        @Nullable
        Object handle;

        @Nullable
        LocalBuffer buffer;

        long offset;
        int bytes;
    }

    /** The value of {@link #count} when the bytes come from an inline segment instead of regions. */
    static final int INLINE = -1;

    long id;
    long length;
    int count;

    /** Whether the buffers were given with {@code into()}, for the device to fill, and not with {@code from()}. */
    boolean into;

    /** The region or pooled buffer of the first element, which the request keeps reachable. */
    private @Nullable Object handle;

    private @Nullable LocalBuffer buffer;
    private long offset;

    /** The first element's size when there are several. With only one, {@link #length} is its size. */
    private int bytes;

    private Sge[] further = NONE;

    /** Returns the id that this request's completion will have. */
    public long id() {
        return id;
    }

    final void clearSges() {
        count = 0;
        length = 0;
    }

    /** Also lets go of the regions, which {@link #clearSges} keeps so that naming one again costs no store. */
    final void resetIdAndSges() {
        clearSges();
        id = 0;
        into = false;
        handle = null;
        buffer = null;
        offset = 0;
        bytes = 0;
        for (Sge sge : further) {
            sge.handle = null;
            sge.buffer = null;
        }
    }

    final void firstSge(MemoryRegion memory, long start, long size, boolean filled) {
        check(memory, memory.length, start, size);
        if (memory != handle || count != 1 || into != filled || size == 0) {
            reshape(memory, memory.node.local, size, filled);
        }
        offset = start;
        length = size;
    }

    final void firstSge(PooledBuffer memory, long start, long size, boolean filled) {
        check(memory, memory.length(), start, size);
        LocalBuffer local = memory.local();
        if (memory != handle || count != 1 || into != filled || size == 0) {
            reshape(memory, local, size, filled);
        }
        offset = start;
        length = size;
    }

    @SuppressWarnings("ReferenceEquality") // Handles have no other equality.
    private void reshape(Object memory, LocalBuffer local, long size, boolean filled) {
        // Compared first, because storing a reference costs a garbage collector write barrier.
        if (memory != handle) {
            local.region.expose();
            handle = memory;
            buffer = local;
        }
        // Some devices read a length of zero as 2 GiB, so empty elements are left out.
        count = size == 0 ? 0 : 1;
        into = filled;
    }

    final void addSge(MemoryRegion memory, long start, long size) {
        check(memory, memory.length, start, size);
        addChecked(memory, memory.node.local, start, size);
    }

    final void addSge(PooledBuffer memory, long start, long size) {
        check(memory, memory.length(), start, size);
        addChecked(memory, memory.local(), start, size);
    }

    @SuppressWarnings("ReferenceEquality") // Handles have no other equality.
    private void addChecked(Object memory, LocalBuffer local, long start, long size) {
        if (count == 0) {
            reshape(memory, local, size, into);
            offset = start;
            length = size;
            return;
        }
        if (size == 0) {
            return;
        }
        if (count == 1) {
            bytes = (int) length;
        }
        if (count > further.length) {
            further = Arrays.copyOf(further, count);
            further[count - 1] = new Sge();
        }
        Sge sge = further[count - 1];
        if (memory != sge.handle) {
            local.region.expose();
            sge.handle = memory;
            sge.buffer = local;
        }
        sge.offset = start;
        sge.bytes = (int) size;
        length += size;
        count++;
    }

    private static void check(Object memory, long total, long start, long size) {
        Require.within(start, size, total, memory);
        if (size > MAX_SGE_BYTES) {
            throw tooLong(size);
        }
    }

    private static IllegalArgumentException tooLong(long size) {
        return new IllegalArgumentException("a buffer of " + size + " bytes passes the limit of " + MAX_SGE_BYTES
                + " for one request; give an offset and a length");
    }

    /** Returns the buffer of a list of exactly one, if a queue of the domain may use it. */
    final @Nullable LocalBuffer onlyBuffer(@Nullable ProtectionDomainNode domain, boolean written) {
        LocalBuffer only = buffer;
        return count == 1 && only != null && only.isUsable(domain, written) ? only : null;
    }

    /** Where the first element starts in its buffer. */
    final long offset() {
        return offset;
    }

    /** The fast path: writes a list of exactly one buffer that the queue may use. Returns false for any other list. */
    final boolean writeOnlySge(long slot, long sge, @Nullable ProtectionDomainNode domain, boolean written) {
        LocalBuffer only = onlyBuffer(domain, written);
        if (only == null) {
            return false;
        }
        Memory.putLong(slot, sge + Layouts.SGE_ADDRESS, only.iova + offset);
        Memory.putInt(slot, sge + Layouts.SGE_LENGTH, (int) length);
        Memory.putInt(slot, sge + Layouts.SGE_KEY, only.key);
        return true;
    }

    /**
     * Writes the list and returns its count. Each field is read once, so a thread that changes the request meanwhile
     * cannot make this write more than the queue has room for.
     */
    final int writeSges(long sges, WorkQueue queue, ProtectionDomainNode domain, boolean written) {
        int total = count;
        if (total <= 0) {
            return 0;
        }
        if (total > queue.maxSges) {
            throw queue.tooManySges(total);
        }
        requireNonNull(buffer).describe(sges, offset, total == 1 ? (int) length : bytes, domain, written);
        if (total > 1) {
            writeFurther(sges, total, domain, written);
        }
        return total;
    }

    private void writeFurther(long sges, int total, ProtectionDomainNode domain, boolean written) {
        for (int i = 1; i < total; i++) {
            Sge sge = further[i - 1];
            requireNonNull(sge.buffer).describe(sges + i * Layouts.SGE_BYTES, sge.offset, sge.bytes, domain, written);
        }
    }

    final MemoryRegion regionAt(int index) {
        Object named = requireNonNull(index == 0 ? handle : further[index - 1].handle);
        return named instanceof PooledBuffer pooled ? pooled.region : (MemoryRegion) named;
    }

    final @Nullable MemoryRegion firstRegionWithout(Access access) {
        for (int i = 0; i < count; i++) {
            MemoryRegion each = regionAt(i);
            if (!each.node.has(access)) {
                return each;
            }
        }
        return null;
    }

    final String describeSges() {
        return length + " bytes" + (count > 1 ? " in " + count + " SGEs" : "");
    }
}
