package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;

/** Posted receives, of a queue pair or a shared queue. */
public final class Receives {
    public final Ring<Wqe> posted;
    final int maxSges;
    int depth;

    Receives(int depth, int maxSges) {
        this.depth = depth;
        this.maxSges = maxSges;
        posted = new Ring<>(() -> new Wqe(maxSges));
    }

    int post(long first, long refused) {
        for (long request = first; request != 0; request = Memory.getLong(request, Layouts.WR_NEXT)) {
            Wqe entry = posted.spare(0);
            entry.begin(Memory.getLong(request, Layouts.WR_ID), 0, 0);
            long sges = Memory.getLong(request, Layouts.WR_SGES);
            boolean full = posted.size() >= depth;
            if (full || !entry.addSges(sges, Memory.getInt(request, Layouts.WR_SGE_COUNT))) {
                Memory.putLong(refused, request);
                return (full ? Errno.ENOMEM : Errno.EINVAL).code();
            }
            posted.commit(1);
        }
        return 0;
    }
}
