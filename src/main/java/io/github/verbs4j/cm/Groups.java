package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_JOIN_MC_ATTR_ADDRESS;
import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS;

import io.github.verbs4j.internal.abi.rdma_cm_join_mc_attr_ex;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.internal.FabricNode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The multicast groups of one id. Changed under the id's lock. */
final class Groups {
    private static final class Joined {
        final long token;
        volatile @Nullable RawEvent outcome;

        Joined(long token) {
            this.token = token;
        }
    }

    private final FabricNode fabric;
    private final MemorySegment id;
    private final Map<InetAddress, Joined> joined = new ConcurrentHashMap<>();
    private long lastToken;

    Groups(FabricNode fabric, MemorySegment id) {
        this.fabric = fabric;
        this.id = id;
    }

    void join(Arena arena, InetAddress group, Membership membership) {
        if (joined.containsKey(group)) {
            throw new IllegalStateException("the id has joined " + group.getHostAddress() + " already; leave it first");
        }
        MemorySegment attributes = rdma_cm_join_mc_attr_ex.allocate(arena);
        rdma_cm_join_mc_attr_ex.comp_mask(
                attributes, RDMA_CM_JOIN_MC_ATTR_ADDRESS() | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS());
        rdma_cm_join_mc_attr_ex.join_flags(attributes, membership.code);
        rdma_cm_join_mc_attr_ex.addr(attributes, address(arena, group));
        // The token comes back in the event, where private data would be, perhaps before the call has returned.
        joined.put(group, new Joined(++lastToken));
        try {
            fabric.cm.joinMulticastEx(id, attributes, MemorySegment.ofAddress(lastToken));
        } catch (RuntimeException | Error e) {
            joined.remove(group);
            throw e;
        }
    }

    boolean any() {
        return !joined.isEmpty();
    }

    void leave(InetAddress group) {
        find(group);
        try (Arena arena = Arena.ofConfined()) {
            fabric.cm.leaveMulticast(id, address(arena, group));
        } catch (VerbsException e) {
            if (e.errno() != Errno.EADDRNOTAVAIL.code()) {
                throw e;
            }
        }
        joined.remove(group);
    }

    /** Leaves every group, because a queue pair that is still attached to one cannot be destroyed. */
    void leaveAll() {
        CloseStack.closeEach(List.copyOf(joined.keySet()), this::leaveOrForget);
    }

    private void leaveOrForget(InetAddress group) {
        try {
            leave(group);
        } catch (VerbsException refused) {
            // librdmacm detaches and forgets the group even when the kernel refuses, as it does after a removal.
            leave(group);
        }
    }

    private static MemorySegment address(Arena arena, InetAddress group) {
        return SocketAddresses.allocate(arena, new InetSocketAddress(group, 0));
    }

    @Nullable
    InetAddress withToken(long token) {
        return joined.entrySet().stream()
                .filter(entry -> entry.getValue().token == token)
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(null);
    }

    /** Returns false for an event of a group that has been left. */
    boolean record(RawEvent event) {
        Joined group = event.group() == null ? null : joined.get(event.group());
        if (group != null) {
            group.outcome = event;
        }
        return group != null;
    }

    @Nullable
    RawEvent outcome(InetAddress group) {
        return find(group).outcome;
    }

    private Joined find(InetAddress group) {
        Joined found = joined.get(group);
        if (found == null) {
            throw new IllegalStateException("the id has not joined " + group.getHostAddress());
        }
        return found;
    }
}
