package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_LOCAL_WRITE;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.os.Memory;
import org.jspecify.annotations.Nullable;

/** Buffers that have passed the protection checks, by real address. Address zero means the null region. */
public final class ScatterList {
    private final long[] addresses = new long[DeviceState.MAX_SGES];
    private final long[] lengths = new long[DeviceState.MAX_SGES];
    private int count;

    public void set(long address, long length) {
        addresses[0] = address;
        lengths[0] = length;
        count = 1;
    }

    /** Checks the first {@code bytes} of a request's scatter list against their local keys, and keeps them. */
    public boolean resolve(Wqe request, @Nullable SoftPd domain, long bytes, boolean written) {
        if (request.isInline()) {
            set(requireNonNull(request.inlineCopy).address(), request.length);
            return true;
        }
        count = 0;
        for (long left = bytes; left > 0; left -= lengths[count++]) {
            long length = Math.min(left, Integer.toUnsignedLong(request.lengths[count]));
            SoftMr region = SoftMr.withKey(request.keys[count]);
            if (region == null
                    || region.domain != domain
                    || (written && (region.access & IBV_ACCESS_LOCAL_WRITE()) == 0)
                    || !SoftMr.covers(region.iova, region.length, request.addresses[count], length)) {
                return false;
            }
            addresses[count] = region.translate(request.addresses[count]);
            lengths[count] = length;
        }
        return true;
    }

    /** Checks a peer's access against a region's or a window's key. */
    boolean resolveRemote(SoftQp through, @Nullable SoftPd domain, int key, long address, long length, int access) {
        SoftMr region = SoftMr.withKey(key);
        boolean allowed = region != null
                && (region.access & access) != 0
                && SoftMr.covers(region.iova, region.length, address, length);
        SoftMw window = SoftMw.withKey(key);
        if (window != null) {
            region = window.region;
            allowed = (window.access & access) != 0
                    && (!window.type2 || window.queuePair == through)
                    && SoftMr.covers(window.start, window.length, address, length);
        }
        if (!allowed || region == null || region.domain != domain) {
            return false;
        }
        set(region.translate(address), length);
        return true;
    }

    /** Keeps only a range of the resolved bytes. */
    public ScatterList narrow(long offset, long bytes) {
        int kept = 0;
        long skipped = offset;
        long left = bytes;
        for (int i = 0; i < count && left > 0; i++) {
            long cut = Math.min(skipped, lengths[i]);
            long length = Math.min(left, lengths[i] - cut);
            skipped -= cut;
            left -= length;
            if (length > 0) {
                addresses[kept] = addresses[i] == 0 ? 0 : addresses[i] + cut;
                lengths[kept++] = length;
            }
        }
        count = kept;
        return this;
    }

    long firstAddress() {
        return addresses[0];
    }

    /** Copies all the bytes into the target, starting at an offset there. The target must be long enough. */
    public void copyTo(ScatterList target, long offset) {
        int run = 0;
        long position = offset;
        for (int i = 0; i < count; i++) {
            for (long done = 0; done < lengths[i]; ) {
                while (position >= target.lengths[run]) {
                    position -= target.lengths[run++];
                }
                long bytes = Math.min(lengths[i] - done, target.lengths[run] - position);
                if (target.addresses[run] != 0 && addresses[i] != 0) {
                    Memory.copy(addresses[i] + done, target.addresses[run] + position, bytes);
                } else if (target.addresses[run] != 0) {
                    Memory.at(target.addresses[run] + position, bytes).fill((byte) 0);
                }
                done += bytes;
                position += bytes;
            }
        }
    }
}
