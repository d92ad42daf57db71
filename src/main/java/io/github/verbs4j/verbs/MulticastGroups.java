package io.github.verbs4j.verbs;

import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The groups that one queue pair is attached to. The queue pair must be in use, or being destroyed. */
final class MulticastGroups {
    private final DeviceNode node;

    /** The LID of each group. A change and its call are made together, under the map's monitor. */
    private final Map<Gid, Integer> lids = new HashMap<>();

    MulticastGroups(DeviceNode node) {
        this.node = node;
    }

    /** Drivers know a group by its GID and the kernel counts each LID, so a second LID could never be detached. */
    void attach(Gid gid, int lid) {
        synchronized (lids) {
            if (!lids.containsKey(gid)) {
                try (Arena arena = Arena.ofConfined()) {
                    node.fabric.verbs.attachMcast(node.struct(), gid.toNative(arena), (short) lid);
                }
                lids.put(gid, lid);
            }
        }
    }

    void detach(Gid gid) {
        synchronized (lids) {
            Integer lid = lids.get(gid);
            if (lid == null) {
                throw new IllegalArgumentException(node + " is not attached to " + gid);
            }
            try (Arena arena = Arena.ofConfined()) {
                node.fabric.verbs.detachMcast(node.struct(), gid.toNative(arena), lid.shortValue());
            }
            lids.remove(gid);
        }
    }

    /**
     * Returns a refusal, which matters only if the destroy fails too: librdmacm may have detached that group already.
     */
    @Nullable
    VerbsException detachAll() {
        VerbsException refusal = null;
        synchronized (lids) {
            for (Gid group : List.copyOf(lids.keySet())) {
                try {
                    detach(group);
                } catch (VerbsException e) {
                    refusal = e;
                }
            }
        }
        return refusal;
    }
}
